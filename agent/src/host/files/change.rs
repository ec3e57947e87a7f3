//! Decides, from what was observed, what has to happen to one path. Nothing here touches the host.

use std::path::Path;

use cm_catalog::attribute::Mode;
use cm_catalog::report::Step;
use cm_system::fs::{Kind, Permissions};
use nix::unistd::{getegid, geteuid};

use super::inspect::NewContent;
use super::preview::Preview;
use super::{Entry, FileState, ManagedFile, Shape};
use crate::change::{Description, Sign};
use crate::error::{Error, Result};
use crate::host::SimulatedHost;
use crate::host::entry::Place;

const SET_IDS: u32 = 0o6000;

pub struct FileChange {
    pub(super) file: ManagedFile,
    pub(super) found: Option<Entry>,
    pub(super) action: Action,
    /// What the entry ends up with. `None` is left to the system.
    pub(super) permissions: Permissions,
    pub(super) content: Option<NewContent>,
    description: Description,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Remove,
    /// Puts a new entry in the place of whatever is there.
    Make(Kind),
    SetPermissions,
}

impl FileChange {
    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether what is at the path goes, and nothing takes its place.
    pub fn is_removal(&self) -> bool {
        self.action == Action::Remove
    }
}

impl FileState {
    pub fn diff(self) -> Result<Option<FileChange>> {
        let Some(action) = self.action()? else { return Ok(None) };
        let (permissions, steps) = (self.permissions(action), self.steps(action));
        if steps.is_empty() {
            return Ok(None);
        }
        let sign = match (action, &self.found) {
            (Action::Remove, _) => Sign::Remove,
            (_, None) => Sign::Create,
            (_, Some(_)) => Sign::Update,
        };
        let diff = match self.new_content.as_ref().map(|content| &content.preview) {
            Some(Preview::Diff(diff)) if !diff.is_empty() => Some(diff.clone()),
            _ => None,
        };
        Ok(Some(FileChange {
            description: Description::new(sign, steps).with_diff(diff),
            file: self.file,
            found: self.found,
            action,
            permissions,
            content: self.new_content,
        }))
    }

    /// Whether [`FileState::diff`] would find nothing to do.
    pub fn is_in_sync(&self) -> bool {
        self.action().is_ok_and(|action| action.is_none_or(|action| self.steps(action).is_empty()))
    }

    /// Whether an entry is there, and stays with its kind and content.
    pub fn keeps_entry(&self) -> bool {
        self.found.is_some() && matches!(self.action(), Ok(None | Some(Action::SetPermissions)))
    }

    fn steps(&self, action: Action) -> Vec<Step> {
        let mut steps = Vec::from_iter(self.main_step(action));
        if action != Action::Remove {
            steps.extend(self.permission_steps(self.kept(action), self.permissions(action)));
        }
        steps
    }

    fn action(&self) -> Result<Option<Action>> {
        let wanted = match &self.file.shape {
            Shape::Absent => None,
            Shape::Present => Some(self.found.as_ref().map_or(Kind::File, |found| found.kind)),
            Shape::File(_) => Some(Kind::File),
            Shape::Directory => Some(Kind::Directory),
            Shape::Link(_) => Some(Kind::Link),
        };
        let Some(found) = &self.found else { return Ok(wanted.map(Action::Make)) };
        let Some(wanted) = wanted else {
            return self.check_removable(found).map(|()| Some(Action::Remove));
        };
        if found.kind != wanted {
            if !self.file.replace {
                return Ok(None);
            }
            return self.check_removable(found).map(|()| Some(Action::Make(wanted)));
        }
        let is_stale = match &self.file.shape {
            Shape::Link(target) => self.file.replace && found.target.as_ref() != Some(target),
            _ => self.new_content.is_some(),
        };
        // A file that may be somebody else's cannot be changed in place, but it can be replaced.
        let must_copy = found.planted
            && self.file.replace
            && self.file.body().is_some()
            && !self
                .permission_steps(Some(found), self.permissions(Action::SetPermissions))
                .is_empty();
        Ok(Some(if is_stale || must_copy { Action::Make(wanted) } else { Action::SetPermissions }))
    }

    fn check_removable(&self, found: &Entry) -> Result<()> {
        let (what, or) = match (found.kind, &self.file.shape) {
            _ if self.file.force => return Ok(()),
            (Kind::Directory, _) if self.occupied => ("a directory that is not empty", ""),
            (Kind::Special, shape) if *shape != Shape::Absent => ("a device, socket or pipe", ""),
            // Such a link usually leads to the data, moved to another disk.
            (Kind::Link, Shape::Directory) if !self.file.replace_link => {
                ("a link", ", or `links: follow` to go through it")
            }
            _ => return Ok(()),
        };
        let path = self.file.path.display();
        Err(Error::new(format!("{path} is {what}: give `force: true` to remove it{or}")))
    }

    /// The entry whose owner and mode carry over where none is declared.
    fn kept(&self, action: Action) -> Option<&Entry> {
        self.found.as_ref().filter(|found| match action {
            Action::Make(kind) => kind == found.kind && !found.planted,
            _ => true,
        })
    }

    fn permissions(&self, action: Action) -> Permissions {
        let kept = self.kept(action);
        let kind = match action {
            Action::Make(kind) => kind,
            _ => kept.map_or(Kind::File, |kept| kept.kind),
        };
        let is_directory = kind == Kind::Directory;
        let ids =
            Permissions { uid: kept.map(|it| it.uid), gid: kept.map(|it| it.gid), mode: None };
        let ids = self.ids.or(ids);
        let start = match kept {
            // Like chown, cm makes sure that a program does not stay setuid for a new owner unless
            // that is declared.
            Some(kept)
                if !is_directory && (ids.uid, ids.gid) != (Some(kept.uid), Some(kept.gid)) =>
            {
                Some(kept.mode & !SET_IDS)
            }
            Some(kept) => Some(kept.mode),
            None if is_directory => self.file.new_mode,
            None if self.file.secret && self.file.body().is_some() => {
                Some(self.file.new_mode.unwrap_or(0o600))
            }
            None => Some(self.file.new_mode.unwrap_or(0o644)),
        };
        let mode = match &self.file.mode {
            _ if kind == Kind::Link => None,
            // As in Puppet, whoever may read a directory may also search it.
            Some(Mode::Octal(bits)) if is_directory => Some(bits | (bits & 0o444) >> 2),
            Some(mode) => Some(mode.resolve(start.unwrap_or(0o755), is_directory)),
            None => start,
        };
        Permissions { mode, ..ids }
    }

    fn main_step(&self, action: Action) -> Option<Step> {
        let found = self.found.as_ref();
        let step = match (action, &self.file.shape, found.map(|found| found.kind)) {
            (Action::SetPermissions, ..) => return None,
            (Action::Remove, _, Some(Kind::Directory)) => Step::action("remove directory"),
            (Action::Remove, ..) => Step::action("remove"),
            (_, Shape::Link(to), Some(Kind::Link)) => {
                Step::update("target", found?.target.as_ref()?.display(), to.display())
            }
            (_, Shape::Link(to), None) => Step::set("link to", to.display()),
            (_, Shape::Link(to), Some(old)) => {
                Step::set(format!("replace {old} with link to"), to.display())
            }
            (Action::Make(Kind::Directory), _, None) => Step::action("create directory"),
            (Action::Make(_), _, None) => Step::action("create"),
            (Action::Make(new), _, Some(old)) if new != old => {
                Step::action(format!("replace {old} with {new}"))
            }
            (Action::Make(_), ..) if self.new_content.is_none() => Step::action("break hard link"),
            (Action::Make(_), ..) => Step::action("content"),
        };
        Some(match self.new_content.as_ref().map(|content| &content.preview) {
            _ if self.forced_out == 1 => step.note("deletes the 1 entry in it"),
            _ if self.forced_out > 1 => {
                step.note(format!("deletes the {} entries in it", self.forced_out))
            }
            Some(Preview::Withheld(why)) => step.note(*why),
            _ => step,
        })
    }

    fn permission_steps(&self, kept: Option<&Entry>, to: Permissions) -> Vec<Step> {
        let mut steps = Vec::new();
        let accounts = [
            ("owner", &self.file.owner, &self.old_owner),
            ("group", &self.file.group, &self.old_group),
        ];
        for (what, new, old) in accounts {
            steps.extend(match (new, kept, old) {
                (Some(new), None, _) => Some(Step::set(what, new)),
                (Some(new), Some(_), Some(old)) => Some(Step::update(what, old, new)),
                _ => None,
            });
        }
        let octal = |bits: u32| format!("{bits:04o}");
        steps.extend(match (to.mode, kept) {
            (Some(new), Some(kept)) if new != kept.mode => {
                Some(Step::update("mode", octal(kept.mode), octal(new)))
            }
            (Some(new), None) if self.file.mode.is_some() || self.file.secret => {
                Some(Step::set("mode", octal(new)))
            }
            _ => None,
        });
        steps
    }
}

impl SimulatedHost<'_> {
    /// The counterpart of [`crate::host::Writer::change_file`].
    pub fn change_file(&mut self, change: &FileChange) {
        if let Err(error) = self.files().check_for_obstacles(change) {
            self.fail(error);
        }
        let FileChange { file, permissions, .. } = change;
        let new = |path: &Path, kind| Entry {
            path: path.to_owned(),
            kind,
            uid: geteuid().as_raw(),
            gid: getegid().as_raw(),
            mode: 0o755,
            target: None,
            planted: false,
            place: Place::Simulated(None),
        };
        let mut entry = match change.action {
            Action::Remove => None,
            Action::SetPermissions => change.found.clone(),
            Action::Make(kind) => Some(Entry {
                target: if let Shape::Link(to) = &file.shape { Some(to.clone()) } else { None },
                place: Place::Simulated(file.body().cloned()),
                ..new(&file.path, kind)
            }),
        };
        if let Some(entry) = &mut entry {
            entry.uid = permissions.uid.unwrap_or(entry.uid);
            entry.gid = permissions.gid.unwrap_or(entry.gid);
            entry.mode = permissions.mode.unwrap_or(entry.mode);
        }
        let missing: Vec<_> = if file.parents {
            let above = file.path.ancestors().skip(1);
            above.take_while(|path| matches!(self.files().exists(path), Ok(false))).collect()
        } else {
            Vec::new()
        };
        let secrecy = change.secrecy_after(self);
        self.context.ledger().set_secrecy(&file.path, secrecy);
        let entries = &mut self.simulated.borrow_mut().entries;
        entries
            .extend(missing.into_iter().map(|it| (it.to_owned(), Some(new(it, Kind::Directory)))));
        if change.action == Action::Remove {
            entries.retain(|path, _| !path.starts_with(&file.path));
        }
        entries.insert(file.path.clone(), entry);
    }
}
