//! Searches, splits and substitutes in a string.

use std::ops::Range;
use std::sync::Arc;

use cm_ruby_library::regexp::{self, Captures, Options, Regexp};
use cm_ruby_library::text;

use super::slice::{index_of, offset_of};
use crate::class::Class;
use crate::heap::{Content, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, boolean, list_or_each, method, without_bang};
use crate::stop::{Result, Stop};

pub const STRING: &[Builtin] = &[
    method("include?", 1, 1, |ruby, call| {
        boolean(ruby.text(call.this)?.contains(ruby.text(call.first())?))
    }),
    method("start_with?", 0, ANY, |ruby, call| {
        for &start in call.arguments {
            let is_start = match ruby.heap.content(start) {
                Content::Regexp(_) => match find(ruby, call.this, start, 0)? {
                    Some(found) if found.start == 0 => true,
                    _ => ruby.set_last_match(None).is_true(),
                },
                _ => ruby.text(call.this)?.starts_with(ruby.text(start)?),
            };
            if is_start {
                return boolean(true);
            }
        }
        boolean(false)
    }),
    method("end_with?", 0, ANY, |ruby, call| {
        for end in call.arguments {
            if ruby.text(call.this)?.ends_with(ruby.text(*end)?) {
                return boolean(true);
            }
        }
        boolean(false)
    }),
    method("index", 1, 2, |ruby, call| {
        let start = offset_of(ruby.text(call.this)?, ruby.integer_or(call.optional(1), 0)?);
        let found = start.map_or(Ok(None), |start| find(ruby, call.this, call.first(), start))?;
        index(ruby, call.this, found)
    }),
    method("rindex", 1, 2, |ruby, call| {
        let (text, last) = (ruby.text(call.this)?, ruby.integer_or(call.optional(1), i64::MAX)?);
        let last = offset_of(text, last).or(if last < 0 { None } else { Some(text.len()) });
        let found = last.map_or(Ok(None), |last| find_last(ruby, call.this, call.first(), last))?;
        index(ruby, call.this, found)
    }),
    method("partition rpartition", 1, 1, |ruby, call| {
        let text = ruby.kept_text(call.this)?;
        let found = match call.name {
            "partition" => {
                find(ruby, call.this, call.first(), 0)?.unwrap_or(text.len()..text.len())
            }
            _ => find_last(ruby, call.this, call.first(), text.len())?.unwrap_or(0..0),
        };
        let parts = [0..found.start, found.clone(), found.end..text.len()];
        ruby.strings(&mut parts.into_iter().filter_map(|part| text.get(part)))
    }),
    method("=~", 1, 1, |ruby, call| match call.first() {
        Object::String(_) => {
            Err(Stop::error(Class::TypeError, "wrong argument type String (expected Regexp)"))
        }
        other => ruby.send_public(other, "=~", &[call.this]),
    }),
    method("match match?", 1, 2, |ruby, call| {
        let this = match call.first() {
            source @ Object::String(_) => {
                ruby.regexp_object(Regexp::new(ruby.text(source)?, Options::default())?)
            }
            other => ruby.regexp(other).map(|_| other)?,
        };
        let arguments = [&[call.this], call.after(1)].concat();
        ruby.resend(&Invocation { this, arguments: &arguments, ..*call })
    }),
    method("scan", 1, 1, scan),
    method("split", 0, 2, |ruby, call| {
        let (text, limit) = (ruby.kept_text(call.this)?, ruby.integer_or(call.optional(1), 0)?);
        let fields = match call.first() {
            Object::Nil => text::split(&text, " ", limit)?,
            separator @ Object::String(_) => text::split(&text, ruby.text(separator)?, limit)?,
            pattern => ruby.regexp(pattern)?.split(&text, limit)?,
        };
        let fields = ruby.strings(&mut fields.into_iter())?;
        list_or_each(ruby, call, fields)
    }),
    method("sub gsub", 1, 2, substitute),
    method("sub! gsub!", 1, 2, |ruby, call| {
        let new = without_bang(ruby, call)?;
        let pattern = pattern(ruby, call.first())?;
        if !pattern.is_match(ruby.text(call.this)?)? {
            return Ok(Object::Nil);
        }
        ruby.set_text(call.this, ruby.view(new)?.to_text())
    }),
];

fn index(ruby: &Ruby, string: Object, found: Option<Range<usize>>) -> Result {
    let text = ruby.text(string)?;
    Ok(found.map_or(Object::Nil, |found| index_of(text, found.start)))
}

/// The bytes of the first text or match at or after an offset.
fn find(
    ruby: &mut Ruby,
    string: Object,
    wanted: Object,
    start: usize,
) -> Result<Option<Range<usize>>> {
    if let Content::Regexp(_) = ruby.heap.content(wanted) {
        let found = ruby.search(wanted, string, start)?;
        return if found.is_nil() { Ok(None) } else { ruby.group_range(found, Object::Int(0)) };
    }
    let (rest, wanted) = (ruby.text(string)?.get(start..).unwrap_or_default(), ruby.text(wanted)?);
    Ok(rest.find(wanted).map(|offset| start + offset..start + offset + wanted.len()))
}

/// The bytes of the last text or match that starts at or before an offset.
fn find_last(
    ruby: &mut Ruby,
    string: Object,
    wanted: Object,
    last: usize,
) -> Result<Option<Range<usize>>> {
    let text = ruby.kept_text(string)?;
    if let Content::Regexp(_) = ruby.heap.content(wanted) {
        let (regexp, mut start, mut latest) = (ruby.regexp(wanted)?, 0, None);
        while start <= last
            && let Some(captures) =
                regexp.captures_at(&text, start)?.filter(|found| found.whole().start <= last)
        {
            ruby.step()?;
            let after = captures.whole().start + 1;
            (start, latest) = (text.ceil_char_boundary(after).max(after), Some(captures));
        }
        let found = latest.as_ref().map(Captures::whole);
        ruby.set_last_match(latest.map(|captures| (&regexp, &text, captures)));
        return Ok(found);
    }
    let wanted = ruby.text(wanted)?;
    let within = text.get(..text.floor_char_boundary(last + wanted.len())).unwrap_or_default();
    Ok(within.rfind(wanted).map(|start| start..start + wanted.len()))
}

/// A regular expression, or one that matches the text of a string.
fn pattern(ruby: &Ruby, object: Object) -> Result<Regexp> {
    match object {
        Object::String(_) => {
            Ok(Regexp::new(&regexp::escape(ruby.text(object)?), Options::default())?)
        }
        _ => ruby.regexp(object),
    }
}

fn scan(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (text, regexp) = (ruby.kept_text(call.this)?, pattern(ruby, call.first())?);
    let (mut items, mut last) = (Vec::new(), Object::Nil);
    for captures in regexp.matches(&text) {
        ruby.step()?;
        let captures = captures?;
        let mut groups = (1..captures.len()).map(|group| captures.text(group, &text));
        let item = match captures.len() {
            1 => ruby.maybe_string(captures.text(0, &text)),
            _ => ruby.maybe_strings(&mut groups),
        };
        last = ruby.set_last_match(Some((&regexp, &text, captures)));
        match call.block {
            Some(block) => drop(ruby.call_block(block, &[item])?),
            None => items.push(item),
        }
    }
    ruby.heap.frames.set_last_match(last);
    Ok(if call.block.is_some() { call.this } else { ruby.array(items) })
}

fn substitute(ruby: &mut Ruby, call: &Invocation) -> Result {
    let (text, regexp) = (ruby.kept_text(call.this)?, pattern(ruby, call.first())?);
    let template: Option<Arc<str>> = match call.optional(1) {
        None => call.required_block().map(|_| None)?,
        Some(Object::Hash(_)) => None,
        Some(template) => Some(ruby.kept_text(template)?),
    };
    let (mut output, mut copied, mut last) = (String::new(), 0, None);
    for captures in regexp.matches(&text).take(if call.name == "sub" { 1 } else { usize::MAX }) {
        ruby.step()?;
        let captures = captures?;
        output += text.get(copied..captures.whole().start).unwrap_or_default();
        copied = captures.whole().end;
        if let Some(template) = &template {
            regexp::expand(template, &text, &captures, &regexp, &mut output)?;
        } else {
            let matched = ruby.maybe_string(captures.text(0, &text));
            ruby.set_last_match(Some((&regexp, &text, captures.clone())));
            let new = match call.optional(1) {
                Some(hash) => ruby.lookup_or_default(hash, matched)?,
                None => ruby.call_block(call.required_block()?, &[matched])?,
            };
            output += &ruby.printed(new)?;
            ruby.weigh(output.len())?;
        }
        last = Some(captures);
    }
    output += text.get(copied..).unwrap_or_default();
    ruby.set_last_match(last.map(|captures| (&regexp, &text, captures)));
    Ok(ruby.string(output))
}
