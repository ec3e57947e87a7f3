//! The lines of a file as bytes, with indexes. Looking a line up or editing it takes the same time
//! in a file of any length.
//!
//! Invariant: a line that no edit names keeps every byte. The one exception is a last line without
//! an ending, which gets one when a line is put after it.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Names a line for as long as it exists. Lines that were read or appended sort in file order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineId(usize);

/// The hash of something that lines are looked up by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// A way to look lines up. Two values may have one [`Key`], so callers check the lines they get.
pub trait Index: 'static {
    /// The keys under which a line is found.
    fn keys(lines: &Lines, line: LineId) -> Vec<Key>;
}

struct BuiltIndex {
    keys: fn(&Lines, LineId) -> Vec<Key>,
    lines: HashMap<Key, BTreeSet<LineId>>,
}

impl BuiltIndex {
    fn add(&mut self, lines: &Lines, line: LineId) {
        for key in (self.keys)(lines, line) {
            self.lines.entry(key).or_default().insert(line);
        }
    }

    fn remove(&mut self, lines: &Lines, line: LineId) {
        for key in (self.keys)(lines, line) {
            self.lines.entry(key).or_default().remove(&line);
        }
    }
}

struct Line {
    text: Vec<u8>,
    /// The line's ending, which is empty for a last line that has none.
    ending: &'static [u8],
    /// The line's number when the file was last read or written, for diffs and to compare places.
    /// A line that was added since counts on from the line above it.
    number: usize,
    previous: Option<LineId>,
    next: Option<LineId>,
    is_removed: bool,
}

#[derive(Default)]
pub struct Lines {
    /// The lines in the order of their creation. Their links give the order in the file.
    lines: Vec<Line>,
    first: Option<LineId>,
    last: Option<LineId>,
    removed: usize,
    /// What a new line ends with.
    ending: &'static [u8],
    indexes: RefCell<HashMap<TypeId, BuiltIndex>>,
    scans: Cell<usize>,
}

impl Lines {
    /// A line ends with LF or with CRLF, and new lines end as the first one does.
    pub fn parse(bytes: &[u8]) -> Self {
        Self::split(bytes, &[b"\r\n", b"\n"])
    }

    /// Parses the file of a program that takes a CR as part of the line.
    pub fn parse_with_only_lf(bytes: &[u8]) -> Self {
        Self::split(bytes, &[b"\n"])
    }

    fn split(bytes: &[u8], endings: &[&'static [u8]]) -> Self {
        let mut lines = Self::default();
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let ending = endings.iter().copied().find(|it| line.ends_with(it)).unwrap_or(b"");
            lines.link(lines.last, line[..line.len() - ending.len()].to_vec(), ending);
        }
        let first_ending = lines.lines.first().map(|line| line.ending);
        lines.ending = first_ending.filter(|ending| !ending.is_empty()).unwrap_or(b"\n");
        lines.renumber();
        lines
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for LineId(at) in self.all() {
            bytes.extend_from_slice(&self.lines[at].text);
            bytes.extend_from_slice(self.lines[at].ending);
        }
        bytes
    }

    /// How many lines there would be after this edit.
    pub fn len_after(&self, edit: &Edit) -> usize {
        let added = edit.0.iter().filter_map(Operation::new_text).count();
        let gone = edit.0.iter().filter_map(Operation::old_line).count();
        self.lines.len() + added - self.removed - gone
    }

    /// A line without its ending.
    pub fn text(&self, line: LineId) -> &[u8] {
        &self.lines[line.0].text
    }

    /// Every line, in file order.
    pub fn all(&self) -> impl Iterator<Item = LineId> {
        std::iter::successors(self.first, |line| self.lines[line.0].next)
    }

    /// The lines that follow `line`, nearest first.
    pub fn below(&self, line: LineId) -> impl Iterator<Item = LineId> {
        std::iter::successors(self.lines[line.0].next, |line| self.lines[line.0].next)
    }

    /// The lines that precede `line`, nearest first.
    pub fn above(&self, line: LineId) -> impl Iterator<Item = LineId> {
        std::iter::successors(self.lines[line.0].previous, |line| self.lines[line.0].previous)
    }

    /// Whether `line` comes before `other`. Lines added since the file was read may count as level.
    pub fn is_above(&self, line: LineId, other: LineId) -> bool {
        self.lines[line.0].number < self.lines[other.0].number
    }

    /// The lines that have this key, in the order of their ids.
    pub fn find<I: Index>(&self, key: Key) -> Vec<LineId> {
        self.look_up::<I, _>(key, |found| found.iter().copied().filter(self.exists()).collect())
    }

    /// The first of [`Lines::find`], without the cost of the others.
    pub fn find_first<I: Index>(&self, key: Key) -> Option<LineId> {
        self.look_up::<I, _>(key, |found| found.iter().copied().find(self.exists()))
    }

    /// About how many lines [`Lines::find`] would give.
    pub fn count<I: Index>(&self, key: Key) -> usize {
        self.look_up::<I, _>(key, BTreeSet::len)
    }

    /// Counts a search of all lines, and gives how many there have been. A caller can tell by that
    /// when a costly index has become worth building.
    pub fn count_scan(&self) -> usize {
        self.scans.set(self.scans.get() + 1);
        self.scans.get()
    }

    /// An index whose keys depend on a line's neighbours may still list the line once it is gone.
    fn exists(&self) -> impl Fn(&LineId) -> bool {
        |line| !self.lines[line.0].is_removed
    }

    fn look_up<I: Index, T>(&self, key: Key, read: impl FnOnce(&BTreeSet<LineId>) -> T) -> T {
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(TypeId::of::<I>()).or_insert_with(|| {
            let mut index = BuiltIndex { keys: I::keys, lines: HashMap::new() };
            self.all().for_each(|line| index.add(self, line));
            index
        });
        read(index.lines.get(&key).unwrap_or(&BTreeSet::new()))
    }

    pub fn apply(&mut self, edit: &Edit) {
        let mut indexes = self.indexes.take();
        for line in edit.0.iter().filter_map(Operation::old_line) {
            indexes.values_mut().for_each(|index| index.remove(self, line));
        }
        let written: Vec<LineId> = edit.0.iter().filter_map(|it| self.carry_out(it)).collect();
        for line in written {
            indexes.values_mut().for_each(|index| index.add(self, line));
        }
        self.indexes.replace(indexes);
    }

    /// Gives the line that has new text, if there is one.
    fn carry_out(&mut self, operation: &Operation) -> Option<LineId> {
        let previous = match operation {
            Operation::Replace(line, text) => {
                self.lines[line.0].text.clone_from(text);
                return Some(*line);
            }
            Operation::Remove(line) => {
                self.unlink(*line);
                return None;
            }
            Operation::Insert(Position::End, _) => self.last,
            Operation::Insert(Position::After(line), _) => Some(*line),
            Operation::Insert(Position::Before(line), _) => self.lines[line.0].previous,
        };
        if let Some(LineId(at)) = previous.filter(|line| self.lines[line.0].ending.is_empty()) {
            self.lines[at].ending = self.ending;
        }
        Some(self.link(previous, operation.new_text()?.to_vec(), self.ending))
    }

    fn link(&mut self, previous: Option<LineId>, text: Vec<u8>, ending: &'static [u8]) -> LineId {
        let new = LineId(self.lines.len());
        let next = match previous {
            Some(previous) => self.lines[previous.0].next.replace(new),
            None => self.first.replace(new),
        };
        match next {
            Some(next) => self.lines[next.0].previous = Some(new),
            None => self.last = Some(new),
        }
        let number = self.number_after(previous);
        self.lines.push(Line { text, ending, number, previous, next, is_removed: false });
        new
    }

    fn unlink(&mut self, line: LineId) {
        let Line { previous, next, .. } = self.lines[line.0];
        self.lines[line.0].is_removed = true;
        self.removed += 1;
        match previous {
            Some(previous) => self.lines[previous.0].next = next,
            None => self.first = next,
        }
        match next {
            Some(next) => self.lines[next.0].previous = previous,
            None => self.last = previous,
        }
    }

    fn number_after(&self, previous: Option<LineId>) -> usize {
        previous.map_or(1, |line| self.lines[line.0].number + 1)
    }

    pub(super) fn renumber(&mut self) {
        for (before, LineId(at)) in self.all().collect::<Vec<_>>().into_iter().enumerate() {
            self.lines[at].number = before + 1;
        }
    }

    /// The edit as a unified diff. It has no context, in which others may have put a secret.
    pub(super) fn diff(&self, edit: &Edit) -> String {
        let mut diff = String::new();
        for operation in &edit.0 {
            let number = match operation {
                Operation::Replace(line, _)
                | Operation::Remove(line)
                | Operation::Insert(Position::Before(line), _) => self.lines[line.0].number,
                Operation::Insert(Position::After(line), _) => self.number_after(Some(*line)),
                Operation::Insert(Position::End, _) => self.number_after(self.last),
            };
            let (old, new) = (operation.old_line().map(|it| self.text(it)), operation.new_text());
            let range = |side: Option<&[u8]>| match side {
                Some(_) => number.to_string(),
                None => format!("{},0", number - 1),
            };
            diff.push_str(&format!("@@ -{} +{} @@\n", range(old), range(new)));
            for (sign, text) in [('-', old), ('+', new)] {
                diff.extend(text.map(|text| format!("{sign}{}\n", String::from_utf8_lossy(text))));
            }
        }
        diff
    }
}

/// Where a new line goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Position {
    Before(LineId),
    After(LineId),
    End,
}

#[derive(Debug, Clone, PartialEq)]
enum Operation {
    Replace(LineId, Vec<u8>),
    Remove(LineId),
    Insert(Position, Vec<u8>),
}

impl Operation {
    fn old_line(&self) -> Option<LineId> {
        match self {
            Self::Replace(line, _) | Self::Remove(line) => Some(*line),
            Self::Insert(..) => None,
        }
    }

    fn new_text(&self) -> Option<&[u8]> {
        match self {
            Self::Replace(_, text) | Self::Insert(_, text) => Some(text),
            Self::Remove(_) => None,
        }
    }
}

/// What one resource does to the lines, in order. It must not name a line that it has removed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edit(Vec<Operation>);

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces a line's text, and keeps its ending.
    pub fn replace(&mut self, line: LineId, text: impl Into<Vec<u8>>) {
        self.0.push(Operation::Replace(line, text.into()));
    }

    pub fn remove(&mut self, line: LineId) {
        self.0.push(Operation::Remove(line));
    }

    pub fn insert(&mut self, position: Position, text: impl Into<Vec<u8>>) {
        self.0.push(Operation::Insert(position, text.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct ByText;

    impl Index for ByText {
        fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
            vec![Key::of(lines.text(line))]
        }
    }

    #[test]
    fn an_index_and_the_diff_follow_an_edit() {
        let mut lines = Lines::parse(b"\xff \r\nold\ngone\nlast");
        let find = |lines: &Lines, text: &str| lines.find::<ByText>(Key::of(text.as_bytes()));
        let mut edit = Edit::default();
        edit.replace(find(&lines, "old")[0], "new");
        edit.remove(find(&lines, "gone")[0]);
        edit.insert(Position::End, "new");
        assert_eq!(
            lines.diff(&edit),
            "@@ -2 +2 @@\n-old\n+new\n@@ -3 +2,0 @@\n-gone\n@@ -4,0 +5 @@\n+new\n"
        );
        assert_eq!(lines.len_after(&edit), 4);
        lines.apply(&edit);
        assert_eq!(lines.len_after(&Edit::default()), 4);
        assert_eq!(lines.to_bytes(), b"\xff \r\nnew\nlast\r\nnew\r\n");
        assert_eq!(["old", "gone", "new"].map(|text| find(&lines, text).len()), [0, 0, 2]);
    }
}
