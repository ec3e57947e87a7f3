//! `mount`: a line of /etc/fstab, and the kernel's mount.
//!
//! Invariant: `mount` is told everything on its command line, and the line is written only once
//! that has worked. Nothing is ever unmounted lazily or by force, and no mount is ever covered.

mod apply;
mod busy;
mod fstab;
mod options;
mod plan;
mod source;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cm_catalog::types::{Mount, MountEnsure, ResourceType};
use cm_system::fs::Kind;

use self::fstab::{Listed, Row};
use self::plan::{Action, Live, MountChange, State};
use self::source::SourceMatch;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::Result;
use crate::host::{Reader, SimulatedHost, Writer};
use crate::mount_table::{Entry, Mounted, Mounts};

const FSTAB: &str = "/etc/fstab";

/// The paths that a noop run would have unmounted by now.
#[derive(Default)]
struct Unmounted(RefCell<HashSet<PathBuf>>);

impl Converge for Mount {
    /// The state is `None` if the resource is to be left alone.
    type State = Option<State>;
    type Change = MountChange;

    const REFRESHES: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Option<State>> {
        let unmounted = host.kept::<Unmounted>();
        let mounts = host.cached(|| Ok(Mounts::read()?))?;
        let mounts = mounts.without(|mount| unmounted.0.borrow().contains(&mount.path));
        let title = Path::new(it.title);
        let path = real_path(title, &mounts);
        let ensure = self.ensure.unwrap_or(MountEnsure::Present);
        if path != title && ensure != MountEnsure::Present {
            // This refuses a path that leads through a link which another user controls.
            host.files().resolve(title)?;
        }

        let fstab = host.shared_files().open(FSTAB)?;
        let listed = Listed::find(&fstab.lines(), title, &path, |other| real_path(other, &mounts));
        let is_only_a_line = ensure == MountEnsure::Present;
        if is_only_a_line
            && self.only_existing == Some(true)
            && listed.row().is_none()
            && !mounts.lists(&path)
        {
            return Ok(None);
        }
        let may_remount = ensure == MountEnsure::Mounted
            || is_only_a_line && self.remount_on_change == Some(true);
        let declared = Row::declared(self, it.title, listed.row());
        let wanted = if self.is_absent() { None } else { Some(declared.clone()?) };
        let (old, new) = (listed.row().map(|row| &row.entry), declared.ok().map(|row| row.entry));
        let stack = if is_only_a_line && !may_remount { Vec::new() } else { mounts.at(&path) };
        let live = stack.last().map(|&mount| {
            let compare = |line: &Entry| source::compare(line, mount, &mounts, host);
            // Without a `device`, a resource that unmounts means whatever is there.
            let is_named = self.device.is_some() || may_remount;
            let to_declared = if is_named { new.as_ref().map(compare) } else { None };
            Live {
                to_declared,
                to_listed: if old == new.as_ref() { to_declared } else { old.map(compare) },
                has_declared_type: new
                    .as_ref()
                    .is_none_or(|new| options::is_bind(new) || source::is_same_type(new, mount)),
                mount: mount.clone(),
                depth: stack.len(),
            }
        });

        let mut point = Ok(Kind::Directory);
        if let Some(new) = new.as_ref()
            && !self.is_absent()
        {
            let is_same = live.as_ref().is_some_and(|it| it.to_declared == Some(SourceMatch::Same));
            if ensure != MountEnsure::Mounted {
                warn_of_missing_device(old, new, host);
            }
            if ensure == MountEnsure::Mounted && !is_same
                || may_remount && self.remounts == Some(false)
            {
                point = source::check(new, host)
                    .and_then(|kind| apply::mount_point(&path, kind, host).map(|_| kind));
            }
            if let Some(live) = live.as_ref()
                && ensure == MountEnsure::Mounted
            {
                warn_of_differences(old, new, live, host);
            }
        }
        let is_covered = live.is_none() && mounts.lists(&path);
        let cover = mounts.holding(&path).filter(|cover| is_covered && cover.path != path);
        let (covered_by, below) = (cover.map(|it| it.path.clone()), mounts.below(&path));
        Ok(Some(State { fstab, listed, wanted, path, live, covered_by, below, point }))
    }

    fn diff(&self, it: &Declared, state: Option<State>) -> Result<Option<MountChange>> {
        let Some(state) = state else { return Ok(None) };
        MountChange::between(state, self, it.refresh.is_some())
    }

    fn apply(&self, _: &Declared, change: &MountChange, host: &mut Writer) -> Result<Applied> {
        if let Some(action) = &change.action {
            apply::carry_out(action, &change.path, host)?;
        }
        if let Some(fstab) = &change.fstab {
            // systemd makes its mount units from this file.
            host.owe_systemd_reload()?;
            host.edit_file(fstab)?;
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &MountChange, host: &mut SimulatedHost) {
        change.fstab.iter().for_each(|fstab| host.edit_file(fstab));
        // This is only a warning, since a service that the run stops first may be that process.
        if matches!(change.action, Some(Action::Unmount(_) | Action::Replace { .. }))
            && let Some(process) = busy::process_using(&change.path)
        {
            host.messages.warn_of_resource(format!(
                "it cannot be unmounted for as long as process {process} uses it"
            ));
        }
        match &change.action {
            Some(Action::Mount { point, .. } | Action::Replace { point, .. }) => {
                if let Ok(Some(point)) = apply::mount_point(&change.path, *point, host) {
                    host.change_file(&point);
                }
                // Nobody knows what the file system holds.
                host.anything();
            }
            Some(Action::Unmount(_)) => {
                host.kept::<Unmounted>().0.borrow_mut().insert(change.path.clone());
            }
            Some(Action::Remount { .. }) | None => {}
        }
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        vec![FSTAB.into(), title.into()]
    }
}

/// Where a path leads, whether or not its last parts exist.
fn real_path(path: &Path, mounts: &Mounts) -> PathBuf {
    // The table comes first, since looking at a mount hangs while its server is away.
    let real = |above: &Path| {
        if mounts.lists(above) { Some(above.to_owned()) } else { above.canonicalize().ok() }
    };
    let found =
        path.ancestors().find_map(|above| Some((real(above)?, path.strip_prefix(above).ok()?)));
    found.map_or(path.to_owned(), |(real, rest)| real.iter().chain(rest).collect())
}

/// A line that is only written down has not been tried, and the next boot will depend on it.
fn warn_of_missing_device(old: Option<&Entry>, new: &Entry, host: &Reader) {
    let may_fail =
        ["noauto", "nofail", "x-systemd.automount"].iter().any(|it| options::has(new, it));
    if old != Some(new)
        && !may_fail
        && !host.simulation().is_uncertain()
        && source::check(new, host).is_err_and(|error| error.is_missing())
    {
        host.messages.warn_of_resource(
            "its `device` is not there, which would stop the next boot: add `nofail` to its options"
                .into(),
        );
    }
}

/// Warns of what cm will not change by itself in a mount whose line needs no change.
fn warn_of_differences(old: Option<&Entry>, new: &Entry, live: &Live, host: &Reader) {
    let Mounted { device, fstype, .. } = &live.mount;
    match live.to_declared {
        // FUSE helpers show whatever name they like.
        Some(SourceMatch::Unknown)
            if !fstype.starts_with("fuse") && old.is_none_or(|old| old.device == new.device) =>
        {
            host.messages.warn_of_resource(format!(
                "{device} is mounted there, which may not be its `device`"
            ));
        }
        Some(SourceMatch::Same) if old == Some(new) => {
            for flag in options::undeclared_restrictions(new, &live.mount) {
                let opposite = flag.trim_start_matches("no");
                host.messages.warn_of_resource(format!(
                    "it is mounted `{flag}`, which its options lack: give `{flag}` or `{opposite}`"
                ));
            }
        }
        _ => {}
    }
}
