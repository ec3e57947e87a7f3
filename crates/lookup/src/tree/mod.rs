//! A repo's files, each read at most once.
//!
//! Paths are relative to the repo, with `/` between their parts; one outside it is absolute.
//!
//! Invariant: an answer never changes, and a file that cannot be read is never a missing one.

mod disk;
mod file;
mod image;
mod layout;
pub(crate) mod path;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cm_diagnostic::Diagnostic;
use disk::Disk;
pub use file::{Content, File, decode};
use foldhash::HashMap;
pub use image::Image;
pub use layout::Layout;

use crate::access::{Access, Keys, Outside};

/// Modules that lie elsewhere and appear as `modules/NAME`. Each directory is given with its links
/// followed, and whoever mounts it answers for the right to read it.
pub type Mounts = BTreeMap<String, PathBuf>;

/// A name in a directory.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub name: String,
    pub is_dir: bool,
}

#[derive(Clone)]
pub(crate) enum PathKind {
    Missing,
    File(Arc<File>),
    Dir(Arc<[Entry]>),
}

type Found = Result<PathKind, Diagnostic>;

pub struct Tree {
    disk: Disk,
    keys: Keys,
    /// All that there is of the repo, once captured. It takes no lock to read.
    captured: Option<HashMap<String, Found>>,
    on_demand: Mutex<HashMap<String, Found>>,
    modules: OnceLock<Result<BTreeMap<String, String>, Diagnostic>>,
}

impl Tree {
    fn new(disk: Disk, keys: Keys, captured: Option<HashMap<String, Found>>) -> Self {
        Self { disk, keys, captured, on_demand: Mutex::default(), modules: OnceLock::new() }
    }

    /// Reads each file when it is first asked for.
    pub fn lazy(root: &Path, access: &Access) -> Result<Self, Diagnostic> {
        let disk = Disk::new(root, &access.outside)?;
        Ok(Self::new(disk, access.keys.clone(), None))
    }

    /// The same repo with these modules in it, and nothing read yet.
    pub fn mounting(self, mounts: Mounts) -> Self {
        let disk = Disk { mounts, ..self.disk };
        Self::new(disk, self.keys, None)
    }

    /// Whether the walls let the repo read `real`, a path with its links followed.
    pub fn may_read(&self, real: &Path) -> bool {
        real.starts_with(&self.disk.root) || self.disk.outside.allows(real)
    }

    /// From now on, no file exists for the tree but those that it has read.
    pub(crate) fn freeze(mut self) -> Self {
        let read = self.on_demand.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.captured = Some(std::mem::take(read));
        self
    }

    /// The repo's directory, with its links followed.
    pub fn root(&self) -> &Path {
        &self.disk.root
    }

    /// Gives `None` if there is no such file, or if it is a directory.
    pub fn file(&self, path: &str) -> Result<Option<Arc<File>>, Diagnostic> {
        Ok(if let PathKind::File(file) = self.node(path)? { Some(file) } else { None })
    }

    pub fn is_dir(&self, path: &str) -> bool {
        matches!(self.node(path), Ok(PathKind::Dir(_)))
    }

    /// The entries of a directory, sorted by name. There are none if there is no such directory.
    pub fn entries(&self, dir: &str) -> Result<Arc<[Entry]>, Diagnostic> {
        Ok(if let PathKind::Dir(entries) = self.node(dir)? { entries } else { Arc::default() })
    }

    /// The files at any depth, each directory in the order of its names.
    pub fn files_under(&self, dir: &str) -> Result<Vec<Arc<File>>, Diagnostic> {
        self.files_ending(dir, "")
    }

    /// The file at `path`, or those at any depth below it whose names end in `suffix`.
    pub fn files_ending(&self, path: &str, suffix: &str) -> Result<Vec<Arc<File>>, Diagnostic> {
        let mut files = Vec::new();
        self.walk(path, &|name| name.ends_with(suffix), &mut |file| files.push(file));
        files.into_iter().collect()
    }

    /// All that was captured, or for a lazy tree all that was read so far, sorted by name.
    pub fn files(&self) -> Vec<Arc<File>> {
        let on_demand = self.on_demand.lock().unwrap_or_else(PoisonError::into_inner);
        let nodes = self.captured.as_ref().unwrap_or(&on_demand).values().flatten();
        let mut files: Vec<_> = nodes
            .filter_map(
                |node| if let PathKind::File(file) = node { Some(file.clone()) } else { None },
            )
            .collect();
        files.sort_by_key(|file| file.name());
        files
    }

    /// Whether the tree was captured, with no file that could not be read.
    pub fn is_whole(&self) -> bool {
        self.captured.as_ref().is_some_and(|all| all.values().all(Result::is_ok))
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.keys
    }

    pub(crate) fn outside(&self) -> &Outside {
        &self.disk.outside
    }

    pub(crate) fn on_disk(&self, path: &str) -> PathBuf {
        self.disk.root.join(path)
    }

    /// `path` as seen from the directory `base`, by the one name that the tree has for it.
    pub(crate) fn join(&self, base: &str, path: &str) -> String {
        path::join(&self.disk.root_names, base, path)
    }

    pub(crate) fn node(&self, path: &str) -> Found {
        if !path::is_normal(path) {
            return self.normal_node(&self.join("", path));
        }
        self.normal_node(path)
    }

    fn normal_node(&self, path: &str) -> Found {
        if let Some(captured) = &self.captured {
            match captured.get(path) {
                Some(found) => return found.clone(),
                None if !path.starts_with('/') => return uncaptured(captured, path),
                // Only a local command may read anywhere, and that is too much to capture.
                None if self.disk.outside == Outside::Anywhere => {}
                None => {
                    return self.disk.check_name(path).and_then(|()| uncaptured(captured, path));
                }
            }
        }
        let mut read = self.on_demand.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = read.get(path) {
            return found.clone();
        }
        read.entry(path.to_owned()).or_insert(self.disk.read(path)).clone()
    }

    /// Visits the file at `path`, or those below it whose paths are `wanted`.
    pub(crate) fn walk(
        &self,
        path: &str,
        wanted: &dyn Fn(&str) -> bool,
        visit: &mut dyn FnMut(Result<Arc<File>, Diagnostic>),
    ) {
        match self.node(path) {
            Err(error) => visit(Err(error)),
            Ok(PathKind::Missing) => {}
            Ok(PathKind::File(file)) => visit(Ok(file)),
            Ok(PathKind::Dir(entries)) => {
                for entry in entries.iter() {
                    let path = path::child(path, &entry.name);
                    if entry.is_dir || wanted(&path) {
                        self.walk(&path, wanted, visit);
                    }
                }
            }
        }
    }
}

/// A path that was not captured is missing, unless a directory above it could not be read.
fn uncaptured(captured: &HashMap<String, Found>, mut path: &str) -> Found {
    while let Some((dir, _)) = path.rsplit_once('/') {
        match captured.get(dir) {
            Some(Err(error)) => return Err(error.clone()),
            Some(Ok(_)) => break,
            None => path = dir,
        }
    }
    Ok(PathKind::Missing)
}
