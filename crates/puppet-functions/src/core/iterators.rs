//! The functions that change the order or the pace of an iteration: `reverse_each` and `step`.

use cm_puppet_value::{Items, Object, Sequence, Type, make_room_for_items};
use cm_ruby_library::limits;
use cm_value::Value;

use super::loops::until_break;
use crate::framework::{Call, Function, Outcome};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("reverse_each")
            .moves_values()
            .form(&["Iterable"], reverse_each)
            .with_optional_block(1..=1),
        Function::new("step")
            .moves_values()
            .form(&["Iterable", "Integer[1]"], step)
            .with_optional_block(1..=1),
    ]
}

fn reverse_each(call: Call) -> Outcome {
    let items = call.items(0)?;
    let count = items.count();
    select(call, &items, count, |index| count - 1 - index)
}

fn step(call: Call) -> Outcome {
    let (items, step) = (call.items(0)?, u128::from(call.integer(1)?.unsigned_abs().max(1)));
    let mut count = items.count().div_ceil(step);
    // Downwards through a range, Puppet leaves out an item within half a step of the end.
    if count > 1
        && is_falling_range(call.value(0))
        && (1..step).contains(&((items.count() - 1) % step * 2))
    {
        count -= 1;
    }
    select(call, &items, count, |index| index * step)
}

fn is_falling_range(value: &Value) -> bool {
    let Some(Object::Iterator(Sequence { items, item_type: Type::Integer(_) })) = Object::of(value)
    else {
        return false;
    };
    matches!(&items[..], [first, second, ..] if first.as_int() > second.as_int())
}

/// Runs the block on `count` of the items, or without a block gives an iterator over them.
fn select(call: Call, items: &Items, count: u128, place: impl Fn(u128) -> u128) -> Outcome {
    let mut selected = (0..count).map_while(|index| items.get(place(index)));
    if let Some(block) = call.block {
        until_break(selected.try_for_each(|item| {
            limits::check()?;
            block.call(std::slice::from_ref(&item)).map(drop)
        }))?;
        return Ok(Value::NULL);
    }
    make_room_for_items(count)?;
    let items = selected.map(|item| item.into_owned()).collect();
    Ok(Object::Iterator(Sequence { items, item_type: Items::item_type(call.value(0)) }).into())
}
