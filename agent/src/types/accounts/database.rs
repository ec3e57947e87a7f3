//! The host's users and groups, and under noop those that it would have by now.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use cm_catalog::attribute::Account;
use nix::unistd::{self, Gid};

use crate::error::Result;
use crate::host::{Reader, SimulatedHost, nss};

#[derive(Debug, Clone, Default)]
pub struct Passwd {
    /// The ids are unknown for a user that is only simulated, unless they are declared.
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub comment: String,
    pub home: PathBuf,
    pub shell: PathBuf,
}

#[derive(Debug, Clone, Copy)]
pub struct GroupEntry {
    pub gid: Option<u32>,
}

/// A `None` is an account that would have been removed.
#[derive(Default)]
struct Simulated {
    users: RefCell<BTreeMap<String, Option<Passwd>>>,
    groups: RefCell<BTreeMap<String, Option<GroupEntry>>>,
}

/// The rows of a local file, such as /etc/group. Its fields may be in any encoding.
struct Table(Vec<Vec<OsString>>);
struct LocalUsers(Table);
struct LocalGroups(Table);
struct Shadow(Table);

impl Table {
    fn read(path: &str) -> Result<Self> {
        let bytes = cm_system::fs::read(path)?.unwrap_or_default();
        let fields = |line: &[u8]| {
            line.split(|byte| *byte == b':').map(|it| OsStr::from_bytes(it).to_owned()).collect()
        };
        let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
        Ok(Self(lines.filter(|line| !line.starts_with(b"#")).map(fields).collect()))
    }

    fn field(&self, name: &str, column: usize) -> Option<String> {
        let row = self.0.iter().find(|row| row.first().is_some_and(|first| first == name))?;
        row.get(column).map(|field| text(field))
    }

    /// The names of the rows whose `column` passes the test.
    fn names(&self, column: usize, test: impl Fn(&str) -> bool) -> Vec<OsString> {
        let passes = |field: &OsString| test(&field.to_string_lossy());
        let rows = self.0.iter().filter(|row| row.get(column).is_some_and(passes));
        rows.filter_map(|row| row.first().cloned()).collect()
    }
}

fn text(field: &OsStr) -> String {
    field.to_string_lossy().into_owned()
}

pub struct AccountDatabase<'a> {
    host: &'a Reader<'a>,
    simulated: Rc<Simulated>,
}

impl<'a> AccountDatabase<'a> {
    pub fn of(host: &'a Reader<'a>) -> Self {
        Self { host, simulated: host.kept() }
    }

    pub fn user(&self, name: &str) -> Result<Option<Passwd>> {
        if let Some(simulated) = self.simulated.users.borrow().get(name) {
            return Ok(simulated.clone());
        }
        Ok(nss::user(&Account::Name(name.into()))?.map(|user| Passwd {
            uid: Some(user.uid.as_raw()),
            gid: Some(user.gid.as_raw()),
            comment: user.gecos.to_string_lossy().into_owned(),
            home: user.dir,
            shell: user.shell,
        }))
    }

    /// The user as /etc/passwd has it, whatever a directory service says.
    pub fn local_user(&self, name: &str) -> Result<Option<Passwd>> {
        if let Some(simulated) = self.simulated.users.borrow().get(name) {
            return Ok(simulated.clone());
        }
        let users = self.local_users()?;
        let field = |column| users.0.field(name, column).unwrap_or_default();
        Ok(users.0.field(name, 0).map(|_| Passwd {
            uid: field(2).parse().ok(),
            gid: field(3).parse().ok(),
            comment: field(4),
            home: field(5).into(),
            shell: field(6).into(),
        }))
    }

    pub fn group(&self, name: &str, only_local: bool) -> Result<Option<GroupEntry>> {
        if let Some(simulated) = self.simulated.groups.borrow().get(name) {
            return Ok(*simulated);
        }
        if only_local {
            return Ok(self
                .local_groups()?
                .0
                .field(name, 2)
                .map(|gid| GroupEntry { gid: gid.parse().ok() }));
        }
        let group = nss::group(&Account::Name(name.into()))?;
        Ok(group.map(|group| GroupEntry { gid: Some(group.gid.as_raw()) }))
    }

    /// The name of a user that has this id.
    pub fn user_with(&self, uid: u32) -> Result<Option<String>> {
        let real = nss::user(&Account::Id(uid))?;
        Ok(holder(&self.simulated.users.borrow(), real.map(|it| it.name), |it| it.uid == Some(uid)))
    }

    /// The name of a group that has this id.
    pub fn group_with(&self, gid: u32) -> Result<Option<String>> {
        let real = nss::group(&Account::Id(gid))?;
        Ok(holder(&self.simulated.groups.borrow(), real.map(|it| it.name), |it| {
            it.gid == Some(gid)
        }))
    }

    pub fn is_local_user(&self, name: &str) -> Result<bool> {
        Ok(self.local_users()?.0.field(name, 0).is_some())
    }

    pub fn is_local_group(&self, name: &str) -> Result<bool> {
        Ok(self.group(name, true)?.is_some())
    }

    /// The local users whose primary group this is.
    pub fn users_of(&self, gid: u32) -> Result<Vec<String>> {
        let names = self.local_users()?.0.names(3, |field| field.parse() == Ok(gid));
        let mut names: Vec<String> = names.iter().map(|name| text(name)).collect();
        let simulated = self.simulated.users.borrow();
        names.retain(|name| !simulated.contains_key(name));
        let joined =
            simulated.iter().filter(|(_, it)| it.as_ref().is_some_and(|it| it.gid == Some(gid)));
        names.extend(joined.map(|(name, _)| name.clone()));
        Ok(names)
    }

    /// The local users, each with its home.
    pub fn homes(&self) -> Result<Vec<(String, PathBuf)>> {
        let (users, simulated) = (self.local_users()?, self.simulated.users.borrow());
        let real =
            users.0.0.iter().filter_map(|row| Some((text(row.first()?), row.get(5)?.into())));
        let changed = simulated
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.as_ref()?.home.clone())));
        Ok(real.filter(|(name, _)| !simulated.contains_key(name)).chain(changed).collect())
    }

    /// The members that /etc/group lists for a group.
    pub fn members(&self, group: &str) -> Result<Vec<String>> {
        let list = self.local_groups()?.0.field(group, 3).unwrap_or_default();
        let listed = list.split(',');
        let is_gone = |name: &str| matches!(self.simulated.users.borrow().get(name), Some(None));
        Ok(listed.filter(|name| !name.is_empty() && !is_gone(name)).map(Into::into).collect())
    }

    /// The groups of /etc/group that list the user.
    pub fn local_memberships(&self, user: &str) -> Result<Vec<OsString>> {
        let mut names =
            self.local_groups()?.0.names(3, |list| list.split(',').any(|it| it == user));
        names.retain(|name| !matches!(self.simulated.groups.borrow().get(&text(name)), Some(None)));
        Ok(names)
    }

    /// The ids of all groups that list the user, in any source.
    pub fn supplementary_ids(&self, user: &str) -> Result<Vec<u32>> {
        // The call adds the primary group that it is given, so it is given one that cannot exist.
        let groups = unistd::getgrouplist(&CString::new(user)?, Gid::from_raw(u32::MAX - 1));
        Ok(groups
            .map_err(|errno| nss::failure(user, errno))?
            .into_iter()
            .map(Gid::as_raw)
            .collect())
    }

    /// The password's hash, and the day of expiry counted from 1970.
    pub fn shadow(&self, user: &str) -> Result<(String, Option<i32>)> {
        let shadow = self.host.cached(|| Table::read("/etc/shadow").map(Shadow))?;
        let expiry = shadow.0.field(user, 7).and_then(|days| days.parse().ok());
        Ok((shadow.0.field(user, 1).unwrap_or_default(), expiry.filter(|days| *days >= 0)))
    }

    /// The password's least and greatest age, and its days of warning. An empty field is -1.
    pub fn password_ages(&self, user: &str) -> Result<[i64; 3]> {
        let shadow = self.host.cached(|| Table::read("/etc/shadow").map(Shadow))?;
        let days = |column| shadow.0.field(user, column).and_then(|days| days.parse().ok());
        Ok([3, 4, 5].map(|column| days(column).unwrap_or(-1)))
    }

    fn local_users(&self) -> Result<Rc<LocalUsers>> {
        self.host.cached(|| Table::read("/etc/passwd").map(LocalUsers))
    }

    fn local_groups(&self) -> Result<Rc<LocalGroups>> {
        self.host.cached(|| Table::read("/etc/group").map(LocalGroups))
    }
}

pub fn simulate_user(host: &mut SimulatedHost, name: &str, user: Option<Passwd>) {
    if let Some(user) = &user {
        host.user(name, user.uid);
    }
    host.kept::<Simulated>().users.borrow_mut().insert(name.into(), user);
}

pub fn simulate_group(host: &mut SimulatedHost, name: &str, group: Option<GroupEntry>) {
    if let Some(group) = group {
        host.group(name, group.gid);
    }
    host.kept::<Simulated>().groups.borrow_mut().insert(name.into(), group);
}

fn holder<T>(
    simulated: &BTreeMap<String, Option<T>>,
    real: Option<String>,
    has_id: impl Fn(&T) -> bool,
) -> Option<String> {
    let found = simulated.iter().find(|(_, account)| account.as_ref().is_some_and(&has_id));
    found.map(|(name, _)| name.clone()).or(real.filter(|name| !simulated.contains_key(name)))
}
