//! The functions that run a block on each item: `each`, `map`, `filter` and their kin.

use std::ops::ControlFlow;

use cm_puppet_value::Object;
use cm_puppet_value::compare::{is_true, ruby_equals};
use cm_ruby_library::limits;
use cm_value::{Map, Value};

use super::loops::{Entry, Visitor, entries, until_break};
use crate::framework::{Body, Call, Function, Interrupt, Outcome};

pub(super) fn functions() -> Vec<Function> {
    let iterating = |name, body: Body| {
        Function::new(name).moves_values().form(&["Iterable"], body).with_block(1..=2)
    };
    vec![
        iterating("each", each),
        iterating("map", map),
        iterating("filter", filter),
        iterating("any", |call| Ok(has_outcome(call, true)?.into())),
        iterating("all", |call| Ok((!has_outcome(call, false)?).into())),
        Function::new("reduce")
            .moves_values()
            .form(&["Iterable", "Any?"], reduce)
            .with_block(2..=2),
        Function::new("index")
            .form(&["Iterable"], index_by_block)
            .with_block(1..=2)
            .form(&["String", "Variant[String, Regexp]"], index_in_text)
            .form(&["Iterable", "Any"], |call| {
                key_where(call, |entry| Ok(ruby_equals(&entry.value, call.value(1))))
            }),
    ]
}

fn each(call: Call) -> Outcome {
    until_break(Visitor::preferring_two(call)?.visit_all(call, |_, _| {}))?;
    Ok(call.value(0).clone())
}

fn map(call: Call) -> Outcome {
    let mut results = Vec::new();
    until_break(Visitor::preferring_two(call)?.visit_all(call, |_, result| results.push(result)))?;
    Ok(results.into())
}

fn filter(call: Call) -> Outcome {
    let visitor = Visitor::preferring_two(call)?;
    if call.value(0).as_hash().is_some() {
        let mut kept = Map::new();
        visitor.visit_all(call, |entry, result| {
            if is_true(&result) {
                let [key, value] = entry.both();
                kept.insert(key, value);
            }
        })?;
        return Ok(kept.into());
    }
    let mut kept = Vec::new();
    until_break(visitor.visit_all(call, |entry, result| {
        if is_true(&result) {
            kept.push((*entry.value).clone());
        }
    }))?;
    Ok(kept.into())
}

fn reduce(call: Call) -> Outcome {
    let (block, items) = (call.required_block()?, call.items(0)?);
    let mut items = items.iter().map(|item| item.into_owned());
    let mut memo = call.arguments.get(1).cloned().or_else(|| items.next()).unwrap_or(Value::NULL);
    for item in items {
        limits::check()?;
        let arguments = [memo, item];
        memo = match block.call(&arguments) {
            Err(Interrupt::Break) => return Ok(arguments[0].clone()),
            outcome => outcome?,
        };
    }
    Ok(memo)
}

/// Whether the block's result counts as `wanted` for some item.
fn has_outcome(call: Call, wanted: bool) -> Result<bool, Interrupt> {
    let visitor = Visitor::preferring_two(call)?;
    let visit = |entry: Entry| {
        let is_found = is_true(&visitor.visit(&entry)?) == wanted;
        Ok(if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    Ok(entries(call, visit)?.is_some())
}

fn key_where(call: Call, is_wanted: impl Fn(&Entry) -> Result<bool, Interrupt>) -> Outcome {
    let visit = |entry: Entry| {
        Ok(if is_wanted(&entry)? {
            ControlFlow::Break(entry.key.into_owned())
        } else {
            ControlFlow::Continue(())
        })
    };
    Ok(entries(call, visit)?.unwrap_or(Value::NULL))
}

fn index_by_block(call: Call) -> Outcome {
    let visitor = Visitor::preferring_two(call)?;
    key_where(call, |entry| Ok(is_true(&visitor.visit_value(entry)?)))
}

fn index_in_text(call: Call) -> Outcome {
    let text = call.text(0)?;
    let start = match Object::of(call.value(1)) {
        Some(Object::Regexp(regexp)) => {
            regexp.captures_at(text, 0)?.map(|found| found.whole().start)
        }
        _ => text.find(call.text(1)?),
    };
    let before = start.and_then(|start| text.get(..start));
    Ok(before.map_or(Value::NULL, |before| (before.chars().count() as i64).into()))
}
