//! What Psych takes a plain scalar for. Text that it would take for anything else needs quotes.

use jiff::civil::Date;

use crate::error::{Error, Result};
use crate::regexp::{Options, Regexp};
use crate::time::{Time, Zone};

/// YAML 1.1's numbers with Psych's separators: base 60, floats, and integers in four bases.
const NUMBER: &str = r"(?x)\A[-+]?(?:
    \d[\d_]* (?::[0-5]?\d){1,2} (?:\.[\d_]*)?
  | (?:\d[\d_,]*)? \. \d* (?:[eE][-+]\d+)?
  | 0b[01_,]+ | 0[0-7_,]* | 0x[\h_,]+ | [1-9](?:[_,]?\d)*
)\z";

const DATE: &str = r"\A(\d{4})-(1[0-2]|0?\d)-(3[01]|[0-2]?\d)\z";

const TIME: &str = r"(?x)\A(-?\d{4})-(\d\d?)-(\d\d?) (?:[Tt]|\s+) (\d\d?):(\d\d):(\d\d) (?:\.\d*)?
    (?:\s*(?:Z|([-+]\d\d?:?(?:\d\d)?)))?\z";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Text,
    /// Text that has the form of a date or a time, but names none.
    ImpossibleDate,
    /// A date or a time.
    Date,
    Symbol,
    /// Null, a boolean or a number.
    Data,
}

pub(super) fn read(text: &str) -> Result<Reading> {
    let is = |words: &[&str], text: &str| words.contains(&text.to_uppercase().as_str());
    let line = text.strip_suffix('\n').unwrap_or(text);
    match text.as_bytes() {
        [] | [b'~'] => Ok(Reading::Data),
        [b'y' | b'Y' | b't' | b'T' | b'o' | b'O' | b'n' | b'N' | b'f' | b'F', ..]
            if text.chars().nth(5).is_none()
                && is(&["NULL", "YES", "TRUE", "ON", "NO", "FALSE", "OFF"], line) =>
        {
            Ok(Reading::Data)
        }
        [b'0'..=b'9' | b'+' | b'-' | b'.' | b':', ..] if text.contains('\n') => Ok(Reading::Text),
        [b':', _, ..] => Ok(Reading::Symbol),
        [b'+' | b'-' | b'.', ..] if is(&[".INF", "+.INF", "-.INF", ".NAN"], text) => {
            Ok(Reading::Data)
        }
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => number_or_date(text),
        _ => Ok(Reading::Text),
    }
}

/// The groups of the pattern, if it matches.
fn groups<'a>(pattern: &str, text: &'a str) -> Result<Option<Vec<&'a str>>> {
    let found = Regexp::new(pattern, Options::default())?.captures_at(text, 0)?;
    Ok(found.map(|it| (1..it.len()).map(|group| it.text(group, text).unwrap_or("")).collect()))
}

fn number_or_date(text: &str) -> Result<Reading> {
    if groups(NUMBER, text)?.is_some() {
        return match text.trim_start_matches(['+', '-']).trim_end_matches(['_', ',']).as_bytes() {
            b"." => Ok(Reading::Text),
            b"0x" | b"0b" | [b'.', b'e' | b'E', ..] => {
                Err(Error::argument("Psych fails on text that looks like a number without digits"))
            }
            _ => Ok(Reading::Data),
        };
    }
    let number = |digits: &str| digits.parse::<i64>().unwrap_or(0);
    let is_possible = if let Some(&[year, month, day]) = groups(DATE, text)?.as_deref() {
        is_day(number(year), number(month), number(day))
    } else if let Some([parts @ .., zone]) = groups(TIME, text)?.as_deref() {
        let parts = std::array::from_fn(|index| parts.get(index).map_or(0, |part| number(part)));
        match Time::from_parts(parts, Zone::Utc) {
            Err(error) if error.is_unsupported() => true,
            time => time.is_ok() && is_offset(zone),
        }
    } else {
        return Ok(Reading::Text);
    };
    Ok(if is_possible { Reading::Date } else { Reading::ImpossibleDate })
}

/// Ruby's dates follow the Julian calendar until October 1582.
fn is_day(year: i64, month: i64, day: i64) -> bool {
    match (year, month, day) {
        (..1582, 2, 29) => year % 4 == 0,
        (1582, 10, 5..=14) => false,
        _ => Date::new(year as i16, month as i8, day as i8).is_ok(),
    }
}

/// Whether `+1`, `+0130` or `-1:30` is less than a day. No offset at all is valid too.
fn is_offset(zone: &str) -> bool {
    let digits = zone.get(1..).unwrap_or_default();
    let (hours, minutes) = digits.split_once(':').unwrap_or(digits.split_at(digits.len().min(2)));
    hours.parse().unwrap_or(0) * 60 + minutes.parse().unwrap_or(0) < 24 * 60
}
