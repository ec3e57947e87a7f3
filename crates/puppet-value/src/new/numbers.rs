//! The constructors of numbers and booleans.

use cm_diagnostic::Diagnostic;
use cm_puppet_syntax::{Number, parse_number};
use cm_value::{Kind, Value};

use super::Arguments;
use crate::object::Object;
use crate::time::Timespan;

/// The floats from minus this up to below it are in the range of an integer.
const INTEGER_RANGE: f64 = -(i64::MIN as f64);

pub(super) fn integer(arguments: Arguments) -> Result<Value, Diagnostic> {
    let [from, radix, wants_absolute] = arguments.named(["from", "radix", "abs"]);
    let number = match from.kind() {
        Kind::Int(number) => Some(*number),
        Kind::Float(number) if (-INTEGER_RANGE..INTEGER_RANGE).contains(number) => {
            Some(*number as i64)
        }
        Kind::Bool(flag) => Some((*flag).into()),
        Kind::Str(text) => {
            read_integer(text, radix.as_int().and_then(|radix| radix.try_into().ok()))
        }
        _ => span_of(from).map(Timespan::whole_seconds).transpose()?,
    };
    finish(number.map(Number::Integer), wants_absolute, arguments)
}

pub(super) fn float(arguments: Arguments) -> Result<Value, Diagnostic> {
    let [from, wants_absolute] = arguments.named(["from", "abs"]);
    let number = match from.kind() {
        Kind::Int(number) => Some(*number as f64),
        Kind::Float(number) => Some(*number),
        Kind::Bool(flag) => Some(u8::from(*flag).into()),
        Kind::Str(text) => {
            let (sign, digits) = split_sign(text);
            if has_prefix(digits, "0x") || has_prefix(text, "0b") {
                read_integer(text, None).map(|number| number as f64)
            } else {
                format!("{sign}{digits}").parse().ok()
            }
        }
        _ => span_of(from).map(Timespan::to_float),
    };
    finish(number.map(Number::Float), wants_absolute, arguments)
}

pub(super) fn numeric(arguments: Arguments) -> Result<Value, Diagnostic> {
    let [from, wants_absolute] = arguments.named(["from", "abs"]);
    let number = match from.kind() {
        Kind::Int(number) => Some(Number::Integer(*number)),
        Kind::Float(number) => Some(Number::Float(*number)),
        Kind::Bool(flag) => Some(Number::Integer((*flag).into())),
        Kind::Str(text) if has_prefix(text, "0b") => read_integer(text, None).map(Number::Integer),
        Kind::Str(text) => parse_number(text),
        _ => span_of(from).map(|span| Number::Float(span.to_float())),
    };
    finish(number, wants_absolute, arguments)
}

pub(super) fn boolean(from: &Value) -> bool {
    match from.kind() {
        Kind::Bool(flag) => *flag,
        Kind::Int(number) => *number != 0,
        Kind::Float(number) => *number != 0.0,
        _ => from.as_str().is_some_and(|word| word.starts_with(['t', 'T', 'y', 'Y'])),
    }
}

fn finish(
    number: Option<Number>,
    wants_absolute: &Value,
    arguments: Arguments,
) -> Result<Value, Diagnostic> {
    let value = match (number, wants_absolute.as_bool()) {
        (Some(Number::Integer(number)), Some(true)) => number.checked_abs().map(Value::from),
        (Some(Number::Float(number)), Some(true)) => Some(number.abs().into()),
        (Some(Number::Integer(number)), _) => Some(number.into()),
        (Some(Number::Float(number)), _) => Some(number.into()),
        (None, _) => None,
    };
    value.ok_or_else(|| arguments.refuse())
}

fn span_of(value: &Value) -> Option<Timespan> {
    match Object::of(value)? {
        Object::Timespan(span) => Some(*span),
        Object::Timestamp(time) => Some(time.since_1970()),
        _ => None,
    }
}

/// Puppet allows blanks after a sign.
fn split_sign(text: &str) -> (&str, &str) {
    match text.strip_prefix(['+', '-']) {
        Some(rest) => {
            (if text.starts_with('-') { "-" } else { "" }, rest.trim_start_matches([' ', '\t']))
        }
        None => ("", text.trim_start()),
    }
}

fn has_prefix(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn read_integer(text: &str, radix: Option<u32>) -> Option<i64> {
    let (sign, digits) = split_sign(text);
    let (radix, digits) = match radix {
        None | Some(16) if has_prefix(digits, "0x") => (16, digits.get(2..)?),
        None | Some(2) if has_prefix(digits, "0b") => (2, digits.get(2..)?),
        None if digits.starts_with('0') => (8, digits),
        _ => (radix.unwrap_or(10), digits),
    };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}
