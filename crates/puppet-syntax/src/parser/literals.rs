//! Variables, numbers, strings and heredocs, and what a template prints.

use super::operators::Strength;
use super::statements::Level;
use super::term::{Shape, Term};
use super::{FixedHeredoc, Parser, Result};
use crate::ast::{Expression, ExpressionKind};
use crate::names::is_variable_name;
use crate::number::{Number, parse_number};
use crate::token::Kind;

impl Parser<'_> {
    /// Makes an expression of the current token's text.
    pub(super) fn literal(&mut self, kind: fn(String) -> ExpressionKind) -> Term {
        let span = self.here();
        Term::pure(kind(self.take_text()), span)
    }

    pub(super) fn variable(&mut self) -> Term {
        if !is_variable_name(&self.token.text) {
            let hint = "a name starts with a lower-case letter or `_`, and has only letters, digits \
                and `_`; in a string, write a plain `$` as `\\$`";
            self.refuse(self.here(), "this is not a valid name for a variable", hint);
        }
        self.literal(ExpressionKind::Variable)
    }

    pub(super) fn number(&mut self) -> Term {
        let kind = match parse_number(&self.token.text) {
            Some(Number::Integer(integer)) => ExpressionKind::Integer(integer),
            Some(Number::Float(float)) => ExpressionKind::Float(float),
            None => {
                let hint = "a number must fit in 64 bits, and a zero cannot have an exponent";
                self.refuse(self.here(), "this number is out of range", hint);
                ExpressionKind::Undef
            }
        };
        Term::pure(kind, self.advance())
    }

    pub(super) fn interpolated(&mut self) -> Result<Term> {
        let span = self.here();
        let mut parts = Vec::new();
        loop {
            let is_last = self.is_at(Kind::StringEnd);
            if self.token.text.is_empty() {
                self.skip();
            } else {
                parts.push(self.literal(ExpressionKind::String).expression);
            }
            if is_last {
                return Ok(Term::pure(ExpressionKind::Interpolated(parts), self.since(span)));
            }
            let part = self.assignment()?;
            parts.push(self.value(part));
            if !matches!(self.token.kind, Kind::StringMiddle | Kind::StringEnd) {
                return Err(self.unexpected("the `}` of the `${…}`"));
            }
        }
    }

    pub(super) fn heredoc(&mut self) -> Result<Term> {
        let span = self.here();
        let syntax = self.take_text();
        let text = if self.is_at(Kind::StringStart) {
            self.interpolated()?.expression
        } else {
            self.literal(ExpressionKind::String).expression
        };
        if syntax.is_empty() {
            return Ok(Term::pure(text.kind, self.since(span)));
        }
        if let ExpressionKind::String(fixed) = &text.kind {
            let position = self.source.position(text.span);
            self.heredocs.push(FixedHeredoc {
                syntax: syntax.clone(),
                text: fixed.clone(),
                position,
            });
        }
        Ok(Term::pure(ExpressionKind::Heredoc { syntax, text: Box::new(text) }, self.since(span)))
    }

    /// Reads `<%= … %>`.
    pub(super) fn render(&mut self) -> Result<Term> {
        let span = self.advance();
        let printed = if self.is_at(Kind::LeftBrace) && self.next_kind() != Kind::RightBrace {
            self.nested(Self::hash_or_block)?
        } else {
            self.expression()?
        };
        if !self.accept(Kind::RenderEnd) {
            let hint = "`<%=` prints one expression; statements go in `<% … %>`";
            return Err(self.unexpected_with_hint("`%>`", hint));
        }
        Ok(Term::effect(ExpressionKind::Render(Box::new(self.value(printed))), self.since(span)))
    }

    /// A `{` after `<%=` starts a hash, or statements of which the last is printed. The tree has
    /// those as the body of an `if true`.
    fn hash_or_block(&mut self) -> Result<Term> {
        let opening = self.advance();
        let first = self.entry()?;
        if self.is_at(Kind::FatArrow) || first.shape == Shape::Keyword {
            let hash = self.rest_of_hash(opening, first)?;
            return self.operators(hash, Strength::None);
        }
        let then = self.statements(Level::Inner, Some(first))?.block;
        self.close(Kind::RightBrace, opening.start, "a statement or `}`")?;
        let condition = Box::new(Expression { kind: ExpressionKind::Boolean(true), span: opening });
        let kind = ExpressionKind::If { condition, then, otherwise: Vec::new() };
        Ok(Term::effect(kind, self.since(opening)))
    }
}
