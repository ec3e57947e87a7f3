//! The functions that build lists from others, or pick from them.

use std::collections::HashSet;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::compare::{is_true, ruby_equals, ruby_order};
use cm_puppet_value::{flatten, make_room_for_items};
use cm_ruby_library::text;
use cm_value::{Kind, Map, Value};
use foldhash::fast::RandomState;

use super::conversion::flag;
use super::ruby::as_list;
use crate::core::{merge_sort, rejoined};
use crate::framework::{Call, Function, Outcome, error};

pub(super) type Set<'a> = HashSet<&'a Value, RandomState>;

pub(super) fn functions() -> Vec<Function> {
    let moving = |name| Function::legacy(name).moves_values();
    vec![
        moving("any2array").form(&["Any*"], any2array),
        moving("concat").form(&["Array", "Any", "Any*"], concat),
        Function::legacy("count").form(&["Variant[Collection, String]", "Any?"], count),
        moving("difference").form(&["Array", "Array"], |call| {
            let others: Set = call.list(1)?.iter().collect();
            Ok(call.list(0)?.iter().filter(|item| !others.contains(item)).cloned().collect())
        }),
        moving("intersection").form(&["Array", "Array"], |call| {
            let mut others: Set = call.list(1)?.iter().collect();
            Ok(call.list(0)?.iter().filter(|item| others.remove(item)).cloned().collect())
        }),
        moving("member").form(&["Array", "Any", "Any*"], member),
        moving("pick").form(&["Any*"], |call| {
            let found = call.arguments.iter().find(is_given).cloned();
            found.ok_or_else(|| error("each value of `pick` is undef or an empty string"))
        }),
        moving("pick_default").form(&["Any", "Any*"], |call| {
            let found = call.arguments.iter().find(is_given).or(call.arguments.last());
            Ok(found.cloned().unwrap_or(Value::NULL))
        }),
        moving("reverse").form(&["Variant[Array, String]", "Any*"], |call| {
            rearranged(call, |items| {
                items.reverse();
                Ok(())
            })
        }),
        moving("union").form(&["Array", "Array", "Array*"], union),
        moving("zip").form(&["Array", "Array", "Any*"], zip),
        Function::new("stdlib::sort_by")
            .moves_values()
            .form(&["Variant[Array, String]"], sort_by)
            .with_block(1..=1)
            .form(&["Hash"], sort_by)
            .with_block(1..=2),
    ]
}

fn is_given(value: &&Value) -> bool {
    !value.is_null() && value.as_str() != Some("")
}

/// The first argument, a list or a string, with its items or characters in another order.
pub(super) fn rearranged(
    call: Call,
    rearrange: impl FnOnce(&mut [Value]) -> Result<(), Diagnostic>,
) -> Outcome {
    let mut items = call.items(0)?.to_vec()?;
    rearrange(&mut items)?;
    Ok(if call.value(0).as_str().is_some() {
        rejoined(&items, call.value(0))
    } else {
        items.into()
    })
}

fn any2array(call: Call) -> Outcome {
    let [only] = call.arguments else { return Ok(call.arguments.to_vec().into()) };
    Ok(match only.kind() {
        Kind::Array(_) => only.clone(),
        Kind::Hash(_) => only.parts().cloned().collect(),
        Kind::Str(text) if text.is_empty() && call.is_since((5, 0)) => Vec::new().into(),
        _ => vec![only.clone()].into(),
    })
}

fn concat(call: Call) -> Outcome {
    call.needs((4, 6), call.arguments.len() > 2, "a third argument of `concat`")?;
    let splits_hashes = call.is_since((4, 4)) && !call.is_since((4, 12));
    let mut joined = Vec::new();
    for argument in call.arguments {
        if argument.as_array().is_some() || splits_hashes {
            let more = as_list(argument);
            make_room_for_items((joined.len() + more.len()) as u128)?;
            joined.extend_from_slice(&more);
        } else {
            joined.push(argument.clone());
        }
    }
    Ok(joined.into())
}

/// In a string it counts characters, which are given as for `tr`.
fn count(call: Call) -> Outcome {
    let (items, wanted) = (as_list(call.value(0)), call.value(1));
    let count = match call.value(0).as_str() {
        Some(whole) => text::count(whole, &[call.text(1)?])?,
        None if is_true(wanted) => items.iter().filter(|item| ruby_equals(item, wanted)).count(),
        None => items.iter().filter(is_given).count(),
    };
    Ok((count as i64).into())
}

fn member(call: Call) -> Outcome {
    let (items, wanted) = (call.list(0)?, call.value(1));
    match wanted.kind() {
        _ if !call.is_since((4, 5)) => Ok(items.iter().any(|it| ruby_equals(it, wanted)).into()),
        Kind::Str(_) | Kind::Int(_) => Ok(items.contains(wanted).into()),
        Kind::Array(wanted) if !wanted.is_empty() => {
            let items: Set = items.iter().collect();
            Ok(wanted.iter().all(|item| items.contains(item)).into())
        }
        _ => Err(error("`member` looks for a string, an integer or a list that is not empty")),
    }
}

fn union(call: Call) -> Outcome {
    call.needs((4, 9), call.arguments.len() > 2, "a third argument of `union`")?;
    let mut seen = Set::default();
    let items = call.arguments.iter().flat_map(Value::parts);
    Ok(items.filter(|item| seen.insert(item)).cloned().collect())
}

fn zip(call: Call) -> Outcome {
    let seconds = call.list(1)?.iter().cloned().chain(std::iter::repeat(Value::NULL));
    let pairs = call.list(0)?.iter().zip(seconds);
    let pairs: Vec<Value> =
        pairs.map(|(first, second)| vec![first.clone(), second].into()).collect();
    let is_flat = is_true(call.value(2)) && flag(call, call.value(2))?;
    Ok(if is_flat { flatten(&pairs).into_owned() } else { pairs }.into())
}

fn sort_by(call: Call) -> Outcome {
    let (given, block) = (call.value(0), call.required_block()?);
    let takes_key = given.as_hash().is_some() && block.parameter_count() > 1;
    let mut ranked = Vec::new();
    for item in call.items(0)?.to_vec()? {
        let pair = item.as_array().filter(|_| takes_key);
        ranked.push((block.call(pair.unwrap_or(std::slice::from_ref(&item)))?, item));
    }
    let sorted = merge_sort(ranked, &|left, right| Ok(ruby_order(&left.0, &right.0)?))?;
    let items: Vec<Value> = sorted.into_iter().map(|(_, item)| item).collect();
    let entry = |pair: &Value| match pair.as_array()? {
        [key, value] => Some((key.clone(), value.clone())),
        _ => None,
    };
    Ok(match given.kind() {
        Kind::Str(_) => rejoined(&items, given),
        Kind::Hash(_) => items.iter().filter_map(entry).collect::<Map>().into(),
        _ => items.into(),
    })
}
