//! Observes all that is needed to decide about one path.

use std::path::Path;

use cm_catalog::Digest;
use cm_diagnostic::private_key::holds_key_marker;
use cm_system::fs::{Kind, Permissions};

use super::preview::Preview;
use super::{Entry, Files, ManagedFile, Shape, kernel};
use crate::error::{Error, Result};
use crate::host::Body;
use crate::host::entry::Place;
use crate::state::Secrecy;

pub struct FileState {
    pub(super) file: ManagedFile,
    pub(super) found: Option<Entry>,
    /// The declared owner and group.
    pub(super) ids: Permissions,
    /// The names of the present owner and group, where they differ from those.
    pub(super) old_owner: Option<String>,
    pub(super) old_group: Option<String>,
    /// The new content, if the content is managed and differs from what is there.
    pub(super) new_content: Option<NewContent>,
    /// True if a directory is in the way, and holds something.
    pub(super) occupied: bool,
    /// How many entries `force` would remove with that directory.
    pub(super) forced_out: usize,
}

pub(super) struct NewContent {
    /// The hash at the time of the comparison, for content that could change before it is written.
    pub digest: Option<Digest>,
    pub preview: Preview,
    /// True for an edit of the old content, which keeps whatever secrets that had.
    pub is_edit: bool,
}

impl FileState {
    pub fn found(&self) -> Option<&Entry> {
        self.found.as_ref()
    }

    pub fn managed(&self) -> &ManagedFile {
        &self.file
    }
}

impl Files<'_> {
    pub fn inspect(&self, file: ManagedFile) -> Result<FileState> {
        let found = self.entry(&file.path)?;
        if found.is_none() && matches!(file.shape, Shape::File(_)) && kernel::is_setting(&file.path)
        {
            return Err(kernel::missing(&file.path));
        }
        if found.is_none() && file.shape != Shape::Absent && !file.parents {
            self.check_parent(&file.path)?;
        }
        self.inspect_found(file, found)
    }

    /// Like [`Files::inspect`], for a path whose entry is known already, or whose directory this
    /// same change will make.
    pub fn inspect_found(&self, mut file: ManagedFile, found: Option<Entry>) -> Result<FileState> {
        let (owner, group) = match file.shape {
            Shape::Absent => (None, None),
            _ => (file.owner.as_ref(), file.group.as_ref()),
        };
        let uid = owner.map(|owner| self.host.accounts().user_id(owner)).transpose()?;
        let gid = group.map(|group| self.host.accounts().group_id(group)).transpose()?;
        file.secret |= self.is_secret_now();
        let new_content = self.compare(&mut file, found.as_ref())?;
        self.note_secrecy(&file, found.as_ref(), new_content.is_none());
        if let Some(old) = found.as_ref()
            && new_content.is_some()
            && file.replace
        {
            self.warn_of_hard_links(old);
        }
        let is_in_the_way = !matches!(file.shape, Shape::Directory | Shape::Present);
        let occupied = match &found {
            Some(found) if found.kind == Kind::Directory && is_in_the_way => {
                !self.names(found)?.is_empty()
            }
            _ => false,
        };
        let is_removed = match &found {
            Some(found) if found.kind == Kind::Directory && is_in_the_way => {
                (file.force || !occupied) && (file.replace || file.shape == Shape::Absent)
            }
            found => found.is_some() && file.shape == Shape::Absent,
        };
        if is_removed && occupied {
            self.check_unclaimed(&file.path)?;
        }
        let forced_out = match &found {
            Some(found) if is_removed => self.count_removable(found)?,
            _ => 0,
        };
        let differing = |wanted: Option<u32>, found: Option<u32>| {
            found.filter(|found| wanted.is_some_and(|wanted| wanted != *found))
        };
        Ok(FileState {
            old_owner: differing(uid, found.as_ref().map(|it| it.uid))
                .map(|id| self.host.accounts().user_name(id)),
            old_group: differing(gid, found.as_ref().map(|it| it.gid))
                .map(|id| self.host.accounts().group_name(id)),
            ids: Permissions { uid, gid, mode: None },
            file,
            found,
            new_content,
            occupied,
            forced_out,
        })
    }

    /// New content is renamed into place, so it reaches only one of a file's names.
    pub(super) fn warn_of_hard_links(&self, old: &Entry) {
        if old.kind == Kind::File && matches!(old.place, Place::Disk(it) if it.hard_linked) {
            let path = old.path.display();
            self.host.messages.warn_of_resource(format!(
                "{path} has other hard links, which keep the old content"
            ));
        }
    }

    pub(super) fn is_secret_now(&self) -> bool {
        self.host.context.current().is_some_and(cm_catalog::Resource::has_secret_content)
    }

    fn check_unclaimed(&self, directory: &Path) -> Result<()> {
        for claim in self
            .host
            .claims()
            .claims_below(directory)
            .into_iter()
            .filter(|it| self.host.claims().is_to_stay(it))
        {
            if self.entry(&claim)?.is_some() {
                let claim = claim.display();
                return Err(Error::new(format!("it holds {claim}, which is also managed")));
            }
        }
        Ok(())
    }

    fn check_parent(&self, path: &Path) -> Result<()> {
        let parent = self.resolve(path.parent().unwrap_or(path))?;
        if parent.file_name().is_none() {
            return Ok(());
        }
        let shown = parent.display();
        match self.entry(&parent)? {
            Some(entry) if entry.kind == Kind::Directory => Ok(()),
            Some(entry) => Err(Error::new(format!("{shown} is a {}, not a directory", entry.kind))),
            None if self.host.simulation().may_have_any_path() => Ok(()),
            None => Err(Error::missing(format!(
                "the directory {shown} does not exist: declare it, with `ensure: directory`"
            ))),
        }
    }

    fn compare(&self, file: &mut ManagedFile, found: Option<&Entry>) -> Result<Option<NewContent>> {
        if !file.replace && found.is_some() {
            return Ok(None);
        }
        let Some(body) = file.body().cloned() else { return Ok(None) };
        let old = found.filter(|found| found.kind == Kind::File);
        let may_have = |old: &Entry, size: u64| old.size().is_none_or(|found| found == size);
        let mut digest = file.checksum;
        let same = match (old, body.in_memory(), file.checksum) {
            (None, ..) if matches!(body, Body::Local(_)) => {
                self.host.content().measure(&body).map(|_| false)?
            }
            (None, ..) => false,
            (Some(old), ..) if kernel::is_setting(&old.path) => {
                self.other_value(old, &body)?.is_none()
            }
            (Some(old), Some(bytes), _) => {
                may_have(old, bytes.len() as u64) && self.holds(old, bytes)?
            }
            (Some(old), None, Some(checksum)) => self.host.content().digest_of(old)? == checksum,
            (Some(old), None, None) => {
                let wanted = self.host.content().measure(&body)?;
                digest = Some(wanted.sha256);
                may_have(old, wanted.size) && self.host.content().digest_of(old)? == wanted.sha256
            }
        };
        if same {
            return Ok(None);
        }
        file.secret |= self.is_private_source(&body)?;
        Ok(Some(NewContent { digest, preview: self.preview(file, old, &body), is_edit: false }))
    }

    /// A copy of a private key, or of a file that only its owner may read, is as secret as that.
    fn is_private_source(&self, body: &Body) -> Result<bool> {
        let Body::Local(path) = body else {
            return Ok(body.in_memory().is_some_and(holds_key_marker));
        };
        self.is_secret(path)
    }

    /// Whether only its owner may read the file that `path` leads to, or cm wrote a secret into it.
    pub fn is_secret(&self, path: &Path) -> Result<bool> {
        let (path, entry) = self.readable(path)?;
        Ok(entry.is_some_and(|entry| entry.is_private())
            || self.host.context.ledger().secrecy(&path) == Some(Secrecy::Secret))
    }

    /// Remembers that a file holds a secret, so that its removal is not shown in a diff either.
    fn note_secrecy(&self, file: &ManagedFile, found: Option<&Entry>, in_sync: bool) {
        let mut ledger = self.host.context.ledger();
        if ledger.knows(&file.path) {
            self.host.context.note_inspected(&file.path);
            // Once cm no longer manages the content, the file is somebody's data.
            if !file.replace || matches!(file.shape, Shape::Present | Shape::File(None)) {
                ledger.disown(&file.path);
            }
        }
        match found {
            None => ledger.forget(&file.path),
            Some(found) if in_sync && file.replace && file.body().is_some() => {
                ledger.set_secrecy(&file.path, Secrecy::of(file.secret, found.is_private()));
            }
            Some(_) => {}
        }
    }
}
