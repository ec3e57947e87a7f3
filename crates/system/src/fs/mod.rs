//! Files, read and written through directory descriptors.
//!
//! [`Dir`] resolves a path once and then acts on names inside it, so nothing can be swapped between
//! a check and its use. [`Staged`] is the only way that content reaches a path. The functions here
//! are shorthands for the two.

mod dir;
mod flock;
mod flush;
mod metadata;
mod mount_point;
mod staged;
#[cfg(test)]
mod tests;
mod walk;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Error, Result};

pub use dir::{Dir, LateFlush};
pub(crate) use flock::lock_within;
pub use metadata::{Kind, Metadata, Permissions};
pub use staged::{Placed, Staged};

/// Replaces `path` atomically and durably. The file has exactly `mode`, whatever the umask.
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    filled(path.as_ref(), bytes.as_ref(), mode)?.commit().map(drop)
}

/// Works like [`write`], but fails with [`ErrorKind::AlreadyExists`] rather than replace anything.
pub fn create(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    filled(path.as_ref(), bytes.as_ref(), mode)?.commit_new()
}

fn filled(path: &Path, bytes: &[u8], mode: u32) -> Result<Staged> {
    let mut staged = stage(path)?;
    staged.append(bytes)?;
    staged.set_permissions(Permissions::mode(mode))?;
    Ok(staged)
}

/// Starts a streaming replacement of `path`, which is 0600 unless it is given other permissions.
pub fn stage(path: impl AsRef<Path>) -> Result<Staged> {
    let (dir, name) = Dir::holding(path.as_ref())?;
    Staged::new(dir, name)
}

/// The bytes of one of cm's own files. Only a missing file is `None`; any other failure is an error.
pub fn read(path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
    match std::fs::read(&path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::new("read", path, error)),
    }
}

/// Durably removes a file or link. One that is already gone is no error.
pub fn remove(path: impl AsRef<Path>) -> Result<()> {
    match Dir::holding(path.as_ref()).and_then(|(dir, name)| dir.remove_file(name)) {
        Err(error) if error.is_not_found() => Ok(()),
        result => result,
    }
}

/// Durably moves a file or directory within one file system, replacing a file at `to`.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    let (from_dir, from_name) = Dir::holding(from.as_ref())?;
    let (to_dir, to_name) = Dir::holding(to.as_ref())?;
    nix::fcntl::renameat(&from_dir, from_name, &to_dir, to_name)
        .map_err(|errno| Error::new("rename", &from, errno))?;
    to_dir.sync()?;
    from_dir.sync()
}

/// Makes `path` with `mode` and its missing parents with 0755. What exists is left as it is.
pub fn create_dirs(path: impl AsRef<Path>, mode: u32) -> Result<Dir> {
    let path = path.as_ref();
    match Dir::open(path) {
        Err(error) if error.is_not_found() => {}
        result => return result,
    }
    let (parent, name) = split(path)?;
    match create_dirs(parent, 0o755)?.create_dir(name, Permissions::mode(mode)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Dir::open(path),
    }
}

/// Makes sure that `path` is a directory that only its owner can enter.
pub fn private_dir(path: impl AsRef<Path>) -> Result<()> {
    let dir = create_dirs(&path, 0o700)?;
    let found = dir.own_metadata()?;
    if found.mode & 0o1000 != 0 {
        // Closing /tmp to everybody else would break the machine.
        return Err(Error::refused("use", path, "it is shared; name a directory inside it"));
    }
    if found.mode & 0o077 != 0 {
        dir.reopen()?
            .set_permissions(std::fs::Permissions::from_mode(found.mode & 0o700))
            .map_err(|error| Error::new("set the mode of", path, error))?;
    }
    Ok(())
}

fn split(path: &Path) -> Result<(&Path, &OsStr)> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok((parent, name)),
        _ => Err(Error::refused("use", path, "the path does not end in a name")),
    }
}

/// The name starts with a dot and ends in none of the target's extensions, so no glob picks it up.
fn hidden_name(target: &OsStr, suffix: &str) -> OsString {
    let mut name = vec![b'.'];
    name.extend(target.as_bytes().iter().take(200));
    name.extend(format!(".cm-{suffix}~").bytes());
    OsString::from_vec(name)
}
