//! Decides what has to happen to one mount. Nothing here touches the host.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_catalog::types::{Mount, MountEnsure};

use crate::engine::{Change, Description, Sign};
use crate::host::{Error, FileChange, Result, TextFile};
use crate::mount_table::Entry;
use crate::types::entries::{self, differing};

/// The kernel lists each of these while it holds, under just this name.
const RESTRICTIONS: [&str; 4] = ["ro", "nodev", "noexec", "nosuid"];
/// Options that say when to mount, and not how.
const FOR_BOOT: [&str; 5] = ["_netdev", "auto", "defaults", "noauto", "nofail"];

pub struct State {
    fstab: TextFile,
    lines: Vec<usize>,
    pub listed: Vec<Entry>,
    pub live: Option<Entry>,
    /// What each spelling of a device stands for.
    pub devices: HashMap<String, PathBuf>,
}

impl State {
    pub fn new(fstab: TextFile, live: Option<Entry>, path: &str) -> Self {
        let (lines, listed) = entries::find(fstab.bytes(), |line| {
            Entry::parse(line).filter(|entry| Path::new(&entry.path) == Path::new(path))
        });
        Self { fstab, lines, listed, live, devices: HashMap::new() }
    }

    /// Whether the mount that is there is another file system than `wanted`, as far as can be told.
    fn is_other(&self, live: &Entry, wanted: &Entry) -> bool {
        let device = |entry: &Entry| self.devices.get(&entry.device);
        let is_disk =
            |entry| device(entry).is_some_and(|it| it.starts_with("/dev") && it != "/dev/root");
        let is_bind = options(wanted).any(|option| option == "bind" || option == "rbind");
        // `nfs` mounts as `nfs4`, and FUSE helpers under names of their own.
        let same_type = matches!(&*wanted.fstype, "auto" | "none")
            || live.fstype.starts_with("fuse")
            || wanted
                .fstype
                .split(',')
                .any(|it| live.fstype.starts_with(it) || it.starts_with(&live.fstype));
        let listed_another = self.listed.first().is_some_and(|old| device(old) != device(wanted));
        if is_bind {
            listed_another
        } else if is_disk(live) && is_disk(wanted) && live.fstype != "btrfs" {
            device(live) != device(wanted)
        } else {
            // The device of a tmpfs is only a label, and unmounting would lose its files.
            !same_type || listed_another && device(live) != device(wanted) && live.fstype != "tmpfs"
        }
    }
}

pub enum Action {
    Unmount,
    Mount(Entry),
    Remount(Entry),
}

pub struct MountChange {
    pub actions: Vec<Action>,
    pub fstab: Option<FileChange>,
    description: Description,
}

impl Change for MountChange {
    fn describe(&self) -> Description {
        self.description.clone()
    }
}

impl MountChange {
    pub fn between(
        state: State,
        mount: &Mount,
        path: &str,
        refreshed: bool,
    ) -> Result<Option<Self>> {
        let ensure = mount.ensure.unwrap_or(MountEnsure::Present);
        let old = state.listed.first();
        let new =
            (ensure != MountEnsure::Absent).then(|| declared(mount, path, old)).transpose()?;
        let (sign, mut steps) = match (old, &new) {
            (None, None) => (Sign::Remove, Vec::new()),
            (Some(_), None) => (Sign::Remove, vec![Step::action("remove from fstab")]),
            (None, Some(_)) => (Sign::Create, vec![Step::action("add to fstab")]),
            (Some(old), Some(new)) => {
                let steps = [
                    differing("device", &old.device, &new.device),
                    differing("fstype", &old.fstype, &new.fstype),
                    // The old ones may hold a password that the catalog no longer has.
                    (old.options != new.options).then(|| Step::set("options", &new.options)),
                    differing("dump", old.dump, new.dump),
                    differing("pass", old.pass, new.pass),
                    entries::duplicates(&state.listed),
                ];
                (Sign::Update, steps.into_iter().flatten().collect())
            }
        };
        let text =
            entries::splice(state.fstab.bytes(), &state.lines, new.as_ref().map(Entry::to_string));
        let fstab = if steps.is_empty() { None } else { state.fstab.rewrite(text, 0o644)? };

        let actions = match (ensure, &state.live, new) {
            (MountEnsure::Absent | MountEnsure::Unmounted, Some(_), _) => vec![Action::Unmount],
            (MountEnsure::Mounted, None, Some(new)) => vec![Action::Mount(new)],
            (MountEnsure::Mounted, Some(live), Some(new)) => {
                adjust(&state, mount, live, new, refreshed)?
            }
            _ => Vec::new(),
        };
        steps.extend(actions.iter().map(|action| match action {
            Action::Unmount => Step::action("unmount"),
            Action::Mount(_) => Step::action("mount"),
            Action::Remount(_) => Step::action("remount"),
        }));
        if steps.is_empty() {
            return Ok(None);
        }
        let diff = fstab.as_ref().and_then(|fstab| fstab.describe().diff);
        Ok(Some(Self {
            actions,
            fstab,
            description: Description::new(sign, steps).with_diff(diff),
        }))
    }
}

/// What makes the `live` mount the declared one.
fn adjust(
    state: &State,
    mount: &Mount,
    live: &Entry,
    new: Entry,
    refreshed: bool,
) -> Result<Vec<Action>> {
    let (old, in_place) = (state.listed.first(), mount.remounts != Some(false));
    if state.is_other(live, &new) {
        // Only what fstab described is cm's to unmount.
        if old.is_none_or(|old| (&old.device, &old.fstype) == (&new.device, &new.fstype)) {
            return Err(Error::new(format!(
                "another file system is mounted there, {} of type {}: unmount it first",
                live.device, live.fstype
            )));
        }
        return Ok(vec![Action::Unmount, Action::Mount(new)]);
    }
    let changed = match old {
        Some(old) => kernel_options(old) != kernel_options(&new),
        None => in_place && !kernel_options(&new).is_empty(),
    };
    let holds = |entry: &Entry, flag: &str| {
        let opposite = flag.strip_prefix("no").unwrap_or("rw");
        options(entry).rfind(|option| *option == flag || *option == opposite) == Some(flag)
    };
    let drifted = RESTRICTIONS.iter().any(|flag| holds(&new, flag) && !holds(live, flag));
    Ok(match (changed || drifted || refreshed, in_place) {
        (false, _) => Vec::new(),
        (true, true) => vec![Action::Remount(new)],
        (true, false) => vec![Action::Unmount, Action::Mount(new)],
    })
}

fn options(entry: &Entry) -> impl DoubleEndedIterator<Item = &str> {
    entry.options.split(',')
}

fn kernel_options(entry: &Entry) -> BTreeSet<&str> {
    options(entry)
        .filter(|option| !FOR_BOOT.contains(option) && !option.starts_with("x-"))
        .collect()
}

/// The declared line, with what is not declared taken from `old`.
fn declared(mount: &Mount, path: &str, old: Option<&Entry>) -> Result<Entry> {
    let needed = |name: &str, given: Option<&str>, kept: Option<&String>| {
        let missing =
            || Error::new(format!("/etc/fstab has no line for it, so it needs a `{name}`"));
        given.map(String::from).or(kept.cloned()).ok_or_else(missing)
    };
    let mut options: Vec<&str> = match &mount.options {
        Some(given) => {
            given.iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty()).collect()
        }
        None => old
            .into_iter()
            .flat_map(options)
            .filter(|it| mount.atboot != Some(true) || *it != "noauto")
            .collect(),
    };
    if mount.atboot == Some(false) && !options.contains(&"noauto") {
        options.push("noauto");
    }
    Ok(Entry {
        device: needed("device", mount.device.as_deref(), old.map(|old| &old.device))?,
        path: path.into(),
        fstype: needed("fstype", mount.fstype.as_deref(), old.map(|old| &old.fstype))?,
        options: if options.is_empty() { "defaults".into() } else { options.join(",") },
        dump: mount.dump.or(old.map(|old| old.dump)).unwrap_or(0),
        pass: mount.pass.or(old.map(|old| old.pass)).unwrap_or(0),
    })
}
