//! An expression while it is parsed, with what the checks need to know and the tree does not keep.

use crate::ast::{Expression, ExpressionKind, Span};

pub(super) struct Term {
    pub(super) expression: Expression,
    /// The expression's span, or that of the parentheses around it.
    pub(super) span: Span,
    pub(super) shape: Shape,
    /// Puppet takes the expression to do more than give a value.
    pub(super) has_effect: bool,
}

/// How an expression was written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Plain,
    Parenthesized,
    /// An assignment, a relationship or a resource, which cannot be an index without parentheses.
    Statement,
    /// `type` or `function` as a string, which they can be only in an array or a hash.
    Keyword,
    /// The place of a class, define or node. The definition itself is kept apart.
    NestableDefinition,
    /// The place of a function or a type alias, which cannot stand in a class.
    TopDefinition,
}

impl Term {
    /// An expression that only gives a value.
    pub(super) fn pure(kind: ExpressionKind, span: Span) -> Self {
        Self { expression: Expression { kind, span }, span, shape: Shape::Plain, has_effect: false }
    }

    pub(super) fn effect(kind: ExpressionKind, span: Span) -> Self {
        Self { has_effect: true, ..Self::pure(kind, span) }
    }

    pub(super) fn statement(kind: ExpressionKind, span: Span) -> Self {
        Self { shape: Shape::Statement, ..Self::effect(kind, span) }
    }

    /// The kind of the expression, unless parentheses hide it.
    pub(super) fn bare(&self) -> Option<&ExpressionKind> {
        if self.shape == Shape::Parenthesized { None } else { Some(&self.expression.kind) }
    }

    pub(super) fn word(&self) -> Option<&str> {
        match self.bare() {
            Some(ExpressionKind::Word(word)) => Some(word),
            _ => None,
        }
    }

    pub(super) fn is_definition(&self) -> bool {
        matches!(self.shape, Shape::NestableDefinition | Shape::TopDefinition)
    }
}
