//! Resolves a directory's path without following a link that another user could have aimed.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat, openat2, readlinkat};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::geteuid;

use super::{Kind, Metadata};

/// The kernel's own limit on the links in one path.
const MAX_LINKS: u32 = 40;

const HANDLE: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);

pub(super) fn open_directory(path: &Path) -> io::Result<OwnedFd> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    // Most paths hold no link at all, which one system call can prove.
    let how =
        OpenHow::new().flags(HANDLE | OFlag::O_DIRECTORY).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    match openat2(AT_FDCWD, path, how) {
        // Old kernels and some sandboxes refuse the call itself.
        Err(Errno::ELOOP | Errno::ENOSYS | Errno::EPERM) => walk(AT_FDCWD, path, &mut 0),
        opened => Ok(opened?),
    }
}

fn walk(start: BorrowedFd<'_>, path: &Path, links: &mut u32) -> io::Result<OwnedFd> {
    let first = if path.is_absolute() { "/" } else { "." };
    let mut current = openat(start, first, HANDLE, Mode::empty())?;
    for component in path.components().filter(|part| *part != Component::RootDir) {
        let name = Path::new(component.as_os_str());
        let next = openat(&current, name, HANDLE | OFlag::O_NOFOLLOW, Mode::empty())?;
        let found = Metadata::from(fstat(&next)?);
        current = match found.kind {
            Kind::Directory => next,
            Kind::Link => {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(Errno::ELOOP.into());
                }
                let target = readlinkat(&next, "")?;
                let target = Path::new(&target);
                let holder = Metadata::from(fstat(&current)?);
                check_link_owner(name, &found)?;
                let reached = walk(current.as_fd(), target, links)?;
                check_link_place(name, &holder, target, &fstat(&reached)?.into())?;
                reached
            }
            Kind::File | Kind::Special => return Err(Errno::ENOTDIR.into()),
        };
    }
    Ok(current)
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == geteuid().as_raw()
}

/// Whether another user can put names into this directory.
pub(super) fn is_shared(directory: &Metadata) -> bool {
    !is_trusted(directory.uid) || directory.mode & 0o022 != 0
}

pub(super) fn check_link_owner(name: &Path, link: &Metadata) -> io::Result<()> {
    if is_trusted(link.uid) {
        return Ok(());
    }
    let (name, uid) = (name.display(), link.uid);
    Err(io::Error::other(format!(
        "`{name}` is a link that belongs to user {uid}, who could point it anywhere; \
         name the real path, or give the link to root"
    )))
}

/// Whoever can write to a directory can rename root's links in it, and so choose among their
/// targets. That is harmless only if the target is inside the directory, or belongs to the same
/// user or group.
pub(super) fn check_link_place(
    name: &Path,
    holder: &Metadata,
    target: &Path,
    reached: &Metadata,
) -> io::Result<()> {
    let sticky = holder.mode & 0o1000 != 0;
    let root_group_only = holder.gid == 0 && holder.mode & 0o002 == 0;
    let fixed = is_trusted(holder.uid) && (holder.mode & 0o022 == 0 || sticky || root_group_only);
    let stays_inside =
        target.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let same_owner = if is_trusted(holder.uid) {
        holder.mode & 0o002 == 0 && reached.gid == holder.gid
    } else {
        reached.uid == holder.uid
    };
    if fixed || stays_inside || same_owner {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "`{}` is a link out of a directory where another user could have swapped it; \
         name the real path",
        name.display()
    )))
}
