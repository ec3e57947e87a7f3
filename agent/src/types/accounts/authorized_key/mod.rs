//! `ssh_authorized_key`: one key in a file that its user may also write to.

mod entry;
mod plan;
mod purge;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cm_catalog::attribute::Account;
use cm_catalog::types::{Attributes, ResourceType, SshAuthorizedKey};

use self::plan::{Context, DeclaredKeys};
use self::purge::Comments;
use super::AccountDatabase;
use crate::change::Applied;
use crate::converge::{Converge, Declared};
use crate::error::{Error, Result};
use crate::host::shared::NewFile;
use crate::host::{Location, Reader, SharedFile, SimulatedHost, Writer};
use crate::types::entries::EntryChange;

const DEFAULT_FILE: &str = ".ssh/authorized_keys";

pub struct State {
    file: SharedFile,
    context: Context,
    /// The comments whose keys stay, if the resource purges the file.
    spared: Option<Rc<Comments>>,
}

impl Converge for SshAuthorizedKey {
    /// The state is `None` if there can be no key to remove.
    type State = Option<State>;
    type Change = EntryChange;

    const EDITS_SHARED_FILE: bool = true;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Self::State> {
        let name = self.user.as_deref().unwrap_or_default();
        let user = AccountDatabase::of(host).user(name)?;
        let path = match (&self.target, &user) {
            (_, None) if !self.is_absent() => {
                return Err(Error::missing(format!("there is no user `{name}`: declare it")));
            }
            (Some(target), _) => PathBuf::from(&**target),
            (None, Some(user)) => user.home.join(DEFAULT_FILE),
            (None, None) => return Ok(None),
        };
        if !path.is_absolute() {
            return Err(Error::new(format!("`{name}` has no home directory: give a `target`")));
        }
        let mut file = host.shared_files().open_as_user(&path, name)?;
        let context = Context {
            claims: claims(self, host),
            earlier: host.context.declared_earlier(it.resource),
        };
        if let Some(user) = user
            && !self.is_absent()
        {
            let is_in_ssh = path.parent().is_some_and(|parent| parent.ends_with(".ssh"));
            let new_file = NewFile {
                mode: 0o600,
                owner: Some(Account::Name(name.into())),
                group: user.gid.map(Account::Id),
                directory_mode: if is_in_ssh { Some(0o700) } else { None },
            };
            file = file.or_new(new_file, host)?;
            let own_keys = plan::own_keys(self, it.title, &file.lines(), &context);
            host.context.remember_declared(it.resource, own_keys);
            if let (None, Some(uid), Location::File(path)) =
                (&self.target, user.uid, file.location())
                && !it.resource.is_sensitive("user")
            {
                warn_if_sshd_ignores(&path, uid, host);
            }
        }
        let spared =
            if self.purge == Some(true) { Some(purge::declared_comments(host)) } else { None };
        Ok(Some(State { file, context, spared }))
    }

    fn diff(&self, it: &Declared, state: Self::State) -> Result<Option<EntryChange>> {
        let Some(State { file, context, spared }) = state else { return Ok(None) };
        let plan = match spared {
            Some(comments) => purge::plan(&file.lines(), &comments, &context.claims),
            None => plan::plan(self, it.title, &file.lines(), &context),
        };
        Ok(plan.map(|plan| plan.for_file(file)))
    }

    fn apply(&self, _: &Declared, change: &EntryChange, host: &mut Writer) -> Result<Applied> {
        host.edit_file(&change.edit).map(|()| Applied::Done)
    }

    fn simulate(&self, _: &Declared, change: &EntryChange, host: &mut SimulatedHost) {
        host.edit_file(&change.edit);
    }

    fn paths(&self, _title: &str) -> Vec<PathBuf> {
        let home = || Some(nix::unistd::User::from_name(self.user.as_deref()?).ok()??.dir);
        let default = || Some(home()?.join(DEFAULT_FILE));
        self.target.as_deref().map(PathBuf::from).or_else(default).into_iter().collect()
    }
}

/// The keys that the catalog declares present in the same file as `key`.
fn claims(key: &SshAuthorizedKey, host: &Reader) -> Rc<DeclaredKeys> {
    // A path cannot be taken for a user's name, which never starts with a slash.
    fn file_of(key: &SshAuthorizedKey) -> &str {
        key.target.as_deref().or(key.user.as_deref()).unwrap_or_default()
    }
    let gather = || {
        let mut by_file = HashMap::<String, DeclaredKeys>::new();
        for resource in &host.context.catalog().resources {
            if let Attributes::SshAuthorizedKey(key) = &resource.attributes
                && !key.is_absent()
            {
                by_file.entry(file_of(key).to_owned()).or_default().add(key, &resource.title);
            }
        }
        by_file.into_iter().map(|(file, claims)| (file, Rc::new(claims))).collect()
    };
    let by_file = host.kept::<OnceCell<HashMap<String, Rc<DeclaredKeys>>>>();
    by_file.get_or_init(gather).get(file_of(key)).cloned().unwrap_or_default()
}

/// sshd reads the file as its user, and by default only if no other user can change it.
fn warn_if_sshd_ignores(file: &Path, uid: u32, host: &Reader) {
    // The three paths are the file, `.ssh` and the home.
    for path in file.ancestors().take(3) {
        let Ok(Some(found)) = host.files().entry(path) else { continue };
        let problem = if found.target.is_some() {
            continue;
        } else if found.uid != uid && found.uid != 0 {
            "belongs to another user"
        } else if found.mode & 0o002 != 0 {
            "can be written by everybody"
        } else if found.uid != uid && found.mode & 0o077 == 0 {
            "is closed to its user"
        } else {
            continue;
        };
        let (file, path) = (file.display(), path.display());
        return host.messages.warn(format!("sshd will ignore {file}, as {path} {problem}"));
    }
}
