//! Unpacks into a private directory, and only then moves the result into place. So a damaged
//! archive or a full disk changes nothing, and no link that is already there leads a file astray.
//!
//! Invariant: until the staging directories are removed, every move can be taken back.

#![expect(clippy::disallowed_methods, reason = "a `Staging` can only be made with a `Writer`")]

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use cm_system::command::Command;
use cm_system::fs::{self, Dir, Kind, Permissions};
use nix::fcntl::renameat;
use rustix::fs::{RenameFlags, renameat_with};

use super::members::{MemberKind, Members};
use super::packed::{Packed, TIMEOUT};
use crate::error::{Error, Result};
use crate::host::Writer;
use crate::state::archives::Owned;

pub const STAGING: &str = ".cm-unpacking~";
const SPARE_NAME: &str = ".cm-swapping~";

pub struct Staging {
    destination: Dir,
    /// The private directory inside `destination`.
    private: Dir,
    owner: Permissions,
    /// The directories that hold a private one: one for each file system that members go to.
    holders: Vec<Dir>,
    done: Vec<Done>,
}

/// A step that can be taken back. It holds paths, as there may be more steps than descriptors.
enum Done {
    Added { staged: PathBuf, placed: PathBuf },
    Swapped { staged: PathBuf, placed: PathBuf },
    HandedOver { directory: PathBuf, before: Permissions },
}

impl Staging {
    /// Makes `into` for `owner` if it is missing. One that exists keeps its owner and mode.
    pub fn new(into: &Path, owner: Permissions, _permit: &mut Writer) -> Result<Self> {
        if into.symlink_metadata().is_err() {
            into.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
            Dir::holding(into).and_then(|(parent, name)| parent.create_dir(name, owner))?;
        }
        let destination = Dir::open(into)?;
        let private = private_directory(&destination)?;
        let holders = vec![destination.clone()];
        Ok(Self { destination, private, owner, holders, done: Vec::new() })
    }

    /// Unpacks the archive into the private directory, and gives what came out of it.
    pub fn fill(&self, packed: &Packed, host: &mut Writer) -> Result<Members> {
        packed.extract(&by_descriptor(&self.private), host)?;
        let mut members = Members::new(self.destination.path());
        self.hand_over(&self.private, Path::new(""), &mut members)?;
        flush(&self.private)?;
        Ok(members)
    }

    /// Gives all below `dir` its owner. A directory comes after its content, so that cm owns it
    /// until its content is done.
    fn hand_over(&self, dir: &Dir, within: &Path, members: &mut Members) -> Result<()> {
        for name in dir.names()? {
            let Some(found) = dir.metadata(&name)? else { continue };
            let path = within.join(&name);
            let refuse = |why| Err(Error::new(format!("the archive's {} {why}", path.display())));
            match found.kind {
                _ if name == STAGING || name == SPARE_NAME => return refuse("has a reserved name"),
                Kind::Special => return refuse("is a device, socket or pipe"),
                Kind::Directory if within.iter().count() >= Dir::MAX_DEPTH => {
                    return refuse("is nested too deeply");
                }
                Kind::Directory => {
                    members.add(&path, MemberKind::Directory);
                    self.hand_over(&dir.child(&name)?, &path, members)?;
                }
                Kind::File | Kind::Link => members.add(&path, MemberKind::File),
            }
            // Unlike tar, unzip takes no notice of the umask.
            let mode = Some(found.mode & !0o6022);
            let mode = mode.filter(|mode| *mode != found.mode && found.kind != Kind::Link);
            if mode.is_some() || self.owner != Permissions::default() {
                dir.set_permissions(&name, &found, Permissions { mode, ..self.owner })?;
            }
        }
        Ok(())
    }

    /// Moves the members into place. What is there already under other names stays.
    pub fn move_in(&mut self, owned: &Owned, host: &mut Writer) -> Result<()> {
        self.merge(&self.private.clone(), &self.destination.clone(), owned, host)
    }

    fn merge(&mut self, from: &Dir, to: &Dir, owned: &Owned, host: &mut Writer) -> Result<()> {
        for name in from.names()? {
            let (staged, placed) = (from.path().join(&name), to.path().join(&name));
            let is_directory = from.metadata(&name)?.is_some_and(|it| it.kind == Kind::Directory);
            let Some(found) = to.metadata(&name)? else {
                renameat(from, &*name, to, &*name)
                    .map_err(|errno| cm_system::Error::new("create", &placed, errno))?;
                self.done.push(Done::Added { staged, placed });
                continue;
            };
            let inside = match found.kind {
                Kind::Directory if is_directory => to.child(&name)?,
                Kind::Link if is_directory && !owned.has_file(&placed) => Dir::open(&placed)?,
                _ => {
                    swap(from, to, &name)?;
                    self.done.push(Done::Swapped { staged, placed });
                    continue;
                }
            };
            let mut source = from.child(&name)?;
            if to.is_mount_point(&name)? || device(&inside)? != device(to)? {
                source = self.copy_over(&source, &inside, host)?;
            }
            self.merge(&source, &inside, owned, host)?;
            // A directory that an earlier version made follows a change of `user` or `group`.
            let before = found.permissions();
            let is_ours = found.kind == Kind::Directory && owned.has_directory(&placed);
            if is_ours && self.owner.or(before) != before {
                to.set_permissions(&name, &found, self.owner)?;
                self.done.push(Done::HandedOver { directory: placed, before });
            }
        }
        Ok(to.sync()?)
    }

    /// Stages what `from` holds once more, inside `to`, as no rename crosses file systems.
    fn copy_over(&mut self, from: &Dir, to: &Dir, host: &mut Writer) -> Result<Dir> {
        let private = private_directory(to)?;
        self.holders.push(to.clone());
        // The copy takes the owner and mode of `from`, so it goes one level down.
        let (source, name) = (by_descriptor(from).join("."), OsStr::new("copy"));
        let copy = Command::new("cp").args(["--archive", "--"]).arg(source).arg(name);
        host.run_checked("cp", copy.current_dir(by_descriptor(&private)).timeout(TIMEOUT))?;
        flush(&private)?;
        Ok(private.child(name)?)
    }

    /// Puts back all that [`Staging::move_in`] has changed.
    pub fn take_back(&mut self) -> Result<()> {
        while let Some(done) = self.done.pop() {
            match done {
                Done::Added { staged, placed } => fs::rename(placed, staged)?,
                Done::Swapped { staged, placed } => {
                    let ((from, name), (to, _)) = (Dir::holding(&staged)?, Dir::holding(&placed)?);
                    swap(&from, &to, name)?;
                    to.sync()?;
                }
                Done::HandedOver { directory, before } => {
                    let (parent, name) = Dir::holding(&directory)?;
                    if let Some(found) = parent.metadata(name)? {
                        parent.set_permissions(name, &found, before)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Removes the private directories, and with them what the members have replaced.
    pub fn remove(self) -> Result<()> {
        Ok(self.holders.iter().try_for_each(|dir| dir.remove_tree(OsStr::new(STAGING)))?)
    }
}

/// Makes an empty private directory in `holder`, in place of any that a killed run left.
fn private_directory(holder: &Dir) -> Result<Dir> {
    let name = OsStr::new(STAGING);
    holder.remove_tree(name)?;
    holder.create_dir(name, Permissions::mode(0o700))?;
    let private = holder.child(name)?;
    if private.own_metadata()?.uid != nix::unistd::geteuid().as_raw() {
        return Err(Error::new(format!("{} was replaced just now", private.path().display())));
    }
    Ok(private)
}

/// Exchanges what the two directories have at `name`, so that readers never find it missing.
fn swap(from: &Dir, to: &Dir, name: &OsStr) -> Result<()> {
    let swapped = match renameat_with(from, name, to, name, RenameFlags::EXCHANGE) {
        // NFS, for one, cannot do it in one step.
        Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOSYS) => swap_in_steps(from, to, name),
        swapped => swapped.map_err(Into::into),
    };
    Ok(swapped.map_err(|error| cm_system::Error::new("replace", to.path().join(name), error))?)
}

fn swap_in_steps(from: &Dir, to: &Dir, name: &OsStr) -> std::io::Result<()> {
    renameat(to, name, from, SPARE_NAME)?;
    if let Err(errno) = renameat(from, name, to, name) {
        renameat(from, SPARE_NAME, to, name)?;
        return Err(errno.into());
    }
    Ok(renameat(from, SPARE_NAME, from, name)?)
}

/// A path to `dir`, also for other processes, that holds even if somebody renames it.
fn by_descriptor(dir: &Dir) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), dir.as_fd().as_raw_fd()).into()
}

fn device(dir: &Dir) -> Result<u64> {
    Ok(nix::sys::stat::fstat(dir)?.st_dev)
}

/// The files have to be on disk before their names say that the work is done.
fn flush(dir: &Dir) -> Result<()> {
    Ok(nix::unistd::syncfs(std::fs::File::open(by_descriptor(dir))?)?)
}
