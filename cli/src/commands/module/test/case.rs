//! One file of a module's tests/: Hiera data, whose key `test` says what it must give.

use std::path::PathBuf;
use std::sync::Arc;

use cm_api::{Export, Labels, Neighbour};
use cm_catalog::{Facts, NodeName};
use cm_compiler::Publication;
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_value::Secrets;
use cm_value::yaml::{Node, read_manifest};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::commands::module::local::Sandbox;
use crate::failure::{Failure, Outcome};
use crate::target::{Target, read_facts};

const TEST_KEY: &str = "test";
const DEFAULT_NODE: &str = "test.example.com";
const DEFAULT_FACTS: &str = include_str!("debian.json");

pub struct Case {
    pub name: String,
    pub node: NodeName,
    pub test: Test,
    /// The keys of the case's Hiera data.
    pub keys: Vec<(String, Position)>,
    /// The path of the case's file, without the extension.
    stem: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    node: Option<NodeName>,
    facts: Facts,
    facts_file: Option<PathBuf>,
    pub labels: Labels,
    pub environment: Option<String>,
    variables: Map<String, Value>,
    others: IndexMap<NodeName, OtherNode>,
    /// The attributes and edges that each resource must have, by its reference.
    pub has: IndexMap<String, Option<Map<String, Value>>>,
    /// The text that each resource's content must have, by its reference.
    pub contains: IndexMap<String, Texts>,
    pub lacks: Texts,
    snapshot: Option<bool>,
    pub error: Texts,
    pub lab: Option<LabSettings>,
}

/// What `nodes()` and `collect()` find.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OtherNode {
    classes: Vec<Arc<str>>,
    labels: Labels,
    facts: Facts,
    /// The parameters by define and title, with any `tag`.
    exports: IndexMap<String, IndexMap<String, Map<String, Value>>>,
}

impl OtherNode {
    fn published(&self, node: &NodeName) -> Outcome<(Arc<Neighbour>, Publication)> {
        let mut exports = Vec::new();
        for (define, instances) in &self.exports {
            for (title, parameters) in instances {
                let mut parameters = parameters.clone();
                let tags = parameters.shift_remove("tag").map(Texts::try_from).transpose();
                let tags = tags.map_err(|problem| Failure::new(format!("`tag`: {problem}")))?;
                let (node, define, title) = (node.clone(), define.clone(), title.clone());
                exports.push(Export {
                    node,
                    define,
                    title,
                    tags: tags.unwrap_or_default().0,
                    parameters,
                });
            }
        }
        let (name, labels, facts) = (node.clone(), self.labels.clone(), self.facts.clone());
        let publication = Publication { classes: self.classes.clone(), exports };
        Ok((Arc::new(Neighbour { name, labels, facts }), publication))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LabSettings {
    pub packages: Texts,
    pub prepare: Option<String>,
    pub check: Option<String>,
}

/// One text, or a list of them.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Texts(pub Vec<String>);

impl TryFrom<Value> for Texts {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = |item: &Value| match item {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(item.to_string()),
            _ => Err("it must be text that is not empty, or a list of texts"),
        };
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        items.iter().map(text).collect::<Result<_, _>>().map(Self)
    }
}

/// Returns the names of the cases of the sandbox's module, sorted.
pub fn names(sandbox: &Sandbox) -> Outcome<Vec<String>> {
    let mut names = Vec::new();
    for entry in sandbox.module_dir().join("tests").read_dir().into_iter().flatten() {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if file.ends_with(".yml") {
            let message = format!("tests/{file} of `{}` is not run: rename it .yaml", sandbox.name);
            return Err(Failure::new(message));
        }
        names
            .extend(file.strip_suffix(".yaml").filter(|it| !it.starts_with('.')).map(String::from));
    }
    names.sort();
    Ok(names)
}

impl Case {
    pub fn read(sandbox: &Sandbox, name: &str) -> Result<Self, Diagnostic> {
        let file = FileName::new(&format!("modules/{}/tests/{name}.yaml", sandbox.name));
        if !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            let error = Diagnostic::error(format!("{file} cannot be a case"));
            return Err(error.hint("name it with letters, digits, `_` and `-`"));
        }
        let bytes = std::fs::read(sandbox.path().join(file.as_str()))
            .map_err(|error| Diagnostic::error(format!("cannot read {file}: {error}")))?;
        let root = read_manifest(cm_lookup::decode(&bytes, file)?, file)?;
        let test = root.get(TEST_KEY).filter(|node| !node.is_null()).map(Test::read).transpose()?;
        let test = test.unwrap_or_default();
        let entries = root.as_mapping().unwrap_or_default().iter();
        let data = entries.filter(|entry| ![TEST_KEY, "lookup_options"].contains(&&*entry.key));
        let default_node = || DEFAULT_NODE.parse().map_err(|e| Diagnostic::error(format!("{e}")));
        Ok(Self {
            name: name.to_owned(),
            node: test.node.clone().map_or_else(default_node, Ok)?,
            test,
            keys: data.map(|entry| (entry.key.to_string(), entry.key_position)).collect(),
            stem: sandbox.module_dir().join("tests").join(name),
        })
    }

    /// Makes the sandbox a site whose only data is this case.
    pub fn set_up(&self, sandbox: &Sandbox) -> Outcome<()> {
        let level = json!({
            "name": "The case",
            "datadir": format!("modules/{}/tests", sandbox.name),
            "path": format!("{}.yaml", self.name),
            "data_hash": "yaml_data",
        });
        sandbox.write("hiera.yaml", &json!({"version": 5, "hierarchy": [level]}).to_string())?;
        let declares = self.keys.iter().any(|(key, _)| key == "classes" || key == "resources");
        let classes = if declares { vec![] } else { vec![&sandbox.name] };
        let site = json!({"classes": classes, "variables": self.test.variables});
        sandbox.write("site.yaml", &site.to_string())
    }

    pub fn target(&self) -> Outcome<Target> {
        let mut facts = match &self.test.facts_file {
            Some(file) => read_facts(&self.stem.with_file_name("").join(file))?,
            None => default_facts(&self.node)?,
        };
        overlay(&mut facts, &self.test.facts);
        let mut target = Target::new(self.node.clone(), facts);
        target.labels = self.test.labels.clone();
        let others = self.test.others.iter().map(|(name, other)| other.published(name));
        target.others = Some(Arc::new(others.collect::<Outcome<Vec<_>>>()?));
        self.test.environment.iter().for_each(|name| target.set_environment(name));
        Ok(target)
    }

    /// Returns the case's facts that are not among the `real` ones, which a node finds out itself.
    pub fn custom_facts(&self, real: &Facts) -> Facts {
        let custom = self.test.facts.iter().filter(|(name, _)| !real.contains_key(*name));
        custom.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Returns the path of the case's snapshot, if it has one. A case that checks nothing else has
    /// one by default.
    pub fn snapshot(&self) -> Option<PathBuf> {
        let Test { has, contains, lacks, error, snapshot, .. } = &self.test;
        let asks = has.len() + contains.len() + lacks.0.len() + error.0.len() > 0;
        if snapshot.unwrap_or(!asks) { Some(self.stem.with_extension("snap")) } else { None }
    }
}

impl Test {
    pub fn has_key(key: &str) -> bool {
        let refusal = serde_json::from_value::<Self>(json!({ key: null })).err();
        refusal.is_none_or(|error| !error.to_string().starts_with("unknown field"))
    }

    fn read(node: &Node) -> Result<Self, Diagnostic> {
        let json = node.to_value().to_json(Secrets::Show);
        let test: Self = serde_path_to_error::deserialize(json).map_err(|error| {
            let path = error.path().to_string();
            let place = path.split('.').fold(node, |at, key| at.get(key).unwrap_or(at));
            let name = format!("test.{path}");
            let name = name.trim_end_matches('.');
            Diagnostic::error(format!("`{name}` is not valid: {}", error.inner()))
                .at(place.position)
        })?;
        let wants_catalog = test.has.len() + test.contains.len() + test.lacks.0.len() > 0
            || test.snapshot == Some(true)
            || test.lab.is_some();
        if wants_catalog && !test.error.0.is_empty() {
            let message = "a case that must give an `error` has no catalog to check or apply";
            return Err(Diagnostic::error(message).at(node.position).hint("make two cases of it"));
        }
        Ok(test)
    }
}

fn default_facts(node: &NodeName) -> Outcome<Facts> {
    let mut facts: Facts = serde_json::from_str(DEFAULT_FACTS)?;
    let (hostname, domain) = node.as_str().split_once('.').unwrap_or((node.as_str(), ""));
    let names = json!({"fqdn": node.as_str(), "hostname": hostname, "domain": domain});
    overlay(&mut facts, &Facts::from_iter([("networking".into(), names)]));
    // With this fact, Puppet code also finds those that it would on a real agent.
    facts.insert("cm_version".into(), env!("CARGO_PKG_VERSION").into());
    Ok(facts)
}

/// Hashes merge at every depth, and null takes a fact away.
fn overlay(facts: &mut Facts, over: &Facts) {
    for (name, value) in over {
        match (facts.get_mut(name), value) {
            (Some(Value::Object(inner)), Value::Object(over)) => overlay(inner, over),
            (_, Value::Null) => drop(facts.shift_remove(name)),
            _ => drop(facts.insert(name.clone(), value.clone())),
        }
    }
}
