//! The batch of the entries of shared files, such as hosts and cron jobs: one write for each file.
//!
//! The members of any other batch are of one type, and are planned apart from each other. An entry
//! is planned on the edits before it, whatever their type. So this batch grows turn by turn, and
//! when its write fails the members are planned again.
//!
//! Invariant: an edit is written, and its resource concluded, before any resource has its turn that
//! is no such entry or that depends on it. So batching changes only the number of writes.

use std::path::Path;

use cm_catalog::types::{Attributes, Kind};
use indexmap::IndexMap;

use super::batch_member::UnwrittenEdit;
use super::{Run, writer};
use crate::change::{Applied, Verdict};
use crate::error::guarded;
use crate::host::{Location, SimulatedHost, WriteError};
use crate::types;

/// How often edits are worked out again because something else keeps changing their file.
const RETRIES: u8 = 3;

impl Run<'_> {
    /// Makes the edits so far visible to the resource at `index`, if it might read them. Gives the
    /// first resource whose edit was written for that.
    pub(super) fn write_edits_before(&mut self, index: usize) -> Option<usize> {
        let resource = &self.resources[index];
        let is_entry = types::edits_shared_file(resource.kind());
        if let Some(mut simulated) = SimulatedHost::new(self.host) {
            let may_read_them = match resource.kind() {
                Kind::File => {
                    matches!(&resource.attributes, Attributes::File(file) if file.reads_files())
                        || self.host.shared_files().edits_affect(Path::new(&*resource.title))
                }
                Kind::Group | Kind::Notice | Kind::User => false,
                _ => !is_entry,
            };
            if may_read_them {
                simulated.publish_edits();
            }
        }
        let first = self.waiting.first()?.index;
        if is_entry && self.may_join(index, first) { None } else { self.write_edits() }
    }

    /// Writes all edits, and gives the first resource that waited for that.
    pub(super) fn write_edits(&mut self) -> Option<usize> {
        let first = self.waiting.first()?.index;
        self.write_waiting(RETRIES);
        Some(first)
    }

    fn write_waiting(&mut self, retries: u8) {
        let recorded = self.save_refreshes();
        let mut by_file = IndexMap::<Location, Vec<UnwrittenEdit>>::new();
        for one in self.waiting.drain(..) {
            by_file.entry(one.file.clone()).or_default().push(one);
        }
        let (mut outcomes, mut again) = (Vec::new(), Vec::new());
        for (file, waiting) in by_file {
            let Some(mut writer) = writer(self.host) else { return };
            let indexes: Vec<usize> = waiting.iter().map(|one| one.index).collect();
            self.context.set_current(Some(indexes[0]));
            let written = recorded
                .clone()
                .and_then(|()| guarded(|| Ok(writer.write_edits(&file))))
                .unwrap_or_else(|error| Err(WriteError::Failed(error)));
            if written.is_err() {
                self.host.shared_files().discard_edits(&file);
            }
            let result = match written {
                Err(WriteError::Outdated(_)) if retries > 0 => {
                    self.withdraw(waiting);
                    again.push((indexes, retries - 1));
                    continue;
                }
                // Halving finds the edits that are at fault, so that only they fail.
                Err(WriteError::Refused(_)) if indexes.len() > 1 => {
                    self.withdraw(waiting);
                    let halves = indexes.chunks(indexes.len().div_ceil(2));
                    again.extend(halves.map(|half| (half.to_vec(), retries)));
                    continue;
                }
                written => written.map(|()| Applied::Done).map_err(WriteError::into_error),
            };
            let has_touched = writer.has_touched(indexes[0]);
            outcomes.extend(waiting.into_iter().map(|one| (one, result.clone(), has_touched)));
        }

        outcomes.sort_by_key(|(one, ..)| one.index);
        for (UnwrittenEdit { index, edit, .. }, result, has_touched) in outcomes {
            match edit {
                Some(member) => self.conclude_member(member, result, has_touched, false),
                None if result.is_ok() => self.conclude_with(index, Verdict::InSync, None, false),
                // The resource was in sync only with edits that have failed.
                None => again.push((vec![index], retries)),
            }
        }
        for (indexes, retries) in again {
            indexes.into_iter().for_each(|index| self.visit(index));
            if !self.waiting.is_empty() {
                self.write_waiting(retries);
            }
        }
    }

    /// Takes back the refreshes of edits that have not reached the host.
    fn withdraw(&self, waiting: Vec<UnwrittenEdit>) {
        let members = waiting.into_iter().filter_map(|one| one.edit);
        self.context.owed().withdraw(members.flat_map(|member| member.refreshes).collect());
    }
}
