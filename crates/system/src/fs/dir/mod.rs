//! An open directory. No method follows a link at the name that it is given.

mod late_flush;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use late_flush::LateFlush;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat, renameat};
use nix::sys::stat::{Mode, fstat, fstatat, mkdirat};
use nix::unistd::{Gid, Uid, UnlinkatFlags, fchownat, symlinkat, unlinkat};
use rustix::fs::{StatVfsMountFlags, StatxAttributes, StatxFlags, statx};

use super::{Kind, Metadata, Permissions, hidden_name, lock_within, split, walk};
use crate::{Error, Result};

const NO_FOLLOW: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_CLOEXEC);

#[derive(Debug, Clone)]
pub struct Dir {
    fd: Arc<OwnedFd>,
    /// The path for messages. Operations go through the descriptor.
    path: PathBuf,
    late_flush: Option<LateFlush>,
}

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Dir {
    /// Follows only links that belong to root or to this process's user.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let fd = walk::open_directory(path).map_err(|error| Error::new("open", path, error))?;
        Ok(Self { fd: Arc::new(fd), path: path.to_owned(), late_flush: None })
    }

    /// The directory that holds `path`, and the name that `path` has in it.
    pub fn holding(path: &Path) -> Result<(Self, &OsStr)> {
        let (parent, name) = split(path)?;
        Ok((Self::open(parent)?, name))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Changes made through the result are durable only after [`LateFlush::finish`].
    pub fn flushed_by(self, late: &LateFlush) -> Self {
        Self { late_flush: Some(late.clone()), ..self }
    }

    pub fn child(&self, name: &OsStr) -> Result<Self> {
        let flags = NO_FOLLOW | OFlag::O_PATH | OFlag::O_DIRECTORY;
        let fd = openat(self, name, flags, Mode::empty())
            .map_err(|errno| self.error("open", name, errno))?;
        Ok(Self { fd: Arc::new(fd), path: self.path.join(name), late_flush: None })
    }

    pub fn own_metadata(&self) -> Result<Metadata> {
        Ok(fstat(self).map_err(|errno| Error::new("inspect", &self.path, errno))?.into())
    }

    pub fn metadata(&self, name: &OsStr) -> Result<Option<Metadata>> {
        match fstatat(self, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            Ok(stat) => Ok(Some(stat.into())),
            Err(Errno::ENOENT) => Ok(None),
            Err(errno) => Err(self.error("inspect", name, errno)),
        }
    }

    /// Whether `found` may be a hard link that another user made here to a file elsewhere. Such a
    /// file may be replaced or removed, but must not be shown, copied or changed in place.
    pub fn may_be_planted(&self, found: &Metadata) -> Result<bool> {
        Ok(found.hard_linked && walk::is_shared(&self.own_metadata()?))
    }

    /// Returns the names in the directory, sorted and without `.` and `..`.
    pub fn names(&self) -> Result<Vec<OsString>> {
        let failed = |errno| Error::new("list", &self.path, errno);
        let mut listing = nix::dir::Dir::from_fd(self.reopen()?.into()).map_err(failed)?;
        let mut names = Vec::new();
        for entry in listing.iter() {
            let entry = entry.map_err(failed)?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                names.push(name.to_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    /// Opens for reading the very file or directory that `found` describes.
    pub fn open_file(&self, name: &OsStr, found: &Metadata) -> Result<File> {
        self.open_as(name, found, OFlag::O_RDONLY)
    }

    pub(super) fn open_as(&self, name: &OsStr, found: &Metadata, access: OFlag) -> Result<File> {
        // A pipe swapped in must not block the open, nor a terminal become ours.
        let flags = access | NO_FOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
        let failed = |errno| self.error("open", name, errno);
        let file = File::from(openat(self, name, flags, Mode::empty()).map_err(failed)?);
        let opened = Metadata::from(fstat(&file).map_err(failed)?);
        if !found.is_same_file(&opened) || found.kind != opened.kind {
            return Err(Error::refused("open", self.path.join(name), "it was replaced just now"));
        }
        Ok(file)
    }

    /// Hands `bytes` to a file of the kernel's, which takes a value in one write and cannot be
    /// replaced.
    pub fn write_setting(&self, name: &OsStr, found: &Metadata, bytes: &[u8]) -> Result<()> {
        let mut file = self.open_as(name, found, OFlag::O_WRONLY)?;
        io::Write::write_all(&mut file, bytes).map_err(|error| self.error("write", name, error))
    }

    pub fn read_link(&self, name: &OsStr) -> Result<PathBuf> {
        Ok(readlinkat(self, name).map_err(|errno| self.error("read the link", name, errno))?.into())
    }

    /// Returns the path that the link `name` points at. It refuses the links that [`Dir::open`]
    /// refuses.
    pub fn follow(&self, name: &OsStr, link: &Metadata) -> Result<PathBuf> {
        let failed = |error| self.error("follow", name, error);
        walk::check_link_owner(Path::new(name), link).map_err(failed)?;
        let target = self.read_link(name)?;
        let path = self.path.join(&target);
        let (dir, last) = Self::holding(&path)?;
        let reached = dir.metadata(last)?.map_or_else(|| dir.own_metadata(), Ok)?;
        walk::check_link_place(Path::new(name), &self.own_metadata()?, &target, &reached)
            .map_err(failed)?;
        Ok(path)
    }

    /// Makes or replaces a link. It is staged and renamed, so readers never find the name missing.
    pub fn write_link(&self, name: &OsStr, target: &Path, owner: Permissions) -> Result<()> {
        let staged = hidden_name(name, "link");
        let discard = || unlinkat(self, staged.as_os_str(), UnlinkatFlags::NoRemoveDir);
        // An earlier run may have died with the link staged; if not, there is nothing to remove.
        discard().ok();
        symlinkat(target, self, staged.as_os_str())
            .and_then(|()| self.set_link_owner(&staged, owner))
            .and_then(|()| renameat(self, staged.as_os_str(), self, name))
            .map_err(|errno| {
                discard().ok();
                self.change_error("make the link", name, errno)
            })?;
        self.sync()
    }

    fn set_link_owner(&self, name: &OsStr, owner: Permissions) -> nix::Result<()> {
        if owner.uid.is_none() && owner.gid.is_none() {
            return Ok(());
        }
        // The change goes through a descriptor, in case the name has become a hard link to
        // somebody's file.
        let link = openat(self, name, NO_FOLLOW | OFlag::O_PATH, Mode::empty())?;
        let found = Metadata::from(fstat(&link)?);
        if found.kind != Kind::Link || found.hard_linked {
            return Err(Errno::EAGAIN);
        }
        let (uid, gid) = (owner.uid.map(Uid::from_raw), owner.gid.map(Gid::from_raw));
        fchownat(&link, "", uid, gid, AtFlags::AT_EMPTY_PATH | AtFlags::AT_SYMLINK_NOFOLLOW)
    }

    /// The directory appears with its final owner and mode (0755 by default) or not at all, so a
    /// crash cannot leave one whose permissions nobody will put right.
    pub fn create_dir(&self, name: &OsStr, permissions: Permissions) -> Result<()> {
        let failed = |errno| self.change_error("create the directory", name, errno);
        // Processes take turns here, since they share the staging name. Any user can hold this
        // lock, so the wait is short. Without the lock, the loser of a race gets an error.
        let turn = self.reopen()?;
        lock_within(&turn, Duration::from_secs(1)).ok();
        if self.metadata(name)?.is_some() {
            return Err(failed(Errno::EEXIST));
        }
        let staged = hidden_name(name, "dir");
        let discard = || unlinkat(self, staged.as_os_str(), UnlinkatFlags::RemoveDir);
        discard().ok();
        mkdirat(self, staged.as_os_str(), Mode::S_IRWXU).map_err(failed)?;
        let finish = || -> io::Result<()> {
            let flags = NO_FOLLOW | OFlag::O_DIRECTORY;
            let made = File::from(openat(self, staged.as_os_str(), flags, Mode::empty())?);
            let found = Metadata::from(fstat(&made)?);
            if !self.child(&staged)?.names()?.is_empty() {
                return Err(io::Error::other("it was replaced just now"));
            }
            // A setgid parent hands the bit down, and an undeclared mode leaves that be.
            permissions.or(Permissions::mode(0o755 | found.mode & 0o2000)).set_on(&made)?;
            Ok(renameat(self, staged.as_os_str(), self, name)?)
        };
        finish().map_err(|error| {
            discard().ok();
            self.error("create the directory", name, error)
        })?;
        turn.unlock().ok();
        self.sync()
    }

    /// Changes the very entry that `found` describes. A link has no mode, and keeps its target.
    pub fn set_permissions(&self, name: &OsStr, found: &Metadata, to: Permissions) -> Result<()> {
        const ACTION: &str = "set the owner or mode of";
        let refuse = |why| Err(Error::refused(ACTION, self.path.join(name), why));
        if self.may_be_planted(found)? {
            return refuse(
                "it has other hard links, and lies in a directory where another user could have \
                 linked it to any file",
            );
        }
        match found.kind {
            Kind::Link => self.set_link_owner(name, to).map_err(io::Error::from),
            Kind::Special => return refuse("it is a device, socket or pipe"),
            Kind::File | Kind::Directory => to.set_on(&self.open_file(name, found)?),
        }
        .map_err(|error| self.change_error(ACTION, name, error))
    }

    pub fn remove_file(&self, name: &OsStr) -> Result<()> {
        self.unlink(name, UnlinkatFlags::NoRemoveDir)?;
        self.sync()
    }

    /// Fails unless the directory is empty.
    pub fn remove_dir(&self, name: &OsStr) -> Result<()> {
        self.unlink(name, UnlinkatFlags::RemoveDir)?;
        self.sync()
    }

    /// Removes `name` and all below it. It follows no link, and removes nothing if there is a
    /// mount point among it.
    pub fn remove_tree(&self, name: &OsStr) -> Result<()> {
        self.count_removable(name)?;
        self.remove_below(name, 0)?;
        self.sync()
    }

    /// How many entries are below `name`. It fails where [`Dir::remove_tree`] would refuse.
    pub fn count_removable(&self, name: &OsStr) -> Result<usize> {
        self.count_below(name, 0)
    }

    fn count_below(&self, name: &OsStr, depth: usize) -> Result<usize> {
        let Some(child) = self.enter_to_remove(name, depth)? else { return Ok(0) };
        child.names()?.iter().map(|name| Ok(1 + child.count_below(name, depth + 1)?)).sum()
    }

    fn remove_below(&self, name: &OsStr, depth: usize) -> Result<()> {
        let Some(child) = self.enter_to_remove(name, depth)? else {
            return match self.unlink(name, UnlinkatFlags::NoRemoveDir) {
                Err(error) if error.is_not_found() => Ok(()),
                result => result,
            };
        };
        for name in child.names()? {
            child.remove_below(&name, depth + 1)?;
        }
        self.unlink(name, UnlinkatFlags::RemoveDir)
    }

    /// Opens `name` if it is a directory.
    fn enter_to_remove(&self, name: &OsStr, depth: usize) -> Result<Option<Self>> {
        let refuse = |why| Err(Error::refused("remove", self.path.join(name), why));
        let is_directory = self.metadata(name)?.is_some_and(|found| found.kind == Kind::Directory);
        let child = if is_directory { Some(self.child(name)?) } else { None };
        if self.is_mount_point(name)? {
            return refuse("it is a mount point");
        }
        if is_directory && depth > Self::MAX_DEPTH {
            return refuse("the directories are nested too deeply");
        }
        Ok(child)
    }

    /// How far a recursive walk goes down. Each level holds a descriptor and a stack frame.
    pub const MAX_DEPTH: usize = 256;

    fn unlink(&self, name: &OsStr, flags: UnlinkatFlags) -> Result<()> {
        unlinkat(self, name, flags).map_err(|errno| self.change_error("remove", name, errno))
    }

    fn attributes(&self, name: &OsStr) -> StatxAttributes {
        statx(self, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())
            .map_or(StatxAttributes::empty(), |found| found.stx_attributes)
    }

    /// Makes the directory's list of names durable.
    pub fn sync(&self) -> Result<()> {
        match &self.late_flush {
            Some(late) => {
                late.add(Self { late_flush: None, ..self.clone() });
                Ok(())
            }
            None => self.flushed(self.reopen()?.sync_all()),
        }
    }

    fn flushed(&self, result: io::Result<()>) -> Result<()> {
        match result {
            // Some file systems have nothing to flush for a directory, and say so.
            Err(error) if error.kind() != io::ErrorKind::InvalidInput => {
                Err(Error::new("flush", &self.path, error))
            }
            _ => Ok(()),
        }
    }

    /// The held descriptor only names the directory; reading or flushing it takes a real one.
    pub(super) fn reopen(&self) -> Result<File> {
        openat(self, ".", OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())
            .map(File::from)
            .map_err(|errno| Error::new("open", &self.path, errno))
    }

    pub(super) fn error(
        &self,
        action: &'static str,
        name: &OsStr,
        cause: impl Into<io::Error>,
    ) -> Error {
        Error::new(action, self.path.join(name), cause)
    }

    /// "Operation not permitted" baffles root, so this names the file attribute behind it.
    pub(super) fn change_error(
        &self,
        action: &'static str,
        name: &OsStr,
        cause: impl Into<io::Error>,
    ) -> Error {
        let cause = cause.into();
        if cause.raw_os_error() == Some(Errno::EPERM as i32)
            && let Some(why) = self.protection(name).or_else(|| self.own_protection())
        {
            return Error::refused(action, self.path.join(name), &why);
        }
        self.error(action, name, cause)
    }

    /// Why not even root could change the owner, mode or content of `name`, if that is plain to see.
    pub fn obstacle_to_changing(&self, name: &OsStr) -> Option<String> {
        let entry = openat(self, name, NO_FOLLOW | OFlag::O_PATH, Mode::empty()).ok()?;
        self.protection(name).or_else(|| read_only(&entry))
    }

    /// Why not even root could make, replace or remove `name`, if that is plain to see.
    pub fn obstacle_to_replacing(&self, name: &OsStr) -> Option<String> {
        self.obstacle_to_changing(name)
            .or_else(|| self.own_protection())
            .or_else(|| read_only(self))
    }

    fn protection(&self, name: &OsStr) -> Option<String> {
        Some(format!("it has the {}", protecting_attribute(self.attributes(name))?))
    }

    fn own_protection(&self) -> Option<String> {
        let attribute = protecting_attribute(self.attributes(OsStr::new(".")))?;
        Some(format!("its directory has the {attribute}"))
    }
}

fn protecting_attribute(attributes: StatxAttributes) -> Option<&'static str> {
    if attributes.contains(StatxAttributes::IMMUTABLE) {
        Some("immutable attribute (chattr +i)")
    } else if attributes.contains(StatxAttributes::APPEND) {
        Some("append-only attribute (chattr +a)")
    } else {
        None
    }
}

fn read_only(fd: impl AsFd) -> Option<String> {
    let flags = rustix::fs::fstatvfs(fd).ok()?.f_flag;
    if flags.contains(StatVfsMountFlags::RDONLY) {
        Some("its file system is read-only".to_owned())
    } else {
        None
    }
}
