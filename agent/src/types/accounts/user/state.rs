//! All that is read from the host to decide about one user.

use std::path::PathBuf;

use cm_catalog::attribute::Account;
use cm_catalog::types::{ResourceType, User};

use crate::host::{Error, Reader, Result};
use crate::types::accounts::database::{Accounts, GroupEntry, Passwd};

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
    /// Whether userdel would remove that too.
    pub own_group_goes: bool,
    /// The local groups that list the user.
    pub memberships: Vec<String>,
    /// The declared groups that do not.
    pub missing_groups: Vec<String>,
    pub password: String,
    pub expiry: Option<i32>,
    /// Where useradd puts a home by default.
    pub default_homes: PathBuf,
}

impl State {
    pub fn observe(user: &User, name: &str, host: &Reader) -> Result<Self> {
        let accounts = Accounts::of(host);
        let found = accounts.user(name)?;
        let (uid, gid) = found.as_ref().map_or((None, None), |it| (it.uid, it.gid));
        let mut state = Self { is_local: accounts.is_local_user(name)?, ..Self::default() };
        if found.is_none() || user.is_absent() {
            state.own_group = accounts.group(name, false)?;
        }
        if user.is_absent() {
            if let Some(gid) =
                gid.filter(|gid| state.own_group.is_some_and(|it| it.gid == Some(*gid)))
            {
                let others = [accounts.users_of(gid)?, accounts.members(name)?].concat();
                state.own_group_goes = others.iter().all(|other| other == name)
                    && setting("/etc/login.defs", "USERGROUPS_ENAB")?.as_deref() == Some("yes");
            }
            return Ok(Self { found, ..state });
        }

        if let Some(wanted) = user.uid.filter(|it| Some(*it) != uid && user.allowdupe != Some(true))
        {
            state.holder = accounts.user_with(wanted)?;
        }
        if let Some(group) = &user.gid {
            let wanted = host.group_id(group)?;
            if Some(wanted) != gid
                && matches!(group, Account::Id(_))
                && accounts.group_with(wanted)?.is_none()
            {
                return Err(Error::missing(format!("no group has the id {wanted}: declare one")));
            }
            state.primary_gid = Some(wanted);
            state.old_primary = gid.filter(|gid| *gid != wanted).map(|gid| host.group_name(gid));
        }
        if let Some(groups) = &user.groups {
            state.memberships = accounts.local_memberships(name)?;
            for group in groups.iter().map(|group| group.to_string()) {
                if state.memberships.contains(&group) || state.missing_groups.contains(&group) {
                    continue;
                }
                let id = host.group_id(&Account::Name(group.as_str().into()))?;
                if accounts.is_local_group(&group)? || accounts.group(&group, false)?.is_none() {
                    state.missing_groups.push(group);
                } else if !accounts.supplementary_ids(name)?.contains(&id) {
                    return Err(Error::new(format!(
                        "the group `{group}` comes from a directory service: add the user there"
                    )));
                }
            }
        }
        if found.is_none() {
            state.default_homes =
                setting("/etc/default/useradd", "HOME")?.unwrap_or("/home".into()).into();
        } else if user.password.is_some() || user.expiry.is_some() {
            (state.password, state.expiry) = accounts.shadow(name)?;
        }
        Ok(Self { found, ..state })
    }
}

/// A `NAME value` or `NAME=value` of the shadow tools. Some systems hide these files from users.
fn setting(file: &str, name: &str) -> Result<Option<String>> {
    let bytes = match cm_system::fs::read(file) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => None,
        read => read?,
    };
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let mut pairs = text.lines().filter_map(|line| line.trim().split_once([' ', '\t', '=']));
    Ok(pairs.rfind(|(key, _)| *key == name).map(|(_, value)| value.trim().to_owned()))
}
