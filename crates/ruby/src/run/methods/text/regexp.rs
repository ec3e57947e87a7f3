//! The methods of regular expressions and their matches, and `$~`.

use std::ops::Range;
use std::sync::Arc;

use cm_ruby_library::regexp::{self, Captures, Options, Regexp};
use cm_ruby_library::text;

use super::slice::{index_of, offset_of};
use crate::class::Class;
use crate::heap::{Content, Match, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, boolean, count, method};
use crate::stop::{Result, Stop};

pub const REGEXP_CLASS: &[Builtin] = &[
    method("new compile", 1, 2, |ruby, call| {
        if let Content::Regexp(_) = ruby.heap.content(call.first()) {
            return Ok(call.first());
        }
        let flags = match call.argument(1) {
            Object::Int(flags @ 0..8) => flags,
            flags if ruby.is_integer(flags) => return Err(Stop::refusal("these options")),
            ignores_case => ignores_case.is_true().into(),
        };
        let options = Options {
            ignore_case: flags & 1 != 0,
            extended: flags & 2 != 0,
            multiline: flags & 4 != 0,
        };
        Ok(ruby.regexp_object(Regexp::new(ruby.text(call.first())?, options)?))
    }),
    method("escape quote", 1, 1, |ruby, call| {
        Ok(ruby.string(regexp::escape(&ruby.text_or_symbol(call.first())?)))
    }),
    method("union", 0, ANY, union),
    method("last_match", 0, 1, |ruby, call| match ruby.heap.frames.last_match() {
        found if found.is_nil() || call.arguments.is_empty() => Ok(found),
        found => ruby.send_public(found, "[]", call.arguments),
    }),
];

pub const REGEXP: &[Builtin] = &[
    method("match", 1, 2, |ruby, call| {
        let found = match start_of(ruby, call)? {
            Some(start) => ruby.search(call.this, call.first(), start)?,
            None => ruby.set_last_match(None),
        };
        call.block
            .filter(|_| !found.is_nil())
            .map_or(Ok(found), |block| ruby.call_block(block, &[found]))
    }),
    method("match?", 1, 2, |ruby, call| {
        let Some(start) = start_of(ruby, call)? else { return boolean(false) };
        let (regexp, text) = (ruby.regexp(call.this)?, ruby.text_or_symbol(call.first())?);
        boolean(if start == 0 {
            regexp.is_match(&text)?
        } else {
            regexp.captures_at(&text, start)?.is_some()
        })
    }),
    method("=~", 1, 1, |ruby, call| match ruby.search(call.this, call.first(), 0)? {
        Object::Nil => Ok(Object::Nil),
        found => ruby.found(found).map(|found| index_of(&found.text, found.captures.whole().start)),
    }),
    method("===", 1, 1, |ruby, call| match call.first() {
        text @ (Object::String(_) | Object::Symbol(_)) => {
            boolean(ruby.search(call.this, text, 0)?.is_true())
        }
        _ => boolean(ruby.set_last_match(None).is_true()),
    }),
    method("source", 0, 0, |ruby, call| Ok(ruby.string(ruby.regexp(call.this)?.source()))),
    method("options", 0, 0, |ruby, call| {
        let regexp = ruby.regexp(call.this)?;
        let Options { ignore_case, multiline, extended } = regexp.options();
        let encoding = if regexp.source().is_ascii() { 0 } else { 16 };
        Ok(Object::Int(
            i64::from(ignore_case) + 2 * i64::from(extended) + 4 * i64::from(multiline) + encoding,
        ))
    }),
    method("casefold?", 0, 0, |ruby, call| boolean(ruby.regexp(call.this)?.options().ignore_case)),
    method("names", 0, 0, |ruby, call| {
        let regexp = ruby.regexp(call.this)?;
        ruby.strings(&mut names(&regexp).into_iter())
    }),
];

pub const MATCH: &[Builtin] = &[
    method("[]", 1, 2, |ruby, call| match (call.arguments, ruby.heap.content(call.first())) {
        ([_, _], _) | (_, Content::Range(_)) => {
            let groups = groups(ruby, call.this, 0)?;
            ruby.send_public(groups, "[]", call.arguments)
        }
        _ => group_by(ruby, call.this, call.first()),
    }),
    method("values_at", 0, ANY, |ruby, call| {
        let groups = call.arguments.iter().map(|group| group_by(ruby, call.this, *group));
        let groups = groups.collect::<Result<Vec<_>>>()?;
        Ok(ruby.array(groups))
    }),
    method("to_a", 0, 0, |ruby, call| groups(ruby, call.this, 0)),
    method("captures", 0, 0, |ruby, call| groups(ruby, call.this, 1)),
    method("named_captures", 0, 0, |ruby, call| {
        let (found, mut entries) = (ruby.found(call.this)?, Vec::new());
        for name in names(&found.regexp) {
            let name = ruby.string(name);
            entries.push((name, group_by(ruby, call.this, name)?));
        }
        ruby.hash_of(entries)
    }),
    method("names", 0, 0, |ruby, call| {
        let found = ruby.found(call.this)?;
        ruby.strings(&mut names(&found.regexp).into_iter())
    }),
    method("to_s", 0, 0, |ruby, call| ruby.group(call.this, 0)),
    method("size length", 0, 0, |ruby, call| count(ruby.found(call.this)?.captures.len())),
    method("string", 0, 0, |ruby, call| Ok(ruby.string(&*ruby.found(call.this)?.text))),
    method("regexp", 0, 0, |ruby, call| {
        Ok(ruby.regexp_object(ruby.found(call.this)?.regexp.clone()))
    }),
    method("pre_match post_match", 0, 0, |ruby, call| {
        let found = ruby.found(call.this)?;
        let Range { start, end } = found.captures.whole();
        Ok(ruby.maybe_string(if call.name == "pre_match" {
            found.text.get(..start)
        } else {
            found.text.get(end..)
        }))
    }),
    method("begin end offset", 1, 1, |ruby, call| {
        let found = ruby.found(call.this)?;
        if let Object::Int(group) = call.first()
            && !usize::try_from(group).is_ok_and(|group| group < found.captures.len())
        {
            return Err(Stop::error(Class::IndexError, format!("index {group} out of matches")));
        }
        let ends = ruby.group_range(call.this, call.first())?.map(|bytes| [bytes.start, bytes.end]);
        let [start, end] =
            ends.map_or([Object::Nil; 2], |ends| ends.map(|offset| index_of(&found.text, offset)));
        Ok(match call.name {
            "begin" => start,
            "end" => end,
            _ => ruby.pair(start, end),
        })
    }),
    method("inspect", 0, 0, |ruby, call| {
        let (found, mut output) = (ruby.found(call.this)?, String::from("#<MatchData"));
        for group in 0..found.captures.len() {
            let name = found.regexp.names().iter().find(|(_, own)| *own == group);
            let label = name.map_or_else(|| group.to_string(), |(name, _)| name.clone()) + ":";
            let part = found.captures.text(group, &found.text).map_or("nil".into(), text::inspect);
            output.extend([" ", if group == 0 { "" } else { &label }, &part]);
            ruby.weigh(output.len())?;
        }
        Ok(ruby.string(output + ">"))
    }),
];

impl Ruby<'_> {
    pub(in crate::run) fn regexp(&self, object: Object) -> Result<Regexp> {
        match self.read(object) {
            Content::Regexp(regexp) => Ok(Regexp::clone(regexp)),
            _ => Err(self.type_error(object, "Regexp")),
        }
    }

    fn found(&self, object: Object) -> Result<Arc<Match>> {
        match self.read(object) {
            Content::Match(found) => Ok(found.clone()),
            _ => Err(self.type_error(object, "MatchData")),
        }
    }

    /// Sets `$~` to the first match at or after a byte offset, and gives it. Nothing matches nil.
    pub(in crate::run) fn search(
        &mut self,
        regexp: Object,
        string: Object,
        start: usize,
    ) -> Result {
        if string.is_nil() {
            return Ok(self.set_last_match(None));
        }
        let (regexp, text) = (self.regexp(regexp)?, self.text_or_symbol(string)?);
        let captures = regexp.captures_at(&text, start)?;
        Ok(self.set_last_match(captures.map(|captures| (&regexp, &text, captures))))
    }

    pub(in crate::run) fn set_last_match(
        &mut self,
        found: Option<(&Regexp, &Arc<str>, Captures)>,
    ) -> Object {
        let found = found.map_or(Object::Nil, |(regexp, text, captures)| {
            // A text that nothing else holds was copied for this match.
            self.count_bytes(if Arc::strong_count(text) == 1 { text.len() } else { 0 });
            self.make_other(Content::Match(Arc::new(Match {
                regexp: regexp.clone(),
                text: text.clone(),
                captures,
            })))
        });
        self.heap.frames.set_last_match(found);
        found
    }

    pub(in crate::run) fn group(&mut self, found: Object, group: usize) -> Result {
        let found = self.found(found)?;
        Ok(self.maybe_string(found.captures.text(group, &found.text)))
    }

    /// The bytes of the group with this number or name, if it took part in the match.
    pub(in crate::run) fn group_range(
        &self,
        found: Object,
        group: Object,
    ) -> Result<Option<Range<usize>>> {
        let found = self.found(found)?;
        if let Object::String(_) | Object::Symbol(_) = group {
            let name = self.text_or_symbol(group)?;
            let number = found.regexp.group_named(&name, &found.captures);
            let missing = || {
                Stop::error(Class::IndexError, format!("undefined group name reference: {name}"))
            };
            return Ok(found.captures.range(number.ok_or_else(missing)?));
        }
        let number = self.integer(group)?;
        let from_end =
            || found.captures.len().checked_sub(usize::try_from(number.unsigned_abs()).ok()?);
        Ok(usize::try_from(number)
            .ok()
            .or_else(from_end)
            .and_then(|number| found.captures.range(number)))
    }

    pub(in crate::run) fn maybe_strings(
        &mut self,
        texts: &mut dyn Iterator<Item = Option<&str>>,
    ) -> Object {
        let strings: Vec<_> = texts.map(|text| self.maybe_string(text)).collect();
        self.array(strings)
    }
}

/// The byte offset at which `match` starts, unless there is nothing to search.
fn start_of(ruby: &Ruby, call: &Invocation) -> Result<Option<usize>> {
    Ok(match (call.first(), call.optional(1)) {
        (Object::Nil, _) => None,
        (_, None) => Some(0),
        (text, Some(index)) => offset_of(&ruby.text_or_symbol(text)?, ruby.integer(index)?),
    })
}

fn names(regexp: &Regexp) -> indexmap::IndexSet<&str> {
    regexp.names().iter().map(|(name, _)| name.as_str()).collect()
}

fn group_by(ruby: &mut Ruby, found: Object, group: Object) -> Result {
    ruby.step()?;
    let (bytes, found) = (ruby.group_range(found, group)?, ruby.found(found)?);
    Ok(ruby.maybe_string(bytes.and_then(|bytes| found.text.get(bytes))))
}

fn groups(ruby: &mut Ruby, found: Object, first: usize) -> Result {
    let found = ruby.found(found)?;
    ruby.weigh(found.captures.len().saturating_mul(found.captures.whole().len()))?;
    Ok(ruby.maybe_strings(
        &mut (first..found.captures.len()).map(|group| found.captures.text(group, &found.text)),
    ))
}

fn union(ruby: &mut Ruby, call: &Invocation) -> Result {
    let patterns =
        if let [only] = call.arguments { ruby.spread(*only)? } else { call.arguments.into() };
    let mut source = String::new();
    for (index, &pattern) in patterns.iter().enumerate() {
        source += if index == 0 { "" } else { "|" };
        source += &match ruby.read(pattern) {
            Content::Regexp(_) if patterns.len() == 1 => return Ok(pattern),
            Content::Regexp(regexp) => regexp.to_text(),
            _ => regexp::escape(&ruby.text_or_symbol(pattern)?),
        };
        ruby.weigh(source.len())?;
    }
    Ok(ruby.regexp_object(Regexp::new(
        if patterns.is_empty() { "(?!)" } else { &source },
        Options::default(),
    )?))
}
