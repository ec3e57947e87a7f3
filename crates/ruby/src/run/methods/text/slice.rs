//! Reads and replaces a part of a string, which indexes, a text or a pattern select.

use std::ops::Range;

use crate::class::Class;
use crate::heap::{Content, Object};
use crate::run::Ruby;
use crate::run::methods::lists::{clamped, span};
use crate::run::methods::{Builtin, method};
use crate::stop::{Result, Stop};

pub const STRING: &[Builtin] = &[
    method("[] slice", 1, 2, |ruby, call| {
        let found = locate(ruby, call.this, call.arguments, false)?;
        part(ruby, call.this, found)
    }),
    method("slice!", 1, 2, |ruby, call| {
        ruby.change(call.this)?;
        let Some(found) = locate(ruby, call.this, call.arguments, false)? else {
            return Ok(Object::Nil);
        };
        let (removed, nothing) = (part(ruby, call.this, Some(found.clone()))?, ruby.string(""));
        splice(ruby, call.this, found, nothing).map(|_| removed)
    }),
    method("[]=", 2, 3, |ruby, call| {
        let (new, selector) = call.arguments.split_last().unwrap_or((&Object::Nil, &[]));
        let Some(found) = locate(ruby, call.this, selector, true)? else {
            let is_range = matches!(ruby.heap.content(call.first()), Content::Range(_));
            return Err(Stop::error(
                if is_range { Class::RangeError } else { Class::IndexError },
                "string not matched",
            ));
        };
        splice(ruby, call.this, found, *new).map(|_| *new)
    }),
    method("insert", 2, 2, |ruby, call| {
        let (text, index) = (ruby.text(call.this)?, ruby.integer(call.first())?);
        // A negative index is that of the character after which the text goes.
        let place = if index == -1 {
            Some(text.len())
        } else {
            offset_of(text, index + i64::from(index < 0))
        };
        let place = place.ok_or_else(|| {
            Stop::error(Class::IndexError, format!("index {index} out of string"))
        })?;
        splice(ruby, call.this, place..place, call.argument(1))
    }),
];

/// The byte offset of a character, or of the end. A negative index counts from the end.
pub fn offset_of(text: &str, index: i64) -> Option<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset);
    match usize::try_from(index) {
        Ok(index) if text.is_ascii() => Some(index).filter(|index| *index <= text.len()),
        Ok(index) => offsets.chain([text.len()]).nth(index),
        Err(_) => offsets.nth_back(usize::try_from(index.unsigned_abs() - 1).ok()?),
    }
}

/// The number of characters before a byte offset.
pub fn index_of(text: &str, offset: usize) -> Object {
    Object::count(text.get(..offset).map_or(0, |before| before.chars().count()))
}

fn part(ruby: &mut Ruby, string: Object, bytes: Option<Range<usize>>) -> Result {
    let text = ruby.text(string)?;
    Ok(ruby.maybe_string(bytes.and_then(|bytes| text.get(bytes)).map(str::to_owned)))
}

fn splice(ruby: &mut Ruby, string: Object, bytes: Range<usize>, new: Object) -> Result {
    let text = ruby.text(string)?;
    let (before, after) = (text.get(..bytes.start), text.get(bytes.end..));
    ruby.set_text(
        string,
        [before.unwrap_or_default(), ruby.text(new)?, after.unwrap_or_default()].concat(),
    )
}

/// The bytes that the arguments of `[]` select. One index may be that of the end if `may_append`.
fn locate(
    ruby: &mut Ruby,
    string: Object,
    selector: &[Object],
    may_append: bool,
) -> Result<Option<Range<usize>>> {
    let first = selector.first().copied().unwrap_or(Object::Nil);
    match (first, ruby.heap.content(first), selector) {
        (_, Content::Regexp(_), _) => {
            let found = ruby.search(first, string, 0)?;
            if found.is_nil() {
                return Ok(None);
            }
            ruby.group_range(found, selector.get(1).copied().unwrap_or(Object::Int(0)))
        }
        (Object::String(_), _, [_]) => {
            let wanted = ruby.text(first)?;
            Ok(ruby.text(string)?.find(wanted).map(|start| start..start + wanted.len()))
        }
        _ => {
            let text = ruby.text(string)?;
            let length = text.chars().count();
            let Some(characters) =
                span(ruby, selector, length)?.and_then(|span| clamped(span, length))
            else {
                return Ok(None);
            };
            let is_one = ruby.peek_number(first).is_some() && selector.len() == 1;
            if is_one && characters.is_empty() && !may_append {
                return Ok(None);
            }
            let offset = |index: usize| offset_of(text, i64::try_from(index).ok()?);
            Ok(offset(characters.start).zip(offset(characters.end)).map(|(start, end)| start..end))
        }
    }
}
