//! Content by hash: the server's own copies, which outlast an edit of the repo and a deploy.

use std::collections::HashSet;
use std::io::Read;
use std::path::PathBuf;

use cm_catalog::{Digest, Hasher};
use cm_diagnostic::Diagnostic;

use crate::Context;

pub struct ContentStore {
    dir: PathBuf,
}

impl ContentStore {
    pub fn open(dir: PathBuf) -> Result<Self, Diagnostic> {
        cm_system::fs::private_dir(&dir).context("cannot keep content")?;
        Ok(Self { dir })
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.dir.join(digest.to_string())
    }

    /// Copies what `open` gives, unless that content is already here.
    pub fn add<R: Read>(
        &self,
        name: &str,
        digest: Digest,
        open: impl FnOnce() -> std::io::Result<R>,
    ) -> Result<(), Diagnostic> {
        let path = self.path(digest);
        if path.is_file() {
            return Ok(());
        }
        let copying = format!("cannot copy {name} for serving");
        let mut source = open().context(&copying)?;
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
        staged.commit().map(drop).context(&copying)
    }

    /// Removes the `doomed` files that are still not `used`, and gives the other unused ones.
    pub fn sweep(
        &self,
        used: &HashSet<Digest>,
        doomed: &HashSet<Digest>,
    ) -> Result<HashSet<Digest>, Diagnostic> {
        const SWEEPING: &str = "cannot remove unused content";
        let mut unused = HashSet::new();
        for entry in std::fs::read_dir(&self.dir).context(SWEEPING)? {
            let entry = entry.context(SWEEPING)?;
            match entry.file_name().to_string_lossy().parse() {
                Ok(digest) if used.contains(&digest) => {}
                Ok(digest) if !doomed.contains(&digest) => drop(unused.insert(digest)),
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
