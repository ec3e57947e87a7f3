//! Arrays, hashes, and the lists of arguments and keys.

use super::term::{Shape, Term};
use super::{Parser, Result};
use crate::ast::{Expression, ExpressionKind, Span};
use crate::token::{Keyword, Kind};

/// The lists in brackets, whose rules differ slightly.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum List {
    Array,
    Arguments,
    MethodArguments,
    Keys,
    /// The keys of the type of a parameter or of a result.
    SignatureKeys,
}

impl List {
    fn closing(self) -> (Kind, &'static str) {
        match self {
            Self::Arguments | Self::MethodArguments => (Kind::RightParenthesis, "`,` or `)`"),
            Self::Array | Self::Keys | Self::SignatureKeys => (Kind::RightBracket, "`,` or `]`"),
        }
    }

    fn can_be_empty(self) -> bool {
        !matches!(self, Self::Keys | Self::SignatureKeys)
    }

    fn can_end_with_comma(self) -> bool {
        !matches!(self, Self::MethodArguments | Self::SignatureKeys)
    }

    /// Whether an item can have this shape without being the key of a pair.
    fn takes(self, shape: Shape) -> bool {
        match shape {
            Shape::Keyword => self == Self::Array,
            Shape::Statement => !matches!(self, Self::Keys | Self::SignatureKeys),
            _ => true,
        }
    }
}

impl Parser<'_> {
    pub(super) fn array(&mut self) -> Result<Term> {
        let span = self.here();
        let items = self.list(List::Array)?;
        Ok(Term::pure(ExpressionKind::Array(items), self.since(span)))
    }

    /// Reads a list with its brackets. Neighbouring `key => value` pairs in it make one hash.
    pub(super) fn list(&mut self, list: List) -> Result<Vec<Expression>> {
        let (closing, expected) = list.closing();
        let opening = self.token.start;
        self.skip();
        let mut items: Vec<Expression> = Vec::new();
        let mut follows_pair = false;
        let mut can_end = list.can_be_empty();
        while !(can_end && self.is_at(closing)) {
            if self.is_at(closing) && !items.is_empty() {
                let hint = "remove the `,`, which cannot end this kind of list";
                return Err(self.unexpected_with_hint("a value", hint));
            }
            let item = self.entry()?;
            let is_pair = self.is_at(Kind::FatArrow) || !list.takes(item.shape);
            if is_pair {
                let span = Span { start: item.span.start, ..self.here() };
                let pair = self.pair(item)?;
                match items.last_mut().filter(|_| follows_pair) {
                    Some(Expression { kind: ExpressionKind::Hash(pairs), span }) => {
                        pairs.push(pair);
                        span.end = self.end;
                    }
                    _ => {
                        let kind = ExpressionKind::Hash(vec![pair]);
                        items.push(Expression { kind, span: self.since(span) });
                    }
                }
            } else {
                items.push(if list == List::Array { self.value(item) } else { item.expression });
            }
            if !self.accept(Kind::Comma) {
                break;
            }
            (follows_pair, can_end) = (is_pair, list.can_end_with_comma());
        }
        self.close(closing, opening, expected)?;
        items.shrink_to_fit();
        Ok(items)
    }

    pub(super) fn hash(&mut self) -> Result<Term> {
        let opening = self.advance();
        if self.accept(Kind::RightBrace) {
            return Ok(Term::pure(ExpressionKind::Hash(Vec::new()), self.since(opening)));
        }
        let key = self.entry()?;
        self.rest_of_hash(opening, key)
    }

    pub(super) fn rest_of_hash(&mut self, opening: Span, first_key: Term) -> Result<Term> {
        let mut pairs = vec![self.pair(first_key)?];
        while self.accept(Kind::Comma) && !self.is_at(Kind::RightBrace) {
            let key = self.entry()?;
            pairs.push(self.pair(key)?);
        }
        self.close(Kind::RightBrace, opening.start, "`,` or `}`")?;
        Ok(Term::pure(ExpressionKind::Hash(pairs), self.since(opening)))
    }

    fn pair(&mut self, key: Term) -> Result<(Expression, Expression)> {
        if !self.accept(Kind::FatArrow) {
            return Err(self.missing_arrow());
        }
        let value = self.entry()?;
        Ok((self.value(key), self.value(value)))
    }

    /// Reads an item, a key or a value. There `type` and `function` can be strings.
    pub(super) fn entry(&mut self) -> Result<Term> {
        let is_string = match self.token.kind {
            Kind::Keyword(Keyword::Type) => {
                !matches!(self.next_kind(), Kind::TypeName | Kind::LeftParenthesis)
            }
            Kind::Keyword(Keyword::Function) => {
                !matches!(self.next_kind(), Kind::Name | Kind::BareString | Kind::TypeName)
            }
            _ => false,
        };
        if is_string {
            return Ok(Term { shape: Shape::Keyword, ..self.literal(ExpressionKind::String) });
        }
        self.assignment()
    }
}
