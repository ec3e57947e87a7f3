//! Applies a catalog. The engine, and not the types, owns order, noop, skipping, refreshes and
//! redaction.
//!
//! Invariant: a refresh is on disk before the change that owes it is made, and stays there until
//! it has been delivered. So a run may be killed at any point.

mod abandoned;
mod batch;
mod batch_member;
mod edits;
mod orphans;
mod outcome;
mod refreshes;
mod reported_diffs;
mod run;
mod stopwatch;
#[cfg(test)]
mod tests;
mod turn;

use std::time::Instant;

use cm_catalog::report::Event;
use cm_catalog::{Catalog, Report};
use cm_diagnostic::Diagnostic;
use run::Run;
pub(crate) use stopwatch::milliseconds;

use crate::change::Sign;
use crate::context::RunContext;
use crate::host::{ContentSource, OwnRestart, Reader, Writer};
use crate::options::Options;
use crate::rollout::GroupStatus;
use crate::state::StateDir;

/// Is told of each event as it happens, after redaction.
pub trait Observer {
    fn event(&mut self, event: &Event, sign: Sign, diff: Option<&str>);

    /// Is told why the run is waiting, when no resource is the cause.
    fn waiting(&mut self, _why: &str) {}
}

#[must_use]
pub struct Finished {
    pub report: Report,
    /// The catalog asked to restart or stop the unit that this process runs in. The caller does
    /// that last, once the report is safe.
    pub own_restart: Option<OwnRestart>,
    /// The node's status in each rollout group in which the run could reach the server.
    pub groups: Vec<GroupStatus>,
}

/// The report of a run that starts now and has done nothing yet.
pub fn new_report(noop: bool) -> Report {
    let started = jiff::Timestamp::now();
    // The standard library seeds its hashers from the kernel, which is much quicker than starting
    // the cryptographic generator for a run that needs no other randomness.
    let half = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), started);
    Report::new(format!("{:016x}{:016x}", half(), half()), started, noop)
}

/// Brings the host to the state of `catalog`. Whatever goes wrong is in the report.
///
/// It blocks, and drives runtimes of its own: do not call it from async code.
pub fn apply(
    catalog: &Catalog,
    content: &dyn ContentSource,
    state: &StateDir,
    options: &Options,
    observer: &mut dyn Observer,
) -> Finished {
    let started = Instant::now();
    let mut report = new_report(options.noop);
    report.environment = Some(catalog.environment.clone());
    report.revision = Some(catalog.revision.clone());
    let mut own_restart = None;
    let groups = options.replaced(catalog).and_then(|replaced| {
        let context = RunContext::new(catalog, options, state, content.server())?;
        let host = Reader::new(&context, content, crate::types::paths);
        abandoned::settle(&host, observer)?;
        let groups = Run::new(&host, options, replaced, &mut report, observer)?.all();
        own_restart = host.systemd().take_own_restart();
        Ok(groups)
    });
    let groups = groups.unwrap_or_else(|error| {
        report.errors.push(Diagnostic::error(error.to_string()));
        Vec::new()
    });
    report.duration_ms = milliseconds(started.elapsed());
    report.conclude();
    Finished { report, own_restart, groups }
}

/// Gives `None` under noop.
#[expect(clippy::disallowed_methods, reason = "the engine decides when the host may change")]
fn writer<'a>(host: &'a Reader<'a>) -> Option<Writer<'a>> {
    Writer::new(host)
}
