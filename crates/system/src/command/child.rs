//! What a child process does to itself between fork and exec.

use std::ffi::CString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use nix::libc;
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid, Uid, User};

use crate::{Error, Result};

/// Whom a command runs as.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub home: PathBuf,
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Identity {
    /// The user with their primary and supplementary groups, as a login would have them.
    pub fn of(user: &User) -> Result<Self> {
        let groups = CString::new(user.name.as_str())
            .map_err(io::Error::from)
            .and_then(|name| Ok(unistd::getgrouplist(&name, user.gid)?))
            .map_err(|error| Error::new("list the groups of", &user.name, error))?;
        Ok(Self {
            name: user.name.clone(),
            home: user.dir.clone(),
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            groups: groups.into_iter().map(Gid::as_raw).collect(),
        })
    }
}

/// This process's user name and home, from the user database and not from the environment.
pub(super) fn own_account() -> (&'static String, &'static PathBuf) {
    static ACCOUNT: LazyLock<(String, PathBuf)> = LazyLock::new(|| {
        let uid = unistd::geteuid();
        match User::from_uid(uid) {
            Ok(Some(user)) => (user.name, user.dir),
            _ => (uid.to_string(), PathBuf::from("/")),
        }
    });
    (&ACCOUNT.0, &ACCOUNT.1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProcessSession {
    /// A new session. It has no terminal to prompt on, and its process group can be ended as a
    /// whole.
    Own,
    Shared,
}

#[expect(unsafe_code, reason = "the standard library has no safe way to run code before exec")]
pub(super) fn prepare(
    command: &mut std::process::Command,
    session: ProcessSession,
    mask: u32,
    identity: Option<Identity>,
    note: Option<std::fs::File>,
) {
    // An unprivileged process may not set its groups, and need not in order to stay itself.
    let own = (unistd::geteuid().as_raw(), unistd::getegid().as_raw());
    let ids = identity.filter(|to| own.0 == 0 || (to.uid, to.gid) != own).map(|to| {
        let groups: Vec<Gid> = to.groups.into_iter().map(Gid::from_raw).collect();
        (Uid::from_raw(to.uid), Gid::from_raw(to.gid), groups)
    });
    let setup = move || {
        if session == ProcessSession::Own {
            unistd::setsid()?;
            umask(Mode::from_bits_truncate(mask));
        }
        if let Some(note) = &note {
            super::survivor::end_note(note);
        }
        SigSet::empty().thread_set_mask()?;
        if let Some((uid, gid, groups)) = &ids {
            unistd::setgroups(groups)?;
            unistd::setgid(*gid)?;
            unistd::setuid(*uid)?;
        }
        close_inherited_on_exec();
        Ok(())
    };
    // SAFETY: `setup` makes only async-signal-safe system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(setup) };
}

/// Marks inherited descriptors to close on exec. Those that this process opened itself have the
/// mark already.
#[expect(unsafe_code, reason = "neither nix nor rustix wraps close_range")]
fn close_inherited_on_exec() {
    // SAFETY: the call takes only integers, and sets a flag without closing anything.
    let done = unsafe {
        libc::syscall(libc::SYS_close_range, 3_u32, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0
    };
    if !done {
        for fd in 3..1024 {
            // SAFETY: as above; a number that is not open only gives EBADF.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}
