//! The shadow tools refuse to remove, renumber or move the home of a user that has a process. This
//! finds out before anything is changed, and under noop.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::host::Reader;
use crate::types::units;

pub const BUSY: &str = "the user has running processes, which cm does not end: stop them first";

pub fn check_idle(uid: u32, host: &Reader) -> Result<()> {
    let root_of =
        |process: &Path| process.join("root").metadata().ok().map(|root| (root.dev(), root.ino()));
    let own_root = root_of(Path::new("/proc/self"));
    let Ok(processes) = std::fs::read_dir("/proc") else { return Ok(()) };
    for process in processes.flatten() {
        let Ok(id) = process.file_name().to_string_lossy().parse::<u32>() else { continue };
        let process = process.path();
        let read = |name| {
            let bytes = std::fs::read(process.join(name)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let status = read("status");
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:")).unwrap_or_default();
        // In a container, the same id is another user's.
        if ids.split_whitespace().take(3).any(|id| id.parse() == Ok(uid))
            && root_of(&process) == own_root
            && !read("cgroup").split(['/', '\n']).any(|unit| units::would_be_stopped(unit, host))
        {
            return Err(Error::new(format!("{BUSY} (process {id})")));
        }
    }
    Ok(())
}
