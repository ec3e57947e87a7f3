//! Quoted strings, and interpolation in them and in heredocs.
//!
//! `"a${b}c"` becomes a `StringStart`, the tokens of `b`, and a `StringEnd`. The main loop reads the
//! code inside `${…}`, and the `}` that closes it brings the lexer back here.

use std::borrow::Cow;

use cm_diagnostic::Diagnostic;

use super::escapes::Escapes;
use super::words::variable_length;
use super::{Failure, Lexed, Lexer, fail};
use crate::token::Kind;

/// How the string that is being read was written.
#[derive(Clone, Copy)]
pub(super) enum Quoting {
    /// The string started with a `"` at this offset.
    Double { start: usize },
    /// The string is the lexer's whole text.
    Heredoc { escapes: Escapes, interpolates: bool },
}

/// An open `${`.
pub(super) struct Interpolation {
    quoting: Quoting,
    /// The index of the first token inside it.
    first_token: usize,
    open_braces: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn single_quoted(&mut self) -> Lexed {
        let start = self.offset;
        let Some(end) = self.find_stop(start + 1, |byte| byte == b'\'') else {
            let hint = "end it with `'`, and write a `'` inside it as `\\'`";
            return fail(start, "this string is never closed", hint);
        };
        let text = self.resolve(Escapes::SINGLE_QUOTED, start + 1, end)?;
        self.offset = end + 1;
        self.push(Kind::String, start, text);
        Ok(())
    }

    pub(super) fn double_quoted(&mut self) -> Lexed {
        let start = self.offset;
        self.offset += 1;
        self.string(Quoting::Double { start }, Some(start))
    }

    /// Reads a string up to its end or its next `${`. `opening` is where the string starts, unless
    /// an interpolation has already been read.
    pub(super) fn string(&mut self, quoting: Quoting, mut opening: Option<usize>) -> Lexed {
        // The text of a string does not count in deciding what a `/` inside `${…}` is.
        let previous = self.previous;
        loop {
            let start = opening.unwrap_or(self.offset);
            let text = self.fixed_text(quoting)?;
            let is_first = opening.take().is_some();
            if !self.is_at("$") {
                self.offset += usize::from(self.is_at("\""));
                self.push(if is_first { Kind::String } else { Kind::StringEnd }, start, text);
                return Ok(());
            }
            self.push(if is_first { Kind::StringStart } else { Kind::StringMiddle }, start, text);
            if self.is_at("${") {
                self.offset += 2;
                self.previous = previous;
                let first_token = self.tokens.len();
                self.interpolations.push(Interpolation { quoting, first_token, open_braces: 0 });
                return Ok(());
            }
            self.variable();
        }
    }

    /// Reads up to the end of the string, or to a `$` that interpolates.
    fn fixed_text(&mut self, quoting: Quoting) -> Lexed<Cow<'a, str>> {
        let start = self.offset;
        loop {
            self.offset = self.next_stop(quoting)?;
            match self.rest().strip_prefix('$') {
                Some(name) if !name.starts_with('{') && variable_length(name) == 0 => {
                    self.offset += 1;
                }
                _ => break,
            }
        }
        let escapes = match quoting {
            Quoting::Double { .. } => Escapes::DOUBLE_QUOTED,
            Quoting::Heredoc { escapes, .. } => escapes,
        };
        self.resolve(escapes, start, self.offset)
    }

    /// The offset of the string's end, or of its next `$` that may interpolate.
    fn next_stop(&self, quoting: Quoting) -> Lexed<usize> {
        let dollar = match quoting {
            Quoting::Double { start } => {
                let stop = self.find_stop(self.offset, |byte| byte == b'"' || byte == b'$');
                return stop.ok_or_else(|| self.unclosed(start));
            }
            Quoting::Heredoc { interpolates: false, .. } => None,
            Quoting::Heredoc { escapes, .. } if escapes.has('$') => {
                self.find_unescaped(self.offset, |byte| byte == b'$')
            }
            Quoting::Heredoc { .. } => self.rest().find('$').map(|length| self.offset + length),
        };
        Ok(dollar.unwrap_or(self.text.len()))
    }

    /// Puppet names the line of the string's last `$`, where that is not its first line.
    #[cold]
    fn unclosed(&self, start: usize) -> Failure {
        let error = Diagnostic::error("this string is never closed").hint(
            "end it with `\"`, close each `${` with `}`, and write a `\"` inside it as `\\\"`",
        );
        let (offset, error) = match self.between(start, self.offset).matches('\n').count() {
            0 => (start, error),
            1 => (self.offset, error.note("it starts on the line above")),
            lines => (self.offset, error.note(format!("it starts {lines} lines above"))),
        };
        Failure { offset, error }
    }

    fn resolve(&self, escapes: Escapes, start: usize, end: usize) -> Lexed<Cow<'a, str>> {
        match escapes.resolve(self.between(start, end)) {
            Some(text) => Ok(text),
            None => {
                let hint = "a code point is at most 10FFFF, and not between D800 and DFFF";
                fail(start, "a `\\u` in this string names no character", hint)
            }
        }
    }

    /// Finds where a part of a quoted string stops. Puppet takes the part's first character as
    /// text if a stop comes straight after it, so that `'''` is a string that holds one quote.
    fn find_stop(&self, start: usize, is_stop: impl Fn(u8) -> bool) -> Option<usize> {
        let stop = self.find_unescaped(start, &is_stop)?;
        if stop > start {
            return Some(stop);
        }
        let next = self.after(start + 1).trim_start_matches("\\\\");
        let stops_again = next.bytes().next().is_some_and(is_stop);
        Some(if stops_again { self.text.len() - next.len() } else { stop })
    }

    /// The offset of the first byte from `offset` on that passes `test`, and that no backslash
    /// escapes.
    pub(super) fn find_unescaped(
        &self,
        mut offset: usize,
        test: impl Fn(u8) -> bool,
    ) -> Option<usize> {
        loop {
            match *self.text.as_bytes().get(offset)? {
                b'\\' => offset += 2,
                byte if test(byte) => return Some(offset),
                _ => offset += 1,
            }
        }
    }

    pub(super) fn left_brace(&mut self) {
        if let Some(innermost) = self.interpolations.last_mut() {
            innermost.open_braces += 1;
        }
        self.take(Kind::LeftBrace, 1);
    }

    pub(super) fn right_brace(&mut self) -> Lexed {
        if let Some(closed) = self.interpolations.pop_if(|innermost| innermost.open_braces == 0) {
            self.offset += 1;
            self.previous = Kind::RightBrace;
            return self.resume_string(&closed);
        }
        if let Some(innermost) = self.interpolations.last_mut() {
            innermost.open_braces -= 1;
        }
        self.take(Kind::RightBrace, 1);
        Ok(())
    }

    /// Handles a `${` that is open at the end of the text. A heredoc allows that, and a quoted
    /// string fails for lack of its quote.
    pub(super) fn end_interpolations(&mut self) -> Lexed {
        match self.interpolations.pop() {
            Some(open) => self.resume_string(&open),
            None => Ok(()),
        }
    }

    /// The first word of a `${…}` is a variable if it stands alone, or before `[` or `.`.
    fn resume_string(&mut self, closed: &Interpolation) -> Lexed {
        if let Some([first, rest @ ..]) = self.tokens.get_mut(closed.first_token..)
            && rest.first().is_none_or(|next| matches!(next.kind, Kind::LeftBracket | Kind::Dot))
        {
            if first.kind.can_be_name() || matches!(first.kind, Kind::BareString | Kind::Number) {
                first.kind = Kind::Variable;
            } else if matches!(first.kind, Kind::Keyword(_)) {
                // Puppet makes a variable of `true` or `false` too, but one without a valid name.
                (first.kind, first.text) = (Kind::Variable, Cow::Borrowed(""));
            }
        }
        self.string(closed.quoting, None)
    }
}
