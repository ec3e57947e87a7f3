//! What a noop run would have made by now. [`Reader`] answers as if it had, so that a file in a
//! directory that is yet to be made reads as a change, and not as an error.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::{Entry, Reader};
use crate::state::RefreshKind;

#[derive(Default)]
pub(super) struct Foreseen {
    /// `None` is a path that would have been removed.
    pub entries: BTreeMap<PathBuf, Option<Entry>>,
    pub users: HashMap<String, u32>,
    pub groups: HashMap<String, u32>,
    pub anything: bool,
}

impl Foreseen {
    /// Stands for an id that is not known yet. No real account has one this high.
    pub fn placeholder(&self) -> u32 {
        let taken = u32::try_from(self.users.len() + self.groups.len()).unwrap_or(0);
        u32::MAX - 2 - taken
    }
}

/// It is also a [`Reader`], and a type keeps foresight of its own in [`Reader::kept`].
pub struct Foresight<'a>(&'a Reader<'a>);

impl<'a> Deref for Foresight<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        self.0
    }
}

impl<'a> Foresight<'a> {
    /// There is none in a real run.
    pub(crate) fn new(reader: &'a Reader<'a>) -> Option<Self> {
        reader.options.noop.then_some(Self(reader))
    }

    /// A package or a command would have run, and may have made any user, path or unit.
    pub fn anything(&mut self) {
        self.foreseen.borrow_mut().anything = true;
    }

    pub fn user(&mut self, name: &str, uid: Option<u32>) {
        let mut foreseen = self.foreseen.borrow_mut();
        let uid = uid.unwrap_or_else(|| foreseen.placeholder());
        foreseen.users.insert(name.to_owned(), uid);
    }

    pub fn group(&mut self, name: &str, gid: Option<u32>) {
        let mut foreseen = self.foreseen.borrow_mut();
        let gid = gid.unwrap_or_else(|| foreseen.placeholder());
        foreseen.groups.insert(name.to_owned(), gid);
    }

    /// The counterpart of [`super::Writer::owe_refresh`].
    pub fn refresh(&mut self, service: &str, kind: RefreshKind, cause: &str) {
        self.note_refresh(service, kind, cause);
    }
}

impl Reader<'_> {
    /// Whether this is a noop run that would have changed this very path by now.
    pub fn is_foreseen(&self, path: &Path) -> bool {
        self.foreseen.borrow().entries.contains_key(path)
    }

    /// Whether this is a noop run that has passed a [`Foresight::anything`], so that what is
    /// missing now may well be there in a real run.
    pub fn is_uncertain(&self) -> bool {
        self.foreseen.borrow().anything
    }
}
