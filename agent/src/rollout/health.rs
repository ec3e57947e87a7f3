//! Waits for a service to get healthy.

use std::time::{Duration, Instant};

use cm_api::Condition;
use cm_catalog::types::{Health, Service, ServiceEnsure};

use super::{POLL, probe};
use crate::change::{Applied, Verdict};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::types::DEFAULT_START_WAIT;

/// A single passing probe may come from a service that is about to crash.
const PASSES_IN_A_ROW: u32 = 2;

pub(super) enum HealthFailure {
    Crashed(Error),
    /// The service did not get healthy in time. The error is that of the last probe.
    TimedOut(Error),
    Interrupted,
}

pub(super) const INTERRUPTED: &str = "the run was stopped before it got healthy";

/// If systemd cannot say, a run takes the unit as running, so that a change to it needs a slot and
/// proof of health.
pub(super) fn counts_as_running(host: &Reader, unit: &str) -> bool {
    host.systemd().is_running(unit).unwrap_or(true)
}

pub(super) fn await_health(
    host: &Reader,
    unit: &str,
    health: &Health,
    limit: Duration,
) -> Result<(), HealthFailure> {
    let (began, mut passes) = (Instant::now(), 0);
    loop {
        let outcome = match host.systemd().fresh_unit_status(unit) {
            Ok(status) if status.is_stopped() || status.is_between_restarts() => {
                return Err(HealthFailure::Crashed(
                    host.systemd().unit_failure(&status, "it did not keep running"),
                ));
            }
            Ok(status) if status.is_active() && status.job.is_empty() => probe(health),
            Ok(_) => Err(Error::new(format!("it is still starting: see `journalctl -u {unit}`"))),
            Err(error) => Err(error),
        };
        passes = if outcome.is_ok() { passes + 1 } else { 0 };
        match outcome {
            Ok(()) if passes == PASSES_IN_A_ROW => return Ok(()),
            Err(error) if began.elapsed() >= limit => {
                let waited = format!("it is not healthy after {} s", limit.as_secs());
                return Err(HealthFailure::TimedOut(error.context(waited)));
            }
            _ if !host.context.pause(POLL) => return Err(HealthFailure::Interrupted),
            _ => {}
        }
    }
}

/// Checks the health of a service that has had its turn, and has nothing to roll back to.
pub(super) fn judge(
    host: &Reader,
    unit: &str,
    service: &Service,
    verdict: Verdict,
) -> (Verdict, Condition) {
    let Some(health) = &service.health else { return (verdict, Condition::Unknown) };
    let is_running = counts_as_running(host, unit);
    let should_run = is_running || service.ensure == Some(ServiceEnsure::Running);
    let condition = if is_running { Condition::Unhealthy } else { Condition::Stopped };
    match verdict {
        Verdict::Applied(Applied::Done) if should_run => {
            // A member that starts may be waiting for its quorum.
            let limit = match service.rollout {
                Some(_) => service.start_wait.map_or(DEFAULT_START_WAIT, Duration::from),
                None => health.time_to_recover(),
            };
            let pending = |why| Verdict::Applied(Applied::Pending(why));
            match await_health(host, unit, health, limit) {
                Ok(()) => (verdict, Condition::Healthy),
                Err(HealthFailure::Interrupted) => {
                    (pending(INTERRUPTED.into()), Condition::Unknown)
                }
                Err(HealthFailure::TimedOut(error)) if service.rollout.is_some() => {
                    (pending(error.to_string()), condition)
                }
                Err(HealthFailure::TimedOut(error)) => (Verdict::Failed(error), condition),
                Err(HealthFailure::Crashed(error)) => (Verdict::Failed(error), Condition::Stopped),
            }
        }
        _ if is_running => match probe(health) {
            Ok(()) => (verdict, Condition::Healthy),
            Err(error) => {
                host.messages.warn_of_resource(format!("it runs, but is not healthy: {error}"));
                (verdict, condition)
            }
        },
        _ => (verdict, condition),
    }
}
