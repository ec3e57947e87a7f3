//! One run against a server: enrol if need be, send facts, get the catalog, apply it, report.
//!
//! Invariants: only a whole, valid catalog for this node is applied or cached. Once a run of an
//! enrolled node has begun, it ends in a report that is either delivered or spooled.

mod admission;
mod cache;
mod fact_files;
mod failure;
mod identity;
mod link;
pub mod records;
mod repair;
mod settings;
mod spool;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use admission::EnrolMethod;
pub use cache::{Cache, CachePolicy};
use cm_api::Code;
use cm_catalog::report::Trigger;
use cm_catalog::{Catalog, Report};
use cm_diagnostic::Diagnostic;
pub use failure::{Cause, Failure, Result};
pub use identity::NodeIdentity;
pub use link::{ServerLink, server_of};
use records::{Disabled, LastRun, Record};
pub use repair::Settled;
pub use settings::Settings;
pub use spool::Spool;

use crate::engine::{self, Finished, Observer};
use crate::host::{ContentSource, NoContent};
use crate::state::StateDir;

pub struct Session<'a> {
    pub settings: &'a Settings,
    pub stop: Arc<AtomicBool>,
    /// The warnings so far, which go into the report.
    pub warnings: Vec<String>,
    /// True if the run only tries again what failed a moment ago: if the server is still away,
    /// there is nothing new to apply or to report.
    pub is_retry: bool,
    pub trigger: Option<Trigger>,
}

pub struct Ended {
    pub finished: Finished,
    /// True if the catalog or the report did not get through.
    pub server_was_away: bool,
    state: StateDir,
}

impl Ended {
    /// Restarts the unit that this process runs in, if the catalog asked for that. Gives whether it
    /// did.
    pub fn restart_if_owed(self) -> Result<bool> {
        let Some(restart) = self.finished.own_restart else { return Ok(false) };
        restart.request(&self.state).map_err(|error| Failure::new(error.to_string()))?;
        Ok(true)
    }
}

impl Session<'_> {
    /// Makes one run. An error means that no run began.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Ended> {
        let (settings, started) = (self.settings, Instant::now());
        refuse_if_disabled(settings).inspect_err(|_| drop(tell_whether_disabled(settings)))?;
        let state = StateDir::lock(&settings.state_dir)?;
        let began = engine::new_report(settings.run.noop);
        let mut link = ServerLink::open(settings, self.stop.clone())?;

        let fresh = self.fresh_catalog(&mut link);
        let until_catalog = started.elapsed();
        let cause = fresh.as_ref().err().map(|failure| failure.cause);
        let away = cause == Some(Cause::Away);
        let mut apply = |catalog: &Catalog| {
            // Each file would otherwise wait for the server in vain.
            let content: &dyn ContentSource = if away { &NoContent } else { &link };
            let mut options = settings.run.options(self.stop.clone());
            if cause.is_none() && !options.noop {
                options.coordination = link.coordination(catalog);
            }
            let mut finished = engine::apply(catalog, content, &state, &options, observer);
            finished.report.trial = is_trial(settings, catalog);
            Settled::note(settings, catalog, &options, &mut finished.report);
            finished
        };
        let mut finished = match fresh {
            Ok(catalog) => apply(&catalog),
            Err(failure) if away && self.is_retry => return Err(failure),
            Err(failure) => match cached_catalog(settings, &link, failure) {
                Ok((catalog, why)) => {
                    let mut finished = apply(&catalog);
                    finished.report.cached_catalog = Some(why);
                    finished.report.catalog_refused = !away;
                    finished
                }
                Err(failure) => {
                    let (environment, revision) =
                        failure.served.map(|it| (it.environment, it.revision)).unzip();
                    let report = Report {
                        errors: failure.diagnostics,
                        environment,
                        revision,
                        ..began.clone()
                    };
                    Finished { report, own_restart: None, groups: Vec::new() }
                }
            },
        };
        let report = &mut finished.report;
        (report.started, report.trigger) = (began.started, self.trigger);
        report.duration_ms = engine::milliseconds(started.elapsed());
        let timings = report.timings.get_or_insert_default();
        timings.facts_ms = engine::milliseconds(link.gathering.get());
        timings.catalog_ms =
            engine::milliseconds(until_catalog.saturating_sub(link.gathering.get()));
        report.warnings.splice(0..0, self.warnings);
        report.conclude();
        if let Err(failure) = LastRun::from(&*report).write(&settings.state_dir) {
            report.warnings.push(failure.summary());
        }
        let server_was_away = hand_over(report, settings, &link, cause);
        Ok(Ended { finished, server_was_away, state })
    }

    fn fresh_catalog(&mut self, link: &mut ServerLink) -> Result<Catalog> {
        let mut of_facts = Vec::new();
        let fetched = link.catalog(&mut of_facts);
        self.warnings.append(&mut of_facts);
        if let (Ok(fetched), Some(asked)) = (&fetched, &self.settings.environment)
            && fetched.catalog.environment != *asked
        {
            let given = &fetched.catalog.environment;
            self.warnings.push(format!("the server does not let this node choose the environment {asked}, so it runs in {given}"));
        }
        let cache = Cache::of(&self.settings.state_dir);
        let (settings, noop) = (self.settings, self.settings.run.noop);
        let mut warn = |doing: &str, result: Result<()>| {
            let warning = result.err().map(|failure| format!("{doing}: {}", failure.summary()));
            self.warnings.extend(warning);
        };
        match fetched.as_ref().map_err(|failure| failure.cause) {
            Err(Cause::Away) => {}
            // A revoked node drops its cached catalog, or the next outage would let it apply that
            // again.
            Err(Cause::Refused(Code::CertificateRevoked)) if !noop => {
                warn("the cached catalog stays", cache.forget());
            }
            Err(Cause::Refused(Code::CertificateRevoked)) => {}
            answered => {
                if let (Ok(fetched), false) = (answered, noop)
                    && !is_trial(settings, &fetched.catalog)
                {
                    warn("the catalog is not cached", cache.keep(fetched.text.as_bytes()));
                }
                match link.renew_if_due() {
                    Ok(news) => self.warnings.extend(news),
                    Err(failure) => warn("the certificate is not renewed", Err(failure)),
                }
            }
        }
        fetched.map(|fetched| fetched.catalog)
    }
}

/// Whether this run tries out another environment. Its catalog is then not cached, or the daemon
/// would go on with it at the next outage.
fn is_trial(settings: &Settings, catalog: &Catalog) -> bool {
    let asked = Some(catalog.environment.as_str());
    settings.is_one_off
        && settings.environment.as_deref() == asked
        && Cache::of(&settings.state_dir).load(&catalog.node, asked).is_err()
}

/// The cached catalog, with the reason for using it.
fn cached_catalog(
    settings: &Settings,
    link: &ServerLink,
    failure: Failure,
) -> Result<(Catalog, String)> {
    if !settings.cached_catalog.allows(failure.cause) {
        return Err(failure);
    }
    let cache = Cache::of(&settings.state_dir);
    match cache.load(&link.identity.name, settings.environment.as_deref()) {
        Ok(catalog) => Ok((catalog, failure.summary())),
        Err(unusable) => Err(failure.amend(|error| {
            error.note(format!("the cached catalog cannot stand in: {}", unusable.summary()))
        })),
    }
}

/// Delivers or spools the report, and says whether the server was away.
fn hand_over(
    report: &mut Report,
    settings: &Settings,
    link: &ServerLink,
    cause: Option<Cause>,
) -> bool {
    let spool = Spool::of(&settings.state_dir);
    let undelivered = match cause {
        Some(Cause::Refused(Code::CertificateRevoked)) => return false,
        Some(Cause::Away) => Cause::Away,
        _ => match spool.deliver(report, &link.client) {
            Ok(mut dropped) => {
                report.warnings.append(&mut dropped);
                return false;
            }
            Err(failure) => {
                report
                    .warnings
                    .push(format!("the report is kept for later: {}", failure.summary()));
                failure.cause
            }
        },
    };
    if let Err(failure) = spool.keep(report) {
        report.warnings.push(format!("the report is lost: {}", failure.summary()));
    }
    undelivered == Cause::Away
}

/// Lets the server show that this agent is disabled, and why. A host that is not enrolled has no
/// server.
pub fn tell_whether_disabled(settings: &Settings) -> Result<()> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);
    if NodeIdentity::load(&settings.state_dir)?.is_none() {
        return Ok(());
    }
    let brief = Settings { request_timeout: PATIENCE, ..settings.clone() };
    ServerLink::open(&brief, Arc::default())?
        .tell_disabled(Disabled::read(&settings.state_dir)?.as_ref())
}

/// A note that cannot be read still disables.
fn refuse_if_disabled(settings: &Settings) -> Result<()> {
    let dir = &settings.state_dir;
    let why = match Disabled::read(dir) {
        Ok(None) => return Ok(()),
        Ok(Some(disabled)) => disabled.to_string(),
        // Taking the lock says better what is wrong with the directory.
        Err(_) if !dir.join(Disabled::FILE).exists() => return Ok(()),
        Err(failure) => failure.summary(),
    };
    let error = Diagnostic::error(format!("the agent is disabled: {why}"));
    Err(Failure::because(Cause::Disabled, error.hint("`cm-agent --enable` lets it run again")))
}
