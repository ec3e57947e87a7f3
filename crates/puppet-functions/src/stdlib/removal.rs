//! The functions that leave something out of a list, a hash or a string.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::ruby_equals;
use cm_ruby_library::limits;
use cm_ruby_library::regexp::Regexp;
use cm_value::{Kind, Map, Value};

use super::conversion::natural;
use super::lists::Set;
use super::ruby::{as_list, is_not, regexp};
use crate::framework::{Call, Function, Outcome, error, legacy_text};

pub(super) fn functions() -> Vec<Function> {
    let moving = |name| Function::legacy(name).moves_values();
    vec![
        Function::legacy("delete").form(&["Any", "Any"], delete),
        moving("delete_at").form(&["Array", "Any", "Any*"], delete_at),
        moving("delete_regex").form(&["Any", "Any"], delete_regex),
        // Earlier releases look for a form of undef that Puppet no longer gives them.
        moving("delete_undef_values").form(&["Collection", "Any*"], |call| {
            without(call.value(0), |_, item| Ok(item.is_null() && call.is_since((5, 1))))
        }),
        moving("delete_values").form(&["Hash", "Any"], |call| {
            without(call.value(0), |_, item| Ok(ruby_equals(item, call.value(1))))
        }),
        moving("grep").form(&["Collection", "String"], |call| {
            let (pattern, items) = (regexp(call.text(1)?)?, as_list(call.value(0)));
            without(&items.to_vec().into(), |item, _| Ok(!is_match(&pattern, item)?))
        }),
        moving("reject").form(&["Collection", "String"], |call| {
            let (pattern, given) = (regexp(call.text(1)?)?, call.value(0));
            if given.as_hash().is_some() && call.is_since((9, 0)) {
                return Ok(as_list(given).into_owned().into());
            }
            without(given, |key, _| is_match(&pattern, key))
        }),
    ]
}

/// `drops` gets the key and the value of an entry, or twice the item of a list.
pub(super) fn without(
    collection: &Value,
    drops: impl Fn(&Value, &Value) -> Result<bool, Diagnostic>,
) -> Outcome {
    match collection.kind() {
        Kind::Array(items) => {
            let mut kept = Vec::with_capacity(items.len());
            for item in items.iter() {
                if !drops(item, item)? {
                    kept.push(item.clone());
                }
            }
            Ok(kept.into())
        }
        Kind::Hash(map) => {
            let mut kept = Map::with_capacity(map.len());
            for (key, item) in map.iter() {
                if !drops(key, item)? {
                    kept.insert(key.clone(), item.clone());
                }
            }
            Ok(kept.into())
        }
        _ => Err(is_not("a list or a hash", collection).into()),
    }
}

fn is_match(pattern: &Regexp, value: &Value) -> Result<bool, Diagnostic> {
    Ok(value.as_str().map_or(Ok(false), |text| pattern.is_match(text))?)
}

fn delete(call: Call) -> Outcome {
    let given = call.value(0);
    let unwanted = if call.is_since((4, 6)) { as_list(call.value(1)) } else { call.rest(1).into() };
    if unwanted.is_empty() {
        return Ok(given.clone());
    }
    if let Some(text) = given.as_str() {
        let mut rest = text.to_owned();
        for part in unwanted.iter() {
            limits::check()?;
            rest = rest.replace(part.as_str().ok_or_else(|| is_not("a string", part))?, "");
        }
        return Ok(rest.into());
    }
    // In a list 1 equals 1.0, which a set cannot know.
    let is_exact = |value: &&Value| given.as_hash().is_some() || value.as_str().is_some();
    let exact: Set = unwanted.iter().filter(is_exact).collect();
    let others: Vec<&Value> = unwanted.iter().filter(|value| !is_exact(value)).collect();
    without(given, |key, _| {
        if is_exact(&key) {
            return Ok(exact.contains(key));
        }
        limits::check()?;
        Ok(others.iter().any(|other| ruby_equals(key, other)))
    })
}

/// A negative index counts from the end, and may lie before the start.
fn delete_at(call: Call) -> Outcome {
    let (mut items, index) = (call.list(0)?.to_vec(), natural(call.value(1))?);
    let length = items.len() as i64;
    if index >= length {
        return Err(error(format!("the index of `delete_at` is beyond a list of {length}")));
    }
    if let Ok(index) = usize::try_from(if index < 0 { index + length } else { index }) {
        items.remove(index);
    }
    Ok(items.into())
}

/// A pattern must match from the start of a word to the end of one.
fn delete_regex(call: Call) -> Outcome {
    as_list(call.value(1)).iter().try_fold(call.value(0).clone(), |rest, source| {
        limits::check()?;
        let pattern = regexp(&format!(r"\b{}\b", legacy_text(source)))?;
        without(&rest, |key, _| is_match(&pattern, key))
    })
}
