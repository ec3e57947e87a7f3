//! The habits of Ruby on which many of stdlib's functions rest.

use std::borrow::Cow;

use cm_diagnostic::Diagnostic;
use cm_puppet_value::describe;
use cm_ruby_library::regexp::{Options, Regexp};
use cm_ruby_library::text::{parse_integer, to_float, to_integer};
use cm_value::{Kind, Value, float_text};

/// Whether `/^...$/` matches, which in Ruby asks for any one line.
pub fn any_line(text: &str, fits: impl Fn(&str) -> bool) -> bool {
    if text.is_empty() { fits("") } else { text.split_terminator('\n').any(fits) }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the text is an integer as Ruby prints one.
pub fn is_printed_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text == "0" || is_digits(digits) && !digits.starts_with('0')
}

/// Whether the text is a float as Ruby prints one.
pub fn is_printed_float(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && to_float(text).is_ok_and(|number| float_text(number) == text)
}

pub fn regexp(source: &str) -> Result<Regexp, Diagnostic> {
    Ok(Regexp::new(source, Options::default())?)
}

pub fn has_match(pattern: &str, text: &str) -> Result<bool, Diagnostic> {
    Ok(regexp(pattern)?.is_match(text)?)
}

/// Drops the fraction.
pub fn truncate(number: f64) -> Result<i64, Diagnostic> {
    if (i64::MIN as f64..-(i64::MIN as f64)).contains(&number) {
        Ok(number as i64)
    } else {
        Err(cm_ruby_library::Error::large_integer().into())
    }
}

/// `to_i`, for which undef and text that starts with no number are 0.
pub fn lenient_integer(value: &Value) -> Result<i64, Diagnostic> {
    match value.kind() {
        Kind::Null => Ok(0),
        Kind::Str(text) => Ok(to_integer(text, 10)?),
        _ => strict_integer(value),
    }
}

/// `Integer(value)`.
pub fn strict_integer(value: &Value) -> Result<i64, Diagnostic> {
    match value.kind() {
        Kind::Int(number) => Ok(*number),
        Kind::Float(number) => truncate(*number),
        Kind::Str(text) => parse_integer(text).map_err(|failure| {
            if failure.is_unsupported() { failure.into() } else { is_not("an integer", value) }
        }),
        _ => Err(is_not("an integer", value)),
    }
}

/// `Array(value)`, which makes a hash a list of pairs.
pub fn as_list(value: &Value) -> Cow<'_, [Value]> {
    match value.kind() {
        Kind::Null => Cow::Borrowed(&[]),
        Kind::Array(items) => Cow::Borrowed(items),
        Kind::Hash(map) => {
            map.iter().map(|(key, item)| Value::from(vec![key.clone(), item.clone()])).collect()
        }
        _ => Cow::Borrowed(std::slice::from_ref(value)),
    }
}

#[cold]
pub fn is_not(wanted: &str, value: &Value) -> Diagnostic {
    Diagnostic::error(format!("{} is not {wanted}", describe(value)))
}
