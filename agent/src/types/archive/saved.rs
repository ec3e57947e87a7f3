//! The saved file: whether it is the declared archive, and how it is fetched.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cm_catalog::attribute::{Checksum, Source};
use cm_catalog::types::Archive;
use cm_catalog::{Digest, without_credentials};
use cm_system::fs::{Kind, Permissions, Staged};

use super::records::Records;
use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::{Body, Reader, Writer};
use crate::state::archives::Content;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Saved {
    Missing,
    /// Another file is there, or one that cannot be trusted.
    Other,
    /// The content is right, but the file does not have the declared `user` or `group`.
    WrongOwner,
    Right,
}

impl Saved {
    pub fn needs_fetching(self) -> bool {
        matches!(self, Self::Missing | Self::Other)
    }
}

/// Whether the archive is on the node already. The file is then somebody else's, and only read.
fn is_its_own_source(archive: &Archive, title: &str) -> bool {
    matches!(&archive.source, Some(Source::Local(path)) if **path == *title)
}

pub fn body(archive: &Archive) -> Result<Body> {
    Body::of(archive.source.as_ref().ok_or_else(|| Error::new("it needs a `source`"))?)
}

pub fn owner(archive: &Archive, host: &Reader) -> Result<Permissions> {
    let identity = host.accounts().identity(archive.user.as_ref(), archive.group.as_ref())?;
    let (uid, gid) = identity.map(|it| (it.uid, it.gid)).unzip();
    Ok(Permissions { uid, gid, mode: None })
}

/// What the catalog says of the archive's bytes, without reading or fetching them.
pub fn declared_content(archive: &Archive, host: &Reader) -> Content {
    let checksum = archive.checksum.as_ref().map(ToString::to_string);
    let origin = match &archive.source {
        Some(Source::Blob(blob)) => {
            let sha256 = Some(blob.sha256);
            return Content { origin: sha256, address: None, checksum, sha256 };
        }
        // A new password does not make it another archive.
        Some(Source::Url(url)) => Some(Digest::of(without_credentials(url))),
        Some(Source::Local(path)) if !host.simulation().is_simulated(path.as_ref()) => {
            std::fs::metadata(path).ok().map(|it| {
                let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
                Digest::of(format!("{path} {} {} {times:?}", it.ino(), it.size()))
            })
        }
        _ => None,
    };
    let address = match &archive.source {
        Some(Source::Url(url)) => without_credentials(url).split('?').next().map(Digest::of),
        _ => None,
    };
    Content { origin, address, checksum, sha256: None }
}

pub fn observe(archive: &Archive, it: &Declared, host: &Reader) -> Result<Saved> {
    let path = Path::new(it.title);
    if is_its_own_source(archive, it.title) {
        return match &archive.checksum {
            _ if !host.files().exists(path)? => {
                Err(Error::missing(format!("there is no file {}", it.title)))
            }
            Some(checksum) if !has_checksum(path, checksum, host)? => {
                Err(Error::new(format!("{} does not have the declared checksum", it.title)))
            }
            _ => Ok(Saved::Right),
        };
    }
    let Some(found) = entry(it.title, host)? else { return Ok(Saved::Missing) };
    // Anyone may have left a file of this name in a directory such as /tmp.
    let user = archive.user.as_ref().map(|user| host.accounts().user_id(user)).transpose()?;
    let group = archive.group.as_ref().map(|group| host.accounts().group_id(group)).transpose()?;
    let is_ours = [Some(0), Some(nix::unistd::geteuid().as_raw()), user].contains(&Some(found.uid));
    if found.kind != Kind::File || !is_ours {
        return Ok(Saved::Other);
    }
    let origin = declared_content(archive, host).origin;
    let is_right = match (&archive.checksum, body(archive)?) {
        (Some(checksum), _) => has_checksum(path, checksum, host)?,
        // A fetch that was cut short may have replaced the file and not noted its source.
        (None, Body::Url(_)) => {
            !host.context.is_unfinished(it.resource)
                && Records::of(host)?.origin_of_saved(it.title).is_none_or(|it| it == origin)
        }
        (None, source) => sha256(path, host)? == host.content().measure(&source)?.sha256,
    };
    let has_owner = user.is_none_or(|it| it == found.uid) && group.is_none_or(|it| it == found.gid);
    Ok(match (is_right, has_owner) {
        (false, _) => Saved::Other,
        (true, false) => Saved::WrongOwner,
        (true, true) => Saved::Right,
    })
}

/// What is at the title, which must not be a directory.
pub fn entry(title: &str, host: &Reader) -> Result<Option<crate::host::Entry>> {
    match host.files().entry(title)? {
        Some(found) if found.kind == Kind::Directory => Err(Error::new(
            "a directory is there: the title is where the archive itself is saved, and \
             `extract_path` where it is unpacked",
        )),
        found => Ok(found),
    }
}

pub fn sha256(path: &Path, host: &Reader) -> Result<Digest> {
    Ok(host.content().measure(&Body::Local(path.to_owned()))?.sha256)
}

pub fn has_checksum(path: &Path, checksum: &Checksum, host: &Reader) -> Result<bool> {
    let mut measuring = checksum.measure(io::sink());
    host.content().stream(&Body::Local(path.to_owned()), &mut measuring)?;
    Ok(measuring.finish() == *checksum)
}

/// Fetches the archive to a hidden name beside its title, and gives that name too.
pub fn fetch(archive: &Archive, it: &Declared, host: &mut Writer) -> Result<(Staged, PathBuf)> {
    let path = Path::new(it.title);
    let owner = owner(archive, host)?;
    host.create_parents(path)?;
    let mut staged = host.begin_file(path)?;
    host.content().stream_checked(&body(archive)?, archive.checksum.as_ref(), &mut staged)?;
    // A secret address suggests secret content.
    let mode = if it.resource.is_sensitive("source") { 0o600 } else { 0o644 };
    staged.set_permissions(owner.or(Permissions::mode(mode)))?;
    let hidden = staged.complete()?;
    Ok((staged, hidden))
}

pub fn hand_over(archive: &Archive, title: &str, host: &mut Writer) -> Result<()> {
    let owner = owner(archive, host)?;
    host.set_owner(Path::new(title), owner)
}
