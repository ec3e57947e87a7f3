//! The escapes of `Base64`, `Shellwords`, `CGI` and `ERB::Util`.

use cm_ruby_library::{base64, shellwords, uri};

use crate::heap::{Object, Text};
use crate::run::Ruby;
use crate::run::methods::{Builtin, method};
use crate::stop::Result;

pub const BASE64: &[Builtin] = &[
    method("encode64", 1, 1, |ruby, call| {
        Ok(ruby.string(base64::encode64(ruby.bytes(call.first())?)))
    }),
    method("strict_encode64", 1, 1, |ruby, call| {
        Ok(ruby.string(base64::strict_encode64(ruby.bytes(call.first())?)))
    }),
    method("urlsafe_encode64", 1, 2, |ruby, call| {
        let [padding] = ruby.options(call.optional(1), ["padding"])?;
        Ok(ruby.string(base64::urlsafe_encode64(
            ruby.bytes(call.first())?,
            padding.is_none_or(Object::is_true),
        )))
    }),
    method("decode64 strict_decode64 urlsafe_decode64", 1, 1, |ruby, call| {
        let text = ruby.text(call.first())?;
        Ok(ruby.string(Text::Binary(match call.name {
            "decode64" => base64::decode64(text),
            "strict_decode64" => base64::strict_decode64(text)?,
            _ => base64::urlsafe_decode64(text)?,
        })))
    }),
];

pub const SHELLWORDS: &[Builtin] = &[
    method("escape shellescape", 1, 1, |ruby, call| {
        escaped(ruby, call.first(), shellwords::escape)
    }),
    method("split shellsplit shellwords", 1, 1, |ruby, call| words(ruby, call.first())),
    method("join shelljoin", 1, 1, |ruby, call| line(ruby, call.first())),
];

pub const STRING: &[Builtin] = &[
    method("shellescape", 0, 0, |ruby, call| escaped(ruby, call.this, shellwords::escape)),
    method("shellsplit", 0, 0, |ruby, call| words(ruby, call.this)),
];

pub const ARRAY: &[Builtin] = &[method("shelljoin", 0, 0, |ruby, call| line(ruby, call.this))];

pub const CGI: &[Builtin] = &[
    method("escape", 1, 1, |ruby, call| Ok(ruby.string(uri::cgi_escape(ruby.text(call.first())?)))),
    method("unescape", 1, 1, |ruby, call| {
        Ok(ruby.string(uri::cgi_unescape(ruby.text(call.first())?)?))
    }),
    method("escapeHTML escape_html", 1, 1, |ruby, call| {
        Ok(ruby.string(uri::html_escape(ruby.text(call.first())?)))
    }),
];

pub const ERB: &[Builtin] = &[
    method("html_escape h", 1, 1, |ruby, call| escaped(ruby, call.first(), uri::html_escape)),
    method("url_encode u", 1, 1, |ruby, call| escaped(ruby, call.first(), uri::url_encode)),
];

/// Escapes the `to_s` of any object.
pub fn escaped(ruby: &mut Ruby, object: Object, escape: fn(&str) -> String) -> Result {
    let text = ruby.printed(object)?;
    ruby.weigh(text.len().saturating_mul(3))?;
    Ok(ruby.string(escape(&text)))
}

fn words(ruby: &mut Ruby, line: Object) -> Result {
    let words = shellwords::split(ruby.text(line)?)?;
    ruby.strings(&mut words.iter().map(String::as_str))
}

fn line(ruby: &mut Ruby, words: Object) -> Result {
    let mut line = String::new();
    for (index, word) in ruby.all_items(words)?.into_iter().enumerate() {
        line.extend([if index == 0 { "" } else { " " }, &shellwords::escape(&ruby.printed(word)?)]);
        ruby.weigh(line.len())?;
    }
    Ok(ruby.string(line))
}
