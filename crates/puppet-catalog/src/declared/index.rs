//! Adds resources, refuses duplicates, and finds a resource by its title, its alias or its keys.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use cm_compiler_core::Compilation;
use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Secrets, Value};
use foldhash::HashMap;

use super::{Catalog, Reference, Resource, ResourceId, ResourceType, ScopeId, TypeId, TypeKind};
use crate::{Name, Schema};

#[derive(Default)]
pub(super) struct TypeIndex {
    /// The titles, the aliases, and the keys of a type that has only one.
    by_name: HashMap<Arc<str>, ResourceId>,
    /// The keys of a type that has several, joined.
    by_keys: HashMap<Arc<str>, ResourceId>,
    all: Vec<ResourceId>,
}

impl Catalog {
    pub fn add(&mut self, mut resource: Resource) -> Result<ResourceId, Diagnostic> {
        if let Some(tags) = resource.value(&const { Name::fixed("tag") }).cloned() {
            resource.add_tags(&tags)?;
        }
        let (id, r#type, title) =
            (ResourceId(self.resources.len()), resource.r#type, resource.title.clone());
        self.resources.push(resource);
        self.types[r#type.0].1.all.push(id);
        self.claim(id, title, false)?;
        if let Some(aliases) = self[id].value(&const { Name::fixed("alias") }).cloned() {
            let aliases = aliases.as_array().unwrap_or(std::slice::from_ref(&aliases));
            for alias in aliases.iter().filter_map(Value::as_str) {
                self.claim(id, alias.into(), false)?;
            }
        }
        match self.keys_besides_title(id)? {
            Some((keys, are_several)) => self.claim(id, keys, are_several).map(|()| id),
            None => Ok(id),
        }
    }

    /// The resources of a type, in the order of their declaration.
    pub fn of_type(&self, r#type: TypeId) -> &[ResourceId] {
        &self.types[r#type.0].1.all
    }

    pub fn titles(&self, r#type: TypeId) -> impl Iterator<Item = &str> {
        let resources = self.of_type(r#type).iter().map(|id| &self[*id]);
        resources.filter(|it| !it.has_secret_title).map(|it| &*it.title)
    }

    pub fn find(&self, r#type: TypeId, title: &str) -> Option<ResourceId> {
        let (ResourceType { kind, .. }, index) = &self.types[r#type.0];
        index.by_name.get(title).copied().or_else(|| {
            let TypeKind::Native(schema) = kind else { return None };
            let keys = joined_keys(schema, title, None).ok()?;
            if schema.keys.len() > 1 { &index.by_keys } else { &index.by_name }.get(&*keys).copied()
        })
    }

    pub fn find_reference(&self, Reference { type_name, title }: &Reference) -> Option<ResourceId> {
        self.find(self.type_named(type_name)?, title)
    }

    /// Also finds what only another language has declared, and adds a resource that stands for it.
    pub fn find_in_any_language(
        &mut self,
        reference: &Reference,
        compilation: &Compilation,
        position: Position,
    ) -> Option<ResourceId> {
        if let Some(own) = self.find_reference(reference) {
            return Some(own);
        }
        let member = compilation.find(&reference.type_name, &reference.title)?;
        let r#type = self
            .add_type(ResourceType { name: reference.type_name.clone(), kind: TypeKind::Foreign });
        let mut stand_in = Resource::new(r#type, reference.title.clone(), position, ScopeId(0));
        stand_in.member = Some(member);
        self.resources.push(stand_in);
        Some(ResourceId(self.resources.len() - 1))
    }

    /// The text by which the resource's keys must be unique, and whether it joins several.
    fn keys_besides_title(&self, id: ResourceId) -> Result<Option<(Arc<str>, bool)>, Diagnostic> {
        let resource = &self[id];
        let (keys, are_several) = match &self.type_of(id).kind {
            TypeKind::Native(schema) if !schema.allows_equal_keys => {
                (joined_keys(schema, &resource.title, Some(resource))?, schema.keys.len() > 1)
            }
            TypeKind::Define => match resource.value(&const { Name::fixed("name") }) {
                Some(name) => (name.to_text(Secrets::Show), false),
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(if are_several || *keys != *resource.title {
            Some((keys.into(), are_several))
        } else {
            None
        })
    }

    fn claim(&mut self, id: ResourceId, name: Arc<str>, is_joined: bool) -> Result<(), Diagnostic> {
        let index = &mut self.types[self.resources[id.0].r#type.0].1;
        let first =
            match if is_joined { &mut index.by_keys } else { &mut index.by_name }.entry(name) {
                Entry::Occupied(first) if *first.get() != id => *first.get(),
                Entry::Occupied(_) => return Ok(()),
                Entry::Vacant(vacant) => {
                    vacant.insert(id);
                    return Ok(());
                }
            };
        let (shown, other) = (self.shown(id), self.shown(first));
        let message = if self[id].title == self[first].title {
            format!("{shown} is declared twice")
        } else {
            format!("{shown} manages the same thing as {other}")
        };
        let hint = match self.type_of(id).kind {
            TypeKind::Class => {
                "`class { … }` must be the first mention of a class: `include` it, and set its parameters in Hiera"
            }
            _ => "declare it once, in a class that both places include",
        };
        Err(Diagnostic::error(message)
            .at(self[id].position)
            .note(format!("the first is declared at {}", self[first].position))
            .hint(hint))
    }
}

/// The values of a type's keys. An attribute of `resource` comes before what the title says.
fn joined_keys<'a>(
    schema: &'a Schema,
    title: &'a str,
    resource: Option<&'a Resource>,
) -> Result<Cow<'a, str>, Diagnostic> {
    let value_of = |key: &Name| {
        if let Some(given) = resource.and_then(|resource| resource.value(key)) {
            return Ok(given.to_text(Secrets::Show));
        }
        let mut found = "";
        schema.read_title(title, |name, text| {
            if name == key {
                found = text;
            }
        })?;
        Ok::<_, Diagnostic>(Cow::Borrowed(found))
    };
    match schema.keys.as_slice() {
        [] => Ok(title.into()),
        [key] => value_of(key),
        keys => Ok(keys.iter().map(value_of).collect::<Result<Vec<_>, _>>()?.join("\0").into()),
    }
}
