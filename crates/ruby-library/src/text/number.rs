//! Reads numbers from text: leniently as `to_i` and `to_f`, strictly as `Integer()` and `Float()`.

use super::shape::is_space;
use crate::error::{Error, Result};

/// `to_i(base)`. A base of 0 is taken from the prefix.
pub fn to_integer(text: &str, base: u32) -> Result<i64> {
    leading_integer(text, base)?
        .map_or(Ok(0), |(number, _)| number.ok_or_else(Error::large_integer))
}

/// `Integer(text)`, which takes the prefixes `0x`, `0b`, `0o`, `0d` and `0`.
pub fn parse_integer(text: &str) -> Result<i64> {
    parse_integer_in(text, 0)
}

/// `Integer(text, base)`.
pub fn parse_integer_in(text: &str, base: u32) -> Result<i64> {
    match leading_integer(text, base)? {
        Some((number, rest)) if rest.chars().all(is_space) => {
            number.ok_or_else(Error::large_integer)
        }
        // Ruby overlooks a null byte after some numbers with underscores.
        Some(_) if text.contains('\0') && text.contains('_') => {
            Err(Error::unsupported("a null byte after an integer"))
        }
        _ => Err(Error::argument("the text is not an integer")),
    }
}

/// The integer that the text starts with, if it fits in 64 bits, and the text after it.
fn leading_integer(text: &str, base: u32) -> Result<Option<(Option<i64>, &str)>> {
    if base == 1 || base > 36 {
        return Err(Error::argument("the base must be from 2 to 36"));
    }
    let (is_negative, text) = split_sign(text.trim_start_matches(is_space));
    let named_base = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'b' | b'B', ..] => Some(2),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'd' | b'D', ..] => Some(10),
        _ => None,
    };
    let (base, text) = match named_base {
        Some(named) if base == 0 || base == named => (named, &text[2..]),
        _ if base == 0 => (if text.starts_with('0') { 8 } else { 10 }, text),
        _ => (base, text),
    };
    let (digits, rest) = split_digits(text, base);
    let number =
        digits.chars().filter_map(|digit| digit.to_digit(base)).try_fold(0, |sum, digit| {
            let digit = if is_negative { -i64::from(digit) } else { i64::from(digit) };
            i64::checked_mul(sum, base.into())?.checked_add(digit)
        });
    Ok(if digits.is_empty() { None } else { Some((number, rest)) })
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// Splits after the leading digits, which may have single underscores between them.
fn split_digits(text: &str, base: u32) -> (&str, &str) {
    let is_digit =
        |at| text.as_bytes().get(at).is_some_and(|byte| char::from(*byte).is_digit(base));
    let mut end = 0;
    while is_digit(end) || end > 0 && text[end..].starts_with('_') && is_digit(end + 1) {
        end += 1;
    }
    text.split_at(end)
}

/// `to_f`.
pub fn to_float(text: &str) -> Result<f64> {
    let text = text.trim_start_matches(is_space);
    // Ruby reads hexadecimal here only after a sign.
    if text.starts_with(['+', '-']) && hexadecimal_digits(text).is_some() {
        return Err(Error::unsupported("`to_f` of a hexadecimal number with a sign"));
    }
    Ok(leading_float(text).map_or(0.0, |(number, _)| number))
}

/// `Float(text)`.
pub fn parse_float(text: &str) -> Result<f64> {
    let text = text.trim_matches(is_space);
    if let Some(digits) = hexadecimal_digits(text) {
        if digits.contains(['.', 'p', 'P', '_']) {
            return Err(Error::unsupported("a hexadecimal float"));
        }
        let magnitude = parse_integer(text)?.unsigned_abs() as f64;
        return Ok(if text.starts_with('-') { -magnitude } else { magnitude });
    }
    match leading_float(text) {
        Some((number, "")) => Ok(number),
        _ => Err(Error::argument("the text is not a float")),
    }
}

fn hexadecimal_digits(text: &str) -> Option<&str> {
    let unsigned = split_sign(text).1;
    unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))
}

fn leading_float(text: &str) -> Option<(f64, &str)> {
    let after_digits = |text| Some(split_digits(text, 10)).filter(|(digits, _)| !digits.is_empty());
    let unsigned = split_sign(text).1;
    let after_whole = split_digits(unsigned, 10).1;
    let fraction = after_whole.strip_prefix('.').and_then(after_digits);
    let rest = fraction.map_or(after_whole, |(_, rest)| rest);
    if rest.len() == unsigned.len() {
        return None;
    }
    let exponent = rest.strip_prefix(['e', 'E']).and_then(|it| after_digits(split_sign(it).1));
    let rest = exponent.map_or(rest, |(_, rest)| rest);
    let number = &text[..text.len() - rest.len()];
    let parsed =
        if number.contains('_') { number.replace('_', "").parse() } else { number.parse() };
    Some((parsed.ok()?, rest))
}
