//! Looks paths up and reads them. Under noop, what is simulated hides what is on disk.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cm_system::fs::Dir;

use super::Files;
use crate::error::{Error, Result};
use crate::host::entry::{Entry, Place};

const MAX_LINKS: usize = 40;

impl Files<'_> {
    /// What is at `path`, which is not followed if it is a link.
    pub fn entry(&self, path: impl AsRef<Path>) -> Result<Option<Entry>> {
        let simulated = self.host.simulated.borrow();
        let mut path = path.as_ref().to_owned();
        if simulated.entries.is_empty() {
            return Entry::on_disk(&path);
        }
        for _ in 0..MAX_LINKS {
            let nearest = path.ancestors().find_map(|above| simulated.entries.get_key_value(above));
            let Some((above, entry)) = nearest else { break };
            let below = path.strip_prefix(above).unwrap_or(&path);
            match entry {
                _ if *above == path => return Ok(entry.clone()),
                Some(Entry { target: Some(target), .. }) => {
                    path = above.with_file_name("").join(target).join(below);
                }
                Some(Entry { place: Place::Disk(_), .. }) => break,
                _ => return Ok(None),
            }
        }
        Entry::on_disk(&path)
    }

    /// The path that `path` leads to. Only links that no other user controls are followed.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let mut path = path.as_ref().to_owned();
        for _ in 0..MAX_LINKS {
            // `..` and `/` are directories, whatever leads to them.
            let entry = if path.file_name().is_some() { self.entry(&path)? } else { None };
            let Some(Entry { target: Some(target), place, path: link, .. }) = entry else {
                return Ok(path);
            };
            path = match place {
                Place::Simulated(_) => link.with_file_name("").join(target),
                Place::Disk(found) => {
                    let (dir, name) = Dir::holding(&link)?;
                    dir.follow(name, &found)?
                }
            };
        }
        Err(Error::new(format!("{} is part of a loop of links", path.display())))
    }

    /// Whether `path` leads to anything, through whatever links.
    pub fn exists(&self, path: impl AsRef<Path>) -> Result<bool> {
        let path = path.as_ref();
        if path.ancestors().any(|above| self.host.simulation().is_simulated(above))
            && let Ok(entry) = self.entry(path)
            && entry.as_ref().is_none_or(|entry| entry.target.is_none())
        {
            return Ok(entry.is_some());
        }
        match path.try_exists() {
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
            found => Ok(found.map_err(|error| cm_system::Error::new("inspect", path, error))?),
        }
    }

    /// The names in a directory, sorted.
    pub fn names(&self, directory: &Entry) -> Result<Vec<OsString>> {
        let mut names = BTreeSet::new();
        if let Place::Disk(_) = directory.place {
            let (dir, name) = Dir::holding(&directory.path)?;
            names.extend(dir.child(name)?.names()?);
        }
        let simulated = self.host.simulated.borrow();
        let below = simulated.entries.range(directory.path.clone()..);
        for (path, entry) in below.take_while(|(path, _)| path.starts_with(&directory.path)) {
            if let Some(name) = path.file_name()
                && path.parent() == Some(&directory.path)
            {
                names.remove(name);
                names.extend(entry.as_ref().map(|_| name.to_owned()));
            }
        }
        Ok(names.into_iter().collect())
    }

    pub fn is_mount_point(&self, entry: &Entry) -> Result<bool> {
        let Place::Disk(_) = entry.place else { return Ok(false) };
        let (dir, name) = Dir::holding(&entry.path)?;
        Ok(dir.is_mount_point(name)?)
    }

    /// How many entries would go with this one. It fails if a mount point is among them.
    pub(super) fn count_removable(&self, entry: &Entry) -> Result<usize> {
        let Place::Disk(_) = entry.place else { return Ok(0) };
        let (dir, name) = Dir::holding(&entry.path)?;
        match dir.count_removable(name) {
            Err(_)
                if self.host.simulation().unmade_mounts().any(|it| it.starts_with(&entry.path)) =>
            {
                Ok(0)
            }
            counted => Ok(counted?),
        }
    }

    pub(in crate::host) fn copy_entry(&self, entry: &Entry, into: &mut dyn Write) -> Result<()> {
        match &entry.place {
            Place::Disk(found) => io::copy(&mut entry.open(found)?, into).map(drop)?,
            Place::Simulated(Some(body)) => self.host.content().stream(body, into).map(drop)?,
            Place::Simulated(None) => {}
        }
        Ok(())
    }

    /// Copies the file that `path` leads to.
    pub(in crate::host) fn copy_file(&self, path: &Path, into: &mut dyn Write) -> Result<()> {
        match self.readable(path)? {
            (_, Some(entry)) => self.copy_entry(&entry, into),
            (_, None) => Err(Error::missing(format!("there is no file {}", path.display()))),
        }
    }

    /// Where `path` leads, and what is there, if that may be read and shown.
    pub(super) fn readable(&self, path: &Path) -> Result<(PathBuf, Option<Entry>)> {
        let path = self.resolve(path)?;
        match self.entry(&path)? {
            Some(entry) if entry.planted => Err(Error::new(format!(
                "cannot read {}: it has other hard links, and lies in a directory where another \
                 user could have linked it to any file",
                path.display()
            ))),
            entry => Ok((path, entry)),
        }
    }

    /// Whether `entry` holds just `bytes`. It reads no further than the first difference.
    pub(super) fn holds(&self, entry: &Entry, bytes: &[u8]) -> Result<bool> {
        let Place::Disk(found) = &entry.place else {
            return Ok(self.host.content().digest_of(entry)? == cm_catalog::Digest::of(bytes));
        };
        let (mut file, mut rest, mut buffer) = (entry.open(found)?, bytes, [0; 16 * 1024]);
        loop {
            let count = io::Read::read(&mut file, &mut buffer)
                .map_err(|error| cm_system::Error::new("read", &entry.path, error))?;
            match rest.strip_prefix(&buffer[..count]) {
                Some(left) if count > 0 => rest = left,
                left => return Ok(left.is_some_and(<[u8]>::is_empty)),
            }
        }
    }
}
