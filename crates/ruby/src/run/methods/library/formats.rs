//! JSON, YAML, and `Marshal` as the way to make a deep copy.

use cm_ruby_library::{json, yaml};
use foldhash::HashMap;

use crate::class::Class;
use crate::heap::{Fallback, Id, Library, Object};
use crate::run::Ruby;
use crate::run::export::Purpose;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, method};
use crate::stop::{Result, Stop};

pub const OBJECT: &[Builtin] = &[
    method("to_json", 0, 1, |ruby, call| generate(ruby, "generate", call.this, call.optional(0))),
    method("to_yaml", 0, 1, |ruby, call| dump(ruby, call.this, call.optional(0))),
];

pub const JSON: &[Builtin] = &[
    method("generate pretty_generate", 1, 2, |ruby, call| {
        generate(ruby, call.name, call.first(), call.optional(1))
    }),
    method("dump", 1, 1, |ruby, call| generate(ruby, call.name, call.first(), None)),
    method("parse", 1, 2, |ruby, call| {
        let value = json::parse(ruby.text(call.first())?)?;
        let data = ruby.adopt(&value)?;
        with_asked_keys(ruby, data, call.optional(1))
    }),
    method("load", 1, 1, |ruby, call| {
        if call.first().is_nil() || ruby.text(call.first())?.is_empty() {
            return Ok(Object::Nil);
        }
        let text = ruby.text(call.first())?;
        // Unlike `parse`, this method takes these words, and can make objects of any class.
        if ["NaN", "Infinity", "json_class"].iter().any(|word| text.contains(word)) {
            return Err(Stop::refusal("`NaN`, `Infinity` or `json_class`"));
        }
        ruby.adopt(&json::parse(text)?)
    }),
];

pub const YAML: &[Builtin] = &[
    method("dump", 1, 2, |ruby, call| dump(ruby, call.first(), call.optional(1))),
    method("load safe_load", 1, 2, load),
];

pub const MARSHAL: &[Builtin] = &[
    method("dump", 1, 1, |ruby, call| {
        let copy = deep_copy(ruby, call.first(), false, &mut HashMap::default())?;
        Ok(ruby.library_object(Library::Marshalled(copy)))
    }),
    method("load", 1, 1, |ruby, call| match ruby.library(call.first()) {
        Some(&Library::Marshalled(copy)) => deep_copy(ruby, copy, false, &mut HashMap::default()),
        _ => Err(Stop::refusal("anything but the result of `Marshal.dump`")),
    }),
];

fn generate(ruby: &mut Ruby, name: &str, data: Object, options: Option<Object>) -> Result {
    let known =
        ["indent", "space", "space_before", "object_nl", "array_nl", "allow_nan", "max_nesting"];
    let [indent, space, space_before, object_nl, array_nl, allow_nan, max_nesting] =
        ruby.options(options, known)?;
    let text = |option| ruby.maybe_text(option).map(|text| text.map(str::to_owned));
    let defaults = json::Options::default();
    let options = json::Options {
        indent: text(indent)?,
        space: text(space)?,
        space_before: text(space_before)?,
        object_nl: text(object_nl)?,
        array_nl: text(array_nl)?,
        allow_nan: name == "dump" || allow_nan.is_some_and(Object::is_true),
        max_nesting: match max_nesting {
            None if name != "dump" => defaults.max_nesting,
            limit => ruby.integer_or(limit.filter(|limit| limit.is_true()), 0)?,
        },
        ..defaults
    };
    let write = if name == "pretty_generate" { json::pretty } else { json::generate };
    let value = ruby.value(data, Purpose::Json)?;
    Ok(ruby.string(write(&value, &options)?))
}

fn dump(ruby: &mut Ruby, data: Object, options: Option<Object>) -> Result {
    let [line_width, indentation, canonical, header] =
        ruby.options(options, ["line_width", "indentation", "canonical", "header"])?;
    let number = |option: Option<Object>| option.map(|number| ruby.integer(number)).transpose();
    let options = yaml::Options {
        line_width: number(line_width)?,
        indentation: number(indentation)?,
        canonical: canonical.is_some_and(Object::is_true),
        header: header.is_some_and(Object::is_true),
        shared_are_aliases: true,
    };
    let value = ruby.value(data, Purpose::Data)?;
    Ok(ruby.string(yaml::dump(&value, &options)?))
}

fn load(ruby: &mut Ruby, call: &Invocation) -> Result {
    let value = yaml::load(ruby.text(call.first())?)?;
    if call.name == "safe_load" && value.has_rich() {
        return Err(Stop::error(Class::YamlDisallowed, "Tried to load unspecified class: Symbol"));
    }
    let data = ruby.adopt(&value)?;
    with_asked_keys(ruby, data, call.optional(1))
}

fn with_asked_keys(ruby: &mut Ruby, data: Object, options: Option<Object>) -> Result {
    match ruby.options(options, ["symbolize_names"])? {
        [Some(flag)] if flag.is_true() => deep_copy(ruby, data, true, &mut HashMap::default()),
        _ => Ok(data),
    }
}

/// `copies` keeps an object that is reached twice from being copied twice.
fn deep_copy(
    ruby: &mut Ruby,
    object: Object,
    symbolizes: bool,
    copies: &mut HashMap<Id, Object>,
) -> Result {
    if let Some(copy) = object.id().and_then(|id| copies.get(&id)) {
        return Ok(*copy);
    }
    let copy = ruby.nested(|ruby| match object {
        Object::String(id) => Ok(Object::String(ruby.copy_cell(id))),
        Object::Array(_) => {
            let items = ruby
                .list(object)?
                .into_iter()
                .map(|item| deep_copy(ruby, item, symbolizes, copies));
            items.collect::<Result<Vec<_>>>().map(|items| ruby.array(items))
        }
        Object::Hash(_) if matches!(ruby.fallback(object), Fallback::Value(Object::Nil)) => {
            let mut entries = ruby.entries(object)?;
            for (key, value) in &mut entries {
                if symbolizes && matches!(key, Object::String(_)) {
                    *key = ruby.symbol(ruby.kept_text(*key)?);
                }
                *value = deep_copy(ruby, *value, symbolizes, copies)?;
            }
            ruby.hash_of(entries)
        }
        Object::Hash(_) => Err(Stop::refusal("a hash that has a default")),
        Object::Instance(_) | Object::Other(_) => Err(Stop::refusal(ruby.describe(object))),
        _ => Ok(object),
    })?;
    copies.extend(object.id().map(|id| (id, copy)));
    Ok(copy)
}
