//! One pass over a catalog's resources.

use std::collections::BTreeSet;

use cm_catalog::report::{Event, Outcome, Step};
use cm_catalog::types::Kind;
use cm_catalog::{Report, Resource, without_credentials};
use cm_diagnostic::Diagnostic;

use super::Observer;
use super::edits::Waiting;
use super::reported_diffs::ReportedDiffs;
use super::stopwatch::Stopwatch;
use crate::change::{Applied, Description, Sign, Verdict};
use crate::converge::{Change, Converge, Declared, Planned};
use crate::error::{Error, Result, guarded};
use crate::graph::{Blocker, Graph};
use crate::host::{Reader, Remarks, SimulatedHost, Writer};
use crate::options::Options;
use crate::redact::Redactor;
use crate::rollout::{GateDecision, RolloutGate, Standing};
use crate::state::{Debt, Refresh, RefreshKind};
use crate::types;
use crate::types::{Select, Visitor};

pub(crate) struct Run<'a> {
    pub(super) host: &'a Reader<'a>,
    pub(super) options: &'a Options,
    pub(super) report: &'a mut Report,
    pub(super) resources: &'a [Resource],
    replaced: Vec<usize>,
    observer: &'a mut dyn Observer,
    graph: Graph<'a>,
    redactor: Redactor<'a>,
    gate: RolloutGate<'a>,
    reported_diffs: ReportedDiffs,
    /// Which resources `--tags` and `--skip-tags` leave in the run.
    has_wanted_tags: Vec<bool>,
    /// Which resources have had their turn, perhaps early as part of a batch.
    visited: Vec<bool>,
    /// Which of them are now as declared, or under noop would be.
    settled: Vec<bool>,
    /// The entries of shared files whose edits are only in memory so far.
    pub(super) waiting: Vec<Waiting>,
}

/// A change that is made together with others, and the refreshes that it has noted as owed.
pub(super) struct Member {
    pub index: usize,
    pub what: Description,
    pub debts: Vec<Debt>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        host: &'a Reader<'a>,
        options: &'a Options,
        replaced: Vec<usize>,
        report: &'a mut Report,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let catalog = host.catalog();
        Ok(Self {
            gate: RolloutGate::new(host, options)?,
            host,
            options,
            report,
            resources: &catalog.resources,
            replaced,
            observer,
            graph: Graph::new(catalog),
            redactor: Redactor::new(catalog).remembering(host),
            reported_diffs: ReportedDiffs::new(options.report_diffs),
            has_wanted_tags: catalog
                .resources
                .iter()
                .map(|it| options.selects(catalog, it))
                .collect(),
            visited: vec![false; catalog.resources.len()],
            settled: vec![false; catalog.resources.len()],
            waiting: Vec::new(),
        })
    }

    pub(super) fn all(mut self) -> Vec<Standing> {
        let catalog = self.host.catalog();
        self.report.warnings.extend(catalog.warnings.iter().map(Diagnostic::in_one_line));
        self.report.warnings.extend(self.options.idle_tags(catalog));
        let left_out = self.has_wanted_tags.iter().filter(|wanted| !**wanted);
        self.report.counts.left_out = u32::try_from(left_out.count()).unwrap_or(u32::MAX);
        if self.report.counts.left_out > 0 {
            self.report.selection = Some(self.options.selection());
        }
        if let Err(error) = self.host.ledger().save_if_urgent() {
            self.host.warn(format!("cannot note which attributes are secret: {error}"));
        }
        if let Some(mut writer) = Writer::new(self.host).filter(|_| !self.host.is_stopping()) {
            for error in types::recover(&mut writer) {
                self.host.warn(format!("cannot clear up after an earlier run: {error}"));
            }
        }
        let recovered = self.gate.recover();
        self.record_services(recovered);
        let mut stopwatch = Stopwatch::start();
        for index in 0..self.resources.len() {
            if self.host.is_stopping() {
                self.report.interrupted = true;
                break;
            }
            if !self.visited[index] {
                if let Some(first) = self.write_edits_before(index) {
                    stopwatch.lap(&self.resources[first]);
                }
                if self.resources[index].kind() != Kind::File {
                    self.flush_directories();
                }
                self.visit(index);
                stopwatch.lap(&self.resources[index]);
            }
        }
        if let Some(first) = self.write_edits() {
            stopwatch.lap(&self.resources[first]);
        }
        self.flush_directories();
        self.report.timings = Some(stopwatch.timings());
        if !self.report.interrupted {
            self.deliver_late_refreshes();
        }
        let closed = self.gate.close(&self.settled);
        self.record_services(closed);
        if !self.report.interrupted {
            self.settle_orphans(self.settled.iter().all(|settled| *settled));
        }
        if let Some(mut writer) = Writer::new(self.host) {
            for error in types::take_stock(&mut writer) {
                self.host.warn(format!("cannot note how the run has left the host: {error}"));
            }
        }
        if let Some(mut writer) = Writer::new(self.host)
            && let Err(error) = writer.finish()
        {
            let systemd = Resource::new("daemon-reload", cm_catalog::types::Unit::default());
            self.record(&systemd, Verdict::Failed(error), None, Remarks::default());
        }
        let relapsed = self.gate.stay();
        self.record_services(relapsed);
        for warning in self.host.take_warnings() {
            self.report.warnings.push(without_credentials(&warning));
        }
        self.gate.leave()
    }

    fn flush_directories(&self) {
        if let Some(Err(error)) = Writer::new(self.host).map(|mut it| it.flush_directories()) {
            self.host.warn(format!("a new directory may not outlast a power cut: {error}"));
        }
    }

    /// For what a rollout does to services outside their turns.
    fn record_services(&mut self, verdicts: Vec<(usize, Verdict)>) {
        for (index, verdict) in verdicts {
            self.settled[index] = false;
            self.record(&self.resources[index], verdict, None, Remarks::default());
        }
    }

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
        struct Turn<'r, 'a>(&'r mut Run<'a>, usize);
        impl Visitor for Turn<'_, '_> {
            fn visit<T: Converge>(self, select: Select<T>) {
                self.0.converge(self.1, select);
            }
        }
        if !types::visit(self.resources[index].kind(), Turn(self, index)) {
            self.fail(index, Error::new("the compiler should have expanded it"));
        }
    }

    fn selects(&self, index: usize) -> bool {
        let is_wanted = |only: &BTreeSet<String>| {
            let name = self.resources[index].to_string();
            let has_changed = |cause| self.report.events.iter().any(|it| it.resource == cause);
            only.contains(&name)
                || self
                    .host
                    .owed()
                    .refresh(&name)
                    .is_some_and(|it| it.causes.into_iter().any(has_changed))
        };
        self.has_wanted_tags[index] && self.options.only.as_ref().is_none_or(is_wanted)
    }

    fn count(&mut self, index: usize) {
        if !std::mem::replace(&mut self.visited[index], true) {
            self.report.counts.total += 1;
        }
    }

    /// A package can come to owe a restart to a service that has already had its turn.
    fn deliver_late_refreshes(&mut self) {
        for index in self.host.take_restarted() {
            let resource = &self.resources[index];
            let is_owed = self.host.owed().refresh(&resource.to_string()).is_some();
            if is_owed && self.settled[index] && !resource.noop {
                self.settled[index] = false;
                self.visit(index);
            }
        }
    }

    fn refresh(&self, index: usize) -> Option<Refresh> {
        if self.replaced.contains(&index) {
            return Some(Refresh { kind: RefreshKind::Restart, causes: vec!["--replace".into()] });
        }
        self.host.owed().refresh(&self.resources[index].to_string())
    }

    /// Brings the resource at `first` to its state, and with it the neighbours that join it.
    fn converge<T: Converge>(&mut self, first: usize, select: Select<T>) {
        let resource = &self.resources[first];
        let Some(attributes) = select(&resource.attributes) else { return };
        let planned = self.plan(first, attributes);
        let unwritten =
            if self.waiting.is_empty() { None } else { self.host.take_opened_unwritten() };
        if let (Ok(None), Some(file)) = (&planned, unwritten) {
            return self.waiting.push(Waiting { index: first, file, edit: None });
        }
        let planned = match planned {
            Ok(Some(planned)) => planned,
            Ok(None) => return self.conclude::<T>(first, Verdict::InSync, None),
            Err(error) if error.is_missing() && self.host.is_uncertain() => {
                let step = Step::action("apply").note(format!("cannot be checked yet: {error}"));
                self.owe(first);
                let description = Description::new(Sign::Update, [step]);
                return self.conclude::<T>(first, Verdict::WouldChange, Some(description));
            }
            Err(error) => return self.conclude::<T>(first, Verdict::Failed(error), None),
        };
        let writer = Writer::new(self.host).filter(|_| !resource.noop);
        if let Some(edit) = planned.change.file_edit()
            && writer.is_some()
            && !self.gate.guards(first)
        {
            let (file, edit) = (self.host.edit_in_memory(edit), Some(self.member(&planned)));
            return self.waiting.push(Waiting { index: first, file, edit });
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
                if let Some(mut future) = SimulatedHost::new(self.host).filter(|_| !resource.noop) {
                    attributes.foresee(&planned.it, &planned.change, &mut future);
                    if let Some(error) = future.into_failure() {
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

    /// The change is not made, and what the resource is owed stays owed.
    fn hold(&mut self, index: usize, verdict: Verdict, what: Description) {
        let has_failed = matches!(verdict, Verdict::Failed(_));
        let blocker = if has_failed { Blocker::Failed(index) } else { Blocker::Pending(index) };
        self.graph.block_after(index, blocker);
        let what = Some(what.with_diff(None));
        self.record(&self.resources[index], verdict, what, self.host.take_remarks());
    }

    pub(crate) fn fail(&mut self, index: usize, error: Error) {
        self.graph.block_after(index, Blocker::Failed(index));
        self.record(&self.resources[index], Verdict::Failed(error), None, Remarks::default());
    }

    fn plan<T: Converge>(&self, index: usize, attributes: &'a T) -> Result<Option<Planned<'a, T>>> {
        let resource = &self.resources[index];
        let is_told = T::REFRESHES || self.replaced.contains(&index);
        let refresh = if is_told { self.refresh(index) } else { None };
        let it = Declared { title: &resource.title, resource, refresh };
        self.host.turn_to(Some(index));
        let change = guarded(|| {
            if let Some(mut writer) = Writer::new(self.host) {
                T::prepare(&mut writer)?;
            }
            attributes.diff(&it, attributes.observe(&it, self.host)?)
        })?;
        Ok(change.map(|change| Planned { index, attributes, it, change }))
    }

    fn enforce<T: Converge>(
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
        self.host.turn_to(Some(first));
        let members: Vec<Member> = batch.iter().map(|planned| self.member(planned)).collect();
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

    fn member<T: Converge>(&self, planned: &Planned<T>) -> Member {
        let debts = if T::notifies(&planned.change) { self.owe(planned.index) } else { Vec::new() };
        Member { index: planned.index, what: planned.change.describe(), debts }
    }

    /// Whether the resource at `index` may be changed together with those from `first` on.
    pub(super) fn may_join(&self, index: usize, first: usize) -> bool {
        !self.graph.depends_from(index, first) && !self.gate.guards(index)
    }

    pub(super) fn conclude_member(
        &mut self,
        Member { index, what, debts }: Member,
        result: Result<Applied>,
        has_touched: bool,
        takes_refreshes: bool,
    ) {
        if result.is_err() && !has_touched {
            self.host.owed().withdraw(debts);
        }
        let verdict = result.map_or_else(Verdict::Failed, Verdict::Applied);
        self.conclude_with(index, verdict, Some(what), takes_refreshes);
    }

    pub(super) fn save_refreshes(&self) -> Result<()> {
        self.host.owed().save().map_err(|error| {
            Error::new(format!("not changed, as the refresh it owes cannot be recorded: {error}"))
        })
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
                // It is looked at again in its turn, when the batch may have changed it.
                Ok(None) => {}
                Ok(Some(_)) | Err(_) => break,
            }
        }
    }

    /// Notes, in memory, the refreshes that a change of this resource owes.
    fn owe(&self, index: usize) -> Vec<Debt> {
        let cause = without_credentials(&self.resources[index].to_string());
        let mut owed = self.host.owed();
        let targets = self.graph.refreshed_by(index).into_iter();
        targets.map(|(to, kind)| owed.add(self.resources[to].to_string(), &cause, kind)).collect()
    }

    fn conclude<T: Converge>(&mut self, index: usize, verdict: Verdict, what: Option<Description>) {
        self.conclude_with(index, verdict, what, T::REFRESHES);
    }

    pub(super) fn conclude_with(
        &mut self,
        index: usize,
        verdict: Verdict,
        what: Option<Description>,
        takes_refreshes: bool,
    ) {
        self.host.turn_to(Some(index));
        let (resource, verdict) = (&self.resources[index], self.gate.review(index, verdict));
        let remarks = self.host.take_remarks();
        match verdict {
            Verdict::Failed(_) => self.graph.block_after(index, Blocker::Failed(index)),
            Verdict::Applied(Applied::Pending(_)) => {
                self.graph.block_after(index, Blocker::Pending(index));
            }
            _ => self.settled[index] = true,
        }
        if matches!(verdict, Verdict::InSync | Verdict::Applied(Applied::Done))
            && !self.options.noop
        {
            self.host.ledger().forget_old_secrets(resource);
        }
        let delivered = match verdict {
            Verdict::Failed(_) => false,
            Verdict::WouldChange => !resource.noop,
            Verdict::InSync | Verdict::Applied(_) => !remarks.keeps_refresh,
        };
        if takes_refreshes && delivered {
            self.host.owed().clear(&resource.to_string());
        }
        if !matches!(verdict, Verdict::InSync) || takes_refreshes {
            // What stays on disk is delivered once more, which is the safe way to be wrong.
            self.host.owed().save().unwrap_or_else(|error| self.host.warn(error.to_string()));
        }
        self.record(resource, verdict, what, remarks);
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
            self.host.warn(format!("{resource}: {warning}"));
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

    fn emit(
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
