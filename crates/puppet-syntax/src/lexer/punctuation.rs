//! Operators, brackets and regular expressions.

use std::borrow::Cow;

use super::Lexer;
use crate::ast::{Arrow, Operator};
use crate::characters::is_blank;
use crate::token::Kind;

impl Lexer<'_> {
    pub(super) fn punctuation(&mut self) {
        let (kind, length) = match self.rest().as_bytes() {
            [b',', ..] => (Kind::Comma, 1),
            [b'.', ..] => (Kind::Dot, 1),
            [b':', ..] => (Kind::Colon, 1),
            [b';', ..] => (Kind::Semicolon, 1),
            [b'?', ..] => (Kind::Question, 1),
            [b'(', ..] if self.is_first_on_line() => (Kind::LeadingParenthesis, 1),
            [b'(', ..] => (Kind::LeftParenthesis, 1),
            [b')', ..] => (Kind::RightParenthesis, 1),
            [b'[', ..] if self.follows_space() => (Kind::SpacedBracket, 1),
            [b'[', ..] => (Kind::LeftBracket, 1),
            [b']', ..] => (Kind::RightBracket, 1),
            [b'=', b'>', ..] => (Kind::FatArrow, 2),
            [b'=', b'=', ..] => (Kind::Operator(Operator::Equal), 2),
            [b'=', b'~', ..] => (Kind::Operator(Operator::Match), 2),
            [b'=', ..] => (Kind::Equals, 1),
            [b'!', b'=', ..] => (Kind::Operator(Operator::NotEqual), 2),
            [b'!', b'~', ..] => (Kind::Operator(Operator::NoMatch), 2),
            [b'!', ..] => (Kind::Not, 1),
            [b'+' | b'-', b'=', ..] => (Kind::CompoundEquals, 2),
            [b'+', b'>', ..] => (Kind::PlusArrow, 2),
            [b'+', ..] => (Kind::Operator(Operator::Add), 1),
            [b'-', b'>', ..] => (Kind::Arrow(Arrow::Before), 2),
            [b'-', ..] => (Kind::Operator(Operator::Subtract), 1),
            [b'~', b'>', ..] => (Kind::Arrow(Arrow::Notify), 2),
            [b'*', ..] => (Kind::Operator(Operator::Multiply), 1),
            [b'%', ..] => (Kind::Operator(Operator::Modulo), 1),
            [b'<', b'<', b'|', ..] => (Kind::LeftExportedQuery, 3),
            [b'<', b'<', ..] => (Kind::Operator(Operator::ShiftLeft), 2),
            [b'<', b'|', ..] => (Kind::LeftQuery, 2),
            [b'<', b'=', ..] => (Kind::Operator(Operator::LessOrEqual), 2),
            [b'<', b'-', ..] => (Kind::Arrow(Arrow::Require), 2),
            [b'<', b'~', ..] => (Kind::Arrow(Arrow::Subscribe), 2),
            [b'<', ..] => (Kind::Operator(Operator::Less), 1),
            [b'>', b'>', ..] => (Kind::Operator(Operator::ShiftRight), 2),
            [b'>', b'=', ..] => (Kind::Operator(Operator::GreaterOrEqual), 2),
            [b'>', ..] => (Kind::Operator(Operator::Greater), 1),
            [b'|', b'>', b'>', ..] => (Kind::RightExportedQuery, 3),
            [b'|', b'>', ..] => (Kind::RightQuery, 2),
            [b'|', ..] => (Kind::Pipe, 1),
            [b'@', b'@', ..] => (Kind::DoubleAt, 2),
            [b'@', ..] => (Kind::At, 1),
            _ => return self.other_character(),
        };
        self.take(kind, length);
    }

    fn other_character(&mut self) {
        match self.rest().chars().next() {
            Some(c) if is_blank(c) => self.offset += c.len_utf8(),
            other => self.take(Kind::Unknown, other.map_or(1, char::len_utf8)),
        }
    }

    fn follows_space(&self) -> bool {
        let before = self.between(0, self.offset).chars().next_back();
        before.is_none_or(|c| is_blank(c) || c == '\r' || c == '\n')
    }

    /// A `/` starts a regular expression if no value is before it and another `/` comes later, on
    /// any line.
    pub(super) fn regex_or_division(&mut self) {
        let start = self.offset;
        if !self.previous.ends_value() && !self.lacks_regex_end {
            if let Some(end) = self.find_unescaped(start + 1, |byte| byte == b'/') {
                let source = self.between(start + 1, end);
                let source = if source.contains('/') {
                    Cow::Owned(source.replace("\\/", "/"))
                } else {
                    Cow::Borrowed(source)
                };
                self.offset = end + 1;
                return self.push(Kind::Regex, start, source);
            }
            self.lacks_regex_end = true;
        }
        self.take(Kind::Operator(Operator::Divide), 1);
    }
}
