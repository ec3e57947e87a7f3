//! A class, a define or a script type, read once and then shared by every compile.

mod entry;
mod fields;
mod parameter;
mod script;
mod term;

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::Value;
use cm_value::yaml::Node;
pub use entry::{
    Action, Entry, META_KEYS, Preset, Relation, Setting, TypeName, cannot_export,
    no_such_attribute, no_such_type,
};
pub use fields::{Fields, text};
pub use parameter::Parameter;
pub use script::ScriptType;
pub use term::{Comprehension, Loop, Term, TermKind};

use crate::types::Definitions;

pub struct Manifest {
    /// `module` or `module::a::b`.
    pub name: Arc<str>,
    /// The name as a reference has it: `Module::A::B`.
    pub capitalised: Box<str>,
    pub module: Arc<str>,
    pub kind: ManifestKind,
    /// The parameters, then the `let`s.
    pub bindings: Arc<[Binding]>,
    pub entries: Vec<Arc<Entry>>,
    /// A script type is a define that has this, and no entries.
    pub script: Option<ScriptType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ManifestKind {
    Class,
    Define,
}

/// A parameter or a `let`.
pub struct Binding {
    pub name: Arc<str>,
    pub position: Position,
    /// For a parameter, its default.
    pub value: Option<Term>,
    pub parameter: Option<Parameter>,
}

/// Reads the parts of one manifest, and goes on after an error so as to find them all.
struct Reader<'a> {
    name: &'a Arc<str>,
    module: &'a str,
    definitions: &'a dyn Definitions,
    errors: Vec<Diagnostic>,
}

impl Manifest {
    pub fn read(
        name: &Arc<str>,
        root: &Node,
        definitions: &dyn Definitions,
    ) -> Result<Self, Vec<Diagnostic>> {
        let module = module_of(name);
        let mut reader = Reader { name, module, definitions, errors: Vec::new() };
        let is_script = folder_of(root.position) == Some("types");
        let what = if is_script { "a script type" } else { "a manifest" };
        let fields = Fields::of(root, what).map_err(|error| vec![error])?;
        let keys = ["kind", "summary", "types", "params", "let", "resources"];
        reader.errors.extend(fields.unknown(if is_script { &script::KEYS } else { &keys }));
        let script = is_script.then(|| reader.script_type(root, &fields));
        let kind =
            if is_script { Ok(ManifestKind::Define) } else { kind(name, fields.get("kind")) };
        let kind = reader.keep(kind).unwrap_or(ManifestKind::Class);
        reader.check_aliases(fields.get("types"));
        let mut bindings = reader.parameters(fields.get("params"), kind);
        for binding in reader.lets(fields.get("let")) {
            if let Some(parameter) = bindings.iter().find(|other| other.name == binding.name) {
                let message = format!("`{}` is both a parameter and a `let`", binding.name);
                let note = format!("the parameter is at {}", parameter.position);
                reader.errors.push(Diagnostic::error(message).at(binding.position).note(note));
            }
            bindings.push(binding);
        }
        let entries = reader.entries(fields.get("resources"));
        if !reader.errors.is_empty() {
            return Err(reader.errors);
        }
        Ok(Self {
            name: name.clone(),
            capitalised: crate::link::capitalised(name).into(),
            module: module.into(),
            kind,
            bindings: bindings.into(),
            entries,
            script,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&Binding, &Parameter)> {
        self.bindings.iter().map_while(|binding| Some((binding, binding.parameter.as_ref()?)))
    }
}

impl Reader<'_> {
    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    fn lets(&mut self, node: Option<&Node>) -> Vec<Binding> {
        let fields = node.and_then(|node| self.keep(Fields::of(node, "`let`")));
        let binding = |field: &cm_value::yaml::Entry| {
            self.keep(check_variable(&field.key, field.key_position))?;
            let value = Some(self.term(&field.value)?);
            Some(Binding {
                name: field.key.clone(),
                position: field.key_position,
                value,
                parameter: None,
            })
        };
        fields.iter().flat_map(Fields::iter).filter_map(binding).collect()
    }
}

fn kind(name: &str, node: Option<&Node>) -> Result<ManifestKind, Diagnostic> {
    let Some(node) = node else { return Ok(ManifestKind::Class) };
    let error = match node.as_text() {
        Some("class") => return Ok(ManifestKind::Class),
        Some("define") if name.contains("::") => return Ok(ManifestKind::Define),
        Some("define") => {
            Diagnostic::error("init.yaml is a class: a define is named `module::name`")
                .hint("move it to a file of its own, such as manifests/instance.yaml")
        }
        _ => Diagnostic::error("`kind` must be `class` or `define`"),
    };
    Err(error.at(node.position))
}

pub fn module_of(name: &str) -> &str {
    name.split_once("::").map_or(name, |(module, _)| module)
}

/// Whether a template can name it, and it hides nothing that must be trusted.
pub fn check_variable(name: &str, position: Position) -> Result<(), Diagnostic> {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let problem = if !is_word {
        "a variable's name is made of letters, digits and `_`"
    } else if name.starts_with("__") || ["facts", "trusted", "server_facts"].contains(&name) {
        "the name is reserved"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{name}` cannot be a variable: {problem}")).at(position))
}

/// The characters typed, if this scalar was written in a manifest. Only there can they be had back:
/// a manifest's scalar is a number only if it prints as it was typed.
pub fn typed_text(value: &Value) -> Option<Arc<str>> {
    let in_manifest = matches!(folder_of(value.position()?), Some("manifests" | "types"));
    value.scalar_text().filter(|_| in_manifest).map(Arc::from)
}

/// The folder of its module that a position is in.
fn folder_of(position: Position) -> Option<&'static str> {
    position.file.as_str().strip_prefix("modules/")?.split('/').nth(1)
}
