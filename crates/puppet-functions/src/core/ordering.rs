//! The functions that order values: `compare`, `sort`, `min` and `max`.

use std::cmp::Ordering;

use cm_puppet_value::compare::{order, order_ignoring_case, ruby_order};
use cm_puppet_value::describe;
use cm_puppet_value::text::ruby_text;
use cm_ruby_library::limits;
use cm_ruby_library::text::to_float;
use cm_value::{Kind, Value};

use super::collections::rejoined;
use crate::framework::{Block, Call, Function, Interrupt, Outcome, error};

type Order = Result<Ordering, Interrupt>;

pub(super) fn functions() -> Vec<Function> {
    const ORDERED: &str = "Variant[Numeric, SemVer, Timespan, Timestamp]";
    let moving = |name| Function::new(name).moves_values();
    vec![
        Function::new("compare")
            .form(&["String", "String", "Boolean?"], compare_strings)
            .form(&[ORDERED, ORDERED], compare),
        moving("sort").form(&["Variant[Array, String]"], sort).with_optional_block(2..=2),
        moving("min")
            .form(&["Any*"], |call| extreme(call, Ordering::Less))
            .with_optional_block(2..=2),
        moving("max")
            .form(&["Any*"], |call| extreme(call, Ordering::Greater))
            .with_optional_block(2..=2),
    ]
}

fn compare_strings(call: Call) -> Outcome {
    let (left, right) = (call.text(0)?, call.text(1)?);
    let ignores_case = call.value(2).as_bool().unwrap_or(true);
    let ordering = if ignores_case { order_ignoring_case(left, right) } else { left.cmp(right) };
    Ok((ordering as i64).into())
}

fn compare(call: Call) -> Outcome {
    Ok(order(call.value(0), call.value(1))?
        .map_or(Value::NULL, |ordering| (ordering as i64).into()))
}

fn order_by_block(block: &dyn Block, left: &Value, right: &Value) -> Order {
    let result = block.call(&[left.clone(), right.clone()])?;
    match result.kind() {
        Kind::Int(number) => Ok(number.cmp(&0)),
        Kind::Float(number) => Ok(number.partial_cmp(&0.0).unwrap_or(Ordering::Equal)),
        _ => Err(error(format!(
            "a block that compares must give a number, but gave {}",
            describe(&result)
        ))),
    }
}

fn sort(call: Call) -> Outcome {
    let sorted = merge_sort(call.items(0)?.to_vec()?, &|left, right| match call.block {
        Some(block) => order_by_block(block, left, right),
        None => Ok(ruby_order(left, right)?),
    })?;
    Ok(if call.value(0).as_str().is_some() {
        rejoined(&sorted, call.value(0))
    } else {
        sorted.into()
    })
}

/// A block may fail or contradict itself, neither of which the standard library's sort allows. This
/// one also asks the same questions as glibc's, which Ruby uses.
pub(crate) fn merge_sort<T>(
    mut items: Vec<T>,
    order: &dyn Fn(&T, &T) -> Order,
) -> Result<Vec<T>, Interrupt> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let second_half = items.split_off(items.len() / 2);
    let mut left = merge_sort(items, order)?.into_iter();
    let mut right = merge_sort(second_half, order)?.into_iter();
    while let ([first, ..], [second, ..]) = (left.as_slice(), right.as_slice()) {
        limits::check()?;
        merged.extend(if order(first, second)?.is_le() { left.next() } else { right.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}

/// The first value that no other is `beyond`.
fn extreme(call: Call, beyond: Ordering) -> Outcome {
    let values = if let [only] = call.arguments {
        only.as_array().unwrap_or(call.arguments)
    } else {
        call.arguments
    };
    let Some((mut best, others)) = values.split_first() else {
        return if call.block.is_some() {
            Ok(Value::NULL)
        } else {
            Err(error("`min` and `max` need at least one value"))
        };
    };
    let are_numbers =
        values.iter().all(|value| matches!(value.kind(), Kind::Int(_) | Kind::Float(_)));
    for value in others {
        limits::check()?;
        let ordering = match call.block {
            Some(block) => order_by_block(block, value, best)?,
            None if are_numbers => ruby_order(value, best)?,
            None => order_as_text(&ruby_text(value), &ruby_text(best))?,
        };
        if ordering == beyond {
            best = value;
        }
    }
    Ok(best.clone())
}

/// Two texts that look like numbers are ordered as numbers.
fn order_as_text(left: &str, right: &str) -> Order {
    let is_number = |text: &str| {
        let mut parts = text.strip_prefix('-').unwrap_or(text).splitn(2, ['.', '_', 'e', 'E']);
        parts.all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    if !is_number(left) || !is_number(right) {
        return Ok(left.cmp(right));
    }
    Ok(to_float(left)?.partial_cmp(&to_float(right)?).unwrap_or(Ordering::Equal))
}
