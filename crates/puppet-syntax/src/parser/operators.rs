//! Operands, and the operators before, between and after them.

use super::collections::List;
use super::term::{Shape, Term};
use super::{Parser, Result};
use crate::ast::{Expression, ExpressionKind, Operator, Span};
use crate::token::{Keyword, Kind};

/// How tightly an operator binds. Indexing, calls and collectors bind tighter than all of these.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Strength {
    None,
    Or,
    And,
    Selector,
    Order,
    Equality,
    Shift,
    Sum,
    Product,
    Match,
    In,
    Prefix,
}

fn strength(operator: Operator) -> Strength {
    match operator {
        Operator::Or => Strength::Or,
        Operator::And => Strength::And,
        Operator::Less | Operator::LessOrEqual => Strength::Order,
        Operator::Greater | Operator::GreaterOrEqual => Strength::Order,
        Operator::Equal | Operator::NotEqual => Strength::Equality,
        Operator::ShiftLeft | Operator::ShiftRight => Strength::Shift,
        Operator::Add | Operator::Subtract => Strength::Sum,
        Operator::Multiply | Operator::Divide | Operator::Modulo => Strength::Product,
        Operator::Match | Operator::NoMatch => Strength::Match,
        Operator::In => Strength::In,
    }
}

impl Parser<'_> {
    /// Reads an expression that is no assignment, relationship or resource.
    pub(super) fn expression(&mut self) -> Result<Term> {
        self.operation(Strength::None)
    }

    /// Reads an operand with all the operators that bind tighter than `floor`.
    fn operation(&mut self, floor: Strength) -> Result<Term> {
        self.nested(|parser| {
            let operand = parser.operand()?;
            parser.operators(operand, floor)
        })
    }

    pub(super) fn operators(&mut self, mut left: Term, floor: Strength) -> Result<Term> {
        loop {
            let extend = match self.token.kind {
                Kind::LeftBracket => Self::index,
                Kind::LeftParenthesis => Self::call,
                Kind::Dot => Self::method_call,
                Kind::LeftQuery | Kind::LeftExportedQuery => Self::collector,
                Kind::Question if Strength::Selector > floor => Self::selector,
                Kind::Operator(operator) if strength(operator) > floor => {
                    self.add_link()?;
                    left = self.binary(left, operator)?;
                    continue;
                }
                _ => return Ok(left),
            };
            self.add_link()?;
            left = extend(self, left)?;
        }
    }

    fn binary(&mut self, left: Term, operator: Operator) -> Result<Term> {
        let span = Span { start: left.span.start, ..self.advance() };
        let right = self.operation(strength(operator))?;
        let (left, right) = (Box::new(self.value(left)), Box::new(self.value(right)));
        let term = Term::pure(ExpressionKind::Binary { operator, left, right }, self.since(span));
        // A match sets the numbered variables.
        Ok(Term { has_effect: strength(operator) == Strength::Match, ..term })
    }

    fn index(&mut self, target: Term) -> Result<Term> {
        self.access(target, List::Keys)
    }

    pub(super) fn access(&mut self, target: Term, list: List) -> Result<Term> {
        let keys = self.list(list)?;
        let span = self.since(target.span);
        Ok(Term::pure(ExpressionKind::Access { target: Box::new(target.expression), keys }, span))
    }

    fn operand(&mut self) -> Result<Term> {
        match self.token.kind {
            Kind::Variable => Ok(self.variable()),
            Kind::String | Kind::BareString => Ok(self.literal(ExpressionKind::String)),
            Kind::Name => Ok(self.literal(ExpressionKind::Word)),
            Kind::TypeName => Ok(self.literal(ExpressionKind::TypeName)),
            Kind::Regex => Ok(self.literal(ExpressionKind::Regex)),
            Kind::Number => Ok(self.number()),
            Kind::StringStart => self.interpolated(),
            Kind::Heredoc => self.heredoc(),
            Kind::LeftBracket | Kind::SpacedBracket => self.array(),
            Kind::LeftBrace => self.hash(),
            Kind::LeftParenthesis | Kind::LeadingParenthesis => self.parenthesized(),
            Kind::Not => self.prefix(ExpressionKind::Not),
            Kind::Operator(Operator::Subtract) => self.prefix(ExpressionKind::Negate),
            Kind::Operator(Operator::Multiply) => self.prefix(ExpressionKind::Splat),
            Kind::Keyword(keyword) => self.keyword(keyword),
            Kind::Text => Ok(Term { has_effect: true, ..self.literal(ExpressionKind::RenderText) }),
            Kind::RenderStart => self.render(),
            _ => Err(self.unexpected("a value")),
        }
    }

    fn keyword(&mut self, keyword: Keyword) -> Result<Term> {
        let constant = match keyword {
            Keyword::True => ExpressionKind::Boolean(true),
            Keyword::False => ExpressionKind::Boolean(false),
            Keyword::Undef => ExpressionKind::Undef,
            Keyword::Default => ExpressionKind::Default,
            Keyword::Unused => {
                let message = format!("`{}` is a reserved word", self.token.text);
                self.refuse(self.here(), &message, "put quotes around it");
                ExpressionKind::Undef
            }
            Keyword::If => return self.if_expression(),
            Keyword::Unless => return self.unless_expression(),
            Keyword::Case => return self.case_expression(),
            Keyword::Class => return self.class_definition(),
            Keyword::Define => return self.define_definition(),
            Keyword::Node => return self.node_definition(),
            Keyword::Function => return self.function_definition(),
            Keyword::Type if self.next_kind() == Kind::LeftParenthesis => {
                return Ok(self.literal(ExpressionKind::Word));
            }
            Keyword::Type => return self.type_alias(),
            Keyword::Else | Keyword::Elsif | Keyword::Inherits => {
                return Err(self.unexpected("a value"));
            }
        };
        Ok(Term::pure(constant, self.advance()))
    }

    fn prefix(&mut self, kind: fn(Box<Expression>) -> ExpressionKind) -> Result<Term> {
        let span = self.advance();
        let operand = self.operation(Strength::Prefix)?;
        Ok(Term::pure(kind(Box::new(self.value(operand))), self.since(span)))
    }

    fn parenthesized(&mut self) -> Result<Term> {
        let opening = self.advance();
        let inner = self.assignment()?;
        self.close(Kind::RightParenthesis, opening.start, "`)`")?;
        self.check_value(&inner);
        let span = self.since(opening);
        self.last_parentheses = Some(span);
        Ok(Term { span, shape: Shape::Parenthesized, ..inner })
    }
}
