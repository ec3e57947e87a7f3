//! The rows of each entity, which borrow from what the nodes have published.

use std::borrow::Cow;

use cm_api::{Export, Neighbour};
use cm_catalog::{Facts, NodeName, capitalised};
use serde_json::{Value as Json, json};

use crate::Result;
use crate::entity::Entity;
use crate::query::{Field, Step};

pub struct Row<'a> {
    pub certname: &'a NodeName,
    pub environment: &'a str,
    pub of: Of<'a>,
}

#[derive(Clone, Copy)]
pub enum Of<'a> {
    Node(&'a Node<'a>),
    /// The path is empty in the entity `facts`.
    Fact {
        name: &'a str,
        path: &'a [Json],
        value: &'a Json,
    },
    Class {
        title: &'a str,
    },
    Export(&'a Export),
}

/// A node with its added facts, such as those of its certificate. Its claims never stand in for those.
pub struct Node<'a> {
    published: &'a Neighbour,
    added: Facts,
}

impl<'a> Node<'a> {
    pub fn new(published: &'a Neighbour, mut added: Facts) -> Self {
        let name = published.name.as_str();
        let (hostname, domain) = name.split_once('.').unzip();
        let trusted = json!({
            "authenticated": "remote",
            "certname": name,
            "domain": domain,
            "extensions": published.labels,
            "external": {},
            "hostname": hostname.unwrap_or(name),
        });
        added.extend([("clientcert".into(), name.into()), ("trusted".into(), trusted)]);
        Self { published, added }
    }

    /// Gives `visit` each row that the node has in an entity of nodes or of facts.
    pub fn each_row(&self, entity: Entity, visit: &mut dyn FnMut(Of) -> Result<()>) -> Result<()> {
        match entity {
            Entity::Facts => self
                .facts()
                .try_for_each(|(name, value)| visit(Of::Fact { name, path: &[], value })),
            Entity::FactContents => self.facts().try_for_each(|(name, value)| {
                each_leaf(name, &mut vec![name.into()], value, visit)
            }),
            _ => visit(Of::Node(self)),
        }
    }

    fn facts(&self) -> impl Iterator<Item = (&str, &Json)> {
        let claimed =
            self.published.facts.iter().filter(|(name, _)| !self.added.contains_key(*name));
        let added = self.added.iter().filter(|(_, value)| !value.is_null());
        claimed.chain(added).map(|(name, value)| (name.as_str(), value))
    }

    fn fact(&self, name: &str) -> Option<&Json> {
        match self.added.get(name) {
            Some(added) => Some(added).filter(|it| !it.is_null()),
            None => self.published.facts.get(name),
        }
    }
}

fn each_leaf(
    name: &str,
    path: &mut Vec<Json>,
    value: &Json,
    visit: &mut dyn FnMut(Of) -> Result<()>,
) -> Result<()> {
    if !value.is_array() && !value.is_object() {
        return visit(Of::Fact { name, path, value });
    }
    let items = value.as_array().into_iter().flatten().enumerate();
    let members = value.as_object().into_iter().flatten();
    let items = items.map(|(index, item)| (Json::from(index), item));
    for (step, inner) in items.chain(members.map(|(key, item)| (key.as_str().into(), item))) {
        path.push(step);
        each_leaf(name, path, inner, visit)?;
        path.pop();
    }
    Ok(())
}

impl<'a> Row<'a> {
    /// Gives `None` for SQL's null.
    pub fn get(&self, field: &Field) -> Option<Cow<'a, Json>> {
        self.part(field.name, &field.path)
    }

    pub fn part(&self, name: &str, path: &[Step]) -> Option<Cow<'a, Json>> {
        let dig = |start: Option<&'a Json>, path: &[Step]| {
            let step_into = |value: &'a Json, step: &Step| match step {
                Step::Key(key) => value.get(key),
                Step::Index(index) => value.get(index),
            };
            path.iter().try_fold(start?, step_into).map(Cow::Borrowed)
        };
        let value: Json = match (name, self.of, path) {
            ("certname", ..) => self.certname.as_str().into(),
            ("environment" | "catalog_environment" | "facts_environment", ..) => {
                self.environment.into()
            }
            ("facts", Of::Node(node), [Step::Key(fact), rest @ ..]) => {
                return dig(node.fact(fact), rest);
            }
            ("facts", Of::Node(node), []) => {
                node.facts().map(|(name, it)| (name, it.clone())).collect()
            }
            ("trusted", Of::Node(node), _) => return dig(node.fact(name), path),
            ("name", Of::Fact { name, .. }, _) => name.into(),
            ("path", Of::Fact { path, .. }, _) => path.into(),
            ("value", Of::Fact { value, .. }, _) => return Some(Cow::Borrowed(value)),
            ("type", Of::Class { .. }, _) => "Class".into(),
            ("type", Of::Export(export), _) => capitalised(&export.define).into(),
            ("title", Of::Class { title }, _) => title.into(),
            ("title", Of::Export(export), _) => export.title.as_str().into(),
            ("exported", of, _) => matches!(of, Of::Export(_)).into(),
            ("tags", Of::Export(export), _) => {
                export.tags.iter().map(|it| it.to_lowercase()).collect()
            }
            ("parameters", Of::Export(export), [Step::Key(key), rest @ ..]) => {
                return dig(export.parameters.get(key), rest);
            }
            ("parameters", Of::Export(export), []) => export.parameters.clone().into(),
            _ => return None,
        };
        Some(Cow::Owned(value))
    }
}
