use std::sync::Arc;

use super::{Implied, Kind, Presence, ResourceType, at_most_one};
use crate::attribute::{AbsolutePath, Account, List, attributes, checked_text, keywords};

attributes! {
    /// A local account. The title is its name. One that a directory service provides is checked,
    /// and can join local groups, but is never changed or removed.
    pub struct User {
        /// Whether the user exists. Defaults to `present`.
        ensure: Presence,
        /// The user's name, when the title is only a name for edges.
        name: AccountName,
        /// The user's numeric id. Changing it also gives the files in its home the new id.
        uid: u32,
        /// The user's primary group. A new user gets a group of its own name by default.
        gid: Account,
        /// The other groups that it is a member of.
        groups: List<AccountName>,
        /// `inclusive` takes it out of every local group that `groups` does not list. Defaults to
        /// `minimum`, which leaves those.
        membership: Membership,
        /// The user's home directory.
        home: AbsolutePath,
        /// Whether its home is made when it is missing, moved when `home` changes, and deleted with
        /// it. Only [a home that is its own](../concepts/applying-a-catalog.md#users-and-groups) is moved or deleted.
        /// Defaults to `false`.
        managehome: bool,
        /// `false` keeps `managehome` from making or moving the home of a user that exists. Defaults
        /// to `true`.
        update_home: bool,
        /// The user's login shell.
        shell: AbsolutePath,
        /// The user's full name, or a description.
        comment: Comment,
        /// The hash of the user's password, as `openssl passwd -6` prints one, or `!` for none. A
        /// run never shows it.
        password: PasswordHash,
        /// In place of `password`, any text for that field of /etc/shadow. An empty one lets the user
        /// log in without a password.
        raw_password: RawPassword,
        /// The days that must pass between changes of the password. -1 is no limit.
        password_min_age: i64,
        /// The days after which the password must be changed. -1 is no limit.
        password_max_age: i64,
        /// For how many days before that the user is warned. -1 is no warning.
        password_warn_days: i64,
        /// The day from which it cannot log in.
        expiry: Expiry,
        /// Whether a new user gets an id from the range for services.
        system: bool,
        /// Whether it may have the `uid` of another user. Defaults to `false`.
        allowdupe: bool,
        /// Look only at /etc/passwd, and so make the user there even if a directory service has one of
        /// this name.
        forcelocal: bool,
    }
}

keywords! {
    pub enum Membership {
        Minimum = "minimum",
        Inclusive = "inclusive",
    }
}

checked_text! {
    AccountName: "the name of a user or group", is_account_name;
    Comment: "one line of text without `:`", |text| !text.contains(':');
    RawPassword: "one line of text without `:`", |text| !text.contains(':');
    PasswordHash: "a hash that starts with `$`, or `!` or `*` for no password",
        |text| text.starts_with(['$', '!', '*']) && !text.contains([':', ' ', '\t']);
    Expiry: "a date after 1970-01-01, such as `2030-12-31`, or `absent`",
        |text| text == "absent" || days_since_1970(text).is_some_and(|days| days > 0);
}

impl User {
    /// What the user's password is in /etc/shadow.
    pub fn password(&self) -> Option<&str> {
        self.password.as_deref().or(self.raw_password.as_deref())
    }

    /// The limits of the password's age, in the order of /etc/shadow.
    pub fn password_ages(&self) -> [Option<i64>; 3] {
        [self.password_min_age, self.password_max_age, self.password_warn_days]
    }
}

impl Expiry {
    /// The day as the shadow file counts it, or `None` for never.
    pub fn days(&self) -> Option<i32> {
        days_since_1970(self)
    }
}

fn days_since_1970(text: &str) -> Option<i32> {
    if text.len() != 10 {
        return None;
    }
    let date: jiff::civil::Date = text.parse().ok()?;
    Some(date.since(jiff::civil::date(1970, 1, 1)).ok()?.get_days())
}

/// A number would be read as an id, and a leading `-` or `+` as an option or a NIS entry.
fn is_account_name(name: &str) -> bool {
    !name.starts_with(['-', '+', '~', '#'])
        && !name.chars().all(|c| c.is_ascii_digit() || c == '.')
        && !name.chars().any(|c| c.is_control() || c.is_whitespace() || ":,/".contains(c))
}

pub(super) fn account_title(written: &Arc<str>) -> Result<Arc<str>, String> {
    if !is_account_name(written) {
        return Err(
            "its name may not be a number, start with `-+~#`, or hold a space or `:,/`".into()
        );
    }
    Ok(written.clone())
}

impl ResourceType for User {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        account_title(written)
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        if [&self.home, &self.shell].into_iter().flatten().any(|path| path.contains(':')) {
            return Err("`home` and `shell` may not hold a `:`".into());
        }
        at_most_one(&[
            ("password", self.password.is_some()),
            ("raw_password", self.raw_password.is_some()),
        ])?;
        if self.password_ages().into_iter().flatten().any(|days| days < -1) {
            return Err("a password's age is a number of days, or -1 for no limit".into());
        }
        if self.membership == Some(Membership::Inclusive) && self.groups.is_none() {
            return Err("`membership: inclusive` needs `groups`, which may be `[]`".into());
        }
        Ok(())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(match &self.gid {
            None => Implied::Resource(Kind::Group, title.clone()),
            Some(Account::Name(name)) => Implied::Resource(Kind::Group, name.clone()),
            Some(Account::Id(_)) => Implied::All(Kind::Group),
        });
        // Only the host knows its primary group, which cannot be removed before it.
        if self.is_absent() {
            edges.push(Implied::BeforeAbsent(Kind::Group));
        }
        let groups = self.groups.iter().flat_map(|groups| groups.iter());
        edges.extend(groups.map(|name| Implied::Resource(Kind::Group, Arc::from(&**name))));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
