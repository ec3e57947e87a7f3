//! Truth, equality, order and matching, as Puppet's operators and `case` have them.

use std::cmp::Ordering;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;
use cm_ruby_library::regexp::{Options, Regexp};
use cm_ruby_library::text::downcase;
use cm_value::{Kind, Value};

use crate::describe::describe;
use crate::object::Object;
use crate::types::Type;
use crate::version::{Version, VersionRange};

#[derive(Debug, Clone, PartialEq)]
pub enum Match {
    No,
    Yes,
    /// A regular expression matched. These are `$0`, `$1` and so on, undef for a group that took no
    /// part.
    Captures(Vec<Value>),
}

impl Match {
    pub fn is_yes(&self) -> bool {
        !matches!(self, Self::No)
    }
}

impl From<bool> for Match {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

#[inline]
pub fn is_true(value: &Value) -> bool {
    !matches!(value.kind(), Kind::Null | Kind::Bool(false))
}

/// Puppet's `==`, which ignores the case of ASCII letters everywhere but in a hash's keys.
pub fn equals(left: &Value, right: &Value) -> bool {
    match (Type::of(left), Type::of(right)) {
        (Some(left), Some(right)) => left.is_equivalent(right),
        _ => equals_as_member(left, right),
    }
}

/// Inside a list or a hash, two types are equal only if they are built alike.
fn equals_as_member(left: &Value, right: &Value) -> bool {
    match (left.kind(), right.kind()) {
        (Kind::Str(a), Kind::Str(b)) => a.eq_ignore_ascii_case(b),
        (Kind::Array(a), Kind::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equals_as_member(a, b))
        }
        (Kind::Hash(a), Kind::Hash(b)) => {
            let other = |key| b.find(key).map_or(&Value::NULL, |(_, item)| item);
            a.len() == b.len() && a.iter().all(|(key, item)| equals_as_member(other(key), item))
        }
        _ => ruby_equals(left, right),
    }
}

/// Ruby's `==`: case counts, and 1 equals 1.0.
pub fn ruby_equals(left: &Value, right: &Value) -> bool {
    match (left.kind(), right.kind()) {
        (Kind::Str(a), Kind::Str(b)) => a == b,
        (Kind::Array(a), Kind::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| ruby_equals(a, b))
        }
        (Kind::Hash(a), Kind::Hash(b)) => {
            let is_in_b =
                |(key, item)| b.find(key).is_some_and(|(_, other)| ruby_equals(item, other));
            a.len() == b.len() && a.iter().all(is_in_b)
        }
        _ => order_numbers(left, right).map_or_else(|| left == right, Ordering::is_eq),
    }
}

/// The order for `<`, `<=`, `>` and `>=`. It is `None` for types of which neither includes the
/// other.
pub fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, Diagnostic> {
    if let (Kind::Str(a), Kind::Str(b)) = (left.kind(), right.kind()) {
        return Ok(Some(order_ignoring_case(a, b)));
    }
    let ordering = match (Object::of(left), Object::of(right)) {
        (Some(Object::Type(a)), Some(Object::Type(b))) => {
            return Ok(match (a.checked_includes(b)?, b.checked_includes(a)?) {
                (true, true) => Some(Ordering::Equal),
                (true, false) => Some(Ordering::Greater),
                (false, true) => Some(Ordering::Less),
                (false, false) => None,
            });
        }
        (Some(Object::Type(_)), _) => return Ok(None),
        (Some(Object::SemVer(a)), Some(Object::SemVer(b))) => Some(a.precedence(b)),
        _ => order_numbers(left, right),
    };
    ordering.map(Some).ok_or_else(|| {
        let error = not_comparable(left, right);
        if left.as_str().is_none() && right.as_str().is_none() {
            return error;
        }
        error.hint("convert the string with `Integer(...)`, or compare versions with `versioncmp`")
    })
}

/// Ruby's `<=>`, by which lists are sorted.
pub fn ruby_order(left: &Value, right: &Value) -> Result<Ordering, Diagnostic> {
    let ordering = match (left.kind(), right.kind(), Object::of(left), Object::of(right)) {
        (Kind::Str(a), Kind::Str(b), ..) => Some(a.cmp(b)),
        (Kind::Array(a), Kind::Array(b), ..) => {
            let orderings = a.iter().zip(b.iter()).map(|(a, b)| ruby_order(a, b));
            let mut differences = orderings.filter(|ordering| *ordering != Ok(Ordering::Equal));
            return differences.next().unwrap_or(Ok(a.len().cmp(&b.len())));
        }
        (.., Some(Object::SemVer(a)), Some(Object::SemVer(b))) => Some(a.precedence(b)),
        _ if ruby_equals(left, right) => Some(Ordering::Equal),
        _ => order_numbers(left, right),
    };
    ordering.ok_or_else(|| not_comparable(left, right))
}

fn not_comparable(left: &Value, right: &Value) -> Diagnostic {
    Diagnostic::error(format!("{} cannot be compared with {}", describe(left), describe(right)))
}

pub fn order_ignoring_case(left: &str, right: &str) -> Ordering {
    let lower = |byte: u8| byte.to_ascii_lowercase();
    left.bytes().map(lower).cmp(right.bytes().map(lower))
}

/// Orders numbers, timespans and timestamps. Against an integer, a time counts its whole seconds.
fn order_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    let against = |seconds: (i128, f64), number: &Value| match number.kind() {
        Kind::Int(number) => Some(seconds.0.cmp(&i128::from(*number))),
        Kind::Float(number) => seconds.1.partial_cmp(number),
        _ => None,
    };
    match (left.kind(), right.kind()) {
        (Kind::Int(a), Kind::Int(b)) => Some(a.cmp(b)),
        (Kind::Float(a), Kind::Float(b)) => a.partial_cmp(b),
        // A large integer loses digits as a float, so a tie is decided in integers.
        (Kind::Int(a), Kind::Float(b)) => {
            Some((*a as f64).partial_cmp(b)?.then(i128::from(*a).cmp(&(*b as i128))))
        }
        (Kind::Float(_), Kind::Int(_)) | (Kind::Int(_) | Kind::Float(_), Kind::Rich(_)) => {
            order_numbers(right, left).map(Ordering::reverse)
        }
        _ => match (Object::of(left)?, Object::of(right)) {
            (Object::Timespan(a), Some(Object::Timespan(b))) => Some(a.cmp(b)),
            (Object::Timestamp(a), Some(Object::Timestamp(b))) => Some(a.cmp(b)),
            (Object::Timespan(span), _) => against((span.seconds(), span.to_float()), right),
            (Object::Timestamp(time), _) => {
                against((time.since_1970().seconds(), time.since_1970().to_float()), right)
            }
            _ => None,
        },
    }
}

/// Puppet's `=~`.
pub fn matches(subject: &Value, pattern: &Value) -> Result<Match, Diagnostic> {
    let search = |regexp: &Regexp| match subject.as_str() {
        Some(_) => captures(regexp, subject),
        None => Err(Diagnostic::error(format!(
            "a regular expression can only match a string, but the value is {}",
            describe(subject)
        ))),
    };
    match (pattern.as_str(), Object::of(pattern)) {
        (_, Some(Object::Type(own))) => Ok(own.matches(subject)?.into()),
        (_, Some(Object::Regexp(regexp))) => search(regexp),
        (_, Some(Object::SemVerRange(range))) => Ok(is_in_range(subject, range).into()),
        (Some(source), _) => search(&Regexp::new(source, Options::default())?),
        _ => Err(Diagnostic::error(format!(
            "a pattern must be a regular expression, a string or a type, but is {}",
            describe(pattern)
        ))),
    }
}

/// The first match of `regexp` in `subject`. What is no string does not match.
pub fn captures(regexp: &Regexp, subject: &Value) -> Result<Match, Diagnostic> {
    let Some(text) = subject.as_str() else { return Ok(Match::No) };
    let Some(found) = regexp.captures_at(text, 0)? else { return Ok(Match::No) };
    let groups = (0..found.len()).map(|index| found.range(index).and_then(|range| text.get(range)));
    // Nested groups can each hold the whole text.
    limits::make_room(groups.clone().flatten().map(str::len).sum())?;
    let value = |group: &str| Value::from(group).secret_if(subject.is_secret());
    Ok(Match::Captures(groups.map(|group| group.map_or(Value::NULL, value)).collect()))
}

/// Whether an option of a `case` or a selector is chosen.
pub fn case_matches(subject: &Value, option: &Value) -> Result<Match, Diagnostic> {
    Ok(match (option.kind(), subject.kind()) {
        (Kind::Array(options), Kind::Array(items)) if options.len() == items.len() => {
            all_match(items.iter().zip(options.iter()))?
        }
        (Kind::Hash(options), Kind::Hash(map)) => {
            let item = |key| map.find(key).map_or(&Value::NULL, |(_, item)| item);
            all_match(options.iter().map(|(key, option)| (item(key), option)))?
        }
        _ => match Object::of(option) {
            Some(Object::Default) => Match::Yes,
            Some(Object::Regexp(regexp)) => captures(regexp, subject)?,
            Some(Object::Type(own)) => own.matches(subject)?.into(),
            Some(Object::SemVer(version)) => (version_of(subject).as_ref() == Some(version)).into(),
            Some(Object::SemVerRange(range)) => is_in_range(subject, range).into(),
            _ => equals_as_member(subject, option).into(),
        },
    })
}

/// The captures are those of the last regular expression.
fn all_match<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<Match, Diagnostic> {
    let mut outcome = Match::Yes;
    for (subject, option) in pairs {
        limits::check()?;
        match case_matches(subject, option)? {
            Match::No => return Ok(Match::No),
            Match::Yes => {}
            captures => outcome = captures,
        }
    }
    Ok(outcome)
}

/// Puppet's `needle in haystack`.
pub fn contains(haystack: &Value, needle: &Value) -> Result<Match, Diagnostic> {
    let has_bytes = |all: &[u8], part: &[u8]| memchr::memmem::find(all, part).is_some();
    Ok(match (haystack.kind(), needle.kind()) {
        (Kind::Array(items), _) => find(items.iter(), needle)?,
        (Kind::Hash(map), _) => find(map.keys(), needle)?,
        (Kind::Str(text), Kind::Str(part)) => downcase(text).contains(&downcase(part)).into(),
        (Kind::Binary(bytes), Kind::Binary(part)) => has_bytes(bytes, part).into(),
        (Kind::Binary(bytes), Kind::Str(part)) => has_bytes(bytes, part.as_bytes()).into(),
        (Kind::Binary(bytes), Kind::Int(byte)) => {
            bytes.iter().any(|own| i64::from(*own) == *byte).into()
        }
        _ => match (Object::of(haystack), Object::of(needle)) {
            (Some(Object::SemVerRange(range)), _) => is_in_range(needle, range).into(),
            (_, Some(Object::Regexp(regexp))) => captures(regexp, haystack)?,
            _ => Match::No,
        },
    })
}

fn find<'a>(items: impl Iterator<Item = &'a Value>, needle: &Value) -> Result<Match, Diagnostic> {
    let object = Object::of(needle);
    for item in items {
        if object.is_some() || item.has_rich() {
            limits::check()?;
        }
        let outcome = match (needle.kind(), object) {
            // For a string or a version, each item is a pattern, as an option of a `case` is.
            (Kind::Str(_), _) | (_, Some(Object::SemVer(_))) => case_matches(needle, item)?,
            (_, Some(Object::Regexp(_) | Object::Type(_))) => case_matches(item, needle)?,
            _ => equals_as_member(item, needle).into(),
        };
        if outcome.is_yes() {
            return Ok(outcome);
        }
    }
    Ok(Match::No)
}

fn version_of(value: &Value) -> Option<Version> {
    match Object::of(value) {
        Some(Object::SemVer(version)) => Some(version.clone()),
        _ => Version::parse(value.as_str()?),
    }
}

fn is_in_range(value: &Value, range: &VersionRange) -> bool {
    version_of(value).is_some_and(|version| range.contains(&version))
}
