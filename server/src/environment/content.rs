//! Content by hash: the server's own copies, which outlast an edit of the repo and a deploy.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cm_api::Code;
use cm_catalog::{Digest, Hasher};
use cm_diagnostic::Diagnostic;

use super::Environments;
use crate::context::Context;
use crate::error::ApiError;

pub struct ContentStore {
    dir: PathBuf,
    /// The copies that have been found whole, each as it was then.
    checked: Mutex<HashMap<Digest, FileStamp>>,
}

/// A file's inode, size and time of change.
type FileStamp = (u64, u64, i64, i64);

/// Gives the path of the server's copy, once that is known to be there and whole.
pub async fn content_path(
    environments: &Arc<Environments>,
    digest: Digest,
) -> Result<PathBuf, ApiError> {
    repair(environments, digest).await.map_err(|error| {
        tracing::error!("{error}");
        // Another server may have it.
        let code = if environments.store.is_shared() { Code::Unavailable } else { Code::Internal };
        ApiError::new(code, "the server cannot get the content; its log says why")
    })?;
    Ok(environments.content.path(digest))
}

/// A missing or damaged copy is made again from a served revision, or else from the files that
/// another server has put in the store.
async fn repair(environments: &Arc<Environments>, digest: Digest) -> Result<(), Diagnostic> {
    if environments.content.is_unchanged(digest) {
        return Ok(());
    }
    let environments = environments.clone();
    super::blocking(move || {
        let (content, all) = (&environments.content, environments.all.load());
        let mut having =
            all.values().flat_map(|it| &it.deployment).filter(|it| it.content.contains(&digest));
        let file =
            having.find_map(|it| it.snapshot.blobs().find(|file| file.blob.sha256 == digest));
        match file.map(|file| content.add(file.name(), digest, || file.open())) {
            Some(Ok(())) => Ok(()),
            _ if environments.store.is_shared() => super::images::recover(&environments, digest),
            Some(failed) => failed,
            None => content.add("content of an earlier revision", digest, || {
                Err::<&[u8], _>(std::io::Error::other("the server's copy is damaged or gone"))
            }),
        }
    })
    .await
}

impl ContentStore {
    pub fn open(dir: PathBuf) -> Result<Self, Diagnostic> {
        cm_system::fs::private_dir(&dir).context("cannot keep content")?;
        Ok(Self { dir, checked: Mutex::default() })
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.dir.join(digest.to_string())
    }

    fn checked(&self) -> MutexGuard<'_, HashMap<Digest, FileStamp>> {
        self.checked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stamp(&self, digest: Digest) -> Option<FileStamp> {
        let found = self.path(digest).metadata().ok()?;
        Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    }

    fn is_unchanged(&self, digest: Digest) -> bool {
        self.stamp(digest).is_some_and(|stamp| self.checked().get(&digest) == Some(&stamp))
    }

    /// Reads a copy once after each start, and again when it has been touched.
    fn is_whole(&self, digest: Digest) -> bool {
        let Some(stamp) = self.stamp(digest) else { return false };
        if self.is_unchanged(digest) {
            return true;
        }
        let (path, mut hasher) = (self.path(digest), Hasher::default());
        let read =
            std::fs::File::open(&path).and_then(|mut it| std::io::copy(&mut it, &mut hasher));
        if read.is_err() || hasher.finish() != digest {
            tracing::warn!("{} is damaged, and is made again", path.display());
            return false;
        }
        self.checked().insert(digest, stamp);
        true
    }

    /// Copies what `open` gives, unless that content is already here and whole.
    pub fn add<R: Read>(
        &self,
        name: &str,
        digest: Digest,
        open: impl FnOnce() -> std::io::Result<R>,
    ) -> Result<(), Diagnostic> {
        let path = self.path(digest);
        if self.is_whole(digest) {
            return Ok(());
        }
        let copying = format!("cannot copy {name} for serving");
        let mut source = open().context(&copying)?;
        cm_system::fs::private_dir(&self.dir).context(&copying)?;
        let mut staged = cm_system::fs::stage(&path).context(&copying)?;
        let (mut hasher, mut buffer) = (Hasher::default(), vec![0; 128 << 10]);
        while let read @ 1.. = source.read(&mut buffer).context(&copying)? {
            hasher.update(&buffer[..read]);
            staged.append(&buffer[..read]).context(&copying)?;
        }
        if hasher.finish() != digest {
            return Err(Diagnostic::error(format!("{name} changed during the deploy"))
                .hint("deploy again once the repo holds still"));
        }
        staged.commit().context(&copying)?;
        self.checked().extend(self.stamp(digest).map(|stamp| (digest, stamp)));
        Ok(())
    }

    /// Removes the files that were `unused_before` and are still not `used`. Gives the other unused
    /// ones.
    pub fn sweep(
        &self,
        used: &HashSet<Digest>,
        unused_before: &HashSet<Digest>,
    ) -> Result<HashSet<Digest>, Diagnostic> {
        const SWEEPING: &str = "cannot remove unused content";
        let mut unused = HashSet::new();
        self.checked().retain(|digest, _| used.contains(digest));
        for entry in std::fs::read_dir(&self.dir).context(SWEEPING)? {
            let entry = entry.context(SWEEPING)?;
            match entry.file_name().to_string_lossy().parse() {
                Ok(digest) if used.contains(&digest) => {}
                Ok(digest) if !unused_before.contains(&digest) => drop(unused.insert(digest)),
                // Any other name is a copy that a crash cut short.
                _ => cm_system::fs::remove(entry.path()).context(SWEEPING)?,
            }
        }
        Ok(unused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_is_verified_and_goes_only_after_two_sweeps_unused() {
        let dir = tempfile::tempdir().unwrap();
        let store = ContentStore::open(dir.path().join("content")).unwrap();
        let [a, b, c] = ["a", "b", "c"].map(Digest::of);
        store.add("a", a, || Ok(&b"a"[..])).unwrap();
        store.add("b", b, || Ok(&b"b"[..])).unwrap();
        let edited = store.add("c", c, || Ok(&b"edited"[..])).unwrap_err();
        assert_eq!(edited.message, "c changed during the deploy");

        let present = || [a, b, c].map(|digest| store.path(digest).exists());
        let unused = store.sweep(&[a].into(), &HashSet::new()).unwrap();
        assert_eq!(present(), [true, true, false]);
        store.sweep(&[a].into(), &unused).unwrap();
        assert_eq!(present(), [true, false, false]);
    }
}
