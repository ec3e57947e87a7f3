//! Naming a fact by its dotted path, and asking something of its value.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use wildmatch::WildMatch;

/// Where a path stopped matching the facts.
pub struct MissingFact<'a, 'p> {
    /// The last value that the path reached.
    pub within: &'a Value,
    pub rest: &'p str,
}

/// The value at a path such as `os.release.major` or `processors.models.0`.
pub fn find_fact<'a, 'p>(
    facts: &'a Value,
    path: &'p str,
) -> Result<&'a Value, MissingFact<'a, 'p>> {
    let (mut value, mut rest) = (facts, path);
    loop {
        // Keys have dots too, as in `mountpoints./srv/www.old`, so the longest that exists is meant.
        let ends = std::iter::once(rest.len()).chain(rest.rmatch_indices('.').map(|(at, _)| at));
        let child = |key: &str| {
            let index = || key.parse::<usize>().ok().filter(|index| index.to_string() == key);
            value.get(key).or_else(|| value.get(index()?))
        };
        let mut splits = ends.map(|end| rest.split_at(end));
        match splits.find_map(|(key, tail)| Some((child(key)?, tail.strip_prefix('.')))) {
            Some((found, None)) => return Ok(found),
            Some((found, Some(tail))) => (value, rest) = (found, tail),
            None => return Err(MissingFact { within: value, rest }),
        }
    }
}

/// What a test sees of a string, a number or a boolean.
pub fn fact_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A test such as `os.family=Debian`, `kernelrelease<6.1`, `role!=db*` or just `ec2_metadata`. A
/// name or a value that is a JSON string, as in `cron="0 * * * *"`, stands for exactly that text.
#[derive(Debug, Clone)]
pub struct FactTest {
    pub path: String,
    relation: Relation,
    operand: String,
    /// The operand as a glob, unless it was quoted.
    pattern: Option<WildMatch>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Relation {
    Exists,
    Is,
    IsNot,
    Below,
    AtMost,
    Above,
    AtLeast,
}

/// The values that a test can name although they have no text.
const WITHOUT_TEXT: [&str; 3] = ["null", "[]", "{}"];

const SIGN_STARTS: [char; 4] = ['=', '!', '<', '>'];

/// A sign comes before the shorter ones that it starts with.
const SIGNS: [(&str, Relation); 8] = [
    ("==", Relation::Is),
    ("!=", Relation::IsNot),
    ("<=", Relation::AtMost),
    (">=", Relation::AtLeast),
    ("=", Relation::Is),
    ("<", Relation::Below),
    (">", Relation::Above),
    ("", Relation::Exists),
];

impl FactTest {
    /// The test that a fact has this value, which must be a scalar or empty.
    pub fn of_value(path: &str, value: &Value) -> Self {
        let operand = fact_text(value).map_or_else(|| value.to_string(), Cow::into_owned);
        let is_plain = operand.trim() == operand
            && !operand.contains(['*', '?', '"'])
            && !WITHOUT_TEXT.contains(&&*operand);
        let pattern =
            if is_plain || !value.is_string() { Some(WildMatch::new(&operand)) } else { None };
        Self { path: path.into(), relation: Relation::Is, operand, pattern }
    }

    fn is_its_value(&self, value: &Value) -> bool {
        match (fact_text(value), &self.pattern) {
            (Some(text), Some(pattern)) => pattern.matches(&text),
            (Some(text), None) => text == self.operand,
            (None, _) => {
                self.names_no_text() && self.operand.parse::<Value>().is_ok_and(|it| it == *value)
            }
        }
    }

    fn names_no_text(&self) -> bool {
        self.pattern.is_some() && WITHOUT_TEXT.contains(&&*self.operand)
    }

    /// A list passes if one of its items does. `!=` passes exactly where `=` does not.
    pub fn passes(&self, facts: &Value) -> bool {
        let stored = find_fact(facts, &self.path).ok();
        let found = stored.filter(|value| !value.is_null());
        let items = match found {
            Some(Value::Array(items)) => items.as_slice(),
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        let is = || items.iter().chain(stored).any(|value| self.is_its_value(value));
        let sorts = |wanted: fn(Ordering) -> bool| {
            items.iter().filter_map(|item| self.compare(item)).any(wanted)
        };
        match self.relation {
            Relation::Exists => found.is_some(),
            Relation::Is => is(),
            Relation::IsNot => !is(),
            Relation::Below => sorts(Ordering::is_lt),
            Relation::AtMost => sorts(Ordering::is_le),
            Relation::Above => sorts(Ordering::is_gt),
            Relation::AtLeast => sorts(Ordering::is_ge),
        }
    }

    /// The text that the fact must have, if only one will do.
    pub fn required_text(&self) -> Option<&str> {
        let has_wildcard = self.pattern.is_some() && self.operand.contains(['*', '?']);
        if self.relation == Relation::Is && !has_wildcard && !self.names_no_text() {
            Some(&self.operand)
        } else {
            None
        }
    }

    fn compare(&self, value: &Value) -> Option<Ordering> {
        match value {
            Value::Number(number) => number.as_f64()?.partial_cmp(&self.operand.parse().ok()?),
            Value::String(text) => Some(version_key(text).cmp(version_key(&self.operand))),
            _ => None,
        }
    }
}

/// Runs of digits sort by their value, so `6.10` comes after `6.9`.
fn version_key(text: &str) -> impl Iterator<Item = (bool, usize, &[u8])> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
        let is_number = run.iter().all(u8::is_ascii_digit);
        let run = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
        (!is_number, run.len(), run)
    })
}

impl FromStr for FactTest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut quoted = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let (path, rest) = match quoted.next() {
            Some(Ok(path)) => (path, text[quoted.byte_offset()..].trim_start()),
            _ => {
                let (path, rest) = text.split_at(text.find(SIGN_STARTS).unwrap_or(text.len()));
                (path.trim().to_owned(), rest)
            }
        };
        let test = SIGNS.iter().find_map(|(sign, relation)| {
            let operand = rest.strip_prefix(sign)?.trim();
            if path.is_empty() || *relation == Relation::Exists && !operand.is_empty() {
                return None;
            }
            let (operand, pattern) = match serde_json::from_str::<String>(operand) {
                Ok(exact) => (exact, None),
                Err(_) => (operand.to_owned(), Some(WildMatch::new(operand))),
            };
            Some(Self { path: path.clone(), relation: *relation, operand, pattern })
        });
        test.ok_or_else(|| {
            format!(
                "{text:?} is not a test of a fact: write its name, one of = != < <= > >= and a \
                 value, as in os.family=Debian"
            )
        })
    }
}

impl fmt::Display for FactTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = SIGNS.iter().rfind(|(_, relation)| *relation == self.relation);
        // Without the gap, the value would be read as part of the sign.
        let gap = if self.operand.starts_with('=') { " " } else { "" };
        let written = |text: &str, is_plain| {
            if is_plain { text.into() } else { Value::from(text).to_string() }
        };
        let Self { path, operand, pattern, .. } = self;
        let path = written(
            path,
            path.trim() == path && !path.contains(SIGN_STARTS) && !path.starts_with('"'),
        );
        write!(
            f,
            "{path}{}{gap}{}",
            sign.map_or("", |(sign, _)| sign),
            written(operand, pattern.is_some())
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_relation_holds_on_each_kind_of_value() {
        let facts = json!({"os": {"family": "Debian", "major": "12"}, "kernel": "6.10.2",
            "cpus": 8, "load": 0.25, "virtual": false, "roles": ["web", "db"], "none": null,
            "mounts": {"/srv/a.old": {"fs": "xfs"}}, "odd": "=x"});
        let passing = "os.family=Debian os.family==Debian os.family=Deb* os.family!=debian os \
            os.major>9 os.major<=012 kernel>6.9 kernel>=6.10 kernel<6.10.10 cpus=8 cpus>=8 load<0.3 \
            virtual=false roles=db roles.0=web roles!=cache absent!=1 mounts./srv/a.old.fs=xfs odd===x";
        let failing = "os.family=debian os.family=Deb os=* os.major<9 kernel<6.9 cpus>8 cpus<many \
            roles!=db roles.1=web roles.00=web absent absent=* absent<1 none virtual>0";
        for (tests, expected) in [(passing, true), (failing, false)] {
            for text in tests.split_whitespace() {
                let sent = text.parse::<FactTest>().unwrap().to_string();
                assert_eq!(sent.parse::<FactTest>().unwrap().passes(&facts), expected, "{text}");
            }
        }
        for bad in ["", "=Debian", "os!Debian"] {
            assert!(bad.parse::<FactTest>().is_err(), "{bad}");
        }
    }
}
