//! Defines methods, classes and modules. The built-in classes cannot be changed: in Puppet that
//! would reach all other code of the server.

use std::sync::Arc;

use super::Ruby;
use super::blocks::Manner;
use super::invocation::{Invocation, Style};
use super::methods::{is_hook, real};
use crate::class::Class;
use crate::heap::{Cell, ClassId, Code, Content, Frame, Method, Module, Object, Role, Visibility};
use crate::stop::{Result, Stop};
use crate::tree::{Body, MethodDefinition, ModuleDefinition, Node};

/// The built-in modules whose methods work in a class that includes them.
const INCLUDABLE: [Class; 6] = [
    Class::Comparable,
    Class::Enumerable,
    Class::Kernel,
    Class::Math,
    Class::ErbUtil,
    Class::Base64,
];

impl Ruby<'_> {
    pub(super) fn module_mut(&mut self, class: ClassId) -> Result<&mut Module> {
        self.heap.modules.get_mut(class).ok_or_else(|| cannot_change(class))
    }

    pub(super) fn singleton_class(&mut self, object: Object) -> Result<ClassId> {
        let existing = match object {
            Object::Class(class @ ClassId::Builtin(_)) => return Err(cannot_change(class)),
            Object::Class(class) => self.module_mut(class)?.singleton,
            Object::Instance(_) => Some(self.heap.class_of(object))
                .filter(|class| self.heap.modules.role(*class) == Role::Singleton(object)),
            _ => {
                return Err(Stop::unsupported(format_args!(
                    "giving methods to {}",
                    self.describe(object)
                )));
            }
        };
        if let Some(existing) = existing {
            return Ok(existing);
        }
        let (superclass, role) = (Some(self.heap.class_of(object)), Role::Singleton(object));
        let singleton = self.heap.modules.add(Module { superclass, role, ..Module::default() });
        match (object, object.id().and_then(|id| self.heap.cell_mut(id))) {
            (_, Some(Cell { content: Content::Instance(instance), .. })) => {
                instance.class = singleton
            }
            (Object::Class(class), _) => self.module_mut(class)?.singleton = Some(singleton),
            _ => return Err(Stop::foreign_object()),
        }
        Ok(singleton)
    }

    /// The class in which `def` and `alias` define.
    fn definee(&mut self) -> Result<ClassId> {
        let frame = *self.heap.frames.current();
        frame.definee.map_or_else(|| self.singleton_class(frame.this), Ok)
    }

    pub(super) fn define_method(&mut self, method: &MethodDefinition) -> Result {
        let frame = *self.heap.frames.current();
        let (owner, visibility) = match &method.owner {
            Some(owner) => {
                let owner = self.evaluate(owner)?;
                (self.singleton_class(owner)?, Visibility::Public)
            }
            None => (self.definee()?, frame.visibility),
        };
        let code = Code::Body(method.body.clone(), frame.nesting);
        self.add_method(method.name.clone(), Method { owner, visibility, code })?;
        Ok(self.symbol(method.name.clone()))
    }

    pub(super) fn add_method(&mut self, name: Arc<str>, mut method: Method) -> Result<()> {
        if is_hook(&name) {
            return Err(Stop::unsupported(format_args!("defining `{name}`")));
        }
        if &*name == "initialize" {
            method.visibility = Visibility::Private;
        }
        if method.visibility == Visibility::ModuleFunction {
            let owner = self.singleton_class(Object::Class(method.owner))?;
            let copy = Method { owner, visibility: Visibility::Public, code: method.code.clone() };
            self.module_mut(owner)?.methods.set(name.clone(), copy);
        }
        self.module_mut(method.owner)?.methods.set(name, method);
        Ok(())
    }

    /// A method that is written in Ruby, as instances of the class would find it.
    pub(super) fn method_in(&self, class: ClassId, name: &str) -> Result<Method> {
        let found = self.defined_method(&self.heap.modules.ancestors(class), name, true).cloned();
        found.ok_or_else(|| Stop::refusal(format!("`{name}`, which is not written in Ruby here")))
    }

    pub(super) fn alias_statement(&mut self, [new, old]: &[Arc<str>; 2]) -> Result {
        let class = self.definee()?;
        self.alias(class, new.clone(), old).map_err(|stop| stop.in_method("alias"))?;
        Ok(Object::Nil)
    }

    pub(super) fn alias(&mut self, owner: ClassId, new: Arc<str>, old: &str) -> Result<()> {
        let mut method = Method { owner, ..self.method_in(owner, old)? };
        if method.visibility == Visibility::ModuleFunction {
            method.visibility = Visibility::Private;
        }
        self.add_method(new, method)
    }

    pub(super) fn define_module(&mut self, definition: &ModuleDefinition) -> Result {
        let (owner, name) = (self.constant_owner(&definition.name)?, &definition.name.name);
        let superclass =
            definition.superclass.as_ref().map(|node| self.evaluate(node)).transpose()?;
        let class = match self.own_constant(owner, name, definition.name.builtin)? {
            Some(Object::Class(class @ ClassId::Builtin(_))) => return Err(cannot_change(class)),
            Some(Object::Class(class))
                if self.heap.modules.is_class(class) == definition.is_class =>
            {
                let present = self.heap.modules.superclass(class).map(Object::Class);
                if superclass.is_some() && superclass != present {
                    return Err(Stop::error(
                        Class::TypeError,
                        format!("superclass mismatch for class {name}"),
                    ));
                }
                class
            }
            Some(_) => {
                let kind = if definition.is_class { "class" } else { "module" };
                return Err(Stop::error(Class::TypeError, format!("{name} is not a {kind}")));
            }
            None if owner == ClassId::OBJECT && real::has_constant(name) => {
                return Err(Stop::unsupported(format_args!("changing `{name}`")));
            }
            None => {
                let class = if definition.is_class {
                    self.new_class(superclass)?
                } else {
                    self.heap.modules.add(Module::default())
                };
                self.set_constant(owner, name.clone(), Object::Class(class))?;
                class
            }
        };
        self.run_module_body(class, &definition.body)
    }

    pub(super) fn new_class(&mut self, superclass: Option<Object>) -> Result<ClassId> {
        let superclass = superclass.map_or(Ok(ClassId::OBJECT), |class| self.class(class))?;
        if !self.can_have_instances(superclass) {
            let superclass = self.describe(Object::Class(superclass));
            return Err(Stop::unsupported(format_args!("a subclass of {superclass}")));
        }
        Ok(self.heap.modules.add(Module { superclass: Some(superclass), ..Module::default() }))
    }

    /// Whether instances of the class are only variables, with no content that is built in.
    pub(super) fn can_have_instances(&self, class: ClassId) -> bool {
        let modules = &self.heap.modules;
        let is_plain = |class| match class {
            ClassId::Builtin(class) => matches!(class, Class::Object | Class::BasicObject),
            ClassId::Defined(_) => modules.role(class) == Role::Ordinary,
        };
        modules.ancestry(class).has(Class::Exception)
            || modules.ancestry(class).has(Class::Object) && modules.lineage(class).all(is_plain)
    }

    pub(super) fn open_singleton(&mut self, object: &Node, body: &Body) -> Result {
        let object = self.evaluate(object)?;
        let singleton = self.singleton_class(object)?;
        self.run_module_body(singleton, body)
    }

    fn run_module_body(&mut self, class: ClassId, body: &Body) -> Result {
        let mut frame = Frame::top(Object::Class(class));
        frame.nesting = Some(self.heap.modules.nest(class, self.heap.frames.current().nesting));
        frame.definee = Some(class);
        self.run_body(body, frame, &[], &Manner::default())
    }

    /// Adds modules to `class`, and then calls the `hook` of each with `receiver`.
    pub(super) fn include(
        &mut self,
        class: ClassId,
        modules: &[Object],
        hook: &str,
        receiver: Object,
    ) -> Result {
        for &object in modules.iter().rev() {
            let module = self.class(object)?;
            if self.heap.modules.is_class(module) {
                return Err(Stop::error(
                    Class::TypeError,
                    "wrong argument type Class (expected Module)",
                ));
            }
            if matches!(module, ClassId::Builtin(module) if !INCLUDABLE.contains(&module)) {
                return Err(Stop::refusal(self.describe(object)));
            }
            let present = self.heap.modules.ancestors(class);
            let mut added = self.heap.modules.ancestors(module);
            added.retain(|module| !present.contains(module));
            self.module_mut(class)?.includes.splice(0..0, added);
            if self.defined_method(&self.method_places(object), hook, false).is_some() {
                let arguments = [receiver];
                self.resend(&Invocation {
                    style: Style::Private,
                    ..Invocation::new(object, hook, None, &arguments)
                })?;
            }
        }
        Ok(receiver)
    }
}

#[cold]
fn cannot_change(class: ClassId) -> Stop {
    match class {
        ClassId::Builtin(class) => Stop::unsupported(format_args!("changing `{}`", class.name())),
        ClassId::Defined(_) => Stop::foreign_object(),
    }
}
