//! Builds the tree from the tokens. This file has the parser's state, and its moves over the tokens.
//!
//! The static checks are made while parsing, as some depend on what the tree does not keep, such as
//! parentheses. A syntax error ends the parse at once. A failed check is only noted, because Puppet
//! reports a syntax error anywhere in the file before it.

mod calls;
mod checks;
mod collections;
mod conditionals;
mod definitions;
mod errors;
mod literals;
mod nesting;
mod operators;
mod parameters;
mod resources;
mod statements;
mod term;

use std::mem;

use cm_diagnostic::{Diagnostic, FileName, Position};

pub use self::nesting::DEEPEST_NESTING;
use self::nesting::Nesting;
use self::statements::Level;
use crate::ast::{Definition, Expression, Manifest, Span, Template};
use crate::lexer::{self, Tokens};
use crate::source::Source;
use crate::token::{Kind, Token};

type Result<T> = std::result::Result<T, Diagnostic>;

/// A tree, and the heredocs in it whose syntax is yet to be checked.
pub(crate) struct Parsed<T> {
    pub(crate) tree: T,
    pub(crate) heredocs: Vec<FixedHeredoc>,
}

/// A heredoc that names its syntax and interpolates nothing.
pub(crate) struct FixedHeredoc {
    pub(crate) syntax: String,
    pub(crate) text: String,
    pub(crate) position: Position,
}

pub(crate) fn manifest(text: &str, file: FileName) -> Result<Parsed<Manifest>> {
    let mut parser = Parser::new(text, file, lexer::code)?;
    let body = parser.statements(Level::File, None)?.block;
    let mut definitions = mem::take(&mut parser.definitions);
    definitions.sort_by_key(|definition| definition.span.start);
    parser.finish(Manifest { definitions, body }, "a statement")
}

pub(crate) fn template(text: &str, file: FileName) -> Result<Parsed<Template>> {
    let mut parser = Parser::new(text, file, lexer::template)?;
    let parameters = parser.template_parameters()?;
    let body = parser.statements(Level::Inner, None)?.block;
    parser.finish(Template { parameters, body }, "a statement")
}

pub(crate) fn expression(text: &str, file: FileName) -> Result<Parsed<Expression>> {
    let mut parser = Parser::new(text, file, lexer::code)?;
    let expression = parser.assignment()?.expression;
    parser.finish(expression, "the end of the expression")
}

struct Parser<'a> {
    source: Source<'a>,
    /// The token that is to be read next. At the end of the text, it stays the last one.
    token: Token<'a>,
    later_tokens: std::vec::IntoIter<Token<'a>>,
    lexer_failure: Option<Diagnostic>,
    /// The offset after the latest token that was read.
    end: u32,
    nesting: Nesting,
    /// The earliest failed check, with its offset.
    refusal: Option<(u32, Diagnostic)>,
    definitions: Vec<Definition>,
    /// The definitions that are not known to stand where one may.
    misplaced_definitions: Vec<Span>,
    /// The name of the class that is being read.
    namespace: String,
    /// The latest assignment outside any lambda that has ended. A default must have none.
    last_assignment: Option<Span>,
    /// The latest expression in parentheses. The target of an assignment must have none.
    last_parentheses: Option<Span>,
    heredocs: Vec<FixedHeredoc>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, file: FileName, lex: fn(&'a str) -> Tokens<'a>) -> Result<Self> {
        if text.len() >= u32::MAX as usize {
            return Err(Diagnostic::error("the file is larger than 4 GiB").at(file.at(1, 1)));
        }
        if text.starts_with('\u{feff}') {
            let error = Diagnostic::error("the file starts with a byte order mark");
            return Err(error.at(file.at(1, 1)).hint("save it as UTF-8 without one"));
        }
        let Tokens { list, failure } = lex(text);
        let mut parser = Self {
            source: Source::new(text, file),
            token: Token { kind: Kind::End, start: 0, end: 0, text: "".into() },
            later_tokens: list.into_iter(),
            lexer_failure: failure,
            end: 0,
            nesting: Nesting::default(),
            refusal: None,
            definitions: Vec::new(),
            misplaced_definitions: Vec::new(),
            namespace: String::new(),
            last_assignment: None,
            last_parentheses: None,
            heredocs: Vec::new(),
        };
        parser.skip();
        Ok(parser)
    }

    /// `expected` says what could have stood in the place of a token that is left over.
    fn finish<T>(mut self, tree: T, expected: &str) -> Result<Parsed<T>> {
        self.expect(Kind::End, expected)?;
        self.check_places_of_definitions();
        match self.refusal {
            Some((_, error)) => Err(error),
            None => Ok(Parsed { tree, heredocs: self.heredocs }),
        }
    }

    fn is_at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// The kind of the token after the current one.
    fn next_kind(&self) -> Kind {
        self.later_tokens.as_slice().first().map_or(Kind::End, |token| token.kind)
    }

    /// The span of the current token.
    fn here(&self) -> Span {
        self.source.span(self.token.start, self.token.end)
    }

    /// Extends `span` over all that has been read since.
    fn since(&self, span: Span) -> Span {
        Span { end: self.end, ..span }
    }

    fn skip(&mut self) {
        self.end = self.token.end;
        if let Some(next) = self.later_tokens.next() {
            self.token = next;
        }
    }

    /// Reads the current token, and returns its span.
    fn advance(&mut self) -> Span {
        let span = self.here();
        self.skip();
        span
    }

    /// Reads the current token, and returns its text.
    fn take_text(&mut self) -> String {
        let text = mem::take(&mut self.token.text).into_owned();
        self.skip();
        text
    }

    /// Reads the current token if it is of this kind.
    fn accept(&mut self, kind: Kind) -> bool {
        let is_there = self.is_at(kind);
        if is_there {
            self.skip();
        }
        is_there
    }

    fn expect(&mut self, kind: Kind, expected: &str) -> Result<()> {
        if self.accept(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Reads the token that closes the bracket at the offset `opening`.
    fn close(&mut self, kind: Kind, opening: u32, expected: &str) -> Result<()> {
        if self.accept(kind) { Ok(()) } else { Err(self.unclosed(opening, expected)) }
    }
}
