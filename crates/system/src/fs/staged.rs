//! New content on its way to a path: hidden and private until it is complete.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::{UnlinkatFlags, linkat, unlinkat};

use super::flush::flush_together;
use super::metadata::copy_attributes;
use super::{Dir, Kind, Metadata, Permissions, hidden_name};
use crate::Result;

/// How many writers may be at work on one path at once.
const SLOTS: u32 = 256;

/// How content reached its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placed {
    Atomically,
    /// The path is a bind mount, which nothing can be renamed over.
    InPlace,
}

/// A hidden 0600 file beside its target. Dropping it without a commit removes it.
///
/// Its name is predictable and it is locked while in use. So the next write to the same path can
/// tell what a killed process left behind, and clears it away.
#[derive(Debug)]
pub struct Staged {
    dir: Dir,
    target: OsString,
    name: OsString,
    /// The locked descriptor. It is read-only, so that holding it does not keep the file from being
    /// executed.
    held: File,
    /// The descriptor for writing, or `None` once the content is complete.
    writer: Option<File>,
    permissions: Permissions,
    placed: bool,
}

impl Staged {
    pub fn new(dir: Dir, target: &OsStr) -> Result<Self> {
        for slot in 0..SLOTS {
            let name = hidden_name(target, &slot.to_string());
            let claimed = claim(&dir, &name).map_err(|e| dir.change_error("write", target, e))?;
            if let Some((writer, held)) = claimed {
                return Ok(Self {
                    dir,
                    target: target.to_owned(),
                    name,
                    held,
                    writer: Some(writer),
                    permissions: Permissions::default(),
                    placed: false,
                });
            }
        }
        Err(dir.error("write", target, io::Error::other("every staging name is in use")))
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.writer().and_then(|writer| writer.write_all(bytes));
        written.map_err(|error| self.dir.error("write", &self.target, error))
    }

    fn writer(&mut self) -> io::Result<&mut File> {
        self.writer.as_mut().ok_or_else(|| io::Error::other("the content is already complete"))
    }

    /// Carries over the ACL, label and other extended attributes of the file being replaced, and
    /// sets `permissions` in an order that never grants more than the end result does.
    pub fn inherit(&mut self, old: &File, permissions: Permissions) -> Result<()> {
        self.set_permissions(Permissions { mode: None, ..permissions })?;
        copy_attributes(old, &self.held)
            .map_err(|error| self.dir.error("keep the attributes of", &self.target, error))?;
        self.set_permissions(permissions)
    }

    /// Call this after the last write, which would clear a setuid bit.
    pub fn set_permissions(&mut self, permissions: Permissions) -> Result<()> {
        self.permissions = permissions.or(self.permissions);
        permissions
            .set_on(&self.held)
            .map_err(|error| self.dir.error("set the owner or mode of", &self.target, error))
    }

    /// Flushes and closes the content, and gives the path at which a program can check or run it.
    pub fn complete(&mut self) -> Result<PathBuf> {
        if let Some(writer) = self.writer.take() {
            writer.sync_all().map_err(|error| self.dir.error("write", &self.target, error))?;
        }
        Ok(self.dir.path().join(&self.name))
    }

    /// Completes several files at once, which takes little longer than one. Returns a result for
    /// each.
    pub fn complete_together(all: &mut [&mut Self]) -> Vec<Result<()>> {
        let open = all.iter_mut().enumerate().filter_map(|(at, it)| Some((at, it.writer.take()?)));
        let (positions, writers): (Vec<usize>, Vec<File>) = open.unzip();
        let mut results: Vec<Result<()>> = all.iter().map(|_| Ok(())).collect();
        for (at, result) in positions.into_iter().zip(flush_together(&writers)) {
            results[at] =
                result.map_err(|error| all[at].dir.error("write", &all[at].target, error));
        }
        results
    }

    pub fn commit(mut self) -> Result<Placed> {
        self.complete()?;
        match renameat(&self.dir, self.name.as_os_str(), &self.dir, self.target.as_os_str()) {
            Ok(()) => {
                self.placed = true;
                self.dir.sync().map(|()| Placed::Atomically)
            }
            Err(Errno::EBUSY) => self.overwrite().map(|()| Placed::InPlace),
            Err(errno) => Err(self.dir.change_error("replace", &self.target, errno)),
        }
    }

    /// Commits only if nothing has the target's name.
    pub fn commit_new(mut self) -> Result<()> {
        self.complete()?;
        let (dir, name, target) = (&self.dir, self.name.as_os_str(), self.target.as_os_str());
        linkat(dir, name, dir, target, AtFlags::empty())
            .map_err(|errno| dir.change_error("create", target, errno))?;
        let dir = dir.clone();
        drop(self);
        dir.sync()
    }

    fn overwrite(&mut self) -> Result<()> {
        let failed = |error: io::Error| self.dir.change_error("write", &self.target, error);
        let found = self.dir.metadata(&self.target)?.filter(|found| found.kind == Kind::File);
        let found = found.ok_or_else(|| failed(Errno::EBUSY.into()))?;
        let mut target = self.dir.open_as(&self.target, &found, OFlag::O_WRONLY)?;
        let mut copy = || {
            let size = self.held.metadata()?.len();
            // Claiming the space first lets a full disk fail with the old bytes intact.
            let keep_size = rustix::fs::FallocateFlags::KEEP_SIZE;
            if let Err(errno @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) =
                rustix::fs::fallocate(&target, keep_size, 0, size)
            {
                return Err(errno.into());
            }
            self.permissions.set_on(&target)?;
            (&self.held).rewind()?;
            io::copy(&mut &self.held, &mut target)?;
            target.set_len(size)?;
            target.sync_all()
        };
        copy().map_err(failed)
    }
}

/// Creates and locks `name`, or gives `None` if a live writer has it.
fn claim(dir: &Dir, name: &OsStr) -> io::Result<Option<(File, File)>> {
    let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
    let private = Mode::S_IRUSR | Mode::S_IWUSR;
    let mut created = openat(dir, name, flags, private);
    if matches!(created, Err(Errno::EEXIST))
        && let Some(_abandoned) = hold(dir, name)
        && unlinkat(dir, name, UnlinkatFlags::NoRemoveDir).is_ok()
    {
        created = openat(dir, name, flags, private);
    }
    let writer = match created {
        Err(Errno::EEXIST) => return Ok(None),
        created => File::from(created?),
    };
    // Until it is locked, another writer may take the new file for an abandoned one.
    let ours = Metadata::from(fstat(&writer)?);
    let held = hold(dir, name).filter(|(_, found)| found.is_same_file(&ours));
    Ok(held.map(|(held, _)| (writer, held)))
}

/// Locks the file that `name` refers to, unless somebody else has.
fn hold(dir: &Dir, name: &OsStr) -> Option<(File, Metadata)> {
    let found = dir.metadata(name).ok()?.filter(|found| found.kind == Kind::File)?;
    let file = dir.open_file(name, &found).ok()?;
    // A file system without locks cannot tell writers apart, but must still be writable.
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        return None;
    }
    dir.metadata(name).ok()?.filter(|now| now.is_same_file(&found)).map(|_| (file, found))
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.placed {
            // If this fails, the next write to the same path clears the file away.
            unlinkat(&self.dir, self.name.as_os_str(), UnlinkatFlags::NoRemoveDir).ok();
        }
    }
}
