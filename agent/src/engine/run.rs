//! One pass over a catalog's resources, and the work before and after it.

use cm_catalog::types::Kind;
use cm_catalog::{Report, Resource, without_credentials};
use cm_diagnostic::Diagnostic;

use super::batch_member::UnwrittenEdit;
use super::reported_diffs::ReportedDiffs;
use super::stopwatch::Stopwatch;
use super::{Observer, writer};
use crate::change::Verdict;
use crate::context::{Messages, Remarks, RunContext};
use crate::error::Result;
use crate::graph::Graph;
use crate::host::Reader;
use crate::options::Options;
use crate::redact::Redactor;
use crate::rollout::{GroupStatus, RolloutGate};
use crate::types;

pub(super) struct Run<'a> {
    pub(super) host: &'a Reader<'a>,
    pub(super) context: &'a RunContext<'a>,
    pub(super) messages: &'a Messages,
    pub(super) options: &'a Options,
    pub(super) report: &'a mut Report,
    pub(super) resources: &'a [Resource],
    pub(super) replaced: Vec<usize>,
    pub(super) observer: &'a mut dyn Observer,
    pub(super) graph: Graph<'a>,
    pub(super) redactor: Redactor<'a>,
    pub(super) gate: RolloutGate<'a>,
    pub(super) reported_diffs: ReportedDiffs,
    /// Which resources `--tags` and `--skip-tags` leave in the run.
    pub(super) has_wanted_tags: Vec<bool>,
    /// Which resources have had their turn, perhaps early as part of a batch.
    pub(super) visited: Vec<bool>,
    /// Which resources are now as declared, or under noop would be.
    pub(super) settled: Vec<bool>,
    /// The entries of shared files whose edits are only in memory so far.
    pub(super) waiting: Vec<UnwrittenEdit>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        host: &'a Reader<'a>,
        options: &'a Options,
        replaced: Vec<usize>,
        report: &'a mut Report,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let catalog = host.context.catalog();
        Ok(Self {
            gate: RolloutGate::new(host, options)?,
            host,
            context: host.context,
            messages: host.messages,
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

    pub(super) fn all(mut self) -> Vec<GroupStatus> {
        let catalog = self.context.catalog();
        self.report.warnings.extend(catalog.warnings.iter().map(Diagnostic::in_one_line));
        self.report.warnings.extend(self.options.idle_tags(catalog));
        let left_out = self.has_wanted_tags.iter().filter(|wanted| !**wanted);
        self.report.counts.left_out = u32::try_from(left_out.count()).unwrap_or(u32::MAX);
        if self.report.counts.left_out > 0 {
            self.report.selection = Some(self.options.selection());
        }
        if let Err(error) = self.context.ledger().save_if_urgent() {
            self.messages.warn(format!("cannot note which attributes are secret: {error}"));
        }
        if let Some(mut writer) = writer(self.host)
            && !self.context.is_stopping()
        {
            for error in types::recover(&mut writer) {
                self.messages.warn(format!("cannot clear up after an earlier run: {error}"));
            }
        }
        let recovered = self.gate.recover();
        self.record_services(recovered);
        let mut stopwatch = Stopwatch::start();
        for index in 0..self.resources.len() {
            if self.context.is_stopping() {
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
        self.save_turns();
        if !self.report.interrupted {
            let is_well = |(it, settled): (_, &bool)| *settled || !self.context.is_due(it);
            let all_is_well = self.resources.iter().zip(&self.settled).all(is_well);
            self.settle_orphans(all_is_well);
        }
        if let Some(mut writer) = writer(self.host) {
            for error in types::finish_run(&mut writer) {
                self.messages.warn(format!("cannot note how the run has left the host: {error}"));
            }
        }
        if let Some(mut writer) = writer(self.host)
            && let Err(error) = writer.finish()
        {
            let systemd = Resource::new("daemon-reload", cm_catalog::types::Unit::default());
            self.record(&systemd, Verdict::Failed(error), None, Remarks::default());
        }
        let relapsed = self.gate.stay();
        self.record_services(relapsed);
        for warning in self.messages.take_warnings() {
            self.report.warnings.push(without_credentials(&warning));
        }
        self.gate.leave()
    }

    fn flush_directories(&self) {
        if let Some(Err(error)) = writer(self.host).map(|mut it| it.flush_directories()) {
            self.messages.warn(format!("a new directory may not outlast a power cut: {error}"));
        }
    }

    /// Reports what a rollout has done to services outside their turns.
    fn record_services(&mut self, verdicts: Vec<(usize, Verdict)>) {
        for (index, verdict) in verdicts {
            self.settled[index] = false;
            self.record(&self.resources[index], verdict, None, Remarks::default());
        }
    }
}
