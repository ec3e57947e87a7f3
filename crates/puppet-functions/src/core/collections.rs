//! The functions that measure, flatten, join and thin out lists and hashes.

use std::borrow::Cow;
use std::collections::HashSet;

use cm_puppet_value::text::ruby_join;
use cm_puppet_value::{Object, flatten};
use cm_value::{Kind, Map, Value};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::framework::{Call, Function, Outcome};

pub(super) fn functions() -> Vec<Function> {
    let moving = |name| Function::new(name).moves_values();
    let measuring = |name| {
        Function::new(name).form(&["Variant[Collection, String, Binary]"], |call| {
            Ok((length(call.value(0)) as i64).into())
        })
    };
    vec![
        measuring("length"),
        measuring("size"),
        moving("empty").form(
            &["Variant[Collection, String, Undef, Numeric, Binary, Sensitive[String]]"],
            empty,
        ),
        moving("keys").form(&["Hash"], |call| Ok(call.hash(0)?.keys().cloned().collect())),
        moving("values").form(&["Hash"], |call| Ok(call.hash(0)?.values().cloned().collect())),
        moving("flatten").form(&["Any*"], |call| Ok(flatten(call.arguments).into_owned().into())),
        Function::new("join").form(&["Array", "String?"], join),
        moving("unique").form(&["Iterable"], unique).with_optional_block(1..=1),
    ]
}

fn length(value: &Value) -> usize {
    match value.kind() {
        Kind::Str(text) => text.chars().count(),
        Kind::Binary(bytes) => bytes.len(),
        Kind::Array(items) => items.len(),
        Kind::Hash(map) => map.len(),
        _ => 0,
    }
}

fn empty(call: Call) -> Outcome {
    let value = match Object::of(call.value(0)) {
        Some(Object::Sensitive(secret)) => secret,
        _ => call.value(0),
    };
    Ok(Value::from(match value.kind() {
        Kind::Int(_) | Kind::Float(_) => false,
        Kind::Str(text) => text.is_empty(),
        _ => length(value) == 0,
    }))
}

fn join(call: Call) -> Outcome {
    Ok(ruby_join(call.list(0)?, call.value(1).as_str().unwrap_or_default())?.into())
}

/// The string of `characters`, which were taken from `original`.
pub(crate) fn rejoined(characters: &[Value], original: &Value) -> Value {
    let text: String = characters.iter().filter_map(Value::as_str).collect();
    Value::from(text).secret_if(original.is_secret())
}

fn unique(call: Call) -> Outcome {
    let given = call.value(0);
    if let Some(map) = given.as_hash() {
        return unique_values(call, map);
    }
    let items = given
        .as_array()
        .map_or_else(|| call.items(0)?.to_vec().map(Cow::Owned), |items| Ok(items.into()))?;
    let (mut seen, mut kept) = (HashSet::with_hasher(RandomState::default()), Vec::new());
    for item in items.iter() {
        // Ruby does not run the block for a list of one.
        if items.len() == 1 || seen.insert(call.through_block(item.clone())?) {
            kept.push(item.clone());
        }
    }
    Ok(if given.as_str().is_some() { rejoined(&kept, given) } else { kept.into() })
}

/// Each group of equal values gives one entry, from the list of their keys to the list of them.
fn unique_values(call: Call, map: &Map) -> Outcome {
    let mut groups = IndexMap::<Value, (Vec<Value>, IndexSet<Value>)>::new();
    for (key, value) in map {
        let (keys, values) = groups.entry(call.through_block(value.clone())?).or_default();
        keys.push(key.clone());
        values.insert(value.clone());
    }
    let entries = groups.into_values().map(|(keys, values)| (keys, values.into_iter().collect()));
    Ok(entries.collect::<Map>().into())
}
