//! Removes a checkout in one step. A half-deleted one would look like somebody's work for good.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cm_system::fs::Dir;

use crate::error::Result;
use crate::host::Writer;

/// The hidden name that the checkout has while it is deleted.
pub fn hidden_name(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(".cm-removing~");
    path.with_file_name(name)
}

/// Fails if a file system is mounted at or below `path`, which would stop the removal half-way.
pub fn check(path: &Path) -> Result<()> {
    let (parent, name) = Dir::holding(path)?;
    Ok(parent.count_removable(name).map(drop)?)
}

/// Removes what a killed run left of an earlier removal.
pub fn finish(path: &Path, host: &mut Writer) -> Result<()> {
    host.delete_tree(&hidden_name(path))
}

pub fn remove(path: &Path, host: &mut Writer) -> Result<()> {
    finish(path, host)?;
    host.rename(path, &hidden_name(path))?;
    host.touched();
    finish(path, host)
}
