//! `mount`: a line of /etc/fstab, and the kernel's mount.
//!
//! Invariant: `mount` is told everything on its command line, and the line is written only once
//! that has worked. Nothing is ever unmounted lazily or by force.

mod plan;

use std::path::{Path, PathBuf};

use cm_catalog::types::Mount;
use cm_system::command::Command;

use self::plan::{Action, MountChange, State};
use crate::engine::{Applied, Converge, Declared};
use crate::host::{Error, Foresight, ManagedFile, Reader, Result, Shape, Writer};
use crate::mount_table::{self, Entry};

const FSTAB: &str = "/etc/fstab";

impl Converge for Mount {
    type State = State;
    type Change = MountChange;

    const REFRESHES: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<State> {
        let mut state = State::new(host.text_file(FSTAB)?, mounted_at(it.title)?, it.title);
        let devices = [self.device.as_deref(), state.listed.first().map(|entry| &*entry.device)];
        let live = state.live.as_ref().map(|entry| &*entry.device);
        state.devices = devices
            .into_iter()
            .chain([live])
            .flatten()
            .map(|it| (it.to_owned(), mount_table::device_path(it)))
            .collect();
        Ok(state)
    }

    fn diff(&self, it: &Declared, state: State) -> Result<Option<MountChange>> {
        MountChange::between(state, self, it.title, it.refresh.is_some())
    }

    fn apply(&self, it: &Declared, change: &MountChange, host: &mut Writer) -> Result<Applied> {
        for action in &change.actions {
            match action {
                Action::Unmount => unmount(it.title, host)?,
                Action::Mount(entry) => mount(entry, host)?,
                Action::Remount(entry) => {
                    host.run_checked(
                        "mount",
                        mount_command(entry, &format!("remount,{}", entry.options)),
                    )?;
                }
            }
            host.touched();
        }
        if let Some(fstab) = &change.fstab {
            // systemd makes its mount units from this file.
            host.owe_systemd_reload()?;
            host.change_file(fstab)?;
        }
        Ok(Applied::Done)
    }

    fn foresee(&self, it: &Declared, change: &MountChange, future: &mut Foresight) {
        change.fstab.iter().for_each(|fstab| future.change_file(fstab));
        if change.actions.iter().any(|action| matches!(action, Action::Mount(_))) {
            if let Ok(Some(point)) = mount_point(it.title, future) {
                future.change_file(&point);
            }
            // Nobody knows what the file system holds.
            future.anything();
        }
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![FSTAB.into(), title.into()]
    }
}

/// The topmost mount at a path.
fn mounted_at(path: &str) -> Result<Option<Entry>> {
    let table = cm_system::fs::read(mount_table::MOUNTED)?.unwrap_or_default();
    let mut mounts = mount_table::parse(&String::from_utf8_lossy(&table));
    // An automount point is only the promise of a mount.
    mounts.retain(|mount| mount.fstype != "autofs");
    let find = |path: &Path| mounts.iter().rfind(|mount| Path::new(&mount.path) == path).cloned();
    // Resolving links comes second, as it hangs on a mount whose server is away.
    Ok(find(Path::new(path)).or_else(|| find(&std::fs::canonicalize(path).ok()?)))
}

/// Also refuses a path that leads through a link which another user controls.
fn mount_point(path: &str, host: &Reader) -> Result<Option<crate::host::FileChange>> {
    let path = host.resolve(path)?;
    if host.entry(&path)?.is_some() {
        return Ok(None);
    }
    host.inspect(ManagedFile { parents: true, ..ManagedFile::new(path, Shape::Directory) })?.diff()
}

fn mount(entry: &Entry, host: &mut Writer) -> Result<()> {
    if let Some(point) = mount_point(&entry.path, host)? {
        host.change_file(&point)?;
    }
    host.run_checked("mount", mount_command(entry, &entry.options))?;
    // With `nofail`, mount says nothing of a device that is not there.
    match mounted_at(&entry.path)? {
        Some(_) => Ok(()),
        None => Err(Error::new("mount succeeded, but nothing is mounted: is its `device` there?")),
    }
}

fn unmount(path: &str, host: &mut Writer) -> Result<()> {
    // Mounts may be stacked.
    for _ in 0..16 {
        host.resolve(path)?;
        host.run_checked("umount", Command::new("umount").arg(path))?;
        if mounted_at(path)?.is_none() {
            return Ok(());
        }
    }
    Err(Error::new("umount succeeded, but it is still mounted"))
}

fn mount_command(entry: &Entry, options: &str) -> Command {
    let Entry { device, path, fstype, .. } = entry;
    Command::new("mount").args([
        "--types",
        fstype,
        "--options",
        options,
        "--source",
        device,
        "--target",
        path,
    ])
}
