//! What the compilation asks of this language, and how this one uses the classes and defines of YAML.

use std::rc::Rc;
use std::sync::Arc;

use cm_api::Export;
use cm_compiler_core::declaration::{Argument, Declaration, Placement, TypeName};
use cm_compiler_core::signature::{self, Signature};
use cm_compiler_core::{Call, Given, HeldInstance, Language, Member, Members, Meta, Noop, Stop};
use cm_diagnostic::{Diagnostic, Position};
use cm_puppet_catalog::{
    Attribute, Name, ResourceId, TypeKind, from_data, is_metaparameter, to_data,
};
use cm_puppet_functions::Interrupt;
use cm_puppet_value::Object;
use cm_value::Value;

use super::arguments::as_type;
use super::scope::Sight;
use super::{Evaluator, TOP};
use crate::program::{Definition, Parameter};

impl Language for Evaluator {
    fn has_definition(&self, name: &str) -> bool {
        self.code.has_class_or_define(name)
    }

    fn has_template(&self, _: &str, _: &str) -> bool {
        false
    }

    fn signature(
        &self,
        name: &str,
        kind: signature::DefinitionKind,
    ) -> Result<Arc<Signature>, Vec<Diagnostic>> {
        self.code.signature(name, kind).map_err(|error| vec![error])
    }

    /// A class is evaluated at once. An instance waits for its round, like any other.
    fn evaluate(
        self: Rc<Self>,
        Call { signature, given, instance, within }: Call,
    ) -> Result<(), Stop> {
        if within.exports {
            return Ok(());
        }
        self.begin()?;
        let definition = self.code.asked_for(&signature.name, signature.kind)?;
        let position =
            instance.map_or(definition.callable.position, |(_, placement)| placement.position);
        let attributes = self
            .attributes_from_yaml(definition, given, position)
            .map_err(|it| self.error_of(it))?;
        let scope = self.calling_scope.get();
        let id = match instance {
            Some((title, _)) => {
                let r#type = self.existing_resource_type(&signature.name)?;
                let mut resource =
                    self.new_resource(r#type, title.clone(), attributes, position, scope);
                // The compilation has put it in the container of whatever declared it.
                resource.declarer = None;
                resource.origins = self.compilation.origins();
                self.add_resource(resource)?
            }
            None if attributes.is_empty() => {
                self.class_resource(&signature.name, position, scope)?
            }
            None => self.add_class(&signature.name, attributes, position, scope)?,
        };
        {
            let resource = &mut self.catalog.borrow_mut()[id];
            resource.member = within.container.map(Member::Container);
            resource.within = Some(Rc::new(within.clone()));
        }
        if instance.is_none() {
            self.evaluate_container(id)?;
        }
        Ok(())
    }

    /// Only what is given is published of an export. The node that collects it fills in the defaults.
    fn parameter_values(
        self: Rc<Self>,
        _: &Signature,
        _: &Arc<str>,
        given: Given,
    ) -> Result<Vec<Value>, Stop> {
        Ok(given.into_iter().map(|value| value.unwrap_or(Value::NULL)).collect())
    }

    fn collected_values(
        self: Rc<Self>,
        signature: &Signature,
        title: &Arc<str>,
        values: Vec<Value>,
    ) -> Result<Vec<Value>, Diagnostic> {
        self.begin()?;
        let definition = self.code.asked_for(&signature.name, signature.kind)?;
        self.with_defaults(definition, title, values).map_err(|it| self.error_of(it))
    }

    fn held_instances(&self, define: &str) -> Result<Vec<HeldInstance>, Diagnostic> {
        self.instances(define)
    }

    fn held_exports(&self) -> Vec<Export> {
        if self.only_declares.get() { Vec::new() } else { self.exports() }
    }

    fn class_variable_names(&self, class: &str) -> Vec<Arc<str>> {
        let scopes = self.scopes.borrow();
        let lineage = scopes.of_classes.get(class).into_iter().flat_map(|id| scopes.lineage(*id));
        let names =
            lineage.flat_map(|scope| scope.own_bindings()).map(|binding| Arc::from(&*binding.name));
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn class_variable(self: Rc<Self>, class: &str, name: &str) -> Result<Option<Value>, Stop> {
        let (scopes, name) = (self.scopes.borrow(), Name::new(name));
        let found = scopes
            .of_classes
            .get(class)
            .and_then(|id| scopes.lineage(*id).find_map(|it| it.own(&name)));
        Ok(found.and_then(|binding| binding.value.as_ref()).map(to_data).transpose()?)
    }

    fn render(self: Rc<Self>, _: &Argument, _: &str) -> Result<Value, Stop> {
        Err(Diagnostic::error("only Puppet code can render an EPP or ERB template").into())
    }

    fn catch_up(self: Rc<Self>) {
        if !self.scopes.borrow().is_empty() {
            self.attempt(|| self.evaluate_defines());
        }
    }

    fn hand_over(self: Rc<Self>) {
        if self.scopes.borrow().is_empty() {
            return;
        }
        self.attempt(|| self.finish());
        if !self.compilation.has_errors() && !self.only_declares.get() {
            cm_puppet_catalog::lower(&self.catalog.borrow(), &self.compilation);
        }
    }
}

impl Evaluator {
    /// Has the compilation evaluate a class or an instance that a YAML module defines.
    pub(super) fn evaluate_yaml(&self, id: ResourceId) -> Result<(), Diagnostic> {
        let catalog = self.catalog.borrow();
        let (resource, r#type) = (&catalog[id], catalog.type_of(id));
        let (arguments, origins) = (self.yaml_arguments(id)?, Vec::from_iter(catalog.origins(id)));
        let noop = resource.value(&Name::fixed("noop")).and_then(Value::as_bool);
        let (title, position, scope) = (resource.title.clone(), resource.position, resource.scope);
        if resource.has_secret_title {
            return Err(cm_compiler_core::declaration::no_secrets("the title of a YAML define"));
        }
        let define = if let TypeKind::Class = r#type.kind {
            None
        } else {
            Some(TypeName::Define(r#type.name.clone()))
        };
        drop(catalog);

        let (within, mut members) = (self.within(scope), Members::new());
        let placement = Placement {
            position,
            position_text: &position.to_string().into(),
            within: &within,
            noop,
        };
        let mut call = || match &define {
            None => self
                .compilation
                .include(&title, &arguments, Some(position))
                .map(|it| members.push(it)),
            Some(define) => {
                let declaration =
                    Declaration { titles: [title.clone()].into(), arguments: arguments.clone() };
                self.compilation.declare(define, declaration, placement, &mut members)
            }
        };
        let (called, _) = self.compilation.with_own_origins(|| {
            self.compilation.read_from(origins);
            self.calling_from(scope, || self.compilation.inside(within.container, &mut call))
        });
        called.map_err(Stop::into_error)?;
        let written = noop.map(|only_observes| Noop {
            only_observes,
            within: within.container,
            position,
            end: position,
        });
        self.compilation.annotate(&members, Meta { noop, written, ..Meta::default() });
        self.catalog.borrow_mut()[id].member = members.first().copied();
        if define.is_none() { self.put_in_stage(id) } else { Ok(()) }
    }

    /// The attributes of a class or an instance, without the metaparameters, as YAML takes them.
    pub(super) fn yaml_arguments(&self, id: ResourceId) -> Result<Vec<Argument>, Diagnostic> {
        let catalog = self.catalog.borrow();
        let is_argument = |it: &&Attribute| !it.value.is_null() && !is_metaparameter(&it.name);
        let arguments = catalog[id].attributes.iter().filter(is_argument).map(
            |Attribute { name, value, position, .. }| {
                Ok(Argument {
                    name: (**name).into(),
                    hides_name: false,
                    value: to_data(value)?,
                    position: *position,
                    written_at: *position,
                })
            },
        );
        arguments.collect()
    }

    /// Evaluates the defaults of an instance that has no body to run.
    fn with_defaults(
        &self,
        definition: &Definition,
        title: &Arc<str>,
        values: Vec<Value>,
    ) -> Result<Vec<Value>, Interrupt> {
        let callable = &definition.callable;
        self.in_frame(TOP, Sight::OnlyScope, || {
            let own = [("module_name", &definition.module), ("title", title), ("name", title)];
            for (name, text) in own {
                self.scopes.borrow_mut()[TOP].bind(Name::fixed(name), Some(text.clone().into()));
            }
            for (parameter, value) in callable.parameters.iter().zip(values) {
                let is_given = !value.is_null() || parameter.default.is_none();
                let value =
                    if is_given { Some(self.adapted(parameter, from_data(value))?) } else { None };
                self.scopes.borrow_mut()[TOP].bind(parameter.name.clone(), value);
            }
            self.fill_defaults(callable, own.len(), TOP, |_, _| Ok(()))?;
            self.check_types(callable, &definition.name, own.len(), TOP)?;
            let mut scopes = self.scopes.borrow_mut();
            let values =
                scopes[TOP].innermost().iter().skip(own.len()).filter_map(|it| it.value.as_ref());
            Ok(values.take(callable.parameters.len()).map(to_data).collect::<Result<_, _>>()?)
        })
    }

    fn attributes_from_yaml(
        &self,
        definition: &Definition,
        given: Given,
        position: Position,
    ) -> Result<Vec<Attribute>, Interrupt> {
        let given = definition.callable.parameters.iter().zip(given);
        let attributes = given.filter_map(|(parameter, value)| Some((parameter, value?))).map(
            |(parameter, value)| {
                let position = value.position().unwrap_or(position);
                Ok(self.new_attribute(
                    parameter.name.clone(),
                    self.adapted(parameter, from_data(value))?,
                    position,
                    TOP,
                ))
            },
        );
        attributes.collect()
    }

    /// YAML has no `Sensitive`, and its `0644` may be meant as text. So a parameter takes whichever
    /// reading of a value fits its type.
    fn adapted(&self, parameter: &Parameter, value: Value) -> Result<Value, Interrupt> {
        let Some(r#type) = &parameter.r#type else { return Ok(value) };
        let r#type = self.borrow(r#type, TOP)?;
        let as_text = value.typed_text().map(|text| Value::from(text).at(value.position()));
        let as_sensitive =
            Value::from(Object::Sensitive(value.clone().into_secret())).at(value.position());
        for reading in [Some(value.clone()), as_text, Some(as_sensitive)].into_iter().flatten() {
            if as_type(&r#type)?.matches(&reading)? {
                return Ok(reading);
            }
        }
        Ok(value)
    }
}
