//! The functions that convert between booleans, numbers and their texts.

use cm_diagnostic::Diagnostic;
use cm_puppet_value::flatten;
use cm_ruby_library::text::{parse_float, to_float};
use cm_value::{Kind, Value};

use super::ruby::{any_line, is_digits, is_not, lenient_integer, truncate};
use crate::framework::{Call, Function, Outcome, error};

pub(super) fn functions() -> Vec<Function> {
    const FLAG: &[&str] = &["Variant[Boolean, String]", "Any*"];
    const WHOLE: &str = "Variant[Integer, String]";
    vec![
        Function::legacy("any2bool").form(&["Any", "Any*"], any2bool),
        Function::legacy("bool2num")
            .form(FLAG, |call| Ok(i64::from(flag(call, call.value(0))?).into())),
        Function::legacy("bool2str").form(&["Boolean", "Any*"], bool2str),
        Function::legacy("num2bool").form(&["Any"], |call| Ok(is_positive(call.value(0))?.into())),
        Function::legacy("str2bool").form(FLAG, |call| Ok(flag(call, call.value(0))?.into())),
        Function::legacy("clamp").form(&["Any", "Any*"], clamp),
        Function::legacy("convert_base").form(&[WHOLE, WHOLE], convert_base),
        Function::legacy("to_bytes")
            .form(&["Numeric"], |call| Ok(call.value(0).clone()))
            .form(&["String"], to_bytes),
        Function::legacy("time").form(&["String?"], now),
        Function::new("time").form(&["Optional[String]?"], now),
    ]
}

/// What `str2bool` makes of a value.
pub(super) fn flag(call: Call, value: &Value) -> Result<bool, Diagnostic> {
    let wrong =
        || is_not("a boolean", value).hint("write `true`, `false`, `yes`, `no`, `1` or `0`");
    let Some(text) = value.as_str() else { return value.as_bool().ok_or_else(wrong) };
    let ignores_case = call.is_since((4, 10));
    let is_among = |words: &[&str]| {
        any_line(text, |line| {
            words
                .iter()
                .any(|word| line == *word || ignores_case && line.eq_ignore_ascii_case(word))
        })
    };
    if is_among(&[""]) {
        Ok(false)
    } else if is_among(&["true", "yes", "t", "y", "1"]) {
        Ok(true)
    } else if is_among(&["false", "no", "f", "n", "0"])
        || any_line(text, |line| matches!(line, "undef" | "undefined"))
    {
        Ok(false)
    } else {
        Err(wrong())
    }
}

/// The fraction does not count, so 0.5 is not positive. Nor is anything but a number or its text.
fn is_positive(value: &Value) -> Result<bool, Diagnostic> {
    let number = match value.kind() {
        Kind::Int(number) => return Ok(*number > 0),
        Kind::Float(number) => Some(*number),
        Kind::Str(text) => parse_float(text).ok(),
        _ => return Ok(false),
    };
    let number = number.filter(|number| number.is_finite());
    Ok(number.ok_or_else(|| is_not("a number", value))? >= 1.0)
}

fn any2bool(call: Call) -> Outcome {
    let value = call.value(0);
    Ok(Value::from(match value.kind() {
        Kind::Int(_) | Kind::Float(_) => is_positive(value)?,
        Kind::Str(text) if parse_float(text).is_ok() => is_positive(value)?,
        Kind::Str(_) | Kind::Bool(_) => flag(call, value)?,
        Kind::Null => false,
        _ => true,
    }))
}

fn bool2str(call: Call) -> Outcome {
    let word = |index: usize, usual: &str| match call.arguments.get(index) {
        Some(given) if call.is_since((4, 10)) && given.as_bool() != Some(false) => {
            call.text(index).map(|_| given.clone())
        }
        _ => Ok(usual.into()),
    };
    if call.is_since((4, 10)) && !matches!(call.arguments.len(), 1 | 3) {
        return Err(error("`bool2str` takes a boolean, and either two words or none"));
    }
    let (yes, no) = (word(1, "true")?, word(2, "false")?);
    Ok(if call.value(0).as_bool() == Some(true) { yes } else { no })
}

/// `to_i`, but text must be digits.
pub(super) fn natural(value: &Value) -> Result<i64, Diagnostic> {
    match value.as_str() {
        Some(text) if !any_line(text, is_digits) => Err(is_not("a whole number", value)),
        _ => lenient_integer(value),
    }
}

fn clamp(call: Call) -> Outcome {
    let [first, second, third] = &*flatten(call.arguments) else {
        return Err(error("`clamp` takes three numbers"));
    };
    let mut numbers = [natural(first)?, natural(second)?, natural(third)?];
    numbers.sort_unstable();
    Ok(Value::from(numbers[1]).secret_if(call.arguments.iter().any(Value::has_secret)))
}

fn convert_base(call: Call) -> Outcome {
    let (number, base) = (natural(call.value(0))?, natural(call.value(1))?);
    let Ok(base @ 2..=36) = u32::try_from(base) else {
        return Err(is_not("a base from 2 to 36", call.value(1)).into());
    };
    let wide = u64::from(base);
    let quotients = std::iter::successors(Some(number.unsigned_abs()), |rest| {
        Some(rest / wide).filter(|quotient| *quotient > 0)
    });
    let mut digits: Vec<char> =
        quotients.filter_map(|rest| char::from_digit((rest % wide) as u32, base)).collect();
    if number < 0 {
        digits.push('-');
    }
    Ok(digits.iter().rev().collect::<String>().into())
}

/// Only the first letter of the unit counts, and each is a power of 1,024.
fn to_bytes(call: Call) -> Outcome {
    let text = call.text(0)?;
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit() || ".e+-".contains(it));
    let number = to_float(text.strip_suffix(rest).unwrap_or_default())?;
    let unit = rest.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']).chars().next();
    let units = if call.is_since((4, 4)) { "kMGTPE" } else { "kMGTE" };
    let power = match unit {
        None | Some('b' | 'B') => 0,
        Some(letter) => {
            let wrong =
                || is_not("a size", call.value(0)).hint("the units are k, M, G, T, P and E");
            units.find(letter).ok_or_else(wrong)? + 1
        }
    };
    Ok(truncate(number * (1_u64 << (10 * power)) as f64)?.into())
}

/// The seconds since 1970 are the same in every zone.
fn now(call: Call) -> Outcome {
    Ok(call.context.now().seconds().into())
}
