//! `archive`: a file that is fetched once, checked, and perhaps unpacked.

mod unpack;

use std::io;
use std::path::{Path, PathBuf};

use cm_catalog::Hasher;
use cm_catalog::attribute::Source;
use cm_catalog::report::Step;
use cm_catalog::types::{Archive, ResourceType};
use cm_system::fs::{self, Dir, Kind, Permissions};

use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::{Body, Error, Foresight, Reader, Result, Writer};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Saved {
    Missing,
    Other,
    Right,
}

pub struct Found {
    saved: Saved,
    /// Whether what unpacking makes is there, as far as that can be told without the archive.
    is_unpacked: bool,
    is_unfinished: bool,
}

#[derive(Debug, PartialEq)]
pub enum ArchiveChange {
    Install { fetch: Option<Saved>, unpack_into: Option<String> },
    Remove,
}

impl Change for ArchiveChange {
    fn describe(&self) -> Description {
        let Self::Install { fetch, unpack_into } = self else {
            return Description::new(Sign::Remove, [Step::action("remove")]);
        };
        let sign = if *fetch == Some(Saved::Missing) { Sign::Create } else { Sign::Update };
        let fetch = fetch.map(|saved| match saved {
            Saved::Other => Step::action("fetch").note("another file is there"),
            _ => Step::action("fetch"),
        });
        let unpack = unpack_into.as_ref().map(|path| Step::set("unpack into", path));
        Description::new(sign, fetch.into_iter().chain(unpack))
    }
}

impl Converge for Archive {
    type State = Found;
    type Change = ArchiveChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let sign_of_unpacking = self.creates.as_ref().or(self.destination());
        let is_unpacked = sign_of_unpacking.is_none_or(exists);
        let is_unfinished = host.is_unfinished(it.resource);
        let is_done = !self.is_absent() && self.cleans_up() && is_unpacked && !is_unfinished;
        let saved = if is_done { Saved::Missing } else { saved(self, it.title, host)? };
        Ok(Found { saved, is_unpacked, is_unfinished })
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<ArchiveChange>> {
        if self.is_absent() {
            return Ok((found.saved != Saved::Missing).then_some(ArchiveChange::Remove));
        }
        let is_new = match found.saved {
            Saved::Missing => self.creates.is_none(),
            Saved::Other => true,
            Saved::Right => false,
        };
        let unpacks = is_new || !found.is_unpacked || found.is_unfinished;
        let unpack_into = self.destination().filter(|_| unpacks).map(ToString::to_string);
        let is_needed = unpack_into.is_some() || !self.cleans_up();
        let fetch = Some(found.saved).filter(|saved| *saved != Saved::Right && is_needed);
        let differs = fetch.is_some() || unpack_into.is_some();
        Ok(differs.then_some(ArchiveChange::Install { fetch, unpack_into }))
    }

    fn apply(&self, it: &Declared, change: &ArchiveChange, host: &mut Writer) -> Result<Applied> {
        let path = Path::new(it.title);
        let (ArchiveChange::Install { fetch, unpack_into }, Some(source)) = (change, &self.source)
        else {
            fs::remove(path)?;
            return host.end_steps(it.resource).map(|()| Applied::Done);
        };
        let owner = owner(self, host)?;
        let mut fetched = None;
        if fetch.is_some() {
            path.parent().map(|parent| fs::create_dirs(parent, 0o755)).transpose()?;
            let staged = fetched.insert(fs::stage(path)?);
            host.stream_checked(&Body::of(source)?, self.checksum.as_ref(), staged)?;
            // An address that is secret suggests content that is.
            let mode = if it.resource.is_sensitive("source") { 0o600 } else { 0o644 };
            staged.set_permissions(owner.or(Permissions::mode(mode)))?;
        }
        if unpack_into.is_some() {
            host.begin_steps(it.resource)?;
        }
        fetched.map(fs::Staged::commit).transpose()?;
        if let Some(into) = unpack_into {
            unpack::unpack(self, it.title, Path::new(into), owner, host)?;
            if let Some(creates) = self.creates.as_ref().filter(|path| !exists(path)) {
                return Err(Error::new(format!(
                    "unpacking did not make {creates}: set `creates` to a path that it makes"
                )));
            }
            if self.cleans_up() {
                fs::remove(path)?;
            }
        }
        host.end_steps(it.resource).map(|()| Applied::Done)
    }

    fn foresee(&self, _: &Declared, _: &ArchiveChange, future: &mut Foresight) {
        future.anything();
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let unpacked = self.creates.as_ref().or(self.destination());
        [title].into_iter().chain(unpacked.map(|path| &**path)).map(PathBuf::from).collect()
    }
}

fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().symlink_metadata().is_ok()
}

fn owner(archive: &Archive, host: &Reader) -> Result<Permissions> {
    let identity = host.identity(archive.user.as_ref(), archive.group.as_ref())?;
    let (uid, gid) = identity.map(|it| (it.uid, it.gid)).unzip();
    Ok(Permissions { uid, gid, mode: None })
}

fn saved(archive: &Archive, path: &str, host: &Reader) -> Result<Saved> {
    let (dir, name) = match Dir::holding(Path::new(path)) {
        Err(error) if error.is_not_found() => return Ok(Saved::Missing),
        opened => opened?,
    };
    let Some(found) = dir.metadata(name)? else { return Ok(Saved::Missing) };
    if found.kind == Kind::Directory {
        return Err(Error::new(
            "a directory is there: the title is where the archive itself is saved, and \
             `extract_path` where it is unpacked",
        ));
    }
    // Anyone may have left a file of this name in a directory such as /tmp.
    let user = archive.user.as_ref().map(|user| host.user_id(user)).transpose()?;
    let is_ours = [Some(0), Some(nix::unistd::geteuid().as_raw()), user].contains(&Some(found.uid));
    if found.kind != Kind::File || !is_ours || archive.is_absent() {
        return Ok(Saved::Other);
    }
    let mut file = dir.open_file(name, &found)?;
    let is_right = match (&archive.checksum, &archive.source) {
        (Some(checksum), _) => {
            let mut measuring = checksum.measure(io::sink());
            io::copy(&mut file, &mut measuring)?;
            measuring.finish() == *checksum
        }
        (None, Some(source @ (Source::Blob(_) | Source::Local(_)))) => {
            let mut hasher = Hasher::default();
            io::copy(&mut file, &mut hasher)?;
            hasher.finish() == host.measure(&Body::of(source)?)?.sha256
        }
        (None, _) => true,
    };
    Ok(if is_right { Saved::Right } else { Saved::Other })
}
