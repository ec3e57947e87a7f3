//! One resource's turn: whether it is visited, what it needs, and how that change is made.

use std::collections::BTreeSet;

use cm_catalog::report::{Outcome, Step};
use cm_catalog::without_credentials;

use super::batch_member::UnwrittenEdit;
use super::{Run, writer};
use crate::change::{Description, Sign, Verdict};
use crate::context::Remarks;
use crate::converge::{Change, Converge, Declared, Planned};
use crate::error::{Error, Result, guarded};
use crate::graph::Blocker;
use crate::host::SimulatedHost;
use crate::rollout::GateDecision;
use crate::types;
use crate::types::{Select, Visitor};

impl<'a> Run<'a> {
    pub(super) fn visit(&mut self, index: usize) {
        let resource = &self.resources[index];
        let blocker = self.graph.blocker(index);
        if let Some(blocker) = blocker {
            self.graph.block_after(index, blocker);
        }
        if !self.selects(index) {
            return;
        }
        self.count(index);
        let (outcome, message) = match blocker {
            None => return self.converge_any(index),
            Some(_) if self.gate.starts_regardless(index) => {
                return self.converge_any(index);
            }
            Some(Blocker::Failed(cause)) => {
                (Outcome::Skipped, format!("it depends on {}, which failed", self.resources[cause]))
            }
            Some(Blocker::Pending(cause)) => {
                (Outcome::Pending, format!("it waits for {}", self.resources[cause]))
            }
        };
        self.emit(resource, outcome, None, Some(without_credentials(&message)));
    }

    fn converge_any(&mut self, index: usize) {
        struct TurnVisitor<'r, 'a>(&'r mut Run<'a>, usize);
        impl Visitor for TurnVisitor<'_, '_> {
            fn visit<T: Converge>(self, select: Select<T>) {
                self.0.converge(self.1, select);
            }
        }
        if !types::visit(self.resources[index].kind(), TurnVisitor(self, index)) {
            self.fail(index, Error::new("the compiler should have expanded it"));
        }
    }

    pub(super) fn selects(&self, index: usize) -> bool {
        let is_wanted = |only: &BTreeSet<String>| {
            let name = self.resources[index].to_string();
            let has_changed = |cause| self.report.events.iter().any(|it| it.resource == cause);
            only.contains(&name)
                || self
                    .host
                    .context
                    .owed()
                    .refresh(&name)
                    .is_some_and(|it| it.causes.into_iter().any(has_changed))
        };
        self.has_wanted_tags[index]
            && (self.context.is_due(&self.resources[index]) || self.replaced.contains(&index))
            && self.options.only.as_ref().is_none_or(is_wanted)
    }

    pub(super) fn count(&mut self, index: usize) {
        if !std::mem::replace(&mut self.visited[index], true) {
            self.report.counts.total += 1;
        }
    }

    /// Brings the resource at `first` to its state, and with it the neighbours that join it.
    fn converge<T: Converge>(&mut self, first: usize, select: Select<T>) {
        let resource = &self.resources[first];
        let Some(attributes) = select(&resource.attributes) else { return };
        let planned = self.plan(first, attributes);
        let unwritten = if self.waiting.is_empty() {
            None
        } else {
            self.host.shared_files().take_opened_unwritten()
        };
        if let (Ok(None), Some(file)) = (&planned, unwritten) {
            return self.waiting.push(UnwrittenEdit { index: first, file, edit: None });
        }
        let planned = match planned {
            Ok(Some(planned)) => planned,
            Ok(None) => return self.conclude::<T>(first, Verdict::InSync, None),
            Err(error) if error.is_missing() && self.host.simulation().is_uncertain() => {
                let step = Step::action("apply").note(format!("cannot be checked yet: {error}"));
                self.owe(first);
                let description = Description::new(Sign::Update, [step]);
                return self.conclude::<T>(first, Verdict::WouldChange, Some(description));
            }
            Err(error) => return self.conclude::<T>(first, Verdict::Failed(error), None),
        };
        let writer = if resource.noop { None } else { writer(self.host) };
        if let Some(edit) = planned.change.file_edit()
            && writer.is_some()
            && !self.gate.guards(first)
        {
            let (file, edit) =
                (self.host.shared_files().edit_in_memory(edit), Some(self.member(&planned)));
            return self.waiting.push(UnwrittenEdit { index: first, file, edit });
        }
        match writer {
            Some(writer) => match self.gate.admit(first, T::disrupts(&planned.change)) {
                GateDecision::Free => self.enforce(first, planned, select, writer),
                GateDecision::Granted => {
                    self.host.forget_all();
                    match self.plan(first, attributes) {
                        Ok(Some(planned)) => self.enforce(first, planned, select, writer),
                        Ok(None) => self.conclude::<T>(first, Verdict::InSync, None),
                        Err(error) => self.conclude::<T>(first, Verdict::Failed(error), None),
                    }
                }
                GateDecision::Held(verdict) => self.hold(first, verdict, planned.change.describe()),
            },
            None => {
                // A real run would leave a `noop: true` resource alone too.
                if let Some(mut simulated) = SimulatedHost::new(self.host)
                    && !resource.noop
                {
                    attributes.simulate(&planned.it, &planned.change, &mut simulated);
                    if let Some(error) = simulated.into_failure() {
                        let what = Some(planned.change.describe());
                        return self.conclude::<T>(first, Verdict::Failed(error), what);
                    }
                    if T::notifies(&planned.change) {
                        self.owe(first);
                    }
                }
                self.conclude::<T>(first, Verdict::WouldChange, Some(planned.change.describe()));
            }
        }
    }

    /// Reports a change that the rollout gate holds back. It is not made, and what the resource is
    /// owed stays owed.
    fn hold(&mut self, index: usize, verdict: Verdict, what: Description) {
        let has_failed = matches!(verdict, Verdict::Failed(_));
        let blocker = if has_failed { Blocker::Failed(index) } else { Blocker::Pending(index) };
        self.graph.block_after(index, blocker);
        let what = Some(what.with_diff(None));
        self.record(&self.resources[index], verdict, what, self.messages.take_remarks());
    }

    fn fail(&mut self, index: usize, error: Error) {
        self.graph.block_after(index, Blocker::Failed(index));
        self.record(&self.resources[index], Verdict::Failed(error), None, Remarks::default());
    }

    pub(super) fn plan<T: Converge>(
        &self,
        index: usize,
        attributes: &'a T,
    ) -> Result<Option<Planned<'a, T>>> {
        let resource = &self.resources[index];
        let is_told = T::REFRESHES || self.replaced.contains(&index);
        let refresh = if is_told { self.refresh(index) } else { None };
        let it = Declared { title: &resource.title, resource, refresh };
        self.context.set_current(Some(index));
        let change = guarded(|| {
            if let Some(mut writer) = writer(self.host) {
                T::prepare(&mut writer)?;
            }
            attributes.diff(&it, attributes.observe(&it, self.host)?)
        })?;
        Ok(change.map(|change| Planned { index, attributes, it, change }))
    }
}
