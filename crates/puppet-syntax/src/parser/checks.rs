//! The static checks on expressions that are already built.

use super::Parser;
use super::term::Term;
use crate::ast::{Attribute, AttributeKind, Expression, ExpressionKind, Operator};
use crate::names::is_match_variable;

impl Parser<'_> {
    /// Returns the expression of a term that must give a value.
    pub(super) fn value(&mut self, term: Term) -> Expression {
        self.check_value(&term);
        term.expression
    }

    pub(super) fn check_value(&mut self, term: &Term) {
        if matches!(term.expression.kind, ExpressionKind::Collect(_)) {
            let hint = "a collector can be a statement, or a side of an arrow such as `->`";
            self.refuse(term.expression.span, "a collector has no value", hint);
        }
    }

    pub(super) fn check_target(&mut self, target: &Term) {
        self.check_assignable(&target.expression);
        if let Some(span) = self.last_parentheses.filter(|span| span.start >= target.span.start) {
            let hint = "write `$a = …`, or `[$a, $b] = …`";
            self.refuse(span, "the target of an assignment cannot have parentheses", hint);
        }
    }

    fn check_assignable(&mut self, target: &Expression) {
        let (message, hint) = match &target.kind {
            ExpressionKind::Array(targets) => {
                return targets.iter().for_each(|target| self.check_assignable(target));
            }
            ExpressionKind::Variable(name) if is_match_variable(name) => (
                "a numbered variable cannot be assigned to",
                "it holds a group of the latest match, so give this one a name",
            ),
            ExpressionKind::Variable(name) if name.contains("::") => (
                "a variable with `::` in its name cannot be assigned to",
                "a variable is set in its own scope, by its short name",
            ),
            ExpressionKind::Variable(_) => return,
            ExpressionKind::Access { .. } => (
                "an element of an array or hash cannot be assigned to",
                "values never change, so make a new one, as in `$b = $a + { 'key' => 1 }`",
            ),
            _ => (
                "only a variable, or an array of variables, can be assigned to",
                "a variable starts with `$`, and a key is followed by `=>`",
            ),
        };
        self.refuse(target.span, message, hint);
    }

    pub(super) fn check_query(&mut self, query: &Expression) {
        match &query.kind {
            ExpressionKind::Binary { operator: Operator::And | Operator::Or, left, right } => {
                self.check_query(left);
                self.check_query(right);
            }
            ExpressionKind::Binary { operator: Operator::Equal | Operator::NotEqual, .. }
            | ExpressionKind::Variable(_)
            | ExpressionKind::Word(_)
            | ExpressionKind::Boolean(_)
            | ExpressionKind::Integer(_)
            | ExpressionKind::Float(_) => {}
            ExpressionKind::String(_) if !self.source.is_heredoc(query.span) => {}
            _ => {
                let hint = "a query compares with `==` and `!=`, and joins with `and` and `or`";
                self.refuse(query.span, "this cannot be part of a collector's query", hint);
            }
        }
    }

    pub(super) fn check_nothing_appends(&mut self, attributes: &[Attribute]) {
        let appends = |attribute: &&Attribute| matches!(attribute.kind, AttributeKind::Append(_));
        if let Some(attribute) = attributes.iter().find(appends) {
            let message = "`+>` can be used only in an override or a collector";
            self.refuse(attribute.span, message, "write `=>`");
        }
    }

    pub(super) fn check_one_splat(&mut self, attributes: &[Attribute]) {
        let is_splat = |attribute: &&Attribute| attribute.kind == AttributeKind::Splat;
        if let Some(second) = attributes.iter().filter(is_splat).nth(1) {
            let hint = "join the hashes with `+`";
            self.refuse(second.span, "a resource can have only one `* =>`", hint);
        }
    }

    /// Checks an option of a `case` or a selector. `has_default` is about the options before it.
    pub(super) fn check_one_default(&mut self, option: &Term, has_default: &mut bool) {
        if matches!(option.bare(), Some(ExpressionKind::Default)) {
            if *has_default {
                self.refuse(option.span, "there is already a `default`", "remove one of them");
            }
            *has_default = true;
        }
    }

    pub(super) fn check_places_of_definitions(&mut self) {
        if let Some(&span) = self.misplaced_definitions.iter().min_by_key(|span| span.start) {
            let hint =
                "move it to the top level; only classes, defines and nodes can be in a class";
            self.refuse(span, "a definition cannot stand here", hint);
        }
    }
}
