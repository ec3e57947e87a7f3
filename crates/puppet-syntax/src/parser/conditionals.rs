//! `if`, `unless`, `case` and selectors.

use super::statements::{Level, Statements};
use super::term::Term;
use super::{Parser, Result};
use crate::ast::{Block, CaseBranch, Expression, ExpressionKind};
use crate::token::{Keyword, Kind};

type Conditional = fn(Box<Expression>, Block, Block) -> ExpressionKind;

impl Parser<'_> {
    /// Reads an `if` or an `elsif`, with all its further branches.
    pub(super) fn if_expression(&mut self) -> Result<Term> {
        let kind: Conditional =
            |condition, then, otherwise| ExpressionKind::If { condition, then, otherwise };
        self.conditional(kind, |parser| {
            if !parser.is_at(Kind::Keyword(Keyword::Elsif)) {
                return parser.else_block();
            }
            let Term { expression, has_effect, .. } = parser.nested(Self::if_expression)?;
            Ok(Statements { block: vec![expression], has_effect, final_value: None })
        })
    }

    pub(super) fn unless_expression(&mut self) -> Result<Term> {
        let kind: Conditional =
            |condition, then, otherwise| ExpressionKind::Unless { condition, then, otherwise };
        self.conditional(kind, Self::else_block)
    }

    fn conditional(
        &mut self,
        kind: Conditional,
        read_otherwise: fn(&mut Self) -> Result<Statements>,
    ) -> Result<Term> {
        let span = self.advance();
        let condition = self.expression()?;
        if self.is_at(Kind::Equals) {
            return Err(self.unexpected_with_hint("`{`", "write `==` to compare"));
        }
        let then = self.block(Level::Inner)?;
        let otherwise = read_otherwise(self)?;
        let has_effect = condition.has_effect || then.has_effect || otherwise.has_effect;
        let kind = kind(Box::new(self.value(condition)), then.block, otherwise.block);
        Ok(Term { has_effect, ..Term::pure(kind, self.since(span)) })
    }

    fn else_block(&mut self) -> Result<Statements> {
        if !self.accept(Kind::Keyword(Keyword::Else)) {
            return Ok(Statements::default());
        }
        if self.is_at(Kind::Keyword(Keyword::If)) {
            return Err(self.unexpected_with_hint("`{`", "write `elsif` for `else if`"));
        }
        self.block(Level::Inner)
    }

    pub(super) fn case_expression(&mut self) -> Result<Term> {
        let span = self.advance();
        let subject = self.expression()?;
        let opening = self.token.start;
        self.expect(Kind::LeftBrace, "`{`")?;
        let (mut has_effect, mut has_default) = (subject.has_effect, false);
        let mut branches = Vec::new();
        while branches.is_empty() || self.token.kind.starts_statement() {
            let mut options = Vec::new();
            while options.is_empty() || self.accept(Kind::Comma) {
                let option = self.expression()?;
                self.check_one_default(&option, &mut has_default);
                has_effect |= option.has_effect;
                options.push(self.value(option));
            }
            self.expect(Kind::Colon, "`,` or `:`")?;
            let body = self.block(Level::Inner)?;
            has_effect |= body.has_effect;
            branches.push(CaseBranch { options, body: body.block });
        }
        self.close(Kind::RightBrace, opening, "another case or `}`")?;
        let kind = ExpressionKind::Case { subject: Box::new(self.value(subject)), branches };
        Ok(Term { has_effect, ..Term::pure(kind, self.since(span)) })
    }

    /// Reads the `? { … }` after `subject`. A single branch needs no braces.
    pub(super) fn selector(&mut self, subject: Term) -> Result<Term> {
        self.skip();
        let opening = self.token.start;
        let has_braces = self.accept(Kind::LeftBrace);
        let mut has_default = false;
        let mut branches = vec![self.selector_branch(&mut has_default)?];
        if has_braces {
            while self.accept(Kind::Comma) && !self.is_at(Kind::RightBrace) {
                branches.push(self.selector_branch(&mut has_default)?);
            }
            self.close(Kind::RightBrace, opening, "`,` or `}`")?;
        }
        let span = self.since(subject.span);
        let subject = Box::new(self.value(subject));
        Ok(Term::pure(ExpressionKind::Selector { subject, branches }, span))
    }

    fn selector_branch(&mut self, has_default: &mut bool) -> Result<(Expression, Expression)> {
        let option = self.expression()?;
        self.check_one_default(&option, has_default);
        if !self.accept(Kind::FatArrow) {
            return Err(self.missing_arrow());
        }
        Ok((self.value(option), self.expression()?.expression))
    }
}
