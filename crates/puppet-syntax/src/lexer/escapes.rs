//! Resolves the backslashes in a string.

use std::borrow::Cow;

use crate::characters::split_run;

/// The characters that have a meaning after a backslash. Before any other, the backslash stays.
#[derive(Clone, Copy)]
pub(super) struct Escapes(u128);

impl Escapes {
    pub(super) const NONE: Self = Self(0);
    pub(super) const SINGLE_QUOTED: Self = Self::NONE.with(b"\\'");
    pub(super) const DOUBLE_QUOTED: Self = Self::NONE.with(b"\\'\"$nrstu\n");

    /// Adds these ASCII characters.
    pub(super) const fn with(self, characters: &[u8]) -> Self {
        match characters {
            [] => self,
            [first, rest @ ..] => Self(self.0 | 1 << (*first & 0x7f)).with(rest),
        }
    }

    pub(super) fn has(self, c: char) -> bool {
        c.is_ascii() && self.0 >> (c as u32) & 1 == 1
    }

    /// Returns `None` if a `\u` names no character.
    pub(super) fn resolve(self, written: &str) -> Option<Cow<'_, str>> {
        if !written.contains('\\') {
            return Some(Cow::Borrowed(written));
        }
        let mut text = String::with_capacity(written.len());
        let mut rest = written;
        while let Some((plain, escape)) = rest.split_once('\\') {
            text.push_str(plain);
            rest = self.resolve_one(escape, &mut text)?;
        }
        text.push_str(rest);
        Some(Cow::Owned(text))
    }

    /// Adds the meaning of the escape whose backslash is before `rest`, and returns what follows it.
    fn resolve_one<'a>(self, mut rest: &'a str, text: &mut String) -> Option<&'a str> {
        while let Some((code, after)) = split_code_point(rest).filter(|_| self.has('u')) {
            let c = char::from_u32(code)?;
            if c != '\\' {
                text.push(c);
                return Some(after);
            }
            // Puppet resolves `\u` first, so a backslash from it starts another escape. One at the
            // end of a quoted string is spent on the quote.
            if after.is_empty() && self.has('"') {
                return Some(after);
            }
            rest = after;
        }
        let mut characters = if rest.starts_with("\r\n") { rest.get(1..)? } else { rest }.chars();
        match characters.next().filter(|&c| self.has(c) && c != 'u') {
            Some('\n') => {}
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('s') => text.push(' '),
            Some('t') => text.push('\t'),
            Some(itself) => text.push(itself),
            None => {
                text.push('\\');
                return Some(rest);
            }
        }
        Some(characters.as_str())
    }
}

/// Reads `u00e9` or `u{1f600}` from the start of `text`.
fn split_code_point(text: &str) -> Option<(u32, &str)> {
    let text = text.strip_prefix('u')?;
    let (digits, rest) = match text.strip_prefix('{') {
        Some(inside) => {
            let (digits, rest) = split_run(inside, |byte| byte.is_ascii_hexdigit());
            (digits, rest.strip_prefix('}')?)
        }
        None => text.split_at_checked(4)?,
    };
    if digits.len() > 6 || digits.starts_with('+') {
        return None;
    }
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}
