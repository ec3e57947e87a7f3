//! Which archive was unpacked where, and where each saved file came from. The files on the host
//! cannot tell either.
//!
//! Losing these records errs on the safe side: what is on the host then belongs to no archive, so
//! unpacking deletes none of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cm_catalog::Digest;
use cm_system::fs;
use serde::{Deserialize, Serialize};

use super::{Record, StateError};

const FOLDER: &str = "archives";
const INDEX: &str = "index.json";
const CONSEQUENCE: &str = "cm no longer knows which archive was unpacked where";

/// What is known of an archive's bytes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Content {
    /// A hash of the source: of its whole URL, or of a local file's path, size and times.
    pub origin: Option<Digest>,
    /// A hash of its URL without the query, which often holds only a signature.
    pub address: Option<Digest>,
    /// The declared checksum.
    pub checksum: Option<String>,
    pub sha256: Option<Digest>,
}

/// The attributes that decide what unpacking makes of an archive.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Options {
    pub strip_components: u8,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

/// One archive in one directory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unpacked {
    /// The resource's title.
    pub archive: String,
    pub into: String,
    pub content: Content,
    pub options: Options,
    pub creates: Option<String>,
    /// This is false while its members are moved into place, and once others have replaced some.
    pub is_whole: bool,
    /// A few of its members, which show cheaply whether it is still there.
    pub sample: Vec<String>,
    /// Names the file with its [`Owned`] paths, which a run without changes does not read.
    pub list: Digest,
}

/// The absolute paths that an archive, or an earlier version of it, put on the host.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Owned {
    /// The files and links.
    pub files: BTreeSet<String>,
    pub directories: BTreeSet<String>,
}

impl Owned {
    pub fn has_file(&self, path: &Path) -> bool {
        self.files.contains(&*path.to_string_lossy())
    }

    pub fn has_directory(&self, path: &Path) -> bool {
        self.directories.contains(&*path.to_string_lossy())
    }

    pub fn extend(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.directories.extend(other.directories.iter().cloned());
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Index {
    /// The [`Content::origin`] of each saved file, by its path.
    pub saved: BTreeMap<String, Option<Digest>>,
    pub unpacked: Vec<Unpacked>,
}

pub(crate) struct Archives {
    folder: PathBuf,
    /// True under noop, when nothing is written.
    read_only: bool,
    pub index: Index,
}

impl Archives {
    pub fn load(
        state_dir: &Path,
        read_only: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StateError> {
        let mut archives =
            Self { folder: state_dir.join(FOLDER), read_only, index: Index::default() };
        archives.index = archives.record(INDEX).load(CONSEQUENCE, warnings)?;
        Ok(archives)
    }

    pub fn save(&self) -> cm_system::Result<()> {
        self.write(INDEX, &self.index)
    }

    pub fn owned(
        &self,
        unpacked: &Unpacked,
        warnings: &mut Vec<String>,
    ) -> Result<Owned, StateError> {
        self.record(&list_name(unpacked)).load(CONSEQUENCE, warnings)
    }

    pub fn save_owned(&self, unpacked: &Unpacked, owned: &Owned) -> cm_system::Result<()> {
        self.write(&list_name(unpacked), owned)
    }

    /// Removes the lists of paths that the index no longer names.
    pub fn drop_unused_lists(&self) -> cm_system::Result<()> {
        if self.read_only {
            return Ok(());
        }
        let used: BTreeSet<String> = self.index.unpacked.iter().map(list_name).collect();
        let folder = fs::Dir::open(&self.folder)?;
        for name in folder.names()? {
            let text = name.to_string_lossy();
            if text.ends_with(".json") && text != INDEX && !used.contains(&*text) {
                folder.remove_file(&name)?;
            }
        }
        Ok(())
    }

    fn record(&self, name: &str) -> Record {
        Record { path: self.folder.join(name), read_only: self.read_only }
    }

    fn write(&self, name: &str, content: &impl Serialize) -> cm_system::Result<()> {
        if !self.read_only {
            fs::private_dir(&self.folder)?;
        }
        self.record(name).save(Some(content))
    }
}

fn list_name(unpacked: &Unpacked) -> String {
    format!("{}.json", unpacked.list)
}
