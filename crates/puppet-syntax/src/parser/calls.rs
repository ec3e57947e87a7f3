//! Calls with parentheses or a dot, and their lambdas.

use super::collections::List;
use super::statements::Level;
use super::term::{Shape, Term};
use super::{Parser, Result};
use crate::ast::{Call, Expression, ExpressionKind, Lambda, Span};
use crate::names::relative;
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    /// Reads the `(…)` after `callee`.
    pub(super) fn call(&mut self, callee: Term) -> Result<Term> {
        let span = callee.span;
        let mut arguments = self.list(List::Arguments)?;
        let name = if let Some(name) = callee.word() {
            relative(name).to_owned()
        } else {
            self.check_is_type(&callee);
            arguments.insert(0, callee.expression);
            "new".to_owned()
        };
        self.finish_call(name, arguments, span)
    }

    fn check_is_type(&mut self, callee: &Term) {
        let name = match &callee.expression.kind {
            ExpressionKind::Access { target, .. } => target,
            _ => &callee.expression,
        };
        let has_parentheses =
            callee.shape == Shape::Parenthesized || name.span.start != callee.span.start;
        let hint = match name.kind {
            ExpressionKind::TypeName(_) if !has_parentheses => return,
            ExpressionKind::RenderText(_) => {
                "a template's parameters are written `<%- | $a | -%>`, before any text"
            }
            _ => "a `(` starts a call unless it is the first thing on its line",
        };
        self.refuse(callee.span, "only a function or a type can be called", hint);
    }

    /// Reads the `.name(…)` after `receiver`.
    pub(super) fn method_call(&mut self, receiver: Term) -> Result<Term> {
        let mut place = self.advance();
        if !matches!(self.token.kind, Kind::Name | Kind::Keyword(Keyword::Type)) {
            return Err(self.unexpected("the name of a function"));
        }
        let name = relative(&self.token.text).to_owned();
        self.skip();
        let start = receiver.span.start;
        let mut arguments = vec![receiver.expression];
        if self.is_at(Kind::LeftParenthesis) {
            place = self.here();
            arguments.extend(self.list(List::MethodArguments)?);
        }
        self.finish_call(name, arguments, Span { start, ..place })
    }

    fn finish_call(
        &mut self,
        name: String,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Result<Term> {
        let lambda = if self.is_at(Kind::Pipe) { Some(self.lambda()?) } else { None };
        let call = Call { name, arguments, lambda };
        Ok(Term::effect(ExpressionKind::Call(Box::new(call)), self.since(span)))
    }

    fn lambda(&mut self) -> Result<Lambda> {
        let span = self.here();
        // A lambda's variables are its own, so it may assign even inside a parameter's default.
        let outer_assignment = self.last_assignment;
        let parameters = self.lambda_parameters()?;
        let return_type = self.return_type()?;
        let body = self.block(Level::Inner)?.block;
        self.last_assignment = outer_assignment;
        Ok(Lambda { parameters, return_type, body, span: self.since(span) })
    }
}
