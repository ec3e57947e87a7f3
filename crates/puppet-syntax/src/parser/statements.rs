//! Blocks, calls without parentheses, assignments and relationships.

use super::term::{Shape, Term};
use super::{Parser, Result};
use crate::ast::{Block, Call, Expression, ExpressionKind, Span};
use crate::names::is_statement_function;
use crate::token::Kind;

/// What a block is the body of, which decides the definitions that it can hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    File,
    Class,
    Inner,
}

#[derive(Default)]
pub(super) struct Statements {
    pub(super) block: Block,
    pub(super) has_effect: bool,
    /// The last statement, if it only gives a value.
    pub(super) final_value: Option<Span>,
}

impl Parser<'_> {
    /// Reads statements in braces.
    pub(super) fn block(&mut self, level: Level) -> Result<Statements> {
        let opening = self.token.start;
        self.expect(Kind::LeftBrace, "`{`")?;
        let statements = self.statements(level, None)?;
        self.close(Kind::RightBrace, opening, "a statement or `}`")?;
        Ok(statements)
    }

    /// Reads statements for as long as there are any. `first` is one that has already been read.
    pub(super) fn statements(
        &mut self,
        level: Level,
        mut first: Option<Term>,
    ) -> Result<Statements> {
        let mut statements = Statements::default();
        // A statement is held back, since the next may turn out to be its argument.
        let mut held: Option<Term> = None;
        let mut stray_comma = None;
        loop {
            let statement = match first.take() {
                Some(first) => first,
                None if self.token.kind.starts_statement() => self.assignment()?,
                None if held.is_some() && self.accept(Kind::Semicolon) => self.assignment()?,
                None => break,
            };
            if let Some(name) = held.as_ref().filter(|held| is_function(held)) {
                let arguments = self.rest_of_list(statement)?;
                held = Some(self.statement_call(name, arguments));
            } else if self.is_at(Kind::Comma) {
                stray_comma.get_or_insert(self.here());
                self.rest_of_list(statement)?;
                held = Some(Term::effect(ExpressionKind::Undef, self.here()));
            } else {
                self.check_statement(&statement, level)?;
                if let Some(previous) = held.replace(statement) {
                    self.check_has_effect(&previous);
                    statements.push(previous);
                }
            }
        }
        if let Some(comma) = stray_comma.filter(|_| !self.is_at(Kind::Failure)) {
            let hint = "remove it, or put parentheses around a function's arguments";
            return Err(self.error(comma, "a `,` cannot stand between statements").hint(hint));
        }
        if let Some(last) = held {
            statements.final_value = if last.has_effect { None } else { Some(last.span) };
            statements.push(last);
        }
        Ok(statements)
    }

    /// Returns `first` and the expressions that follow it after commas.
    fn rest_of_list(&mut self, first: Term) -> Result<Vec<Expression>> {
        let mut list = vec![first.expression];
        while self.accept(Kind::Comma) {
            list.push(self.assignment()?.expression);
        }
        Ok(list)
    }

    pub(super) fn statement_call(&self, function: &Term, arguments: Vec<Expression>) -> Term {
        let name = function.word().unwrap_or_default().to_owned();
        let call = Call { name, arguments, lambda: None };
        Term::statement(ExpressionKind::Call(Box::new(call)), self.since(function.span))
    }

    fn check_statement(&mut self, statement: &Term, level: Level) -> Result<()> {
        if statement.word() == Some("plan") && self.is_at(Kind::Name) {
            return Err(self.unsupported(statement.span, "plans"));
        }
        let is_placed_definition = match level {
            Level::File => statement.is_definition(),
            Level::Class => statement.shape == Shape::NestableDefinition,
            Level::Inner => false,
        };
        if is_placed_definition {
            self.misplaced_definitions.pop();
        }
        Ok(())
    }

    fn check_has_effect(&mut self, statement: &Term) {
        if statement.has_effect {
            return;
        }
        let hint = match statement.word() {
            Some("elif" | "elseif") => "write `elsif`",
            Some(_) => "a function's arguments need parentheses, as in `name(…)`",
            None => "its value is never used: assign it, or remove it",
        };
        self.refuse(statement.span, "this statement has no effect", hint);
    }

    /// Reads the widest kind of expression: one that can be an assignment, a relationship or a
    /// resource.
    pub(super) fn assignment(&mut self) -> Result<Term> {
        self.chain(|parser| {
            let left = parser.relationship()?;
            if !matches!(parser.token.kind, Kind::Equals | Kind::CompoundEquals) {
                return Ok(left);
            }
            parser.add_link()?;
            parser.assign_to(left)
        })
    }

    fn assign_to(&mut self, target: Term) -> Result<Term> {
        let operator = Span { start: target.span.start, ..self.here() };
        if self.is_at(Kind::Equals) {
            self.check_target(&target);
        } else {
            let hint = "a variable never changes, so assign the result to a new one";
            self.refuse(operator, "`+=` and `-=` are not part of the language", hint);
        }
        self.skip();
        let value = self.nested(Self::assignment)?;
        let (target, value) = (Box::new(target.expression), Box::new(self.value(value)));
        let span = self.since(operator);
        self.last_assignment = Some(span);
        Ok(Term::statement(ExpressionKind::Assign { target, value }, span))
    }

    fn relationship(&mut self) -> Result<Term> {
        let mut term = self.resource()?;
        while let Kind::Arrow(arrow) = self.token.kind {
            self.add_link()?;
            let span = Span { start: term.span.start, ..self.advance() };
            let right = Box::new(self.nested(Self::resource)?.expression);
            let left = Box::new(term.expression);
            let kind = ExpressionKind::Relationship { arrow, left, right };
            term = Term::statement(kind, self.since(span));
        }
        Ok(term)
    }
}

/// Whether `term` is the name of a function that needs no parentheses.
pub(super) fn is_function(term: &Term) -> bool {
    term.word().is_some_and(is_statement_function)
}

impl Statements {
    fn push(&mut self, statement: Term) {
        self.has_effect |= statement.has_effect;
        if !statement.is_definition() {
            self.block.push(statement.expression);
        }
    }
}
