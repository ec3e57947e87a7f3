//! A regular expression as text, and text as a regular expression.

use std::fmt::Write as _;

use super::options::Options;
use super::parse::parse;
use super::pattern::Regexp;
use crate::text::is_space;

/// `Regexp.escape`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t'..='\r' => escaped.extend(['\\', b"tnvfr"[character as usize - 9].into()]),
            _ if r"[]{}()|-*.\?+^$# ".contains(character) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Regexp {
    /// `to_s`: `(?-mix:source)`. Options that hold for the whole source move into the prefix.
    pub fn to_text(&self) -> String {
        let whole = (self.source(), self.options());
        let (source, options) = without_outer_options(whole.0, whole.1).unwrap_or(whole);
        let (on, off) = (options.letters(true), options.letters(false));
        let dash = if off.is_empty() { "" } else { "-" };
        format!("(?{on}{dash}{off}:{})", between_slashes(source, false))
    }

    pub fn inspect(&self) -> String {
        format!("/{}/{}", between_slashes(self.source(), true), self.options().letters(true))
    }
}

fn without_outer_options(mut source: &str, mut options: Options) -> Option<(&str, Options)> {
    while let Some(mut rest) = source.strip_prefix("(?").filter(|rest| rest.len() >= 2) {
        let mut turns_on = true;
        while let Some(letter) = rest.chars().next() {
            match options.by_letter(letter) {
                Some(option) => *option = turns_on,
                None if letter == '-' && turns_on => turns_on = false,
                None => break,
            }
            rest = &rest[1..];
        }
        let Some(after) = rest.strip_prefix(')') else {
            let inner = rest.strip_prefix(':')?.strip_suffix(')')?;
            return parse(inner, options).is_ok().then_some((inner, options));
        };
        source = after;
    }
    Some((source, options))
}

fn between_slashes(source: &str, is_inspected: bool) -> String {
    // Once anything needs an escape, `inspect` escapes all that is beyond ASCII too.
    let escapes_wide =
        is_inspected && source.contains(|it: char| it == '/' || it.is_ascii_control());
    let mut output = String::with_capacity(source.len());
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        let code = u32::from(character);
        match character {
            '\\' => output.extend(std::iter::once('\\').chain(characters.next())),
            '/' => output.push_str("\\/"),
            '\u{80}'..='\u{ffff}' if escapes_wide => _ = write!(output, "\\u{code:04X}"),
            '\u{10000}'.. if escapes_wide => _ = write!(output, "\\u{{{code:X}}}"),
            _ if character.is_ascii_control() && !is_space(character) => {
                _ = write!(output, "\\x{code:02X}");
            }
            _ => output.push(character),
        }
    }
    output
}
