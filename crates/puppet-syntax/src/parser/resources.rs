//! Resources, defaults, overrides and collectors, with their attributes.

use super::statements::is_function;
use super::term::Term;
use super::{Parser, Result};
use crate::ast::{
    Attribute, AttributeKind, Collector, Expression, ExpressionKind, Form, Operator, ResourceBody,
    Span,
};
use crate::token::{Keyword, Kind};

const STAR: Kind = Kind::Operator(Operator::Multiply);

impl Parser<'_> {
    /// Reads an expression, and any braces after it that make it a resource, defaults or an override.
    pub(super) fn resource(&mut self) -> Result<Term> {
        let mut term = match self.token.kind {
            Kind::At => return self.marked_resource(Form::Virtual),
            Kind::DoubleAt => return self.marked_resource(Form::Exported),
            Kind::Keyword(Keyword::Class) if self.next_kind() == Kind::LeftBrace => {
                let class = self.literal(ExpressionKind::Word);
                self.nested(|parser| parser.titled(class))?
            }
            _ => self.expression()?,
        };
        while self.is_at(Kind::LeftBrace) {
            if matches!(term.bare(), Some(ExpressionKind::Call(call)) if call.name == "apply") {
                return Err(self.unsupported(term.span, "`apply` blocks"));
            }
            self.add_link()?;
            let read = if self.brace_starts_attributes() { Self::untitled } else { Self::titled };
            term = self.nested(|parser| read(parser, term))?;
        }
        Ok(term)
    }

    /// Reads a resource after `@` or `@@`.
    fn marked_resource(&mut self, marked: Form) -> Result<Term> {
        let mark = self.advance();
        let term = self.nested(Self::resource)?;
        let span = self.since(mark);
        let (is_bare, mut kind) = (term.bare().is_some(), term.expression.kind);
        let message = "only a resource can be virtual or exported";
        match &mut kind {
            ExpressionKind::Resource { form, r#type, bodies } if is_bare => {
                if matches!(&r#type.kind, ExpressionKind::Word(word) if word == "class") {
                    self.refuse(span, "a class cannot be virtual or exported", "remove the `@`");
                }
                *form = marked;
                for body in bodies {
                    (body.span.line, body.span.column) = (span.line, span.column);
                }
            }
            ExpressionKind::Defaults { .. } | ExpressionKind::Override { .. } if is_bare => {
                self.refuse(span, message, "remove the `@`");
            }
            _ => return Err(self.error(span, message).hint("write it like `@user { 'name': }`")),
        }
        Ok(Term::statement(kind, span))
    }

    /// Whether the current `{` is followed by attributes, and not by a title.
    fn brace_starts_attributes(&self) -> bool {
        let [first, second, ..] = self.later_tokens.as_slice() else { return false };
        match first.kind {
            Kind::RightBrace | Kind::Comma => true,
            kind if starts_attribute(kind) => {
                matches!(second.kind, Kind::FatArrow | Kind::PlusArrow) || !kind.starts_statement()
            }
            _ => false,
        }
    }

    /// Reads `{ title: attributes; … }`.
    fn titled(&mut self, r#type: Term) -> Result<Term> {
        let opening = self.token.start;
        self.skip();
        let mut bodies = vec![self.body(r#type.span)?];
        while self.accept(Kind::Semicolon) && !self.is_at(Kind::RightBrace) {
            bodies.push(self.body(r#type.span)?);
        }
        self.close(Kind::RightBrace, opening, "`,`, `;` or `}`")?;
        let span = self.since(r#type.span);
        let r#type = Box::new(r#type.expression);
        Ok(Term::statement(ExpressionKind::Resource { form: Form::Regular, r#type, bodies }, span))
    }

    /// Puppet gives each body the line and column of its whole `resource`.
    fn body(&mut self, resource: Span) -> Result<ResourceBody> {
        let title = self.expression()?;
        if !self.accept(Kind::Colon) {
            let hint = match self.token.kind {
                Kind::Equals => "write `=>` between an attribute and its value",
                Kind::FatArrow => "attributes come after a title, and have `,` between them",
                _ => "write it like `file { '/a': ensure => file }`",
            };
            return Err(self.unexpected_with_hint("`:` after the resource's title", hint));
        }
        let attributes = self.attributes()?;
        self.check_nothing_appends(&attributes);
        self.check_one_splat(&attributes);
        let span = self.since(Span { start: title.span.start, ..resource });
        Ok(ResourceBody { title: title.expression, attributes, span })
    }

    /// Reads `{ attributes }`, whose meaning depends on what is `left` of it.
    fn untitled(&mut self, left: Term) -> Result<Term> {
        let opening = self.here();
        let attributes = self.braced_attributes()?;
        let span = self.since(left.span);
        let kind = match left.bare() {
            Some(ExpressionKind::TypeName(_)) => {
                self.check_nothing_appends(&attributes);
                ExpressionKind::Defaults { r#type: Box::new(left.expression), attributes }
            }
            Some(ExpressionKind::Access { .. }) => {
                ExpressionKind::Override { target: Box::new(left.expression), attributes }
            }
            Some(ExpressionKind::Word(_)) => {
                return self.word_with_hash(&left, opening, attributes);
            }
            _ => {
                let hint = "a resource needs a title, defaults need a type such as `File`, and an \
                    override needs a reference such as `File['/a']`";
                return Err(self.error(span, "this cannot be followed by attributes").hint(hint));
            }
        };
        Ok(Term::statement(kind, span))
    }

    /// `notice { a => 1 }` is a call with a hash. After most words, the braces lack a title.
    fn word_with_hash(
        &mut self,
        word: &Term,
        opening: Span,
        attributes: Vec<Attribute>,
    ) -> Result<Term> {
        let message = "this resource has no title";
        let hint = "write it like `file { '/a': … }`, or like `File { … }` to set defaults";
        let mut is_call = is_function(word);
        let mut pairs = Vec::new();
        for Attribute { kind, value, span } in attributes {
            match kind {
                AttributeKind::Set(name) => {
                    pairs.push((Expression { kind: ExpressionKind::String(name), span }, value));
                }
                AttributeKind::Append(_) => return Err(self.error(opening, message).hint(hint)),
                AttributeKind::Splat => is_call = false,
            }
        }
        if !is_call {
            self.refuse(word.span, message, hint);
        }
        let hash = Expression { kind: ExpressionKind::Hash(pairs), span: self.since(opening) };
        Ok(self.statement_call(word, vec![hash]))
    }

    /// Reads the `<| query |> { attributes }` after `collected`.
    pub(super) fn collector(&mut self, collected: Term) -> Result<Term> {
        let type_name = match collected.bare() {
            Some(ExpressionKind::TypeName(name)) => name.clone(),
            _ => {
                let hint = "write it with capital letters, like `File <| … |>`";
                self.refuse(collected.span, "a collector must start with a type's name", hint);
                String::new()
            }
        };
        let is_exported = self.is_at(Kind::LeftExportedQuery);
        let (closing, expected) = if is_exported {
            (Kind::RightExportedQuery, "`|>>`")
        } else {
            (Kind::RightQuery, "`|>`")
        };
        let opening = self.token.start;
        self.skip();
        let query = if self.is_at(closing) { None } else { Some(self.expression()?.expression) };
        self.close(closing, opening, expected)?;
        if let Some(query) = &query {
            self.check_query(query);
        }
        let attributes =
            if self.is_at(Kind::LeftBrace) { self.braced_attributes()? } else { Vec::new() };
        let collector = Collector { type_name, is_exported, query, attributes };
        Ok(Term::effect(ExpressionKind::Collect(Box::new(collector)), self.since(collected.span)))
    }

    fn braced_attributes(&mut self) -> Result<Vec<Attribute>> {
        let opening = self.token.start;
        self.skip();
        let attributes = self.attributes()?;
        self.close(Kind::RightBrace, opening, "`,` or `}`")?;
        Ok(attributes)
    }

    /// A comma may come before the first attribute, as well as after the last.
    fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut attributes = Vec::new();
        self.accept(Kind::Comma);
        while starts_attribute(self.token.kind) {
            attributes.push(self.attribute()?);
            if !self.accept(Kind::Comma) {
                return Ok(attributes);
            }
        }
        if self.token.kind.starts_statement() {
            let hint = "a name has no quotes, `$` or `-`, and a `;` comes before another title";
            return Err(self.unexpected_with_hint("the name of an attribute", hint));
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Result<Attribute> {
        let span = self.here();
        let is_splat = self.is_at(STAR);
        let name = self.take_text();
        let kind = match self.token.kind {
            Kind::FatArrow if is_splat => AttributeKind::Splat,
            Kind::FatArrow => AttributeKind::Set(name),
            Kind::PlusArrow if !is_splat => AttributeKind::Append(name),
            _ => return Err(self.missing_arrow()),
        };
        self.skip();
        let value = self.expression()?;
        Ok(Attribute { kind, value: self.value(value), span: self.since(span) })
    }
}

fn starts_attribute(kind: Kind) -> bool {
    kind.can_be_name() || kind == STAR
}
