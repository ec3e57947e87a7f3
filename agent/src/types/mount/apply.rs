//! Runs `mount` and `umount`, and checks what they have done.

use std::path::Path;

use cm_system::command::Command;
use cm_system::fs::Kind;

use super::options;
use super::plan::Action;
use crate::error::{Error, Result};
use crate::host::{FileChange, ManagedFile, Reader, Shape, Writer};
use crate::mount_table::{Entry, Mounted, Mounts};

pub fn carry_out(action: &Action, path: &Path, host: &mut Writer) -> Result<()> {
    match action {
        Action::Unmount(count) => unmount(path, *count, host),
        Action::Mount { new, point } => mount(new, path, *point, host),
        Action::Replace { old, new, point } => {
            unmount(path, 1, host)?;
            let Err(error) = mount(new, path, *point, host) else { return Ok(()) };
            if mounted_at(path)?.is_some() {
                return Err(error);
            }
            Err(match old.as_ref().map(|old| mount(old, path, *point, host)) {
                Some(Ok(())) => error.context("the old line was mounted again"),
                _ => error.context("it is unmounted now"),
            })
        }
        Action::Remount { old, new, before } => {
            let options = options::for_remount(old.as_ref(), new, before);
            host.run_checked("mount", mount_command(new, path, &options))?;
            host.touched();
            let after = check_mounted(new, path)?;
            for name in
                old.iter().flat_map(|old| options::ignored_by_remount(old, new, before, &after))
            {
                host.messages.warn_of_resource(format!(
                    "a remount has not changed its `{name}`, which stays until it is mounted anew"
                ));
            }
            Ok(())
        }
    }
}

/// The change that makes a missing mount point. It is an error if something of another kind is
/// there.
pub fn mount_point(path: &Path, kind: Kind, host: &Reader) -> Result<Option<FileChange>> {
    let needs_directory = kind == Kind::Directory;
    match host.files().entry(path)? {
        Some(found) if (found.kind == Kind::Directory) == needs_directory => Ok(None),
        Some(found) => Err(Error::new(format!(
            "{} is a {}, but its `device` needs a {kind} to be mounted on",
            path.display(),
            found.kind
        ))),
        None => {
            let shape = if needs_directory { Shape::Directory } else { Shape::Present };
            host.files()
                .inspect(ManagedFile { parents: true, ..ManagedFile::new(path, shape) })?
                .diff()
        }
    }
}

fn mount(entry: &Entry, path: &Path, point: Kind, host: &mut Writer) -> Result<()> {
    let made = mount_point(path, point, host)?;
    if let Some(made) = &made {
        host.change_file(made)?;
    }
    let mounted = host.run_checked("mount", mount_command(entry, path, &entry.options));
    if mounted_at(path)?.is_some() {
        host.touched();
    } else if made.is_some() {
        // Programs would take the empty mount point for the file system, and fill the disk below.
        let removal =
            host.files().inspect(ManagedFile::absent(path)).and_then(|state| state.diff());
        if let Err(error) = removal.and_then(|it| it.map_or(Ok(()), |it| host.change_file(&it))) {
            host.messages.warn_of_resource(format!("its empty mount point stays: {error}"));
        }
    }
    mounted.and_then(|_| check_mounted(entry, path)).map(drop)
}

fn check_mounted(entry: &Entry, path: &Path) -> Result<Mounted> {
    // With `nofail`, mount says nothing of a device that is not there.
    let live = mounted_at(path)?.ok_or_else(|| {
        Error::new("mount succeeded, but nothing is mounted: is its `device` there?")
    })?;
    match options::drift(entry, &live).first() {
        None => Ok(live),
        Some(drift) => Err(Error::new(format!(
            "mount succeeded, but `{}` is not in force: correct its `options`",
            drift.option
        ))),
    }
}

fn unmount(path: &Path, count: usize, host: &mut Writer) -> Result<()> {
    for _ in 0..count {
        // Among shared mounts, one `umount` can take away several.
        if mounted_at(path)?.is_some() {
            host.run_checked("umount", Command::new("umount").arg(path))?;
            host.touched();
        }
    }
    match mounted_at(path)? {
        None => Ok(()),
        Some(_) => Err(Error::new("umount succeeded, but it is still mounted")),
    }
}

fn mounted_at(path: &Path) -> Result<Option<Mounted>> {
    Ok(Mounts::read()?.at(path).pop().cloned())
}

fn mount_command(entry: &Entry, path: &Path, options: &str) -> Command {
    Command::new("mount")
        .args(["--types", &entry.fstype, "--options", options, "--source", &entry.device])
        .arg("--target")
        .arg(path)
}
