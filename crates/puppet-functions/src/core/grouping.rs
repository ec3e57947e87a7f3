//! The functions that put items into groups: `slice`, `group_by` and `partition`.

use cm_puppet_value::compare::is_true;
use cm_puppet_value::make_room_for_items;
use cm_ruby_library::limits;
use cm_value::{Map, Value};
use indexmap::IndexMap;

use super::loops::{Visitor, until_break};
use crate::framework::{Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("slice")
            .moves_values()
            .form(&["Iterable", "Integer[1]"], slice)
            .with_optional_block(0..=usize::MAX),
        Function::new("group_by").moves_values().form(&["Collection"], group_by).with_block(1..=2),
        Function::new("partition")
            .moves_values()
            .form(&["Collection"], partition)
            .with_block(1..=2),
    ]
}

fn slice(call: Call) -> Outcome {
    let (items, size) = (call.items(0)?, usize::try_from(call.integer(1)?).unwrap_or(usize::MAX));
    let Some(block) = call.block else {
        return Ok(items.to_vec()?.chunks(size).map(|slice| Value::from(slice.to_vec())).collect());
    };
    let arity = block.arity();
    let count = if arity.start() == arity.end() { *arity.end() } else { size };
    if count != 1 && count != size {
        return Err(error(format!(
            "the block of `slice` must have 1 parameter or one for each item, but has {count}"
        )));
    }
    make_room_for_items(items.count().min(size as u128).max(count as u128))?;
    let filler = if call.value(0).as_hash().is_some() { Vec::new().into() } else { Value::NULL };
    let mut rest = items.iter().map(|item| item.into_owned());
    let slices = std::iter::repeat_with(|| rest.by_ref().take(size).collect::<Vec<_>>());
    until_break(slices.take_while(|slice| !slice.is_empty()).try_for_each(|mut slice| {
        limits::check()?;
        if count == 1 {
            return block.call(&[slice.into()]).map(drop);
        }
        slice.resize(count, filler.clone());
        block.call(&slice).map(drop)
    }))?;
    Ok(call.value(0).clone())
}

fn group_by(call: Call) -> Outcome {
    let mut groups = IndexMap::<Value, Vec<Value>>::new();
    Visitor::preferring_one(call)?.visit_all(call, |entry, key| {
        groups.entry(key).or_default().push(entry.item().into_owned())
    })?;
    Ok(groups.into_iter().map(|(key, items)| (key, items.into())).collect::<Map>().into())
}

fn partition(call: Call) -> Outcome {
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    Visitor::preferring_one(call)?.visit_all(call, |entry, result| {
        if is_true(&result) { &mut chosen } else { &mut others }.push(entry.item().into_owned());
    })?;
    Ok([chosen, others].map(Value::from).into_iter().collect())
}
