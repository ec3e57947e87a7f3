//! Reaches a user's own file with that user's identity, where root's does not serve: in a home
//! that is closed to root, as on NFS with `root_squash`, and behind the user's own links.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cm_system::command::Identity;
use nix::errno::Errno;
use nix::unistd::{self, AccessFlags, Gid, Uid, User};

use super::{SharedFile, SharedFiles};
use crate::error::{Error, Result};

/// The users' identities, by name. `None` is a user that does not exist.
#[derive(Default)]
struct Identities(RefCell<HashMap<String, Option<Rc<Identity>>>>);

impl SharedFiles<'_> {
    /// Like [`SharedFiles::open`], for a file that `user` may keep as they like.
    pub fn open_as_user(&self, path: &Path, user: &str) -> Result<SharedFile> {
        let needs_user = unistd::geteuid().is_root()
            && (is_closed_to_this_process(path) || self.host.files().resolve(path).is_err());
        if needs_user
            && let Some(identity) = self.cached_identity(user)?
            && let Some(real) = acting_as(Some(&identity), || Ok(own_path(path, identity.uid)))?
        {
            return self.shared_file_as(&real, Some(identity));
        }
        self.open(path)
    }

    fn cached_identity(&self, name: &str) -> Result<Option<Rc<Identity>>> {
        let known = self.host.cached(|| Ok(Identities::default()))?;
        if let Some(identity) = known.0.borrow().get(name) {
            return Ok(identity.clone());
        }
        let identity = User::from_name(name)?.as_ref().map(Identity::of).transpose()?.map(Rc::new);
        known.0.borrow_mut().insert(name.to_owned(), identity.clone());
        Ok(identity)
    }
}

/// Whether this process may not read the file, or not write to the directory that would hold it.
fn is_closed_to_this_process(path: &Path) -> bool {
    let mut directories = path.ancestors().skip(1).map(|it| unistd::access(it, AccessFlags::W_OK));
    let nearest = directories.find(|access| *access != Err(Errno::ENOENT));
    nearest == Some(Err(Errno::EACCES))
        || unistd::access(path, AccessFlags::R_OK) == Err(Errno::EACCES)
}

/// Where `path` leads through all links, if that file, or the nearest directory above a missing
/// one, belongs to the user.
fn own_path(path: &Path, uid: u32) -> Option<PathBuf> {
    let (existing, mut real) =
        path.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)))?;
    if real.metadata().ok()?.uid() != uid {
        return None;
    }
    real.extend(path.strip_prefix(existing).ok()?);
    Some(real)
}

/// Does `work` with the user's access to files, or without a user just does it.
pub(super) fn acting_as<T>(user: Option<&Identity>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(user) = user else { return work() };
    let _guard = IdentityGuard::switch_to(user)
        .map_err(|error| error.context(format!("cannot act as the user `{}`", user.name)))?;
    work()
}

/// Gives this thread its own identity back when it is dropped, also after a panic.
///
/// The kernel keeps the ids for file access for each thread. The supplementary groups change for
/// the whole process, whose other threads stay root and so do not depend on them.
struct IdentityGuard {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
}

impl IdentityGuard {
    fn switch_to(user: &Identity) -> Result<Self> {
        let (uid, gid) = (Uid::from_raw(user.uid), Gid::from_raw(user.gid));
        let groups = unistd::getgroups()?;
        unistd::setgroups(&user.groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
        let switch = Self { gid: unistd::setfsgid(gid), uid: unistd::setfsuid(uid), groups };
        // These calls report no failure, but give the id that was in force before them.
        if (unistd::setfsuid(uid), unistd::setfsgid(gid)) != (uid, gid) {
            return Err(Error::new("this process may not change its ids"));
        }
        Ok(switch)
    }
}

impl Drop for IdentityGuard {
    fn drop(&mut self) {
        unistd::setfsuid(self.uid);
        unistd::setfsgid(self.gid);
        // The same call has just worked, with the same privileges.
        unistd::setgroups(&self.groups).ok();
    }
}
