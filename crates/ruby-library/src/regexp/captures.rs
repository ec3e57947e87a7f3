//! Where a match and its groups are in the text.

use std::ops::Range;

use smallvec::SmallVec;

/// The offset of a group that took no part in the match.
pub(super) const UNSET: usize = usize::MAX;

/// The start and the end of each group in turn.
pub(super) type Offsets = SmallVec<[usize; 8]>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Captures(pub(super) Offsets);

#[expect(clippy::len_without_is_empty, reason = "group 0 is always there")]
impl Captures {
    /// The number of groups, with the whole match as group 0.
    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    /// The bytes of a group, if it took part in the match.
    pub fn range(&self, group: usize) -> Option<Range<usize>> {
        match *self.0.chunks_exact(2).nth(group)? {
            [start, end] if end != UNSET && start <= end => Some(start..end),
            _ => None,
        }
    }

    /// The bytes of the whole match.
    pub fn whole(&self) -> Range<usize> {
        self.range(0).unwrap_or_default()
    }

    /// A group's part of the text that was searched.
    pub fn text<'a>(&self, group: usize, text: &'a str) -> Option<&'a str> {
        text.get(self.range(group)?)
    }
}

/// A match of plain text, for a `sub` or `gsub` whose pattern is a string.
impl From<Range<usize>> for Captures {
    fn from(whole: Range<usize>) -> Self {
        Self(Offsets::from_slice(&[whole.start, whole.end]))
    }
}
