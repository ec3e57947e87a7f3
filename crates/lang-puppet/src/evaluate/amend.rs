//! Resource defaults and overrides.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::{Attribute, Reference, ResourceId, ScopeId, State, TypeId};
use cm_puppet_functions::{Interrupt, Outcome};
use cm_puppet_value::{Type, flatten};
use cm_value::Value;
use foldhash::HashSet;

use super::{Evaluator, fail};
use crate::program::{Definition, Expression, Setting};

#[derive(Default)]
pub struct Amendments {
    /// The overrides of resources that were not declared yet. They are applied last of all.
    early: Vec<(Reference, Value, Rc<Override>)>,
    /// The code that may override anything. As in Puppet, a class or a define gains that right
    /// once one of its collectors has overridden something.
    privileged: HashSet<Source>,
    /// The instances that were overridden after their evaluation.
    pub late: Vec<ResourceId>,
}

/// The address of a class, a define or a node. That of the main manifest is null.
type Source = *const Definition;

pub struct Override {
    /// Each attribute, and whether it is written with `+>`.
    pub attributes: Vec<(Attribute, bool)>,
    pub scope: ScopeId,
    pub position: Position,
}

impl Evaluator {
    /// `File { … }`.
    #[inline(never)]
    pub(super) fn defaults(
        &self,
        r#type: &Expression,
        settings: &[Setting],
        scope: ScopeId,
    ) -> Outcome {
        let value = self.evaluate(r#type, scope)?;
        let Some(Type::Resource { type_name: Some(name), title: None }) = Type::of(&value) else {
            return fail("defaults can be set only for a type of resources, such as `File`");
        };
        let r#type = self.existing_resource_type(name)?;
        for attribute in self.attributes(settings, scope)? {
            let defaults = &mut self.scopes.borrow_mut()[scope].defaults;
            if let Some((_, first)) =
                defaults.iter().find(|it| it.0 == r#type && it.1.name == attribute.name)
            {
                return Err(Diagnostic::error(format!(
                    "this scope has a default for `{}` already",
                    first.name
                ))
                .at(attribute.position)
                .note(format!("the first is at {}", first.position))
                .into());
            }
            defaults.push((r#type, attribute));
        }
        Ok(value)
    }

    /// `File['/a'] { … }`.
    #[inline(never)]
    pub(super) fn r#override(
        &self,
        target: &Expression,
        settings: &[Setting],
        position: Position,
        scope: ScopeId,
    ) -> Outcome {
        let value = self.evaluate(target, scope)?;
        let amendment = Rc::new(self.new_override(settings, position, scope)?);
        for target in flatten(std::slice::from_ref(&value)).into_owned() {
            let Some(reference) = Type::of(&target)
                .and_then(Reference::of_type)
                .filter(|it| &*it.type_name != "class")
            else {
                return fail("only a resource that is no class can be overridden");
            };
            let found = self.catalog.borrow().find_reference(&reference);
            match found {
                Some(id) => self.apply_override(id, &amendment)?,
                None => {
                    self.amendments.borrow_mut().early.push((reference, target, amendment.clone()))
                }
            }
        }
        Ok(value)
    }

    pub(super) fn new_override(
        &self,
        settings: &[Setting],
        position: Position,
        scope: ScopeId,
    ) -> Result<Override, Interrupt> {
        let mut attributes = Vec::new();
        for setting in settings {
            self.each_attribute(setting, scope, &mut |attribute| {
                attributes.push((attribute, setting.appends));
                Ok(())
            })?;
        }
        Ok(Override { attributes, scope, position })
    }

    /// A collector's override also brings the defaults of the collector's scope.
    pub(super) fn apply_collectors_override(
        &self,
        id: ResourceId,
        r#type: TypeId,
        own: &Override,
    ) -> Result<(), Diagnostic> {
        let mut attributes = own.attributes.clone();
        for default in self.scopes.borrow().defaults(own.scope, r#type) {
            if attributes.iter().all(|(given, _)| given.name != default.name) {
                attributes.push((default.clone(), false));
            }
        }
        self.amendments.borrow_mut().privileged.insert(self.source(own.scope));
        self.apply_override(id, &Override { attributes, ..*own })
    }

    pub(super) fn apply_early_overrides(&self) -> Result<(), Diagnostic> {
        let early = std::mem::take(&mut self.amendments.borrow_mut().early);
        early.into_iter().try_for_each(|(reference, target, amendment)| {
            let found = self.catalog.borrow().find_reference(&reference);
            let id = found.ok_or_else(|| {
                let message = format!(
                    "{} is overridden, but Puppet code does not declare it",
                    reference.shown(&target)
                );
                Diagnostic::error(message).at(amendment.position)
            })?;
            self.apply_override(id, &amendment)
        })
    }

    fn apply_override(&self, id: ResourceId, amendment: &Override) -> Result<(), Diagnostic> {
        let mut catalog = self.catalog.borrow_mut();
        let (r#type, declared_in) = (catalog[id].r#type, catalog[id].scope);
        if self.source(amendment.scope) != self.source(declared_in)
            && !self.may_override(amendment.scope, declared_in)
        {
            return Err(Diagnostic::error(format!(
                "only a class that inherits its declarer can override {}",
                catalog.shown(id)
            ))
            .at(amendment.position)
            .note(format!("it is declared at {}", catalog[id].position))
            .hint("a collector can override any resource"));
        }
        if catalog[id].state == State::Evaluated {
            self.amendments.borrow_mut().late.push(id);
        }
        let scopes = self.scopes.borrow();
        let is_default = |it: &Attribute| {
            scopes
                .defaults(declared_in, r#type)
                .any(|default| default.name == it.name && default.value == it.value)
        };
        for (attribute, appends) in &amendment.attributes {
            let mut attribute = attribute.clone();
            if let Some(old) = catalog[id].attribute(&attribute.name) {
                if is_default(&attribute) {
                    continue;
                }
                let replaces_own_default =
                    self.source(attribute.scope) == self.source(old.scope) && is_default(old);
                if !replaces_own_default && !self.may_override(attribute.scope, old.scope) {
                    return Err(Diagnostic::error(format!(
                        "`{}` of {} is set already",
                        old.name,
                        catalog.shown(id)
                    ))
                    .at(attribute.position)
                    .masked()
                    .note(format!("it is set at {}", old.position))
                    .hint("only a collector, or a class that inherits that one, can change it"));
                }
                if *appends {
                    let both =
                        flatten(&[old.value.clone(), attribute.value]).iter().cloned().collect();
                    attribute = self.new_attribute(
                        attribute.name,
                        both,
                        attribute.position,
                        attribute.scope,
                    );
                }
            }
            catalog[id].set(attribute)?;
        }
        Ok(())
    }

    fn may_override(&self, scope: ScopeId, other: ScopeId) -> bool {
        let (scopes, privileged, other) =
            (self.scopes.borrow(), &self.amendments.borrow().privileged, self.source(other));
        let mut lineage = scopes
            .lineage(scope)
            .map(|it| it.definition.as_deref().map_or(Source::default(), Arc::as_ptr))
            .enumerate();
        lineage.any(|(generation, source)| {
            privileged.contains(&source) || generation > 0 && source == other
        })
    }

    fn source(&self, scope: ScopeId) -> Source {
        self.scopes.borrow()[scope].definition.as_deref().map_or(Source::default(), Arc::as_ptr)
    }
}
