//! Returns a member that did not get healthy to its previous files, and halts the rollout.

use std::time::{Duration, Instant};

use cm_api::{Condition, RolloutFailure, SlotAction};
use cm_catalog::types::{Kind, Service};
use cm_catalog::{Digest, ResourceRef};

use super::health::{HealthFailure, INTERRUPTED, await_health};
use super::member::GroupMember;
use super::{POLL, condition};
use crate::change::{Applied, Verdict};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::host::Writer;
use crate::host::systemd::Job;
use crate::redact::Redactor;
use crate::state::journal::Phase;

/// How long a run keeps its slot and tries to tell the server, so that the next member does not try
/// the change.
const REPORT_LIMIT: Duration = Duration::from_secs(30);

impl GroupMember<'_> {
    /// Finishes a rollback that an earlier run began before it was killed or cut off.
    pub fn recover(&mut self) -> Option<Verdict> {
        // The server is told first, so that no other member is granted a slot from here on.
        if let Err(error) = self.report_failure() {
            self.warn(format!("the server has not heard that its change failed: {error}"));
        }
        let Some(attempt) = self.attempt() else {
            return if self.is_in_run { self.review_watch() } else { None };
        };
        if attempt.phase == Phase::Restarted && self.is_in_run {
            return self.review_broken_soak();
        }
        let Phase::GoingBack(failure) = attempt.phase else { return None };
        let cause = Error::new(failure.reason.clone());
        // The slot is gone, and another member may have gone down since, relying on this one's
        // health.
        let is_up = self.condition() == Condition::Healthy;
        Some(self.finish_rollback(failure, &cause, is_up))
    }

    pub fn digest(&self) -> Digest {
        self.host
            .context
            .catalog()
            .rollout_digest(self.membership.rollout.group_name(), self.upstream())
    }

    /// Rolls back under the member's slot, unless a shutdown is what stopped the service.
    pub fn fail(&mut self, cause: Error) -> Verdict {
        if self.host.systemd().is_going_down() {
            self.interrupted()
        } else {
            self.roll_back(cause, false)
        }
    }

    /// Gives up for this run. The slot is left to expire, and the next run goes on from the
    /// journal.
    pub fn interrupted(&mut self) -> Verdict {
        self.lease = None;
        Verdict::Applied(Applied::Pending(INTERRUPTED.into()))
    }

    /// Rolls back and halts the rollout. A service that `is_up` gets its files back, and is not
    /// restarted.
    pub fn roll_back(&mut self, cause: Error, is_up: bool) -> Verdict {
        let catalog = self.host.context.catalog();
        let failure = RolloutFailure {
            reason: Redactor::new(catalog).message(self.resource, &cause.to_string()),
            revision: catalog.revision.clone(),
            digest: self.digest(),
            upstream: self.upstream().clone(),
        };
        self.enter(Phase::GoingBack(failure.clone()));
        self.finish_rollback(failure, &cause, is_up)
    }

    /// A service that `is_up` is not restarted: its restart stays owed, and waits for a slot.
    fn finish_rollback(
        &mut self,
        mut failure: RolloutFailure,
        cause: &Error,
        is_up: bool,
    ) -> Verdict {
        self.refusal = Some("its last change failed".into());
        let outcome =
            match self.restore().and_then(|()| if is_up { Ok(()) } else { self.restart() }) {
                Ok(()) if is_up => {
                    "it is back on its previous files, and healthy, though not restarted on them"
                        .to_owned()
                }
                Ok(()) => "it is back on its previous files, and healthy".to_owned(),
                Err(error) => format!("going back to its previous files did not mend it: {error}"),
            };
        let outcome = Redactor::new(self.host.context.catalog()).message(self.resource, &outcome);
        failure.reason = format!("{}; {outcome}{}", failure.reason, self.not_rolled_back());
        let error = Error::new(format!("{}; the rollout is halted", failure.reason));
        // A run that is told to stop has not finished the rollback, so the next does it again.
        if !self.host.context.is_stopping() {
            self.enter(Phase::Failed(failure));
        }
        let began = Instant::now();
        while let Err(error) = self.report_failure() {
            if began.elapsed() > REPORT_LIMIT || !self.host.context.pause(POLL) {
                self.warn(format!("the server has not heard that its change failed: {error}"));
                break;
            }
        }
        self.lease = None;
        Verdict::Failed(error.with_output(cause.output().unwrap_or_default()))
    }

    /// Puts the files back. Whatever else reads them is owed a refresh for that.
    pub fn restore(&mut self) -> Result<()> {
        #[expect(clippy::disallowed_methods, reason = "a rollback happens only in a real run")]
        let (Some(attempt), Some(mut writer)) = (self.attempt(), Writer::new(self.host)) else {
            return Ok(());
        };
        let catalog = self.host.context.catalog();
        let graph = Graph::new(catalog);
        for (index, cause) in catalog.resources.iter().map(ToString::to_string).enumerate() {
            if attempt.files.iter().any(|saved| saved.by == cause) {
                for (target, kind) in graph.refreshed_by(index) {
                    self.host.context.owed().add(
                        catalog.resources[target].to_string(),
                        &cause,
                        kind,
                    );
                }
            }
        }
        // A full disk is no reason to stay on files that do not work.
        self.host
            .context
            .owed()
            .save()
            .unwrap_or_else(|error| self.host.messages.warn(error.to_string()));
        writer.put_back(&self.journal.borrow())?;
        // systemd may be about to restart the service by itself.
        writer.finish()
    }

    /// Restarts the other services that the failed change restarted, and then the member.
    fn restart(&mut self) -> Result<()> {
        #[expect(clippy::disallowed_methods, reason = "a rollback happens only in a real run")]
        let (Some(attempt), Some(mut writer)) = (self.attempt(), Writer::new(self.host)) else {
            return Ok(());
        };
        let limit = self.membership.health.time_to_recover();
        let others = self.host.context.catalog().resources.iter().filter(|it| {
            it.kind() == Kind::Service
                && it.title != self.resource.title
                && attempt.resources.contains(&it.to_string())
        });
        for service in others.chain([self.resource]) {
            writer.run_job(Job::Restart, &Service::unit_name(&service.title), limit)?;
            self.host.context.owed().clear(&service.to_string());
        }
        await_health(self.host, &self.unit, self.membership.health, limit).map_err(|failure| {
            match failure {
                HealthFailure::Crashed(error) | HealthFailure::TimedOut(error) => error,
                HealthFailure::Interrupted => Error::new("the run was stopped"),
            }
        })
    }

    fn not_rolled_back(&self) -> String {
        let Some(attempt) = self.attempt() else { return String::new() };
        let stays = |it: &&String| {
            let is_service = ResourceRef::parse(it).is_some_and(|it| it.is(Kind::Service));
            !is_service && !attempt.files.iter().any(|saved| saved.by == **it)
        };
        let names: Vec<&str> = attempt.resources.iter().filter(stays).map(String::as_str).collect();
        match names.join(", ") {
            none if none.is_empty() => none,
            names => format!("; {names} did not go back, as only files and units do"),
        }
    }

    fn enter(&self, phase: Phase) {
        self.change_journal(|now| {
            if let Some(attempt) = &mut now.attempt {
                attempt.phase = phase;
            }
            now.watch = None;
        });
    }

    /// Halts the rollout, if an attempt has failed and the server has not heard of it.
    pub fn report_failure(&mut self) -> cm_client::Result<()> {
        let Some(attempt) = self.attempt() else { return Ok(()) };
        let is_over = matches!(attempt.phase, Phase::Failed(_));
        let (Phase::Failed(failure) | Phase::GoingBack(failure)) = attempt.phase else {
            return Ok(());
        };
        let is_running = self.is_running();
        let Some(server) = &mut self.server else { return Ok(()) };
        let action = SlotAction::Release { slot: attempt.slot, failure: Some(failure) };
        server.tell(action, Some(condition(self.membership.health, is_running)))?;
        if is_over {
            self.change_journal(|now| now.attempt = None);
        }
        Ok(())
    }
}
