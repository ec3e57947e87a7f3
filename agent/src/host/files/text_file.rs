//! Reads a file of which cm manages only a part, and works out the change that an edit makes to it.

use std::path::{Path, PathBuf};

use cm_system::fs::Permissions;

use super::inspect::NewContent;
use super::preview::Preview;
use super::{Entry, FileChange, FileState, Files, ManagedFile, Shape};
use crate::error::{Error, Result};
use crate::host::Body;
use crate::host::entry::Place;
use crate::state::Secrecy;

impl Files<'_> {
    /// Reads a whole file. Trusted links are followed.
    pub fn text_file(&self, path: impl AsRef<Path>) -> Result<TextFile> {
        let (path, found) = self.readable(path.as_ref())?;
        let bytes = found.as_ref().map_or(Ok(Vec::new()), |found| self.content_of(found))?;
        let secret = self.note_shared(&path, found.as_ref());
        let file = ManagedFile { secret, ..ManagedFile::new(&path, Shape::Present) };
        let hidden = self.hidden(&file, found.as_ref());
        Ok(TextFile { path, bytes, found, secret, hidden })
    }

    /// The content of a file that the current resource does not manage, or under noop its simulated
    /// content. Gives `None` if it cannot be read.
    pub fn foreign_content(&self, path: &Path) -> Option<Vec<u8>> {
        match self.readable(path) {
            Ok((_, found)) => self.content_of(&found?).ok(),
            // The program that the file is for follows any link.
            Err(_) => std::fs::read(path).ok(),
        }
    }

    pub(super) fn content_of(&self, found: &Entry) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_entry(found, &mut bytes)?;
        Ok(bytes)
    }

    /// Notes that the present resource has a part in this file, and gives whether that is secret.
    pub(super) fn note_shared(&self, path: &Path, found: Option<&Entry>) -> bool {
        let secret = self.is_secret_now();
        if secret && found.is_some() {
            self.host.context.ledger().set_secrecy(path, Some(Secrecy::Secret));
        }
        self.host.context.note_inspected(path);
        secret
    }
}

impl Entry {
    /// Whether noop has simulated a new file, directory or link here.
    pub fn is_yet_to_be_made(&self) -> bool {
        matches!(self.place, Place::Simulated(_))
    }
}

/// A file as it is now, from which its edited form can be worked out without the host.
pub struct TextFile {
    /// The path, with its links resolved.
    pub path: PathBuf,
    bytes: Vec<u8>,
    pub(super) found: Option<Entry>,
    pub(super) secret: bool,
    pub(super) hidden: Option<Preview>,
}

impl TextFile {
    pub fn exists(&self) -> bool {
        self.found.is_some()
    }

    /// Whether someone other than root and this process's user can change it.
    pub fn is_writable_by_others(&self) -> bool {
        self.found.as_ref().is_some_and(|it| {
            let is_foreign = it.uid != 0 && it.uid != nix::unistd::geteuid().as_raw();
            is_foreign || it.mode & 0o002 != 0 || (it.mode & 0o020 != 0 && it.gid != 0)
        })
    }

    /// The content, which is empty if the file is missing.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content as text, which is empty if the file is missing. It is an error if it is not
    /// UTF-8.
    pub fn text(&self) -> Result<&str> {
        std::str::from_utf8(&self.bytes)
            .map_err(|_| Error::new(format!("{} is not UTF-8 text", self.path.display())))
    }

    /// The change that gives the file this content, if that is new. The file keeps its owner and
    /// mode, or is created with `new_mode`. The diff shows no context, which others may have put
    /// there.
    pub fn rewrite(&self, content: impl AsRef<[u8]>, new_mode: u32) -> Result<Option<FileChange>> {
        let content = content.as_ref();
        if content == self.bytes {
            return Ok(None);
        }
        let preview = self.hidden.clone().unwrap_or_else(|| Preview::of(&self.bytes, content, 0));
        let body = Body::Bytes(content.into());
        let state = FileState {
            file: ManagedFile {
                secret: self.secret,
                new_mode: Some(if self.secret { new_mode & 0o700 } else { new_mode }),
                ..ManagedFile::file(&self.path, body)
            },
            found: self.found.clone(),
            ids: Permissions::default(),
            old_owner: None,
            old_group: None,
            new_content: Some(NewContent { digest: None, preview, is_edit: true }),
            occupied: false,
            forced_out: 0,
        };
        state.diff()
    }
}
