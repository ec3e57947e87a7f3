//! The methods of classes and modules.

use std::cmp::Ordering;

use super::object::{define_from_block, holds, run_as};
use crate::class::Class;
use crate::heap::{ClassId, Code, Method, Module, Object, Visibility};
use crate::run::Ruby;
use crate::run::invocation::{Invocation, Style};
use crate::run::methods::{ANY, Builtin, boolean, method, or_nil};
use crate::stop::{Result, Stop};

pub const CLASS: &[Builtin] = &[
    method("new", 0, ANY, new),
    method("superclass", 0, 0, |ruby, call| match ruby.class(call.this)? {
        // Some of the library's classes have superclasses that are not built in.
        ClassId::Builtin(class) if class.ancestry().has(Class::DigestBase) => {
            Err(Stop::refusal("a digest"))
        }
        class => or_nil(ruby.heap.modules.superclass(class).map(Object::Class)),
    }),
];

pub const MODULE: &[Builtin] = &[
    method("===", 1, 1, |ruby, call| boolean(ruby.is_a(call.first(), ruby.class(call.this)?)?)),
    method("< <= > >=", 1, 1, |ruby, call| {
        let (own, other, modules) =
            (ruby.class(call.this)?, ruby.class(call.first())?, &ruby.heap.modules);
        let ordering = match (modules.inherits(own, other), modules.inherits(other, own)) {
            (true, true) => Ordering::Equal,
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
            (false, false) => return Ok(Object::Nil),
        };
        boolean(holds(call.name, ordering))
    }),
    method("name to_s inspect", 0, 0, |ruby, call| match ruby.heap.class_name(call.this) {
        Some(name) => Ok(ruby.string(name.to_owned())),
        None => Err(Stop::refusal("a class that has no name")),
    }),
    method("include", 1, ANY, |ruby, call| {
        ruby.include(ruby.class(call.this)?, call.arguments, "included", call.this)
    }),
    method("include?", 1, 1, |ruby, call| {
        let (own, other) = (ruby.class(call.this)?, ruby.class(call.first())?);
        boolean(own != other && ruby.heap.modules.inherits(own, other))
    }),
    method("const_get", 1, 1, |ruby, call| {
        ruby.constant_at(ruby.class(call.this)?, &ruby.name(call.first())?)
    }),
    method("const_defined?", 1, 1, |ruby, call| {
        let (class, name) = (ruby.class(call.this)?, ruby.name(call.first())?);
        if name.contains(':') {
            return ruby.constant_at(class, &name).map(|_| Object::Bool(true));
        }
        boolean(
            ruby.has_constant(Some(class), &name)?
                || ruby.has_constant(Some(ClassId::OBJECT), &name)?,
        )
    }),
    method("const_set", 2, 2, |ruby, call| {
        let (class, name) = (ruby.class(call.this)?, ruby.name(call.first())?);
        ruby.set_constant(class, name, call.argument(1)).map(|()| call.argument(1))
    }),
    method("private_constant", 0, ANY, |_, _| Ok(Object::Nil)),
    method("attr_reader attr_writer attr_accessor", 0, ANY, attributes),
    method("define_method", 1, 2, |ruby, call| {
        define_from_block(ruby, call, ruby.class(call.this)?)
    }),
    method("alias_method", 2, 2, |ruby, call| {
        let (new, old) = (ruby.name(call.first())?, ruby.name(call.argument(1))?);
        ruby.alias(ruby.class(call.this)?, new.clone(), &old)?;
        Ok(ruby.symbol(new))
    }),
    method("class_eval module_eval", 0, 0, |ruby, call| {
        run_as(ruby, call, Some(ruby.class(call.this)?), &[call.this])
    }),
    method("class_exec module_exec", 0, ANY, |ruby, call| {
        run_as(ruby, call, Some(ruby.class(call.this)?), call.arguments)
    }),
    method("private_class_method", 0, ANY, |ruby, call| {
        let singleton = ruby.singleton_class(call.this)?;
        set_visibility(ruby, singleton, call.arguments, Visibility::Private).map(|()| call.this)
    }),
];

pub const PRIVATE: &[Builtin] =
    &[method("public protected private module_function", 0, ANY, |ruby, call| {
        let visibility = match call.name {
            "public" => Visibility::Public,
            "protected" => Visibility::Protected,
            "private" => Visibility::Private,
            _ => Visibility::ModuleFunction,
        };
        if call.arguments.is_empty() {
            ruby.heap.frames.set_visibility(visibility);
        }
        set_visibility(ruby, ruby.class(call.this)?, call.arguments, visibility)
            .map(|()| call.first())
    })];

fn new(ruby: &mut Ruby, call: &Invocation) -> Result {
    let class = match ruby.class(call.this)? {
        ClassId::Builtin(Class::Class) => ruby.new_class(call.optional(0))?,
        ClassId::Builtin(Class::Module) => ruby.heap.modules.add(Module::default()),
        class if ruby.can_have_instances(class) => {
            let this = ruby.heap.instance(class, None);
            ruby.resend(&Invocation { this, name: "initialize", style: Style::Private, ..*call })?;
            return Ok(this);
        }
        _ => return Err(Stop::refusal(ruby.describe(call.this))),
    };
    let this = Object::Class(class);
    if call.block.is_some() {
        run_as(ruby, &Invocation { this, ..*call }, Some(class), &[this])?;
    }
    Ok(this)
}

fn attributes(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (owner, frame, mut names) =
        (ruby.class(call.this)?, *ruby.heap.frames.current(), Vec::new());
    let visibility = if frame.this == call.this { frame.visibility } else { Visibility::Public };
    for name in call.arguments {
        let name = ruby.name(*name)?;
        let variable = format!("@{name}");
        let reader = (name.clone(), Code::Reader(variable.as_str().into()), "attr_writer");
        let writer = (format!("{name}=").into(), Code::Writer(variable.into()), "attr_reader");
        for (name, code, _) in
            [reader, writer].into_iter().filter(|(.., lacking)| *lacking != call.name)
        {
            names.push(ruby.symbol(name.clone()));
            ruby.add_method(name, Method { owner, visibility, code })?;
        }
    }
    Ok(ruby.array(names))
}

fn set_visibility(
    ruby: &mut Ruby,
    owner: ClassId,
    names: &[Object],
    visibility: Visibility,
) -> Result<()> {
    for names in names {
        for name in ruby.spread(*names)? {
            let name = ruby.name(name)?;
            let method = Method { owner, visibility, ..ruby.method_in(owner, &name)? };
            ruby.add_method(name, method)?;
        }
    }
    Ok(())
}
