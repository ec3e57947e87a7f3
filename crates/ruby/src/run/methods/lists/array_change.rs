//! The methods that change an array.

use super::array::select;
use super::span::{Span, clamped, span};
use crate::class::Class;
use crate::heap::{Content, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, iterator, method, or_nil, without_bang};
use crate::stop::{Result, Stop};

pub const ARRAY: &[Builtin] = &[
    method("<<", 1, 1, |ruby, call| push(ruby, call.this, call.arguments)),
    method("push append", 0, ANY, |ruby, call| push(ruby, call.this, call.arguments)),
    method("concat", 0, ANY, |ruby, call| {
        let mut more = Vec::new();
        for array in call.arguments {
            more.extend_from_slice(ruby.items(*array)?);
            ruby.weigh_items(more.len())?;
        }
        push(ruby, call.this, &more)
    }),
    method("unshift prepend", 0, ANY, |ruby, call| splice(ruby, call.this, (0, 0), call.arguments)),
    method("insert", 2, ANY, |ruby, call| {
        // A negative index is that of the item after which the new ones go.
        let length = ruby.items(call.this)?.len();
        let (start, _) = span(ruby, &[Object::Int(ruby.integer(call.first())?)], length + 1)?
            .ok_or_else(too_small)?;
        splice(ruby, call.this, (start, 0), call.after(1))
    }),
    method("[]=", 2, 3, |ruby, call| {
        let (new, selector) = call.arguments.split_last().unwrap_or((&Object::Nil, &[]));
        let (length, is_range) = (
            ruby.items(call.this)?.len(),
            matches!(ruby.heap.content(call.first()), Content::Range(_)),
        );
        let outside = || {
            if is_range {
                Stop::error(Class::RangeError, "range out of range")
            } else {
                too_small()
            }
        };
        let span = span(ruby, selector, length)?.ok_or_else(outside)?;
        let items = if is_range || selector.len() == 2 {
            ruby.spread(*new)?
        } else {
            [*new].as_slice().into()
        };
        splice(ruby, call.this, span, &items).map(|_| *new)
    }),
    method("pop shift", 0, 1, |ruby, call| {
        let count = call.optional(0).map(|count| ruby.size(count)).transpose()?;
        let items = ruby.items_mut(call.this)?;
        let taken = count.unwrap_or(1).min(items.len());
        let start = if call.name == "pop" { items.len() - taken } else { 0 };
        let taken: Vec<_> = items.drain(start..start + taken).collect();
        if count.is_some() { Ok(ruby.array(taken)) } else { or_nil(taken.first().copied()) }
    }),
    method("slice!", 1, 2, |ruby, call| remove(ruby, call.this, call.arguments)),
    method("delete_at", 1, 1, |ruby, call| {
        remove(ruby, call.this, &[Object::Int(ruby.integer(call.first())?)])
    }),
    method("delete", 1, 1, |ruby, call| {
        let (mut kept, mut removed) = (Vec::new(), None);
        for item in ruby.list(call.this)? {
            if ruby.equal(item, call.first())? {
                removed = Some(item);
            } else {
                kept.push(item);
            }
        }
        match (removed, call.block) {
            (Some(removed), _) => ruby.set_items(call.this, kept).map(|_| removed),
            (None, Some(block)) => ruby.call_block(block, call.arguments),
            (None, None) => Ok(Object::Nil),
        }
    }),
    method("clear", 0, 0, |ruby, call| ruby.set_items(call.this, Vec::new())),
    method("replace", 1, 1, |ruby, call| take_items(ruby, call.this, call.first())),
    method("fill", 0, 3, fill),
    iterator("map! collect!", 0, 0, |ruby, call, block| {
        ruby.change(call.this)?;
        let mut index = 0;
        while let Some(item) = ruby.items(call.this)?.get(index).copied() {
            let new = ruby.call_block(block, &[item])?;
            splice(ruby, call.this, (index, 1), &[new])?;
            index += 1;
        }
        Ok(call.this)
    }),
    method("sort! reverse! rotate! shuffle!", 0, 1, in_place),
    iterator("sort_by!", 0, 0, |ruby, call, _| in_place(ruby, call)),
    iterator("keep_if", 0, 0, |ruby, call, _| {
        in_place(ruby, &Invocation { name: "select", ..*call })
    }),
    iterator("delete_if", 0, 0, |ruby, call, _| {
        in_place(ruby, &Invocation { name: "reject", ..*call })
    }),
    iterator("select! filter! reject!", 0, 0, |ruby, call, _| shorten(ruby, call)),
    method("uniq! compact!", 0, 0, shorten),
    method("flatten!", 0, 1, |ruby, call| {
        let has_arrays = ruby.items(call.this)?.iter().any(|item| matches!(item, Object::Array(_)));
        in_place(ruby, call).map(|array| {
            if has_arrays && call.first() != Object::Int(0) { array } else { Object::Nil }
        })
    }),
];

fn too_small() -> Stop {
    Stop::error(Class::IndexError, "index too small for array")
}

fn push(ruby: &mut Ruby, array: Object, more: &[Object]) -> Result {
    ruby.items_mut(array)?.extend_from_slice(more);
    ruby.count_bytes(size_of_val(more));
    Ok(array)
}

/// Replaces a span by other items. A gap after the end is filled with nil.
fn splice(ruby: &mut Ruby, array: Object, (start, count): Span, new: &[Object]) -> Result {
    let length = ruby.items(array)?.len();
    ruby.weigh_items(start.saturating_sub(length).saturating_add(new.len()))?;
    let items = ruby.items_mut(array)?;
    if let ([new], 1, Some(slot)) = (new, count, items.get_mut(start)) {
        *slot = *new;
        return Ok(array);
    }
    items.resize(length.max(start), Object::Nil);
    items.drain(start..start.saturating_add(count).min(items.len()));
    items.insert_from_slice(start, new);
    Ok(array)
}

fn remove(ruby: &mut Ruby, array: Object, selector: &[Object]) -> Result {
    let (removed, length) = (select(ruby, array, selector)?, ruby.items_mut(array)?.len());
    if let Some(range) = span(ruby, selector, length)?.and_then(|span| clamped(span, length)) {
        ruby.items_mut(array)?.drain(range);
    }
    Ok(removed)
}

fn take_items(ruby: &mut Ruby, array: Object, source: Object) -> Result {
    let items = ruby.list(source)?;
    ruby.set_items(array, items)
}

/// Gives the array the items that the method without the `!` makes.
fn in_place(ruby: &mut Ruby, call: &Invocation) -> Result {
    let new = without_bang(ruby, call)?;
    take_items(ruby, call.this, new)
}

/// As [`in_place`], but gives nil if no item is gone.
fn shorten(ruby: &mut Ruby, call: &Invocation) -> Result {
    let length = ruby.items(call.this)?.len();
    in_place(ruby, call)?;
    Ok(if ruby.items(call.this)?.len() == length { Object::Nil } else { call.this })
}

fn fill(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (length, selector) =
        (ruby.items(call.this)?.len(), call.after(usize::from(call.block.is_none())));
    let has_filling = call.block.is_some() || !call.arguments.is_empty();
    let found = match *selector {
        _ if !has_filling || selector.contains(&Object::Nil) || selector.len() > 2 => None,
        [] => Some((0, length)),
        [start] if ruby.peek_number(start).is_some() => {
            span(ruby, selector, length)?.map(|(start, _)| (start, length.saturating_sub(start)))
        }
        _ => span(ruby, selector, length)?,
    };
    let (start, count) = found.ok_or_else(|| Stop::refusal("these arguments"))?;
    ruby.weigh_items(start.saturating_add(count))?;
    for index in start..start + count {
        let item = call
            .block
            .map_or(Ok(call.first()), |block| ruby.call_block(block, &[Object::count(index)]))?;
        splice(ruby, call.this, (index, 1), &[item])?;
    }
    Ok(call.this)
}
