//! Finds out what would keep a file system from being unmounted, without trying that.

use std::fs;
use std::path::Path;

/// A process that has a file open below `path`, or works or runs from there. Only links in /proc
/// are read, so a server that is away cannot make this hang.
pub fn process_using(path: &Path) -> Option<u32> {
    let namespace = fs::read_link("/proc/self/ns/mnt").ok();
    let uses_it = |id: &u32| {
        let process = Path::new("/proc").join(id.to_string());
        let open = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
        let others = ["cwd", "exe"].map(|name| process.join(name));
        let mut links = others.into_iter().chain(open.map(|file| file.path()));
        // In another mount namespace, the same path is not this mount.
        fs::read_link(process.join("ns/mnt")).ok() == namespace
            && links.any(|link| fs::read_link(link).is_ok_and(|target| target.starts_with(path)))
    };
    let entries = fs::read_dir("/proc").ok()?.flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).find(uses_it)
}
