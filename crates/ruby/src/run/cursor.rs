//! Walks anything that has `each`, one item at a time.
//!
//! Arrays, hashes and ranges are walked as they are, so that a loop sees changes and a range may be
//! endless. An enumerator, or an `each` that is written in Ruby, runs to its end first.

use std::cmp::Ordering;
use std::vec::IntoIter;

use cm_ruby_library::text;

use super::Ruby;
use super::invocation::{Block, Invocation};
use crate::class::Class;
use crate::heap::{Content, Object, Proc, Range};
use crate::stop::{Result, Stop};

pub enum Cursor {
    /// `has_several` is set if each item is an array of the arguments for one call of a block.
    Array {
        array: Object,
        index: usize,
        has_several: bool,
    },
    Entries(EntryCursor),
    Integers(std::ops::RangeInclusive<i64>),
    /// Calls `succ`. `last` is the item that was given last.
    Successors {
        range: Range,
        last: Option<Object>,
    },
}

/// Walks a hash or a set.
pub struct EntryCursor {
    hash: Object,
    entries: IntoIter<(Object, Object)>,
    /// The hash's counts of changes and of additions when the walk began.
    counts: (usize, usize),
}

impl EntryCursor {
    pub fn next(&mut self, ruby: &mut Ruby) -> Result<Option<(Object, Object)>> {
        loop {
            ruby.step()?;
            let counts = ruby.counts(self.hash, self.counts);
            if counts.1 != self.counts.1 {
                return Err(Stop::error(
                    Class::RuntimeError,
                    "can't add a new key into hash during iteration",
                ));
            }
            let Some((key, value)) = self.entries.next() else { return Ok(None) };
            let value =
                if counts == self.counts { Some(value) } else { ruby.lookup(self.hash, key)? };
            if let Some(value) = value {
                return Ok(Some((key, value)));
            }
        }
    }
}

impl Cursor {
    pub fn next(&mut self, ruby: &mut Ruby) -> Result<Option<Object>> {
        ruby.step()?;
        Ok(match self {
            Self::Array { array, index, .. } => {
                *index += 1;
                ruby.items(*array)?.get(*index - 1).copied()
            }
            Self::Entries(cursor) => cursor.next(ruby)?.map(|(key, value)| match cursor.hash {
                Object::Hash(_) => ruby.pair(key, value),
                _ => key,
            }),
            Self::Integers(numbers) => numbers.next().map(Object::Int),
            Self::Successors { range, last } => {
                let is_open = range.end.is_nil();
                let item = match *last {
                    None => range.start,
                    // The last address has no successor.
                    Some(last)
                        if !is_open && ruby.compare(last, range.end)? != Some(Ordering::Less) =>
                    {
                        return Ok(None);
                    }
                    Some(last) => ruby.send_public(last, "succ", &[])?,
                };
                *last = Some(item);
                match if is_open { Some(Ordering::Less) } else { ruby.compare(item, range.end)? } {
                    Some(Ordering::Less) => Some(item),
                    Some(Ordering::Equal) if !range.is_exclusive => Some(item),
                    _ => None,
                }
            }
        })
    }

    pub fn has_several(&self) -> bool {
        matches!(self, Self::Array { has_several: true, .. })
    }

    /// Calls a block with the arguments that `each` gave for this item.
    pub fn call(&self, ruby: &mut Ruby, block: Block, item: Object) -> Result {
        let is_entry = matches!(self, Self::Entries(EntryCursor { hash: Object::Hash(_), .. }));
        let takes_two =
            || ruby.parameters_of(block).is_some_and(|(parameters, _)| parameters.required() > 1);
        if self.has_several() || is_entry && takes_two() {
            let arguments = ruby.spread(item)?;
            return ruby.call_block(block, &arguments);
        }
        ruby.call_block(block, &[item])
    }

    /// The objects that the walk has made, and still needs.
    pub fn held(&self) -> Object {
        if let Self::Successors { last: Some(last), .. } = self { *last } else { Object::Nil }
    }
}

impl Ruby<'_> {
    pub(super) fn cursor(&mut self, object: Object) -> Result<Cursor> {
        let whole = |array| Cursor::Array { array, index: 0, has_several: false };
        match (object, self.heap.content(object)) {
            (Object::Array(_), _) => Ok(whole(object)),
            (Object::Hash(_), _) | (_, Content::Set(_)) => {
                self.entry_cursor(object).map(Cursor::Entries)
            }
            (_, &Content::Range(range)) => match (range.start, range.end) {
                (Object::Int(start), Object::Int(end)) if !range.is_exclusive => {
                    Ok(Cursor::Integers(start..=end))
                }
                (Object::Int(start), Object::Int(end)) if end > i64::MIN => {
                    Ok(Cursor::Integers(start..=end - 1))
                }
                (Object::String(_), Object::String(_)) => self.string_range(range).map(whole),
                (Object::Symbol(_), _) => Err(Stop::refusal("a range of symbols")),
                (start, _) if self.responds_to(start, "succ", false)? => {
                    Ok(Cursor::Successors { range, last: None })
                }
                (start, _) => Err(Stop::error(
                    Class::TypeError,
                    format!("can't iterate from {}", self.class_name_of(start)),
                )),
            },
            _ => {
                let array = self.array(Vec::new());
                let collect = self.proc(Proc::Collect { items: array, has_several: false });
                self.resend(&Invocation {
                    block: Some(Block::Object(collect)),
                    ..Invocation::new(object, "each", None, &[])
                })?;
                let has_several = matches!(self.heap.content(collect), Content::Proc(proc) if matches!(**proc, Proc::Collect { has_several: true, .. }));
                Ok(Cursor::Array { array, index: 0, has_several })
            }
        }
    }

    pub(super) fn entry_cursor(&mut self, hash: Object) -> Result<EntryCursor> {
        let entries = self.entries(hash)?.into_iter();
        // A host's hash gets its table by adding each entry once.
        let counts = self.counts(hash, (entries.len(), entries.len()));
        Ok(EntryCursor { hash, entries, counts })
    }

    fn counts(&self, hash: Object, unopened: (usize, usize)) -> (usize, usize) {
        match self.heap.content(hash) {
            Content::Hash(table) | Content::Set(table) => (table.changes, table.additions),
            _ => unopened,
        }
    }

    /// All items of anything that has `each`.
    pub(super) fn all_items(&mut self, object: Object) -> Result<Vec<Object>> {
        let mut cursor = match self.cursor(object)? {
            Cursor::Array { array, .. } => return self.list(array),
            Cursor::Successors { range, .. } if range.end.is_nil() => {
                return Err(Stop::error(
                    Class::RangeError,
                    "cannot convert endless range to an array",
                ));
            }
            cursor => cursor,
        };
        let mut items = Vec::with_capacity(match &cursor {
            Cursor::Integers(numbers) => {
                self.weigh_items(numbers.size_hint().0)?;
                numbers.size_hint().0
            }
            Cursor::Entries(cursor) => cursor.entries.len(),
            _ => 0,
        });
        while let Some(item) = cursor.next(self)? {
            items.push(item);
        }
        Ok(items)
    }

    /// The array of the strings in a range.
    pub(super) fn string_range(&mut self, range: Range) -> Result {
        let (start, end) = (self.kept_text(range.start)?, self.kept_text(range.end)?);
        let plain_number = |text: &str| {
            let is_plain = text.bytes().all(|byte| byte.is_ascii_digit())
                && (text.len() == 1 || !text.starts_with('0'));
            text.parse::<u64>().ok().filter(|_| is_plain)
        };
        let mut texts: Box<dyn Iterator<Item = Result<String>>> =
            match (start.as_bytes(), end.as_bytes()) {
                (&[first], &[last]) => {
                    Box::new((first..=last).map(|byte| Ok(char::from(byte).to_string())))
                }
                _ if let (Some(first), Some(last)) = (plain_number(&start), plain_number(&end)) => {
                    Box::new((first..=last).map(|number| Ok(number.to_string())))
                }
                _ if start > end => Box::new(std::iter::empty()),
                _ => {
                    let (after_end, end) = (text::succ(&end)?, end.clone());
                    let next = move |last: &Result<String>| match last.as_deref() {
                        Ok(last) if *last != *end => match text::succ(last) {
                            Ok(next)
                                if next.len() > end.len()
                                    || next.is_empty()
                                    || next == after_end =>
                            {
                                None
                            }
                            next => Some(next.map_err(Stop::from)),
                        },
                        _ => None,
                    };
                    Box::new(std::iter::successors(Some(Ok(start.to_string())), next))
                }
            };
        let mut items = Vec::new();
        while let Some(text) = texts.next().transpose()? {
            self.step()?;
            self.weigh_cells(items.len())?;
            if !(range.is_exclusive && text == *end) {
                items.push(self.string(text));
            }
        }
        Ok(self.array(items))
    }
}
