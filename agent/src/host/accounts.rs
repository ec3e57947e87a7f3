//! Finds users and groups by name, through NSS. A name that is not found is never remembered, since
//! the next resource may create it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use cm_catalog::attribute::Account;
use cm_system::command::Identity;
use nix::unistd::{Gid, Group, Uid, User, geteuid};

use super::{Reader, nss};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash, derive_more::Display)]
enum Database {
    #[display("user")]
    Users,
    #[display("group")]
    Groups,
}

#[derive(Default)]
pub(super) struct KnownIds(RefCell<HashMap<(Database, Arc<str>), u32>>);

/// Looks up the ids and names of users and groups.
pub struct Accounts<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl Accounts<'_> {
    /// Under noop, a user that would exist by now has an id that no file has.
    pub fn user_id(&self, user: &Account) -> Result<u32> {
        self.id(Database::Users, user)
    }

    /// Under noop, a group that would exist by now has an id that no file has.
    pub fn group_id(&self, group: &Account) -> Result<u32> {
        self.id(Database::Groups, group)
    }

    fn id(&self, database: Database, account: &Account) -> Result<u32> {
        let name = match account {
            Account::Id(id) => return Ok(*id),
            Account::Name(name) => name,
        };
        let simulated = || {
            let simulated = self.host.simulated.borrow();
            let ids =
                if database == Database::Users { &simulated.users } else { &simulated.groups };
            ids.get(&**name).copied()
        };
        let (known, key) =
            (self.host.cached(|| Ok(KnownIds::default()))?, (database, name.clone()));
        if let Some(id) = simulated().or_else(|| known.0.borrow().get(&key).copied()) {
            return Ok(id);
        }
        let found = match database {
            Database::Users => nss::user(account)?.map(|it| it.uid.as_raw()),
            Database::Groups => nss::group(account)?.map(|it| it.gid.as_raw()),
        };
        match found {
            Some(id) => {
                known.0.borrow_mut().insert(key, id);
                Ok(id)
            }
            None if self.host.simulation().is_uncertain() => {
                Ok(self.host.simulated.borrow().placeholder())
            }
            None => Err(no_such(database, account)),
        }
    }

    /// The name, or else the number.
    pub fn user_name(&self, uid: u32) -> String {
        User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or(uid.to_string(), |it| it.name)
    }

    /// The name, or else the number.
    pub fn group_name(&self, gid: u32) -> String {
        Group::from_gid(Gid::from_raw(gid)).ok().flatten().map_or(gid.to_string(), |it| it.name)
    }

    /// The identity to run a command with, or `None` for the agent itself.
    pub fn identity(
        &self,
        user: Option<&Account>,
        group: Option<&Account>,
    ) -> Result<Option<Identity>> {
        if user.is_none() && group.is_none() {
            return Ok(None);
        }
        let own = Account::Id(geteuid().as_raw());
        let user = user.unwrap_or(&own);
        let found = nss::user(user)?;
        let gid = group.map(|group| self.group_id(group)).transpose()?;
        let mut identity = match (found, user, gid) {
            (Some(found), ..) => Identity::of(&found)?,
            (None, &Account::Id(uid), Some(gid)) => {
                Identity { name: uid.to_string(), home: "/".into(), uid, gid, groups: vec![gid] }
            }
            (None, ..) => return Err(no_such(Database::Users, user)),
        };
        identity.gid = gid.unwrap_or(identity.gid);
        Ok(Some(identity))
    }
}

fn no_such(database: Database, account: &Account) -> Error {
    Error::missing(format!(
        "there is no {database} `{account}`: declare it, or require the package that makes it"
    ))
}
