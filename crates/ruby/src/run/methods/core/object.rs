//! The methods of all objects, of `Comparable`, and of `nil`, `true` and `false`.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::class::Class;
use crate::heap::{ClassId, Code, Content, Method, Object, Proc, Table, Visibility};
use crate::run::Ruby;
use crate::run::blocks::Manner;
use crate::run::invocation::{Invocation, Style};
use crate::run::methods::{ANY, Builtin, boolean, enumerator, method, or_nil, sign};
use crate::stop::{Result, Stop};
use crate::tree::Name;

pub const OBJECT: &[Builtin] = &[
    method("==", 1, 1, |ruby, call| match ruby.heap.content(call.this) {
        Content::Library(_) | Content::Enumerator(_) if call.this != call.first() => {
            Err(Stop::refusal(ruby.describe(call.this)))
        }
        _ => boolean(ruby.builtin_equal(call.this, call.first())?),
    }),
    method("===", 1, 1, |ruby, call| boolean(is_equal(ruby, call)?)),
    method("!=", 1, 1, |ruby, call| boolean(!is_equal(ruby, call)?)),
    method("<=>", 1, 1, |ruby, call| match call.this {
        Object::Rich(_) => Err(Stop::refusal(ruby.describe(call.this))),
        _ => sign(if is_equal(ruby, call)? { Some(Ordering::Equal) } else { None }),
    }),
    method("!", 0, 0, |_, call| boolean(!call.this.is_true())),
    method("=~", 1, 1, |_, _| Ok(Object::Nil)),
    method("!~", 1, 1, |ruby, call| {
        boolean(!ruby.send_public(call.this, "=~", call.arguments)?.is_true())
    }),
    method("eql?", 1, 1, |ruby, call| boolean(ruby.key(call.this)? == ruby.key(call.first())?)),
    method("equal?", 1, 1, |ruby, call| match (call.this, ruby.heap.content(call.this)) {
        (Object::Symbol(_), _) => boolean(ruby.builtin_equal(call.this, call.first())?),
        // A frozen value of the host's gets a new cell at each use.
        (_, Content::Shared(_)) if call.this != call.first() && is_frozen(ruby, call.this) => {
            let is_equal = ruby.builtin_equal(call.this, call.first())?;
            if is_equal { Err(Stop::refusal("two equal frozen values")) } else { boolean(false) }
        }
        _ => boolean(call.this.unmarked() == call.first().unmarked()),
    }),
    method("nil?", 0, 0, |_, call| boolean(call.this.is_nil())),
    method("is_a? kind_of?", 1, 1, |ruby, call| {
        boolean(ruby.is_a(call.this, ruby.class(call.first())?)?)
    }),
    method("instance_of?", 1, 1, |ruby, call| {
        boolean(ruby.real_class(call.this)? == ruby.class(call.first())?)
    }),
    method("class", 0, 0, |ruby, call| match ruby.real_class(call.this)? {
        ClassId::OBJECT if ruby.heap.tag(call.this).is_some() => Err(Stop::refusal("this object")),
        class => Ok(Object::Class(class)),
    }),
    method("respond_to?", 1, 2, |ruby, call| {
        boolean(ruby.responds_to(
            call.this,
            &ruby.name(call.first())?,
            call.argument(1).is_true(),
        )?)
    }),
    method("to_s", 0, 0, |ruby, call| match (call.this, ruby.builtin_text(call.this)) {
        (Object::String(_), _) => Ok(call.this),
        (_, text) => {
            let text = text?.ok_or_else(|| Stop::refusal(ruby.describe(call.this)))?;
            Ok(ruby.string(text))
        }
    }),
    method("inspect", 0, 0, |ruby, call| {
        let mut text = String::new();
        if !ruby.write_builtin(call.this, &mut text)? {
            return Err(Stop::refusal(ruby.describe(call.this)));
        }
        Ok(ruby.string(text))
    }),
    method("dup", 0, 0, |ruby, call| duplicate(ruby, call.this)),
    method("clone", 0, 0, |ruby, call| {
        let copy = duplicate(ruby, call.this)?;
        Ok(if is_frozen(ruby, call.this) { ruby.freeze(copy) } else { copy })
    }),
    method("freeze", 0, 0, |ruby, call| Ok(ruby.freeze(call.this))),
    method("frozen?", 0, 0, |ruby, call| boolean(is_frozen(ruby, call.this))),
    method("itself", 0, 0, |_, call| Ok(call.this)),
    method("tap", 0, 0, |ruby, call| {
        ruby.call_block(call.required_block()?, &[call.this]).map(|_| call.this)
    }),
    method("then yield_self", 0, 0, |ruby, call| {
        ruby.call_block(call.required_block()?, &[call.this])
    }),
    method("send __send__ public_send", 1, ANY, |ruby, call| {
        let style = if call.name == "public_send" { Style::Public } else { Style::Private };
        let name = ruby.name(call.first())?;
        ruby.resend(&Invocation { name: &name, arguments: call.after(1), style, ..*call })
    }),
    method("method", 1, 1, |ruby, call| {
        let name = Name::new(&ruby.name(call.first())?);
        if !ruby.responds_to(call.this, &name.text, true)? {
            return Err(Stop::error(Class::NameError, format!("undefined method `{}'", name.text)));
        }
        Ok(ruby.proc(Proc::Method { receiver: call.this, name, is_proc: false }))
    }),
    method("to_enum enum_for", 0, ANY, |ruby, call| {
        let name = call.optional(0).map_or(Ok("each".into()), |name| ruby.name(name))?;
        Ok(enumerator(ruby, call.this, &name, call.after(1)))
    }),
    method("instance_eval", 0, 0, |ruby, call| run_as(ruby, call, None, &[call.this])),
    method("instance_exec", 0, ANY, |ruby, call| run_as(ruby, call, None, call.arguments)),
    method("instance_variable_get", 1, 1, |ruby, call| {
        or_nil(ruby.variable(call.this, &variable_name(ruby, call)?)?)
    }),
    method("instance_variable_defined?", 1, 1, |ruby, call| {
        boolean(ruby.variable(call.this, &variable_name(ruby, call)?)?.is_some())
    }),
    method("instance_variable_set", 2, 2, |ruby, call| {
        ruby.set_variable(call.this, variable_name(ruby, call)?, call.argument(1))
            .map(|()| call.argument(1))
    }),
    method("instance_variables", 0, 0, instance_variables),
    method("extend", 1, ANY, |ruby, call| {
        let singleton = ruby.singleton_class(call.this)?;
        ruby.include(singleton, call.arguments, "extended", call.this)
    }),
    method("define_singleton_method", 1, 2, |ruby, call| {
        let singleton = ruby.singleton_class(call.this)?;
        define_from_block(ruby, call, singleton)
    }),
];

pub const PRIVATE: &[Builtin] = &[
    method("initialize", 0, 0, |_, _| Ok(Object::Nil)),
    // At the top level of a file, Ruby's main object has this method.
    method("include", 1, ANY, |ruby, call| match ruby.heap.frames.current().definee {
        Some(ClassId::OBJECT) => ruby.include(
            ClassId::OBJECT,
            call.arguments,
            "included",
            Object::Class(ClassId::OBJECT),
        ),
        _ => Err(Stop::refusal("this receiver")),
    }),
];

pub const COMPARABLE: &[Builtin] = &[
    method("==", 1, 1, |ruby, call| match call.this {
        Object::String(_) | Object::Symbol(_) => {
            boolean(ruby.builtin_equal(call.this, call.first())?)
        }
        _ => boolean(ruby.compare(call.this, call.first())? == Some(Ordering::Equal)),
    }),
    method("< <= > >=", 1, 1, |ruby, call| {
        boolean(holds(call.name, ruby.order(call.this, call.first())?))
    }),
    method("between?", 2, 2, |ruby, call| {
        boolean(
            ruby.order(call.this, call.first())?.is_ge()
                && ruby.order(call.this, call.argument(1))?.is_le(),
        )
    }),
    method("clamp", 1, 2, |ruby, call| {
        let (least, most) = match (call.optional(1), ruby.heap.content(call.first())) {
            (Some(most), _) => (call.first(), most),
            (None, Content::Range(range)) if !range.is_exclusive => (range.start, range.end),
            _ => return Err(Stop::refusal("this argument")),
        };
        if !least.is_nil() && !most.is_nil() && ruby.order(least, most)?.is_gt() {
            return Err(Stop::argument_error("min argument must be smaller than max argument"));
        }
        if !least.is_nil() && ruby.order(call.this, least)?.is_lt() {
            return Ok(least);
        }
        Ok(if !most.is_nil() && ruby.order(call.this, most)?.is_gt() { most } else { call.this })
    }),
];

pub const NIL: &[Builtin] = &[
    method("to_a", 0, 0, |ruby, _| Ok(ruby.array(Vec::new()))),
    method("to_h", 0, 0, |ruby, _| Ok(ruby.hash(Table::default()))),
    method("to_i", 0, 0, |_, _| Ok(Object::Int(0))),
    method("to_f", 0, 0, |_, _| Ok(Object::Float(0.0))),
];

pub const LOGIC: &[Builtin] = &[
    method("&", 1, 1, |_, call| boolean(call.this.is_true() && call.first().is_true())),
    method("|", 1, 1, |_, call| boolean(call.this.is_true() || call.first().is_true())),
    method("^", 1, 1, |_, call| boolean(call.this.is_true() != call.first().is_true())),
];

/// Whether an ordering satisfies `<`, `<=`, `>` or `>=`.
pub fn holds(operator: &str, ordering: Ordering) -> bool {
    match ordering {
        Ordering::Less => operator.starts_with('<'),
        Ordering::Equal => operator.ends_with('='),
        Ordering::Greater => operator.starts_with('>'),
    }
}

fn is_equal(ruby: &mut Ruby, call: &Invocation) -> Result<bool> {
    match call.this {
        // The host may have more to say than the equality of values does.
        Object::Rich(_) => Ok(ruby.send_public(call.this, "==", call.arguments)?.is_true()),
        _ => ruby.equal(call.this, call.first()),
    }
}

fn is_frozen(ruby: &Ruby, object: Object) -> bool {
    match (object, object.id()) {
        (Object::Class(_), _) => false,
        (Object::Symbol(_), _) | (_, None) => true,
        (_, Some(id)) => ruby.heap.cell(id).is_frozen || ruby.is_integer(object),
    }
}

pub fn duplicate(ruby: &mut Ruby, object: Object) -> Result {
    Ok(match object {
        Object::String(id) => Object::String(ruby.copy_cell(id)),
        Object::Array(_) => {
            let items = ruby.list(object)?;
            ruby.array(items)
        }
        Object::Hash(id) => {
            ruby.table(object)?;
            Object::Hash(ruby.copy_cell(id))
        }
        Object::Instance(id)
            if ruby.heap.tag(object).is_none()
                && ruby.real_class(object)? == ruby.heap.class_of(object) =>
        {
            Object::Instance(ruby.copy_cell(id))
        }
        Object::Other(id) => Object::Other(ruby.copy_cell(id)),
        Object::Instance(_) | Object::Class(_) => return Err(Stop::refusal(ruby.describe(object))),
        _ => object,
    })
}

/// Runs the block with the receiver as its `self`.
pub fn run_as(
    ruby: &mut Ruby,
    call: &Invocation,
    definee: Option<ClassId>,
    arguments: &[Object],
) -> Result {
    let manner = Manner {
        this: Some((call.this, definee)),
        has_keywords: call.has_keywords,
        ..Manner::default()
    };
    ruby.call_block_in(call.required_block()?, arguments, &manner)
}

/// `define_method`.
pub fn define_from_block(ruby: &mut Ruby, call: &Invocation, owner: ClassId) -> Result {
    let name = ruby.name(call.first())?;
    let block = match call.optional(1) {
        Some(proc) => proc,
        None => ruby.block_object(call.required_block()?),
    };
    ruby.add_method(
        name.clone(),
        Method { owner, visibility: Visibility::Public, code: Code::Block(block) },
    )?;
    Ok(ruby.symbol(name))
}

fn instance_variables(ruby: &mut Ruby, call: &Invocation) -> Result {
    let refusal = |ruby: &Ruby| Stop::refusal(ruby.describe(call.this));
    let Content::Instance(instance) = ruby.heap.content(call.this) else {
        return Err(refusal(ruby));
    };
    let own = instance.variables.iter().map(|(name, _)| name.clone());
    let own: Vec<_> = own.filter(|name| name.starts_with('@')).collect();
    let of_host = match instance.tag {
        Some(tag) => ruby.host.variable_names(tag)?.ok_or_else(|| refusal(ruby))?,
        None => Vec::new(),
    };
    let of_host = of_host.into_iter().map(|name| format!("@{name}").into());
    let names: Vec<_> = of_host.filter(|name| !own.contains(name)).chain(own.clone()).collect();
    let symbols: Vec<_> = names.into_iter().map(|name| ruby.symbol(name)).collect();
    Ok(ruby.array(symbols))
}

fn variable_name(ruby: &Ruby, call: &Invocation) -> Result<Arc<str>> {
    let name = ruby.name(call.first())?;
    let is_word = |word: &str| {
        word.starts_with(|first: char| !first.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii())
    };
    if !name.strip_prefix('@').is_some_and(is_word) {
        return Err(Stop::error(
            Class::NameError,
            format!("`{name}' is not allowed as an instance variable name"),
        ));
    }
    Ok(name)
}
