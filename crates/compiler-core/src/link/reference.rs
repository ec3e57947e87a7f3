//! What an edge points at.

use std::sync::Arc;

use cm_catalog::types::Kind;
use cm_catalog::{EdgeKind, ResourceRef};
use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::{Kind as ValueKind, Value};

use super::{Draft, Member};
use crate::keywords::no_such_type;

/// What an edge's key says of the entry and the edge's target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Relation {
    pub kind: EdgeKind,
    pub target_comes_first: bool,
}

impl Relation {
    pub fn named(key: &str) -> Option<Self> {
        let (kind, target_comes_first) = match key {
            "require" => (EdgeKind::Order, true),
            "subscribe" => (EdgeKind::Restart, true),
            "before" => (EdgeKind::Order, false),
            "notify" => (EdgeKind::Restart, false),
            "reload" => (EdgeKind::Reload, false),
            _ => return None,
        };
        Some(Self { kind, target_comes_first })
    }
}

#[derive(Clone)]
pub struct Reference {
    pub(super) relation: Relation,
    pub(super) target: Target,
    pub(super) position: Position,
}

#[derive(Clone)]
pub(super) enum Target {
    Resource(Kind, Arc<str>),
    Container(Arc<str>),
    Tag(Arc<str>),
    /// A language has found the target itself.
    Member(Member),
}

/// `Class[base]` or `Lb::Pool[web]`, from `class` or `lb::pool`.
pub fn container_name(r#type: &str, title: &str) -> Arc<str> {
    ResourceRef { type_name: r#type, title }.to_string().into()
}

impl Reference {
    pub fn to(member: Member, relation: Relation, position: Position) -> Self {
        Self { relation, target: Target::Member(member), position }
    }

    /// Adds the references in the value of an edge's key, which was written at `position`.
    pub fn read(
        relation: Relation,
        value: &Value,
        position: Position,
        all: &mut Vec<Self>,
    ) -> Result<(), Diagnostic> {
        let position = value.position().unwrap_or(position);
        let malformed = || {
            Diagnostic::error(format!("an edge cannot point at {}", value.describe()))
                .at(position)
                .hint("write `File[/etc/motd]`, a list of those, or `{ file: /etc/motd }`")
        };
        let mut add = |r#type: &str, title: &str| {
            let target = Target::new(r#type, title).map_err(|error| error.at(position))?;
            all.push(Self { relation, target, position });
            Ok(())
        };
        match value.kind() {
            ValueKind::Null => Ok(()),
            ValueKind::Str(text) => {
                let ResourceRef { type_name, title } =
                    ResourceRef::parse(text.trim()).ok_or_else(malformed)?;
                // Data that comes from Puppet may quote the title.
                let unquoted = ['\'', '"'].map(|q| title.strip_prefix(q)?.strip_suffix(q));
                add(type_name, unquoted.into_iter().flatten().next().unwrap_or(title))
            }
            ValueKind::Array(items) => {
                items.iter().try_for_each(|item| Self::read(relation, item, position, all))
            }
            ValueKind::Hash(map) => map.iter().try_for_each(|(r#type, titles)| {
                let titles = titles.as_array().unwrap_or(std::slice::from_ref(titles));
                titles.iter().filter(|title| !title.is_null()).try_for_each(|title| {
                    let (r#type, title) =
                        r#type.as_str().zip(title.scalar_text()).ok_or_else(malformed)?;
                    add(r#type, &title)
                })
            }),
            _ => Err(malformed()),
        }
    }
}

impl Target {
    pub fn name(&self) -> &str {
        match self {
            Self::Resource(_, name) | Self::Container(name) | Self::Tag(name) => name,
            Self::Member(_) => "",
        }
    }

    fn new(r#type: &str, title: &str) -> Result<Self, Diagnostic> {
        let r#type = r#type.trim_start_matches("::").to_ascii_lowercase();
        Ok(match (r#type.as_str(), Kind::named(&r#type)) {
            (_, Some(kind)) => Self::Resource(kind, title.into()),
            ("tag", _) => Self::Tag(title.into()),
            ("class", _) => {
                let name = title.trim_start_matches("::").to_ascii_lowercase();
                Self::Container(container_name("class", &name))
            }
            (define, _) if define.contains("::") => Self::Container(container_name(define, title)),
            (other, _) => return Err(no_such_type(other)),
        })
    }
}

impl Draft {
    /// Written edges are resolved first, so a target that is not declared has been refused by now.
    pub(super) fn members_of(&self, target: &Target) -> Vec<Member> {
        match target {
            Target::Resource(kind, title) => {
                self.find_resource(*kind, title).map(Member::Resource).into_iter().collect()
            }
            Target::Container(name) => self.find_container(name).into_iter().collect(),
            Target::Tag(tag) => self.tagged(tag),
            Target::Member(member) => vec![*member],
        }
    }

    pub(super) fn find_resource(
        &self,
        kind: Kind,
        written: &Arc<str>,
    ) -> Result<usize, Diagnostic> {
        let titled = kind.title(written).ok().and_then(|title| self.titled(kind, &title));
        match (titled.as_ref(), self.by_alias.get(&(kind, written.clone()))) {
            (Some(one), Some(other)) if one != other => {
                let [one, other] = [one, other].map(|index| &self.resources[*index]);
                Err(Diagnostic::error(format!("{kind}[{written}] could mean two resources"))
                    .note(format!("{} is declared at {}", one.resource, one.position))
                    .note(format!("{} has that title at {}", other.resource, other.position)))
            }
            (Some(index), _) | (_, Some(index)) => Ok(*index),
            (None, None) => {
                let aliases = self.by_alias.keys().filter(|(other, _)| *other == kind);
                let titles = self.titles(kind).into_iter().flat_map(|titles| titles.keys());
                let titles = titles.chain(aliases.map(|(_, title)| title));
                Err(undeclared(&format!("{kind}[{written}]"), did_you_mean(written, titles)))
            }
        }
    }

    pub(super) fn find_container(&self, name: &Arc<str>) -> Result<Member, Diagnostic> {
        let found = self.by_container_name.get(name).map(|id| Member::Container(*id));
        found.ok_or_else(|| {
            let Some(ResourceRef { type_name, title }) = ResourceRef::parse(name) else {
                return undeclared(name, None);
            };
            let known = self.by_container_name.keys().filter_map(|name| ResourceRef::parse(name));
            let titles = known.filter(|it| it.type_name == type_name).map(|it| it.title);
            let mut hint = did_you_mean(title, titles);
            if hint.is_none() && type_name == "Class" {
                hint = Some(format!("add `- include: {title}`"));
            }
            undeclared(name, hint)
        })
    }
}

fn undeclared(name: &str, hint: Option<String>) -> Diagnostic {
    Diagnostic::error(format!("{name} is not declared for this node")).maybe_hint(hint)
}
