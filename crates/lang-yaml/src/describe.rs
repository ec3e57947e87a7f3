//! What a module offers, for its reference. It is read from the YAML on request, so a compile
//! carries none of it.

use cm_lookup::DataKey;
use cm_value::Secrets;
use cm_value::yaml::Node;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

use crate::Snapshot;
use crate::limits::with_deep_stack;
use crate::manifest::{self, Binding, Manifest, ManifestKind, module_of};
use crate::validate::hiera_check;

#[derive(Serialize)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
    pub summary: Option<String>,
    pub parameters: Vec<Parameter>,
    pub aliases: IndexMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DefinitionKind {
    Class,
    Define,
    Type,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: String,
    /// As it is written.
    pub r#type: String,
    pub doc: Option<String>,
    pub key: Option<String>,
    pub merge: Option<String>,
    /// Whether the module itself gives it no value on any node.
    pub required: bool,
    /// Those of the module's data, then the written one.
    pub defaults: Vec<Fallback>,
}

#[derive(Serialize)]
pub struct Fallback {
    /// Expressions are not evaluated.
    pub value: Json,
    /// The module's data file that has it.
    pub file: Option<String>,
}

impl Snapshot {
    /// A module's classes, then its defines, then its types, each by name.
    /// What is not valid is left out: [`Snapshot::validate`] tells of that.
    pub fn describe(&self, module: &str) -> Vec<Definition> {
        let repo = &self.0;
        let mut data = with_deep_stack(|| hiera_check(repo).keys);
        data.retain(|key| key.module.as_deref() == Some(module));
        data.sort_by_key(|key| key.position);
        let names = repo.manifests.names().filter(|name| module_of(name) == module);
        let definitions = names.filter_map(|name| {
            let manifest = repo.manifests.get(name)?.as_ref().ok()?;
            Some(definition(manifest, repo.manifests.yaml(name)?, &data))
        });
        let mut definitions: Vec<Definition> = definitions.collect();
        definitions.sort_by_key(|definition| definition.kind);
        definitions
    }
}

fn definition(manifest: &Manifest, root: &Node, data: &[DataKey]) -> Definition {
    let parameters = manifest.parameters().filter_map(|(binding, parameter)| {
        Some(describe(binding, parameter, root.get("params")?.get(&binding.name)?, data))
    });
    let aliases = root.get("types").and_then(Node::as_mapping).unwrap_or_default().iter();
    Definition {
        name: manifest.name.to_string(),
        kind: match (manifest.kind, &manifest.script) {
            (_, Some(_)) => DefinitionKind::Type,
            (ManifestKind::Class, _) => DefinitionKind::Class,
            (ManifestKind::Define, _) => DefinitionKind::Define,
        },
        summary: text(root.get("summary")),
        parameters: parameters.collect(),
        aliases: aliases
            .filter_map(|it| Some((it.key.to_string(), text(Some(&it.value))?)))
            .collect(),
    }
}

fn describe(
    binding: &Binding,
    parameter: &manifest::Parameter,
    written: &Node,
    data: &[DataKey],
) -> Parameter {
    let json = |node: &Node| node.to_value().to_json(Secrets::Redact);
    let in_data = data.iter().filter_map(|found| {
        let mut parts = parameter.key.as_deref()?.split('.');
        parts.next().filter(|root| *root == found.name)?;
        let value = parts.try_fold(&found.value, |value, part| value.get(part))?;
        let file = found.position.file.as_str().splitn(3, '/').nth(2).map(String::from);
        Some(Fallback { value: value.to_json(Secrets::Redact), file })
    });
    let own = written.get("default").filter(|node| !node.is_null());
    let defaults: Vec<Fallback> =
        in_data.chain(own.map(|node| Fallback { value: json(node), file: None })).collect();
    let merge = written.get("merge");
    Parameter {
        name: binding.name.to_string(),
        r#type: text(written.get("type")).unwrap_or_else(|| "Any".into()),
        doc: text(written.get("doc")),
        key: parameter.key.as_deref().map(String::from),
        merge: text(merge).or_else(|| merge.map(|node| json(node).to_string())),
        required: defaults.is_empty() && !parameter.r#type.is_optional(),
        defaults,
    }
}

fn text(node: Option<&Node>) -> Option<String> {
    Some(node.filter(|node| !node.is_null())?.as_text()?.trim().to_owned())
}
