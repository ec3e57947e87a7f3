//! Makes the locked modules available: in the repo's `.cm/modules/`, or in the cache alone.
//!
//! The copy in the repo serves whoever can read the repo: root under `sudo`, a lab, or a host that
//! the directory was copied to.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use cm_git::Trees;
use cm_lookup::Mounts;

use crate::fetch::{intact, real};
use crate::{Fetcher, Lock, Locked, Name, Package, Project, Result, failed, lock, wanted};

const INSTALLED: &str = ".cm/modules";

impl Project {
    /// Returns the modules that [`Project::install`] left in the repo, each verified. It fetches
    /// nothing.
    pub fn installed(&self) -> Result<Mounts> {
        let mut mounts = self.checked_locals()?;
        for (name, locked, sha256) in self.pinned() {
            let shown = format!("{INSTALLED}/{}", dir_name(name, sha256));
            let dir = self.root.join(&shown);
            if !dir.exists() {
                return Err(Diagnostic::error(format!(
                    "the module {name} {locked} is not installed"
                ))
                .hint("run `cm module install`"));
            }
            if Package::from_dir(&dir)?.checksum() != sha256 {
                return Err(Diagnostic::error(format!("the installed module {name} has been changed"))
                    .note(format!("{shown} does not have the checksum in modules.lock"))
                    .hint(format!(
                        "`cm module install` restores it; to keep the change, first copy it to modules/{name}"
                    )));
            }
            mounts.insert(name.to_string(), real(&dir)?);
        }
        Ok(mounts)
    }

    /// Returns the modules in the cache, after fetching those that it lacks. Nothing is written to
    /// the repo.
    pub fn fetched(&self, fetcher: &Fetcher) -> Result<Mounts> {
        let mut mounts = self.checked_locals()?;
        for (name, locked, sha256) in self.pinned() {
            mounts.insert(name.to_string(), self.fetch(fetcher, name, locked, sha256)?.0);
        }
        Ok(mounts)
    }

    /// The same repo under another lock, which is not written.
    pub fn with_lock(mut self, lock: Lock) -> Self {
        self.lock = lock;
        self
    }

    /// Installs `lock`, and only then writes it and any edit of modules.yaml. Gives the modules
    /// that were not yet in place.
    pub fn install(&mut self, lock: Lock, fetcher: &Fetcher) -> Result<Vec<Name>> {
        let is_changed = std::mem::replace(&mut self.lock, lock) != self.lock;
        let dir = self.root.join(INSTALLED);
        let installed = Trees::new(dir.clone());
        let (mut placed, mut kept) = (Vec::new(), BTreeSet::new());
        for (name, locked, sha256) in self.pinned() {
            let key = dir_name(name, sha256);
            if intact(&dir.join(&key), sha256).is_none() {
                let (_, package) = self.fetch(fetcher, name, locked, sha256)?;
                cm_system::fs::create_dirs(&dir, 0o755).map_err(failed)?;
                cm_system::fs::write(self.root.join(".cm/.gitignore"), "*\n", 0o644)
                    .map_err(failed)?;
                installed.remove(&key)?;
                installed.get_or_make(&key, |dir| package.write_to(dir))?;
                placed.push(name.clone());
            }
            kept.insert(key);
        }
        if self.is_edited {
            save(&self.root.join(wanted::FILE), &self.wanted.text)?;
        }
        if is_changed {
            save(&self.root.join(lock::FILE), &self.lock.to_text()?)?;
        }
        // A repo could make `.cm` a link, to a directory that is not cm's to empty.
        let entries =
            real(&dir).ok().filter(|real| *real == dir).and_then(|dir| dir.read_dir().ok());
        for entry in entries.into_iter().flatten().flatten() {
            match entry.file_name().to_str() {
                Some(key) if !key.starts_with('.') && !kept.contains(key) => {
                    installed.remove(key)?
                }
                _ => {}
            }
        }
        Ok(placed)
    }

    fn pinned(&self) -> impl Iterator<Item = (&Name, &Locked, Digest)> {
        self.lock.modules.iter().filter_map(|(name, locked)| Some((name, locked, locked.sha256()?)))
    }

    fn fetch(
        &self,
        fetcher: &Fetcher,
        name: &Name,
        locked: &Locked,
        sha256: Digest,
    ) -> Result<(PathBuf, Package)> {
        let get = || {
            let copy = real(&self.root.join(INSTALLED).join(dir_name(name, sha256))).ok();
            let copy =
                copy.filter(|dir| dir.starts_with(&self.root)).and_then(|dir| intact(&dir, sha256));
            copy.map_or_else(|| fetcher.download(self, name, locked), Ok)
        };
        fetcher.cached(sha256, get).map_err(|error| error.note(format!("getting {name} {locked}")))
    }
}

fn dir_name(name: &Name, sha256: Digest) -> String {
    format!("{name}-{sha256:.12}")
}

fn save(path: &Path, text: &str) -> Result<()> {
    let mode = path.metadata().map_or(0o644, |found| found.permissions().mode() & 0o777);
    cm_system::fs::write(path, text, mode).map_err(failed)
}
