//! One managed path, for every type that has one: [`Files::inspect`] observes it,
//! [`FileState::diff`] says what differs, and [`Writer::change_file`] or, under noop,
//! [`SimulatedHost::change_file`] carries that out. Backups, diffs and secrecy come with it.
//!
//! [`Writer::change_file`]: super::Writer::change_file
//! [`SimulatedHost::change_file`]: super::SimulatedHost::change_file

mod batch;
mod change;
mod inspect;
mod kernel;
mod lookup;
mod obstacles;
mod preview;
pub mod shared;
mod stamp;
mod text_file;
mod undo;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

pub use change::FileChange;
use cm_catalog::Digest;
use cm_catalog::attribute::{Account, CommandLine, Mode};
pub use inspect::FileState;
pub(super) use stamp::Stamp;
pub use text_file::TextFile;

use super::{Body, Entry, Reader};

/// Reads paths, and works out the changes to them.
pub struct Files<'a> {
    pub(super) host: &'a Reader<'a>,
}

/// What a path should be. Start from a constructor: `ManagedFile { mode, ..ManagedFile::file(…) }`.
#[derive(Clone)]
pub struct ManagedFile {
    pub path: PathBuf,
    pub shape: Shape,
    pub owner: Option<Account>,
    pub group: Option<Account>,
    pub mode: Option<Mode>,
    /// The mode to create the path with, when `mode` is not managed. The default is 0644 for a
    /// file, 0600 for a secret one and 0755 for a directory.
    pub new_mode: Option<u32>,
    /// Marks the content as secret. The content of a resource with a secret attribute is secret
    /// anyway.
    pub secret: bool,
    /// Whether to show a diff. By default one is shown unless the file is private and cm did not
    /// write it.
    pub show_diff: Option<bool>,
    pub backup: Backup,
    /// A command that must accept the new content, at the path that stands for `%`, before it is
    /// put in place.
    pub validate: Option<CommandLine>,
    /// The text that stands for that path in place of `%`, also inside quotes.
    pub validate_replacement: Option<Arc<str>>,
    /// What the content must hash to.
    pub checksum: Option<Digest>,
    /// Remove even a directory that is not empty, if it is in the way.
    pub force: bool,
    /// Remove a link that is in the way of a directory.
    pub replace_link: bool,
    /// If false, whatever is there keeps its content.
    pub replace: bool,
    /// Make the missing directories above it, with mode 0755.
    pub parents: bool,
}

#[derive(Clone, PartialEq)]
pub enum Shape {
    Absent,
    /// Whatever is there, or else an empty file.
    Present,
    /// Without a body, the content is not managed.
    File(Option<Body>),
    Directory,
    Link(PathBuf),
}

/// Where the old content of a replaced or removed file is kept.
#[derive(Debug, Clone, PartialEq)]
pub enum Backup {
    None,
    /// The backup is kept in the agent's state directory.
    Kept,
    /// The backup is kept beside the file, under its name with this suffix.
    Beside(Arc<str>),
}

impl ManagedFile {
    pub fn new(path: impl Into<PathBuf>, shape: Shape) -> Self {
        Self {
            path: path.into(),
            shape,
            owner: None,
            group: None,
            mode: None,
            new_mode: None,
            secret: false,
            show_diff: None,
            backup: Backup::Kept,
            validate: None,
            validate_replacement: None,
            checksum: None,
            force: false,
            replace_link: false,
            replace: true,
            parents: false,
        }
    }

    pub fn file(path: impl Into<PathBuf>, body: Body) -> Self {
        Self::new(path, Shape::File(Some(body)))
    }

    pub fn absent(path: impl Into<PathBuf>) -> Self {
        Self::new(path, Shape::Absent)
    }

    fn body(&self) -> Option<&Body> {
        match &self.shape {
            Shape::File(body) => body.as_ref(),
            _ => None,
        }
    }
}
