//! Repairs drift with a run of the cached catalog, narrowed to what drifted and what that
//! refreshes.
//!
//! Invariant: a repair only puts back what the last run left in place. It asks for no catalog, so
//! it brings in no deploy; and like any run of a cached catalog, it gets no rollout slot.

use std::collections::BTreeSet;
use std::path::Path;

use cm_catalog::report::{Outcome, Status, Trigger};
use cm_catalog::types::Kind;
use cm_catalog::{Catalog, Digest, EdgeKind, Report};
use serde::{Deserialize, Serialize};

use super::records::Record;
use super::{
    Cache, Ended, Result, ServerLink, Session, Settings, hand_over, is_trial, refuse_if_disabled,
};
use crate::engine;
use crate::engine::Observer;
use crate::options::Options;
use crate::state::StateDir;

/// The resources that the last real run left as declared, of the kinds that can be watched.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Settled {
    /// The digest of the cached catalog, as the run found it.
    catalog: Digest,
    pub resources: BTreeSet<String>,
}

impl Record for Settled {
    const FILE: &str = "settled.json";
}

impl Settled {
    /// Notes what a real run has left as declared, if `repair_drift` is on. The run need not be the
    /// daemon's.
    pub(super) fn note(
        settings: &Settings,
        catalog: &Catalog,
        options: &Options,
        report: &mut Report,
    ) {
        if settings.repair_drift
            && !report.noop
            && let Err(failure) = Self::replace(settings, catalog, options, report)
        {
            report.warnings.push(format!("drift may not be repaired: {}", failure.summary()));
        }
    }

    fn replace(
        settings: &Settings,
        catalog: &Catalog,
        options: &Options,
        report: &Report,
    ) -> Result<()> {
        let state_dir = &settings.state_dir;
        let ran_through =
            !report.interrupted && report.errors.is_empty() && !is_trial(settings, catalog);
        let cached = if ran_through { Cache::of(state_dir).text() } else { None };
        let Some(text) = cached else { return Self::remove(state_dir) };
        let resources = catalog.resources.iter().filter(|it| {
            let is_heavy = matches!(it.kind(), Kind::Archive | Kind::Git | Kind::Mount);
            let has_files = !is_heavy && !crate::types::paths(it).is_empty();
            (has_files || it.kind() == Kind::Service) && !it.noop && options.selects(catalog, it)
        });
        let resources = resources.map(ToString::to_string).collect();
        let settled = Self { catalog: text.digest(), resources }.without_trouble(catalog, report);
        match Self::read(state_dir) {
            Ok(Some(noted)) if noted == settled => Ok(()),
            _ => settled.write(state_dir),
        }
    }

    /// Leaves out what failed or waits, and also what refreshes such a resource: that may have
    /// been put back on purpose.
    fn without_trouble(mut self, catalog: &Catalog, report: &Report) -> Self {
        let troubled = report.events.iter().filter(|event| {
            matches!(event.outcome, Outcome::Failed | Outcome::Skipped | Outcome::Pending)
        });
        let troubled: BTreeSet<&str> = troubled.map(|event| event.resource.as_str()).collect();
        if troubled.is_empty() {
            return self;
        }
        let name = |index: &usize| catalog.resources[*index].to_string();
        for edge in catalog.edges.iter().filter(|edge| edge.kind != EdgeKind::Order) {
            if edge.to.iter().any(|to| troubled.contains(name(to).as_str())) {
                for from in &edge.from {
                    self.resources.remove(&name(from));
                }
            }
        }
        self.resources.retain(|resource| !troubled.contains(resource.as_str()));
        self
    }

    /// The catalog of that run, or `None` if another has been cached since.
    pub fn catalog(&self, state_dir: &Path) -> Option<Catalog> {
        let text = Cache::of(state_dir).text().filter(|text| text.digest() == self.catalog)?;
        serde_json::from_slice(text.as_bytes()).ok()
    }
}

impl Session<'_> {
    /// Repairs the `suspects`. If none has drifted there is no report, and otherwise `review` may
    /// add to it.
    pub fn repair(
        self,
        suspects: &BTreeSet<String>,
        observer: &mut dyn Observer,
        review: impl FnOnce(&mut Report),
    ) -> Result<Option<Ended>> {
        let (settings, dir) = (self.settings, &self.settings.state_dir);
        refuse_if_disabled(settings)?;
        let state = StateDir::lock(dir)?;
        let Some(settled) = Settled::read(dir)? else { return Ok(None) };
        let Some(catalog) = settled.catalog(dir) else { return Ok(None) };
        let link = ServerLink::open(settings, self.stop.clone())?;
        let only = Some(suspects & &settled.resources);
        let options = Options { only, prune: false, ..settings.run.options(self.stop) };
        let mut finished = engine::apply(&catalog, &link, &state, &options, observer);
        let report = &mut finished.report;
        if report.status == Status::Unchanged {
            return Ok(None);
        }
        report.trigger = Some(Trigger::Drift);
        report.orphans.clear();
        review(report);
        if report.status != Status::Changed
            && let Err(failure) = settled.without_trouble(&catalog, report).write(dir)
        {
            report.warnings.push(failure.summary());
        }
        let server_was_away = hand_over(report, settings, &link, None);
        Ok(Some(Ended { finished, server_was_away, state }))
    }
}
