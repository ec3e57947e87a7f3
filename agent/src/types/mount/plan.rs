//! Decides what has to happen to one mount. Nothing here touches the host.

use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Mount, MountEnsure};
use cm_system::fs::Kind;

use super::fstab::{Listed, Row};
use super::options;
use super::source::SourceMatch;
use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::error::{Error, Result};
use crate::host::{FileEdit, SharedFile};
use crate::mount_table::{Entry, Mounted};

pub struct State {
    pub fstab: SharedFile,
    pub listed: Listed,
    /// The declared line. `None` if there is to be none.
    pub wanted: Option<Row>,
    /// The mount point, with its links resolved.
    pub path: PathBuf,
    pub live: Option<Live>,
    /// The path of a mount that covers what is mounted at the mount point.
    pub covered_by: Option<PathBuf>,
    /// The mounts inside the mount point.
    pub below: Vec<PathBuf>,
    /// What kind of mount point the declared source needs, or why it cannot be mounted. It is only
    /// looked at if it may have to be mounted.
    pub point: Result<Kind>,
}

/// The mount that can be seen at the path.
pub struct Live {
    pub mount: Mounted,
    /// How many mounts are stacked there, with this one.
    pub depth: usize,
    /// How the mount relates to the declared file system, and to that of the old line.
    pub to_declared: Option<SourceMatch>,
    pub to_listed: Option<SourceMatch>,
    pub has_declared_type: bool,
}

pub enum Action {
    /// Takes away this many stacked mounts.
    Unmount(usize),
    Mount {
        new: Entry,
        point: Kind,
    },
    /// Unmounts and mounts. If that fails, `old` is mounted again.
    Replace {
        old: Option<Entry>,
        new: Entry,
        point: Kind,
    },
    Remount {
        old: Option<Entry>,
        new: Entry,
        before: Box<Mounted>,
    },
}

pub struct MountChange {
    pub path: PathBuf,
    pub action: Option<Action>,
    pub fstab: Option<FileEdit>,
    description: Description,
}

impl Change for MountChange {
    fn describe(&self) -> Description {
        self.description.clone()
    }
}

impl MountChange {
    pub fn between(state: State, mount: &Mount, refreshed: bool) -> Result<Option<Self>> {
        let action = match (mount.ensure, &state.wanted) {
            (Some(MountEnsure::Absent | MountEnsure::Unmounted), _) => state.unmount()?,
            (Some(MountEnsure::Mounted), Some(new)) => state.mount(mount, &new.entry, refreshed)?,
            (_, Some(new)) if state.has_news_for_its_mount(&new.entry, refreshed) => {
                state.mount(mount, &new.entry, refreshed)?
            }
            _ => None,
        };
        let plan = state.listed.plan(&state.fstab.lines(), state.wanted.as_ref());
        let (sign, mut steps, fstab) = match plan {
            Some(plan) => (plan.sign, plan.steps, Some(state.fstab.edit(plan.edit))),
            None if action.is_none() => return Ok(None),
            None if state.wanted.is_none() => (Sign::Remove, Vec::new(), None),
            None => (Sign::Update, Vec::new(), None),
        };
        let is_bind = state.listed.row().is_some_and(|old| options::is_bind(&old.entry));
        let unmount = match &state.live {
            Some(live) if is_in_memory(&live.mount) && !is_bind => {
                Step::action("unmount").note("its files are lost")
            }
            _ => Step::action("unmount"),
        };
        steps.extend(match &action {
            None => vec![],
            Some(Action::Unmount(1)) => vec![unmount],
            Some(Action::Unmount(count)) => {
                vec![Step::action("unmount").note(format!("{count} stacked mounts"))]
            }
            Some(Action::Mount { .. }) => vec![Step::action("mount")],
            Some(Action::Replace { .. }) => vec![unmount, Step::action("mount")],
            Some(Action::Remount { .. }) => vec![Step::action("remount")],
        });
        let diff = fstab.as_ref().and_then(|fstab| fstab.diff.clone());
        let description = Description::new(sign, steps).with_diff(diff);
        Ok(Some(Self { path: state.path, action, fstab, description }))
    }
}

impl State {
    /// Whether a resource that is only a line has to remount. Its mount is only looked at if it has
    /// `remount_on_change`, and another file system that is there is left alone.
    fn has_news_for_its_mount(&self, new: &Entry, refreshed: bool) -> bool {
        let old = self.listed.row().map(|old| &old.entry);
        let is_own = match self.live.as_ref().and_then(|live| live.to_declared) {
            Some(SourceMatch::Same) => true,
            Some(SourceMatch::Unknown) => old.is_none_or(|old| old.device == new.device),
            _ => false,
        };
        is_own && (refreshed || old != Some(new))
    }

    fn unmount(&self) -> Result<Option<Action>> {
        self.check_uncovered()?;
        let Some(live) = &self.live else { return Ok(None) };
        if live.to_declared == Some(SourceMatch::Other)
            && live.to_listed.is_none_or(|it| it == SourceMatch::Other)
        {
            return Err(another_is_there(&live.mount));
        }
        self.check_nothing_below("it cannot be unmounted while it holds")?;
        Ok(Some(Action::Unmount(live.depth)))
    }

    fn mount(&self, mount: &Mount, new: &Entry, refreshed: bool) -> Result<Option<Action>> {
        self.check_uncovered()?;
        let Some(live) = &self.live else {
            // A recursive bind of a directory onto itself brings the mounts inside it along.
            if !(options::has(new, "rbind") && self.path == Path::new(&new.device)) {
                self.check_nothing_below("it would hide")?;
            }
            return Ok(Some(Action::Mount { new: new.clone(), point: self.point.clone()? }));
        };
        let old = self.listed.row().map(|old| &old.entry);
        let is_other = match live.to_declared {
            Some(SourceMatch::Stale) => return self.replace(live, new),
            Some(SourceMatch::Unknown) => old.is_some_and(|old| old.device != new.device),
            source_match => source_match == Some(SourceMatch::Other),
        };
        if is_other {
            // Only what fstab described is cm's to unmount.
            return match live.to_listed {
                None | Some(SourceMatch::Other) => Err(another_is_there(&live.mount)),
                Some(_) => self.replace(live, new),
            };
        }
        if !live.has_declared_type && old.is_none_or(|old| old.fstype != new.fstype) {
            return Err(Error::new(format!(
                "its file system is of type {}, so this `fstype` would fail at the next boot",
                live.mount.fstype
            )));
        }

        let in_place = mount.remounts != Some(false);
        let is_line_changed = match old {
            Some(old) => options::for_the_kernel(old) != options::for_the_kernel(new),
            None => in_place && !options::for_the_kernel(new).is_empty(),
        };
        let drift = options::drift(new, &live.mount);
        if !is_line_changed && !refreshed && drift.is_empty() {
            return Ok(None);
        }
        if options::is_read_only_underneath(&live.mount) && drift.iter().any(|it| it.option == "rw")
        {
            return Err(Error::new(
                "its file system has been made read-only, as the kernel does after an error: see \
                 `dmesg`, check it, and remount it by hand",
            ));
        }
        // Only a change in the catalog is reason enough to lose what a file system in memory holds.
        let must_stay = is_in_memory(&live.mount) && !is_line_changed && !refreshed;
        if !in_place && !must_stay {
            return self.replace(live, new);
        }
        if let Some(fixed) = drift.iter().find(|drift| !drift.can_remount) {
            let remedy = match must_stay {
                true => "unmount it, which deletes its files",
                false => "give `remounts: false` to have it unmounted first",
            };
            return Err(Error::new(format!(
                "it is mounted with another `{}`, which a remount cannot change: {remedy}, or give \
                 `ensure: present` to wait for the next boot",
                fixed.option
            )));
        }
        let before = Box::new(live.mount.clone());
        Ok(Some(Action::Remount { old: old.cloned(), new: new.clone(), before }))
    }

    fn replace(&self, live: &Live, new: &Entry) -> Result<Option<Action>> {
        self.check_nothing_below("it cannot be mounted anew while it holds")?;
        if live.depth > 1 {
            return Err(Error::new(
                "it cannot be mounted anew, as it covers another mount at the same path: unmount both",
            ));
        }
        let old = self.listed.row().map(|old| old.entry.clone());
        Ok(Some(Action::Replace { old, new: new.clone(), point: self.point.clone()? }))
    }

    fn check_uncovered(&self) -> Result<()> {
        let Some(cover) = &self.covered_by else { return Ok(()) };
        Err(Error::new(format!(
            "it is mounted, but hidden by the mount at {}: unmount both, outermost first",
            cover.display()
        )))
    }

    fn check_nothing_below(&self, problem: &str) -> Result<()> {
        let Some(first) = self.below.first() else { return Ok(()) };
        Err(Error::new(format!("{problem} the mount at {}: unmount that first", first.display())))
    }
}

/// Whether unmounting deletes its files. A bind of a part of it leaves them where they are.
fn is_in_memory(live: &Mounted) -> bool {
    ["tmpfs", "ramfs"].contains(&&*live.fstype) && live.root.parent().is_none()
}

fn another_is_there(live: &Mounted) -> Error {
    let Mounted { device, fstype, root, .. } = live;
    let part =
        if root.parent().is_some() { format!("{} of ", root.display()) } else { String::new() };
    Error::new(format!(
        "another file system is mounted there, {part}{device} of type {fstype}: unmount it first"
    ))
}
