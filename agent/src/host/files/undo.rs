//! Saves a path before it is changed, and puts it back: for a rollout, or within one resource.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use cm_catalog::attribute::{Account, Mode};
use cm_system::fs::Kind;

use super::{Backup, Entry, FileChange, Files, ManagedFile, Shape};
use crate::error::{Error, Result};
use crate::host::{Body, Writer};
use crate::state::Secrecy;
use crate::state::journal::{Journal, SavedEntry, SavedFile, SavedShape};

/// The journals of the members that the current resource would restart.
#[derive(Default)]
struct Recording(RefCell<Vec<Rc<RefCell<Journal>>>>);

/// What a small file held, in memory, for a resource that may have to take its own change back.
pub struct Snapshot {
    saved: SavedFile,
    content: Body,
}

impl Files<'_> {
    pub fn snapshot(&self, path: &Path) -> Result<Snapshot> {
        let (found, mut bytes) = (Entry::on_disk(path)?, Vec::new());
        if let Some(file) = found.as_ref().filter(|found| found.kind == Kind::File) {
            self.copy_entry(file, &mut bytes)?;
        }
        let by = self.host.context.current().map(ToString::to_string).unwrap_or_default();
        let was = found.map(|found| self.saved_entry(&found));
        let saved = SavedFile { path: path.to_owned(), by, was };
        Ok(Snapshot { saved, content: Body::Bytes(bytes.into()) })
    }

    fn saved_entry(&self, found: &Entry) -> SavedEntry {
        let shape = match (&found.target, found.kind) {
            (Some(target), _) => SavedShape::Link(target.clone()),
            (None, Kind::Directory) => SavedShape::Directory,
            (None, _) => SavedShape::File,
        };
        let secrecy = self.host.context.ledger().secrecy(&found.path);
        SavedEntry { shape, uid: found.uid, gid: found.gid, mode: found.mode, secrecy }
    }

    /// Until the next call, what [`Writer::change_file`] replaces goes into these journals.
    pub(crate) fn record_files_in(&self, journals: Vec<Rc<RefCell<Journal>>>) {
        self.host.kept::<Recording>().0.replace(journals);
    }
}

impl Writer<'_> {
    pub(super) fn save_for_rollback(&mut self, change: &FileChange) -> Result<()> {
        let journals = self.kept::<Recording>();
        let saved = journals.0.borrow().iter().try_for_each(|it| self.save(change, it));
        saved.map_err(|error| error.context("not changed, as it could not be put back"))
    }

    fn save(&self, change: &FileChange, journal: &RefCell<Journal>) -> Result<()> {
        let (mut journal, path) = (journal.borrow_mut(), &change.file.path);
        let Some(attempt) = &journal.now.attempt else { return Ok(()) };
        if attempt.files.iter().any(|saved| saved.path == *path) {
            return Ok(());
        }
        let was = match Entry::on_disk(path)? {
            None => None,
            Some(found) if found.planted || found.kind == Kind::Special => return Ok(()),
            Some(found) => {
                if found.kind == Kind::File {
                    let mut copy = cm_system::fs::stage(journal.copy(attempt.files.len()))?;
                    self.files().copy_entry(&found, &mut copy)?;
                    copy.commit()?;
                }
                Some(self.files().saved_entry(&found))
            }
        };
        let by = self.context.current().map(ToString::to_string).unwrap_or_default();
        if let Some(attempt) = &mut journal.now.attempt {
            attempt.files.push(SavedFile { path: path.clone(), by, was });
        }
        Ok(journal.save()?)
    }

    /// Puts back all that it can, and gives the first failure. Doing it twice does no harm.
    pub(crate) fn put_back(&mut self, journal: &Journal) -> Result<()> {
        self.files().record_files_in(Vec::new());
        self.context.set_current(None);
        let files = journal.now.attempt.iter().flat_map(|it| it.files.iter().enumerate().rev());
        let results = files.map(|(index, saved)| {
            let context = |error: Error| error.context(saved.path.display());
            self.put_back_one(saved, Body::Local(journal.copy(index))).map_err(context)
        });
        results.collect::<Vec<_>>().into_iter().collect()
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let path = &snapshot.saved.path;
        let was_removed = Entry::on_disk(path)?.is_none();
        self.put_back_one(&snapshot.saved, snapshot.content.clone())?;
        if was_removed {
            // Bringing somebody's file back does not make it one that cm created, and may prune.
            self.context.ledger().disown(path);
        }
        Ok(())
    }

    fn put_back_one(&mut self, saved: &SavedFile, copy: Body) -> Result<()> {
        let file = match &saved.was {
            None => match self.files().entry(&saved.path)? {
                // What the service has put into a new directory is its own.
                Some(it) if it.kind == Kind::Directory && !self.files().names(&it)?.is_empty() => {
                    return Ok(());
                }
                _ => ManagedFile::absent(&saved.path),
            },
            Some(was) => {
                let shape = match &was.shape {
                    SavedShape::File => Shape::File(Some(copy)),
                    SavedShape::Directory => Shape::Directory,
                    SavedShape::Link(target) => Shape::Link(target.clone()),
                };
                ManagedFile {
                    owner: Some(Account::Id(was.uid)),
                    group: Some(Account::Id(was.gid)),
                    mode: Some(Mode::Octal(was.mode)),
                    secret: was.secrecy == Some(Secrecy::Secret),
                    ..ManagedFile::new(&saved.path, shape)
                }
            }
        };
        let file = ManagedFile { backup: Backup::None, show_diff: Some(false), ..file };
        if let Some(change) = self.files().inspect(file)?.diff()? {
            self.change_file(&change)?;
        }
        self.context
            .ledger()
            .set_secrecy(&saved.path, saved.was.as_ref().and_then(|was| was.secrecy));
        Ok(())
    }
}
