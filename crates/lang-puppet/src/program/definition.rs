//! Classes, defines, nodes, functions, type aliases and templates.

use std::sync::{Arc, OnceLock};

use cm_compiler_core::signature::Signature;
use cm_diagnostic::Position;
use cm_puppet_catalog::Name;
use cm_ruby_library::regexp::Regexp;

use super::{Expression, Expressions};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Class,
    Define,
    Node,
    Function,
    TypeAlias,
}

pub struct Definition {
    pub kind: Kind,
    /// The name in lower case.
    pub name: Arc<str>,
    /// A type alias is printed with its capitals.
    pub written_name: Box<str>,
    /// What the main manifest defines has an empty module.
    pub module: Arc<str>,
    /// The class that this one inherits.
    pub parent: Option<Arc<str>>,
    /// The body of a type alias is its one type.
    pub callable: Callable,
    /// What other languages know of it.
    pub signature: OnceLock<Arc<Signature>>,
}

/// Parameters and a body.
pub struct Callable {
    pub parameters: Box<[Parameter]>,
    pub return_type: Option<Box<Expression>>,
    pub body: Expressions,
    pub position: Position,
}

pub struct Parameter {
    pub name: Name,
    pub r#type: Option<Box<Expression>>,
    pub default: Option<Box<Expression>>,
    pub captures_rest: bool,
    pub position: Position,
}

pub struct Node {
    pub matches: Vec<NodeMatch>,
    pub definition: Arc<Definition>,
}

pub enum NodeMatch {
    /// A name in lower case, or `default`.
    Name(String),
    Regex(Regexp),
}

/// An EPP template.
pub struct Template {
    /// A template without a parameter tag takes any arguments.
    pub declares_parameters: bool,
    pub callable: Callable,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Define => "define",
            Self::Node => "node",
            Self::Function => "function",
            Self::TypeAlias => "type alias",
        }
    }
}
