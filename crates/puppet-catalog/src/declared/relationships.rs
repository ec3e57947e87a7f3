//! Turns arrows into attributes, and finds the resources that those attributes name.

use cm_compiler_core::{Compilation, Relation, limits, meter};
use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_value::Value;
use foldhash::HashMap;

use super::{Attribute, Catalog, Reference, ResourceId, State};
use crate::Name;

/// An arrow, with the references on its two sides.
pub(super) struct Arrow {
    first: Vec<Value>,
    then: Vec<Value>,
    attribute: Name,
    position: Position,
}

pub(crate) struct Relationship {
    pub owner: ResourceId,
    pub relation: Relation,
    pub target: ResourceId,
    pub position: Position,
}

/// The list that an arrow adds to. As in Puppet, resources that were given one list share it, so an
/// arrow from one of them holds for all.
#[derive(PartialEq, Eq, Hash)]
enum List {
    Shared(u32),
    Own(ResourceId, bool),
}

impl Catalog {
    pub fn add_arrow(
        &mut self,
        first: Vec<Value>,
        then: Vec<Value>,
        notifies: bool,
        position: Position,
    ) {
        let attribute = Name::fixed(if notifies { "notify" } else { "before" });
        self.arrows.push(Arrow { first, then, attribute, position });
    }

    /// Adds the later side of each arrow to `before` or `notify` of the earlier side.
    pub fn apply_arrows(&mut self, compilation: &Compilation) -> Result<(), Diagnostic> {
        let (mut added, mut ends) = (HashMap::<List, Vec<Value>>::default(), 0_usize);
        for Arrow { first, then, attribute, position } in std::mem::take(&mut self.arrows) {
            ends = ends.saturating_add(first.len().saturating_mul(then.len()));
            if ends > limits::IMPLIED_EDGES {
                let message =
                    format!("arrows join more than {} pairs of resources", limits::IMPLIED_EDGES);
                return Err(Diagnostic::error(message).at(position));
            }
            if first.is_empty() || then.is_empty() {
                continue;
            }
            for target in &then {
                self.resolve(target, compilation, position)?;
            }
            for source in &first {
                meter::check()?;
                let id = self.resolve(source, compilation, position)?;
                if self[id].attribute(&attribute).is_none() {
                    let (name, scope) = (attribute.clone(), self[id].scope);
                    self[id].set(Attribute {
                        name,
                        value: Value::NULL,
                        position,
                        scope,
                        serial: 0,
                    })?;
                }
                if let Some(own) = self[id].attribute(&attribute) {
                    added.entry(list_of(id, own)).or_default().extend(then.iter().cloned());
                }
            }
        }
        for id in self.ids().take_while(|_| !added.is_empty()) {
            let is_list = |it: &&mut Attribute| matches!(&*it.name, "before" | "notify");
            for own in self[id].attributes.iter_mut().filter(is_list) {
                let Some(more) = added.get(&list_of(id, own)) else { continue };
                let given = own.value.as_array().unwrap_or(std::slice::from_ref(&own.value));
                own.value = given.iter().chain(more).filter(|it| !it.is_null()).cloned().collect();
                meter::check()?;
            }
        }
        Ok(())
    }

    /// Fails if `require` or its like names something that is not declared.
    pub fn resolve_relationships(&mut self, compilation: &Compilation) -> Result<(), Diagnostic> {
        for owner in self.ids() {
            if self[owner].state == State::Virtual {
                continue;
            }
            for index in 0..self[owner].attributes.len() {
                let Attribute { name, value, position, .. } = &self[owner].attributes[index];
                // `reload` makes an edge only in YAML: here it may be a define's parameter.
                let Some(relation) = Relation::named(name).filter(|_| &**name != "reload") else {
                    continue;
                };
                let (position, mut pending) = (*position, vec![value.clone()]);
                while let Some(value) = pending.pop() {
                    if let Some(items) = value.as_array() {
                        pending.extend(items.iter().rev().cloned());
                    } else if !value.is_null() {
                        meter::check()?;
                        let target = self.resolve(&value, compilation, position)?;
                        self.relationships.push(Relationship { owner, relation, target, position });
                    }
                }
            }
        }
        Ok(())
    }

    fn resolve(
        &mut self,
        value: &Value,
        compilation: &Compilation,
        position: Position,
    ) -> Result<ResourceId, Diagnostic> {
        let Some(reference) = Reference::of(value) else {
            return Err(Diagnostic::error(format!(
                "a relationship cannot point at {}",
                value.describe()
            ))
            .at(position)
            .hint("write a reference with a title, such as `File['/etc/motd']`"));
        };
        self.find_in_any_language(&reference, compilation, position).ok_or_else(|| {
            let r#type = self.type_named(&reference.type_name).filter(|_| !value.has_secret());
            let hint =
                r#type.and_then(|r#type| did_you_mean(&reference.title, self.titles(r#type)));
            let message = format!("{} is not declared for this node", reference.shown(value));
            Diagnostic::error(message).at(position).maybe_hint(hint)
        })
    }
}

fn list_of(id: ResourceId, attribute: &Attribute) -> List {
    match attribute.value.as_array() {
        Some(_) => List::Shared(attribute.serial),
        None => List::Own(id, &*attribute.name == "notify"),
    }
}
