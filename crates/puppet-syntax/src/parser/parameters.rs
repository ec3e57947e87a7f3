//! The parameters of classes, defines, functions, lambdas and templates, and their types.

use std::collections::HashSet;

use super::collections::List;
use super::{Parser, Result};
use crate::ast::{Expression, ExpressionKind, Operator, Parameter, Span};
use crate::names::is_parameter_name;
use crate::token::Kind;

impl Parser<'_> {
    /// Reads the parameters of a class or a define, if it has any.
    pub(super) fn resource_parameters(&mut self) -> Result<Vec<Parameter>> {
        let parameters = self.function_parameters()?;
        self.check_none_captures(&parameters);
        for Parameter { name, span, .. } in &parameters {
            if name == "name" || name == "title" {
                let message = format!("`${name}` cannot be a parameter of a class or a define");
                self.refuse(*span, &message, "it is always set, so remove it from the list");
            }
        }
        Ok(parameters)
    }

    pub(super) fn function_parameters(&mut self) -> Result<Vec<Parameter>> {
        if !matches!(self.token.kind, Kind::LeftParenthesis | Kind::LeadingParenthesis) {
            return Ok(Vec::new());
        }
        let parameters = self.parameters(Kind::RightParenthesis, "`,` or `)`")?;
        self.check_unique(&parameters);
        Ok(parameters)
    }

    pub(super) fn lambda_parameters(&mut self) -> Result<Vec<Parameter>> {
        let parameters = self.parameters(Kind::Pipe, "`,` or `|`")?;
        for early in parameters.iter().rev().skip(1).filter(|parameter| parameter.captures_rest) {
            let message = "only the last parameter can take the remaining arguments";
            self.refuse(early.span, message, "move it to the end, or remove its `*`");
        }
        Ok(parameters)
    }

    pub(super) fn template_parameters(&mut self) -> Result<Option<Vec<Parameter>>> {
        if !self.is_at(Kind::Pipe) {
            return Ok(None);
        }
        let parameters = self.parameters(Kind::Pipe, "`,` or `|`")?;
        self.check_none_captures(&parameters);
        self.check_unique(&parameters);
        Ok(Some(parameters))
    }

    /// Reads parameters, with the marks around them.
    fn parameters(&mut self, closing: Kind, expected: &str) -> Result<Vec<Parameter>> {
        let opening = self.token.start;
        self.skip();
        let mut parameters = Vec::new();
        while !self.is_at(closing) {
            parameters.push(self.parameter()?);
            if !self.accept(Kind::Comma) {
                break;
            }
        }
        self.close(closing, opening, expected)?;
        Ok(parameters)
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let start = self.token.start;
        let r#type = if self.is_at(Kind::TypeName) { Some(self.signature_type()?) } else { None };
        let captures_rest = self.accept(Kind::Operator(Operator::Multiply));
        if self.is_at(Kind::SpacedBracket) && r#type.is_some() {
            return Err(self.unexpected_with_hint("a parameter", "remove the space before the `[`"));
        }
        if !self.is_at(Kind::Variable) {
            return Err(self.unexpected("a parameter, such as `$name`"));
        }
        let span = Span { start, ..self.here() };
        let name = self.take_text();
        if !is_parameter_name(&name) {
            let hint = "it starts with a lower-case letter or `_`, and has no `::`";
            self.refuse(span, "this is not a valid name for a parameter", hint);
        }
        let default = if self.accept(Kind::Equals) { Some(self.default_value()?) } else { None };
        Ok(Parameter { name, r#type, default, captures_rest, span: self.since(span) })
    }

    fn default_value(&mut self) -> Result<Expression> {
        let outer_assignment = self.last_assignment.take();
        let default = self.expression()?.expression;
        if let Some(assignment) = self.last_assignment {
            let hint = "assign the variable in the body";
            self.refuse(assignment, "a parameter's default cannot assign a variable", hint);
        }
        self.last_assignment = outer_assignment;
        Ok(default)
    }

    /// Reads `>> Type`, if it is there.
    pub(super) fn return_type(&mut self) -> Result<Option<Expression>> {
        if !self.accept(Kind::Operator(Operator::ShiftRight)) {
            return Ok(None);
        }
        self.signature_type().map(Some)
    }

    fn signature_type(&mut self) -> Result<Expression> {
        self.written_type(List::SignatureKeys)
    }

    /// Reads a type's name, and one list of `keys` if it has that.
    pub(super) fn written_type(&mut self, keys: List) -> Result<Expression> {
        if !self.is_at(Kind::TypeName) {
            return Err(self.unexpected("a type"));
        }
        let name = self.literal(ExpressionKind::TypeName);
        Ok(if self.is_at(Kind::LeftBracket) { self.access(name, keys)? } else { name }.expression)
    }

    fn check_none_captures(&mut self, parameters: &[Parameter]) {
        if let Some(parameter) = parameters.iter().find(|parameter| parameter.captures_rest) {
            let message = "only a function or a lambda can take the remaining arguments";
            self.refuse(parameter.span, message, "remove the `*`, and pass an array");
        }
    }

    fn check_unique(&mut self, parameters: &[Parameter]) {
        let mut names = HashSet::with_capacity(parameters.len());
        if let Some(again) = parameters.iter().find(|parameter| !names.insert(&parameter.name)) {
            let message = format!("there is already a parameter `${}`", again.name);
            self.refuse(again.span, &message, "remove or rename one of them");
        }
    }
}
