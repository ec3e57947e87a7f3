//! The resources of one compile, including classes and the instances of defines.

mod index;
mod inherit;
mod reference;
mod relationships;
mod resource;
mod tags;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cm_catalog::{NodeName, ResourceRef};
use cm_value::{REDACTED, Value};
use foldhash::HashMap;
use index::TypeIndex;
pub use reference::Reference;
use relationships::{Arrow, Relationship};
pub use resource::{Attribute, Resource, ScopeId, State};

use crate::Schema;

const ROOM: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceId(pub(crate) usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

pub struct ResourceType {
    /// The name in lower case, such as `apache::vhost`.
    pub name: Arc<str>,
    pub kind: TypeKind,
}

pub enum TypeKind {
    Class,
    Node,
    Define,
    /// A type of Puppet itself, or one that a module has written in Ruby.
    Native(Arc<Schema>),
    /// The type of what only another language has declared, and Puppet code has referred to.
    Foreign,
}

#[derive(Default)]
pub struct Catalog {
    types: Vec<(ResourceType, TypeIndex)>,
    type_ids: HashMap<Arc<str>, TypeId>,
    /// All resources in the order of their declaration, which is also the order of a run.
    resources: Vec<Resource>,
    /// Each container with one thing that it contains.
    pub(crate) containment: Vec<(ResourceId, ResourceId)>,
    arrows: Vec<Arrow>,
    pub(crate) relationships: Vec<Relationship>,
}

impl Catalog {
    /// The first two resources of every catalog.
    pub const MAIN_STAGE: ResourceId = ResourceId(0);
    pub const MAIN_CLASS: ResourceId = ResourceId(1);

    /// Makes room for a usual catalog, since growing would copy its large resources several times.
    pub fn reserve(&mut self) {
        self.resources.reserve(ROOM);
        self.containment.reserve(ROOM);
    }

    pub fn type_named(&self, name: &str) -> Option<TypeId> {
        self.type_ids.get(name).copied()
    }

    pub fn add_type(&mut self, r#type: ResourceType) -> TypeId {
        let id = TypeId(self.types.len());
        if !matches!(r#type.kind, TypeKind::Foreign) {
            self.type_ids.insert(r#type.name.clone(), id);
        }
        self.types.push((r#type, TypeIndex::default()));
        id
    }

    pub fn type_of(&self, id: ResourceId) -> &ResourceType {
        &self[self[id].r#type]
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = ResourceId> + use<> {
        (0..self.resources.len()).map(ResourceId)
    }

    pub fn contain(&mut self, container: ResourceId, member: ResourceId) {
        self.containment.push((container, member));
    }

    /// Changes the value of an attribute in all the resources that share it.
    pub fn replace_value(&mut self, serial: u32, value: &Value) {
        let attributes = self.resources.iter_mut().flat_map(|it| &mut it.attributes);
        attributes.filter(|it| it.serial == serial).for_each(|it| it.value = value.clone());
    }

    /// The other nodes that the resource, or an instance around it, was made from.
    pub fn origins(&self, id: ResourceId) -> impl Iterator<Item = NodeName> {
        let outwards = std::iter::successors(Some(id), |it| self[*it].declarer);
        let in_class = outwards.take_while(|it| !matches!(self.type_of(*it).kind, TypeKind::Class));
        in_class.flat_map(|it| self[it].origins.iter().cloned())
    }

    /// The resource as a message names it, such as `File[/etc/motd]` or `Class[base]`.
    pub fn shown(&self, id: ResourceId) -> String {
        let resource = &self[id];
        let title = if resource.has_secret_title { REDACTED } else { &resource.title };
        ResourceRef { type_name: &self.type_of(id).name, title }.text()
    }
}

impl Index<ResourceId> for Catalog {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id.0]
    }
}

impl IndexMut<ResourceId> for Catalog {
    fn index_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.resources[id.0]
    }
}

impl Index<TypeId> for Catalog {
    type Output = ResourceType;

    fn index(&self, id: TypeId) -> &ResourceType {
        &self.types[id.0].0
    }
}
