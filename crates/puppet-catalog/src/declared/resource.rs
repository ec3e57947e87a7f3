//! One declared resource, and its attributes.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::NodeName;
use cm_compiler_core::declaration::Within;
use cm_compiler_core::provenance::Context;
use cm_compiler_core::{Member, Place};
use cm_diagnostic::{Diagnostic, Position};
use cm_value::{Kind, Value};

use super::tags::Tags;
use super::{ResourceId, TypeId};
use crate::Name;

/// One of the evaluator's scopes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ScopeId(pub usize);

#[derive(Clone)]
pub struct Attribute {
    pub name: Name,
    /// Undef is a value too: it keeps a resource default away.
    pub value: Value,
    pub position: Position,
    /// The scope whose code gave the value, which decides who may override it.
    pub scope: ScopeId,
    /// Tells one evaluation of an attribute from all others. All titles of a declaration share it,
    /// and so do all the resources that take it as a default.
    pub serial: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// The resource is virtual or exported, and nothing has realized it.
    Virtual,
    Real,
    /// The resource is a class, a node or an instance whose evaluation has begun.
    Evaluated,
}

pub struct Resource {
    pub r#type: TypeId,
    /// A class's title is its name in lower case.
    pub title: Arc<str>,
    pub has_secret_title: bool,
    /// The title as it was given, if that was no string.
    pub title_of_other_type: Option<Box<Value>>,
    pub attributes: Vec<Attribute>,
    pub position: Position,
    pub state: State,
    pub is_exported: bool,
    /// The node that exported it, or those whose exports another language made it from.
    pub origins: Vec<NodeName>,
    /// The scope that declared it, and that scope's class, node or instance.
    pub scope: ScopeId,
    pub declarer: Option<ResourceId>,
    /// What the compilation knows it as, once it is evaluated or if another language declared it.
    pub member: Option<Member>,
    /// What its body declares is within this.
    pub within: Option<Rc<Within>>,
    pub place: Place,
    pub context: Context,
    pub(super) tags: Tags,
}

impl Resource {
    pub fn new(r#type: TypeId, title: Arc<str>, position: Position, scope: ScopeId) -> Self {
        Self {
            r#type,
            title,
            has_secret_title: false,
            title_of_other_type: None,
            attributes: Vec::new(),
            position,
            state: State::Real,
            is_exported: false,
            origins: Vec::new(),
            scope,
            declarer: None,
            member: None,
            within: None,
            place: Place::default(),
            context: Context::default(),
            tags: Tags::default(),
        }
    }

    pub fn attribute(&self, name: &Name) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == *name)
    }

    /// The value of an attribute, unless it is missing or undef.
    pub fn value(&self, name: &Name) -> Option<&Value> {
        self.attribute(name).map(|attribute| &attribute.value).filter(|value| !value.is_null())
    }

    /// The path of a resource whose title stands for one.
    pub(crate) fn path(&self) -> &Arc<str> {
        let given = self.value(&const { Name::fixed("path") });
        match given.or(self.value(&const { Name::fixed("name") })).map(Value::kind) {
            Some(Kind::Str(path)) => path,
            _ => &self.title,
        }
    }

    pub fn title_value(&self) -> Value {
        match &self.title_of_other_type {
            Some(title) => Value::clone(title),
            None => Value::from(self.title.clone()).secret_if(self.has_secret_title),
        }
    }

    /// Adds or replaces an attribute. The tags of a `tag` that is replaced stay.
    pub fn set(&mut self, attribute: Attribute) -> Result<(), Diagnostic> {
        if attribute.name == const { Name::fixed("tag") } {
            self.add_tags(&attribute.value).map_err(|error| error.at(self.position))?;
        }
        match self.attributes.iter_mut().find(|own| own.name == attribute.name) {
            Some(own) => *own = attribute,
            None => self.attributes.push(attribute),
        }
        Ok(())
    }

    pub fn container(&self) -> Option<usize> {
        if let Some(Member::Container(container)) = self.member { Some(container) } else { None }
    }
}
