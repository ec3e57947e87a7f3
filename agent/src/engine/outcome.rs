//! Ends a resource's turn: tells its dependents, and reports its verdict as an event.

use cm_catalog::report::{Event, Outcome, Step};
use cm_catalog::{Resource, without_credentials};

use super::Run;
use crate::change::{Applied, Description, Sign, Verdict};
use crate::context::Remarks;
use crate::converge::Converge;
use crate::graph::Blocker;

impl Run<'_> {
    pub(super) fn conclude<T: Converge>(
        &mut self,
        index: usize,
        verdict: Verdict,
        what: Option<Description>,
    ) {
        self.conclude_with(index, verdict, what, T::REFRESHES);
    }

    pub(super) fn conclude_with(
        &mut self,
        index: usize,
        verdict: Verdict,
        what: Option<Description>,
        takes_refreshes: bool,
    ) {
        self.context.set_current(Some(index));
        let (resource, verdict) = (&self.resources[index], self.gate.review(index, verdict));
        let remarks = self.messages.take_remarks();
        match verdict {
            Verdict::Failed(_) => self.graph.block_after(index, Blocker::Failed(index)),
            Verdict::Applied(Applied::Pending(_)) => {
                self.graph.block_after(index, Blocker::Pending(index));
            }
            _ => self.settled[index] = true,
        }
        if !matches!(verdict, Verdict::Applied(Applied::Pending(_))) {
            self.context.turns().note(resource);
        }
        if !matches!(verdict, Verdict::InSync) {
            self.save_turns();
        }
        if matches!(verdict, Verdict::InSync | Verdict::Applied(Applied::Done))
            && !self.options.noop
        {
            self.context.ledger().forget_old_secrets(resource);
        }
        let delivered = match verdict {
            Verdict::Failed(_) => false,
            Verdict::WouldChange => !resource.noop,
            Verdict::InSync | Verdict::Applied(_) => !remarks.keeps_refresh,
        };
        if takes_refreshes && delivered {
            self.context.owed().clear(&resource.to_string());
        }
        if !matches!(verdict, Verdict::InSync) || takes_refreshes {
            // What stays on disk is delivered once more, which is the safe way to be wrong.
            self.context
                .owed()
                .save()
                .unwrap_or_else(|error| self.messages.warn(error.to_string()));
        }
        self.record(resource, verdict, what, remarks);
    }

    pub(super) fn save_turns(&self) {
        if let Err(error) = self.context.turns().save() {
            self.messages.warn(format!("a scheduled resource may be applied again early: {error}"));
        }
    }

    pub(super) fn record(
        &mut self,
        resource: &Resource,
        verdict: Verdict,
        mut what: Option<Description>,
        remarks: Remarks,
    ) {
        for warning in &remarks.warnings {
            // A warning may quote a program, which may know the secret of another resource.
            let warning = self.redactor.foreign(&self.redactor.message(resource, warning));
            self.messages.warn(format!("{resource}: {warning}"));
        }
        let said = remarks.said.map(|text| self.redactor.said(resource, &text));
        let (outcome, message) = match verdict {
            Verdict::InSync if said.is_none() => return,
            Verdict::InSync => (Outcome::Notice, said),
            Verdict::WouldChange => (Outcome::WouldChange, said),
            Verdict::Applied(Applied::Done) => (Outcome::Changed, said),
            Verdict::Applied(Applied::Pending(why)) => {
                (Outcome::Pending, Some(self.redactor.message(resource, &why)))
            }
            Verdict::Failed(error) => {
                let mut message = self.redactor.message(resource, &error.to_string());
                if let Some(output) = error.output() {
                    message = format!("{message}:\n{}", self.redactor.output(resource, output));
                }
                (Outcome::Failed, Some(message))
            }
        };
        if let Some(what) = &mut what {
            what.steps.extend(remarks.steps);
            if resource.noop && outcome == Outcome::WouldChange {
                what.steps.push(Step::action("not applied").note("noop: true"));
            }
            self.redactor.steps(resource, &mut what.steps);
            let is_asked_for = self.options.noop || self.options.diff;
            what.diff.take_if(|_| !is_asked_for || self.redactor.hides_content_of(resource));
            if resource.attributes.program().is_some() {
                what.diff = what.diff.as_deref().map(|diff| self.redactor.foreign(diff));
            }
        }
        self.emit(resource, outcome, what, message);
    }

    pub(super) fn emit(
        &mut self,
        resource: &Resource,
        outcome: Outcome,
        what: Option<Description>,
        message: Option<String>,
    ) {
        let Description { sign, steps, diff } =
            what.unwrap_or_else(|| Description::new(Sign::Update, []));
        let event = Event {
            resource: without_credentials(&resource.to_string()),
            outcome,
            changes: steps,
            message,
            diff: diff.as_deref().and_then(|diff| self.reported_diffs.admit(diff)),
            position: resource.position.to_string(),
            origins: resource.origins.clone(),
        };
        self.observer.event(&event, sign, diff.as_deref());
        self.report.record(event);
    }
}
