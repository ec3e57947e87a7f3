//! `dig` and `get`, which follow a path of keys into a value.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::{ErrorValue, Object, Type, describe};
use cm_ruby_library::text::strip;
use cm_value::{Kind, Map, Secrets, Value};

use crate::framework::{Block, Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    let dig =
        |call: Call| follow(call.value(0), call.rest(1)).map_err(|stop| error(stop.message()));
    let get = |call: Call| navigate(call.value(0), call.value(1), call.value(2), call.block);
    vec![
        Function::new("dig").moves_values().form(&["Optional[Collection]", "Any*"], dig),
        Function::new("get")
            .moves_values()
            .form(&["Any", "String", "Any?"], get)
            .with_optional_block(1..=1),
    ]
}

/// What `get` does: follows a path such as `a.0."b.c"`, and gives `default` for undef. Where the
/// path leads into a value that has no members, `block` gets an `Error` and gives the result.
pub fn navigate(
    value: &Value,
    path: &Value,
    default: &Value,
    block: Option<&dyn Block>,
) -> Outcome {
    let written = path.as_str().unwrap_or_default();
    if value.is_null() {
        return Ok(default.clone());
    }
    if written.is_empty() {
        return Ok(value.clone());
    }
    let keys = split_path(written).ok_or_else(|| {
        Diagnostic::error(format!("{} is not a path of keys", describe(path)))
            .hint("join the keys with dots, and quote a key that has a dot in it")
    })?;
    let keys: Vec<Value> = keys.into_iter().map(|key| key.secret_if(path.is_secret())).collect();
    match (follow(value, &keys), block) {
        (Ok(found), _) => Ok(if found.is_null() { default.clone() } else { found }),
        // The block gets no error about a value that is no collection at all.
        (Err(stop), Some(block)) if stop.is_in_list() || !stop.reached.is_empty() => {
            block.call(&[stop.into_value()])
        }
        (Err(stop), _) => Err(error(stop.message())),
    }
}

fn split_path(mut rest: &str) -> Option<Vec<Value>> {
    let mut keys = Vec::new();
    loop {
        let start = rest.trim_ascii_start();
        let after = match start.chars().next().filter(|first| matches!(first, '"' | '\'')) {
            Some(quote) => {
                let (key, after) =
                    start.get(1..)?.split_once(quote).filter(|(key, _)| !key.is_empty())?;
                keys.push(key.into());
                after.trim_ascii_start()
            }
            None => {
                let (key, after) = rest.split_at(rest.find(['.', '"', '\'']).unwrap_or(rest.len()));
                let key = strip(Some(key).filter(|key| !key.is_empty())?);
                keys.push(key.parse::<i64>().map_or_else(|_| key.into(), Value::from));
                after
            }
        };
        if after.is_empty() {
            return Some(keys);
        }
        rest = after.strip_prefix('.')?;
    }
}

/// Where a path could not be followed further.
struct Stop<'a> {
    /// The keys that lead to `found`.
    reached: &'a [Value],
    found: &'a Value,
    key: &'a Value,
}

fn follow<'a>(start: &'a Value, keys: &'a [Value]) -> Result<Value, Stop<'a>> {
    let mut found = start;
    for (count, key) in keys.iter().enumerate() {
        let member = match (found.kind(), key.kind()) {
            (Kind::Null, _) | (_, Kind::Null) => None,
            (Kind::Hash(map), _) => map.find(key).map(|(_, item)| item),
            (Kind::Array(items), Kind::Int(index)) => {
                let index = if *index < 0 { index + items.len() as i64 } else { *index };
                usize::try_from(index).ok().and_then(|index| items.get(index))
            }
            _ => return Err(Stop { reached: keys.get(..count).unwrap_or_default(), found, key }),
        };
        found = member.unwrap_or(&Value::NULL);
    }
    Ok(found.clone())
}

impl Stop<'_> {
    fn is_in_list(&self) -> bool {
        self.found.as_array().is_some()
    }

    fn message(&self) -> String {
        let keys: Vec<_> = self.reached.iter().map(|key| key.to_text(Secrets::Redact)).collect();
        let place =
            if keys.is_empty() { String::new() } else { format!(" at `{}`", keys.join(".")) };
        let (found, key) = (describe(self.found), self.key.describe_key());
        format!("the value{place} is {found}, which cannot have the key {key}")
    }

    fn into_value(self) -> Value {
        let (code, name, culprit, last) = match self.is_in_list() {
            true => ("EXPECTED_INTEGER_INDEX", "index_type", self.key, Some(self.key)),
            false => ("EXPECTED_COLLECTION", "value_type", self.found, None),
        };
        let details = Map::from_iter([
            ("walked_path", self.reached.iter().chain(last).cloned().collect()),
            (name, Value::from(Type::infer_reduced(culprit)).secret_if(culprit.has_secret())),
        ]);
        let error = ErrorValue::new(
            self.message().into(),
            "SLICE_ERROR".into(),
            details.into(),
            code.into(),
        );
        Object::Error(error.into()).into()
    }
}
