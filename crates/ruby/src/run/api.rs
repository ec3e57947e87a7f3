//! What a host does with a Ruby: it runs code, calls methods and blocks, and takes values back.

use cm_diagnostic::Diagnostic;
use cm_value::Value;

use super::Ruby;
use super::blocks::Manner;
use super::export::Purpose;
use super::invocation::{Block, Invocation, Style};
use crate::heap::{ClassId, Code, Frame, Object};
use crate::stop::{Exception, Raised, Result, Signal, Stop};
use crate::tree::{Parameters, Script, Template};

/// What a method or a block takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arity {
    pub required: usize,
    pub optional: usize,
    pub has_rest: bool,
    /// Whether it has a `&block` parameter.
    pub has_block: bool,
}

impl Arity {
    fn of(parameters: &Parameters) -> Self {
        Self {
            required: parameters.required(),
            optional: parameters.optional.len(),
            has_rest: parameters.positional.rest.is_some(),
            has_block: parameters.block.is_some(),
        }
    }
}

impl Ruby<'_> {
    /// Gives a template's text, or whatever it gives to `return`. The instance variables are those
    /// of `this`. The methods and constants that it defines stay in the heap.
    pub fn render(&mut self, template: &Template, this: Object) -> Result<Value> {
        let output = self.run(&template.0, this)?;
        self.export(output).map_err(|stop| stop.at(template.0.body.position))
    }

    /// Renders a template from within the one whose `self` is `outer`. Each has its own instance
    /// variables, and the two share the methods that they define.
    pub fn render_beside(&mut self, template: &Template, outer: Object) -> Result<Value> {
        let tag = self.heap.tag(outer).ok_or_else(Stop::foreign_object)?;
        let class = self.singleton_class(outer)?;
        let mut frame = Frame::top(self.heap.host_instance(Object::Class(class), tag));
        frame.definee = Some(class);
        let body = &template.0.body;
        let output = self.called(|ruby| {
            ruby.untracked(&[], |ruby, _| ruby.run_body(body, frame, &[], &Manner::default()))
        })?;
        self.export(output).map_err(|stop| stop.at(body.position))
    }

    /// Runs a file with `this` as its `self`, and gives the value of its last statement.
    pub fn run(&mut self, script: &Script, this: Object) -> Result {
        self.untracked(&[], |ruby, _| {
            ruby.run_body(&script.body, Frame::top(this), &[], &Manner::default())
        })
    }

    /// The value of an object. It is an error if the object is neither data nor the host's own.
    pub fn export(&mut self, object: Object) -> Result<Value> {
        let outer = self.has_read_secret.get();
        let value = self.value(object, Purpose::Host);
        self.has_read_secret.set(outer);
        value.map_err(|stop| match *stop.0 {
            Signal::Refusal(what) => Stop::unsupported(format_args!("passing {what} out of Ruby")),
            _ => stop,
        })
    }

    /// The present content of one of the host's values, if code has changed it or anything in it.
    /// The value need not have been handed out itself: it is enough that it shares a member.
    pub fn mutated(&mut self, value: &Value) -> Result<Option<Value>> {
        if !self.heap.has_mutated() || !self.has_changed(value)? {
            return Ok(None);
        }
        let object = self.import(value.clone());
        self.share(object).map(Some)
    }

    /// The value of an object, for the host to keep. If the host hands that value back, it is the
    /// same object again, so a later change by either path is seen by both.
    pub fn share(&mut self, object: Object) -> Result<Value> {
        let value = self.export(object)?;
        if let Some(id) = object.id() {
            self.heap.share(id, &value);
        }
        Ok(value)
    }

    /// Makes an array of objects.
    pub fn array_of(&mut self, items: &[Object]) -> Object {
        self.array(items)
    }

    /// The items of an array, or nothing for any other object.
    pub fn items_of(&mut self, array: Object) -> Result<Option<Vec<Object>>> {
        if let Object::Array(_) = array { self.list(array).map(Some) } else { Ok(None) }
    }

    /// Calls a method, even a private one. One of the host's objects can be the block, and is then
    /// sent `call`.
    pub fn send(
        &mut self,
        this: Object,
        name: &str,
        arguments: &[Object],
        block: Option<Object>,
    ) -> Result {
        let (block, style) = (block.map(Block::Object), Style::Private);
        self.resend(&Invocation { block, style, ..Invocation::new(this, name, None, arguments) })
    }

    /// Calls a block, as `yield` does. If that stops, pass the [`Stop`] on: it may be a `break`.
    pub fn yield_to(&mut self, block: Object, arguments: &[Object]) -> Result {
        self.call_block(Block::Object(block), arguments)
    }

    /// Calls a block with another `self`. For a class that is `class_exec`, in which `def` defines
    /// the methods of its instances. For any other object it is `instance_exec`.
    pub fn yield_as(&mut self, this: Object, block: Object, arguments: &[Object]) -> Result {
        let definee = if let Object::Class(class) = this { Some(class) } else { None };
        let manner = Manner { this: Some((this, definee)), ..Manner::default() };
        self.call_block_in(Block::Object(block), arguments, &manner)
    }

    /// Calls a block as if `define_method` had made it a method of `this`: it checks the number of
    /// its arguments, and may use `return`.
    pub fn call_as_method(&mut self, this: Object, block: Object, arguments: &[Object]) -> Result {
        let manner = Manner { this: Some((this, None)), is_lambda: true, ..Manner::default() };
        self.call_block_in(Block::Object(block), arguments, &manner)
    }

    /// What a block takes, if it is written in Ruby.
    pub fn block_arity(&self, block: Object) -> Option<Arity> {
        self.parameters_of(Block::Object(block)).map(|(parameters, _)| Arity::of(parameters))
    }

    /// What a method of the class's instances takes, if Ruby code has defined it.
    pub fn method_arity(&self, class: Object, name: &str) -> Option<Arity> {
        let Object::Class(class) = class else { return None };
        match &self.defined_method(&self.heap.modules.ancestors(class), name, false)?.code {
            Code::Body(body, _) => Some(Arity::of(&body.parameters)),
            Code::Block(block) => self.block_arity(*block),
            Code::Reader(_) | Code::Writer(_) => None,
        }
    }

    /// The constant with this full name.
    pub fn constant(&mut self, path: &str) -> Result {
        self.constant_at(ClassId::OBJECT, path)
    }

    /// An exception of the class with this full name, which code can rescue. If none does, `error`
    /// is reported as it is. An error that no code may rescue is `Stop::from(error)`.
    pub fn raise(&mut self, class: &str, error: Diagnostic) -> Stop {
        let class = match self.class_at(class) {
            Ok(class) => class,
            Err(unknown) => return unknown,
        };
        let exception =
            Exception::Described { class, message: error.message.clone(), is_secret: false };
        Stop::new(Signal::Raise(Raised { exception, position: None, original: Some(error) }))
    }
}
