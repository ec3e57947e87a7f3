//! Evaluates a class or an instance of a define: its parameters, and then its body.

use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::Member;
use cm_compiler_core::declaration::Within;
use cm_diagnostic::Diagnostic;
use cm_puppet_catalog::{Name, Reference, ResourceId, ScopeId, State, TypeKind, is_metaparameter};
use cm_puppet_functions::Interrupt;
use cm_puppet_value::{Object, Type};
use cm_value::{Kind, Map, Secrets, Value};

use super::arguments::{missing, unknown};
use super::{Evaluator, Loaded, TOP, with_cause};
use crate::program::{Definition, DefinitionKind};

const NAME: Name = Name::fixed("name");

impl Evaluator {
    /// Does nothing if the evaluation has begun already.
    pub(super) fn evaluate_container(&self, id: ResourceId) -> Result<(), Diagnostic> {
        {
            let mut catalog = self.catalog.borrow_mut();
            if std::mem::replace(&mut catalog[id].state, State::Evaluated) == State::Evaluated {
                return Ok(());
            }
            catalog.settle_inherited_tags(id);
        }
        let evaluated = self.nested(|| match self.definition_of(id)? {
            Some(definition) => self.evaluate_definition(id, definition),
            None => Ok(self.evaluate_yaml(id)?),
        });
        evaluated.map_err(|interrupt| {
            let (error, catalog) = (self.error_of(interrupt), self.catalog.borrow());
            let position = catalog[id].position;
            match error.location {
                Some(_) => with_cause(error, || {
                    format!("for {}, declared at {position}", catalog.shown(id))
                }),
                None => error.at(position),
            }
        })
    }

    /// The class or instance that the declarations of a scope are within.
    pub(super) fn within(&self, scope: ScopeId) -> Rc<Within> {
        self.catalog.borrow()[self.scopes.borrow()[scope].resource]
            .within
            .clone()
            .unwrap_or_default()
    }

    /// Gives `None` for what a YAML module defines, and for a native type.
    pub(super) fn definition_of(&self, id: ResourceId) -> Result<Option<Loaded>, Diagnostic> {
        let catalog = self.catalog.borrow();
        match catalog.type_of(id).kind {
            TypeKind::Class => self.class_definition(&catalog[id].title),
            _ => Ok(self.defines.borrow().get(&catalog[id].r#type).cloned()),
        }
    }

    /// Whether the resource's type has an attribute or a parameter of this name.
    pub(super) fn takes(&self, id: ResourceId, name: &Name) -> bool {
        if let TypeKind::Native(schema) = &self.catalog.borrow().type_of(id).kind {
            return schema.has_attribute(name);
        }
        self.definition_of(id).ok().flatten().is_none_or(|definition| takes(&definition, name))
    }

    /// Checks an instance whose arguments were not checked by evaluating it.
    pub(super) fn check_arguments(&self, id: ResourceId) -> Result<(), Interrupt> {
        let Some(definition) = self.definition_of(id)? else { return Ok(()) };
        self.refuse_unknown_arguments(id, &definition)?;
        for parameter in &definition.callable.parameters {
            let given =
                self.catalog.borrow()[id].attribute(&parameter.name).map(|it| it.value.clone());
            match given {
                Some(value) => self.check_type(parameter, &definition.name, &value, TOP)?,
                None if parameter.default.is_some() => {}
                None => return Err(missing(parameter, &definition.name).into()),
            }
        }
        Ok(())
    }

    fn evaluate_definition(&self, id: ResourceId, definition: Loaded) -> Result<(), Interrupt> {
        let is_class = definition.kind == DefinitionKind::Class;
        let inherited =
            definition.parent.as_ref().map(|it| self.inherited_scope(it)).transpose()?;
        self.open(id, &definition);
        let parent = inherited.unwrap_or_else(|| self.catalog.borrow()[id].scope);
        let scope = {
            let mut scopes = self.scopes.borrow_mut();
            let scope = scopes.add(Some(parent), id, Some(definition.clone()));
            scopes[scope].outer = inherited.or(scopes[scope].outer);
            scope
        };
        self.bind_parameters(id, &definition, parent, scope)?;
        if is_class {
            self.put_in_stage(id)?;
        }
        match self.run(&definition.callable.body, scope) {
            Ok(()) | Err(Interrupt::Next(_) | Interrupt::Return(_)) => {}
            Err(other) => return Err(other),
        }
        if !is_class {
            self.scopes.borrow_mut().end(scope);
        }
        Ok(())
    }

    fn inherited_scope(&self, parent: &Arc<str>) -> Result<ScopeId, Diagnostic> {
        let found = self.catalog.borrow().find_reference(&Reference::new("class", parent));
        found.into_iter().try_for_each(|class| self.evaluate_container(class))?;
        self.scopes.borrow().of_classes.get(parent).copied().ok_or_else(|| {
            Diagnostic::error(format!("`{parent}` cannot be inherited"))
                .note("a class can inherit only one in Puppet's language, and never itself")
        })
    }

    /// Makes the class or instance known to the compilation, unless that has asked for it.
    fn open(&self, id: ResourceId, definition: &Definition) {
        let mut catalog = self.catalog.borrow_mut();
        if catalog[id].within.is_some() {
            return;
        }
        let outer =
            catalog[id].declarer.and_then(|it| catalog[it].within.clone()).unwrap_or_default();
        let (container, class, instance) = if definition.kind == DefinitionKind::Class {
            let container = self.compilation.open_class(
                &catalog[id].title,
                Some(catalog[id].position),
                outer.container,
            );
            (container, Some(catalog[id].title.clone()), None)
        } else {
            let name: Arc<str> = catalog.shown(id).into();
            (
                self.compilation.open_container(name.clone(), outer.container),
                outer.class.clone(),
                Some(name),
            )
        };
        let module = outer.module.clone();
        catalog[id].within = Some(Rc::new(Within {
            module,
            class,
            instance,
            container: Some(container),
            exports: false,
        }));
        catalog[id].member = Some(Member::Container(container));
    }

    fn bind_parameters(
        &self,
        id: ResourceId,
        definition: &Definition,
        parent: ScopeId,
        scope: ScopeId,
    ) -> Result<(), Interrupt> {
        let callable = &definition.callable;
        self.bind_module_names(definition, parent, scope);
        let mut looked_up = Vec::new();
        if definition.kind == DefinitionKind::Class {
            looked_up = self.look_up_parameters(id, definition, scope)?;
            self.scopes.borrow_mut().of_classes.insert(definition.name.clone(), scope);
        }
        self.bind_title_and_name(id, definition, scope);
        self.refuse_unknown_arguments(id, definition)?;
        let first = {
            let (catalog, own) = (self.catalog.borrow(), &mut self.scopes.borrow_mut()[scope]);
            let is_parameter = |name: &Name| callable.parameters.iter().any(|it| it.name == *name);
            for meta in catalog[id]
                .attributes
                .iter()
                .filter(|it| is_metaparameter(&it.name) && !is_parameter(&it.name))
            {
                own.bind(meta.name.clone(), Some(as_parameter(&meta.value)));
            }
            let first = own.innermost().len();
            for parameter in &callable.parameters {
                // Undef stands for the default, where there is one.
                let given = catalog[id].attribute(&parameter.name).map(|it| &it.value);
                let given = given.filter(|it| !it.is_null() || parameter.default.is_none());
                let is_a_copy = looked_up.contains(&&parameter.name);
                let value = if is_a_copy { given.cloned() } else { given.map(as_parameter) };
                own.bind(parameter.name.clone(), value);
            }
            first
        };
        self.fill_defaults(callable, first, scope, |parameter, value| {
            *value = value.unshared();
            let resource = &mut self.catalog.borrow_mut()[id];
            resource.set(self.new_attribute(
                parameter.name.clone(),
                value.clone(),
                parameter.position,
                resource.scope,
            ))
        })?;
        self.check_types(callable, &definition.name, first, scope)
    }

    fn bind_module_names(&self, definition: &Definition, parent: ScopeId, scope: ScopeId) {
        let mut scopes = self.scopes.borrow_mut();
        let caller = scopes[parent]
            .definition
            .as_ref()
            .map_or(self.main_module(), |it| Some(it.module.clone().into()));
        let own = &mut scopes[scope];
        own.bind(Name::fixed("module_name"), Some(definition.module.clone().into()));
        if caller.is_some() {
            own.bind(Name::fixed("caller_module_name"), caller);
        }
    }

    fn bind_title_and_name(&self, id: ResourceId, definition: &Definition, scope: ScopeId) {
        let (catalog, own) = (self.catalog.borrow(), &mut self.scopes.borrow_mut()[scope]);
        let title = catalog[id].title_value();
        let name = match catalog[id].value(&NAME) {
            Some(name) if definition.kind == DefinitionKind::Class => {
                name.to_text(Secrets::Redact).to_lowercase().into()
            }
            name => name.unwrap_or(&title).clone(),
        };
        own.bind(Name::fixed("title"), Some(title));
        own.bind(NAME, Some(name));
    }

    /// Asks Hiera for each parameter of a class that is not given, and names those that it has set.
    fn look_up_parameters<'a>(
        &self,
        id: ResourceId,
        class: &'a Definition,
        scope: ScopeId,
    ) -> Result<Vec<&'a Name>, Diagnostic> {
        let (mut key, mut found) = (format!("{}::", class.name), Vec::new());
        for parameter in &class.callable.parameters {
            if self.catalog.borrow()[id].value(&parameter.name).is_some() {
                continue;
            }
            key.replace_range(class.name.len() + 2.., &parameter.name);
            let Some(value) = self.calling_from(scope, || self.compilation.lookup(&key, None))?
            else {
                continue;
            };
            if !value.is_null() || parameter.default.is_none() {
                let (name, value) = (&parameter.name, self.hiera_copies.borrow_mut().own(value));
                let attribute = self.new_attribute(name.clone(), value, parameter.position, scope);
                self.catalog.borrow_mut()[id].set(attribute)?;
                found.push(name);
            }
        }
        Ok(found)
    }

    fn refuse_unknown_arguments(
        &self,
        id: ResourceId,
        definition: &Definition,
    ) -> Result<(), Diagnostic> {
        let catalog = self.catalog.borrow();
        catalog[id].attributes.iter().find(|it| !takes(definition, &it.name)).map_or(
            Ok(()),
            |given| {
                // The line is masked, as the argument may have been meant for a secret parameter.
                Err(unknown(&given.name, &definition.callable, &definition.name)
                    .at(given.position)
                    .masked())
            },
        )
    }

    /// `$module_name` in the top scope.
    pub(super) fn main_module(&self) -> Option<Value> {
        if self.code.has_main_manifest() { Some("".into()) } else { None }
    }
}

fn takes(definition: &Definition, name: &Name) -> bool {
    definition.callable.parameters.iter().any(|it| it.name == *name)
        || *name == NAME
        || is_metaparameter(name)
}

/// The value of an argument as the body gets it: a copy, in which references print in another way.
fn as_parameter(value: &Value) -> Value {
    let passed: Value = match (value.kind(), Type::of(value)) {
        _ if !value.has_rich() => return value.unshared(),
        (Kind::Array(items), _) => items.iter().map(as_parameter).collect(),
        (Kind::Hash(map), _) => {
            map.iter().map(|(key, item)| (key.clone(), as_parameter(item))).collect::<Map>().into()
        }
        (_, Some(reference)) if Reference::of_type(reference).is_some() => {
            Object::PassedReference(reference.clone()).into()
        }
        _ => return value.clone(),
    };
    passed.at(value.position()).secret_if(value.is_secret())
}
