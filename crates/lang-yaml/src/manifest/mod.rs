//! A class, a define or a script type, read once and then shared by every compile.

mod entry;
mod parameter;
mod script;
mod term;

use std::sync::Arc;

use cm_compiler_core::keywords::check_variable;
use cm_compiler_core::signature::{DefinitionKind, Signature, module_of};
use cm_compiler_core::types::TypeDefinitions;
use cm_diagnostic::{Diagnostic, Position};
use cm_value::yaml::{Fields, Node, text};
pub use entry::{Action, Entry, TypedEntry, cannot_export};
pub use script::ScriptType;
pub use term::{Comprehension, Loop, Term, TermKind};

pub struct Manifest {
    pub signature: Arc<Signature>,
    /// The parameters in the order of the signature, and then the `let`s.
    pub bindings: Arc<[Binding]>,
    pub entries: Vec<Arc<Entry>>,
    /// A script type is a define that has this, and no entries.
    pub script: Option<ScriptType>,
}

/// A parameter or a `let`.
pub struct Binding {
    pub name: Arc<str>,
    pub position: Position,
    /// The value of a `let`, or the default of a parameter.
    pub value: Option<Term>,
}

/// Reads the parts of one manifest, and goes on after an error so as to find them all.
struct ManifestParser<'a> {
    name: &'a Arc<str>,
    module: &'a str,
    definitions: &'a dyn TypeDefinitions,
    errors: Vec<Diagnostic>,
}

impl Manifest {
    pub fn read(
        name: &Arc<str>,
        root: &Node,
        definitions: &dyn TypeDefinitions,
    ) -> Result<Self, Vec<Diagnostic>> {
        let module = module_of(name);
        let mut reader = ManifestParser { name, module, definitions, errors: Vec::new() };
        let is_script = folder_of(root.position) == Some("types");
        let what = if is_script { "a script type" } else { "a manifest" };
        let fields = Fields::of(root, what).map_err(|error| vec![error])?;
        let keys = ["kind", "summary", "types", "params", "let", "resources"];
        reader.errors.extend(fields.unknown(if is_script { &script::KEYS } else { &keys }));
        let script = if is_script { Some(reader.script_type(root, &fields)) } else { None };
        let kind =
            if is_script { Ok(DefinitionKind::Define) } else { kind(name, fields.get("kind")) };
        let kind = reader.keep(kind).unwrap_or(DefinitionKind::Class);
        reader.check_aliases(fields.get("types"));
        let (parameters, mut bindings) = reader.parameters(fields.get("params"), kind);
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
        let signature = Arc::new(Signature::new(name, kind, parameters));
        Ok(Self { signature, bindings: bindings.into(), entries, script })
    }
}

impl ManifestParser<'_> {
    fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    fn lets(&mut self, node: Option<&Node>) -> Vec<Binding> {
        let fields = node.and_then(|node| self.keep(Fields::of(node, "`let`")));
        let binding = |field: &cm_value::yaml::Entry| {
            self.keep(check_variable(&field.key, field.key_position))?;
            let value = Some(self.term(&field.value)?);
            Some(Binding { name: field.key.clone(), position: field.key_position, value })
        };
        fields.iter().flat_map(Fields::iter).filter_map(binding).collect()
    }
}

fn kind(name: &str, node: Option<&Node>) -> Result<DefinitionKind, Diagnostic> {
    let Some(node) = node else { return Ok(DefinitionKind::Class) };
    let error = match node.as_text() {
        Some("class") => return Ok(DefinitionKind::Class),
        Some("define") if name.contains("::") => return Ok(DefinitionKind::Define),
        Some("define") => {
            Diagnostic::error("init.yaml is a class: a define is named `module::name`")
                .hint("move it to a file of its own, such as manifests/instance.yaml")
        }
        _ => Diagnostic::error("`kind` must be `class` or `define`"),
    };
    Err(error.at(node.position))
}

/// The folder of its module that a position is in.
fn folder_of(position: Position) -> Option<&'static str> {
    position.file.as_str().strip_prefix("modules/")?.split('/').nth(1)
}
