//! The bytes and the encoding of a string, and the string methods that work on binary strings.

use std::fmt::Write;

use crate::heap::{Content, Library, Object, Text, View};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::lists::{clamped, span};
use crate::run::methods::{
    Builtin, boolean, count, has_word, iterator, list_or_each, method, or_nil,
};
use crate::stop::{Result, Stop};

/// The methods that treat all characters above 127 alike, and change nothing.
const BY_POSITION: &str = "[] center chars chomp chop chr codepoints count delete delete_prefix \
    delete_suffix end_with? hex include? index length lines ljust lstrip ord partition reverse \
    rindex rjust rpartition rstrip size slice split squeeze start_with? strip to_i tr";

pub const STRING: &[Builtin] = &[
    method("bytesize", 0, 0, |ruby, call| count(ruby.bytes(call.this)?.len())),
    method("bytes", 0, 0, bytes),
    iterator("each_byte", 0, 0, |ruby, call, _| bytes(ruby, call)),
    method("sum", 0, 0, |ruby, call| {
        count(ruby.bytes(call.this)?.iter().map(|byte| usize::from(*byte)).sum::<usize>() & 0xffff)
    }),
    method("getbyte", 1, 1, |ruby, call| {
        let (bytes, index) = (ruby.bytes(call.this)?, Object::Int(ruby.integer(call.first())?));
        let byte = span(ruby, &[index], bytes.len())?.and_then(|(start, _)| bytes.get(start));
        or_nil(byte.map(|byte| Object::Int((*byte).into())))
    }),
    method("byteslice", 1, 2, |ruby, call| {
        let view = ruby.view(call.this)?;
        let (length, is_one) =
            (view.bytes().len(), call.arguments.len() == 1 && ruby.is_integer(call.first()));
        let range = span(ruby, call.arguments, length)?.and_then(|span| clamped(span, length));
        let part = range
            .filter(|range| !(is_one && range.is_empty()))
            .and_then(|range| view.bytes().get(range));
        Ok(ruby.maybe_string(part.map(|part| view.with_bytes(part.to_vec()))))
    }),
    method("b", 0, 0, |ruby, call| Ok(ruby.string(Text::Binary(ruby.bytes(call.this)?.to_vec())))),
    method("ascii_only?", 0, 0, |ruby, call| boolean(ruby.bytes(call.this)?.is_ascii())),
    method("valid_encoding?", 0, 0, |ruby, call| {
        boolean(!matches!(ruby.view(call.this)?, View::Broken(_)))
    }),
    method("force_encoding", 1, 1, |ruby, call| {
        let (bytes, is_binary) =
            (ruby.bytes(call.this)?.to_vec(), ruby.is_binary_encoding(call.first())?);
        if !is_binary && matches!(ruby.view(call.this)?, View::Utf8(_)) {
            return Ok(call.this);
        }
        ruby.set_text(
            call.this,
            if is_binary { Text::Binary(bytes) } else { Text::from_utf8(bytes) },
        )
    }),
    method("encode", 1, 1, |ruby, call| {
        let text = ruby.text(call.this)?.to_owned();
        match ruby.is_binary_encoding(call.first())? {
            false => Ok(ruby.string(text)),
            true if text.is_ascii() => Ok(ruby.string(Text::Binary(text.into_bytes()))),
            true => Err(Stop::refusal("text that is not ASCII")),
        }
    }),
    method("scrub", 0, 1, |ruby, call| {
        if call.block.is_some() {
            return Err(Stop::refusal("a block"));
        }
        let View::Broken(bytes) = ruby.view(call.this)? else {
            return Ok(ruby.string(ruby.view(call.this)?.to_text()));
        };
        let stand_in = ruby.maybe_text(call.given(0))?.unwrap_or("\u{fffd}");
        ruby.weigh(bytes.len().saturating_mul(stand_in.len()))?;
        let parts = bytes.utf8_chunks().flat_map(|chunk| {
            [chunk.valid(), if chunk.invalid().is_empty() { "" } else { stand_in }]
        });
        Ok(ruby.string(parts.collect::<String>()))
    }),
    method("dump", 0, 0, |ruby, call| {
        let text = ruby.text(call.this)?;
        ruby.weigh(text.len() * 4)?;
        let mut output = String::from('"');
        for run in text.split_inclusive(|c: char| !c.is_ascii()) {
            let last = run.chars().next_back().filter(|last| !last.is_ascii());
            let quoted = cm_ruby_library::text::inspect_bytes(
                run.trim_end_matches(|c| Some(c) == last).as_bytes(),
            );
            output += quoted.get(1..quoted.len() - 1).unwrap_or_default();
            // Writing to a string cannot fail.
            let _ = match last.map(u32::from) {
                None => Ok(()),
                Some(code @ ..=0xffff) => write!(output, "\\u{code:04X}"),
                Some(code) => write!(output, "\\u{{{code:X}}}"),
            };
        }
        Ok(ruby.string(output + "\""))
    }),
];

pub const ENCODING: &[Builtin] = &[method("name to_s", 0, 0, |ruby, call| {
    Ok(ruby.string(if ruby.is_binary_encoding(call.this)? { "ASCII-8BIT" } else { "UTF-8" }))
})];

impl Ruby<'_> {
    /// Reads an encoding or its name, which must be binary or UTF-8.
    pub(in crate::run) fn is_binary_encoding(&self, encoding: Object) -> Result<bool> {
        let name = match self.read(encoding) {
            Content::Library(own) if let Library::Encoding(name) = **own => name,
            _ => self.text(encoding)?,
        };
        match name.to_ascii_uppercase().as_str() {
            "UTF-8" => Ok(false),
            "ASCII-8BIT" | "BINARY" => Ok(true),
            _ => Err(Stop::refusal("an encoding other than UTF-8 and binary")),
        }
    }
}

fn bytes(ruby: &mut Ruby, call: &Invocation) -> Result {
    let bytes = ruby.bytes(call.this)?;
    ruby.weigh_items(bytes.len())?;
    let numbers =
        ruby.array(bytes.iter().map(|byte| Object::Int((*byte).into())).collect::<Vec<_>>());
    list_or_each(ruby, call, numbers)
}

/// Tries a call again that has refused a binary string, with a character standing for each byte.
pub fn on_bytes(ruby: &mut Ruby, call: &Invocation) -> Option<Result> {
    let is_high = |view: View| view.is_binary() && view.as_str().is_none();
    if !ruby.heap.content(call.this).view().is_some_and(is_high)
        || !has_word(BY_POSITION, call.name)
        || call.block.is_some()
    {
        return None;
    }
    let mut widened = Vec::new();
    for &object in [call.this].iter().chain(call.arguments) {
        widened.push(match ruby.read(object) {
            Content::Regexp(_) => return None,
            content => match content.view() {
                Some(View::Binary(bytes)) => {
                    ruby.string(bytes.iter().map(|byte| char::from(*byte)).collect::<String>())
                }
                Some(view) if !view.bytes().is_ascii() => return None,
                _ => object,
            },
        });
    }
    let (this, arguments) = widened.split_first()?;
    Some(
        ruby.resend(&Invocation { this: *this, arguments, ..*call })
            .and_then(|result| narrowed(ruby, result)),
    )
}

fn narrowed(ruby: &mut Ruby, result: Object) -> Result {
    for object in ruby.spread(result)? {
        if let Object::String(_) = object {
            let bytes = ruby.text(object)?.chars().map(|c| u8::try_from(c).unwrap_or_default());
            ruby.set_text(object, Text::Binary(bytes.collect()))?;
        }
    }
    Ok(result)
}
