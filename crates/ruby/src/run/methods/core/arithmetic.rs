//! The operators of numbers. An integer that overflows goes on as a large one.

use num_bigint::BigInt;
use num_integer::Integer as _;
use num_traits::{Signed, ToPrimitive, Zero};

use super::object::holds;
use crate::class::Class;
use crate::heap::Object;
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, boolean, method, sign};
use crate::run::numbers::{Number, check_bits};
use crate::stop::{Result, Stop};

pub const NUMERIC: &[Builtin] = &[
    method("+", 1, 1, |ruby, call| {
        operate(ruby, call, i64::checked_add, |a, b| a + b, |a, b| a + b)
    }),
    method("-", 1, 1, |ruby, call| {
        operate(ruby, call, i64::checked_sub, |a, b| a - b, |a, b| a - b)
    }),
    method("*", 1, 1, |ruby, call| {
        operate(ruby, call, i64::checked_mul, |a, b| a * b, |a, b| a * b)
    }),
    method("/", 1, 1, divide),
    method("% modulo", 1, 1, modulo),
    method("**", 1, 1, power),
    method("div", 1, 1, floored_quotient),
    method("divmod", 1, 1, |ruby, call| {
        let (mut quotient, rest) = (floored_quotient(ruby, call)?, modulo(ruby, call)?);
        if let Object::Float(rest) = rest {
            let exact = (ruby.float(call.this)? - rest) / ruby.float(call.first())?;
            quotient = if exact.is_finite() { ruby.whole_number(exact.round())? } else { quotient };
        }
        Ok(ruby.pair(quotient, rest))
    }),
    method("fdiv", 1, 1, |ruby, call| {
        let (a, b) = (ruby.float(call.this)?, ruby.float(call.first())?);
        let is_inexact = |number: f64| {
            number.abs() > 9e15 && ruby.is_integer(call.this) && ruby.is_integer(call.first())
        };
        if is_inexact(a) || is_inexact(b) {
            Err(Stop::refusal("so large an integer"))
        } else {
            Ok(Object::Float(a / b))
        }
    }),
    method("remainder", 1, 1, |ruby, call| {
        check_divisor(ruby, call)?;
        operate(ruby, call, i64::checked_rem, |a, b| a % b, |a, b| a % b)
    }),
    method("-@", 0, 0, |ruby, call| negate(ruby, call.this)),
    method("+@", 0, 0, |_, call| Ok(call.this)),
    method("abs magnitude", 0, 0, |ruby, call| {
        if ruby.float(call.this)?.is_sign_negative() {
            negate(ruby, call.this)
        } else {
            Ok(call.this)
        }
    }),
    method("== ===", 1, 1, |ruby, call| match call.first() {
        Object::Instance(_) => boolean(ruby.equal(call.first(), call.this)?),
        other => boolean(ruby.builtin_equal(call.this, other)?),
    }),
    method("<=>", 1, 1, |ruby, call| sign(ruby.compare(call.this, call.first())?)),
    method("< <= > >=", 1, 1, |ruby, call| {
        let ordering = match (ruby.peek_number(call.this), ruby.peek_number(call.first())) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => Some(ruby.order(call.this, call.first())?),
        };
        boolean(ordering.is_some_and(|ordering| holds(call.name, ordering)))
    }),
];

pub const INTEGER: &[Builtin] = &[
    method("&", 1, 1, |ruby, call| {
        ruby.make_integer(ruby.big(call.this)? & ruby.big(call.first())?)
    }),
    method("|", 1, 1, |ruby, call| {
        ruby.make_integer(ruby.big(call.this)? | ruby.big(call.first())?)
    }),
    method("^", 1, 1, |ruby, call| {
        ruby.make_integer(ruby.big(call.this)? ^ ruby.big(call.first())?)
    }),
    method("~", 0, 0, |ruby, call| ruby.make_integer(!ruby.big(call.this)?)),
    method("<< >>", 1, 1, |ruby, call| {
        let (number, places) = (ruby.big(call.this)?, ruby.big(call.first())?.to_i64());
        let places = places.ok_or_else(|| Stop::refusal("so many places"))?;
        if (places >= 0) == (call.name == ">>") {
            return ruby.make_integer(number >> places.unsigned_abs());
        }
        check_bits(places.unsigned_abs())?;
        ruby.make_integer(number << places.unsigned_abs())
    }),
    method("[]", 1, 1, |ruby, call| {
        if !ruby.is_integer(call.first()) {
            return Err(Stop::refusal(ruby.describe(call.first())));
        }
        let place = u64::try_from(ruby.big(call.first())?).ok();
        Ok(Object::Int(
            place.map_or(Ok(false), |place| ruby.big(call.this).map(|n| n.bit(place)))?.into(),
        ))
    }),
    method("pow", 1, 2, |ruby, call| {
        let Some(modulus) = call.optional(1) else { return power(ruby, call) };
        let (exponent, modulus) = (ruby.big(call.first())?, ruby.big(modulus)?);
        // The time grows with the cube of the size.
        if exponent.is_negative() || modulus.is_zero() || exponent.bits().max(modulus.bits()) > 2048
        {
            return Err(Stop::refusal("these arguments"));
        }
        ruby.make_integer(ruby.big(call.this)?.modpow(&exponent, &modulus))
    }),
    method("gcd", 1, 1, |ruby, call| {
        ruby.make_integer(ruby.big(call.this)?.gcd(&ruby.big(call.first())?))
    }),
    method("lcm", 1, 1, |ruby, call| {
        ruby.make_integer(ruby.big(call.this)?.lcm(&ruby.big(call.first())?))
    }),
];

#[inline]
fn operate(
    ruby: &mut Ruby,
    call: &Invocation,
    small: fn(i64, i64) -> Option<i64>,
    large: fn(&BigInt, &BigInt) -> BigInt,
    float: fn(f64, f64) -> f64,
) -> Result {
    match (ruby.number(call.this)?, ruby.number(call.first())?) {
        (Number::Int(a), Number::Int(b)) if let Some(result) = small(a, b) => {
            Ok(Object::Int(result))
        }
        (a @ Number::Float(_), b) | (a, b @ Number::Float(_)) => {
            Ok(Object::Float(float(a.to_float(), b.to_float())))
        }
        (a, b) => ruby.make_integer(large(&a.to_big()?, &b.to_big()?)),
    }
}

fn check_divisor(ruby: &Ruby, call: &Invocation) -> Result<()> {
    if ruby.float(call.first())? == 0.0 {
        Err(Stop::error(Class::ZeroDivisionError, "divided by 0"))
    } else {
        Ok(())
    }
}

fn divide(ruby: &mut Ruby, call: &Invocation) -> Result {
    if ruby.is_integer(call.this) && ruby.is_integer(call.first()) {
        check_divisor(ruby, call)?;
    }
    operate(
        ruby,
        call,
        |a, b| a.checked_div(b).map(|_| num_integer::div_floor(a, b)),
        BigInt::div_floor,
        |a, b| a / b,
    )
}

fn floored_quotient(ruby: &mut Ruby, call: &Invocation) -> Result {
    check_divisor(ruby, call)?;
    match divide(ruby, call)? {
        Object::Float(quotient) => ruby.whole_number(quotient.floor()),
        quotient => Ok(quotient),
    }
}

/// The result has the sign of the divisor.
fn modulo(ruby: &mut Ruby, call: &Invocation) -> Result {
    check_divisor(ruby, call)?;
    let of_floats = |a: f64, b: f64| if b * (a % b) < 0.0 { a % b + b } else { a % b };
    operate(
        ruby,
        call,
        |a, b| a.checked_rem(b).map(|_| a.mod_floor(&b)),
        BigInt::mod_floor,
        of_floats,
    )
}

fn negate(ruby: &mut Ruby, number: Object) -> Result {
    match ruby.number(number)? {
        Number::Float(number) => Ok(Object::Float(-number)),
        number => ruby.make_integer(-number.to_big()?),
    }
}

fn power(ruby: &mut Ruby, call: &Invocation) -> Result {
    match (ruby.number(call.this)?, ruby.number(call.first())?) {
        (a @ Number::Float(_), b) | (a, b @ Number::Float(_)) => {
            let (base, exponent) = (a.to_float(), b.to_float());
            if base < 0.0 && exponent != exponent.round() {
                return Err(Stop::refusal("a complex result"));
            }
            Ok(Object::Float(base.powf(exponent)))
        }
        (base, exponent) => {
            let exponent = exponent.to_big()?.to_u32();
            let (base, exponent) = (
                base.to_big()?,
                exponent.ok_or_else(|| Stop::refusal("a negative or huge exponent"))?,
            );
            check_bits(base.bits().saturating_sub(1) * u64::from(exponent))?;
            ruby.make_integer(base.pow(exponent))
        }
    }
}
