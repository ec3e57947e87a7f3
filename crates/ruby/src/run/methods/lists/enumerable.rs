//! The methods of `Enumerable` that loop, map, select, search and fold.

use crate::class::Class;
use crate::heap::Object;
use crate::run::Ruby;
use crate::run::cursor::Cursor;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{
    ANY, Builtin, boolean, count, enumerator, iterator, list_or_each, method, or_nil,
};
use crate::run::numbers::Number;
use crate::stop::{Result, Stop};

pub const ENUMERABLE: &[Builtin] = &[
    iterator("each_with_index", 0, 0, |ruby, call, block| {
        let (mut cursor, mut index) = (ruby.cursor(call.this)?, 0);
        let start = ruby.heap.loop_start();
        while let Some(item) = cursor.next(ruby)? {
            ruby.call_block(block, &[item, Object::count(index)])?;
            ruby.heap.sweep_if_due(start, &[cursor.held()]);
            index += 1;
        }
        Ok(call.this)
    }),
    iterator("each_with_object", 1, 1, |ruby, call, block| {
        let mut cursor = ruby.cursor(call.this)?;
        while let Some(item) = cursor.next(ruby)? {
            ruby.call_block(block, &[item, call.first()])?;
        }
        Ok(call.first())
    }),
    iterator("reverse_each", 0, 0, |ruby, call, block| {
        let mut items = ruby.all_items(call.this)?.into_iter().rev();
        items.try_for_each(|item| ruby.call_block(block, &[item]).map(drop)).map(|()| call.this)
    }),
    iterator("cycle", 0, 1, |ruby, call, block| {
        let (items, rounds) =
            (ruby.all_items(call.this)?, ruby.integer_or(call.given(0), i64::MAX)?);
        for item in (0..if items.is_empty() { 0 } else { rounds }).flat_map(|_| &items) {
            ruby.call_block(block, &[*item])?;
        }
        Ok(Object::Nil)
    }),
    iterator("map collect", 0, 0, |ruby, call, block| {
        mapped(ruby, call, block).map(|items| ruby.array(items))
    }),
    iterator("flat_map collect_concat", 0, 0, |ruby, call, block| {
        let items = mapped(ruby, call, block).map(|items| ruby.array(items))?;
        ruby.flattened(items, 1).map(|items| ruby.array(items))
    }),
    iterator("filter_map", 0, 0, |ruby, call, block| {
        let items: Vec<_> =
            mapped(ruby, call, block)?.into_iter().filter(|item| item.is_true()).collect();
        Ok(ruby.array(items))
    }),
    iterator("select filter find_all reject", 0, 0, |ruby, call, block| {
        let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
        while let Some(item) = cursor.next(ruby)? {
            if ruby.test(block, &[item])? != (call.name == "reject") {
                items.push(item);
            }
        }
        Ok(ruby.array(items))
    }),
    method("grep grep_v", 1, 1, |ruby, call| {
        let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
        let last_match = ruby.heap.frames.last_match();
        while let Some(item) = cursor.next(ruby)? {
            if ruby.matches(call.first(), item)? == (call.name == "grep") {
                items.push(call.block.map_or(Ok(item), |block| ruby.call_block(block, &[item]))?);
            }
        }
        if call.block.is_none() {
            ruby.heap.frames.set_last_match(last_match);
        }
        Ok(ruby.array(items))
    }),
    method("compact", 0, 0, |ruby, call| {
        let items: Vec<_> =
            ruby.all_items(call.this)?.into_iter().filter(|item| !item.is_nil()).collect();
        Ok(ruby.array(items))
    }),
    method("to_a entries", 0, 0, |ruby, call| {
        ruby.all_items(call.this).map(|items| ruby.array(items))
    }),
    iterator("find detect", 0, 0, |ruby, call, block| {
        let mut cursor = ruby.cursor(call.this)?;
        while let Some(item) = cursor.next(ruby)? {
            if ruby.test(block, &[item])? {
                return Ok(item);
            }
        }
        Ok(Object::Nil)
    }),
    method("find_index", 0, 1, |ruby, call| {
        if call.block.is_none() && call.arguments.is_empty() {
            return Ok(enumerator(ruby, call.this, call.name, &[]));
        }
        or_nil(position(ruby, call)?.map(Object::count))
    }),
    method("include? member?", 1, 1, |ruby, call| boolean(position(ruby, call)?.is_some())),
    method("count", 0, 1, |ruby, call| {
        let (mut cursor, mut found) = (ruby.cursor(call.this)?, 0);
        while let Some(item) = cursor.next(ruby)? {
            found += usize::from(is_wanted(ruby, call, &cursor, item)?);
        }
        count(found)
    }),
    method("all? any? none? one?", 0, 1, quantify),
    method("first", 0, 1, first),
    method("take", 1, 1, first),
    method("drop", 1, 1, |ruby, call| {
        let count = ruby.size(call.first())?;
        let items: Vec<_> = ruby.all_items(call.this)?.into_iter().skip(count).collect();
        Ok(ruby.array(items))
    }),
    iterator("take_while", 0, 0, |ruby, call, block| {
        let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
        while let Some(item) = cursor.next(ruby)?
            && cursor.call(ruby, block, item)?.is_true()
        {
            items.push(item);
        }
        Ok(ruby.array(items))
    }),
    iterator("drop_while", 0, 0, |ruby, call, block| {
        let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
        while let Some(item) = cursor.next(ruby)? {
            if !items.is_empty() || !ruby.test(block, &[item])? {
                items.push(item);
            }
        }
        Ok(ruby.array(items))
    }),
    method("inject reduce", 0, 2, inject),
    method("sum", 0, 1, sum),
    method("to_h", 0, 0, |ruby, call| {
        let pairs = match call.block {
            Some(block) => mapped(ruby, call, block)?,
            None => ruby.all_items(call.this)?,
        };
        let entries = pairs.into_iter().map(|pair| as_entry(ruby, pair)).collect::<Result<_>>()?;
        ruby.hash_of(entries)
    }),
    method("zip", 0, ANY, |ruby, call| {
        if call.block.is_some() && call.arguments.is_empty() {
            return Err(Stop::refusal("a block and no argument"));
        }
        let mut rows: Vec<_> =
            ruby.all_items(call.this)?.into_iter().map(|item| vec![item]).collect();
        ruby.weigh_items(rows.len().saturating_mul(call.arguments.len() + 8))?;
        for &other in call.arguments {
            if !ruby.responds_to(other, "each", false)? {
                let message = format!(
                    "wrong argument type {} (must respond to :each)",
                    ruby.class_name_of(other)
                );
                return Err(Stop::error(Class::TypeError, message));
            }
            let mut cursor = ruby.cursor(other)?;
            for row in &mut rows {
                row.push(cursor.next(ruby)?.unwrap_or(Object::Nil));
            }
        }
        let rows = ruby.arrays(rows);
        list_or_each(ruby, &Invocation { this: Object::Nil, ..*call }, rows)
    }),
];

/// Calls the block with each item, and gives the receiver.
pub fn each(ruby: &mut Ruby, this: Object, block: Block) -> Result {
    let mut cursor = ruby.cursor(this)?;
    let start = ruby.heap.loop_start();
    while let Some(item) = cursor.next(ruby)? {
        ruby.call_block(block, &[item])?;
        ruby.heap.sweep_if_due(start, &[cursor.held()]);
    }
    Ok(this)
}

fn mapped(ruby: &mut Ruby, call: &Invocation, block: Block) -> Result<Vec<Object>> {
    let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
    while let Some(item) = cursor.next(ruby)? {
        items.push(cursor.call(ruby, block, item)?);
    }
    Ok(items)
}

/// Reads `[key, value]`.
fn as_entry(ruby: &mut Ruby, pair: Object) -> Result<(Object, Object)> {
    match *ruby.items(pair)? {
        [key, value] => Ok((key, value)),
        _ => Err(Stop::argument_error("element has wrong array length (expected 2)")),
    }
}

/// Whether an item equals the argument, or else satisfies the block. Without either, all do.
fn is_wanted(ruby: &mut Ruby, call: &Invocation, cursor: &Cursor, item: Object) -> Result<bool> {
    match (call.optional(0), call.block) {
        (Some(wanted), _) => ruby.equal(item, wanted),
        (None, Some(block)) => Ok(cursor.call(ruby, block, item)?.is_true()),
        (None, None) => Ok(true),
    }
}

fn position(ruby: &mut Ruby, call: &Invocation) -> Result<Option<usize>> {
    let (mut cursor, mut index) = (ruby.cursor(call.this)?, 0);
    while let Some(item) = cursor.next(ruby)? {
        if is_wanted(ruby, call, &cursor, item)? {
            return Ok(Some(index));
        }
        index += 1;
    }
    Ok(None)
}

fn quantify(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (mut cursor, mut has_one) = (ruby.cursor(call.this)?, false);
    while let Some(item) = cursor.next(ruby)? {
        let holds = match (call.optional(0), call.block) {
            (Some(pattern), _) => ruby.matches(pattern, item)?,
            (None, Some(block)) => cursor.call(ruby, block, item)?.is_true(),
            (None, None) => item.is_true(),
        };
        match (call.name, holds) {
            ("any?", true) => return boolean(true),
            ("all?", false) | ("none?", true) => return boolean(false),
            ("one?", true) if has_one => return boolean(false),
            _ => has_one |= holds,
        }
    }
    boolean(has_one || matches!(call.name, "all?" | "none?"))
}

pub fn first(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (mut cursor, mut items) = (ruby.cursor(call.this)?, Vec::new());
    let Some(count) = call.optional(0) else { return or_nil(cursor.next(ruby)?) };
    let count = ruby.size(count)?;
    while items.len() < count
        && let Some(item) = cursor.next(ruby)?
    {
        ruby.weigh_cells(items.len())?;
        items.push(item);
    }
    Ok(ruby.array(items))
}

fn inject(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (mut result, operator) = match (call.arguments, call.block) {
        ([start, operator], _) => (Some(*start), Some(ruby.name(*operator)?)),
        ([operator], None) => (None, Some(ruby.name(*operator)?)),
        _ => (call.optional(0), None),
    };
    let mut cursor = ruby.cursor(call.this)?;
    let start = ruby.heap.loop_start();
    while let Some(item) = cursor.next(ruby)? {
        let next = match (result, &operator) {
            (None, _) => item,
            (Some(result), Some(operator)) => ruby.send_public(result, operator, &[item])?,
            (Some(result), None) => ruby.call_block(call.required_block()?, &[result, item])?,
        };
        ruby.heap.sweep_if_due(start, &[next, cursor.held()]);
        result = Some(next);
    }
    or_nil(result)
}

/// Ruby keeps the errors of rounding while it adds floats, by the method of Kahan and Babuska.
fn sum(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (mut total, mut error) = (call.optional(0).unwrap_or(Object::Int(0)), 0.0);
    let mut cursor = ruby.cursor(call.this)?;
    while let Some(item) = cursor.next(ruby)? {
        let item = call.block.map_or(Ok(item), |block| ruby.call_block(block, &[item]))?;
        total = match (ruby.peek_number(total), ruby.peek_number(item)) {
            (Some(Number::Float(_)), Some(_)) | (Some(_), Some(Number::Float(_))) => {
                let (a, b) = (ruby.float(total)?, ruby.float(item)?);
                let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
                error += if (a + b).is_finite() { large - (a + b) + small } else { 0.0 };
                Object::Float(a + b)
            }
            _ => ruby.send_public(total, "+", &[item])?,
        };
    }
    Ok(if let Object::Float(total) = total { Object::Float(total + error) } else { total })
}
