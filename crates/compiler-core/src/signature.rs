//! What a class or a define takes, whichever language it is written in.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_lookup::Merge;
use cm_value::Value;

use crate::declaration::Argument;
use crate::types::Type;

pub struct Signature {
    /// `module` or `module::a::b`.
    pub name: Arc<str>,
    /// The start of a reference to an instance: `Module::A::B[`.
    pub(crate) reference_start: Box<str>,
    pub module: Arc<str>,
    pub kind: DefinitionKind,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Class,
    Define,
}

pub struct Parameter {
    pub name: Arc<str>,
    /// `class::name`, as messages call it.
    pub full_name: Arc<str>,
    pub position: Position,
    pub r#type: Type,
    /// Whether any part of its type is `Sensitive`.
    pub is_sensitive: bool,
    /// The Hiera key that is asked when the declaration gives no value.
    pub key: Option<Arc<str>>,
    pub merge: Option<Merge>,
    pub default: Option<DefaultValue>,
}

pub enum DefaultValue {
    Literal(Value),
    /// An expression, which only its language can evaluate.
    Computed,
}

pub fn module_of(name: &str) -> &str {
    name.split_once("::").map_or(name, |(module, _)| module)
}

impl Signature {
    pub fn new(name: &Arc<str>, kind: DefinitionKind, parameters: Vec<Parameter>) -> Self {
        let reference_start = crate::link::container_name(name, "").trim_end_matches(']').into();
        Self {
            name: name.clone(),
            reference_start,
            module: module_of(name).into(),
            kind,
            parameters,
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| &*parameter.name == name)
    }

    pub fn parameter_for(&self, argument: &Argument) -> Result<&Parameter, Diagnostic> {
        self.parameter(&argument.name).ok_or_else(|| {
            // The line is masked, as the argument may have been meant for a secret parameter.
            self.no_such_parameter(argument.shown_name()).at(argument.position).masked()
        })
    }

    pub fn no_such_parameter(&self, name: &str) -> Diagnostic {
        let names: Vec<&str> = self.parameters.iter().map(|parameter| &*parameter.name).collect();
        let mut hint = did_you_mean(name, &names);
        if hint.is_none() && !names.is_empty() {
            hint = Some(format!("its parameters are `{}`", names.join("`, `")));
        }
        Diagnostic::error(format!("`{}` has no parameter `{name}`", self.name)).maybe_hint(hint)
    }
}

impl Parameter {
    /// Checks a value against the parameter's type, and gives it as the parameter holds it.
    pub fn conform(&self, value: Value) -> Result<Value, Diagnostic> {
        if !self.is_sensitive && self.r#type.accepts(&value) {
            return Ok(value);
        }
        self.r#type.conform(&value).map_err(|mismatch| {
            let name = self.key.as_ref().unwrap_or(&self.full_name);
            let error = mismatch.explain(name, self.is_sensitive).at(value.position());
            let error = error.note(format!("declared at {}", self.position));
            if value.has_secret() { error.masked() } else { error }
        })
    }

    pub fn conform_argument(&self, argument: &Argument) -> Result<Value, Diagnostic> {
        self.conform(argument.value.clone()).map_err(|error| argument.refuse(error))
    }
}
