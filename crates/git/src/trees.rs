//! A cache of directories that appear whole and never change.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cm_catalog::{Digest, Hasher};
use cm_diagnostic::Diagnostic;
use cm_system::lock::Lock;

use crate::{Result, failed};

/// How long another process may take to make one directory.
const LOCK_TIMEOUT: Duration = Duration::from_secs(900);

/// Each name is a digest of its directory's content.
#[derive(Debug, Clone)]
pub struct Trees(PathBuf);

impl Trees {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    /// Returns the directory, and marks it as used so that [`Self::prune`] keeps it.
    pub fn get(&self, name: &str) -> Option<PathBuf> {
        let path = self.0.join(name);
        // A cache may be read-only.
        File::open(&path).ok()?.set_modified(SystemTime::now()).ok();
        Some(path)
    }

    /// Works like [`Self::get`], but removes a directory that has changed since [`Self::seal`], and
    /// returns `None` for it.
    pub(crate) fn get_if_whole(&self, name: &str) -> Result<Option<PathBuf>> {
        let Some(path) = self.get(name) else { return Ok(None) };
        let Some(sealed) = cm_system::fs::read(self.seal_path(name)).map_err(failed)? else {
            return Ok(Some(path));
        };
        if checksum(&path).is_ok_and(|found| found.to_string().as_bytes() == sealed) {
            return Ok(Some(path));
        }
        self.remove(name).map(|()| None)
    }

    /// Records the checksum of the directory `filled`, which is about to be renamed to `name`.
    pub(crate) fn seal(&self, name: &str, filled: &Path) -> Result<()> {
        let sum = checksum(filled)
            .map_err(|error| failed(cm_system::Error::new("read", filled, error)))?;
        cm_system::fs::write(self.seal_path(name), sum.to_string(), 0o600).map_err(failed)
    }

    fn seal_path(&self, name: &str) -> PathBuf {
        self.0.join(format!(".{name}.sha256"))
    }

    /// If there is no such directory yet, `fill` is given an empty one, which then gets the name.
    pub fn get_or_make(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(found) = self.get(name) {
            return Ok(found);
        }
        let (_lock, staging) = self.staging(name)?;
        if let Some(found) = self.get(name) {
            return Ok(found);
        }
        let path = self.0.join(name);
        let failed_write = |error| failed(cm_system::Error::new("write", &staging, error));
        let made = std::fs::create_dir(&staging)
            .map_err(failed_write)
            .and_then(|()| fill(&staging))
            .and_then(|()| sync(&staging).map_err(failed_write))
            .and_then(|()| cm_system::fs::rename(&staging, &path).map_err(failed));
        if made.is_err() {
            std::fs::remove_dir_all(&staging).ok();
        }
        made.map(|()| path)
    }

    /// Renames the directory before it removes it, so that half of it never passes for the whole.
    pub fn remove(&self, name: &str) -> Result<()> {
        let (_lock, staging) = self.staging(name)?;
        match cm_system::fs::rename(self.0.join(name), &staging) {
            Err(error) if !error.is_not_found() => Err(failed(error)),
            _ => clear(&staging)
                .and_then(|()| cm_system::fs::remove(self.seal_path(name)).map_err(failed)),
        }
    }

    /// Removes the directories that nothing has asked for in that long.
    pub fn prune(&self, unused_for: Duration) -> Result<()> {
        for entry in std::fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let used = entry.metadata().and_then(|found| found.modified()).ok();
            let is_old = used.and_then(|at| at.elapsed().ok()).is_some_and(|age| age >= unused_for);
            match entry.file_name().to_str() {
                Some(name) if is_old && !name.starts_with('.') => self.remove(name)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns an unused path, and the lock that reserves it. All names share 16 such paths, so
    /// that lock files do not pile up.
    fn staging(&self, name: &str) -> Result<(Lock, PathBuf)> {
        cm_system::fs::create_dirs(&self.0, 0o700).map_err(failed)?;
        let slot = name.bytes().next().unwrap_or_default() % 16;
        let lock = lock(&self.0.join(format!(".{slot}.lock")), LOCK_TIMEOUT)?;
        let staging = self.0.join(format!(".{slot}.partial"));
        clear(&staging)?;
        Ok((lock, staging))
    }
}

pub(crate) fn lock(path: &Path, timeout: Duration) -> Result<Lock> {
    Lock::acquire_within(path, timeout).map_err(failed)?.ok_or_else(|| {
        let holder =
            Lock::holder(path).map_or("another process".into(), |id| format!("process {id}"));
        Diagnostic::error(format!("{holder} still holds {}", path.display()))
    })
}

pub(crate) fn clear(dir: &Path) -> Result<()> {
    match std::fs::remove_dir_all(dir) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(failed(cm_system::Error::new("remove", dir, error)))
        }
        _ => Ok(()),
    }
}

/// Flushes a whole tree. That is done after all is written, so that one flush of the journal serves
/// many files.
fn sync(dir: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(dir)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => sync(&entry.path())?,
            kind if kind.is_file() => File::open(entry.path())?.sync_all()?,
            _ => {}
        }
    }
    File::open(dir)?.sync_all()
}

/// Covers the names, the content, the targets of links and whether a file can be run.
fn checksum(path: &Path) -> io::Result<Digest> {
    let (found, mut hasher) = (path.symlink_metadata()?, Hasher::default());
    if found.is_dir() {
        let names = std::fs::read_dir(path)?.map(|entry| entry.map(|it| it.file_name()));
        for name in names.collect::<io::Result<BTreeSet<_>>>()? {
            hasher.update(&Digest::of(name.as_bytes()).0);
            hasher.update(&checksum(&path.join(name))?.0);
        }
    } else if found.is_file() {
        hasher.update(if found.mode() & 0o100 == 0 { b"file" } else { b"exec" });
        io::copy(&mut File::open(path)?, &mut hasher)?;
    } else {
        hasher.update(b"link");
        hasher.update(path.read_link()?.as_os_str().as_bytes());
    }
    Ok(hasher.finish())
}
