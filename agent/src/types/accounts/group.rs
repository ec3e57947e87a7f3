//! `group`: a local group, changed through groupadd, groupmod and groupdel.

use cm_catalog::report::Step;
use cm_catalog::types::{Group, ResourceType};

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
}

pub enum GroupChange {
    Create { gid: Option<u32> },
    Renumber { from: Option<u32>, to: u32 },
    Remove,
}

impl Change for GroupChange {
    fn describe(&self) -> Description {
        match *self {
            Self::Create { gid } => {
                let steps = [Some(Step::action("create")), gid.map(|gid| Step::set("gid", gid))];
                Description::new(Sign::Create, steps.into_iter().flatten())
            }
            Self::Renumber { from, to } => {
                let step = from.map_or(Step::set("gid", to), |from| Step::update("gid", from, to));
                Description::new(Sign::Update, [step.note("its files keep the old one")])
            }
            Self::Remove => Description::new(Sign::Remove, [Step::action("remove")]),
        }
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
        })
    }

    fn diff(&self, _: &Declared, state: State) -> Result<Option<GroupChange>> {
        let change = match (state.found, self.is_absent(), self.gid) {
            (None, true, _) => return Ok(None),
            (Some(_), true, _) => GroupChange::Remove,
            (None, false, gid) => GroupChange::Create { gid },
            (Some(found), false, Some(to)) if found.gid != Some(to) => {
                GroupChange::Renumber { from: found.gid, to }
            }
            (Some(_), false, _) => return Ok(None),
        };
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
        let shared = switch("non-unique", self.allowdupe == Some(true) && self.gid.is_some());
        let (tool, flags) = match change {
            GroupChange::Create { gid } => (
                "groupadd",
                vec![option("gid", *gid), shared, switch("system", self.system == Some(true))],
            ),
            GroupChange::Renumber { to, .. } => ("groupmod", vec![option("gid", Some(to)), shared]),
            GroupChange::Remove => ("groupdel", Vec::new()),
        };
        let mut arguments: Vec<String> = flags.into_iter().flatten().collect();
        if self.forcelocal == Some(true) {
            // With a prefix the tools read files instead of asking NSS; they ignore a plain `/`.
            arguments.extend(["--prefix", "/."].map(String::from));
        }
        arguments.push(it.title.into());
        run_tool(host, tool, &arguments, &[]).map(|()| Applied::Done)
    }

    fn simulate(&self, it: &Declared, change: &GroupChange, host: &mut SimulatedHost) {
        let is_removed = matches!(change, GroupChange::Remove);
        let entry = if is_removed { None } else { Some(GroupEntry { gid: self.gid }) };
        simulate_group(host, it.title, entry);
    }
}
