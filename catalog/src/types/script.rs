//! The types that modules ship as programs. Their attributes are checked by the compiler, against
//! the module's own definition, so here they are plain JSON.

use std::sync::Arc;

use cm_diagnostic::FileName;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::attribute::{Blob, Input};

/// The version of the conversation between the agent and a program that this build speaks.
pub const SCRIPT_PROTOCOL: u32 = 1;

/// `module::name`. It is interned, which keeps [`super::Kind`] `Copy`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScriptName(FileName);

impl ScriptName {
    pub fn new(name: &str) -> Self {
        Self(FileName::new(name))
    }

    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }
}

/// A resource of a script type. It serializes as its attributes alone.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Script {
    #[serde(skip)]
    pub name: ScriptName,
    #[serde(skip)]
    pub program: Program,
    /// Every attribute that the type has. One that is not given is null.
    pub values: Map<String, Value>,
}

/// What the agent runs for a resource: its `script` in a catalog.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub protocol: u32,
    #[serde(flatten)]
    pub content: Blob,
    /// The time limit for each call, in seconds.
    pub timeout: u32,
    /// Whether a refresh means anything to the type.
    pub refresh: bool,
}

impl Script {
    pub(super) fn empty(name: ScriptName) -> Self {
        let content = Blob { sha256: crate::Digest::of(""), size: 0 };
        let program = Program { protocol: SCRIPT_PROTOCOL, content, timeout: 0, refresh: false };
        Self { name, program, values: Map::new() }
    }

    pub(crate) fn received(name: &str, program: Program, given: &[(Arc<str>, Input)]) -> Self {
        Self { name: ScriptName::new(name), program, values: members(given) }
    }

    pub fn is_absent(&self) -> bool {
        self.values.get("ensure").is_some_and(|ensure| ensure == "absent")
    }

    /// An attribute's name in the form that [`crate::Resource::sensitive`] holds.
    pub fn attribute_name(name: &str) -> &'static str {
        FileName::new(name).as_str()
    }
}

fn members(entries: &[(Arc<str>, Input)]) -> Map<String, Value> {
    entries.iter().map(|(name, value)| (name.to_string(), json(value))).collect()
}

fn json(input: &Input) -> Value {
    match input {
        Input::Null => Value::Null,
        Input::Bool(flag) => (*flag).into(),
        Input::Int(number) => (*number).into(),
        Input::Float(number) => (*number).into(),
        Input::Text(text) => (&**text).into(),
        Input::List(items) => items.iter().map(json).collect(),
        Input::Map(entries) => members(entries).into(),
    }
}
