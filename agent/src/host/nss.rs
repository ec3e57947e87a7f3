//! Looks up users and groups in the sources that /etc/nsswitch.conf lists.
//!
//! Invariant: a source that is set up and cannot answer may well have the account, so that is never
//! read as "absent". A source that is only installed, as sssd is before its host joins a domain,
//! has none.

use std::fmt::Display;
use std::path::Path;

use cm_catalog::attribute::Account;
use nix::errno::Errno;
use nix::unistd::{Group, User};

use crate::error::{Error, Result};

/// Sources, and the paths that show them to be set up: a file, or a directory that is not empty.
const SET_UP_BY: [(&str, &[&str]); 5] = [
    ("sss", &["/etc/sssd/sssd.conf", "/etc/sssd/conf.d"]),
    ("ldap", &["/etc/nslcd.conf", "/etc/libnss-ldap.conf", "/etc/ldap.conf"]),
    ("winbind", &["/var/lib/samba/winbindd_cache.tdb"]),
    ("nis", &["/etc/defaultdomain", "/var/yp/binding"]),
    ("extrausers", &["/var/lib/extrausers"]),
];

/// Sources that need no daemon and no server. `compat` may ask NIS, and counts as that too.
const LOCAL: [&str; 8] =
    ["altfiles", "cache", "compat", "db", "files", "mymachines", "systemd", "usrfiles"];

pub fn user(account: &Account) -> Result<Option<User>> {
    let found = match account {
        Account::Id(id) => User::from_uid((*id).into()),
        Account::Name(name) => User::from_name(name),
    };
    answer("passwd", account, found)
}

pub fn group(account: &Account) -> Result<Option<Group>> {
    let found = match account {
        Account::Id(id) => Group::from_gid((*id).into()),
        Account::Name(name) => Group::from_name(name),
    };
    answer("group", account, found)
}

fn answer<T>(
    database: &str,
    account: &Account,
    found: nix::Result<Option<T>>,
) -> Result<Option<T>> {
    match found {
        Ok(found) => Ok(found),
        // With these codes a source says that its daemon or its file is not there.
        Err(Errno::ENOENT | Errno::ESRCH | Errno::EBADF | Errno::EPERM | Errno::ECONNREFUSED) => {
            let Some(source) = source_in_use(database)? else { return Ok(None) };
            Err(Error::new(format!("cannot look up `{account}`: {source}, but does not answer")))
        }
        Err(errno) => Err(failure(account, errno)),
    }
}

pub fn failure(account: impl Display, errno: Errno) -> Error {
    Error::new(format!(
        "cannot look up `{account}`: a source in /etc/nsswitch.conf failed ({})",
        errno.desc()
    ))
}

/// Describes a source of this database that is set up, or that cm cannot tell to be idle.
fn source_in_use(database: &str) -> Result<Option<String>> {
    let bytes = cm_system::fs::read("/etc/nsswitch.conf")?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
    // What stands in brackets is an action, such as `[NOTFOUND = return]`.
    let mut listed = lines
        .filter(|(name, _)| name.trim() == database)
        .flat_map(|(_, sources)| sources.split(['[', ']']).step_by(2))
        .flat_map(str::split_whitespace);
    let holds_something = |path: &&&str| match std::fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => Path::new(path).is_file(),
    };
    Ok(listed.find_map(|source| {
        let asked = if source == "compat" { "nis" } else { source };
        match SET_UP_BY.iter().find(|(known, _)| *known == asked) {
            Some((_, paths)) => {
                let path = paths.iter().find(holds_something)?;
                Some(format!("`{source}` of /etc/nsswitch.conf is set up in {path}"))
            }
            None if LOCAL.contains(&source) => None,
            None => Some(format!("`{source}` is listed in /etc/nsswitch.conf")),
        }
    }))
}
