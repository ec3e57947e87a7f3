//! Heredocs: `@("TAG":syntax/escapes)`, and the lines from the next one up to the tag.
//!
//! A second lexer reads the text once its margin is removed. Its tokens come straight after the
//! `@(…)`, and the first lexer skips those lines when it gets to them.

use std::borrow::Cow;

use super::escapes::Escapes;
use super::strings::Quoting;
use super::{Failure, Lexed, Lexer, fail};
use crate::characters::{is_blank, is_word};
use crate::token::{Kind, Token};

/// What stands between `@(` and `)`.
struct Opening<'a> {
    tag: &'a str,
    syntax: &'a str,
    quoting: Quoting,
}

/// The line that ends a heredoc, such as `  |- TAG`.
struct Closing<'a> {
    margin: &'a str,
    trims_last_break: bool,
}

/// A heredoc's text without its margin.
struct Body {
    text: String,
    /// Where each line starts in `text`, and where that is in the file.
    line_starts: Vec<(usize, usize)>,
}

impl<'a> Lexer<'a> {
    pub(super) fn heredoc(&mut self) -> Lexed {
        let start = self.offset;
        let Some((inside, _)) = self.after(start + 2).split_once(')') else {
            return fail(start, "this heredoc's `@(` is never closed", "write it like `@(END)`");
        };
        if self.is_in_heredoc {
            let message = "heredocs inside the `${…}` of another are not supported";
            return fail(start, message, "put the inner one in a variable");
        }
        self.offset = start + inside.len() + 3;
        let opening = Opening::parse(inside, self.offset - 1)?;
        self.push(Kind::Heredoc, start, opening.syntax);
        let first_line = match self.take_end_of_heredocs()? {
            Some(offset) => offset,
            None => self.line_end(self.offset) + 1,
        };
        let mut end = first_line;
        for line in self.after(first_line).split_inclusive('\n') {
            if let Some(closing) = Closing::parse(line, opening.tag) {
                self.after_heredocs = Some(end + line.len());
                let body = Body::new(self.between(first_line, end), first_line, &closing);
                return self.heredoc_body(&body, opening.quoting);
            }
            end += line.len();
        }
        let hint = "end it with a line that has only the tag from its `@(…)`";
        fail(first_line.min(self.text.len()), "this heredoc is never closed", hint)
    }

    fn heredoc_body(&mut self, body: &Body, quoting: Quoting) -> Lexed {
        let mut inner = Lexer { is_in_heredoc: true, ..Lexer::new(&body.text) };
        if let Err(Failure { offset, error }) =
            inner.string(quoting, Some(0)).and_then(|()| inner.run())
        {
            return Err(Failure { offset: body.offset_in_file(offset), error });
        }
        let in_file = |offset: u32| body.offset_in_file(offset as usize) as u32;
        self.tokens.extend(inner.tokens.into_iter().map(|token| Token {
            kind: token.kind,
            start: in_file(token.start),
            end: in_file(token.end),
            text: Cow::Owned(token.text.into_owned()),
        }));
        self.previous = Kind::String;
        Ok(())
    }

    /// Returns the offset after the heredocs that this line has opened so far.
    pub(super) fn take_end_of_heredocs(&mut self) -> Lexed<Option<usize>> {
        match self.after_heredocs.take() {
            Some(end) if end < self.offset => {
                let message = "a string or comment that ends here runs through a heredoc's text";
                fail(self.offset, message, "end it on the line of the heredoc's `@(…)`")
            }
            end => Ok(end),
        }
    }
}

impl<'a> Opening<'a> {
    /// An error points at `offset`.
    fn parse(inside: &'a str, offset: usize) -> Lexed<Self> {
        let (named, letters) = split_at_first(inside, '/');
        let (tag, syntax) = split_at_first(named, ':');
        let syntax = syntax.map(|syntax| syntax.trim_matches(is_blank));
        let is_one_line = !tag.contains(['\r', '\n']);
        let tag = trim(tag);
        let quoted = tag.strip_prefix('"').and_then(|tag| tag.strip_suffix('"'));
        let tag = quoted.map_or(tag, trim);
        if !is_one_line || tag.is_empty() || !syntax.is_none_or(is_syntax_name) {
            let hint = "write it like `@(END)`, or in full like `@(\"END\":json/tn)`";
            return fail(offset, "this is not a valid start of a heredoc", hint);
        }
        let Some(escapes) = letters.map_or(Some(Escapes::NONE), escapes) else {
            let hint =
                "after the `/`, write each of `t`, `r`, `n`, `s`, `u`, `L` and `$` at most once";
            return fail(offset, "this heredoc's list of escapes is not valid", hint);
        };
        let quoting = Quoting::Heredoc { escapes, interpolates: quoted.is_some() };
        Ok(Self { tag, syntax: syntax.unwrap_or_default(), quoting })
    }
}

fn split_at_first(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn trim(tag: &str) -> &str {
    tag.trim_matches([' ', '\t', '\x0b', '\x0c', '\0'])
}

fn is_syntax_name(name: &str) -> bool {
    name.len() > 1
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| is_word(byte) || byte == b'+')
}

/// The escapes that these letters turn on. No letter at all stands for every one.
fn escapes(letters: &str) -> Option<Escapes> {
    let letters = Some(letters.trim_end_matches(is_blank)).filter(|letters| !letters.is_empty());
    letters.unwrap_or("trnsuL$").bytes().try_fold(Escapes::NONE.with(b"\\"), |escapes, letter| {
        let escaped = match letter {
            b'L' => b'\n',
            b't' | b'r' | b'n' | b's' | b'u' | b'$' => letter,
            _ => return None,
        };
        if escapes.has(escaped.into()) { None } else { Some(escapes.with(&[escaped])) }
    })
}

impl<'a> Closing<'a> {
    /// As in Puppet, any line that ends with the tag closes the heredoc, whatever it starts with.
    fn parse(line: &'a str, tag: &str) -> Option<Self> {
        let line = without_last(without_last(line, '\n'), '\r');
        let marks = line.trim_end_matches(is_blank).strip_suffix(tag)?.trim_end_matches(is_blank);
        let before_bar = without_last(marks, '-').trim_end_matches(is_blank).strip_suffix('|');
        let margin = before_bar.and_then(|text| text.get(text.trim_end_matches(is_blank).len()..));
        Some(Self { margin: margin.unwrap_or_default(), trims_last_break: marks.ends_with('-') })
    }
}

fn without_last(text: &str, last: char) -> &str {
    text.strip_suffix(last).unwrap_or(text)
}

impl Body {
    /// `lines` start at `offset` in the file. One that does not start with the whole margin keeps
    /// all its white space.
    fn new(lines: &str, mut offset: usize, closing: &Closing) -> Self {
        let mut text = String::with_capacity(lines.len());
        let mut line_starts = vec![(0, offset)];
        for line in lines.split_inclusive('\n') {
            let kept = line.strip_prefix(closing.margin).unwrap_or(line);
            offset += line.len();
            line_starts.push((text.len(), offset - kept.len()));
            text.push_str(kept);
        }
        if closing.trims_last_break {
            text.truncate(without_last(without_last(&text, '\n'), '\r').len());
        }
        Self { text, line_starts }
    }

    fn offset_in_file(&self, offset: usize) -> usize {
        let lines = self.line_starts.partition_point(|&(in_text, _)| in_text <= offset);
        let line = self.line_starts.get(lines.saturating_sub(1));
        line.map_or(offset, |(in_text, in_file)| in_file + (offset - in_text))
    }
}
