//! Which resources may have drifted, and when to look at them.
//!
//! Invariant: an event only raises a suspicion, and the engine decides whether anything differs.
//! So the agent's own writes need not be told from others', and none is missed during a run.

mod backoff;
mod files;
mod watch;

use std::collections::BTreeSet;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use cm_catalog::Report;
use cm_catalog::report::Outcome;

use super::Wake;
use crate::session::records::Record;
use crate::session::{Failure, Result, Settings, Settled};
use backoff::Backoff;
use watch::{DriftWatch, Targets};

/// Lets an editor finish saving, and gathers the events of one change.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Drift {
    watch: Option<DriftWatch>,
    settled: Option<Settled>,
    suspects: BTreeSet<String>,
    not_before: Option<Instant>,
    backoff: Backoff,
}

impl Drift {
    /// Watches what the last run left in place, if the settings ask for that.
    pub(super) fn follow(&mut self, settings: &Settings, daemon: &Sender<Wake>) -> Result<()> {
        if !settings.repair_drift || settings.run.noop {
            *self = Self::default();
            return Ok(());
        }
        let settled = Settled::read(&settings.state_dir)?;
        if self.watch.is_some() && settled == self.settled {
            return Ok(());
        }
        let targets = Targets::of(settled.as_ref(), &settings.state_dir);
        if self.watch.as_ref().is_none_or(|watch| *watch.targets != targets) {
            let watch = DriftWatch::start(targets, daemon.clone());
            self.watch = Some(watch.map_err(|e| Failure::new(format!("cannot watch files: {e}")))?);
        }
        self.settled = settled;
        Ok(())
    }

    pub fn suspect(&mut self, resources: Vec<String>) {
        if self.suspects.is_empty() {
            self.rest(SETTLE);
        }
        self.suspects.extend(resources);
    }

    /// Puts off the next repair for at least this long.
    pub fn rest(&mut self, time: Duration) {
        self.not_before = self.not_before.max(Some(Instant::now() + time));
    }

    pub fn next(&self) -> Option<Instant> {
        let first = self.suspects.iter().map(|it| self.backoff.held_until(it)).min()?;
        first.max(self.not_before)
    }

    /// The suspects that are not being backed off from.
    pub fn take_due(&mut self) -> BTreeSet<String> {
        let now = Some(Instant::now());
        self.suspects.extract_if(.., |it| self.backoff.held_until(it) <= now).collect()
    }

    /// The part that a repair updates on its own thread, until [`Self::resume`].
    pub fn history(&self) -> Backoff {
        self.backoff.clone()
    }

    pub fn resume(&mut self, history: Backoff) {
        self.backoff = history;
    }
}

impl Backoff {
    /// Counts the repairs in `report`, and warns there of each resource that keeps drifting.
    pub fn review(&mut self, suspects: &BTreeSet<String>, report: &mut Report) {
        let changed = report.events.iter().filter(|event| event.outcome == Outcome::Changed);
        for resource in changed.map(|event| &event.resource).filter(|it| suspects.contains(*it)) {
            if let Some((repairs, pause)) = self.repaired(resource, Instant::now()) {
                report.warnings.push(format!(
                    "something keeps changing {resource}, which has been repaired {repairs} times \
                     in a row: it is left alone for {}s",
                    pause.as_secs()
                ));
            }
        }
    }
}
