//! Finds and sets constants.
//!
//! A constant that is not found is never a `NameError`, as the real program may well have it.

use std::sync::Arc;

use super::Ruby;
use super::methods::real;
use crate::class::Class;
use crate::heap::{ClassId, Module, Object, Role};
use crate::host;
use crate::stop::{Result, Stop};
use crate::tree::{Constant, ConstantScope, Node};

impl Ruby<'_> {
    pub(super) fn constant_value(&mut self, constant: &Constant) -> Result {
        let result = self.scope_of(constant).and_then(|scope| {
            let found = self.find_constant(scope, &constant.name, constant.builtin)?;
            found.ok_or_else(|| self.unknown_constant(scope, &constant.name))
        });
        result.map_err(|stop| stop.at(constant.position))
    }

    pub(super) fn unknown_constant(&self, scope: Option<ClassId>, name: &str) -> Stop {
        let path = self.path_in(scope.unwrap_or(ClassId::OBJECT), name);
        Stop::unsupported(format_args!("the constant `{path}`, or nothing defines it"))
    }

    pub(super) fn is_constant_defined(&mut self, constant: &Constant) -> Result<bool> {
        if let Some(ConstantScope::Within(Node::Constant(outer))) = &constant.scope
            && !self.is_constant_defined(outer)?
        {
            return Ok(false);
        }
        let scope = self.scope_of(constant)?;
        self.has_constant(scope, &constant.name)
    }

    /// Refuses a constant that only the real program could have.
    pub(super) fn has_constant(&mut self, scope: Option<ClassId>, name: &str) -> Result<bool> {
        if self.find_constant(scope, name, Class::named(name))?.is_some() {
            return Ok(true);
        }
        let is_unsure = match scope {
            None | Some(ClassId::OBJECT) => real::has_constant(name),
            Some(ClassId::Builtin(_)) => true,
            Some(scope) => self.heap.modules.role(scope) == Role::HostConstant,
        };
        if is_unsure { Err(self.unknown_constant(scope, name)) } else { Ok(false) }
    }

    fn scope_of(&mut self, constant: &Constant) -> Result<Option<ClassId>> {
        match &constant.scope {
            None => Ok(None),
            Some(ConstantScope::Top) => Ok(Some(ClassId::OBJECT)),
            Some(ConstantScope::Within(node)) => {
                let scope = self.evaluate(node)?;
                self.class(scope).map(Some)
            }
        }
    }

    /// An argument that must be a class or a module.
    pub(super) fn class(&self, object: Object) -> Result<ClassId> {
        match object {
            Object::Class(class) => Ok(class),
            Object::Rich(_) => Err(self.type_error(object, "Class")),
            _ => Err(Stop::error(Class::TypeError, "class or module required")),
        }
    }

    /// The module in which an assignment or a definition puts the constant.
    pub(super) fn constant_owner(&mut self, constant: &Constant) -> Result<ClassId> {
        let innermost = self.heap.modules.surrounding(self.heap.frames.current().nesting).next();
        Ok(self.scope_of(constant)?.or(innermost).unwrap_or(ClassId::OBJECT))
    }

    /// Without a scope, the search starts with the modules around the running code.
    pub(super) fn find_constant(
        &mut self,
        scope: Option<ClassId>,
        name: &str,
        builtin: Option<Class>,
    ) -> Result<Option<Object>> {
        let modules = &self.heap.modules;
        let mut places: Vec<_> = match scope {
            None => modules.surrounding(self.heap.frames.current().nesting).collect(),
            Some(scope) => vec![scope],
        };
        if let Some(&innermost) = places.first() {
            let innermost = match modules.role(innermost) {
                Role::Singleton(Object::Class(class)) => class,
                _ => innermost,
            };
            places.extend(
                modules.ancestors(innermost).into_iter().filter(|class| *class != ClassId::OBJECT),
            );
            places.dedup();
        }
        for place in places {
            if let Some(found) = self.own_constant(place, name, builtin)? {
                return Ok(Some(found));
            }
        }
        if scope.is_none() { self.own_constant(ClassId::OBJECT, name, builtin) } else { Ok(None) }
    }

    /// `builtin` is the class that has this name at the top level.
    pub(super) fn own_constant(
        &mut self,
        owner: ClassId,
        name: &str,
        builtin: Option<Class>,
    ) -> Result<Option<Object>> {
        if let Some(found) = self.heap.modules.get(owner).and_then(|own| own.constants.get(name)) {
            return Ok(Some(*found));
        }
        if let (ClassId::OBJECT, Some(class)) = (owner, builtin) {
            return Ok(Some(Object::Class(ClassId::Builtin(class))));
        }
        let is_hosts = self.heap.modules.role(owner) == Role::HostConstant;
        if !is_hosts && !matches!(owner, ClassId::Builtin(_)) {
            return Ok(None);
        }
        let path = self.path_in(owner, name);
        if let Some(class) = Class::named(&path) {
            return Ok(Some(Object::Class(ClassId::Builtin(class))));
        }
        if let Some(value) = self.builtin_value(&path) {
            return Ok(Some(value));
        }
        if is_hosts || owner == ClassId::OBJECT {
            self.ask_for_constant(owner, name, &path)
        } else {
            Ok(None)
        }
    }

    fn ask_for_constant(
        &mut self,
        owner: ClassId,
        name: &str,
        path: &str,
    ) -> Result<Option<Object>> {
        let mut module =
            Module { name: Some(path.into()), role: Role::HostConstant, ..Module::default() };
        let object = match self.host.constant(path) {
            None => return Ok(None),
            Some(host::Constant::Value(value)) => self.import(value),
            Some(host::Constant::Module) => Object::Class(self.heap.modules.add(module)),
            Some(host::Constant::Class { superclass }) => {
                module.superclass = Some(self.class_at(superclass)?);
                Object::Class(self.heap.modules.add(module))
            }
        };
        self.set_constant(owner, name.into(), object)?;
        Ok(Some(object))
    }

    fn path_in(&self, owner: ClassId, name: &str) -> String {
        match self.heap.modules.name(owner) {
            Some(outer) if owner != ClassId::OBJECT => format!("{outer}::{name}"),
            _ => name.to_owned(),
        }
    }

    /// The constant at a path such as `A::B`, from `start` or else from the top level.
    pub(super) fn constant_at(&mut self, start: ClassId, path: &str) -> Result {
        let mut found = Object::Class(start);
        for (index, name) in path.trim_start_matches("::").split("::").enumerate() {
            let (scope, builtin) = (self.class(found)?, Class::named(name));
            let mut next = self.find_constant(Some(scope), name, builtin)?;
            if next.is_none() && index == 0 {
                next = self.own_constant(ClassId::OBJECT, name, builtin)?;
            }
            found = next.ok_or_else(|| self.unknown_constant(Some(scope), name))?;
        }
        Ok(found)
    }

    pub(super) fn class_at(&mut self, path: &str) -> Result<ClassId> {
        let class = self.constant_at(ClassId::OBJECT, path)?;
        self.class(class)
    }

    /// A class without a name takes that of its first constant.
    pub(super) fn set_constant(
        &mut self,
        owner: ClassId,
        name: Arc<str>,
        value: Object,
    ) -> Result<()> {
        let path = self.path_in(owner, &name);
        self.module_mut(owner)?.constants.set(name, value);
        if let Object::Class(class @ ClassId::Defined(_)) = value {
            self.module_mut(class)?.name.get_or_insert_with(|| path.into());
        }
        Ok(())
    }
}
