//! Watches a change after the member has got healthy on it: closely while it is the first to have
//! it, and now and then while the others take their turns.

use std::time::{Duration, Instant};

use cm_api::{Condition, SlotAction};
use jiff::Timestamp;

use super::health::{self, HealthFailure};
use super::member::GroupMember;
use super::{POLL, probe};
use crate::change::Verdict;
use crate::error::Error;
use crate::redact::Redactor;
use crate::state::journal::{Attempt, Watch};

/// For this long after a change a failure raises an alert, also once its rollout has ended.
const WATCHED_FOR: Duration = Duration::from_secs(3600);

impl GroupMember<'_> {
    /// Returns once the service has been healthy for the whole of `rollout.soak`, in one process. A
    /// probe that fails, or a restart by hand, starts that time again.
    pub fn soak(&self) -> Result<(), HealthFailure> {
        let (soak, health) = (self.membership.rollout.time_to_soak(), self.membership.health);
        let life = || self.host.systemd().unit_life(&self.unit).map_err(HealthFailure::Crashed);
        // If this run is killed, the watch lets the next one see a crash.
        let watch = self.attempt().and_then(|attempt| self.watch_of(attempt));
        self.change_journal(|now| now.watch = watch.map(|it| Watch { attempt: None, ..it }));
        let (began, mut well_since, mut last) = (Instant::now(), Instant::now(), life()?);
        while well_since.elapsed() < soak {
            if !self.host.context.pause(POLL) {
                return Err(HealthFailure::Interrupted);
            }
            let (probed, now) = (probe(health), life()?);
            let status = self
                .host
                .systemd()
                .fresh_unit_status(&self.unit)
                .map_err(HealthFailure::Crashed)?;
            if status.is_stopped() || status.is_between_restarts() || now.restarts > last.restarts {
                let seconds = began.elapsed().as_secs();
                let what = format!("it stopped running {seconds} s after it got healthy");
                return Err(HealthFailure::Crashed(
                    self.host.systemd().unit_failure(&status, &what),
                ));
            }
            if probed.is_err() || now.invocation != last.invocation {
                (well_since, last) = (Instant::now(), now);
                if began.elapsed() >= health.time_to_recover() {
                    let error = probed.err().unwrap_or_else(|| Error::new("it was restarted"));
                    let what = format!("it has not stayed healthy for {} s", soak.as_secs());
                    return Err(HealthFailure::TimedOut(error.context(what)));
                }
            }
        }
        Ok(())
    }

    /// Rolls back if the service has crashed since a run ended in the middle of its soak.
    pub fn review_broken_soak(&mut self) -> Option<Verdict> {
        let mut watch = self.journal.borrow().now.watch.clone()?;
        let is_same_change = watch.digest == self.digest() && self.attempt()?.slot == watch.slot;
        let cause = self.crash(&mut watch)?;
        if !is_same_change || self.host.systemd().is_going_down() {
            return None;
        }
        Some(self.roll_back(cause, self.condition() == Condition::Healthy))
    }

    /// What to remember of an attempt that went well.
    pub fn watch_of(&self, attempt: Attempt) -> Option<Watch> {
        let (catalog, life) =
            (self.host.context.catalog(), self.host.systemd().unit_life(&self.unit).ok()?);
        Some(Watch {
            slot: attempt.slot,
            digest: self.digest(),
            revision: catalog.revision.clone(),
            since: Timestamp::now(),
            boot: life.boot,
            restarts: life.restarts,
            attempt: Some(attempt),
        })
    }

    /// Checks whether the service has failed since its last change. While that rollout is under
    /// way, the member then rolls back and halts it. After that, the server raises an alert.
    pub fn review_watch(&mut self) -> Option<Verdict> {
        let mut watch = self.journal.borrow().now.watch.clone()?;
        // Only the server knows whether the rollout has ended, so the watch waits for it.
        let answer = self.server.as_mut()?.tell(SlotAction::Report, None).ok()?;
        let is_under_way = answer.under_way_since.is_some_and(|first| first <= watch.slot);
        // A rollback under another catalog would halt that one, which may be the fix.
        let attempt = watch.attempt.take();
        let can_roll_back = attempt.is_some() && is_under_way && watch.digest == self.digest();
        let rollback = if can_roll_back { attempt } else { None };
        match (self.relapse(&mut watch), rollback) {
            (Some(cause), Some(attempt)) => {
                self.change_journal(|now| (now.attempt, now.watch) = (Some(attempt), None));
                // The member has no slot, and another may have gone down, relying on this one's
                // health.
                let is_up = self.condition() == Condition::Healthy;
                return Some(self.roll_back(cause.context("it failed after its change"), is_up));
            }
            (Some(cause), None) => {
                let reason = Redactor::new(self.host.context.catalog())
                    .message(self.resource, &cause.to_string());
                self.warn(format!("it failed after its change to {}: {reason}", watch.revision));
                if self.server.as_mut()?.tell_of_relapse(watch.slot, reason).is_ok() {
                    self.change_journal(|now| now.watch = None);
                }
            }
            (None, attempt) => {
                let age = Timestamp::now().duration_since(watch.since).unsigned_abs();
                let watch = if is_under_way || age < WATCHED_FOR {
                    Some(Watch { attempt, ..watch })
                } else {
                    None
                };
                if watch != self.journal.borrow().now.watch {
                    self.change_journal(|now| now.watch = watch);
                }
            }
        }
        None
    }

    /// Whether systemd shows a crash since the change. It takes no probe and no request.
    pub fn has_crashed(&self) -> bool {
        let watch = self.journal.borrow().now.watch.clone();
        watch.is_some_and(|mut watch| self.crash(&mut watch).is_some())
    }

    fn relapse(&self, watch: &mut Watch) -> Option<Error> {
        let health = self.membership.health;
        let failure = self.crash(watch).or_else(|| {
            // A service that was stopped was stopped on purpose. An unhealthy one gets time, since
            // a cluster is unhealthy for a moment when another member restarts.
            if self.condition() != Condition::Unhealthy {
                return None;
            }
            match health::await_health(self.host, &self.unit, health, health.time_to_recover()) {
                Err(HealthFailure::Crashed(error) | HealthFailure::TimedOut(error)) => Some(error),
                Ok(()) | Err(HealthFailure::Interrupted) => None,
            }
        })?;
        if self.host.systemd().is_going_down() { None } else { Some(failure) }
    }

    /// The service's crash since the change, if it has had one. A reboot resets the count of
    /// restarts, and is no crash.
    fn crash(&self, watch: &mut Watch) -> Option<Error> {
        let life = self.host.systemd().unit_life(&self.unit).ok()?;
        let status = self.host.systemd().fresh_unit_status(&self.unit).ok()?;
        if life.boot != watch.boot || life.restarts < watch.restarts {
            (watch.boot, watch.restarts) = (life.boot, life.restarts);
        }
        let has_crashed = status.active == "failed"
            || status.is_between_restarts()
            || life.restarts > watch.restarts;
        if has_crashed {
            Some(self.host.systemd().unit_failure(&status, "it did not keep running"))
        } else {
            None
        }
    }
}
