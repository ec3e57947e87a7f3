//! `round`, `floor`, `ceil` and `truncate`, to any number of digits.

use num_bigint::BigInt;
use num_integer::Integer as _;
use num_traits::Signed;

use crate::heap::Object;
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, method};
use crate::run::numbers::{Number, check_bits};
use crate::stop::{Result, Stop};

/// With more digits than this, Ruby rounds with rational numbers.
const MOST_DIGITS: i64 = 14;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// A half goes away from zero.
    Nearest,
    Down,
    Up,
}

pub const NUMERIC: &[Builtin] = &[method("round floor ceil truncate", 0, 1, round)];

fn round(ruby: &mut Ruby, call: &Invocation) -> Result {
    if call.has_keywords {
        return Err(Stop::refusal("`half:`"));
    }
    let (number, digits) = (ruby.number(call.this)?, ruby.integer_or(call.optional(0), 0)?);
    let direction = match call.name {
        "round" => Direction::Nearest,
        "floor" => Direction::Down,
        "truncate" if number.to_float().is_sign_positive() => Direction::Down,
        _ => Direction::Up,
    };
    let whole = match (number, direction) {
        (Number::Float(number), _) if digits > 0 => {
            return with_fraction(number, digits, direction).map(Object::Float);
        }
        (Number::Float(number), Direction::Nearest) if digits == 0 => Number::Float(number.round()),
        (Number::Float(number), Direction::Down) => Number::Float(number.floor()),
        (Number::Float(number), Direction::Up) => Number::Float(number.ceil()),
        (number, _) => number,
    };
    let (whole, zeros) = (whole.to_big()?, digits.min(0).unsigned_abs());
    check_bits(zeros.saturating_mul(4))?;
    let unit = BigInt::from(10).pow(zeros as u32);
    let units = match direction {
        Direction::Nearest => (whole.abs() + &unit / 2) / &unit * whole.signum(),
        Direction::Down => whole.div_floor(&unit),
        Direction::Up => whole.div_ceil(&unit),
    };
    ruby.make_integer(units * unit)
}

fn with_fraction(number: f64, digits: i64, direction: Direction) -> Result<f64> {
    let exponent = i64::try_from(number.to_bits() >> 52 & 0x7ff).unwrap_or_default() - 1022;
    // A float has no more than 17 digits, and these are all before the place in question.
    let leading_digits = if exponent > 0 { exponent / 4 } else { exponent / 3 - 1 };
    if number == 0.0 || !number.is_finite() || digits >= 17 - leading_digits {
        return Ok(number);
    }
    if digits > MOST_DIGITS {
        return Err(Stop::refusal("so many digits"));
    }
    let is_tiny = digits < -(if exponent > 0 { exponent / 3 + 1 } else { exponent / 4 });
    let scale = 10_f64.powi(digits as i32);
    // Scaling can lose a last bit, so Ruby tries the next result too, except for `ceil`.
    let units = match direction {
        Direction::Nearest if is_tiny => 0.0,
        Direction::Nearest => {
            let units = (number.abs() * scale).round();
            (if (units + 0.5) / scale <= number.abs() { units + 1.0 } else { units })
                .copysign(number)
        }
        Direction::Down => {
            let units = (number * scale).floor();
            if (units + 1.0) / scale > number { units } else { units + 1.0 }
        }
        Direction::Up if is_tiny && number < 0.0 => 0.0,
        Direction::Up => (number * scale).ceil(),
    };
    Ok(units / scale)
}
