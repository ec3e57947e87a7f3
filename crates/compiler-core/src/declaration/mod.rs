//! Resources and instances as a language declares them: titles and arguments, with no types yet.
//!
//! A language may hold a declaration and amend it for as long as it needs. Its attributes are
//! checked against their type only when the language hands it to the compilation.

mod arguments;
mod attributes;

use std::sync::Arc;

pub use arguments::{Argument, add_from_hash, add_names, flag, no_secrets, take_meta};
pub use attributes::{set_attribute, several_commands, to_document, to_input};
use cm_catalog::types::Kind;
use cm_diagnostic::{Diagnostic, Position};

use crate::keywords::no_such_type;
use crate::link::Names;

/// One or more titles of one type, with the arguments that they share.
#[derive(Clone)]
pub struct Declaration {
    pub titles: Names,
    pub arguments: Vec<Argument>,
}

/// Where a declaration stands.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub position: Position,
    /// The position as a catalog gives it, which all resources of one entry share.
    pub position_text: &'a Arc<str>,
    pub within: &'a Within,
    pub noop: Option<bool>,
}

/// The class or instance around a declaration. The default is the node itself.
#[derive(Clone, Default)]
pub struct Within {
    pub module: Arc<str>,
    pub class: Option<Arc<str>>,
    pub instance: Option<Arc<str>>,
    pub container: Option<usize>,
    /// What is declared here is published for other nodes, and not applied.
    pub exports: bool,
}

#[derive(Clone)]
pub enum TypeName {
    BuiltIn(Kind),
    Define(Arc<str>),
}

impl TypeName {
    pub fn parse(name: &str) -> Result<Self, Diagnostic> {
        match Kind::named(name) {
            Some(kind) => Ok(Self::BuiltIn(kind)),
            None if name.contains("::") => Ok(Self::Define(name.trim_start_matches("::").into())),
            None => Err(no_such_type(name)),
        }
    }
}
