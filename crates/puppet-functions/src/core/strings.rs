//! The functions that change the case of strings or trim them. Each leaves a number as it is.

use cm_puppet_value::describe;
use cm_ruby_library::text::{capitalize, chomp, chop, downcase, lstrip, rstrip, strip, upcase};
use cm_value::{Kind, Map, Value};

use crate::framework::{Body, Call, Function, Interrupt, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    let shallow = |name, body: Body| {
        Function::new(name)
            .form(&["Variant[String, Numeric, Iterable[Variant[String, Numeric]]]"], body)
    };
    let deep = |name, body: Body| {
        Function::new(name).form(&["Variant[String, Numeric, Collection]"], body)
    };
    vec![
        shallow("camelcase", |call| {
            each_string(call, |text| text.split('_').map(capitalize).collect::<String>().into())
        }),
        shallow("capitalize", |call| each_string(call, |text| capitalize(text).into())),
        shallow("chomp", |call| each_string(call, |text| chomp(text, None).into())),
        shallow("chop", |call| each_string(call, |text| chop(text).into())),
        shallow("strip", |call| each_string(call, |text| strip(text).into())),
        shallow("lstrip", |call| each_string(call, |text| lstrip(text).into())),
        shallow("rstrip", |call| each_string(call, |text| rstrip(text).into())),
        deep("upcase", |call| change_case(call.value(0), upcase)),
        deep("downcase", |call| change_case(call.value(0), downcase)),
    ]
}

/// Changes a string, or each string among the items.
fn each_string(call: Call, change: fn(&str) -> Value) -> Outcome {
    let changed = |value: &Value| match value.as_str() {
        Some(text) => change(text).secret_if(value.is_secret()),
        None => value.clone(),
    };
    match call.value(0).kind() {
        Kind::Str(_) | Kind::Int(_) | Kind::Float(_) => Ok(changed(call.value(0))),
        _ => Ok(call.items(0)?.to_vec()?.iter().map(changed).collect()),
    }
}

/// Changes the strings at any depth, keys included.
fn change_case(value: &Value, change: fn(&str) -> String) -> Outcome {
    let inner = |part| change_case(part, change);
    match value.kind() {
        Kind::Str(text) => Ok(Value::from(change(text)).secret_if(value.is_secret())),
        Kind::Int(_) | Kind::Float(_) => Ok(value.clone()),
        Kind::Array(items) => items.iter().map(inner).collect(),
        Kind::Hash(map) => {
            let entries = map.iter().map(|(key, item)| Ok((inner(key)?, inner(item)?)));
            Ok(entries.collect::<Result<Map, Interrupt>>()?.into())
        }
        _ => Err(error(format!(
            "only strings and numbers can change their case, but not {}",
            describe(value)
        ))),
    }
}
