//! Turns a syntax tree into the form in which it is run.

use std::sync::{Arc, OnceLock};

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_puppet_catalog::Name;
use cm_puppet_syntax::ast::{self, AttributeKind, ExpressionKind as Written, Span};
use cm_puppet_value::{Object, bounded};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::{Map, Value};

use super::{
    Call, Callable, Case, Collector, Constant, Definition, DefinitionKind, Expression, Expressions,
    Kind, Node, NodeMatch, Parameter, ResourceBody, Setting, Template, Variable,
};

/// Builds what one file holds.
#[derive(Clone, Copy)]
pub struct Builder {
    file: FileName,
    /// Each call of a lambda or a function builds its lists and hashes anew. If they were one value,
    /// `to_yaml` would write an alias, and a change in Ruby would reach them all.
    is_repeated: bool,
}

impl Builder {
    pub fn new(file: FileName) -> Self {
        Self { file, is_repeated: false }
    }

    pub fn position(self, span: Span) -> Position {
        self.file.at(span.line, span.column)
    }

    /// A definition that is no node has no matches.
    pub fn definition(
        self,
        written: ast::Definition,
        module: &Arc<str>,
    ) -> Result<Node, Diagnostic> {
        let (span, mut matches, mut parent) = (written.span, Vec::new(), None);
        let (kind, name, callable) = match written.kind {
            ast::DefinitionKind::Class { name, parent: inherited, parameters, body } => {
                parent = inherited.map(|it| it.trim_start_matches("::").to_lowercase().into());
                (DefinitionKind::Class, name, self.callable(parameters, body, span))
            }
            ast::DefinitionKind::Define { name, parameters, body } => {
                (DefinitionKind::Define, name, self.callable(parameters, body, span))
            }
            ast::DefinitionKind::Function { name, lambda } => (
                DefinitionKind::Function,
                name,
                Callable { position: self.position(span), ..self.lambda(lambda) },
            ),
            ast::DefinitionKind::TypeAlias { name, r#type } => {
                (DefinitionKind::TypeAlias, name, self.callable(Vec::new(), vec![r#type], span))
            }
            ast::DefinitionKind::Node { matches: written, body } => {
                let all = written.into_iter().map(node_match).collect::<Result<_, _>>();
                matches = all.map_err(|error| error.at(self.position(span)))?;
                (DefinitionKind::Node, String::new(), self.callable(Vec::new(), body, span))
            }
        };
        let (name, written_name, module) =
            (name.to_lowercase().into(), name.into(), module.clone());
        let definition = Definition {
            kind,
            name,
            written_name,
            module,
            parent,
            callable,
            signature: OnceLock::new(),
        };
        Ok(Node { matches, definition: Arc::new(definition) })
    }

    pub fn template(self, ast::Template { parameters, body }: ast::Template) -> Template {
        let start = Span { line: 1, column: 1, ..Span::default() };
        Template {
            declares_parameters: parameters.is_some(),
            callable: self.callable(parameters.unwrap_or_default(), body, start),
        }
    }

    pub fn all(self, written: Vec<ast::Expression>) -> Expressions {
        written.into_iter().map(|it| self.expression(it)).collect()
    }

    fn callable(self, parameters: Vec<ast::Parameter>, body: ast::Block, span: Span) -> Callable {
        let parameter = |ast::Parameter { name, r#type, default, captures_rest, span }| Parameter {
            name: Name::new(&name),
            r#type: r#type.map(|it| self.boxed(it)),
            default: default.map(|it| self.boxed(it)),
            captures_rest,
            position: self.position(span),
        };
        let parameters = parameters.into_iter().map(parameter).collect();
        Callable {
            parameters,
            return_type: None,
            body: self.all(body),
            position: self.position(span),
        }
    }

    fn lambda(self, ast::Lambda { parameters, return_type, body, span }: ast::Lambda) -> Callable {
        let callable = Self { is_repeated: true, ..self }.callable(parameters, body, span);
        Callable { return_type: return_type.map(|it| self.boxed(it)), ..callable }
    }

    fn boxed(self, written: ast::Expression) -> Box<Expression> {
        Box::new(self.expression(written))
    }

    fn expression(self, ast::Expression { kind, span }: ast::Expression) -> Expression {
        let (position, bytes) = (self.position(span), span.start..span.end);
        let kind = self.kind(kind, span);
        if self.is_repeated && matches!(kind, Kind::Array(_) | Kind::Hash(_)) {
            return Expression { kind, position, bytes };
        }
        let kind = match literal(&kind) {
            Some(value) => Kind::Literal(value.at(position)),
            None if is_constant(&kind) => {
                let expression = Expression { kind, position, bytes: bytes.clone() };
                Kind::Constant(Box::new(Constant { expression, value: OnceLock::new() }))
            }
            None => kind,
        };
        Expression { kind, position, bytes }
    }

    fn kind(self, written: Written, span: Span) -> Kind {
        match written {
            Written::Undef => Kind::Literal(Value::NULL),
            Written::Default => Kind::Literal(Object::Default.into()),
            Written::Boolean(flag) => Kind::Literal(flag.into()),
            Written::Integer(number) => Kind::Literal(number.into()),
            Written::Float(number) => Kind::Literal(number.into()),
            Written::String(text) | Written::Word(text) => Kind::Literal(text.into()),
            Written::Interpolated(parts) => Kind::Interpolated(self.all(parts)),
            Written::Heredoc { syntax, text } => {
                Kind::Heredoc { syntax: syntax.into(), text: self.boxed(*text) }
            }
            Written::Regex(source) => Kind::Regex(source.into()),
            Written::TypeName(name) => Kind::TypeName(name.into()),
            Written::Variable(name) => Kind::Variable(Variable::parse(&name)),
            Written::Array(items) => Kind::Array(self.all(items)),
            Written::Hash(entries) => Kind::Hash(
                entries
                    .into_iter()
                    .map(|(key, item)| (self.expression(key), self.expression(item)))
                    .collect(),
            ),
            Written::Not(inner) => Kind::Not(self.boxed(*inner)),
            Written::Negate(inner) => Kind::Negate(self.boxed(*inner)),
            Written::Splat(inner) => Kind::Splat(self.boxed(*inner)),
            Written::Binary { operator, left, right } => {
                Kind::Binary { operator, left: self.boxed(*left), right: self.boxed(*right) }
            }
            Written::Assign { target, value } => {
                Kind::Assign { target: self.boxed(*target), value: self.boxed(*value) }
            }
            Written::Access { target, keys } => {
                Kind::Access { target: self.boxed(*target), keys: Self::new(self.file).all(keys) }
            }
            Written::Call(call) => Kind::Call(Box::new(self.call(*call))),
            Written::If { condition, then, otherwise }
            | Written::Unless { condition, then: otherwise, otherwise: then } => Kind::If {
                condition: self.boxed(*condition),
                then: self.all(then),
                otherwise: self.all(otherwise),
            },
            Written::Case { subject, branches } => self.case(
                *subject,
                branches.into_iter().map(|it| (it.options, it.body)).collect(),
                false,
            ),
            Written::Selector { subject, branches } => self.case(
                *subject,
                branches.into_iter().map(|(option, value)| (vec![option], vec![value])).collect(),
                true,
            ),
            Written::Resource { form, r#type, bodies } => {
                let body = |ast::ResourceBody { title, attributes, .. }| ResourceBody {
                    title: self.expression(title),
                    settings: self.settings(attributes),
                };
                Kind::Resource {
                    form,
                    r#type: self.boxed(*r#type),
                    bodies: bodies.into_iter().map(body).collect(),
                }
            }
            Written::Defaults { r#type, attributes } => {
                Kind::Defaults { r#type: self.boxed(*r#type), settings: self.settings(attributes) }
            }
            Written::Override { target, attributes } => {
                Kind::Override { target: self.boxed(*target), settings: self.settings(attributes) }
            }
            Written::Collect(collector) => Kind::Collect(Box::new(Collector {
                type_name: collector.type_name.trim_start_matches("::").to_lowercase().into(),
                is_exported: collector.is_exported,
                query: collector.query.map(|it| self.expression(it)),
                settings: self.settings(collector.attributes),
            })),
            Written::Relationship { arrow, left, right } => {
                Kind::Relationship { arrow, left: self.boxed(*left), right: self.boxed(*right) }
            }
            Written::RenderText(text) if cm_diagnostic::private_key::holds_private_key(&text) => {
                // The text is rendered as a string value, since a value with a private key is secret.
                Kind::Render(self.boxed(ast::Expression { kind: Written::String(text), span }))
            }
            Written::RenderText(text) => Kind::RenderText(text.into()),
            Written::Render(inner) => Kind::Render(self.boxed(*inner)),
        }
    }

    fn call(self, ast::Call { name, arguments, lambda }: ast::Call) -> Call {
        let name = name.trim_start_matches("::");
        Call {
            name: name.into(),
            core: cm_puppet_functions::core(name),
            arguments: self.all(arguments),
            lambda: lambda.map(|it| self.lambda(it)),
        }
    }

    fn case(
        self,
        subject: ast::Expression,
        written: Vec<(Vec<ast::Expression>, ast::Block)>,
        must_match: bool,
    ) -> Kind {
        let is_default = |option: &ast::Expression| option.kind == Written::Default;
        let default_branch =
            written.iter().rposition(|(options, _)| options.iter().any(is_default));
        let branches = written.into_iter().map(|(mut options, body)| {
            options.retain(|option| !is_default(option));
            (self.all(options), self.all(body))
        });
        let (subject, branches) = (self.expression(subject), branches.collect());
        Kind::Case(Box::new(Case { subject, branches, default_branch, must_match }))
    }

    fn settings(self, written: Vec<ast::Attribute>) -> Box<[Setting]> {
        let setting = |ast::Attribute { kind, value, span }| Setting {
            appends: matches!(kind, AttributeKind::Append(_)),
            name: match kind {
                AttributeKind::Set(name) | AttributeKind::Append(name) => Some(Name::new(&name)),
                AttributeKind::Splat => None,
            },
            value: self.expression(value),
            position: self.position(span),
        };
        written.into_iter().map(setting).collect()
    }
}

fn node_match(written: ast::NodeMatch) -> Result<NodeMatch, Diagnostic> {
    Ok(match written {
        ast::NodeMatch::Default => NodeMatch::Name("default".into()),
        ast::NodeMatch::Name(name) => NodeMatch::Name(name.to_lowercase()),
        ast::NodeMatch::Regex(source) => {
            NodeMatch::Regex(Regexp::new(&source, Options::default())?)
        }
    })
}

/// The value of a literal, or of a list or hash of literals.
fn literal(kind: &Kind) -> Option<Value> {
    let of = |part: &Expression| {
        if let Kind::Literal(value) = &part.kind { Some(value.clone()) } else { None }
    };
    match kind {
        Kind::Literal(value) => Some(value.clone()),
        Kind::Array(items) => bounded(items.iter().map(of).collect::<Option<_>>()?).ok(),
        Kind::Hash(entries) => {
            let entries = entries.iter().map(|(key, item)| of(key).zip(of(item)));
            bounded(entries.collect::<Option<Map>>()?.into()).ok()
        }
        _ => None,
    }
}

fn is_constant(kind: &Kind) -> bool {
    let is_fixed = |part: &Expression| matches!(part.kind, Kind::Literal(_) | Kind::Constant(_));
    match kind {
        Kind::Regex(_) | Kind::TypeName(_) => true,
        Kind::Negate(inner) => is_fixed(inner),
        Kind::Array(items) => items.iter().all(is_fixed),
        Kind::Hash(entries) => entries.iter().all(|(key, item)| is_fixed(key) && is_fixed(item)),
        // `File['a']['mode']` reads the catalog, so only a bare type's brackets are constant.
        Kind::Access { target, keys } => {
            matches!(&target.kind, Kind::Constant(it) if matches!(it.expression.kind, Kind::TypeName(_)))
                && keys.iter().all(is_fixed)
        }
        _ => false,
    }
}
