//! `URI`.

use cm_ruby_library::uri::{self, Uri};

use super::encoding::escaped;
use crate::class::Class;
use crate::heap::{Library, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{Builtin, boolean, method, or_nil};
use crate::stop::{Result, Stop};

pub const KERNEL: &[Builtin] =
    &[method("URI", 1, 1, |ruby, call| match (call.first(), ruby.library(call.first())) {
        (same, Some(Library::Uri(_))) => Ok(same),
        (Object::String(_), _) => parse(ruby, call),
        _ => Err(Stop::argument_error("bad argument (expected URI object or URI string)")),
    })];

pub const URI_MODULE: &[Builtin] = &[
    method("parse", 1, 1, parse),
    method("encode_www_form_component", 1, 1, |ruby, call| {
        escaped(ruby, call.first(), uri::encode_www_form_component)
    }),
    method("decode_www_form_component", 1, 1, |ruby, call| {
        Ok(ruby.string(uri::decode_www_form_component(ruby.text(call.first())?)?))
    }),
    method("encode_www_form", 1, 1, form),
];

pub const PARSER_CLASS: &[Builtin] =
    &[method("new", 0, 0, |ruby, _| Ok(ruby.library_object(Library::UriParser)))];

pub const PARSER: &[Builtin] =
    &[
        method("escape", 1, 1, |ruby, call| Ok(ruby.string(uri::escape(ruby.text(call.first())?)))),
        method("unescape", 1, 1, |ruby, call| {
            Ok(ruby.string(uri::unescape(ruby.text(call.first())?)?))
        }),
    ];

pub const URI: &[Builtin] = &[
    method(
        "scheme user password userinfo host hostname path opaque query fragment to_s",
        0,
        0,
        |ruby, call| {
            let uri = own(ruby, call)?;
            Ok(ruby.maybe_string(match call.name {
                "scheme" => uri.scheme,
                "user" => uri.user,
                "password" => uri.password,
                "userinfo" => uri.userinfo(),
                "host" => uri.host,
                "hostname" => uri.hostname().map(str::to_owned),
                "path" => uri.path,
                "opaque" => uri.opaque,
                "query" => uri.query,
                "fragment" => uri.fragment,
                _ => Some(uri.to_string()),
            }))
        },
    ),
    method("port", 0, 0, |ruby, call| or_nil(own(ruby, call)?.port.map(Object::Int))),
    method("default_port", 0, 0, |ruby, call| {
        or_nil(own(ruby, call)?.default_port().map(Object::Int))
    }),
    method("absolute? relative?", 0, 0, |ruby, call| {
        boolean(own(ruby, call)?.scheme.is_some() == (call.name == "absolute?"))
    }),
    method("inspect", 0, 0, |ruby, call| {
        Ok(ruby.string(format!("#<{} {}>", ruby.class_name_of(call.this), own(ruby, call)?)))
    }),
];

pub const HTTP: &[Builtin] = &[method("request_uri", 0, 0, |ruby, call| {
    let Uri { path, query, .. } = own(ruby, call)?;
    let query = query.map(|query| format!("?{query}")).unwrap_or_default();
    Ok(ruby.maybe_string(
        path.map(|path| format!("{}{path}{query}", if path.starts_with('/') { "" } else { "/" })),
    ))
})];

fn own(ruby: &Ruby, call: &Invocation) -> Result<Uri> {
    if let Some(Library::Uri(uri)) = ruby.library(call.this) {
        Ok(uri.clone())
    } else {
        Err(Stop::foreign_object())
    }
}

fn parse(ruby: &mut Ruby, call: &Invocation) -> Result {
    let Object::String(_) = call.first() else {
        return Err(Stop::error(Class::UriInvalidError, "bad URI(is not URI?)"));
    };
    Ok(ruby.library_object(Library::Uri(Uri::parse(ruby.text(call.first())?)?)))
}

/// A value that is an array repeats its key, and one that is nil leaves the key alone.
fn form(ruby: &mut Ruby, call: &Invocation) -> Result {
    let mut output = String::new();
    for (index, pair) in ruby.all_items(call.first())?.into_iter().enumerate() {
        let pair = ruby.spread(pair)?;
        let [key, value] = [0, 1].map(|index| pair.get(index).copied().unwrap_or(Object::Nil));
        let key = uri::encode_www_form_component(&ruby.printed(key)?);
        output += if index == 0 { "" } else { "&" };
        for (index, item) in ruby.spread(value)?.into_iter().enumerate() {
            output += if index == 0 { "" } else { "&" };
            if !item.is_nil() {
                output.extend([&key, "=", &uri::encode_www_form_component(&ruby.printed(item)?)]);
            } else if value.is_nil() {
                output += &key;
            }
            ruby.weigh(output.len())?;
        }
    }
    Ok(ruby.string(output))
}
