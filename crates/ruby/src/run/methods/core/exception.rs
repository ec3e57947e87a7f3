//! `raise`, and the methods of exceptions.

use super::object::duplicate;
use crate::class::Class;
use crate::heap::{ClassId, Object};
use crate::run::Ruby;
use crate::run::exceptions::MESSAGE;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, method};
use crate::stop::{Exception, Result, Stop};

pub const KERNEL: &[Builtin] = &[method("raise fail", 0, 4, raise)];

pub const EXCEPTION: &[Builtin] = &[
    method("message", 0, 0, |ruby, call| ruby.string_for(call.this)),
    method("to_s", 0, 0, |ruby, call| match ruby.variable(call.this, MESSAGE)? {
        Some(message) if !message.is_nil() => ruby.string_for(message),
        _ => Ok(ruby.string(ruby.class_name_of(call.this).to_owned())),
    }),
    method("inspect", 0, 0, |ruby, call| {
        let (message, class) = (ruby.printed(call.this)?, ruby.class_name_of(call.this));
        Ok(ruby.string(if message.is_empty() {
            class.to_owned()
        } else {
            format!("#<{class}: {message}>")
        }))
    }),
    // Code passes a backtrace on to another exception, whose report has cm's own position.
    method("backtrace", 0, 0, |ruby, _| Ok(ruby.array(Vec::new()))),
    method("set_backtrace", 1, 1, |_, call| Ok(call.first())),
];

/// The host's classes take more than a message, such as a file and a line.
pub const PRIVATE: &[Builtin] = &[method("initialize", 0, ANY, |ruby, call| {
    ruby.set_variable(call.this, MESSAGE.into(), call.first()).map(|()| Object::Nil)
})];

fn raise(ruby: &mut Ruby, call: &Invocation) -> Result {
    let runtime_error = Object::Class(ClassId::Builtin(Class::RuntimeError));
    let is_exception = |ruby: &Ruby, class| ruby.heap.modules.ancestry(class).has(Class::Exception);
    let exception = match *call.arguments {
        [] => match ruby.heap.handled_exception {
            Some(exception) => exception,
            None => return Err(Stop::error(Class::RuntimeError, "unhandled exception")),
        },
        [message @ Object::String(_)] => ruby.send_public(runtime_error, "new", &[message])?,
        [this @ Object::Class(class), ..] if is_exception(ruby, class) => {
            let arguments = call.arguments.get(1..2).unwrap_or_default();
            let has_keywords = call.has_keywords && call.arguments.len() == 2;
            ruby.resend(&Invocation {
                this,
                name: "new",
                arguments,
                has_keywords,
                block: None,
                ..*call
            })?
        }
        [exception, ..] if is_exception(ruby, ruby.heap.class_of(exception)) => {
            match call.optional(1) {
                None => exception,
                Some(message) => {
                    let copy = duplicate(ruby, exception)?;
                    ruby.set_variable(copy, MESSAGE.into(), message).map(|()| copy)?
                }
            }
        }
        _ => return Err(Stop::error(Class::TypeError, "exception class/object expected")),
    };
    Err(Stop::raise(Exception::Made(exception)))
}
