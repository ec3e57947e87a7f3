//! Puts the edits of a shared file on the host, or under noop into the simulation.

use std::path::Path;

use cm_system::command::Identity;
use cm_system::fs::{Dir, Permissions, Staged};

use super::user::acting_as;
use super::{FileEdit, Location, NewFile, OpenFiles, Parsed, Unwritten};
use crate::error::{Error, Result};
use crate::host::entry::Place;
use crate::host::files::preview::Preview;
use crate::host::{Body, FileChange, ManagedFile, Reader, Shape, SimulatedHost, TextFile, Writer};
use crate::state::{self, Secrecy};

/// Why edits were not written. They have been dropped from memory too.
pub enum WriteError {
    /// The file has changed since it was read, so the edits must be worked out again.
    Outdated(Error),
    /// The program that takes the lines refused them, perhaps for just one of the edits.
    Refused(Error),
    Failed(Error),
}

impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl WriteError {
    pub(super) fn outdated(what: impl std::fmt::Display) -> Self {
        Self::Outdated(Error::new(format!("{what} was changed by something else just now")))
    }

    pub fn into_error(self) -> Error {
        let (Self::Outdated(error) | Self::Refused(error) | Self::Failed(error)) = self;
        error
    }
}

impl Writer<'_> {
    /// Makes one edit, and writes the file at once.
    pub fn edit_file(&mut self, edit: &FileEdit) -> Result<()> {
        let location = self.shared_files().edit_in_memory(edit);
        self.write_edits(&location).map_err(WriteError::into_error)
    }

    /// Writes all that has been edited in memory in one file.
    pub(crate) fn write_edits(&mut self, location: &Location) -> Result<(), WriteError> {
        let edited = self.kept::<OpenFiles>().edited.borrow_mut().remove(location);
        let Some(parsed) = edited else { return Ok(()) };
        let mut parsed = parsed.borrow_mut();
        let Some(unwritten) = parsed.unwritten.take() else { return Ok(()) };
        let (old, new) = (parsed.bytes.as_deref(), parsed.lines.to_bytes());
        // A key that cm has written must be known as its own after a crash, or it is never replaced.
        let noted = self.context.ledger().save_if_urgent();
        let written =
            noted.map_err(|error| Error::from(error).into()).and_then(|()| match location {
                Location::File(path) => self.write_shared(path, old, &new, &unwritten),
                Location::Crontab(user) => self.install_crontab(user, old, &new),
            });
        match written {
            Ok(()) => parsed.now_holds(new),
            Err(_) => self.shared_files().discard_edits(location),
        }
        written
    }

    fn write_shared(
        &mut self,
        path: &Path,
        old: Option<&[u8]>,
        new: &[u8],
        unwritten: &Unwritten,
    ) -> Result<(), WriteError> {
        let file = acting_as(unwritten.identity.as_deref(), || self.files().text_file(path))?;
        let found = if file.exists() { Some(file.bytes()) } else { None };
        if found != old {
            return Err(WriteError::outdated(path.display()));
        }
        if let Some(identity) = &unwritten.identity {
            return Ok(self.write_as(identity, &file, new, unwritten)?);
        }
        for change in changes(self, file, new, unwritten)? {
            self.change_file(&change)?;
        }
        Ok(())
    }

    /// Writes the file as `user`. [`Writer::change_file`] cannot do this, as it also works in the
    /// agent's private directory.
    fn write_as(
        &mut self,
        user: &Identity,
        file: &TextFile,
        content: &[u8],
        unwritten: &Unwritten,
    ) -> Result<()> {
        if unwritten.is_secret {
            self.context.ledger().set_secrecy(&file.path, Some(Secrecy::Secret));
            self.context.ledger().save_if_urgent()?;
        }
        let mut old = None;
        if let Some(entry) = &file.found
            && let Place::Disk(found) = entry.place
        {
            let mut opened = acting_as(Some(user), || {
                let (dir, name) = Dir::holding(&file.path)?;
                Ok(dir.open_file(name, &found)?)
            })?;
            let secrecy = self.context.ledger().secrecy(&file.path);
            state::backups::keep(self.context.state(), &file.path, &mut opened, &found, secrecy)?;
            old = Some((opened, found));
        }
        acting_as(Some(user), || {
            let NewFile { mode, directory_mode, .. } = unwritten.new_file;
            if let Some((parent, mode)) = file.path.parent().zip(directory_mode)
                && !self.files().exists(parent)?
            {
                let (above, name) = Dir::holding(parent)?;
                above.create_dir(name, Permissions::mode(mode))?;
            }
            let (dir, name) = Dir::holding(&file.path)?;
            let mut staged = Staged::new(dir, name)?;
            staged.append(content)?;
            match &old {
                Some((opened, found)) => {
                    // A user cannot give a file to a group that they are not in.
                    let gid = Some(found.gid).filter(|gid| user.groups.contains(gid));
                    staged.inherit(opened, Permissions { gid, ..found.permissions() })?;
                }
                None => staged.set_permissions(Permissions::mode(mode))?,
            }
            Ok(staged.commit().map(drop)?)
        })?;
        self.touched();
        Ok(())
    }
}

impl SimulatedHost<'_> {
    /// The counterpart of [`Writer::edit_file`]. Only other entries see the edit, until
    /// [`SimulatedHost::publish_edits`] is called.
    pub fn edit_file(&mut self, edit: &FileEdit) {
        if let Location::File(path) = edit.file.location()
            && !self.simulation().is_uncertain()
            && let Err(error) = self.files().check_replaceable(&path)
        {
            return self.fail(error);
        }
        self.shared_files().edit_in_memory(edit);
    }

    /// Lets resources of every type see the files as they would be after the edits so far.
    pub(crate) fn publish_edits(&mut self) {
        let files = self.kept::<OpenFiles>();
        files.has_new_file.set(false);
        // Crontabs sort after files. No other type reads them, so they stay as they are.
        let first_crontab = Location::Crontab(String::new());
        let is_any = |_: &Location, _: &mut _| true;
        let edited: Vec<_> =
            files.edited.borrow_mut().extract_if(..first_crontab, is_any).collect();
        for (location, parsed) in edited {
            let mut parsed = parsed.borrow_mut();
            let (Location::File(path), Some(unwritten)) = (location, parsed.unwritten.take())
            else {
                continue;
            };
            let new = parsed.lines.to_bytes();
            let simulated = acting_as(unwritten.identity.as_deref(), || {
                changes(self, self.files().text_file(&path)?, &new, &unwritten)
            });
            match simulated {
                Ok(changes) => changes.iter().for_each(|change| self.change_file(change)),
                Err(error) => {
                    self.messages.warn(format!("cannot foresee {}: {error}", path.display()))
                }
            }
            parsed.now_holds(new);
        }
    }
}

impl Parsed {
    fn now_holds(&mut self, bytes: Vec<u8>) {
        self.bytes = Some(bytes);
        self.version = None;
        self.lines.renumber();
    }
}

/// The changes that give the file this content.
fn changes(
    host: &Reader,
    mut file: TextFile,
    content: &[u8],
    unwritten: &Unwritten,
) -> Result<Vec<FileChange>> {
    let Unwritten { new_file, is_secret, .. } = unwritten;
    if !file.exists() {
        return creation(host, &file.path, new_file, Body::Bytes(content.into()), *is_secret);
    }
    // Each resource has shown the diff of its own edit.
    file.hidden = Some(Preview::Unwanted);
    file.secret = *is_secret;
    Ok(Vec::from_iter(file.rewrite(content, new_file.mode)?))
}

/// The changes that make a missing file, and perhaps its directory.
pub(super) fn creation(
    host: &Reader,
    path: &Path,
    new: &NewFile,
    body: Body,
    secret: bool,
) -> Result<Vec<FileChange>> {
    let managed = |path: &Path, shape, mode| ManagedFile {
        owner: new.owner.clone(),
        group: new.group.clone(),
        new_mode: Some(mode),
        show_diff: Some(false),
        // Other entries will join these, so the file is no resource's to prune.
        replace: false,
        ..ManagedFile::new(path, shape)
    };
    let mode = if secret { new.mode & 0o700 } else { new.mode };
    let file = ManagedFile { secret, ..managed(path, Shape::File(Some(body)), mode) };
    let states = match path.parent().zip(new.directory_mode) {
        Some((parent, mode)) if !host.files().exists(parent)? => vec![
            host.files().inspect(managed(parent, Shape::Directory, mode))?,
            host.files().inspect_found(file, None)?,
        ],
        _ => vec![host.files().inspect(file)?],
    };
    states.into_iter().filter_map(|state| state.diff().transpose()).collect()
}
