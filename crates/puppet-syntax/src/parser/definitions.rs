//! Classes, defines, nodes, functions and type aliases.
//!
//! The grammar lets a definition stand wherever a value can. Each counts as misplaced until a block
//! that may hold it finds it among its own statements.

use std::mem;

use super::collections::List;
use super::statements::Level;
use super::term::{Shape, Term};
use super::{Parser, Result};
use crate::ast::{Block, Definition, DefinitionKind, ExpressionKind, Lambda, NodeMatch, Span};
use crate::names::{is_class_name, is_node_name, is_reserved_for_type, relative};
use crate::token::{Keyword, Kind};

/// Each definition in a class repeats the name of the class, so that name must have a limit.
const LONGEST_NAME: usize = 1000;

const INHERITS: Kind = Kind::Keyword(Keyword::Inherits);

impl Parser<'_> {
    pub(super) fn class_definition(&mut self) -> Result<Term> {
        let span = self.advance();
        let name = self.qualified_name(span)?;
        let outer = mem::replace(&mut self.namespace, name);
        let parameters = self.resource_parameters()?;
        let parent = if self.accept(INHERITS) { Some(self.parent_name()?) } else { None };
        let body = self.definition_body(Level::Class)?;
        let name = mem::replace(&mut self.namespace, outer);
        Ok(self.define(DefinitionKind::Class { name, parent, parameters, body }, span))
    }

    fn parent_name(&mut self) -> Result<String> {
        let is_default = self.is_at(Kind::Keyword(Keyword::Default));
        let name = if is_default { self.take_text() } else { self.written_name()? };
        Ok(relative(&name).to_owned())
    }

    pub(super) fn define_definition(&mut self) -> Result<Term> {
        let span = self.advance();
        let name = self.qualified_name(span)?;
        let parameters = self.resource_parameters()?;
        let body = self.definition_body(Level::Inner)?;
        Ok(self.define(DefinitionKind::Define { name, parameters, body }, span))
    }

    pub(super) fn function_definition(&mut self) -> Result<Term> {
        let span = self.advance();
        let name = self.qualified_name(span)?;
        let parameters = self.function_parameters()?;
        let return_type = self.return_type()?;
        let body = self.block(Level::Inner)?.block;
        let lambda = Lambda { parameters, return_type, body, span: self.since(span) };
        Ok(self.define(DefinitionKind::Function { name, lambda }, span))
    }

    /// Reads the name of the `definition`, and puts the name of the class around it in front.
    fn qualified_name(&mut self, definition: Span) -> Result<String> {
        let mut name = self.written_name()?;
        if !self.namespace.is_empty() {
            name = format!("{}::{name}", self.namespace);
        }
        if name.len() > LONGEST_NAME {
            let message = format!("a definition's name can have at most {LONGEST_NAME} characters");
            return Err(self.error(definition, message));
        }
        if !is_class_name(&name) {
            let hint = "each part starts with a lower-case letter, and has only letters, digits and \
                `_`; no `::` comes before the first";
            self.refuse(definition, "this definition's name is not valid", hint);
        } else if is_reserved_for_type(&name) {
            let message = format!("`{name}` is the name of a data type");
            self.refuse(definition, &message, "choose another name");
        }
        Ok(name)
    }

    fn written_name(&mut self) -> Result<String> {
        let hint = match self.token.kind {
            Kind::Name | Kind::BareString | Kind::TypeName => return Ok(self.take_text()),
            Kind::String => "write the name without quotes",
            _ => "a reserved word that is meant as a string needs quotes",
        };
        Err(self.unexpected_with_hint("the name of a definition", hint))
    }

    /// Reads the body of a class, a define or a node, none of which gives a value.
    fn definition_body(&mut self, level: Level) -> Result<Block> {
        let body = self.block(level)?;
        if let Some(span) = body.final_value {
            let hint = "only a function or a lambda gives a value: assign this one, or remove it";
            self.refuse(span, "this statement has no effect", hint);
        }
        Ok(body.block)
    }

    pub(super) fn node_definition(&mut self) -> Result<Term> {
        let span = self.advance();
        let mut matches = vec![self.node_match()?];
        while self.accept(Kind::Comma) && !self.is_at(Kind::LeftBrace) && !self.is_at(INHERITS) {
            matches.push(self.node_match()?);
        }
        if self.accept(INHERITS) {
            let hint = "move what the nodes share into a class, and include it";
            self.refuse(self.here(), "a node cannot inherit from another", hint);
            self.node_match()?;
        }
        let body = self.definition_body(Level::Inner)?;
        Ok(self.define(DefinitionKind::Node { matches, body }, span))
    }

    fn node_match(&mut self) -> Result<NodeMatch> {
        let span = self.here();
        let name = match self.token.kind {
            Kind::Regex => return Ok(NodeMatch::Regex(self.take_text())),
            Kind::String | Kind::BareString | Kind::Keyword(Keyword::Default) => self.take_text(),
            Kind::Name | Kind::Number => self.dotted_name()?,
            Kind::StringStart | Kind::Heredoc => {
                let hint = "write a plain string, or a regular expression";
                self.refuse(span, "a node's name cannot be a heredoc or interpolate", hint);
                if self.is_at(Kind::Heredoc) { self.heredoc() } else { self.interpolated() }?;
                String::new()
            }
            _ => return Err(self.unexpected("a node's name, a regular expression or `default`")),
        };
        if !is_node_name(&name) {
            let message = "a node's name can have only letters, digits, `_`, `-` and `.`";
            self.refuse(span, message, "to match several nodes, write a regular expression");
        }
        let is_default = name.eq_ignore_ascii_case("default");
        Ok(if is_default { NodeMatch::Default } else { NodeMatch::Name(name) })
    }

    fn dotted_name(&mut self) -> Result<String> {
        let mut name = self.take_text();
        while self.accept(Kind::Dot) {
            if !matches!(self.token.kind, Kind::Name | Kind::Number) {
                let hint = "put quotes around the node's name";
                return Err(self.unexpected_with_hint("a plain word or a number", hint));
            }
            name.push('.');
            name.push_str(&self.take_text());
        }
        Ok(name)
    }

    pub(super) fn type_alias(&mut self) -> Result<Term> {
        let start = self.advance().start;
        let span = Span { start, ..self.here() };
        if !self.is_at(Kind::TypeName) {
            let hint = "where `type` is meant as a string, it needs quotes";
            return Err(self.unexpected_with_hint("a type's name after `type`", hint));
        }
        let name = self.take_text();
        if name.starts_with("::") {
            self.refuse(span, "a type alias's name cannot start with `::`", "remove the `::`");
        }
        match self.token.kind {
            Kind::LeftBracket => return Err(self.unsupported(span, "type mappings")),
            Kind::LeftBrace | INHERITS => {
                return Err(self.unsupported(span, "type definitions with a body or `inherits`"));
            }
            _ => self.expect(Kind::Equals, "`=`")?,
        }
        let is_named = self.is_at(Kind::TypeName) && self.next_kind() == Kind::LeftBrace;
        if is_named || self.is_at(Kind::LeftBrace) {
            return Err(self.unsupported(span, "`Object` and `TypeSet` definitions in braces"));
        }
        let mut r#type = self.written_type(List::Keys)?;
        if matches!(r#type.kind, ExpressionKind::Access { .. }) {
            // Puppet reports a mistake in the outermost type's keys at the alias's name.
            (r#type.span.line, r#type.span.column) = (span.line, span.column);
        }
        Ok(self.define(DefinitionKind::TypeAlias { name, r#type }, span))
    }

    /// Keeps a definition, and returns the term that marks its place.
    fn define(&mut self, kind: DefinitionKind, span: Span) -> Term {
        let span = self.since(span);
        let shape = match kind {
            DefinitionKind::Function { .. } | DefinitionKind::TypeAlias { .. } => {
                Shape::TopDefinition
            }
            _ => Shape::NestableDefinition,
        };
        self.definitions.push(Definition { kind, span });
        self.misplaced_definitions.push(span);
        Term { shape, ..Term::effect(ExpressionKind::Undef, span) }
    }
}
