//! Arithmetic on numbers, timespans and timestamps.

use cm_diagnostic::Diagnostic;
use cm_puppet_syntax::{Number, parse_number};
use cm_value::{Kind, Value};

use crate::describe::describe;
use crate::object::Object;
use crate::time::{Timespan, Timestamp};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulo => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
        }
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Integer(i64),
    Float(f64),
    Span(Timespan),
    Time(Timestamp),
}

enum Failure {
    NotApplicable,
    DivisionByZero,
    Overflow,
}

pub fn negate(value: &Value, strict: bool) -> Result<Value, Diagnostic> {
    let negative = match operand("-", value, strict)? {
        Operand::Integer(number) => number.checked_neg().ok_or_else(|| overflow("-"))?.into(),
        Operand::Float(number) => Value::from(-number),
        Operand::Span(span) => Object::Timespan(span.negated()).into(),
        Operand::Time(_) => return Err(Diagnostic::error("a timestamp cannot be negative")),
    };
    Ok(negative.secret_if(value.is_secret()))
}

pub(super) fn calculate(
    operator: Operator,
    left: &Value,
    right: &Value,
    strict: bool,
) -> Result<Value, Diagnostic> {
    use Operand::{Float, Integer};
    let symbol = operator.symbol();
    let is_shift = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight);
    let outcome = match (operand(symbol, left, strict)?, operand(symbol, right, strict)?) {
        (Integer(a), Integer(b)) => integers(operator, a, b),
        (Integer(a), Float(b)) if is_shift => integers(operator, a, b as i64),
        (Integer(a), Float(b)) => floats(operator, a as f64, b),
        (Float(a), Integer(b)) => floats(operator, a, b as f64),
        (Float(a), Float(b)) => floats(operator, a, b),
        (a, b) => times(operator, a, b),
    };
    match outcome {
        Ok(result) => Ok(result.secret_if(left.is_secret() || right.is_secret())),
        Err(Failure::DivisionByZero) => Err(Diagnostic::error("division by zero")),
        Err(Failure::Overflow) => Err(overflow(symbol)),
        Err(Failure::NotApplicable) => Err(Diagnostic::error(format!(
            "`{symbol}` cannot be used with {} and {}",
            describe(left),
            describe(right)
        ))),
    }
}

fn overflow(symbol: &str) -> Diagnostic {
    Diagnostic::error(format!("the result of `{symbol}` is too large"))
}

fn operand(symbol: &str, value: &Value, strict: bool) -> Result<Operand, Diagnostic> {
    let refuse =
        || Diagnostic::error(format!("`{symbol}` needs a number, but got {}", describe(value)));
    match (value.kind(), Object::of(value)) {
        (Kind::Int(number), _) => Ok(Operand::Integer(*number)),
        (Kind::Float(number), _) => Ok(Operand::Float(*number)),
        (Kind::Str(text), _) => match parse_number(text) {
            Some(_) if strict => {
                Err(refuse().hint("convert it with `Integer(...)` or `Float(...)`"))
            }
            Some(Number::Integer(number)) => Ok(Operand::Integer(number)),
            Some(Number::Float(number)) => Ok(Operand::Float(number)),
            None if symbol == "+" => Err(refuse().hint("join strings with \"${first}${second}\"")),
            None => Err(refuse()),
        },
        (_, Some(Object::Timespan(span))) => Ok(Operand::Span(*span)),
        (_, Some(Object::Timestamp(time))) => Ok(Operand::Time(*time)),
        _ => Err(refuse()),
    }
}

/// Divides as Ruby does, towards minus infinity.
fn divide_down(left: i128, right: i128) -> Result<i128, Failure> {
    let quotient = left.checked_div(right).ok_or(Failure::DivisionByZero)?;
    let is_rounded_up = quotient * right != left && (left < 0) != (right < 0);
    Ok(quotient - i128::from(is_rounded_up))
}

fn integers(operator: Operator, left: i64, right: i64) -> Result<Value, Failure> {
    // No result of two 64-bit integers overflows 128 bits, once a shift is held to 64 places.
    let (left, right) = (i128::from(left), i128::from(right));
    let shift = |places: i128| match places.clamp(-64, 64) {
        places @ 0.. => left << places,
        places => left >> -places,
    };
    let result = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => divide_down(left, right)?,
        Operator::Modulo => left - divide_down(left, right)? * right,
        Operator::ShiftLeft => shift(right),
        Operator::ShiftRight => shift(-right),
    };
    i64::try_from(result).map(Value::from).map_err(|_| Failure::Overflow)
}

fn floats(operator: Operator, left: f64, right: f64) -> Result<Value, Failure> {
    let result = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right == 0.0 && left != 0.0 => return Err(Failure::DivisionByZero),
        Operator::Divide => left / right,
        _ => return Err(Failure::NotApplicable),
    };
    if result.is_infinite() { Err(Failure::Overflow) } else { Ok(result.into()) }
}

fn times(operator: Operator, left: Operand, right: Operand) -> Result<Value, Failure> {
    use Operand::{Float, Integer, Span, Time};
    // A number stands for seconds.
    let nanoseconds = |operand| match operand {
        Integer(seconds) => Ok(Timespan::from_seconds(seconds).nanoseconds()),
        Float(seconds) => {
            Timespan::from_float(seconds).map(Timespan::nanoseconds).ok_or(Failure::Overflow)
        }
        Span(span) => Ok(span.nanoseconds()),
        Time(time) => Ok(time.since_1970().nanoseconds()),
    };
    let span = |nanoseconds| Timespan::new(nanoseconds).ok_or(Failure::Overflow);
    let time = |nanoseconds| Timestamp::after_1970(span(nanoseconds)?).ok_or(Failure::Overflow);
    let (a, b) = (nanoseconds(left)?, nanoseconds(right)?);
    let object = match (operator, left, right) {
        (Operator::Add, Time(_), Time(_)) => return Err(Failure::NotApplicable),
        (Operator::Add, Time(_), _) | (Operator::Add, _, Time(_)) => {
            Object::Timestamp(time(a + b)?)
        }
        (Operator::Add, ..) => Object::Timespan(span(a + b)?),
        (Operator::Subtract, Time(_), Time(_)) => Object::Timespan(span(a - b)?),
        (Operator::Subtract, Time(_), _) => Object::Timestamp(time(a - b)?),
        (Operator::Subtract, _, Integer(_) | Float(_) | Span(_)) => Object::Timespan(span(a - b)?),
        (Operator::Multiply, Span(own), Integer(factor))
        | (Operator::Multiply, Integer(factor), Span(own)) => {
            Object::Timespan(span(own.nanoseconds().saturating_mul(factor.into()))?)
        }
        (Operator::Multiply, Span(own), Float(factor))
        | (Operator::Multiply, Float(factor), Span(own)) => {
            Object::Timespan(span((own.nanoseconds() as f64 * factor) as i128)?)
        }
        (Operator::Divide, Span(_), Span(_)) => return floats(operator, a as f64, b as f64),
        (Operator::Divide, Span(_), Integer(divisor)) => {
            Object::Timespan(span(divide_down(a, divisor.into())?)?)
        }
        (Operator::Divide, Span(_), Float(0.0)) => return Err(Failure::DivisionByZero),
        (Operator::Divide, Span(_), Float(divisor)) => {
            Object::Timespan(span((a as f64 / divisor).floor() as i128)?)
        }
        (Operator::Modulo, Span(own), Integer(divisor)) => {
            let seconds = own.seconds().try_into().map_err(|_| Failure::Overflow)?;
            return integers(operator, seconds, divisor);
        }
        _ => return Err(Failure::NotApplicable),
    };
    Ok(object.into())
}
