//! The methods that make arrays and read them.

use super::enumerable::each;
use super::span::{clamped, span};
use crate::class::Class;
use crate::heap::{Content, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, boolean, count, iterator, method, or_nil, sign};
use crate::stop::{Result, Stop};

pub const ARRAY_CLASS: &[Builtin] = &[
    method("[]", 0, ANY, |ruby, call| Ok(ruby.array(call.arguments))),
    method("new", 0, 2, |ruby, call| {
        let items = match (call.arguments, call.block) {
            ([], _) => Vec::new(),
            ([array @ Object::Array(_)], _) => ruby.list(*array)?,
            (_, block) => {
                let size = ruby.size(call.first())?;
                ruby.weigh_items(size)?;
                let item = |index| {
                    block.map_or(Ok(call.argument(1)), |block| {
                        ruby.call_block(block, &[Object::count(index)])
                    })
                };
                (0..size).map(item).collect::<Result<_>>()?
            }
        };
        Ok(ruby.array(items))
    }),
];

pub const ARRAY: &[Builtin] = &[
    iterator("each", 0, 0, |ruby, call, block| each(ruby, call.this, block)),
    iterator("each_index", 0, 0, |ruby, call, block| {
        let mut index = 0;
        while index < ruby.items(call.this)?.len() {
            ruby.call_block(block, &[Object::count(index)])?;
            index += 1;
        }
        Ok(call.this)
    }),
    method("[] slice", 1, 2, |ruby, call| select(ruby, call.this, call.arguments)),
    method("at", 1, 1, |ruby, call| or_nil(item_at(ruby, call.this, call.first())?)),
    method("fetch", 1, 2, |ruby, call| {
        match (item_at(ruby, call.this, call.first())?, call.block, call.optional(1)) {
            (Some(item), ..) | (None, None, Some(item)) => Ok(item),
            (None, Some(block), _) => ruby.call_block(block, &[call.first()]),
            (None, None, None) => {
                let message =
                    format!("index {} outside of array bounds", ruby.integer(call.first())?);
                Err(Stop::error(Class::IndexError, message))
            }
        }
    }),
    method("dig", 1, ANY, |ruby, call| {
        let item = item_at(ruby, call.this, call.first())?.unwrap_or(Object::Nil);
        dig_further(ruby, item, call)
    }),
    method("values_at", 0, ANY, |ruby, call| {
        let (length, mut values) = (ruby.items(call.this)?.len(), Vec::new());
        for selector in call.arguments {
            let (start, count) = match span(ruby, &[*selector], length)? {
                None if ruby.is_integer(*selector) => (length, 1),
                Some(span) if span.0 <= length || ruby.is_integer(*selector) => span,
                _ => return Err(Stop::refusal("a range outside the array")),
            };
            ruby.weigh_items(values.len().saturating_add(count))?;
            let items = ruby.items(call.this)?;
            values.extend(
                (start..start.saturating_add(count))
                    .map(|index| items.get(index).copied().unwrap_or(Object::Nil)),
            );
        }
        Ok(ruby.array(values))
    }),
    method("last", 0, 1, |ruby, call| {
        let Some(count) = call.optional(0) else {
            return or_nil(ruby.items(call.this)?.last().copied());
        };
        let (count, items) = (ruby.size(count)?, ruby.items(call.this)?);
        let last = items.split_at(items.len().saturating_sub(count)).1.to_vec();
        Ok(ruby.array(last))
    }),
    method("size length", 0, 0, |ruby, call| count(ruby.items(call.this)?.len())),
    method("empty?", 0, 0, |ruby, call| boolean(ruby.items(call.this)?.is_empty())),
    method("to_a to_ary", 0, 0, |_, call| Ok(call.this)),
    method("<=>", 1, 1, |ruby, call| sign(ruby.compare(call.this, call.first())?)),
    method("index", 0, 1, |ruby, call| ruby.resend(&Invocation { name: "find_index", ..*call })),
    method("rindex", 0, 1, |ruby, call| {
        for (index, item) in ruby.list(call.this)?.into_iter().enumerate().rev() {
            let is_wanted = match call.optional(0) {
                Some(wanted) => ruby.equal(item, wanted)?,
                None => ruby.test(call.required_block()?, &[item])?,
            };
            if is_wanted {
                return count(index);
            }
        }
        Ok(Object::Nil)
    }),
    method("assoc rassoc", 1, 1, |ruby, call| {
        for pair in ruby.list(call.this)? {
            if let Object::Array(_) = pair
                && let Some(item) =
                    ruby.items(pair)?.get(usize::from(call.name == "rassoc")).copied()
                && ruby.equal(item, call.first())?
            {
                return Ok(pair);
            }
        }
        Ok(Object::Nil)
    }),
    method("reverse", 0, 0, |ruby, call| {
        let items: Vec<_> = ruby.items(call.this)?.iter().rev().copied().collect();
        Ok(ruby.array(items))
    }),
    method("rotate", 0, 1, |ruby, call| {
        let (mut items, places) = (ruby.list(call.this)?, ruby.integer_or(call.optional(0), 1)?);
        let places = places.checked_rem_euclid(items.len() as i64).unwrap_or_default();
        items.rotate_left(places as usize);
        Ok(ruby.array(items))
    }),
    method("flatten", 0, 1, |ruby, call| {
        let items = ruby.flattened(call.this, ruby.integer_or(call.given(0), -1)?)?;
        Ok(ruby.array(items))
    }),
    method("join", 0, 1, |ruby, call| join(ruby, call.this, call.given(0))),
];

fn item_at(ruby: &mut Ruby, array: Object, index: Object) -> Result<Option<Object>> {
    let (index, items) = (ruby.integer(index)?, ruby.items(array)?);
    let index = if index < 0 { index + items.len() as i64 } else { index };
    Ok(usize::try_from(index).ok().and_then(|index| items.get(index)).copied())
}

/// `array[...]`.
pub fn select(ruby: &mut Ruby, array: Object, selector: &[Object]) -> Result {
    match *selector {
        [only] if let Content::Enumerator(_) = ruby.heap.content(only) => {
            Err(Stop::refusal("a range with a step"))
        }
        [index] if !matches!(ruby.heap.content(index), Content::Range(_)) => {
            or_nil(item_at(ruby, array, index)?)
        }
        _ => {
            let length = ruby.items(array)?.len();
            let Some(range) = span(ruby, selector, length)?.and_then(|span| clamped(span, length))
            else {
                return Ok(Object::Nil);
            };
            let items = ruby.items(array)?.get(range).unwrap_or_default().to_vec();
            Ok(ruby.array(items))
        }
    }
}

/// Goes on with `dig` after its first key has led to `found`.
pub fn dig_further(ruby: &mut Ruby, found: Object, call: &Invocation) -> Result {
    if found.is_nil() || call.arguments.len() == 1 {
        return Ok(found);
    }
    if !ruby.responds_to(found, "dig", false)? {
        return Err(Stop::error(
            Class::TypeError,
            format!("{} does not have #dig method", ruby.class_name_of(found)),
        ));
    }
    ruby.send_public(found, "dig", call.after(1))
}

pub fn join(ruby: &mut Ruby, array: Object, separator: Option<Object>) -> Result {
    let output = ruby.string(String::new());
    join_into(ruby, output, array, separator).map(|()| output)
}

fn join_into(
    ruby: &mut Ruby,
    output: Object,
    array: Object,
    separator: Option<Object>,
) -> Result<()> {
    let mut index = 0;
    while let Some(item) = ruby.items(array)?.get(index).copied() {
        ruby.step()?;
        if let Some(separator) = separator.filter(|_| index > 0) {
            ruby.push_string(output, separator)?;
        }
        match item {
            Object::Array(_) => ruby.nested(|ruby| join_into(ruby, output, item, separator))?,
            _ => ruby.push_printed(output, item)?,
        }
        index += 1;
    }
    Ok(())
}

impl Ruby<'_> {
    /// A negative depth means all levels.
    pub(in crate::run) fn flattened(&mut self, array: Object, depth: i64) -> Result<Vec<Object>> {
        let mut items = Vec::new();
        self.flatten_into(&mut items, array, depth).map(|()| items)
    }

    fn flatten_into(&mut self, output: &mut Vec<Object>, array: Object, depth: i64) -> Result<()> {
        let items = self.list(array)?;
        self.weigh_items(output.len() + items.len())?;
        for item in items {
            match item {
                Object::Array(_) if depth != 0 => {
                    self.nested(|ruby| ruby.flatten_into(output, item, depth.max(-1) - 1))?
                }
                _ => output.push(item),
            }
        }
        Ok(())
    }
}
