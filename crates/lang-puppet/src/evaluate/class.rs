//! Declares classes, in either language.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_puppet_catalog::{Attribute, Catalog, Name, Reference, ResourceId, ScopeId};
use cm_value::{Secrets, Value};

use super::{Evaluator, Loaded};
use crate::program::DefinitionKind;

impl Evaluator {
    /// `include`: all the classes are in the catalog before any is evaluated.
    pub(super) fn include(
        &self,
        names: &[Arc<str>],
        position: Position,
        scope: ScopeId,
    ) -> Result<Vec<ResourceId>, Diagnostic> {
        let classes = names.iter().map(|name| self.class_resource(name, position, scope));
        let classes = classes.collect::<Result<Vec<_>, _>>()?;
        for class in &classes {
            self.evaluate_container(*class)?;
            if let Some(container) = self.catalog.borrow()[*class].container() {
                self.compilation.note_inclusion(self.within(scope).container, container);
            }
        }
        Ok(classes)
    }

    /// `class { 'name': … }`.
    pub(super) fn declare_class(
        &self,
        title: &Value,
        attributes: Vec<Attribute>,
        position: Position,
        scope: ScopeId,
    ) -> Result<ResourceId, Diagnostic> {
        let name = Reference::new("class", &title.to_text(Secrets::Redact)).title;
        let class = self.add_class(&name, attributes, position, scope)?;
        self.evaluate_container(class).map(|()| class)
    }

    /// The resource of a class, which is added with no arguments if the catalog lacks it.
    pub(super) fn class_resource(
        &self,
        name: &Arc<str>,
        position: Position,
        scope: ScopeId,
    ) -> Result<ResourceId, Diagnostic> {
        let r#type = self.existing_resource_type("class")?;
        let known =
            self.catalog.borrow().find(r#type, name).filter(|id| *id != Catalog::MAIN_CLASS);
        known.map_or_else(|| self.add_class(name, Vec::new(), position, scope), Ok)
    }

    /// Adds a class without evaluating it, after the classes that it inherits.
    pub(super) fn add_class(
        &self,
        name: &Arc<str>,
        attributes: Vec<Attribute>,
        position: Position,
        scope: ScopeId,
    ) -> Result<ResourceId, Diagnostic> {
        if let Some(class) = self.class_definition(name)?
            && let Some(parent) = &class.parent
        {
            let add_parent = || Ok(self.class_resource(parent, position, scope)?);
            self.nested(add_parent).map_err(|it| self.error_of(it))?;
        }
        let r#type = self.existing_resource_type("class")?;
        let resource = self.new_resource(r#type, name.clone(), attributes, position, scope);
        self.catalog.borrow_mut().add(resource)
    }

    /// Gives `None` for a class of a YAML module, which comes before one of Puppet's language.
    pub(super) fn class_definition(&self, name: &str) -> Result<Option<Loaded>, Diagnostic> {
        if self.compilation.is_defined_before(self, name) {
            return Ok(None);
        }
        if let Some(class) = self.definition(DefinitionKind::Class, name)? {
            return Ok(Some(Rc::new(class.clone())));
        }
        let error = Diagnostic::error(format!("there is no class `{name}`"));
        if self.definition(DefinitionKind::Define, name)?.is_some() {
            return Err(error.hint(format!("it is a define: write `{name} {{ 'title': }}`")));
        }
        let (module, path) = name.split_once("::").unwrap_or((name, "init"));
        let dir = self.code.tree.module_dir(module);
        let hint = did_you_mean(name, self.code.manifests.names(DefinitionKind::Class));
        Err(error
            .note(format!("it would be {dir}/manifests/{}.pp", path.replace("::", "/")))
            .maybe_hint(hint.or_else(|| self.missing_module(name))))
    }

    /// Puts a class in its own stage, or else in that of whatever declared it.
    pub(super) fn put_in_stage(&self, class: ResourceId) -> Result<(), Diagnostic> {
        const STAGE: Name = Name::fixed("stage");
        let mut catalog = self.catalog.borrow_mut();
        let (own, declarer) = (catalog[class].value(&STAGE), catalog[class].declarer);
        let named = own.or_else(|| catalog[declarer?].value(&STAGE)).cloned();
        let stage = match &named {
            None => Catalog::MAIN_STAGE,
            Some(name) => {
                let title = name.to_text(Secrets::Redact);
                catalog.find_reference(&Reference::new("stage", &title)).ok_or_else(|| {
                    Diagnostic::error(format!("the stage `{title}` is not declared")).hint(format!(
                        "declare `stage {{ '{title}': before => Stage['main'] }}` before the class"
                    ))
                })?
            }
        };
        if let Some(name) = named.filter(|_| own.is_none() && stage != Catalog::MAIN_STAGE) {
            let attribute =
                self.new_attribute(STAGE, name, catalog[class].position, catalog[class].scope);
            catalog[class].set(attribute)?;
        }
        catalog.contain(stage, class);
        Ok(())
    }
}
