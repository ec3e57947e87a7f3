//! What a noop run would have made by now. [`Reader`] answers as if it had, so that a file in a
//! directory that is yet to be made reads as a change, and not as an error.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use cm_catalog::types::Kind;

use super::{Entry, Reader};
use crate::error::Error;
use crate::state::RefreshKind;

#[derive(Default)]
pub(super) struct Simulated {
    /// `None` is a path that would have been removed.
    pub entries: BTreeMap<PathBuf, Option<Entry>>,
    pub users: HashMap<String, u32>,
    pub groups: HashMap<String, u32>,
    pub anything: bool,
    any_path: bool,
}

impl Simulated {
    /// Stands for an id that is not known yet. No real account has one this high.
    pub fn placeholder(&self) -> u32 {
        let taken = u32::try_from(self.users.len() + self.groups.len()).unwrap_or(0);
        u32::MAX - 2 - taken
    }
}

/// The indexes of the catalog's `mount` resources.
#[derive(Default)]
struct Mounts(OnceCell<Vec<usize>>);

/// What a noop run gets in place of a writer, to note what a change would do. It is also a
/// [`Reader`], and a type keeps its own simulated state in [`Reader::kept`].
pub struct SimulatedHost<'a> {
    reader: &'a Reader<'a>,
    failure: Option<Error>,
}

impl<'a> Deref for SimulatedHost<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        self.reader
    }
}

impl<'a> SimulatedHost<'a> {
    /// Gives `None` in a real run.
    pub(crate) fn new(reader: &'a Reader<'a>) -> Option<Self> {
        if reader.context.is_noop() { Some(Self { reader, failure: None }) } else { None }
    }

    /// Notes that a package or a command would have run, and may have made any user, path or unit.
    pub fn anything(&mut self) {
        self.simulated.borrow_mut().anything = true;
    }

    /// Notes that a program would have started, which may make paths but clears nothing out of the
    /// way.
    pub fn any_path(&mut self) {
        self.simulated.borrow_mut().any_path = true;
    }

    /// Notes that the change would fail, unless a package or command before it had cleared the way.
    pub fn fail(&mut self, error: Error) {
        if !self.simulation().is_uncertain() {
            self.failure.get_or_insert(error);
        }
    }

    pub(crate) fn into_failure(self) -> Option<Error> {
        self.failure
    }

    pub fn user(&mut self, name: &str, uid: Option<u32>) {
        let mut simulated = self.simulated.borrow_mut();
        let uid = uid.unwrap_or_else(|| simulated.placeholder());
        simulated.users.insert(name.to_owned(), uid);
    }

    pub fn group(&mut self, name: &str, gid: Option<u32>) {
        let mut simulated = self.simulated.borrow_mut();
        let gid = gid.unwrap_or_else(|| simulated.placeholder());
        simulated.groups.insert(name.to_owned(), gid);
    }

    /// The counterpart of [`super::Writer::owe_refresh`].
    pub fn refresh(&mut self, service: &str, kind: RefreshKind, cause: &str) {
        self.context.note_refresh(service, kind, cause);
    }
}

/// Tells what a noop run would have changed by now. In a real run that is nothing.
pub struct Simulation<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl<'a> Simulation<'a> {
    /// Whether this is a noop run that would have changed this very path by now.
    pub fn is_simulated(&self, path: &Path) -> bool {
        self.host.simulated.borrow().entries.contains_key(path)
    }

    /// Whether this is a noop run that would have made a file whose name occurs in `text`.
    pub fn has_a_file_named_in(&self, text: &str) -> bool {
        let simulated = self.host.simulated.borrow();
        let mut names = simulated.entries.keys().filter_map(|path| path.file_name()?.to_str());
        names.any(|name| text.contains(name))
    }

    /// Under noop, the paths of the `mount` resources that have had their turn: a real run may
    /// have another file system there by now, or none.
    pub(super) fn unmade_mounts(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        let passed = if self.host.context.is_noop() {
            self.host.context.current_index().unwrap_or(0)
        } else {
            0
        };
        let mounts = self.host.kept::<Mounts>();
        let all = mounts.0.get_or_init(|| {
            let resources = self.host.context.catalog().resources.iter().enumerate();
            resources.filter(|(_, it)| it.kind() == Kind::Mount).map(|(index, _)| index).collect()
        });
        let indexes: Vec<usize> = all.iter().copied().filter(|index| *index < passed).collect();
        let resources = &self.host.context.catalog().resources;
        indexes.into_iter().map(move |index| Path::new(&*resources[index].title))
    }

    /// Whether this is a noop run that would have changed any file or account by now.
    pub fn has_changes(&self) -> bool {
        let Simulated { entries, users, groups, anything, .. } = &*self.host.simulated.borrow();
        *anything || !entries.is_empty() || !users.is_empty() || !groups.is_empty()
    }

    /// Whether this is a noop run in which a path that is missing now may well be there by now.
    pub fn may_have_any_path(&self) -> bool {
        self.is_uncertain() || self.host.simulated.borrow().any_path
    }

    /// Whether this is a noop run that has passed a [`SimulatedHost::anything`], so that what is
    /// missing now may well be there in a real run.
    pub fn is_uncertain(&self) -> bool {
        self.host.simulated.borrow().anything
    }
}
