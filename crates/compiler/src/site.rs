//! site.yaml: variables, classes and the CAs' policies by certificate name, which no fact can change.

use std::collections::{BTreeMap, BTreeSet};

use cm_catalog::NodeName;
use cm_compiler_core::Node;
use cm_compiler_core::declaration::flag;
use cm_compiler_core::keywords::check_variable;
use cm_compiler_core::pattern::Pattern;
use cm_diagnostic::Diagnostic;
use cm_lang_puppet::Settings;
use cm_lookup::{Scope, Tree};
use cm_value::yaml::{Fields, Node as Yaml, read_manifest, text};
use cm_value::{Map, Value};

use crate::signing_policy::SigningPolicy;

#[derive(Default)]
pub struct Site {
    all: Assignment,
    nodes: Vec<(Pattern, Assignment)>,
    /// Every variable that is set for any node.
    variables: BTreeSet<String>,
    pub(crate) signing_policies: BTreeMap<String, SigningPolicy>,
    /// The key `puppet`, which asks for Puppet's main manifest to be evaluated.
    pub(crate) puppet: Option<Settings>,
}

#[derive(Default)]
struct Assignment {
    variables: Map,
    classes: Vec<Value>,
}

impl Site {
    pub(crate) const FILE: &str = "site.yaml";

    /// A repo without the file gives an empty site.
    pub fn read(tree: &Tree) -> Result<Self, Diagnostic> {
        let Some(file) = tree.file(Self::FILE)? else {
            return match tree.file("site.yml")? {
                Some(misnamed) => {
                    Err(Diagnostic::error("site.yml is not read: rename it site.yaml")
                        .at(misnamed.name().at(1, 1)))
                }
                None => Ok(Self::default()),
            };
        };
        let root = read_manifest(file.text()?, file.name())?;
        let fields = Fields::of(&root, Self::FILE)?.only(&[
            "variables",
            "classes",
            "nodes",
            "certificate_authorities",
            "puppet",
        ])?;
        let nodes = fields.get("nodes").map_or(Ok(&[][..]), |nodes| {
            let error = || Diagnostic::error("`nodes` must be a list").at(nodes.position);
            nodes.as_sequence().ok_or_else(error)
        })?;
        let nodes = nodes.iter().map(rule).collect::<Result<_, _>>()?;
        let mut site = Self { all: Assignment::read(&fields)?, nodes, ..Self::default() };
        if let Some(authorities) = fields.get("certificate_authorities") {
            site.signing_policies = SigningPolicy::read_all(authorities)?;
        }
        site.puppet = fields
            .iter()
            .find(|field| &*field.key == "puppet")
            .map(|it| puppet_settings(&it.value))
            .transpose()?;
        let names = site.assignments().flat_map(|it| it.variables.keys()).filter_map(Value::as_str);
        site.variables = names.map(str::to_owned).collect();
        Ok(site)
    }

    /// What Hiera knows of this node.
    pub fn scope(&self, node: &Node) -> Scope {
        let labels = node.labels.iter().map(|(key, value)| (key.as_str(), value.as_str().into()));
        Scope::new(node.name.as_str(), node.environment, node.facts.into())
            .labels(labels.collect())
            .server_facts(node.server_facts())
            .site(self.variables(node.name), &self.variables)
    }

    fn variables(&self, name: &NodeName) -> Map {
        let all = self.applying_to(name).flat_map(|assignment| &assignment.variables);
        all.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub(crate) fn classes(&self, name: &NodeName) -> impl Iterator<Item = &Value> {
        self.applying_to(name).flat_map(|assignment| &assignment.classes)
    }

    pub(crate) fn all_classes(&self) -> impl Iterator<Item = &Value> {
        self.assignments().flat_map(|assignment| &assignment.classes)
    }

    pub(crate) fn all_variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(String::as_str)
    }

    fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        [&self.all].into_iter().chain(self.nodes.iter().map(|(_, assignment)| assignment))
    }

    fn applying_to(&self, name: &NodeName) -> impl Iterator<Item = &Assignment> + use<'_> {
        let first = self.nodes.iter().find(|(pattern, _)| pattern.is_match(name.as_str()));
        [&self.all].into_iter().chain(first.map(|(_, assignment)| assignment))
    }
}

fn puppet_settings(node: &Yaml) -> Result<Settings, Diagnostic> {
    let strict = Fields::of(node, "`puppet`")?.only(&["strict"])?.get("strict").map(|strict| {
        flag(&strict.to_value(), "strict").map_err(|error| error.at(strict.position))
    });
    Ok(Settings { strict: strict.transpose()?.flatten() == Some(true) })
}

fn rule(node: &Yaml) -> Result<(Pattern, Assignment), Diagnostic> {
    let fields =
        Fields::of(node, "an item of `nodes`")?.only(&["match", "variables", "classes"])?;
    let pattern = fields.get("match").ok_or_else(|| {
        Diagnostic::error("an item of `nodes` needs `match`, a regular expression")
            .at(node.position)
    })?;
    let regex = Pattern::new(&text(pattern, "match")?)
        .map_err(|problem| Diagnostic::error(problem).at(pattern.position))?;
    Ok((regex, Assignment::read(&fields)?))
}

impl Assignment {
    fn read(fields: &Fields) -> Result<Self, Diagnostic> {
        let mut variables = Map::new();
        if let Some(node) = fields.get("variables") {
            for field in Fields::of(node, "`variables`")?.iter() {
                check_variable(&field.key, field.key_position)?;
                if ["environment", "clientcert"].contains(&&*field.key) {
                    let message = format!("`{}` is set by cm, not by site.yaml", field.key);
                    return Err(Diagnostic::error(message).at(field.key_position));
                }
                variables.insert(field.key.clone(), field.value.to_value());
            }
        }
        let classes = fields.get("classes").map_or(&[][..], |classes| {
            classes.as_sequence().unwrap_or(std::slice::from_ref(classes))
        });
        Ok(Self { variables, classes: classes.iter().map(Yaml::to_value).collect() })
    }
}
