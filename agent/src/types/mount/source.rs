//! Finds out what a line would mount, and whether that is what is mounted.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use cm_system::command::Command;
use cm_system::fs::Kind;
use nix::sys::stat::{major, minor};

use super::options::{self, is_bind};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::mount_table::{self, Entry, Mounted, Mounts};

/// How a mount relates to what a line describes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SourceMatch {
    Same,
    /// The mount is a bind of the line's source, which has since been replaced by a new file or
    /// directory.
    Stale,
    /// The source may be the same under another name, as with a server's alias or a FUSE helper's
    /// label.
    Unknown,
    Other,
}

impl SourceMatch {
    fn of(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Other }
    }
}

pub fn compare(line: &Entry, live: &Mounted, mounts: &Mounts, host: &Reader) -> SourceMatch {
    if is_bind(line) {
        return compare_bind(line, live, mounts, host);
    }
    let is_on_disk = live.device.starts_with("/dev/");
    if names_a_device(line) && is_on_disk {
        return match compare_devices(line, live, host) {
            SourceMatch::Same => SourceMatch::of(is_same_part(line, live)),
            other => other,
        };
    }
    if !is_same_type(line, live) {
        return SourceMatch::Other;
    }
    let trimmed = |device: &str| device.replace('\\', "/").trim_end_matches('/').to_owned();
    // The device of a tmpfs and its like is only a label, which has no `:` or `/`.
    let is_a_label =
        !is_on_disk && !live.device.contains([':', '/']) && !live.fstype.starts_with("fuse");
    if is_a_label {
        SourceMatch::of(live.root == Path::new("/") || live.fstype.starts_with("cgroup"))
    } else if trimmed(&line.device) == trimmed(&live.device) {
        SourceMatch::Same
    } else {
        SourceMatch::Unknown
    }
}

/// Whether `mount` would take the line's type for this file system.
pub fn is_same_type(line: &Entry, live: &Mounted) -> bool {
    let family = |fstype: &str| match fstype {
        "ext2" | "ext3" => "ext4".to_owned(),
        "nfs4" => "nfs".to_owned(),
        "smb3" => "cifs".to_owned(),
        "msdos" => "vfat".to_owned(),
        "ntfs3" => "ntfs".to_owned(),
        other => other.to_owned(),
    };
    // A helper such as `mount.glusterfs` or `mount.efs` mounts under another type than its own.
    let has_helper = |fstype: &str| Path::new(&format!("/sbin/mount.{fstype}")).exists();
    line.fstype.split(',').any(|fstype| {
        matches!(fstype, "auto" | "none")
            || family(fstype) == family(&live.fstype)
            || live.fstype.starts_with("fuse") && (fstype.starts_with("fuse") || has_helper(fstype))
            || family(&live.fstype) == "nfs" && family(fstype) != "cifs" && has_helper(fstype)
    })
}

/// Whether the line's device is a disk or an image, and not a label or a remote path.
fn names_a_device(line: &Entry) -> bool {
    let is_path = line.device.starts_with('/') && !line.device.starts_with("//");
    let takes_any_name = ["tmpfs", "ramfs", "overlay", "9p", "virtiofs", "ceph", "proc", "sysfs"];
    (is_path || mount_table::tag(&line.device).is_some())
        && !takes_any_name.contains(&&*line.fstype)
        && !line.fstype.starts_with("fuse")
}

fn compare_bind(line: &Entry, live: &Mounted, mounts: &Mounts, host: &Reader) -> SourceMatch {
    let source = super::real_path(Path::new(&line.device), mounts);
    // The source may lie under the mount itself, so it is looked up as if that were not there.
    let others = mounts.without(|mount| mount.path.starts_with(&live.path));
    let Some(holder) = others.holding(&source) else { return SourceMatch::Unknown };
    let root = holder.root.join(source.strip_prefix(&holder.path).unwrap_or(&source));
    // This is how the kernel marks a source that has no name any more.
    let was_replaced = live.root.as_os_str().as_encoded_bytes().ends_with(b"//deleted");
    let will_be_replaced =
        || matches!(host.files().entry(&source), Ok(Some(it)) if it.is_yet_to_be_made());
    match (holder.number == live.number, was_replaced) {
        (true, true) if live.root.parent() == Some(&root) => SourceMatch::Stale,
        (true, false) if live.root == root && will_be_replaced() => SourceMatch::Stale,
        (true, false) if live.root == root => SourceMatch::Same,
        // A rename or a later mount can take the source's name, so the file's identity decides.
        _ => SourceMatch::of(is_same_file(&source, &live.path) && !source.starts_with(&live.path)),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    identity(one).is_some_and(|one| identity(other) == Some(one))
}

fn compare_devices(line: &Entry, live: &Mounted, host: &Reader) -> SourceMatch {
    if line.device == live.device {
        return SourceMatch::Same;
    }
    let mounted = mount_table::device_path(&live.device);
    let Some(device) = find_device(&line.device, host) else {
        // A container sees the mounts of disks that it has no device files for.
        return if mounted.exists() { SourceMatch::Other } else { SourceMatch::Unknown };
    };
    let name = |device: &Path| device.file_name().unwrap_or_default().to_owned();
    match device.metadata() {
        Ok(found) if found.file_type().is_block_device() => SourceMatch::of(
            device == mounted
                || (major(found.rdev()), minor(found.rdev())) == live.number
                || live.fstype == "btrfs" && are_one_btrfs([name(&device), name(&mounted)]),
        ),
        _ => {
            let image = Path::new("/sys/block").join(name(&mounted)).join("loop/backing_file");
            let image = std::fs::read_to_string(image).unwrap_or_default();
            SourceMatch::of(Path::new(image.trim_end_matches('\n')) == device)
        }
    }
}

/// A btrfs may span several devices, of which the kernel shows any one.
fn are_one_btrfs(names: [std::ffi::OsString; 2]) -> bool {
    let mut all = std::fs::read_dir("/sys/fs/btrfs").into_iter().flatten().flatten();
    all.any(|it| names.iter().all(|name| it.path().join("devices").join(name).exists()))
}

/// Whether the mount shows the subvolume or directory that the line asks for.
fn is_same_part(line: &Entry, live: &Mounted) -> bool {
    let part = |name| options::value(&line.options, name);
    if let Some(path) = part("subvol").or(part("X-mount.subdir")) {
        live.root == Path::new("/").join(path)
    } else if let Some(id) = part("subvolid").filter(|id| *id != "0") {
        options::value(&live.options, "subvolid") == Some(id)
    } else {
        // A btrfs mounts its default subvolume, which may be any.
        live.fstype == "btrfs" || live.root == Path::new("/") || live.path == Path::new("/")
    }
}

fn find_device(device: &str, host: &Reader) -> Option<PathBuf> {
    let path = mount_table::device_path(device);
    if path.is_absolute() {
        return Some(path).filter(|path| path.exists());
    }
    // udev has no link for it, or none yet. `findfs` reads the disks themselves, as `mount` does.
    let (tag, value) = mount_table::tag(device)?;
    let found = host.query(Command::new("findfs").arg(format!("{tag}={value}"))).ok()?;
    if found.success() {
        Some(mount_table::device_path(String::from_utf8_lossy(&found.stdout).trim()))
    } else {
        None
    }
}

/// The kind of mount point that the line needs. It is an error if its source is not there.
pub fn check(line: &Entry, host: &Reader) -> Result<Kind> {
    let device = &line.device;
    let is_there = match mount_table::tag(device) {
        _ if !is_bind(line) && !names_a_device(line) => true,
        Some(_) => find_device(device, host).is_some(),
        None => host.files().exists(device)?,
    };
    if !is_there {
        return Err(Error::missing(format!(
            "there is no {device}, so nothing is mounted: correct its `device`, or require what makes it"
        )));
    }
    if !is_bind(line) {
        return Ok(Kind::Directory);
    }
    let source = std::fs::canonicalize(device).or_else(|_| host.files().resolve(device))?;
    if source.file_name().is_none() {
        return Ok(Kind::Directory);
    }
    Ok(match host.files().entry(source)? {
        Some(found) if found.kind != Kind::Directory => Kind::File,
        _ => Kind::Directory,
    })
}
