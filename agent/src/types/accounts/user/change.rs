//! Decides what has to happen to one user. Nothing here touches the host.

use std::ffi::OsString;
use std::path::Path;

use cm_catalog::report::Step;
use cm_catalog::types::{Membership, ResourceType, User};
use jiff::ToSpan;

use super::state::State;
use crate::change::{Description, Sign};
use crate::converge::Change;
use crate::error::{Error, Result};
use crate::types::accounts::{option, switch};
use crate::types::entries::differing;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Remove,
}

pub struct UserChange {
    pub action: Action,
    /// The flags for useradd, usermod or userdel.
    pub flags: Vec<String>,
    pub join: Vec<String>,
    pub leave: Vec<OsString>,
    pub sets_password: bool,
    /// The flags for chage.
    pub ages: Vec<String>,
    pub state: State,
    steps: Vec<Step>,
}

impl Change for UserChange {
    fn describe(&self) -> Description {
        let sign = match self.action {
            Action::Create => Sign::Create,
            Action::Update => Sign::Update,
            Action::Remove => Sign::Remove,
        };
        Description::new(sign, self.steps.clone())
    }
}

impl UserChange {
    pub fn between(state: State, user: &User, name: &str) -> Result<Option<Self>> {
        let action = match (&state.found, user.is_absent()) {
            (None, true) => return Ok(None),
            (Some(_), true) => Action::Remove,
            (None, false) => Action::Create,
            (Some(_), false) => Action::Update,
        };
        if let Some(holder) = &state.holder {
            return Err(Error::new(format!(
                "its `uid` belongs to the user `{holder}`: choose another, rename that with \
                 `usermod --login`, or give `allowdupe: true`"
            )));
        }
        let (flags, join, leave, ages, steps) = Default::default();
        let mut change =
            Self { action, flags, join, leave, sets_password: false, ages, state, steps };
        if action == Action::Remove {
            change.steps.push(Step::action("remove"));
            if change.state.own_group_goes {
                change.steps.push(Step::set("remove group", name));
            }
        } else {
            if action == Action::Create {
                change.create(user, name);
            }
            change.set_fields(user);
            change.set_password_ages(user);
            change.set_groups(user);
        }
        change.steps.extend(change.state.home.steps());
        let edits_account = action == Action::Remove
            || !change.flags.is_empty()
            || change.sets_password
            || !change.ages.is_empty();
        if action != Action::Create && edits_account && !change.state.is_local {
            let steps: Vec<&str> = change.steps.iter().map(|step| step.what.as_str()).collect();
            return Err(Error::new(format!(
                "it comes from a directory service: change it there ({})",
                steps.join(", ")
            )));
        }
        Ok(if change.steps.is_empty() { None } else { Some(change) })
    }

    /// The user's id, if the tool would refuse this change while that has a process.
    pub fn must_be_idle(&self) -> Option<u32> {
        let disturbs = |flag: &String| flag.starts_with("--uid=") || flag.starts_with("--home=");
        let is_refused = self.action == Action::Remove || self.flags.iter().any(disturbs);
        if is_refused { self.state.found.as_ref()?.uid } else { None }
    }

    fn create(&mut self, user: &User, name: &str) {
        self.steps.push(Step::action("create"));
        let home = if user.managehome == Some(true) { "--create-home" } else { "--no-create-home" };
        self.flags.push(home.into());
        self.flags.extend(switch("system", user.system == Some(true)));
        if self.state.has_namesake {
            // With a prefix the tools read files instead of asking NSS; they ignore a plain `/`.
            self.flags.extend(option("prefix", Some("/.")));
        }
        // useradd refuses to make the user's own group if it is there already.
        if self.state.own_group.is_some() && user.gid.is_none() {
            self.flags.extend(option("gid", Some(name)));
        }
    }

    fn set_fields(&mut self, user: &User) {
        let old = self.state.found.clone();
        let old = old.as_ref();
        // `/home/ada/` is `/home/ada`.
        let path =
            |path: &Path| path.components().collect::<std::path::PathBuf>().display().to_string();
        let gid = if old.is_none() || self.state.old_primary.is_some() {
            user.gid.as_ref()
        } else {
            None
        };
        let old_expiry = self.state.expiry.map_or("absent".into(), |days| {
            let date = i64::from(days).min(2_000_000).days();
            jiff::civil::date(1970, 1, 1).saturating_add(date).to_string()
        });
        let fields = [
            ("uid", "uid", old.and_then(|old| old.uid).map(|it| it.to_string()), text(&user.uid)),
            ("gid", "gid", self.state.old_primary.clone(), text(&gid)),
            ("home", self.home_flag(), old.map(|old| path(&old.home)), text(&user.home)),
            ("shell", "shell", old.map(|old| path(&old.shell)), text(&user.shell)),
            ("comment", "comment", old.map(|old| old.comment.clone()), text(&user.comment)),
            ("expiry", "expiredate", Some(old_expiry), text(&user.expiry)),
        ];
        for (what, flag, from, to) in fields {
            let Some(to) = to.filter(|to| Some(to) != from.as_ref()) else { continue };
            let from = if old.is_some() { from } else { None };
            self.steps
                .extend(from.map_or(Some(Step::set(what, &to)), |from| differing(what, from, &to)));
            self.flags.extend(switch("non-unique", what == "uid" && user.allowdupe == Some(true)));
            // As a number of days, a date does not depend on the time zone.
            let days = || user.expiry.as_ref().and_then(|it| it.days()).unwrap_or(-1).to_string();
            self.flags.extend(option(flag, Some(if what == "expiry" { days() } else { to })));
        }
        self.sets_password =
            user.password().is_some_and(|it| old.is_none() || it != self.state.password);
        if self.sets_password {
            self.steps.push(Step::action("password"));
        }
    }

    fn set_password_ages(&mut self, user: &User) {
        let names = [
            ("password_min_age", "mindays"),
            ("password_max_age", "maxdays"),
            ("password_warn_days", "warndays"),
        ];
        let old = self.state.password_ages.map_or([None; 3], |ages| ages.map(Some));
        for (((what, flag), from), to) in names.into_iter().zip(old).zip(user.password_ages()) {
            let Some(to) = to.filter(|to| Some(*to) != from) else { continue };
            self.steps.push(from.map_or(Step::set(what, to), |from| Step::update(what, from, to)));
            self.ages.extend(option(flag, Some(to)));
        }
    }

    fn home_flag(&self) -> &'static str {
        if self.action == Action::Create { "home-dir" } else { "home" }
    }

    /// Plans the memberships one group at a time, so that no other membership is ever written.
    fn set_groups(&mut self, user: &User) {
        self.join = self.state.missing_groups.clone();
        if let (Some(groups), Some(Membership::Inclusive)) = (&user.groups, user.membership) {
            let is_listed = |name: &OsString| groups.iter().any(|group| *name == **group);
            self.leave =
                self.state.memberships.iter().filter(|it| !is_listed(it)).cloned().collect();
        }
        let joined = self.join.iter().map(|group| format!("+{group}"));
        let moves: Vec<String> =
            joined.chain(self.leave.iter().map(|it| format!("-{}", it.display()))).collect();
        if !moves.is_empty() {
            self.steps.push(Step::set("groups", moves.join(" ")));
        }
    }
}

fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}
