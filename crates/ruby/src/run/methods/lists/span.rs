//! Reads the arguments that select a part of an array or a string.

use std::ops::Range;

use crate::heap::{Content, Object};
use crate::run::Ruby;
use crate::stop::Result;

/// A start and a count. Both may reach beyond the end.
pub type Span = (usize, usize);

/// Reads an index, a start and a count, or a range. Gives nothing for a place before the start, or
/// a negative count.
pub fn span(ruby: &Ruby, selector: &[Object], length: usize) -> Result<Option<Span>> {
    let place = |index: Object| -> Result<i128> {
        let index = i128::from(ruby.integer(index)?);
        Ok(if index < 0 { index + length as i128 } else { index })
    };
    let (start, count) = match *selector {
        [start, count] => (place(start)?, ruby.integer(count)?.into()),
        [only] if let Content::Range(range) = ruby.heap.content(only) => {
            let start = if range.start.is_nil() { 0 } else { place(range.start)? };
            let end = if range.end.is_nil() {
                length as i128
            } else {
                place(range.end)? + i128::from(!range.is_exclusive)
            };
            (start, (end - start).max(0))
        }
        _ => (place(selector.first().copied().unwrap_or(Object::Nil))?, 1),
    };
    Ok(usize::try_from(start).ok().zip(usize::try_from(count).ok()))
}

/// The part of a span that exists. It may be empty, but must not start beyond the end.
pub fn clamped((start, count): Span, length: usize) -> Option<Range<usize>> {
    if start > length { None } else { Some(start..start.saturating_add(count).min(length)) }
}
