//! Files that hold an entry a line, of which a resource manages one. All other bytes stay as they are.

use std::borrow::Cow;

use cm_catalog::report::Step;

use crate::engine::{Change, Description, Sign};
use crate::host::FileChange;

/// The lines without their endings. Only the view is lossy: [`splice`] works on the bytes.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .map(|line| String::from_utf8_lossy(line.trim_ascii()))
}

/// The entries that `parse` accepts, with the numbers of their lines.
pub fn find<T>(bytes: &[u8], parse: impl Fn(&str) -> Option<T>) -> (Vec<usize>, Vec<T>) {
    lines(bytes).enumerate().filter_map(|(index, line)| Some((index, parse(&line)?))).unzip()
}

/// Removes the `old` lines, and puts `new` where the first of them was, or else at the end.
pub fn splice(bytes: &[u8], old: &[usize], mut new: Option<String>) -> Vec<u8> {
    let mut edited = Vec::with_capacity(bytes.len());
    for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
        if !old.contains(&index) {
            edited.extend(line);
        } else if let Some(new) = new.take() {
            edited.extend(new.bytes().chain(*b"\n"));
        }
    }
    if let Some(new) = new {
        edited.extend(edited.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        edited.extend(new.bytes().chain(*b"\n"));
    }
    edited
}

/// The step from one value of an attribute to another, if they differ.
pub fn differing(what: &str, from: impl ToString, to: impl ToString) -> Option<Step> {
    let shown = |text: String| if text.is_empty() { "(none)".to_owned() } else { text };
    let (from, to) = (from.to_string(), to.to_string());
    (from != to).then(|| Step::update(what, shown(from), shown(to)))
}

pub fn duplicates<T>(found: &[T]) -> Option<Step> {
    (found.len() > 1).then(|| Step::action("remove duplicates"))
}

/// A change to a file, told in its entry's terms.
pub struct Edit {
    pub file: FileChange,
    pub sign: Sign,
    pub steps: Vec<Step>,
}

impl Change for Edit {
    fn describe(&self) -> Description {
        Description::new(self.sign, self.steps.clone()).with_diff(self.file.describe().diff)
    }
}

#[cfg(test)]
mod tests {
    use super::splice;

    #[test]
    fn other_lines_keep_every_byte() {
        let new = || Some("new".to_owned());
        assert_eq!(splice(b"\xff \r\nold\nb\nold\nc", &[1, 3], new()), b"\xff \r\nnew\nb\nc");
        assert_eq!(splice(b"a", &[], new()), b"a\nnew\n");
        assert_eq!(splice(b"", &[], new()), b"new\n");
        assert_eq!(splice(b"a\nold", &[1], None), b"a\n");
    }
}
