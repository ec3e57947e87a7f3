//! The types that Puppet's YAML 1.1 gives to plain scalars.

use crate::value::Kind;

/// What a plain scalar is when it is not text. Dates, and integers past 64 bits, are text.
pub(super) fn resolve(text: &str) -> Option<Kind> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match text.bytes().next() {
        None => Some(Kind::Null),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => match text {
            _ if is(&[".inf", "+.inf"]) => Some(Kind::Float(f64::INFINITY)),
            _ if is(&["-.inf"]) => Some(Kind::Float(f64::NEG_INFINITY)),
            _ if is(&[".nan"]) => Some(Kind::Float(f64::NAN)),
            _ if text.contains(':') => base_sixty(text),
            _ if text.contains('.') => float(text).map(Kind::Float),
            _ => integer(text).map(Kind::Int),
        },
        _ if is(&["~", "null"]) => Some(Kind::Null),
        _ if is(&["yes", "true", "on"]) => Some(Kind::Bool(true)),
        _ if is(&["no", "false", "off"]) => Some(Kind::Bool(false)),
        _ => None,
    }
}

fn split_sign(text: &str) -> (&str, &str) {
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_separator(character: char) -> bool {
    matches!(character, '_' | ',')
}

/// Whether the text starts with a digit, and has only digits and separators.
fn is_grouped_digits(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.split(is_separator).all(all_digits)
}

fn integer(text: &str) -> Option<i64> {
    let (sign, body) = split_sign(text);
    let (radix, digits) = match body.split_at_checked(2) {
        Some(("0b", digits)) => (2, digits),
        Some(("0x", digits)) => (16, digits),
        _ if body.starts_with('0') => (8, body),
        _ if body.split(is_separator).any(str::is_empty) => return None,
        _ => (10, body),
    };
    if !digits.chars().all(|digit| digit.is_digit(radix) || is_separator(digit)) {
        return None;
    }
    i64::from_str_radix(&format!("{sign}{}", digits.replace(is_separator, "")), radix).ok()
}

fn float(text: &str) -> Option<f64> {
    let (whole, rest) = split_sign(text).1.split_once('.')?;
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let valid = (whole.is_empty() || is_grouped_digits(whole))
        && all_digits(fraction)
        && exponent.strip_prefix(['+', '-']).is_some_and(all_digits);
    if valid { text.replace(is_separator, "").parse().ok() } else { None }
}

/// Reads base 60, as in `12:30` and `1:02:03.5`. The first part always counts hours, and only it takes the sign.
fn base_sixty(text: &str) -> Option<Kind> {
    let (clock, fraction) = text.split_once('.').map_or((text, None), |(a, b)| (a, Some(b)));
    let (hours, rest) = clock.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
    let sixtieths = |part: &str| {
        part.parse::<i64>().ok().filter(|count| part.len() <= 2 && all_digits(part) && *count < 60)
    };
    if text.contains(',') || !is_grouped_digits(split_sign(hours).1) {
        return None;
    }
    let hours = leading_number(hours).parse::<i64>().ok()?.checked_mul(3600)?;
    let whole_minutes = sixtieths(minutes)? * 60;
    let whole_seconds = seconds.map_or(Some(0), sixtieths)?;
    let Some(fraction) = fraction else {
        return hours.checked_add(whole_minutes + whole_seconds).map(Kind::Int);
    };
    if !fraction.split('_').all(all_digits) {
        return None;
    }
    let last = seconds.unwrap_or(minutes);
    let last: f64 = format!("{last}.{}", leading_number(fraction)).parse().ok()?;
    Some(Kind::Float(match seconds {
        Some(_) => hours as f64 + whole_minutes as f64 + last,
        None => hours as f64 + last * 60.0,
    }))
}

/// Ruby reads through single underscores between digits, and stops at any other.
fn leading_number(text: &str) -> String {
    text.split('_').take_while(|group| !group.is_empty()).collect()
}
