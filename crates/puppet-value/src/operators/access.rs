//! `target[keys]`: parts of strings, lists and hashes, and the parameters of types.

use std::ops::Range;

use cm_diagnostic::Diagnostic;
use cm_puppet_syntax::{Number, parse_number};
use cm_value::{Kind, Value};

use super::references;
use crate::describe::describe;
use crate::items::flatten;
use crate::limits::bounded;
use crate::types::Type;

/// Reading a parameter through a reference, as `File['/a']['mode']` does, is left to the caller.
pub fn access(target: &Value, keys: &[Value]) -> Result<Value, Diagnostic> {
    let part = match (target.kind(), keys) {
        (Kind::Hash(map), [key]) => {
            return Ok(map.find(key).map_or(Value::NULL, |(_, item)| item.clone()));
        }
        (Kind::Hash(map), [_, ..]) => {
            let found = keys.iter().filter_map(|key| Some(map.find(key)?.1));
            return bounded(found.filter(|item| !item.is_null()).cloned().collect());
        }
        (Kind::Array(items), _) => {
            let (range, is_single) = places(keys, items.len())?;
            let part = items.get(range).unwrap_or_default();
            let first = || part.first().cloned().unwrap_or(Value::NULL);
            return Ok(if is_single { first() } else { part.iter().cloned().collect() });
        }
        (Kind::Str(text), _) => {
            let (range, _) = places(keys, text.chars().count())?;
            text.chars().skip(range.start).take(range.len()).collect::<String>().into()
        }
        (Kind::Binary(bytes), _) => {
            let (range, _) = places(keys, bytes.len())?;
            Value::new(Kind::Binary(bytes.get(range).unwrap_or_default().into()))
        }
        _ => {
            let made = match Type::of(target) {
                Some(Type::Resource { type_name, title: None }) => {
                    references::resources(type_name.as_ref(), keys)?
                }
                Some(Type::Class(None)) => references::classes(keys)?,
                Some(own) => own.with_parameters(keys)?.into(),
                None => return Err(not_accessible(target)),
            };
            bounded(made)?.secret_if(keys.iter().any(Value::has_secret))
        }
    };
    Ok(part.secret_if(target.is_secret()))
}

fn not_accessible(target: &Value) -> Diagnostic {
    let error = Diagnostic::error(format!("`[]` cannot be used on {}", describe(target)));
    if target.is_null() {
        error.hint("`dig` and `get` give undef where a key is missing")
    } else {
        error
    }
}

/// The places that the keys select of `length`, and whether the keys were a single index.
fn places(keys: &[Value], length: usize) -> Result<(Range<usize>, bool), Diagnostic> {
    let length = length as i128;
    let from_end = |place: i128| if place < 0 { length + place } else { place };
    let (start, end, is_single) = match &*flatten(keys) {
        [index] => {
            let index = from_end(integer(index)?);
            (index, index + 1, true)
        }
        [start, count] => {
            let (start, count) = (from_end(integer(start)?), integer(count)?);
            // A negative count names the last place, from the end.
            (start, if count < 0 { length + count + 1 } else { start + count }, false)
        }
        other => {
            let message = format!(
                "`[]` takes an index, or a start and a count, but got {} values",
                other.len()
            );
            return Err(Diagnostic::error(message));
        }
    };
    let start = start.clamp(0, length);
    Ok((start as usize..end.clamp(start, length) as usize, is_single))
}

fn integer(key: &Value) -> Result<i128, Diagnostic> {
    match (key.as_int(), key.as_str().and_then(parse_number)) {
        (Some(number), _) | (_, Some(Number::Integer(number))) => Ok(number.into()),
        _ => {
            Err(Diagnostic::error(format!("an index must be an integer, but is {}", describe(key))))
        }
    }
}
