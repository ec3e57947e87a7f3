//! The functions that extend, trim and test strings and paths.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::is_true;
use cm_puppet_value::text::with_inspected_objects;
use cm_ruby_library::{Symbol, format, limits, path, text};
use cm_value::{Kind, Map, Value};

use super::ruby::{as_list, is_not};
use crate::framework::{Call, Function, Outcome, error, legacy_text};

/// The parameters of a function that works through [`each_string`].
pub(super) const STRINGS: &[&str] = &["Variant[String, Array]", "Any*"];

pub(super) fn functions() -> Vec<Function> {
    const ENDS: &[&str] = &["String", "Variant[String[1], Array[String[1], 1]]"];
    vec![
        Function::legacy("basename").form(&["String", "String?"], |call| {
            Ok(path::basename(call.text(0)?, call.value(1).as_str().unwrap_or_default())?.into())
        }),
        Function::legacy("dirname").form(&["String"], |call| match call.text(0)? {
            "" if call.is_since((5, 0)) => Err(error("the path of `dirname` is empty or undef")),
            whole => Ok(path::dirname(whole)?.into()),
        }),
        Function::new("stdlib::extname")
            .form(&["String"], |call| Ok(path::extname(call.text(0)?)?.into())),
        Function::legacy("dos2unix")
            .form(&["String"], |call| Ok(call.text(0)?.replace("\r\n", "\n").into())),
        Function::legacy("unix2dos").form(&["String"], unix2dos),
        Function::legacy("prefix").form(&["Collection", "Any*"], |call| {
            call.needs((4, 6), call.value(0).as_hash().is_some(), "a hash for `prefix`")?;
            extended(call, |own, added| [added, own].concat())
        }),
        Function::legacy("suffix").form(&["Collection", "Any*"], |call| {
            call.needs((4, 12), call.value(0).as_hash().is_some(), "a hash for `suffix`")?;
            extended(call, |own, added| [own, added].concat())
        }),
        Function::legacy("squeeze").form(&["Variant[String, Array[String]]", "Any?"], |call| {
            let only = if is_true(call.value(1)) { Some(call.text(1)?) } else { None };
            each_string(call, |own| Ok(text::squeeze(own, only.as_slice())?))
        }),
        Function::legacy("swapcase")
            .form(STRINGS, |call| each_string(call, |own| Ok(text::swapcase(own)))),
        Function::new("sprintf_hash").form(&["String", "Hash"], sprintf_hash),
        Function::new("stdlib::start_with")
            .form(ENDS, |call| has_end(call, |whole, end| whole.starts_with(end))),
        Function::new("stdlib::end_with")
            .form(ENDS, |call| has_end(call, |whole, end| whole.ends_with(end))),
    ]
}

/// Changes a string, or each string in a list.
pub(super) fn each_string(
    call: Call,
    change: impl Fn(&str) -> Result<String, Diagnostic>,
) -> Outcome {
    let changed = |value: &Value| match value.as_str() {
        Some(text) => Ok(change(text)?.into()),
        None => Ok(value.clone()),
    };
    match call.value(0).as_array() {
        Some(items) => items.iter().map(changed).collect(),
        None => changed(call.value(0)),
    }
}

fn unix2dos(call: Call) -> Outcome {
    let mut converted = String::new();
    for line in call.text(0)?.split_inclusive('\n') {
        match line.strip_suffix('\n') {
            Some(line) => converted.extend([line.trim_end_matches('\r'), "\r\n"]),
            None => converted.push_str(line),
        }
    }
    Ok(converted.into())
}

/// Adds the second argument to the text of each item or key.
fn extended(call: Call, add: fn(&str, &str) -> String) -> Outcome {
    let added = if is_true(call.value(1)) { call.text(1)? } else { "" };
    limits::make_room(call.value(0).parts().count().saturating_mul(added.len()))?;
    let extend = |own: &Value| Value::from(add(&legacy_text(own), added));
    Ok(match call.value(0).kind() {
        Kind::Hash(map) => {
            map.iter().map(|(key, item)| (extend(key), item.clone())).collect::<Map>().into()
        }
        _ => call.list(0)?.iter().map(extend).collect(),
    })
}

fn sprintf_hash(call: Call) -> Outcome {
    let mut named = Map::new();
    for (key, item) in call.hash(1)? {
        let name = key.as_str().ok_or_else(|| is_not("a name for a format", key))?;
        named.insert(Symbol::new(name), with_inspected_objects(item));
    }
    Ok(format::sprintf(call.text(0)?, &[named.into()])?.into())
}

fn has_end(call: Call, has: fn(&str, &str) -> bool) -> Outcome {
    let whole = call.text(0)?;
    call.needs((6, 6), whole.is_empty(), "testing an empty string")?;
    Ok(as_list(call.value(1)).iter().filter_map(Value::as_str).any(|end| has(whole, end)).into())
}
