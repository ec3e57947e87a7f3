//! `user`: a local account, changed through useradd, usermod and userdel, which are told only what
//! differs.

mod change;
mod defaults;
mod home;
mod processes;
mod state;

use std::ffi::OsStr;
use std::path::PathBuf;

use cm_catalog::attribute::Account;
use cm_catalog::types::User;
use cm_system::command::Command;

use self::change::{Action, UserChange};
use self::state::{State, is_wanted_group};
use super::database::{AccountDatabase, GroupEntry, Passwd, simulate_group, simulate_user};
use super::run_tool;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::Result;
use crate::host::{Reader, SimulatedHost, Writer};

const CAUSES: [(i32, &str); 3] = [
    (3, "the host does not allow such a name or value"),
    (8, processes::BUSY),
    (12, "its home directory could not be made or given to it"),
];

impl Converge for User {
    type State = State;
    type Change = UserChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<State> {
        State::observe(self, it.title, host)
    }

    fn diff(&self, it: &Declared, state: State) -> Result<Option<UserChange>> {
        UserChange::between(state, self, it.title)
    }

    fn apply(&self, it: &Declared, change: &UserChange, host: &mut Writer) -> Result<Applied> {
        let name = it.title;
        let tool = match change.action {
            Action::Create => "useradd",
            Action::Update => "usermod",
            Action::Remove => "userdel",
        };
        if let Some(uid) = change.must_be_idle() {
            processes::check_idle(uid, host)?;
        }
        change.state.home.apply_around(name, host, |host| {
            if change.action == Action::Update && change.flags.is_empty() {
                return Ok(());
            }
            run_tool(host, tool, &[&change.flags[..], &[name.into()]].concat(), &CAUSES)
        })?;
        let joined = change.join.iter().map(|group| ("--add", OsStr::new(group)));
        for (flag, group) in joined.chain(change.leave.iter().map(|it| ("--delete", &**it))) {
            run_tool(host, "gpasswd", &[flag.as_ref(), name.as_ref(), group], &[])?;
        }
        if let Some(hash) = self.password()
            && change.sets_password
        {
            // The hash goes on standard input, since every user can read a command line.
            let command = Command::new("chpasswd").arg("--encrypted");
            host.run_checked("chpasswd", command.stdin(format!("{name}:{hash}\n")))?;
        }
        if !change.ages.is_empty() {
            run_tool(host, "chage", &[&change.ages[..], &[name.into()]].concat(), &[])?;
        }
        if change.action == Action::Remove && is_wanted_group(host, name) {
            restore_own_group(host, name, change)?;
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, it: &Declared, change: &UserChange, host: &mut SimulatedHost) {
        let (name, state) = (it.title, &change.state);
        if let Some(Err(busy)) = change.must_be_idle().map(|it| processes::check_idle(it, host)) {
            host.fail(busy);
        }
        let old = state.found.as_ref();
        let home = self.home.as_deref().map(PathBuf::from).or(old.map(|old| old.home.clone()));
        let home = home.unwrap_or_else(|| state.default_homes.join(name));
        let removed = change.action == Action::Remove;
        let user = Passwd {
            uid: self.uid.or(old.and_then(|old| old.uid)),
            gid: state.primary_gid.or(old.and_then(|old| old.gid)),
            home: home.clone(),
            ..Passwd::default()
        };
        simulate_user(host, name, if removed { None } else { Some(user) });
        if removed && state.own_group_goes {
            simulate_group(host, name, None);
        }
        if change.action == Action::Create && self.gid.is_none() && state.own_group.is_none() {
            simulate_group(host, name, Some(GroupEntry { gid: None }));
        }

        state.home.simulate(name, host);
        if change.action == Action::Create && self.managehome == Some(true) {
            let group = self.gid.clone().unwrap_or_else(|| Account::Name(name.into()));
            home::simulate_new(name, &home, Some(group), host);
        }
    }
}

/// userdel takes the group of the user's name along, and cannot be told not to.
fn restore_own_group(host: &mut Writer, name: &str, change: &UserChange) -> Result<()> {
    let Some(gid) = change.state.own_group.and_then(|group| group.gid) else { return Ok(()) };
    if AccountDatabase::of(host).group(name, false)?.is_some() {
        return Ok(());
    }
    run_tool(host, "groupadd", &[format!("--gid={gid}"), "--non-unique".into(), name.into()], &[])
}
