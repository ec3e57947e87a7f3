//! All that is read from the host to decide about one user.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cm_catalog::attribute::Account;
use cm_catalog::types::{Kind, ResourceType, User};

use super::defaults::setting;
use super::home::{Claim, HomeChange, warn_if_taken};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::types::accounts::database::{AccountDatabase, GroupEntry, Passwd};

#[derive(Default)]
pub struct State {
    pub found: Option<Passwd>,
    pub is_local: bool,
    /// Another user that has the declared id.
    pub holder: Option<String>,
    /// The id of the declared primary group.
    pub primary_gid: Option<u32>,
    /// The name of the present primary group, if that is not the declared one.
    pub old_primary: Option<String>,
    /// The group that has the user's name.
    pub own_group: Option<GroupEntry>,
    /// Whether userdel would remove that group too.
    pub own_group_goes: bool,
    /// The local groups that list the user.
    pub memberships: Vec<OsString>,
    /// The declared groups that do not list the user.
    pub missing_groups: Vec<String>,
    pub password: String,
    pub password_ages: Option<[i64; 3]>,
    /// Whether a directory service has the name of the local user that is to be made.
    pub has_namesake: bool,
    pub expiry: Option<i32>,
    /// Where useradd puts a home by default.
    pub default_homes: PathBuf,
    pub home: HomeChange,
}

impl State {
    pub fn observe(user: &User, name: &str, host: &Reader) -> Result<Self> {
        let accounts = AccountDatabase::of(host);
        let only_local = user.forcelocal == Some(true);
        let found = if only_local { accounts.local_user(name)? } else { accounts.user(name)? };
        let (uid, gid) = found.as_ref().map_or((None, None), |it| (it.uid, it.gid));
        let mut state = Self { is_local: accounts.is_local_user(name)?, ..Self::default() };
        let local = if state.is_local { found.as_ref() } else { None };
        let manages_home = user.managehome == Some(true);
        if found.is_none() || user.is_absent() {
            state.own_group = accounts.group(name, false)?;
        }
        if user.is_absent() {
            if let Some(gid) =
                gid.filter(|gid| state.own_group.is_some_and(|it| it.gid == Some(*gid)))
            {
                let others = [accounts.users_of(gid)?, accounts.members(name)?].concat();
                state.own_group_goes = others.iter().all(|other| other == name)
                    && setting("/etc/login.defs", "USERGROUPS_ENAB")?.as_deref() == Some("yes")
                    && !is_wanted_group(host, name);
            }
            if let Some(old) = local
                && manages_home
            {
                state.home = HomeChange::on_removal(name, old, host)?;
            }
            return Ok(Self { found, ..state });
        }

        if let Some(wanted) = user.uid.filter(|it| Some(*it) != uid && user.allowdupe != Some(true))
        {
            state.holder = accounts.user_with(wanted)?.filter(|it| !only_local || it != name);
        }
        if let Some(group) = &user.gid {
            let wanted = host.accounts().group_id(group)?;
            if Some(wanted) != gid
                && matches!(group, Account::Id(_))
                && accounts.group_with(wanted)?.is_none()
            {
                return Err(Error::missing(format!("no group has the id {wanted}: declare one")));
            }
            state.primary_gid = Some(wanted);
            state.old_primary =
                gid.filter(|gid| *gid != wanted).map(|gid| host.accounts().group_name(gid));
        }
        if let Some(groups) = &user.groups {
            state.memberships = accounts.local_memberships(name)?;
            for group in groups.iter().map(|group| group.to_string()) {
                let is_member = state.memberships.iter().any(|it| *it == *group);
                if is_member || state.missing_groups.contains(&group) {
                    continue;
                }
                let id = host.accounts().group_id(&Account::Name(group.as_str().into()))?;
                if accounts.is_local_group(&group)? || accounts.group(&group, false)?.is_none() {
                    state.missing_groups.push(group);
                } else if !accounts.supplementary_ids(name)?.contains(&id) {
                    return Err(Error::new(format!(
                        "the group `{group}` comes from a directory service: add the user there"
                    )));
                }
            }
        }
        if let Some(old) = local {
            let home = user.home.as_deref().map_or(&*old.home, Path::new);
            if manages_home && user.update_home != Some(false) {
                state.home = HomeChange::on_update(name, old, home, host)?;
                if home != old.home {
                    warn_if_taken(home, uid, host);
                }
            }
            // The files that have root's id, or its primary group's, need not be this user's.
            if state.old_primary.is_some() || uid == Some(0) && user.uid.is_some_and(|it| it != 0) {
                check_may_be_renumbered(name, &Passwd { home: home.into(), ..old.clone() }, host)?;
            }
        }
        if found.is_none() {
            state.has_namesake = only_local && accounts.user(name)?.is_some();
            state.default_homes =
                setting("/etc/default/useradd", "HOME")?.unwrap_or("/home".into()).into();
            if manages_home {
                let home = user.home.as_deref().map_or(state.default_homes.join(name), Into::into);
                warn_if_taken(&home, user.uid, host);
            }
        } else if user.password().is_some()
            || user.expiry.is_some()
            || user.password_ages().iter().any(Option::is_some)
        {
            state.password_ages = Some(accounts.password_ages(name)?);
            (state.password, state.expiry) = accounts.shadow(name)?;
        }
        Ok(Self { found, ..state })
    }
}

/// usermod gives the new ids to all that has the old ones in a home that the user owns.
fn check_may_be_renumbered(name: &str, user: &Passwd, host: &Reader) -> Result<()> {
    match Claim::of(name, user, host)? {
        Claim::Tied(why) if name != "root" => Err(Error::new(format!(
            "a new id would also go to files of others in its home {}, as {why}: change it by hand",
            user.home.display()
        ))),
        _ => Ok(()),
    }
}

pub fn is_wanted_group(host: &Reader, name: &str) -> bool {
    let mut resources = host.context.catalog().resources.iter();
    resources.any(|it| it.kind() == Kind::Group && *it.title == *name && !it.attributes.is_absent())
}
