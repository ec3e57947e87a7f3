//! `group`: a local group, changed through groupadd, groupmod, groupdel and gpasswd.

use std::collections::BTreeSet;

use cm_catalog::report::Step;
use cm_catalog::types::{Group, Membership, ResourceType};

use super::database::{AccountDatabase, GroupEntry, simulate_group};
use super::{option, run_tool, switch};
use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::{Reader, SimulatedHost, Writer};

pub struct State {
    found: Option<GroupEntry>,
    is_local: bool,
    /// Another group that has the declared id.
    holder: Option<String>,
    /// The users that have this as their primary group, if it is to be removed.
    users: Vec<String>,
    /// The users that it lists, if `members` is declared.
    members: Vec<String>,
}

#[derive(Clone, Copy)]
enum Action {
    Create { gid: Option<u32> },
    Renumber { from: Option<u32>, to: u32 },
    Remove,
}

pub struct GroupChange {
    /// `None` if only its members change.
    action: Option<Action>,
    join: Vec<String>,
    leave: Vec<String>,
}

impl Change for GroupChange {
    fn describe(&self) -> Description {
        let (sign, mut steps) = match self.action {
            Some(Action::Create { gid }) => {
                let steps = [Some(Step::action("create")), gid.map(|gid| Step::set("gid", gid))];
                (Sign::Create, steps.into_iter().flatten().collect())
            }
            Some(Action::Renumber { from, to }) => {
                let step = from.map_or(Step::set("gid", to), |from| Step::update("gid", from, to));
                (Sign::Update, vec![step.note("its files keep the old one")])
            }
            Some(Action::Remove) => (Sign::Remove, vec![Step::action("remove")]),
            None => (Sign::Update, Vec::new()),
        };
        let joined = self.join.iter().map(|user| format!("+{user}"));
        let moves: Vec<_> = joined.chain(self.leave.iter().map(|it| format!("-{it}"))).collect();
        if !moves.is_empty() {
            steps.push(Step::set("members", moves.join(" ")));
        }
        Description::new(sign, steps)
    }
}

impl Converge for Group {
    type State = State;
    type Change = GroupChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<State> {
        let accounts = AccountDatabase::of(host);
        let found = accounts.group(it.title, self.forcelocal == Some(true))?;
        let gid = found.and_then(|group| group.gid);
        let wanted = self.gid.filter(|wanted| Some(*wanted) != gid && self.allowdupe != Some(true));
        let holder = wanted.map(|gid| accounts.group_with(gid)).transpose()?.flatten();
        let users = if self.is_absent() { gid.map(|gid| accounts.users_of(gid)) } else { None };
        Ok(State {
            found,
            is_local: accounts.is_local_group(it.title)?,
            holder: holder.filter(|name| name != it.title),
            users: users.transpose()?.unwrap_or_default(),
            members: if self.members.is_some() { accounts.members(it.title)? } else { Vec::new() },
        })
    }

    fn diff(&self, _: &Declared, state: State) -> Result<Option<GroupChange>> {
        let action = match (state.found, self.is_absent(), self.gid) {
            (Some(_), true, _) => Some(Action::Remove),
            (None, false, gid) => Some(Action::Create { gid }),
            (Some(found), false, Some(to)) if found.gid != Some(to) => {
                Some(Action::Renumber { from: found.gid, to })
            }
            (None, true, _) | (Some(_), false, _) => None,
        };
        let (join, leave) = membership_changes(self, &state.members);
        if action.is_none() && join.is_empty() && leave.is_empty() {
            return Ok(None);
        }
        let change = GroupChange { action, join, leave };
        Err(Error::new(match (&state.users[..], state.holder) {
            _ if state.found.is_some() && !state.is_local => {
                "it comes from a directory service: change it there, or give `forcelocal: true`"
                    .into()
            }
            ([user, ..], _) => {
                format!(
                    "it is the primary group of `{user}`: remove that user first, or give it another `gid`"
                )
            }
            ([], Some(holder)) if !self.is_absent() => {
                format!(
                    "its `gid` belongs to the group `{holder}`: choose another, rename that with \
                     `groupmod --new-name`, or give `allowdupe: true`"
                )
            }
            ([], _) => return Ok(Some(change)),
        }))
    }

    fn apply(&self, it: &Declared, change: &GroupChange, host: &mut Writer) -> Result<Applied> {
        if let Some(action) = change.action {
            carry_out(action, self, it.title, host)?;
        }
        let joined = change.join.iter().map(|user| ("--add", user));
        for (flag, user) in joined.chain(change.leave.iter().map(|user| ("--delete", user))) {
            run_tool(host, "gpasswd", &[flag, user, it.title], &[])?;
        }
        Ok(Applied::Done)
    }

    fn simulate(&self, it: &Declared, change: &GroupChange, host: &mut SimulatedHost) {
        let Some(action) = change.action else { return };
        let is_removed = matches!(action, Action::Remove);
        let entry = if is_removed { None } else { Some(GroupEntry { gid: self.gid }) };
        simulate_group(host, it.title, entry);
    }
}

/// The users that are to join the group, and those that are to leave it.
fn membership_changes(group: &Group, listed: &[String]) -> (Vec<String>, Vec<String>) {
    let Some(members) = group.members.as_ref().filter(|_| !group.is_absent()) else {
        return Default::default();
    };
    let wanted: BTreeSet<String> = members.iter().map(ToString::to_string).collect();
    let listed: BTreeSet<String> = listed.iter().cloned().collect();
    let is_inclusive = group.membership == Some(Membership::Inclusive);
    let leave = listed.difference(&wanted).filter(|_| is_inclusive);
    (wanted.difference(&listed).cloned().collect(), leave.cloned().collect())
}

fn carry_out(action: Action, group: &Group, name: &str, host: &mut Writer) -> Result<()> {
    let shared = switch("non-unique", group.allowdupe == Some(true) && group.gid.is_some());
    let (tool, flags) = match action {
        Action::Create { gid } => (
            "groupadd",
            vec![option("gid", gid), shared, switch("system", group.system == Some(true))],
        ),
        Action::Renumber { to, .. } => ("groupmod", vec![option("gid", Some(to)), shared]),
        Action::Remove => ("groupdel", Vec::new()),
    };
    let mut arguments: Vec<String> = flags.into_iter().flatten().collect();
    if group.forcelocal == Some(true) {
        // With a prefix the tools read files instead of asking NSS; they ignore a plain `/`.
        arguments.extend(["--prefix", "/."].map(String::from));
    }
    arguments.push(name.into());
    run_tool(host, tool, &arguments, &[])
}
