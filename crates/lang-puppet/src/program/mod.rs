//! Code in the form in which it is run: literals are values, and names are ready to compare.
//!
//! Invariant: all compiles of a snapshot share it, and none changes what it means.

mod build;
mod definition;
mod parts;

use std::ops::Range;
use std::sync::OnceLock;

pub use build::Builder;
use cm_diagnostic::Position;
use cm_puppet_catalog::Name;
use cm_puppet_functions::Function;
pub use cm_puppet_syntax::ast::{Arrow, Form, Operator};
use cm_value::Value;
pub use definition::{
    Callable, Definition, Kind as DefinitionKind, Node, NodeMatch, Parameter, Template,
};

pub struct Expression {
    pub kind: Kind,
    pub position: Position,
    /// Where its text is in its file.
    pub bytes: Range<u32>,
}

pub type Expressions = Box<[Expression]>;

pub enum Kind {
    Literal(Value),
    Constant(Box<Constant>),
    Regex(Box<str>),
    TypeName(Box<str>),
    Interpolated(Expressions),
    Heredoc { syntax: Box<str>, text: Box<Expression> },
    Variable(Variable),
    Array(Expressions),
    Hash(Box<[(Expression, Expression)]>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    Splat(Box<Expression>),
    Binary { operator: Operator, left: Box<Expression>, right: Box<Expression> },
    Assign { target: Box<Expression>, value: Box<Expression> },
    Access { target: Box<Expression>, keys: Expressions },
    Call(Box<Call>),
    If { condition: Box<Expression>, then: Expressions, otherwise: Expressions },
    Case(Box<Case>),
    Resource { form: Form, r#type: Box<Expression>, bodies: Box<[ResourceBody]> },
    Defaults { r#type: Box<Expression>, settings: Box<[Setting]> },
    Override { target: Box<Expression>, settings: Box<[Setting]> },
    Collect(Box<Collector>),
    Relationship { arrow: Arrow, left: Box<Expression>, right: Box<Expression> },
    RenderText(Box<str>),
    Render(Box<Expression>),
}

/// An expression that gives every node the same value, but needs the repo's code or can fail, such
/// as a type or a regular expression.
pub struct Constant {
    pub expression: Expression,
    pub value: OnceLock<Value>,
}

#[derive(Clone)]
pub enum Variable {
    /// `$name`.
    Plain(Name),
    /// `$::name`.
    Top(Name),
    /// `$class::name`.
    OfClass(Box<(Box<str>, Name)>),
    /// `$1`.
    Capture(usize),
}

pub struct Call {
    pub name: Box<str>,
    /// The function, if it is one of Puppet's own that needs no compile.
    pub core: Option<&'static Function>,
    pub arguments: Expressions,
    pub lambda: Option<Callable>,
}

/// A `case` or a selector.
pub struct Case {
    pub subject: Expression,
    /// The options of each branch, besides `default`, and its body.
    pub branches: Box<[(Expressions, Expressions)]>,
    pub default_branch: Option<usize>,
    /// A selector fails if nothing matches.
    pub must_match: bool,
}

pub struct ResourceBody {
    pub title: Expression,
    pub settings: Box<[Setting]>,
}

/// `name => value`, `name +> value` or `* => hash`.
pub struct Setting {
    /// A splat has no name.
    pub name: Option<Name>,
    pub appends: bool,
    pub value: Expression,
    pub position: Position,
}

pub struct Collector {
    pub type_name: Box<str>,
    pub is_exported: bool,
    pub query: Option<Expression>,
    pub settings: Box<[Setting]>,
}

impl Variable {
    /// Reads a name that has no `$`.
    pub fn parse(name: &str) -> Self {
        if let Some(index) = name.parse().ok().filter(|_| !name.starts_with('+')) {
            return Self::Capture(index);
        }
        match name.rsplit_once("::") {
            None => Self::Plain(Name::new(name)),
            Some(("", name)) => Self::Top(Name::new(name)),
            Some((class, name)) => Self::OfClass(Box::new((
                class.trim_start_matches("::").to_lowercase().into(),
                Name::new(name),
            ))),
        }
    }
}

impl std::fmt::Display for Variable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Plain(name) => write!(f, "${name}"),
            Self::Top(name) => write!(f, "$::{name}"),
            Self::OfClass(parts) => write!(f, "${}::{}", parts.0, parts.1),
            Self::Capture(index) => write!(f, "${index}"),
        }
    }
}
