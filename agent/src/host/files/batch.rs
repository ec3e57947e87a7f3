//! Makes the changes of several paths with one wait for the disk, in place of one for each.
//!
//! Invariant: the order on disk is the same as for a single path. Content is flushed before it is
//! renamed into place, and its directory is flushed before the change counts as made. Only a new,
//! empty directory counts sooner.

use cm_system::fs::{Kind, LateFlush, Staged};

use super::change::Action;
use super::write::Prepared;
use super::{FileChange, kernel};
use crate::error::{Error, Result, guarded};
use crate::host::{Body, Writer};

/// Each change of a group holds up to three descriptors and a thread.
const GROUP_SIZE: usize = 64;
/// A group has all its old and new content on disk at once, so larger files are written alone.
const MAX_BYTES: u64 = 1024 * 1024;

impl FileChange {
    pub fn is_new_directory(&self) -> bool {
        self.action == Action::Make(Kind::Directory) && self.found.is_none()
    }

    /// Whether the change neither reads nor makes anything that a change beside it could depend on.
    pub fn is_independent(&self) -> bool {
        let is_small = match self.file.body() {
            None => true,
            Some(Body::Blob(blob)) => blob.size <= MAX_BYTES,
            Some(body) => body.in_memory().is_some(),
        };
        let keeps_kind = |kind| self.found.as_ref().is_none_or(|found| found.kind == kind);
        let is_simple = match self.action {
            Action::Make(Kind::File) => keeps_kind(Kind::File),
            // Other paths may lead through a link that is there already.
            Action::Make(Kind::Link) => self.found.is_none(),
            _ => false,
        };
        is_simple && is_small && self.file.validate.is_none() && !kernel::is_setting(self.path())
    }
}

/// One change on its way through a group.
struct StagedChange<'a> {
    /// The index of the resource that the change belongs to.
    resource: Option<usize>,
    state: Result<Prepared<'a>>,
}

impl Writer<'_> {
    pub fn change_file(&mut self, change: &FileChange) -> Result<()> {
        self.change_files_in_order(std::slice::from_ref(change))
    }

    /// Makes a [new directory](FileChange::is_new_directory), and leaves its flush to the files that
    /// follow or to [`Writer::flush_directories`]. A power cut before that loses nothing in it.
    pub fn make_directory_for_files(&mut self, change: &FileChange) -> Result<()> {
        let late = self.kept::<LateFlush>();
        let prepared = self.prepare_change(change, &late)?;
        self.finish_change(prepared)?;
        if late.count() < GROUP_SIZE { Ok(()) } else { self.flush_directories() }
    }

    pub(crate) fn flush_directories(&mut self) -> Result<()> {
        Ok(self.kept::<LateFlush>().finish()?)
    }

    /// Makes the changes of the present resource, and stops soon after the first failure.
    pub fn change_files_in_order(&mut self, changes: &[FileChange]) -> Result<()> {
        let resource = self.context.current_index();
        let runs = changes.chunk_by(|a, b| a.is_independent() && b.is_independent());
        for group in runs.flat_map(|run| run.chunks(GROUP_SIZE)) {
            let group: Vec<_> = group.iter().map(|change| (resource, change)).collect();
            self.change_group(&group).into_iter().try_for_each(|(result, _)| result)?;
        }
        Ok(())
    }

    /// Makes one [independent](FileChange::is_independent) change for each of several resources,
    /// which are given by their index. Each succeeds or fails by itself.
    pub fn change_files_of(&mut self, changes: &[(usize, &FileChange)]) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for group in changes.chunks(GROUP_SIZE) {
            let members: Vec<_> = group.iter().map(|(index, it)| (Some(*index), *it)).collect();
            for ((index, _), (result, is_touched)) in group.iter().zip(self.change_group(&members))
            {
                if !is_touched {
                    self.left_untouched(*index);
                }
                results.push(result);
            }
        }
        results
    }

    /// Gives each change's result, and whether it has altered the host.
    fn change_group(&mut self, group: &[(Option<usize>, &FileChange)]) -> Vec<(Result<()>, bool)> {
        let directories = self.kept::<LateFlush>();
        let mut members = Vec::new();
        for &(resource, change) in group {
            self.context.set_current(resource);
            let state = guarded(|| self.prepare_change(change, &directories));
            members.push(StagedChange { resource, state });
        }
        self.record_secrets(&mut members);
        flush_content(&mut members);

        let mut outcomes = Vec::new();
        for StagedChange { resource, state } in members {
            self.context.set_current(resource);
            outcomes.push(self.noting_touch(|host| guarded(|| host.finish_change(state?))));
        }
        if let Err(error) = directories.finish().map_err(Error::from) {
            let made = outcomes.iter_mut().filter(|(result, _)| result.is_ok());
            made.for_each(|(result, _)| *result = Err(error.clone()));
        }
        outcomes
    }

    /// Records that a path holds a secret before the secret is written, so that no later diff can
    /// show it.
    fn record_secrets(&self, members: &mut [StagedChange]) {
        let is_secret =
            |member: &StagedChange| member.state.as_ref().is_ok_and(Prepared::is_secret);
        if members.iter().any(is_secret)
            && let Err(error) = self.context.ledger().save_if_urgent().map_err(Error::from)
        {
            let secret = members.iter_mut().filter(|member| is_secret(member));
            secret.for_each(|member| member.state = Err(error.clone()));
        }
    }
}

fn flush_content(members: &mut [StagedChange]) {
    let with_content = members
        .iter_mut()
        .enumerate()
        .filter_map(|(at, member)| Some((at, member.state.as_mut().ok()?.staged.as_mut()?)));
    let (positions, mut staged): (Vec<usize>, Vec<&mut Staged>) = with_content.unzip();
    for (at, result) in positions.into_iter().zip(Staged::complete_together(&mut staged)) {
        if let Err(error) = result {
            members[at].state = Err(error.into());
        }
    }
}
