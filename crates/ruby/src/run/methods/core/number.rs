//! The tests, conversions and loops of numbers, and `Math`.

use num_bigint::BigInt;
use num_integer::Integer as _;
use num_traits::{Signed, Zero};

use crate::class::Class;
use crate::heap::{Object, Text};
use crate::run::Ruby;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{Builtin, boolean, count, iterator, method};
use crate::run::numbers::Number;
use crate::stop::{Result, Stop};

pub const NUMERIC: &[Builtin] = &[
    method("to_i to_int", 0, 0, |ruby, call| match ruby.number(call.this)? {
        Number::Float(number) => ruby.whole_number(number),
        _ => Ok(call.this),
    }),
    method("to_f", 0, 0, |ruby, call| ruby.float(call.this).map(Object::Float)),
    method("zero?", 0, 0, |ruby, call| boolean(ruby.float(call.this)? == 0.0)),
    method("nonzero?", 0, 0, |ruby, call| {
        Ok(if ruby.float(call.this)? == 0.0 { Object::Nil } else { call.this })
    }),
    method("positive?", 0, 0, |ruby, call| boolean(ruby.float(call.this)? > 0.0)),
    method("negative?", 0, 0, |ruby, call| boolean(ruby.float(call.this)? < 0.0)),
    method("integer?", 0, 0, |ruby, call| boolean(ruby.is_integer(call.this))),
    method("finite?", 0, 0, |ruby, call| {
        boolean(ruby.is_integer(call.this) || ruby.float(call.this)?.is_finite())
    }),
    method("infinite?", 0, 0, |ruby, call| match ruby.number(call.this)? {
        Number::Float(number) if number.is_infinite() => Ok(Object::Int(number.signum() as i64)),
        _ => Ok(Object::Nil),
    }),
    iterator("step", 0, 2, |ruby, call, block| {
        if call.has_keywords {
            return Err(Stop::refusal("keywords"));
        }
        let stride = call.optional(1).unwrap_or(Object::Int(1));
        step(ruby, [call.this, call.first(), stride], false, block).map(|()| call.this)
    }),
];

pub const INTEGER: &[Builtin] =
    &[
        method("to_s inspect", 0, 1, |ruby, call| {
            match call.optional(0).map(|base| ruby.base(base)).transpose()? {
                None => ruby.string_for(call.this),
                Some(0) => Err(Stop::argument_error("invalid radix 0")),
                Some(base) => Ok(ruby.string(ruby.big(call.this)?.to_str_radix(base))),
            }
        }),
        method("chr", 0, 1, |ruby, call| {
            let code = ruby.integer(call.this)?;
            let text = match call.optional(0) {
                Some(encoding) if !ruby.is_binary_encoding(encoding)? => {
                    u32::try_from(code).ok().and_then(char::from_u32).map(|c| Text::Utf8(c.into()))
                }
                _ => u8::try_from(code).ok().map(|byte| Text::Binary(vec![byte])),
            };
            Ok(ruby.string(text.ok_or_else(|| {
                Stop::error(Class::RangeError, format!("{code} out of char range"))
            })?))
        }),
        method("ord", 0, 0, |_, call| Ok(call.this)),
        method("even?", 0, 0, |ruby, call| boolean(ruby.big(call.this)?.is_even())),
        method("odd?", 0, 0, |ruby, call| boolean(ruby.big(call.this)?.is_odd())),
        method("succ next", 0, 0, |ruby, call| ruby.make_integer(ruby.big(call.this)? + 1)),
        method("pred", 0, 0, |ruby, call| ruby.make_integer(ruby.big(call.this)? - 1)),
        method("size", 0, 0, |ruby, call| {
            ruby.integer(call.this)
                .map(|_| Object::Int(8))
                .map_err(|_| Stop::refusal("a large integer"))
        }),
        method("bit_length", 0, 0, |ruby, call| {
            let number = ruby.big(call.this)?;
            count(if number.is_negative() { !number } else { number }.bits() as usize)
        }),
        method("digits", 0, 1, |ruby, call| {
            let (number, base) = (ruby.big(call.this)?, ruby.integer_or(call.optional(0), 10)?);
            if number.is_negative() || !(2..=256).contains(&base) {
                return Err(Stop::refusal("these numbers"));
            }
            let digits = number.to_radix_le(base as u32).1.into_iter();
            Ok(ruby.array(digits.map(|digit| Object::Int(digit.into())).collect::<Vec<_>>()))
        }),
        iterator("times", 0, 0, |ruby, call, block| {
            step(ruby, [Object::Int(0), call.this, Object::Int(1)], true, block).map(|()| call.this)
        }),
        iterator("upto downto", 1, 1, |ruby, call, block| {
            if !ruby.is_integer(call.first()) {
                ruby.order(call.this, call.first())?;
                return Err(Stop::refusal("a float"));
            }
            let stride = Object::Int(if call.name == "upto" { 1 } else { -1 });
            step(ruby, [call.this, call.first(), stride], false, block).map(|()| call.this)
        }),
    ];

pub const INTEGER_CLASS: &[Builtin] =
    &[method("sqrt", 1, 1, |ruby, call| match ruby.big(call.first())? {
        number if number.is_negative() => Err(out_of_domain()),
        number => ruby.make_integer(number.sqrt()),
    })];

pub const FLOAT: &[Builtin] =
    &[method("nan?", 0, 0, |ruby, call| boolean(ruby.float(call.this)?.is_nan()))];

pub const MATH: &[Builtin] = &[
    method("sqrt log2 log10", 1, 1, |ruby, call| {
        let number = not_negative(ruby, call.first())?;
        Ok(Object::Float(match call.name {
            "sqrt" => number.sqrt(),
            "log2" => number.log2(),
            _ => number.log10(),
        }))
    }),
    method("log", 1, 2, |ruby, call| {
        let divisor =
            call.optional(1).map_or(Ok(1.0), |base| not_negative(ruby, base).map(f64::ln))?;
        Ok(Object::Float(not_negative(ruby, call.first())?.ln() / divisor))
    }),
    method("exp", 1, 1, |ruby, call| of_one(ruby, call, f64::exp)),
    method("sin", 1, 1, |ruby, call| of_one(ruby, call, f64::sin)),
    method("cos", 1, 1, |ruby, call| of_one(ruby, call, f64::cos)),
    method("tan", 1, 1, |ruby, call| of_one(ruby, call, f64::tan)),
    method("atan", 1, 1, |ruby, call| of_one(ruby, call, f64::atan)),
    method("hypot", 2, 2, |ruby, call| {
        Ok(Object::Float(ruby.float(call.first())?.hypot(ruby.float(call.argument(1))?)))
    }),
];

fn of_one(ruby: &Ruby, call: &Invocation, function: fn(f64) -> f64) -> Result {
    Ok(Object::Float(function(ruby.float(call.first())?)))
}

fn out_of_domain() -> Stop {
    Stop::error(Class::DomainError, "Numerical argument is out of domain")
}

fn not_negative(ruby: &Ruby, object: Object) -> Result<f64> {
    match ruby.number(object)? {
        number if number.to_float() < 0.0 => Err(out_of_domain()),
        // Ruby splits off the exponent of such an integer, which changes the last digit.
        Number::Big(_) => Err(Stop::refusal("an integer beyond 64 bits")),
        number => Ok(number.to_float().abs()),
    }
}

/// Calls the block with each number from the start to the end, which may be nil.
pub fn step(
    ruby: &mut Ruby,
    [start, end, stride]: [Object; 3],
    is_exclusive: bool,
    block: Block,
) -> Result<()> {
    if ruby.float(stride)? == 0.0 {
        return Err(Stop::argument_error("step can't be 0"));
    }
    if [start, end, stride].iter().any(|number| !number.is_nil() && !ruby.is_integer(*number)) {
        let stride = ruby.float(stride)?;
        let end = if end.is_nil() { f64::INFINITY.copysign(stride) } else { ruby.float(end)? };
        return step_floats(ruby, [ruby.float(start)?, end, stride], is_exclusive, block);
    }
    let (mut number, stride) = (ruby.big(start)?, ruby.big(stride)?);
    let end = if end.is_nil() { None } else { Some(ruby.big(end)?) };
    let (past, loop_start) = (stride.cmp(&BigInt::zero()), ruby.heap.loop_start());
    while end
        .as_ref()
        .is_none_or(|end| number.cmp(end) != past && !(is_exclusive && number == *end))
    {
        let item = i64::try_from(&number)
            .map(Object::Int)
            .or_else(|_| ruby.make_integer(number.clone()))?;
        ruby.call_block(block, &[item])?;
        ruby.heap.sweep_if_due(loop_start, &[]);
        number += &stride;
    }
    Ok(())
}

/// Each number is made by one multiplication, and the count allows for the errors of rounding.
fn step_floats(
    ruby: &mut Ruby,
    [start, end, stride]: [f64; 3],
    is_exclusive: bool,
    block: Block,
) -> Result<()> {
    if is_exclusive || !stride.is_finite() {
        return Err(Stop::refusal("this range of floats"));
    }
    let error =
        ((start.abs() + end.abs() + (end - start).abs()) / stride.abs() * f64::EPSILON).min(0.5);
    let (strides, mut index) = ((end - start) / stride, 0.0);
    while strides >= 0.0 && index <= (strides + error).floor() {
        let number = index * stride + start;
        ruby.call_block(
            block,
            &[Object::Float(if stride > 0.0 { number.min(end) } else { number.max(end) })],
        )?;
        index += 1.0;
    }
    Ok(())
}
