//! The functions that build hashes, merge them and look into them.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::is_true;
use cm_puppet_value::{Type, flatten};
use cm_ruby_library::{limits, text};
use cm_value::{Kind, Map, Value};

use super::declare::with_short_name;
use super::ruby::{any_line, is_digits, is_not, lenient_integer, strict_integer};
use crate::framework::{Call, Function, Interrupt, Outcome, error, legacy_text};

pub(super) fn functions() -> Vec<Function> {
    const HASH: &str = "Variant[Hash, String[0, 0]]";
    const HASHES: &[&str] = &[HASH, HASH, "Variant[Hash, String[0, 0]]*"];
    let moving = |name| Function::legacy(name).moves_values();
    let mut all = vec![
        moving("deep_merge").form(HASHES, |call| {
            let hashes = call.arguments.iter().filter_map(Value::as_hash);
            Ok(hashes.fold(Map::new(), merge_deeply).into())
        }),
        moving("dig44").form(&["Collection", "Array", "Any*"], |call| {
            Ok(dig(call.value(0), call.list(1)?).unwrap_or(call.value(2)).clone())
        }),
        moving("has_key")
            .form(&["Hash", "Any"], |call| Ok(call.hash(0)?.find(call.value(1)).is_some().into())),
        moving("hash").form(&["Array", "Any*"], hash),
        Function::legacy("join_keys_to_values").form(&["Hash", "String"], join_keys_to_values),
        moving("merge").form(HASHES, |call| Ok(merged(call.arguments).into())),
        moving("try_get_value").form(&["Any", "Any*"], try_get_value),
        Function::new("stdlib::nested_values").moves_values().form(&["Hash"], |call| {
            let mut found = Vec::new();
            add_nested_values(call.hash(0)?, &mut found);
            Ok(found.into())
        }),
    ];
    all.extend(with_short_name("stdlib::merge", |it| {
        it.moves_values()
            .form(&["Variant[Hash, Undef, String[0, 0]]*"], merge)
            .form(&["Iterable"], merge_results)
            .with_block(2..=3)
    }));
    all
}

fn merged(hashes: &[Value]) -> Map {
    let entries = hashes.iter().filter_map(Value::as_hash).flatten();
    entries.map(|(key, item)| (key.clone(), item.clone())).collect()
}

fn merge(call: Call) -> Outcome {
    let result = merged(call.arguments);
    for key in result.keys().filter(|key| key.as_str().is_none()) {
        if call.is_since((8, 0)) && !Type::Scalar.matches(key)? {
            return Err(is_not("a scalar, as each key for `merge` must be", key).into());
        }
    }
    Ok(result.into())
}

/// Merges the hashes that the block gives. It gets the result so far, and each item or entry.
fn merge_results(call: Call) -> Outcome {
    let (items, block) = (call.items(0)?, call.required_block()?);
    let (takes_key, is_hash) = (block.arity().contains(&3), call.value(0).as_hash().is_some());
    let mut result = Value::from(Map::new());
    for (index, item) in (0_i64..).zip(items.iter()) {
        limits::check()?;
        let mut arguments = vec![result.clone()];
        match (takes_key, is_hash) {
            (true, true) => arguments.extend(item.parts().cloned()),
            (true, false) => arguments.extend([index.into(), item.into_owned()]),
            (false, _) => arguments.push(item.into_owned()),
        }
        match block.call(&arguments) {
            Ok(more) if more.as_hash().is_some() => result = merged(&[result, more]).into(),
            Err(Interrupt::Break) if takes_key && !is_hash => break,
            outcome => drop(outcome?),
        }
    }
    Ok(result)
}

fn merge_deeply(mut result: Map, later: &Map) -> Map {
    for (key, item) in later {
        let earlier = result.find(key).and_then(|(_, earlier)| earlier.as_hash());
        let item = match earlier.zip(item.as_hash()) {
            Some((earlier, later)) => {
                Value::from(merge_deeply(earlier.clone(), later)).at(item.position())
            }
            None => item.clone(),
        };
        result.insert(key.clone(), item);
    }
    result
}

/// Gives `None` for undef, and wherever the path cannot be followed.
fn dig<'a>(start: &'a Value, path: &[Value]) -> Option<&'a Value> {
    let found = path.iter().try_fold(start, |found, key| match found.kind() {
        Kind::Hash(map) => map.find(key).map(|(_, item)| item),
        Kind::Array(items) => {
            let index = strict_integer(key).ok()?;
            let index = if index < 0 { index + items.len() as i64 } else { index };
            items.get(usize::try_from(index).ok()?)
        }
        _ => None,
    });
    found.filter(|found| !found.is_null())
}

/// The arguments are the data, a path, a default and the path's separator.
fn try_get_value(call: Call) -> Outcome {
    let (data, default) = (call.value(0), call.value(2));
    let given =
        |index, usual| if is_true(call.value(index)) { call.text(index) } else { Ok(usual) };
    let is_collection = matches!(data.kind(), Kind::Array(_) | Kind::Hash(_));
    let reads_numbers = call.is_since((4, 12));
    if reads_numbers && (!is_collection || given(1, "")?.is_empty()) {
        return Ok(if is_true(default) { default } else { data }.clone());
    }
    let key = |step: &str| match Value::from(step) {
        key if reads_numbers && any_line(step, is_digits) => lenient_integer(&key).map(Value::from),
        key => Ok(key),
    };
    let steps = text::split(given(1, "")?, given(3, "/")?, 0)?;
    let path = steps.into_iter().map(key).collect::<Result<Vec<_>, Diagnostic>>()?;
    Ok(dig(data, &path).unwrap_or(default).clone())
}

fn hash(call: Call) -> Outcome {
    let items = flatten(call.list(0)?);
    match items.as_chunks() {
        (pairs, []) => {
            Ok(pairs.iter().map(|[key, item]| (key.clone(), item.clone())).collect::<Map>().into())
        }
        ([], [only]) if only.as_hash().is_some() => Ok(only.clone()),
        _ => Err(error("`hash` needs a list with a value after each key")),
    }
}

fn join_keys_to_values(call: Call) -> Outcome {
    let (separator, mut lines) = (call.text(1)?, Vec::new());
    for (key, value) in call.hash(0)? {
        let key = legacy_text(key);
        if value.as_str() == Some("undef") && call.is_since((4, 25)) {
            lines.push(key.into());
            continue;
        }
        let several = value.as_array().filter(|_| call.is_since((4, 14)));
        let items = several.unwrap_or(std::slice::from_ref(value));
        limits::make_room(items.len().saturating_mul(key.len() + separator.len()))?;
        lines.extend(items.iter().map(|it| [&key, separator, &legacy_text(it)].concat().into()));
    }
    Ok(Value::from(lines))
}

fn add_nested_values(map: &Map, found: &mut Vec<Value>) {
    for value in map.values() {
        match value.as_hash() {
            Some(inner) => add_nested_values(inner, found),
            None => found.push(value.clone()),
        }
    }
}
