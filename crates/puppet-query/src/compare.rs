//! Compares and matches values as PostgreSQL does for a PuppetDB.

use std::borrow::Cow;
use std::cmp::Ordering;

use cm_diagnostic::Diagnostic;
use cm_ruby_library::regexp::{Options, Regexp};
use serde_json::Value as Json;

use crate::Result;

/// In PostgreSQL's regular expressions a line break is a character like any other, and some escapes
/// differ from Ruby's.
pub fn regexp(pattern: &str) -> Result<Regexp> {
    let (mut ruby, mut brackets) = (String::from("(?m)"), 0_usize);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('y') => ruby.push_str(r"\b"),
                Some('Y') => ruby.push_str(r"\B"),
                Some('Z') => ruby.push_str(r"\z"),
                Some(other) if other.is_ascii_alphabetic() && !"AdDsSwWfnrt".contains(other) => {
                    return Err(Diagnostic::error(format!(
                        "`\\{other}` is not supported in the regular expression of a query"
                    )));
                }
                other => ruby.extend(['\\'].into_iter().chain(other)),
            },
            '^' if brackets == 0 => ruby.push_str(r"\A"),
            '$' if brackets == 0 => ruby.push_str(r"\z"),
            _ => {
                brackets = match letter {
                    '[' => brackets + 1,
                    ']' => brackets.saturating_sub(1),
                    _ => brackets,
                };
                ruby.push(letter);
            }
        }
    }
    Ok(Regexp::new(&ruby, Options::default())?)
}

/// The order of JSON values: null, text, numbers, booleans, lists and then hashes.
pub fn order(left: &Json, right: &Json) -> Ordering {
    let rank = |value: &Json| match value {
        Json::Null => 0,
        Json::String(_) => 1,
        Json::Number(_) => 2,
        Json::Bool(_) => 3,
        Json::Array(_) => 4,
        Json::Object(_) => 5,
    };
    let first_difference =
        |pairs: &mut dyn Iterator<Item = Ordering>| pairs.fold(Ordering::Equal, Ordering::then);
    match (left, right) {
        (Json::String(a), Json::String(b)) => a.cmp(b),
        (Json::Bool(a), Json::Bool(b)) => a.cmp(b),
        (Json::Number(a), Json::Number(b)) => {
            let float = |number: &serde_json::Number| number.as_f64().unwrap_or_default();
            // Large integers that differ can have the same float.
            let exact =
                |number: &serde_json::Number| number.as_i128().unwrap_or(float(number) as i128);
            float(a).total_cmp(&float(b)).then_with(|| exact(a).cmp(&exact(b)))
        }
        (Json::Array(a), Json::Array(b)) => a
            .len()
            .cmp(&b.len())
            .then_with(|| first_difference(&mut a.iter().zip(b).map(|(a, b)| order(a, b)))),
        (Json::Object(a), Json::Object(b)) => a.len().cmp(&b.len()).then_with(|| {
            let pairs = stored_order(a).into_iter().zip(stored_order(b));
            first_difference(&mut pairs.map(|(a, b)| a.0.cmp(b.0).then_with(|| order(a.1, b.1))))
        }),
        _ => rank(left).cmp(&rank(right)),
    }
}

/// Whether a list or hash has all that `part` has, or a scalar equals it.
pub fn contains(whole: &Json, part: &Json) -> bool {
    match (whole, part) {
        (Json::Array(all), Json::Array(wanted)) => wanted.iter().all(|it| {
            !cm_compiler_core::meter::has_run_out() && all.iter().any(|own| contains(own, it))
        }),
        (Json::Object(all), Json::Object(wanted)) => {
            wanted.iter().all(|(key, it)| all.get(key).is_some_and(|own| contains(own, it)))
        }
        _ => order(whole, part).is_eq(),
    }
}

/// The text that a regular expression is matched against. Null has none.
pub fn text(value: &Json) -> Option<Cow<'_, str>> {
    match value {
        Json::Null => None,
        Json::String(text) => Some(text.into()),
        _ => Some(printed(value).into()),
    }
}

fn printed(value: &Json) -> String {
    match value {
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(printed)).join(", ")),
        Json::Object(members) => {
            let members = stored_order(members).into_iter();
            let members =
                members.map(|(key, it)| format!("{}: {}", Json::from(&**key), printed(it)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// PostgreSQL keeps the shorter keys of a hash first.
fn stored_order(members: &serde_json::Map<String, Json>) -> Vec<(&String, &Json)> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|(key, _)| (key.len(), *key));
    members
}
