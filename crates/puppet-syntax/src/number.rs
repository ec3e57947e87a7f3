//! Reads numbers, both in code and in the strings that arithmetic takes as numbers.

use crate::characters::{is_blank, skip_digits, split_run};
use crate::names::relative;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// Returns the number that Puppet's arithmetic takes `text` for, such as `" -0x1F"` or `"1.5e3"`.
/// An integer that needs more than 64 bits gives `None`.
pub fn parse_number(text: &str) -> Option<Number> {
    let signed = relative(text).trim_matches(is_blank);
    let is_negative = signed.starts_with('-');
    let unsigned = signed.strip_prefix(['-', '+']).unwrap_or(signed).trim_start_matches(is_blank);
    let (numeral, "") = Numeral::split(unsigned)? else { return None };
    numeral.value(is_negative)
}

/// A number as it is written, without a sign.
pub(crate) enum Numeral<'a> {
    Hexadecimal(&'a str),
    /// A decimal integer, or an octal one if it starts with `0`.
    Integer(&'a str),
    Float {
        text: &'a str,
        whole: &'a str,
    },
}

impl<'a> Numeral<'a> {
    /// Returns the longest numeral at the start of `text`, and what follows it.
    pub(crate) fn split(text: &'a str) -> Option<(Self, &'a str)> {
        if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            let (digits, rest) = split_run(digits, |byte| byte.is_ascii_hexdigit());
            return if digits.is_empty() { None } else { Some((Self::Hexadecimal(digits), rest)) };
        }
        let after_whole = skip_digits(text)?;
        let whole = text.get(..text.len() - after_whole.len())?;
        let rest = after_whole.strip_prefix('.').and_then(skip_digits).unwrap_or(after_whole);
        let exponent = rest.strip_prefix(['e', 'E']).map(|e| e.strip_prefix('-').unwrap_or(e));
        let rest = exponent.and_then(skip_digits).unwrap_or(rest);
        if rest.len() == after_whole.len() {
            return Some((Self::Integer(whole), rest));
        }
        Some((Self::Float { text: text.get(..text.len() - rest.len())?, whole }, rest))
    }

    fn value(&self, is_negative: bool) -> Option<Number> {
        let (digits, radix) = match *self {
            Self::Hexadecimal(digits) => (digits, 16),
            Self::Integer(digits) => (digits, if digits.starts_with('0') { 8 } else { 10 }),
            Self::Float { text, whole } => {
                let size = float(text, whole)?;
                return Some(Number::Float(if is_negative { -size } else { size }));
            }
        };
        let size = i128::from_str_radix(digits, radix).ok()?;
        i64::try_from(if is_negative { -size } else { size }).ok().map(Number::Integer)
    }
}

fn float(text: &str, whole: &str) -> Option<f64> {
    // Puppet wants the whole part to be a valid integer, and takes no power of a zero.
    let is_bad_octal = whole.starts_with('0') && whole.contains(['8', '9']);
    let is_power_of_zero = text.trim_start_matches(['0', '.']).starts_with(['e', 'E']);
    if is_bad_octal || is_power_of_zero {
        return None;
    }
    text.parse().ok().filter(|size: &f64| size.is_finite())
}
