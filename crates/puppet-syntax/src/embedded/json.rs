//! Recognises JSON as Ruby reads it: with comments, and with a backslash before any character.
//!
//! Each function skips one thing at the start of a text, and returns what follows it.

use crate::characters::skip_digits;

/// Ruby refuses deeper arrays and objects.
const DEEPEST: usize = 100;

pub(super) fn is_valid(text: &str) -> bool {
    value(text, 0) == Some("")
}

/// Skips a value with the white space around it.
fn value(text: &str, depth: usize) -> Option<&str> {
    let text = space(text)?;
    space(match text.bytes().next()? {
        b'[' | b'{' if depth == DEEPEST => return None,
        b'[' => items(text, ']', |item| value(item, depth + 1))?,
        b'{' => items(text, '}', |pair| {
            value(space(string(space(pair)?)?)?.strip_prefix(':')?, depth + 1)
        })?,
        b'"' => string(text)?,
        b'-' | b'0'..=b'9' => number(text)?,
        _ => ["true", "false", "null"].iter().find_map(|word| text.strip_prefix(word))?,
    })
}

fn items<'a>(
    text: &'a str,
    closing: char,
    item: impl Fn(&'a str) -> Option<&'a str>,
) -> Option<&'a str> {
    let mut rest = space(text.get(1..)?)?;
    if !rest.starts_with(closing) {
        rest = item(rest)?;
        while let Some(next) = rest.strip_prefix(',') {
            rest = item(next)?;
        }
    }
    rest.strip_prefix(closing)
}

fn string(text: &str) -> Option<&str> {
    let mut characters = text.strip_prefix('"')?.chars();
    let mut next = || characters.next().filter(|&c| c >= ' ');
    loop {
        match next()? {
            '"' => return Some(characters.as_str()),
            '\\' if next()? == 'u' => (0..4).try_for_each(|_| next()?.to_digit(16).map(drop))?,
            _ => {}
        }
    }
}

fn number(text: &str) -> Option<&str> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mut rest = unsigned.strip_prefix('0').or_else(|| skip_digits(unsigned))?;
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = skip_digits(fraction)?;
    }
    match rest.strip_prefix(['e', 'E']) {
        Some(exponent) => skip_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)),
        None => Some(rest),
    }
}

fn space(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n']);
        (_, text) = match text.split_at_checked(2) {
            Some(("//", comment)) => comment.split_once('\n')?,
            Some(("/*", comment)) => comment.split_once("*/")?,
            _ => return Some(text),
        };
    }
}
