//! Splits a text into tokens. This file has the main loop, white space and comments.
//!
//! A mistake ends the list with a [`Kind::Failure`], which the parser reports only if it gets that
//! far. So the first mistake in the file is the one that is reported, as in Puppet.

mod escapes;
mod heredoc;
mod punctuation;
mod strings;
mod template;
mod words;

use std::borrow::Cow;

use cm_diagnostic::Diagnostic;

use self::strings::Interpolation;
use self::template::Tag;
use crate::characters::is_blank;
use crate::token::{Kind, Token};

/// Parsing is not metered, so this bounds its time and memory.
const MOST_TOKENS: usize = 500_000;

/// The tokens of a text, of which the last is a [`Kind::End`] or a [`Kind::Failure`].
pub(crate) struct Tokens<'a> {
    pub(crate) list: Vec<Token<'a>>,
    /// What the [`Kind::Failure`] stands for.
    pub(crate) failure: Option<Diagnostic>,
}

pub(crate) fn code(text: &str) -> Tokens<'_> {
    let mut lexer = Lexer::new(text);
    let outcome = lexer.run();
    lexer.finish(outcome)
}

pub(crate) fn template(text: &str) -> Tokens<'_> {
    let mut lexer = Lexer::new(text);
    let outcome = lexer.template();
    lexer.finish(outcome)
}

struct Failure {
    offset: usize,
    error: Diagnostic,
}

type Lexed<T = ()> = Result<T, Failure>;

#[cold]
fn fail<T>(offset: usize, message: &str, hint: &str) -> Lexed<T> {
    Err(Failure { offset, error: Diagnostic::error(message).hint(hint) })
}

struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    tokens: Vec<Token<'a>>,
    /// The number of tokens that a failure leaves: a string counts only once it is complete.
    complete: usize,
    /// The kind of the latest token, which decides what a `/` is.
    previous: Kind,
    /// The offset after the latest line break between tokens.
    line_start: usize,
    /// Where the code goes on after this line, if the line has heredocs.
    after_heredocs: Option<usize>,
    /// `text` is that of a heredoc.
    is_in_heredoc: bool,
    /// The open `${`s, with the innermost last.
    interpolations: Vec<Interpolation>,
    /// The open tag of a template.
    tag: Option<Tag>,
    /// A search for the end of a regular expression has failed, and so would any later one.
    lacks_regex_end: bool,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            tokens: Vec::new(),
            complete: 0,
            previous: Kind::End,
            line_start: 0,
            after_heredocs: None,
            is_in_heredoc: false,
            interpolations: Vec::new(),
            tag: None,
            lacks_regex_end: false,
        }
    }

    fn run(&mut self) -> Lexed {
        while let Some(&byte) = self.text.as_bytes().get(self.offset) {
            if self.interpolations.is_empty() {
                self.complete = self.tokens.len();
            }
            if self.tokens.len() > MOST_TOKENS {
                let message = format!("this code has more than {MOST_TOKENS} words and signs");
                return fail(self.offset, &message, "split it, or move its data to Hiera");
            }
            match byte {
                b' ' | b'\t' | b'\r' => self.offset += 1,
                b'\n' => self.line_break()?,
                b'#' => self.offset = self.line_end(self.offset),
                b'a'..=b'z' | b'_' => self.word()?,
                b'A'..=b'Z' => self.type_name()?,
                b'0'..=b'9' => self.number()?,
                b'$' => self.variable(),
                b'\'' => self.single_quoted()?,
                b'"' => self.double_quoted()?,
                b':' if self.is_at("::") => self.absolute_name()?,
                b'/' if self.is_at("/*") => self.block_comment()?,
                b'/' => self.regex_or_division(),
                b'@' if self.is_at("@(") => self.heredoc()?,
                b'{' => self.left_brace(),
                b'}' => self.right_brace()?,
                b'%' if self.tag.is_some() && self.is_at("%>") => self.close_tag("%>")?,
                b'-' if self.tag.is_some() && self.is_at("-%>") => self.close_tag("-%>")?,
                _ => self.punctuation(),
            }
        }
        self.end_interpolations()
    }

    fn finish(mut self, outcome: Lexed) -> Tokens<'a> {
        let (kind, offset, failure) = match outcome {
            Ok(()) => (Kind::End, self.text.trim_end().len(), None),
            Err(Failure { offset, error }) => {
                self.tokens.truncate(self.complete);
                (Kind::Failure, offset, Some(error))
            }
        };
        self.offset = offset;
        self.push(kind, offset, "");
        Tokens { list: self.tokens, failure }
    }

    fn line_break(&mut self) -> Lexed {
        self.offset = self.take_end_of_heredocs()?.unwrap_or(self.offset + 1);
        self.line_start = self.offset;
        Ok(())
    }

    fn block_comment(&mut self) -> Lexed {
        let Some(length) = self.after(self.offset + 2).find("*/") else {
            return fail(self.offset, "this comment is never closed", "end it with `*/`");
        };
        self.offset += length + 4;
        Ok(())
    }

    /// Whether only white space lies between the start of the line and the current character.
    fn is_first_on_line(&self) -> bool {
        let before = self.between(self.line_start, self.offset);
        before.chars().rev().all(|c| is_blank(c) || c == '\r')
    }

    /// The offset of the first line break from `offset` on, or of the end of the text.
    fn line_end(&self, offset: usize) -> usize {
        let length = memchr::memchr(b'\n', self.after(offset).as_bytes());
        length.map_or(self.text.len(), |length| offset + length)
    }

    fn after(&self, offset: usize) -> &'a str {
        self.text.get(offset..).unwrap_or_default()
    }

    fn between(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }

    fn rest(&self) -> &'a str {
        self.after(self.offset)
    }

    fn is_at(&self, text: &str) -> bool {
        self.rest().starts_with(text)
    }

    /// Makes a token of the next `length` bytes.
    fn take(&mut self, kind: Kind, length: usize) {
        let start = self.offset;
        self.offset += length;
        self.push(kind, start, self.between(start, self.offset));
    }

    /// Adds a token that ends at the current offset.
    fn push(&mut self, kind: Kind, start: usize, text: impl Into<Cow<'a, str>>) {
        self.previous = kind;
        let (start, end) = (start as u32, self.offset as u32);
        self.tokens.push(Token { kind, start, end, text: text.into() });
    }
}
