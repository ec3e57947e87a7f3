//! The kind, owner, mode and extended attributes of a file.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;

use nix::sys::stat::{FileStat, Mode, SFlag, fchmod, fstat};
use nix::unistd::{Gid, Uid, fchown};
use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Link,
    /// A device, socket or pipe.
    Special,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "file",
            Self::Directory => "directory",
            Self::Link => "link",
            Self::Special => "special file",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Metadata {
    pub kind: Kind,
    pub uid: u32,
    pub gid: u32,
    /// The twelve permission bits.
    pub mode: u32,
    pub size: u64,
    /// The file has other names as well.
    pub hard_linked: bool,
    pub(super) device: u64,
    pub(super) inode: u64,
}

impl Metadata {
    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }

    pub fn permissions(&self) -> Permissions {
        Permissions { uid: Some(self.uid), gid: Some(self.gid), mode: Some(self.mode) }
    }
}

impl From<FileStat> for Metadata {
    fn from(stat: FileStat) -> Self {
        let kind = match SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFREG => Kind::File,
            SFlag::S_IFDIR => Kind::Directory,
            SFlag::S_IFLNK => Kind::Link,
            _ => Kind::Special,
        };
        Self {
            kind,
            uid: stat.st_uid,
            gid: stat.st_gid,
            mode: stat.st_mode & 0o7777,
            size: stat.st_size.unsigned_abs(),
            hard_linked: kind != Kind::Directory && stat.st_nlink > 1,
            device: stat.st_dev,
            inode: stat.st_ino,
        }
    }
}

/// An owner, group and mode to set. What is `None` stays as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Permissions {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

impl Permissions {
    pub fn mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }

    /// These permissions, with the gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            uid: self.uid.or(other.uid),
            gid: self.gid.or(other.gid),
            mode: self.mode.or(other.mode),
        }
    }

    /// The owner goes first, because changing it clears the setuid and setgid bits.
    pub(super) fn set_on(self, file: &File) -> io::Result<()> {
        let found = Metadata::from(fstat(file)?);
        let uid = self.uid.filter(|uid| *uid != found.uid).map(Uid::from_raw);
        let gid = self.gid.filter(|gid| *gid != found.gid).map(Gid::from_raw);
        if uid.is_some() || gid.is_some() {
            // The mode first shrinks to the bits that the old and new modes share. Then neither the
            // old owner nor the new one has more rights in between than it should.
            if let Some(mode) = self.mode.filter(|mode| found.mode & mode != found.mode) {
                fchmod(file, Mode::from_bits_truncate(found.mode & mode))?;
            }
            fchown(file, uid, gid)?;
        }
        if let Some(mode) = self.mode {
            fchmod(file, Mode::from_bits_truncate(mode))?;
        }
        Ok(())
    }
}

const ACCESS_ACL: &str = "system.posix_acl_access";

/// These attributes vouch for the old bytes, so they are not copied. The kernel drops or recomputes
/// them on a write in place too.
const TIED_TO_CONTENT: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

/// The kernel's limit on both a list of attribute names and one value.
const ATTRIBUTE_LIMIT: usize = 64 * 1024;

/// Gives `to` the ACL, security label and other extended attributes of `from`.
pub(super) fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let mut names = vec![0; ATTRIBUTE_LIMIT];
    let length = match flistxattr(from, &mut names[..]) {
        Err(rustix::io::Errno::NOTSUP) => return Ok(()),
        listed => listed?,
    };
    // The directory's default ACL may have given the new file entries that the old one lacks.
    match fremovexattr(to, ACCESS_ACL) {
        Ok(()) | Err(rustix::io::Errno::NODATA | rustix::io::Errno::NOTSUP) => {}
        Err(errno) => return Err(errno.into()),
    }
    let mut value = vec![0; ATTRIBUTE_LIMIT];
    for name in names[..length].split(|byte| *byte == 0).map(OsStr::from_bytes) {
        if name.is_empty() || TIED_TO_CONTENT.iter().any(|tied| name == *tied) {
            continue;
        }
        let length = fgetxattr(from, name, &mut value[..])?;
        match fsetxattr(to, name, &value[..length], XattrFlags::empty()) {
            // Some file systems show a label for the whole mount, which cannot be set.
            Ok(()) | Err(rustix::io::Errno::NOTSUP) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}
