//! `Kernel#sprintf`.

mod decimal;
mod directive;
mod float;
mod integer;

use std::borrow::Cow;

use cm_value::{Kind, Value};
use directive::{Arguments, Directive, Layout};

use crate::error::{Error, Result};
use crate::limits::{self, Steps};
use crate::symbol::Symbol;
use crate::{text, value};

/// `%<name>s` and `%{name}` read a single hash whose keys are [`Symbol`]s.
pub fn sprintf(format: &str, arguments: &[Value]) -> Result<String> {
    let mut output = String::with_capacity(format.len() + 16);
    let mut arguments = Arguments::new(arguments);
    let mut steps = Steps::default();
    let mut rest = format;
    while let Some((literal, after)) = rest.split_once('%') {
        steps.take()?;
        output.push_str(literal);
        rest = after;
        match directive::read(&mut rest, &mut arguments)? {
            Directive::Percent => output.push('%'),
            Directive::Convert(letter, layout, value) => {
                convert(letter, &layout, value, &mut output)?;
            }
        }
    }
    output.push_str(rest);
    Ok(output)
}

fn convert(letter: char, layout: &Layout, value: &Value, output: &mut String) -> Result<()> {
    match (letter, value.kind()) {
        ('p', _) => write_text(&value::inspect(value), layout, output),
        (_, Kind::Binary(_)) => Err(Error::unsupported("`sprintf` of bytes that are not UTF-8")),
        ('s', Kind::Str(text)) => write_text(text, layout, output),
        ('s', _) => write_text(&value::to_text(value), layout, output),
        ('c', _) => write_text(&character(value)?, &Layout { precision: None, ..*layout }, output),
        ('f', Kind::Int(number)) => float::write_whole(*number, layout, output),
        ('f' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A', _) => {
            float::write(to_float(value)?, letter, layout, output)
        }
        _ => integer::write(to_integer(value)?, letter, layout, output),
    }
}

fn write_text(text: &str, layout: &Layout, output: &mut String) -> Result<()> {
    let cut = layout.precision.and_then(|most| text.char_indices().nth(most));
    let text = cut.map_or(text, |(end, _)| &text[..end]);
    let length = if layout.width == 0 { 0 } else { text.chars().count() };
    layout.justify(length, output, |output| limits::append(output, text))
}

fn character(value: &Value) -> Result<Cow<'_, str>> {
    let code = match value.kind() {
        Kind::Str(text) if text.chars().count() == 1 => return Ok(Cow::Borrowed(text)),
        Kind::Str(_) => return Err(Error::argument("`%c` takes one character")),
        Kind::Int(code) => *code,
        Kind::Float(code) if code.is_finite() => *code as i64,
        Kind::Float(_) => i64::MAX,
        _ => return Err(not_a_number(value)),
    };
    let Ok(code) = i32::try_from(code) else {
        return Err(Error::new("RangeError", "the number is too large for `%c`"));
    };
    match u32::try_from(code).ok().and_then(char::from_u32) {
        Some(character) => Ok(character.to_string().into()),
        None => Err(Error::unsupported("`%c` of a number that is not a Unicode character")),
    }
}

fn to_integer(value: &Value) -> Result<i128> {
    match value.kind() {
        Kind::Int(number) => Ok((*number).into()),
        Kind::Float(number) if !number.is_finite() => {
            Err(Error::new("FloatDomainError", "the float has no integer value"))
        }
        Kind::Float(number) if number.abs() < 1e37 => Ok(*number as i128),
        Kind::Float(_) => Err(Error::large_integer()),
        Kind::Str(text) => text::parse_integer(text).map(i128::from),
        _ => Err(not_a_number(value)),
    }
}

fn to_float(value: &Value) -> Result<f64> {
    match value.kind() {
        Kind::Int(number) => Ok(*number as f64),
        Kind::Float(number) => Ok(*number),
        Kind::Str(text) => text::parse_float(text),
        _ => Err(not_a_number(value)),
    }
}

fn not_a_number(value: &Value) -> Error {
    let kind = value.describe_kind();
    match value.kind() {
        // The object may have a `to_i` or a `to_f`, as a time has.
        Kind::Rich(_) if value.as_rich::<Symbol>().is_none() => {
            Error::unsupported(format!("`sprintf` of {kind} as a number"))
        }
        _ => Error::new("TypeError", format!("the format needs a number, but is given {kind}")),
    }
}
