//! Files of which each resource manages an entry, such as `/etc/hosts` or a crontab.
//!
//! A run parses such a file once. Resources edit the parsed [`Lines`] in memory, and one write puts
//! many edits on disk.
//!
//! Invariant: what another resource or program has put into the file is never overwritten. The
//! parsed lines are checked against the host whenever it may have changed, and before each write.

mod crontab;
mod lines;
mod user;
mod write;

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cm_catalog::attribute::Account;
use cm_diagnostic::private_key::holds_key_marker;
use cm_system::command::Identity;
pub use lines::{Edit, Index, Key, LineId, Lines, Position};
use user::acting_as;
pub use write::WriteError;

use super::{Entry, ManagedFile, Shape, Stamp};
use crate::error::Result;
use crate::host::entry::Place;
use crate::host::{Body, Reader};

/// Where the lines are kept.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    /// A path with its links resolved.
    File(PathBuf),
    /// The crontab of the user with this name.
    Crontab(String),
}

/// How a file is made if it is missing.
#[derive(Clone)]
pub struct NewFile {
    pub mode: u32,
    pub owner: Option<Account>,
    pub group: Option<Account>,
    /// If this is set, a missing directory is made too, with this mode and the same owner.
    pub directory_mode: Option<u32>,
}

impl NewFile {
    pub const PUBLIC: Self = Self { mode: 0o644, owner: None, group: None, directory_mode: None };
}

/// What tells whether a file is still the one that was parsed.
#[derive(PartialEq)]
enum Version {
    Disk(Option<Stamp>),
    Simulated(Option<Body>),
}

struct Parsed {
    location: Location,
    lines: Lines,
    /// What the host held when it was last read or written. `None` is a missing file.
    bytes: Option<Vec<u8>>,
    /// The version that was read. It is `None` after a write.
    version: Option<Version>,
    holds_private_key: bool,
    /// How to write the file, while `lines` has edits that are not on the host yet.
    unwritten: Option<Unwritten>,
}

struct Unwritten {
    new_file: NewFile,
    identity: Option<Rc<Identity>>,
    is_secret: bool,
}

#[derive(Default)]
struct OpenFiles {
    parsed: RefCell<HashMap<Location, Rc<RefCell<Parsed>>>>,
    /// The files with unwritten edits.
    edited: RefCell<BTreeMap<Location, Rc<RefCell<Parsed>>>>,
    /// Whether one of those is a file that does not exist yet.
    has_new_file: Cell<bool>,
    last_opened: RefCell<Option<Location>>,
}

/// The files that have been read since a program last ran. A stamp alone could miss what a quick
/// program did within one tick of the file system's clock.
#[derive(Default)]
struct ReadSinceLastProgram(RefCell<HashSet<Location>>);

/// A shared file as one resource sees it, with the edits of the resources before it.
pub struct SharedFile {
    parsed: Rc<RefCell<Parsed>>,
    /// The user as whom the file is read and written, if that is not this process's.
    identity: Option<Rc<Identity>>,
    new_file: NewFile,
    is_secret: bool,
    shows_diff: bool,
}

/// The change that one resource makes to a shared file's lines. It reaches the host only through
/// [`Writer::edit_file`](crate::host::Writer::edit_file) or the engine's batch of edits.
pub struct FileEdit {
    file: SharedFile,
    edit: Edit,
    pub diff: Option<String>,
}

impl FileEdit {
    /// How many lines the file would have with this edit.
    pub fn lines_after(&self) -> usize {
        self.file.lines().len_after(&self.edit)
    }
}

impl SharedFile {
    /// The file's lines. A missing file has none.
    pub fn lines(&self) -> Ref<'_, Lines> {
        Ref::map(self.parsed.borrow(), |parsed| &parsed.lines)
    }

    pub fn exists(&self) -> bool {
        let parsed = self.parsed.borrow();
        parsed.bytes.is_some() || parsed.unwritten.is_some()
    }

    pub fn location(&self) -> Location {
        self.parsed.borrow().location.clone()
    }

    /// Lets an edit make the file if it is missing. It is an error if that could not be done.
    pub fn or_new(self, new_file: NewFile, host: &Reader) -> Result<Self> {
        if let Location::File(path) = self.location()
            && !self.exists()
        {
            let creation = || write::creation(host, &path, &new_file, Body::text(""), false);
            acting_as(self.identity.as_deref(), creation)?;
        }
        Ok(Self { new_file, ..self })
    }

    pub fn edit(self, edit: Edit) -> FileEdit {
        let diff = if self.shows_diff { Some(self.lines().diff(&edit)) } else { None };
        let diff = diff.filter(|diff| !diff.contains('\0') && !holds_key_marker(diff.as_bytes()));
        FileEdit { file: self, edit, diff }
    }
}

/// Opens the files of which each resource manages one entry.
pub struct SharedFiles<'a> {
    pub(in crate::host) host: &'a Reader<'a>,
}

impl SharedFiles<'_> {
    /// Opens a file for editing. Trusted links are followed.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<SharedFile> {
        self.shared_file_as(path.as_ref(), None)
    }

    fn shared_file_as(&self, path: &Path, identity: Option<Rc<Identity>>) -> Result<SharedFile> {
        let file = acting_as(identity.as_deref(), || {
            let (path, found) = self.host.files().readable(path)?;
            let version = match found.as_ref().map(|found| &found.place) {
                None => Version::Disk(None),
                Some(Place::Disk(_)) => Version::Disk(Stamp::of(&path)),
                Some(Place::Simulated(body)) => Version::Simulated(body.clone()),
            };
            let is_secret = self.host.files().note_shared(&path, found.as_ref());
            let read =
                || found.as_ref().map(|found| self.host.files().content_of(found)).transpose();
            let mut file = self.open_shared(Location::File(path.clone()), version, read)?;
            file.is_secret = is_secret;
            file.shows_diff = self.may_show(&path, found.as_ref(), &file);
            Ok(file)
        })?;
        Ok(SharedFile { identity, ..file })
    }

    fn may_show(&self, path: &Path, found: Option<&Entry>, file: &SharedFile) -> bool {
        let parsed = file.parsed.borrow();
        let secret = file.is_secret
            || parsed.holds_private_key
            || parsed.unwritten.as_ref().is_some_and(|edits| edits.is_secret);
        let managed = ManagedFile { secret, ..ManagedFile::new(path, Shape::Present) };
        self.host.files().hidden(&managed, found).is_none()
    }

    /// Calls `read` only if the file may have changed, and parses it only if it has.
    fn open_shared(
        &self,
        location: Location,
        version: Version,
        read: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<SharedFile> {
        let files = self.host.kept::<OpenFiles>();
        let recently_read = self.host.cached(|| Ok(ReadSinceLastProgram::default()))?;
        let known = files.parsed.borrow().get(&location).cloned();
        let is_current = |parsed: &Parsed| {
            parsed.unwritten.is_some()
                || parsed.version.as_ref() == Some(&version)
                    && recently_read.0.borrow().contains(&location)
        };
        let parsed = match known {
            Some(known) if is_current(&known.borrow()) => known,
            known => {
                let bytes = read()?;
                let parsed = match known {
                    Some(known) if known.borrow().bytes == bytes => known,
                    _ => Rc::new(RefCell::new(Parsed::new(location.clone(), bytes))),
                };
                parsed.borrow_mut().version = Some(version);
                files.parsed.borrow_mut().insert(location.clone(), parsed.clone());
                recently_read.0.borrow_mut().insert(location.clone());
                parsed
            }
        };
        files.last_opened.replace(Some(location));
        let new_file = NewFile::PUBLIC;
        Ok(SharedFile { parsed, identity: None, new_file, is_secret: false, shows_diff: false })
    }

    /// Makes the edit in memory, where later resources see it, and gives the file's location.
    pub(crate) fn edit_in_memory(&self, edit: &FileEdit) -> Location {
        let SharedFile { parsed: shared, identity, new_file, is_secret, .. } = &edit.file;
        let mut parsed = shared.borrow_mut();
        if let Location::File(path) = &parsed.location
            && parsed.unwritten.is_none()
            && let Ok(Some(old)) = self.host.files().entry(path)
        {
            self.host.files().warn_of_hard_links(&old);
        }
        parsed.lines.apply(&edit.edit);
        let unwritten = parsed.unwritten.get_or_insert_with(|| Unwritten {
            new_file: new_file.clone(),
            identity: identity.clone(),
            is_secret: false,
        });
        unwritten.is_secret |= is_secret;
        let files = self.host.kept::<OpenFiles>();
        files.has_new_file.set(files.has_new_file.get() || parsed.bytes.is_none());
        files.edited.borrow_mut().insert(parsed.location.clone(), shared.clone());
        parsed.location.clone()
    }

    /// The shared file that was opened since the last call, if it has unwritten edits.
    pub(crate) fn take_opened_unwritten(&self) -> Option<Location> {
        let files = self.host.kept::<OpenFiles>();
        files.last_opened.take().filter(|opened| files.edited.borrow().contains_key(opened))
    }

    /// Whether unwritten edits change a file at or below `path`, or may make the directory above it.
    pub(crate) fn edits_affect(&self, path: &Path) -> bool {
        let files = self.host.kept::<OpenFiles>();
        let edited = files.edited.borrow();
        let next = edited.range(Location::File(path.to_owned())..).next();
        files.has_new_file.get()
            || matches!(next, Some((Location::File(next), _)) if next.starts_with(path))
    }

    /// Drops a file's unwritten edits. The next resource reads it from the host.
    pub(crate) fn discard_edits(&self, location: &Location) {
        let files = self.host.kept::<OpenFiles>();
        files.edited.borrow_mut().remove(location);
        files.parsed.borrow_mut().remove(location);
    }
}

impl Parsed {
    fn new(location: Location, bytes: Option<Vec<u8>>) -> Self {
        let content = bytes.as_deref().unwrap_or_default();
        let lines = match location {
            Location::File(_) => Lines::parse(content),
            Location::Crontab(_) => Lines::parse_with_only_lf(content),
        };
        let holds_private_key = holds_key_marker(content);
        Self { location, lines, bytes, version: None, holds_private_key, unwritten: None }
    }
}
