//! The methods of ranges.

use std::cmp::Ordering;

use num_bigint::BigInt;

use super::enumerable::{each, first};
use super::ordering::extremes;
use crate::class::Class;
use crate::heap::{ClassId, Content, Object, Range};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::core::step;
use crate::run::methods::{Builtin, boolean, iterator, method};
use crate::stop::{Result, Stop};

pub const RANGE_CLASS: &[Builtin] = &[method("new", 2, 3, |ruby, call| {
    ruby.make_range(Range {
        start: call.first(),
        end: call.argument(1),
        is_exclusive: call.argument(2).is_true(),
    })
})];

pub const RANGE: &[Builtin] = &[
    iterator("each", 0, 0, |ruby, call, block| each(ruby, call.this, block)),
    method("begin", 0, 0, |ruby, call| Ok(range(ruby, call)?.start)),
    method("end", 0, 0, |ruby, call| Ok(range(ruby, call)?.end)),
    method("exclude_end?", 0, 0, |ruby, call| boolean(range(ruby, call)?.is_exclusive)),
    method("first", 0, 1, |ruby, call| {
        if call.arguments.is_empty() { closed(range(ruby, call)?.start) } else { first(ruby, call) }
    }),
    method("last", 0, 1, |ruby, call| {
        let end = closed(range(ruby, call)?.end)?;
        if call.arguments.is_empty() {
            return Ok(end);
        }
        let items = ruby.as_array(call.this)?;
        ruby.send_public(items, "last", call.arguments)
    }),
    method("min max", 0, 1, extreme),
    method("minmax", 0, 0, |ruby, call| {
        let least = extreme(ruby, &Invocation { name: "min", ..*call })?;
        let greatest = extreme(ruby, &Invocation { name: "max", ..*call })?;
        Ok(ruby.pair(least, greatest))
    }),
    method("size", 0, 0, |ruby, call| {
        let Range { start, end, is_exclusive } = range(ruby, call)?;
        if ruby.peek_number(start).is_none() && !start.is_nil() {
            return Ok(Object::Nil);
        }
        if !ruby.is_integer(start) || !ruby.is_integer(end) {
            return Err(Stop::refusal("ends that are not integers"));
        }
        let size: BigInt = ruby.big(end)? - ruby.big(start)? + u8::from(!is_exclusive);
        ruby.make_integer(size.max(BigInt::ZERO))
    }),
    method("cover? ===", 1, 1, |ruby, call| match ruby.heap.content(call.first()) {
        Content::Range(_) if call.name == "cover?" => Err(Stop::refusal("a range")),
        _ => covers(ruby, call),
    }),
    method("include? member?", 1, 1, |ruby, call| {
        let start = range(ruby, call)?.start;
        if start.is_nil()
            || ruby.peek_number(start).is_some()
            || ruby.is_a(start, ClassId::Builtin(Class::Time))?
        {
            return covers(ruby, call);
        }
        let items = ruby.as_array(call.this)?;
        ruby.send_public(items, "include?", call.arguments)
    }),
    iterator("step %", 0, 1, |ruby, call, block| {
        let (Range { start, end, is_exclusive }, stride) =
            (range(ruby, call)?, call.optional(0).unwrap_or(Object::Int(1)));
        if ruby.float(stride)? <= 0.0 {
            return Err(Stop::refusal("a step that is not positive"));
        }
        if ruby.peek_number(start).is_some() {
            return step(ruby, [start, end, stride], is_exclusive, block).map(|()| call.this);
        }
        for item in ruby.all_items(call.this)?.into_iter().step_by(ruby.size(stride)?.max(1)) {
            ruby.call_block(block, &[item])?;
        }
        Ok(call.this)
    }),
];

fn range(ruby: &Ruby, call: &Invocation) -> Result<Range> {
    if let Content::Range(range) = ruby.heap.content(call.this) {
        Ok(*range)
    } else {
        Err(Stop::foreign_object())
    }
}

fn closed(end: Object) -> Result {
    if end.is_nil() {
        Err(Stop::error(Class::RangeError, "the range is open at that end"))
    } else {
        Ok(end)
    }
}

fn covers(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (Range { start, end, is_exclusive }, object) = (range(ruby, call)?, call.first());
    if !start.is_nil() && !ruby.compare(start, object)?.is_some_and(Ordering::is_le) {
        return boolean(false);
    }
    boolean(
        end.is_nil()
            || ruby.compare(object, end)?.is_some_and(if is_exclusive {
                Ordering::is_lt
            } else {
                Ordering::is_le
            }),
    )
}

fn extreme(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (Range { start, end, is_exclusive }, is_least) = (range(ruby, call)?, call.name == "min");
    let wanted = closed(if is_least { start } else { end })?;
    let has_no_last =
        !is_least && is_exclusive && !(ruby.is_integer(start) && ruby.is_integer(end));
    if has_no_last && ruby.peek_number(end).is_some() {
        return Err(Stop::error(Class::TypeError, "cannot exclude non Integer end value"));
    }
    if call.block.is_some() || !call.arguments.is_empty() || has_no_last {
        return extremes(ruby, call);
    }
    match if start.is_nil() || end.is_nil() { Ordering::Less } else { ruby.order(start, end)? } {
        Ordering::Greater => Ok(Object::Nil),
        Ordering::Equal if is_exclusive => Ok(Object::Nil),
        _ if is_exclusive && !is_least => ruby.make_integer(ruby.big(end)? - 1),
        _ => Ok(wanted),
    }
}
