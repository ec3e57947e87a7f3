//! Finds the method for a call: one written in Ruby, one of the host's, or a built-in one.
//!
//! Invariant: a call fails with `NoMethodError`, and `respond_to?` is false, only where real Ruby is
//! known to lack the method. Any other unknown method is not supported.

use super::Ruby;
use super::blocks::Manner;
use super::invocation::{Block, Invocation, Style};
use super::methods::{self, Builtin, real};
use crate::class::{Ancestry, Class};
use crate::heap::{
    Ancestors, ClassId, Code, Content, Frame, Method, Object, Role, Visibility, builtins_among,
};
use crate::host::{HostCall, Receiver};
use crate::stop::{Result, Stop};

impl Ruby<'_> {
    /// A call that a built-in method makes.
    pub(super) fn send_public(&mut self, this: Object, name: &str, arguments: &[Object]) -> Result {
        self.resend(&Invocation::new(this, name, None, arguments))
    }

    /// As [`Self::send_public`], for a call whose name is not looked up yet.
    pub(super) fn resend(&mut self, call: &Invocation) -> Result {
        let call = Invocation { id: methods::name_id(call.name), ..*call };
        self.called(|ruby| ruby.dispatch(&call))
    }

    pub(super) fn dispatch(&mut self, call: &Invocation) -> Result {
        self.step()?;
        let result = match (call.this, self.heap.class_of(call.this)) {
            (Object::Instance(_) | Object::Class(_) | Object::Rich(_), _)
            | (_, ClassId::Defined(_)) => self.dispatch_among(call, &self.method_places(call.this)),
            (_, ClassId::Builtin(class)) => self.dispatch_builtin(call, class.ancestry()),
        };
        result.map_err(|stop| match call.position {
            Some(position) => stop.at(*position),
            None => stop,
        })
    }

    /// The classes in which an object's methods are looked for, in order.
    pub(super) fn method_places(&self, this: Object) -> Ancestors {
        let (modules, mut places) = (&self.heap.modules, Ancestors::new());
        if let Object::Class(class) = this {
            for singleton in
                modules.lineage(class).filter_map(|class| modules.get(class)?.singleton)
            {
                places.push(singleton);
                places.extend(
                    modules.get(singleton).into_iter().flat_map(|own| &own.includes).copied(),
                );
            }
        }
        places.extend(modules.ancestors(self.heap.class_of(this)));
        places
    }

    /// A method of the top level is only for calls without a receiver.
    pub(super) fn defined_method(
        &self,
        places: &[ClassId],
        name: &str,
        is_private: bool,
    ) -> Option<&Method> {
        let mut places = places.iter().filter(|class| is_private || **class != ClassId::OBJECT);
        places.find_map(|class| self.heap.modules.get(*class)?.methods.get(name))
    }

    pub(super) fn dispatch_among(&mut self, call: &Invocation, places: &[ClassId]) -> Result {
        if let Some(method) = self.defined_method(places, call.name, call.style != Style::Public) {
            let method = method.clone();
            return self.untracked(call.arguments, |ruby, arguments| {
                ruby.run_method(&method, &Invocation { arguments, ..*call })
            });
        }
        if let Some(receiver) = self.host_receiver(call.this) {
            let block = call.block.map(|block| self.block_object(block));
            let Invocation { this, name, arguments, position, .. } = *call;
            let asked =
                HostCall { receiver, this, name, arguments, block, position: position.copied() };
            let answer = self.host.call(self.heap, &asked);
            self.heap.pin();
            if let Some(answer) = answer? {
                return Ok(answer);
            }
        }
        self.dispatch_builtin(call, builtins_among(places))
    }

    fn host_receiver(&self, this: Object) -> Option<Receiver> {
        match (this, self.heap.content(this)) {
            (Object::Rich(_), Content::Shared(value)) => Some(Receiver::Rich(value.clone())),
            (Object::Class(class), _) if self.heap.modules.role(class) == Role::HostConstant => {
                self.heap.modules.get(class)?.name.clone().map(Receiver::Constant)
            }
            _ => self.heap.tag(this).map(Receiver::Tagged),
        }
    }

    fn run_method(&mut self, method: &Method, call: &Invocation) -> Result {
        let is_allowed = match method.visibility {
            Visibility::Public => true,
            _ if call.style != Style::Public => true,
            Visibility::Protected => self.is_a(self.heap.frames.current().this, method.owner)?,
            Visibility::Private | Visibility::ModuleFunction => false,
        };
        if !is_allowed {
            let message =
                format!("private method `{}' called for {}", call.name, self.describe(call.this));
            return Err(Stop::error(Class::NoMethodError, message));
        }
        let block = call.block.map(|block| self.block_object(block));
        let manner = Manner { has_keywords: call.has_keywords, block, this: None, is_lambda: true };
        match (&method.code, call.arguments) {
            (Code::Body(body, nesting), _) => {
                let mut frame = Frame::top(call.this);
                (frame.block, frame.nesting) = (block.unwrap_or(Object::Nil), *nesting);
                (frame.definee, frame.owner) = (Some(method.owner), Some(method.owner));
                self.run_body(body, frame, call.arguments, &manner)
            }
            (Code::Block(proc), _) => {
                let manner = Manner { this: Some((call.this, Some(method.owner))), ..manner };
                self.call_block_in(Block::Object(*proc), call.arguments, &manner)
            }
            (Code::Reader(name), []) => Ok(self.variable(call.this, name)?.unwrap_or(Object::Nil)),
            (Code::Writer(name), [value]) => {
                self.set_variable(call.this, name.clone(), *value).map(|()| *value)
            }
            _ => Err(Stop::argument_error("wrong number of arguments")),
        }
    }

    #[inline]
    fn builtin(&self, call: &Invocation, ancestry: Ancestry) -> Option<&'static Builtin> {
        let as_class = match call.this {
            Object::Class(class) => Some((class, self.heap.modules.ancestry(class))),
            _ => None,
        };
        methods::find(call.id?, ancestry, as_class, call.style != Style::Public)
    }

    #[inline]
    fn dispatch_builtin(&mut self, call: &Invocation, ancestry: Ancestry) -> Result {
        let Some(builtin) = self.builtin(call, ancestry) else { return Err(self.no_method(call)) };
        self.tracking(|ruby| builtin.run(ruby, call))
    }

    #[cold]
    fn no_method(&mut self, call: &Invocation) -> Stop {
        let (name, receiver) = (call.name, self.describe(call.this));
        if self.is_in_real_ruby(call.this, name, call.style != Style::Public) != Some(false) {
            return match call.this {
                Object::Class(class) if let Some(class) = self.heap.modules.name(class) => {
                    Stop::unsupported(format_args!("`{class}.{name}`"))
                }
                _ if call.style != Style::Public => Stop::unsupported(format_args!("`{name}`")),
                _ => Stop::unsupported(format_args!("`{name}` of {receiver}")),
            };
        }
        let receiver = if call.this.is_nil() { "nil:NilClass" } else { &receiver };
        if call.style == Style::Bare {
            return Stop::error(
                Class::NameError,
                format!("undefined local variable or method `{name}'"),
            );
        }
        Stop::error(Class::NoMethodError, format!("undefined method `{name}' for {receiver}"))
    }

    /// Whether real Ruby has a method that is neither defined here nor built in, if that is known.
    fn is_in_real_ruby(&mut self, this: Object, name: &str, is_private: bool) -> Option<bool> {
        let mut places = self.method_places(this);
        let known = real::has_method(&places, name, is_private);
        if known == Some(true) {
            return known;
        }
        if let Some(receiver) = self.host_receiver(this) {
            return self.host.responds_to(&receiver, name);
        }
        // The host's classes and the built-in ones have methods of their own that no list has.
        if let Object::Class(class) = this {
            let mut lineage =
                self.heap.modules.lineage(class).take_while(|class| *class != ClassId::OBJECT);
            if class == ClassId::OBJECT || lineage.any(|class| matches!(class, ClassId::Builtin(_)))
            {
                return None;
            }
            places.extend(self.heap.modules.lineage(class));
        }
        let is_hosts = |class: &ClassId| self.heap.modules.role(*class) == Role::HostConstant;
        known.filter(|_| !places.iter().any(is_hosts))
    }

    /// `respond_to?`.
    pub(super) fn responds_to(
        &mut self,
        this: Object,
        name: &str,
        is_private: bool,
    ) -> Result<bool> {
        let places = self.method_places(this);
        // A template's methods are kept with those of the top level, but are public.
        let is_self = this == self.heap.frames.current().this;
        if let Some(method) = self.defined_method(&places, name, is_self) {
            return Ok(is_private || method.visibility == Visibility::Public);
        }
        let style = if is_private { Style::Private } else { Style::Public };
        let call = Invocation { style, ..Invocation::new(this, name, methods::name_id(name), &[]) };
        if self.builtin(&call, builtins_among(&places)).is_some() {
            return Ok(true);
        }
        self.is_in_real_ruby(this, name, is_private).ok_or_else(|| {
            Stop::unsupported(format_args!("asking whether {} has `{name}`", self.describe(this)))
        })
    }

    /// The class that `object.class` gives.
    pub(super) fn real_class(&mut self, object: Object) -> Result<ClassId> {
        if let Object::Rich(_) = object {
            let name = self.class_name_of(object).to_owned();
            return self.class_at(&name);
        }
        let modules = &self.heap.modules;
        let is_real = |class: &ClassId| !matches!(modules.role(*class), Role::Singleton(_));
        Ok(modules.lineage(self.heap.class_of(object)).find(is_real).unwrap_or(ClassId::OBJECT))
    }

    pub(super) fn is_a(&mut self, object: Object, class: ClassId) -> Result<bool> {
        let own = match object {
            Object::Rich(_) => self.real_class(object)?,
            Object::Class(_) if self.method_places(object).contains(&class) => return Ok(true),
            _ => self.heap.class_of(object),
        };
        Ok(self.heap.modules.inherits(own, class))
    }
}
