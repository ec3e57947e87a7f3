//! `user`: through useradd, usermod and userdel, which are told only what differs.

mod change;
mod state;

use std::path::PathBuf;

use cm_catalog::attribute::Account;
use cm_catalog::types::{Kind, User};
use cm_system::command::Command;

use self::change::{Action, UserChange};
use self::state::State;
use super::database::{Accounts, GroupEntry, Passwd, foresee_group, foresee_user};
use super::run_tool;
use crate::engine::{Applied, Converge, Declared};
use crate::host::{Foresight, ManagedFile, Reader, Result, Shape, Writer};

const CAUSES: [(i32, &str); 3] = [
    (3, "the host does not allow such a name or value"),
    (8, "the user has running processes, which cm does not end: stop them first"),
    (12, "its home directory could not be made, moved or removed"),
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
        if change.action != Action::Update || !change.flags.is_empty() {
            run_tool(host, tool, &[&change.flags[..], &[name.into()]].concat(), &CAUSES)?;
        }
        for (flag, groups) in [("--add", &change.join), ("--delete", &change.leave)] {
            for group in groups {
                run_tool(host, "gpasswd", &[flag, name, group].map(String::from), &[])?;
            }
        }
        if let Some(hash) = self.password.as_ref().filter(|_| change.sets_password) {
            // On standard input, since every user can read a command line.
            let command = Command::new("chpasswd").arg("--encrypted");
            host.run_checked("chpasswd", command.stdin(format!("{name}:{hash}\n")))?;
        }
        if change.action == Action::Remove && is_wanted_group(host, name) {
            restore_own_group(host, name, change)?;
        }
        Ok(Applied::Done)
    }

    fn foresee(&self, it: &Declared, change: &UserChange, future: &mut Foresight) {
        let (name, state) = (it.title, &change.state);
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
        foresee_user(future, name, (!removed).then_some(user));
        if removed && state.own_group_goes && !is_wanted_group(future, name) {
            foresee_group(future, name, None);
        }
        if change.action == Action::Create && self.gid.is_none() && state.own_group.is_none() {
            foresee_group(future, name, Some(GroupEntry { gid: None }));
        }

        let file = match change.action {
            _ if self.managehome != Some(true) => return,
            Action::Remove => ManagedFile {
                force: true,
                ..ManagedFile::absent(old.map_or(&home, |old| &old.home))
            },
            _ if !matches!(future.exists(&home), Ok(false)) => return,
            _ => ManagedFile {
                owner: Some(Account::Name(name.into())),
                group: self.gid.clone().or(old.is_none().then(|| Account::Name(name.into()))),
                parents: true,
                ..ManagedFile::new(home, Shape::Directory)
            },
        };
        // What cannot be foreseen here fails later resources with their own messages.
        if let Ok(Some(change)) = future.inspect(file).and_then(|state| state.diff()) {
            future.change_file(&change);
        }
    }
}

fn is_wanted_group(host: &Reader, name: &str) -> bool {
    let mut resources = host.catalog().resources.iter();
    resources.any(|it| it.kind() == Kind::Group && *it.title == *name && !it.attributes.is_absent())
}

/// userdel takes the group of the user's name along, and cannot be told not to.
fn restore_own_group(host: &mut Writer, name: &str, change: &UserChange) -> Result<()> {
    let Some(gid) = change.state.own_group.and_then(|group| group.gid) else { return Ok(()) };
    if Accounts::of(host).group(name, false)?.is_some() {
        return Ok(());
    }
    run_tool(host, "groupadd", &[format!("--gid={gid}"), "--non-unique".into(), name.into()], &[])
}
