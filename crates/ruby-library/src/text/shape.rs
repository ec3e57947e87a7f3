//! Splits, trims and pads text.

use crate::error::{Error, Result};
use crate::limits;

/// Ruby's whitespace, which has the vertical tab that Rust's ASCII whitespace lacks.
pub(crate) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn is_stripped(character: char) -> bool {
    character == '\0' || is_space(character)
}

pub fn strip(text: &str) -> &str {
    text.trim_matches(is_stripped)
}

pub fn lstrip(text: &str) -> &str {
    text.trim_start_matches(is_stripped)
}

pub fn rstrip(text: &str) -> &str {
    text.trim_end_matches(is_stripped)
}

/// Without a suffix this drops one line ending, and with an empty one all of them.
pub fn chomp<'a>(text: &'a str, suffix: Option<&str>) -> &'a str {
    let without_newline = |text: &'a str| text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    match suffix {
        None | Some("\n") => without_newline(text).or(text.strip_suffix('\r')),
        Some("") => std::iter::successors(Some(text), |text| without_newline(text)).last(),
        Some(suffix) => text.strip_suffix(suffix),
    }
    .unwrap_or(text)
}

pub fn chop(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix(|_| true)).unwrap_or(text)
}

/// A separator of one space splits at runs of whitespace, and an empty one between characters.
/// A positive limit is the most fields. A limit of 0 drops the empty fields at the end.
pub fn split<'a>(text: &'a str, separator: &str, limit: i64) -> Result<Vec<&'a str>> {
    let mut fields = Vec::new();
    let mut rest = text;
    while limit <= 0 || (fields.len() as i64) < limit - 1 {
        let cut = match separator {
            " " => {
                rest = rest.trim_start_matches(is_space);
                rest.split_once(is_space)
                    .map(|(word, rest)| (word, rest.trim_start_matches(is_space)))
            }
            "" => rest.chars().next().map(|first| rest.split_at(first.len_utf8())),
            _ => rest.split_once(separator),
        };
        let Some((field, after)) = cut else { break };
        limits::push(&mut fields, field)?;
        rest = after;
    }
    Ok(finish_split(text, fields, rest, limit))
}

/// Adds the last field, and drops the empty ones that Ruby drops.
pub(crate) fn finish_split<'a>(
    text: &str,
    mut fields: Vec<&'a str>,
    rest: &'a str,
    limit: i64,
) -> Vec<&'a str> {
    if !text.is_empty() {
        fields.push(rest);
    }
    while limit == 0 && fields.pop_if(|last| last.is_empty()).is_some() {}
    fields
}

pub fn center(text: &str, width: i64, fill: &str) -> Result<String> {
    justify(text, width, fill, |missing| missing / 2)
}

pub fn ljust(text: &str, width: i64, fill: &str) -> Result<String> {
    justify(text, width, fill, |_| 0)
}

pub fn rjust(text: &str, width: i64, fill: &str) -> Result<String> {
    justify(text, width, fill, |missing| missing)
}

/// `share_before` says how many of the missing characters go before the text.
fn justify(text: &str, width: i64, fill: &str, share_before: fn(usize) -> usize) -> Result<String> {
    let Some(widest) = fill.chars().map(char::len_utf8).max() else {
        return Err(Error::argument("the padding must not be empty"));
    };
    let missing = usize::try_from(width).unwrap_or(0).saturating_sub(text.chars().count());
    let bytes = missing.saturating_mul(widest).saturating_add(text.len());
    limits::make_room(bytes)?;
    let mut output = String::with_capacity(bytes);
    output.extend(fill.chars().cycle().take(share_before(missing)));
    output.push_str(text);
    output.extend(fill.chars().cycle().take(missing - share_before(missing)));
    Ok(output)
}
