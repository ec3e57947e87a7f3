//! Applies a change, together with the neighbouring changes that may join it.

use super::Run;
use super::batch_member::BatchMember;
use crate::change::{Applied, Verdict};
use crate::converge::{Change, Converge, Planned};
use crate::error::{Error, Result, guarded};
use crate::host::Writer;
use crate::types::Select;

impl<'a> Run<'a> {
    pub(super) fn enforce<T: Converge>(
        &mut self,
        first: usize,
        planned: Planned<'a, T>,
        select: Select<T>,
        mut writer: Writer,
    ) {
        // What a rollout has to put back must not be mixed with other changes.
        let joins = T::joins(&planned.change) && !self.gate.guards(first);
        let mut batch = vec![planned];
        if joins {
            self.gather(select, &mut batch);
        }
        self.context.set_current(Some(first));
        let members: Vec<BatchMember> = batch.iter().map(|planned| self.member(planned)).collect();
        let results = self
            .save_refreshes()
            .and_then(|()| self.gate.begin(first, T::disrupts(&batch[0].change)))
            .and_then(|()| guarded(|| Ok(T::apply_together(&batch, &mut writer))))
            .unwrap_or_else(|error| vec![Err(error); batch.len()]);
        let mut results = results.into_iter();
        for member in members {
            let left_out = || Err(Error::new("it was left out of its transaction"));
            let result = results.next().unwrap_or_else(left_out);
            let has_touched = writer.has_touched(member.index);
            self.conclude_member(member, result, has_touched, T::REFRESHES);
        }
    }

    pub(super) fn member<T: Converge>(&self, planned: &Planned<T>) -> BatchMember {
        let refreshes =
            if T::notifies(&planned.change) { self.owe(planned.index) } else { Vec::new() };
        BatchMember { index: planned.index, what: planned.change.describe(), refreshes }
    }

    /// Whether the resource at `index` may be changed together with those from `first` on.
    pub(super) fn may_join(&self, index: usize, first: usize) -> bool {
        !self.graph.depends_from(index, first) && !self.gate.guards(index)
    }

    pub(super) fn conclude_member(
        &mut self,
        BatchMember { index, what, refreshes }: BatchMember,
        result: Result<Applied>,
        has_touched: bool,
        takes_refreshes: bool,
    ) {
        if result.is_err() && !has_touched {
            self.context.owed().withdraw(refreshes);
        }
        let verdict = result.map_or_else(Verdict::Failed, Verdict::Applied);
        self.conclude_with(index, verdict, Some(what), takes_refreshes);
    }

    /// Adds the changes that directly follow a batch and may be applied with it.
    fn gather<T: Converge>(&mut self, select: Select<T>, batch: &mut Vec<Planned<'a, T>>) {
        let first = batch[0].index;
        for (index, resource) in self.resources.iter().enumerate().skip(first + 1) {
            let Some(attributes) = select(&resource.attributes) else { break };
            if !self.may_join(index, first) || self.graph.blocker(index).is_some() {
                break;
            }
            if resource.noop || !self.selects(index) {
                continue;
            }
            if !attributes.may_be_observed_early() {
                break;
            }
            match self.plan(index, attributes) {
                Ok(Some(planned)) if T::joins(&planned.change) => {
                    self.count(index);
                    batch.push(planned);
                }
                // A resource that is in sync is looked at again in its turn, when the batch may
                // have changed it.
                Ok(None) => {}
                Ok(Some(_)) | Err(_) => break,
            }
        }
    }
}
