//! What a module offers, for its reference. It is read from the YAML on request, so a compile
//! carries none of it.

use cm_compiler_core::signature::{self, DefinitionKind, module_of};
use cm_lookup::DataKey;
use cm_value::Secrets;
use cm_value::yaml::Node;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

use crate::Yaml;
use crate::manifest::Manifest;

#[derive(Serialize)]
pub struct Definition {
    pub name: String,
    pub kind: Category,
    pub summary: Option<String>,
    pub parameters: Vec<Parameter>,
    pub aliases: IndexMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Class,
    Define,
    Type,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: String,
    /// The type as it is written.
    pub r#type: String,
    pub doc: Option<String>,
    pub key: Option<String>,
    pub merge: Option<String>,
    /// Whether the module itself gives it no value on any node.
    pub required: bool,
    /// The values in the module's data, and then the written default.
    pub defaults: Vec<Fallback>,
}

#[derive(Serialize)]
pub struct Fallback {
    /// The value as it is written: expressions are not evaluated.
    pub value: Json,
    /// The module's data file that has it.
    pub file: Option<String>,
}

impl Yaml {
    /// A module's classes, then its defines, then its types, each by name.
    /// What is not valid is left out: [`Yaml::validate`] tells of that. `data` is all keys of the repo.
    pub fn describe(&self, module: &str, mut data: Vec<DataKey>) -> Vec<Definition> {
        let code = &self.0;
        data.retain(|key| key.module.as_deref() == Some(module));
        data.sort_by_key(|key| key.position);
        let names = code.manifests.names().filter(|name| module_of(name) == module);
        let definitions = names.filter_map(|name| {
            let manifest = code.manifests.get(name)?.as_ref().ok()?;
            Some(definition(manifest, code.manifests.yaml(name)?, &data))
        });
        let mut definitions: Vec<Definition> = definitions.collect();
        definitions.sort_by_key(|definition| definition.kind);
        definitions
    }
}

fn definition(manifest: &Manifest, root: &Node, data: &[DataKey]) -> Definition {
    let parameters = manifest.signature.parameters.iter().filter_map(|parameter| {
        Some(describe(parameter, root.get("params")?.get(&parameter.name)?, data))
    });
    let aliases = root.get("types").and_then(Node::as_mapping).unwrap_or_default().iter();
    Definition {
        name: manifest.signature.name.to_string(),
        kind: match (manifest.signature.kind, &manifest.script) {
            (_, Some(_)) => Category::Type,
            (DefinitionKind::Class, _) => Category::Class,
            (DefinitionKind::Define, _) => Category::Define,
        },
        summary: text(root.get("summary")),
        parameters: parameters.collect(),
        aliases: aliases
            .filter_map(|it| Some((it.key.to_string(), text(Some(&it.value))?)))
            .collect(),
    }
}

fn describe(parameter: &signature::Parameter, written: &Node, data: &[DataKey]) -> Parameter {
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
        name: parameter.name.to_string(),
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
