//! One archive and the directory that it goes into: whether it is unpacked there, what unpacking
//! would do, and doing it wholly or not at all.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use cm_catalog::Digest;
use cm_catalog::attribute::Source;
use cm_catalog::types::Archive;
use cm_system::fs::Kind;
use tempfile::NamedTempFile;

use super::members::{Effect, MemberKind, Members};
use super::packed::Packed;
use super::records::{Records, Succession, is_still_there, is_there};
use super::saved::{self, Saved};
use super::staging::{STAGING, Staging};
use crate::converge::Declared;
use crate::error::{Error, Result};
use crate::host::{Body, Reader, Writer};
use crate::state::archives::{Content, Options, Unpacked};

pub struct Unpacking<'a> {
    archive: &'a Archive,
    it: &'a Declared<'a>,
    into: &'a Path,
    records: Rc<Records>,
    /// The record that the declared archive has once it is unpacked.
    wanted: Unpacked,
}

/// What noop can tell of an archive whose bytes are available.
pub struct Preview {
    pub effect: Effect,
    members: Members,
}

impl<'a> Unpacking<'a> {
    /// Gives `None` for an archive that is only fetched.
    pub fn of(archive: &'a Archive, it: &'a Declared<'a>, host: &Reader) -> Result<Option<Self>> {
        let Some(into) = archive.destination() else { return Ok(None) };
        let options = Options {
            strip_components: archive.strip_components.unwrap_or(0),
            uid: archive.user.as_ref().map(|user| host.accounts().user_id(user)).transpose()?,
            gid: archive.group.as_ref().map(|group| host.accounts().group_id(group)).transpose()?,
        };
        let wanted = Unpacked {
            archive: it.title.to_owned(),
            into: into.to_string(),
            content: saved::declared_content(archive, host),
            options,
            creates: archive.creates.as_ref().map(ToString::to_string),
            is_whole: false,
            sample: Vec::new(),
            list: Digest::of(format!("{} {into} {}", it.title, jiff::Timestamp::now())),
        };
        Ok(Some(Self { archive, it, into: into.as_ref(), records: Records::of(host)?, wanted }))
    }

    fn file(&self) -> &Path {
        Path::new(self.it.title)
    }

    fn creates(&self) -> Option<&Path> {
        self.wanted.creates.as_deref().map(Path::new)
    }

    /// Whether anything is in the directory, other than what a killed run was unpacking.
    pub fn has_files(&self) -> bool {
        self.into.read_dir().into_iter().flatten().flatten().any(|it| it.file_name() != STAGING)
    }

    /// Whether this archive, with these attributes, is what was unpacked there last.
    pub fn is_done(&self, saved: Saved, host: &Reader) -> Result<bool> {
        let is_marked = match self.creates() {
            Some(creates) => is_there(creates, host),
            // Removing the saved file is the way to ask for it anew.
            None => saved != Saved::Missing && is_there(self.into, host),
        };
        if !is_marked || host.context.is_unfinished(self.it.resource) {
            return Ok(false);
        }
        let own = self.records.own(self.it.title, &self.wanted.into);
        // A retired record counts too, since the title may be all that has changed.
        let candidates = own.clone().map_or_else(|| self.records.retired(), |own| vec![own]);
        for record in candidates {
            let is_alike = record.into == self.wanted.into && record.options == self.wanted.options;
            if !record.is_whole || !is_alike || !self.has_content(&record, saved, host)? {
                continue;
            }
            let current = Unpacked {
                archive: self.wanted.archive.clone(),
                creates: self.wanted.creates.clone(),
                content: Content { sha256: record.content.sha256, ..self.wanted.content.clone() },
                ..record.clone()
            };
            if !is_still_there(&current, host) {
                return Ok(false);
            }
            if current != record {
                self.records.put(current)?;
            }
            return Ok(true);
        }
        Ok(own.is_none() && self.adopt(saved, host)?)
    }

    /// Whether `record` is of the same bytes as the declared archive.
    fn has_content(&self, record: &Unpacked, saved: Saved, host: &Reader) -> Result<bool> {
        let (wanted, had) = (&self.wanted.content, &record.content);
        let has_same_origin = wanted.origin.is_some() && wanted.origin == had.origin;
        if wanted.checksum.is_some() {
            let is_unknown = had.checksum.is_none() && had.sha256.is_none();
            return Ok(wanted.checksum == had.checksum
                || wanted.checksum == had.sha256.map(|it| it.to_string())
                || is_unknown && has_same_origin
                || !saved.needs_fetching()
                    && had.sha256 == Some(saved::sha256(self.file(), host)?));
        }
        Ok(match saved::body(self.archive)? {
            _ if has_same_origin => true,
            Body::Url(_) => false,
            // A local source may be deleted once it has served.
            Body::Local(path) if !host.files().exists(&path)? => {
                record.archive == self.wanted.archive
            }
            source => had.sha256 == Some(host.content().measure(&source)?.sha256),
        })
    }

    /// Starts a record of an archive that is unpacked already, by hand, by another tool or by an
    /// agent that kept no records. Gives whether it is.
    fn adopt(&self, saved: Saved, host: &Reader) -> Result<bool> {
        let is_right = match self.creates() {
            _ if saved == Saved::Other => false,
            // A failed attempt leaves the directory, and a `file` may have made it.
            Some(creates) if self.into.starts_with(creates) && !self.has_files() => false,
            Some(creates) => !self.is_left_by_another(creates, host)?,
            None => self.into.is_dir(),
        };
        if !is_right {
            return Ok(false);
        }
        let packed = if saved != Saved::Missing {
            Packed::open(self.archive, self.file()).ok()
        } else {
            None
        };
        let members = packed.as_ref().and_then(|packed| packed.members(self.into, host).ok());
        if self.creates().is_none() {
            let (Some(packed), Some(members)) = (&packed, &members) else { return Ok(false) };
            let is_found = if members.of_kind(MemberKind::File).any(|path| is_there(path, host)) {
                self.was_unpacked_without_record(members, host)
                    || packed.is_unpacked_in(self.into, host)?
            } else {
                // A command has moved its files away, and left its directories.
                self.was_managed_without_record(host)
                    && members.of_kind(MemberKind::Directory).any(|path| is_there(path, host))
            };
            if !is_found {
                return Ok(false);
            }
        }
        let mut record = Unpacked { is_whole: true, ..self.wanted.clone() };
        record.content.sha256 = match saved::body(self.archive)? {
            _ if saved != Saved::Missing => Some(saved::sha256(self.file(), host)?),
            Body::Url(_) => None,
            source => host.content().measure(&source).ok().map(|blob| blob.sha256),
        };
        let members = members.unwrap_or_else(|| Members::new(self.into));
        // Only its `user` shows that a directory is the archive's, and not one such as /usr/bin.
        let user = record.options.uid.filter(|uid| *uid != 0);
        let is_its_own =
            |path: &&Path| path.symlink_metadata().is_ok_and(|it| Some(it.uid()) == user);
        let made: Vec<&Path> = members.of_kind(MemberKind::Directory).filter(is_its_own).collect();
        let has_other_owner = |path: &&Path| {
            let owner = path.symlink_metadata().map(|it| it.uid());
            record.options.uid.is_some_and(|uid| owner.is_ok_and(|it| it != uid))
        };
        if let Some(path) = members.of_kind(MemberKind::File).find(has_other_owner) {
            host.messages.warn_of_resource(format!(
                "it was found unpacked, and {} does not belong to its `user`: a `file` with \
                 `recurse` can change that",
                path.display()
            ));
        }
        self.records.begin(&mut record, &members, &made, &Succession::none())?;
        Ok(true)
    }

    /// Whether `creates` is there only because a retired archive made it.
    fn is_left_by_another(&self, creates: &Path, host: &Reader) -> Result<bool> {
        for record in self.records.retired() {
            if record.creates == self.wanted.creates {
                return Ok(true);
            }
            if creates.starts_with(&record.into) {
                let owned = self.records.owned(&record, host)?;
                if owned.has_file(creates) || owned.has_directory(creates) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether an agent that kept no records managed this resource, and wrote members after it
    /// saved the file. They may have been edited since, which is no reason to unpack it again.
    fn was_unpacked_without_record(&self, members: &Members, host: &Reader) -> bool {
        let changed =
            |path: &Path| path.symlink_metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()));
        let saved = self.file().metadata().ok().map(|it| (it.mtime(), it.mtime_nsec()));
        self.was_managed_without_record(host)
            && members.of_kind(MemberKind::File).any(|path| changed(path) >= saved)
    }

    fn was_managed_without_record(&self, host: &Reader) -> bool {
        host.context.ledger().was_in_last_catalog(self.it.resource)
            && self.records.origin_of_saved(self.it.title).is_none()
    }

    /// Whether all that has changed is a URL without a checksum. That may be another mirror, or a
    /// new signature in the query, so only the download can tell whether the archive is another.
    pub fn has_only_a_new_url(&self, saved: Saved, host: &Reader) -> bool {
        let is_intact = |own: Unpacked| {
            own.is_whole
                // cm may know only the address of an archive that it found unpacked.
                && (own.content.sha256.is_some() || own.content.address == self.wanted.content.address)
                && (own.options, &own.creates) == (self.wanted.options, &self.wanted.creates)
                && is_still_there(&own, host)
        };
        matches!(self.archive.source, Some(Source::Url(_)))
            && self.archive.checksum.is_none()
            && (saved == Saved::Other || saved == Saved::Missing && self.creates().is_some())
            && !host.context.is_unfinished(self.it.resource)
            && self.records.own(self.it.title, &self.wanted.into).is_some_and(is_intact)
    }

    /// Whether bytes with this hash are known to differ from those that were unpacked.
    pub fn differs_from(&self, sha256: Digest) -> bool {
        let own = self.records.own(self.it.title, &self.wanted.into);
        own.and_then(|it| it.content.sha256).is_some_and(|unpacked| unpacked != sha256)
    }

    /// Notes that the declared source gives what is unpacked already.
    pub fn confirm(&self, sha256: Digest, host: &Reader) -> Result<()> {
        let Some(own) = self.records.own(self.it.title, &self.wanted.into) else { return Ok(()) };
        if own.content.sha256.is_none() && own.content.origin != self.wanted.content.origin {
            host.messages.warn_of_resource(
                "only the query of its URL has changed, so it is taken for the archive that was \
                 found unpacked: if it is another, remove what `creates` names"
                    .into(),
            );
        }
        let content = Content { sha256: Some(sha256), ..self.wanted.content.clone() };
        self.records.put(Unpacked { content, ..own })
    }

    /// Fails as unpacking would. An archive may be large, so it is downloaded only if it could
    /// delete files, and otherwise this gives nothing.
    pub fn preview(&self, saved: Saved, host: &Reader) -> Result<Option<Preview>> {
        let real = host.files().resolve(self.into)?;
        if real.parent().is_some()
            && host.files().entry(real)?.is_some_and(|it| it.kind != Kind::Directory)
        {
            return Err(Error::new(format!("{} is not a directory", self.into.display())));
        }
        let source = match saved::body(self.archive)? {
            _ if !saved.needs_fetching() => Body::Local(self.file().to_owned()),
            Body::Url(_) if !self.records.has_predecessor(&self.wanted) => return Ok(None),
            source => source,
        };
        let checksum = self.archive.checksum.as_ref();
        let mut copy = None;
        let file = match &source {
            Body::Local(path) if !host.simulation().is_simulated(path) => {
                host.content().stream_checked(&source, checksum, &mut std::io::sink())?;
                path.clone()
            }
            _ => {
                // /tmp is often in memory.
                #[expect(clippy::disallowed_methods, reason = "noop may fetch a temporary copy")]
                let file = NamedTempFile::new_in("/var/tmp").or_else(|_| NamedTempFile::new())?;
                let copy = copy.insert(file);
                host.content().stream_checked(&source, checksum, copy)?;
                copy.path().to_owned()
            }
        };
        let members = Packed::open(self.archive, &file)?.members(self.into, host)?;
        let succession = self.records.succession(&self.wanted, &members, host)?;
        let effect = members.effect(&succession.deletable, host)?;
        if let Some(creates) = self.creates()
            && !is_there(creates, host)
            && members.cannot_make(creates)
        {
            return Err(not_made(creates));
        }
        Ok(Some(Preview { effect, members }))
    }

    /// Lets the archives that belong on top of this one see, under noop, that they are due again.
    pub fn simulate(&self, preview: &Preview, host: &Reader) -> Result<()> {
        let succession = self.records.succession(&self.wanted, &preview.members, host)?;
        let made: [&Path; 0] = [];
        self.records.begin(&mut self.wanted.clone(), &preview.members, &made, &succession).map(drop)
    }

    /// Unpacks `file`. `is_sound` is called once it has proved readable, before anything moves.
    pub fn run(
        &self,
        file: &Path,
        sha256: Digest,
        host: &mut Writer,
        is_sound: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let owner = saved::owner(self.archive, host)?;
        let mut staging = Staging::new(self.into, owner, host)?;
        let unpack = || {
            let members = staging.fill(&Packed::open(self.archive, file)?, host)?;
            is_sound(host)?;
            self.put_in_place(&mut staging, &members, sha256, host)
        };
        let result = unpack();
        result.and(staging.remove())
    }

    fn put_in_place(
        &self,
        staging: &mut Staging,
        members: &Members,
        sha256: Digest,
        host: &mut Writer,
    ) -> Result<()> {
        let mut record = self.wanted.clone();
        record.content.sha256 = Some(sha256);
        let succession = self.records.succession(&record, members, host)?;
        let effect = members.effect(&succession.deletable, host)?;
        let before = self.records.begin(&mut record, members, &effect.made, &succession)?;

        let moved = staging.move_in(&succession.deletable, host).and_then(|()| {
            let missing = self.creates().filter(|creates| !is_there(creates, host));
            missing.map_or(Ok(()), |creates| Err(not_made(creates)))
        });
        if let Err(error) = moved {
            if let Err(second) = staging.take_back() {
                host.touched();
                return Err(error.context(format_args!("it is half unpacked ({second})")));
            }
            self.records.restore(before)?;
            return Err(error);
        }
        host.touched();
        effect.steps(self.into).into_iter().for_each(|step| host.also(step));
        self.records.finish(record, members, host)
    }
}

fn not_made(creates: &Path) -> Error {
    Error::new(format!(
        "unpacking did not make {}: set `creates` to a path that it makes",
        creates.display()
    ))
}
