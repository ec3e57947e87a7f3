//! What the types have in common that manage one entry of a [`SharedFile`].
//!
//! Each works out a [`Plan`] from the file's lines alone, and reads those lines as bytes.

#[cfg(test)]
pub mod testing;

use std::borrow::Cow;
use std::ops::Range;

use cm_catalog::report::Step;

use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::host::shared::Edit;
use crate::host::{FileEdit, SharedFile};

/// An edit, and the steps that describe it.
#[derive(Debug, PartialEq)]
pub struct Plan {
    pub sign: Sign,
    pub steps: Vec<Step>,
    pub edit: Edit,
}

impl Plan {
    /// Gives `None` for an empty edit.
    pub fn new(sign: Sign, steps: impl IntoIterator<Item = Step>, edit: Edit) -> Option<Self> {
        if edit.is_empty() {
            None
        } else {
            Some(Self { sign, steps: steps.into_iter().collect(), edit })
        }
    }

    pub fn for_file(self, file: SharedFile) -> EntryChange {
        EntryChange { sign: self.sign, steps: self.steps, edit: file.edit(self.edit) }
    }
}

pub struct EntryChange {
    sign: Sign,
    steps: Vec<Step>,
    pub edit: FileEdit,
}

impl Change for EntryChange {
    fn describe(&self) -> Description {
        Description::new(self.sign, self.steps.clone()).with_diff(self.edit.diff.clone())
    }

    fn file_edit(&self) -> Option<&FileEdit> {
        Some(&self.edit)
    }
}

/// Where the words of a line are. ASCII white space separates them.
pub fn words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    line.split(u8::is_ascii_whitespace).filter_map(move |word| {
        let range = start..start + word.len();
        start = range.end + 1;
        if word.is_empty() { None } else { Some(range) }
    })
}

/// Bytes as text for a message. It is never written back.
pub fn shown(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The step from one value of an attribute to another, if they differ.
pub fn differing(what: &str, from: impl ToString, to: impl ToString) -> Option<Step> {
    let shown = |text: String| if text.is_empty() { "(none)".to_owned() } else { text };
    let (from, to) = (from.to_string(), to.to_string());
    if from != to { Some(Step::update(what, shown(from), shown(to))) } else { None }
}

/// Like [`differing`], for what was read from a file.
pub fn differing_bytes(what: &str, from: &[u8], to: &[u8]) -> Option<Step> {
    let show =
        |bytes: &[u8]| if bytes.is_empty() { "(none)".into() } else { shown(bytes).into_owned() };
    if from != to { Some(Step::update(what, show(from), show(to))) } else { None }
}

pub fn duplicates(are_there: bool) -> Option<Step> {
    if are_there { Some(Step::action("remove duplicates")) } else { None }
}
