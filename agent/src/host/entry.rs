//! What stands at a path: on disk, or under noop what would by now.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cm_system::fs::{Dir, Kind, Metadata};

use super::Body;
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    /// What a link points at.
    pub target: Option<PathBuf>,
    /// True if the file may be a hard link that another user made to a file that is not theirs.
    pub(super) planted: bool,
    pub(super) place: Place,
}

/// Whether an entry is on disk or only simulated. It holds no descriptor, since a tree of any size
/// may be observed before any of it is changed.
#[derive(Clone)]
pub(super) enum Place {
    Disk(Metadata),
    Simulated(Option<Body>),
}

impl Entry {
    pub(super) fn on_disk(path: &Path) -> Result<Option<Self>> {
        let (dir, name) = match Dir::holding(path) {
            Err(error) if is_nothing_there(&error) => return Ok(None),
            held => held?,
        };
        let Some(found) = dir.metadata(name)? else { return Ok(None) };
        Ok(Some(Self {
            path: path.to_owned(),
            kind: found.kind,
            uid: found.uid,
            gid: found.gid,
            mode: found.mode,
            target: if found.kind == Kind::Link { Some(dir.read_link(name)?) } else { None },
            planted: dir.may_be_planted(&found)?,
            place: Place::Disk(found),
        }))
    }

    /// The size, or `None` for content that is only simulated.
    pub(super) fn size(&self) -> Option<u64> {
        match &self.place {
            Place::Disk(found) => Some(found.size),
            Place::Simulated(_) => None,
        }
    }

    pub(super) fn open(&self, found: &Metadata) -> Result<File> {
        if self.kind != Kind::File {
            return Err(Error::new(format!("{} is a {}", self.path.display(), self.kind)));
        }
        let (dir, name) = Dir::holding(&self.path)?;
        Ok(dir.open_file(name, found)?)
    }
}

fn is_nothing_there(error: &cm_system::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
