//! The failures of a change to a path that noop can see coming.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;

use cm_system::fs::Dir;

use super::change::Action;
use super::{FileChange, Files, kernel};
use crate::error::{Error, Result};
use crate::host::Body;

impl Files<'_> {
    /// Fails if the change could not be made. A lack of permission does not count, so that anybody
    /// can try a catalog with noop.
    pub(super) fn check_for_obstacles(&self, change: &FileChange) -> Result<()> {
        let path = change.path();
        if change.action == Action::SetPermissions || kernel::is_setting(path) {
            self.check_path(path, Dir::obstacle_to_changing)?;
        } else {
            self.check_replaceable(path)?;
        }
        // In any other case, the download has been made to compare it with the file.
        let is_untried = change.found.is_none() || change.file.checksum.is_some();
        match change.file.body() {
            Some(url @ Body::Url(_)) if is_untried && change.content.is_some() => {
                self.check_download(url)
            }
            _ => Ok(()),
        }
    }

    /// Fails if not even root could make, replace or remove `path`.
    pub fn check_replaceable(&self, path: &Path) -> Result<()> {
        self.check_path(path, Dir::obstacle_to_replacing)
    }

    fn check_path(&self, path: &Path, obstacle: fn(&Dir, &OsStr) -> Option<String>) -> Result<()> {
        if !self.host.simulation().unmade_mounts().any(|mount| path.starts_with(mount))
            && let Ok((dir, name)) = Dir::holding(path)
            && let Some(why) = obstacle(&dir, name)
        {
            return Err(Error::new(format!("cannot change {}: {why}", path.display())));
        }
        Ok(())
    }

    /// Starts the download, and drops it at its first byte, since it may be large.
    pub fn check_download(&self, url: &Body) -> Result<()> {
        let mut first_byte = FirstByte { has_arrived: false };
        match self.host.content().stream(url, &mut first_byte) {
            Err(error) if !first_byte.has_arrived => Err(error),
            _ => Ok(()),
        }
    }
}

struct FirstByte {
    has_arrived: bool,
}

impl Write for FirstByte {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        self.has_arrived = true;
        Err(io::Error::other("no more is needed"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
