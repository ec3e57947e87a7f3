//! The part of a pattern that is still to be read, and the escapes that stand for one character.

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
    /// Whether the next code point is a further one of `\u{61 62}`.
    in_code_points: bool,
}

pub(super) fn invalid(cause: &str) -> Error {
    Error::new("RegexpError", format!("the regular expression is not valid: {cause}"))
}

impl<'a> Cursor<'a> {
    pub fn new(rest: &'a str) -> Self {
        Self { rest, in_code_points: false }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Passes `word`, if it comes next.
    pub fn take(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|after| self.rest = after).is_some()
    }

    /// Gives the text before the next `end`, and passes both.
    pub fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    /// Reads from one to `most` digits. A number too large for any use is `u32::MAX`.
    pub fn number(&mut self, base: u32, most: usize) -> Option<u32> {
        let length = self.rest.chars().take(most).take_while(|it| it.is_digit(base)).count();
        let (digits, after) = self.rest.split_at(length);
        self.rest = after;
        (length > 0).then(|| u32::from_str_radix(digits, base).unwrap_or(u32::MAX))
    }

    /// The next character of a `\u{61 62}` that has been started.
    pub fn further_code_point(&mut self) -> Result<Option<char>> {
        if self.in_code_points { self.braced_code_point().map(Some) } else { Ok(None) }
    }

    fn braced_code_point(&mut self) -> Result<char> {
        self.rest = self.rest.trim_ascii_start();
        let before = self.rest.len();
        let code = self.number(16, usize::MAX).filter(|_| before - self.rest.len() <= 6);
        self.rest = self.rest.trim_ascii_start();
        self.in_code_points = !self.take("}");
        code.and_then(char::from_u32).ok_or_else(bad_escape)
    }

    /// Reads the escape after a backslash. One that has no meaning stands for its own letter.
    pub fn escaped_character(&mut self) -> Result<char> {
        if self.take("u{") {
            return self.braced_code_point();
        }
        if self.take("u") {
            let before = self.rest.len();
            let code = self.number(16, 4).filter(|_| before - self.rest.len() == 4);
            return code.and_then(char::from_u32).ok_or_else(bad_escape);
        }
        if let Some(byte) = self.escaped_byte()? {
            return self.character_from(byte);
        }
        if self.rest.starts_with('M') {
            return Err(Error::unsupported("`\\M-` in a regular expression"));
        }
        if self.take("c") || self.take("C-") {
            return match self.next() {
                Some('\\' | '?') => Err(Error::unsupported("this `\\c` in a regular expression")),
                Some(letter) if letter.is_ascii() => Ok(char::from(letter as u8 & 0x1f)),
                _ => Err(bad_escape()),
            };
        }
        Ok(match self.next().ok_or_else(bad_escape)? {
            'C' => return Err(bad_escape()),
            'a' => '\x07',
            't' => '\t',
            'n' => '\n',
            'v' => '\x0b',
            'f' => '\x0c',
            'r' => '\r',
            'e' => '\x1b',
            other => other,
        })
    }

    fn escaped_byte(&mut self) -> Result<Option<u8>> {
        let code = if self.take("x") {
            Some(self.number(16, 2).ok_or_else(bad_escape)?)
        } else {
            self.number(8, 3)
        };
        code.map(|code| u8::try_from(code).map_err(|_| bad_escape())).transpose()
    }

    /// A byte beyond ASCII must be followed by escapes for the rest of its character.
    fn character_from(&mut self, first: u8) -> Result<char> {
        let mut bytes = vec![first];
        while bytes.len() < first.leading_ones() as usize && self.take("\\") {
            bytes.push(self.escaped_byte()?.ok_or_else(bad_escape)?);
        }
        str::from_utf8(&bytes).ok().and_then(|text| text.chars().next()).ok_or_else(bad_escape)
    }
}

fn bad_escape() -> Error {
    invalid("an escape is incomplete, or is not a character of UTF-8")
}
