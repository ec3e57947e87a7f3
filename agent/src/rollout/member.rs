//! One service of a rollout group, through one run: its slot, and the change made under it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use cm_api::{Condition, Ruling, SlotAction, SlotAnswer};
use cm_catalog::types::{Attributes, Kind, Service, ServiceEnsure};
use cm_catalog::{Membership, Resource};

use super::health::{self, HealthFailure};
use super::{GateDecision, GroupStatus, Lease, POLL, SlotClient, WaitLimit, condition};
use crate::change::{Applied, Verdict};
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::options::{Coordination, Options};
use crate::state::journal::{Attempt, Entries, Journal, Phase};

pub(super) struct GroupMember<'a> {
    pub host: &'a Reader<'a>,
    pub membership: Membership<'a>,
    pub resource: &'a Resource,
    pub unit: String,
    pub journal: Rc<RefCell<Journal>>,
    pub server: Option<SlotClient>,
    pub lease: Option<Lease>,
    /// Why the member gets no slot. A run waits for a slot only once.
    pub refusal: Option<String>,
    service: &'a Service,
    pub is_in_run: bool,
    /// True if the server's last grant said that another member has soaked the change.
    is_cleared: bool,
    has_soaked: bool,
    guarded: OnceCell<BTreeSet<usize>>,
    upstream: OnceCell<BTreeSet<String>>,
    /// True while other members may still need this node's health report.
    is_needed: bool,
}

impl<'a> GroupMember<'a> {
    pub fn new(
        host: &'a Reader<'a>,
        options: &Options,
        it: Membership<'a>,
    ) -> Result<Option<Self>> {
        let resource = &host.context.catalog().resources[it.service];
        let Attributes::Service(service) = &resource.attributes else { return Ok(None) };
        let (unit, mut warnings) = (Service::unit_name(&resource.title), Vec::new());
        let journal = Journal::load(host.context.state_dir(), &unit, &mut warnings)?;
        warnings.into_iter().for_each(|warning| host.messages.warn(warning));
        let server = match &options.coordination {
            Coordination::Server(client) => {
                Some(SlotClient::new(client.clone(), host.context.catalog(), it))
            }
            Coordination::Unreachable | Coordination::Alone => None,
        };
        Ok(Some(Self {
            host,
            membership: it,
            resource,
            unit,
            journal: Rc::new(journal.into()),
            server,
            lease: None,
            refusal: None,
            service,
            is_in_run: host.context.enforces(resource),
            is_cleared: false,
            has_soaked: false,
            guarded: OnceCell::new(),
            upstream: OnceCell::new(),
            is_needed: false,
        }))
    }

    pub fn index(&self) -> usize {
        self.membership.service
    }

    /// Whether a change to `resource` needs this member's slot. A member that is declared stopped
    /// needs none.
    pub fn guards(&self, resource: usize) -> bool {
        self.service.ensure != Some(ServiceEnsure::Stopped) && self.guarded().contains(&resource)
    }

    fn guarded(&self) -> &BTreeSet<usize> {
        self.guarded
            .get_or_init(|| self.host.context.catalog().disrupters(self.index(), self.upstream()))
    }

    /// The managed units whose restarts systemd passes on to the member. If systemd cannot say, all
    /// of them count.
    pub fn upstream(&self) -> &BTreeSet<String> {
        self.upstream.get_or_init(|| {
            let upstream = self.host.systemd().units_upstream(&self.unit).ok();
            let resources = self.host.context.catalog().resources.iter();
            resources
                .filter(|it| matches!(it.kind(), Kind::Service | Kind::Unit))
                .map(|it| Service::unit_name(&it.title))
                .filter(|unit| upstream.as_ref().is_none_or(|units| units.contains(unit)))
                .collect()
        })
    }

    pub fn is_running(&self) -> bool {
        health::counts_as_running(self.host, &self.unit)
    }

    pub fn condition(&self) -> Condition {
        condition(self.membership.health, self.is_running())
    }

    pub fn can_start_as_it_is(&self) -> bool {
        self.journal.borrow().now.has_been_healthy && !self.is_running()
    }

    pub fn attempt(&self) -> Option<Attempt> {
        self.journal.borrow().now.attempt.clone()
    }

    pub fn admit(&mut self) -> GateDecision {
        let is_running = self.is_running();
        let pending = |why| GateDecision::Held(Verdict::Applied(Applied::Pending(why)));
        if !self.is_in_run && is_running {
            return pending(format!(
                "it would restart {}, which this run leaves alone",
                self.resource
            ));
        }
        if self.refusal.is_none() && self.lease.as_ref().is_some_and(|it| it.covers(is_running)) {
            return GateDecision::Free;
        }
        let earlier = self.refusal.clone().map(|why| Err(Denial::Wait(why)));
        let why = match earlier.unwrap_or_else(|| self.take_slot()) {
            Ok(()) => return GateDecision::Granted,
            Err(Denial::Wait(why)) => why,
            Err(Denial::OwnFailure(why)) => {
                self.refusal = Some("the rollout is halted".into());
                return GateDecision::Held(Verdict::Failed(Error::new(why)));
            }
        };
        let group = self.membership.rollout.group_name();
        pending(format!("it waits for a slot in {group}: {}", self.refusal.insert(why)))
    }

    fn take_slot(&mut self) -> Result<(), Denial> {
        let mut limit = WaitLimit::new(self.membership.rollout.time_to_queue());
        loop {
            let (asked, is_running) = (Instant::now(), self.is_running());
            let slot = self.lease.as_ref().map(|lease| lease.slot);
            let told = self.report_failure();
            let Some(server) = &mut self.server else {
                return Err(Denial::Wait("none is granted on a cached catalog".into()));
            };
            let action = |ailing| SlotAction::Take { ailing, slot };
            let (why, is_busy) = match told.and_then(|()| server.ask(is_running, action)) {
                Ok(SlotAnswer { ruling: Ruling::Granted { slot }, cleared, .. }) => {
                    self.is_cleared = cleared;
                    let lease = Lease::new(server.clone(), slot, asked, is_running);
                    if self.lease.insert(lease).covers(is_running) {
                        return Ok(());
                    }
                    ("the probes and the server's answer took too long".into(), false)
                }
                Ok(SlotAnswer { ruling: Ruling::Wait { reason }, busy, .. }) => (reason, busy),
                Ok(SlotAnswer { ruling, .. }) => return Err(self.denial(ruling)),
                Err(error @ cm_client::Error::Unreachable { .. }) => (error.to_string(), false),
                Err(error) => return Err(Denial::Wait(error.to_string())),
            };
            if !limit.lasts(is_busy) || !self.host.context.pause(POLL) {
                return Err(Denial::Wait(why));
            }
        }
    }

    fn denial(&self, ruling: Ruling) -> Denial {
        match ruling {
            Ruling::Halted { reason, node } if node == self.host.context.catalog().node => {
                Denial::OwnFailure(format!("{reason}; deploy a fix, or run `cm rollout resume`"))
            }
            Ruling::Halted { reason, .. } | Ruling::Paused { reason } => Denial::Wait(reason),
            _ => Denial::Wait("a later revision has been deployed".into()),
        }
    }

    /// Notes in the journal that `resource` is about to change. A member that is down has no
    /// working state to roll back to, so no attempt is begun for it.
    pub fn begin(&self, resource: usize, disrupts: bool) -> Result<Rc<RefCell<Journal>>> {
        let slot = self.lease.as_ref().map(|lease| lease.slot);
        let mut journal = self.journal.borrow_mut();
        // What happens from here on can no longer be blamed on the last change.
        if (disrupts || resource == self.index()) && journal.now.watch.take().is_some() {
            journal.save()?;
        }
        if let Some(slot) = slot
            && journal.now.attempt.is_none()
            && self.is_running()
        {
            let (resources, files) = (BTreeSet::new(), Vec::new());
            journal.now.attempt = Some(Attempt { slot, phase: Phase::Changing, resources, files });
        }
        let is_own = resource == self.index();
        if let Some(attempt) = &mut journal.now.attempt
            && matches!(attempt.phase, Phase::Changing | Phase::Restarted)
            && (disrupts || is_own)
        {
            let declared = &self.host.context.catalog().resources[resource];
            attempt.slot = slot.unwrap_or(attempt.slot);
            attempt.resources.insert(declared.to_string());
            if declared.kind() == Kind::Service {
                attempt.phase = Phase::Restarted;
            }
            journal.save()?;
        }
        Ok(self.journal.clone())
    }

    /// Revises the verdict on the service's turn by its health, and rolls back if the change
    /// failed.
    pub fn review(&mut self, verdict: Verdict) -> Verdict {
        let wants_it_down = self.service.ensure == Some(ServiceEnsure::Stopped);
        match (self.attempt().map(|it| it.phase), verdict) {
            (Some(Phase::Restarted), Verdict::Failed(error)) if !wants_it_down => self.fail(error),
            (Some(Phase::Restarted), verdict) if !wants_it_down => match self.verify() {
                Err(verdict) => verdict,
                Ok(()) => {
                    self.conclude(Condition::Healthy);
                    if matches!(verdict, Verdict::InSync) {
                        verdict
                    } else {
                        Verdict::Applied(Applied::Done)
                    }
                }
            },
            (Some(_), verdict @ Verdict::Failed(_)) => verdict,
            (_, verdict) => {
                let (verdict, condition) =
                    health::judge(self.host, &self.unit, self.service, verdict);
                self.conclude(condition);
                verdict
            }
        }
    }

    /// Waits until the service is healthy on its new files, and if it is the first to have them,
    /// until it has stayed so. Otherwise it rolls back.
    fn verify(&mut self) -> Result<(), Verdict> {
        let (health, is_first) = (self.membership.health, !self.is_cleared);
        let well = health::await_health(self.host, &self.unit, health, health.time_to_recover());
        match well.and_then(|()| if is_first { self.soak() } else { Ok(()) }) {
            Ok(()) => {
                self.has_soaked = is_first;
                Ok(())
            }
            Err(HealthFailure::Crashed(error) | HealthFailure::TimedOut(error)) => {
                Err(self.fail(error))
            }
            Err(HealthFailure::Interrupted) => Err(self.interrupted()),
        }
    }

    /// Ends the attempt, gives the slot back, and tells the server how the member is.
    fn conclude(&mut self, condition: Condition) {
        let ended = self.attempt().filter(|it| !matches!(it.phase, Phase::Failed(_)));
        let (slot, is_healthy) =
            (ended.as_ref().map(|it| it.slot), condition == Condition::Healthy);
        if slot.is_some() || is_healthy && !self.journal.borrow().now.has_been_healthy {
            let went_well = ended.filter(|it| is_healthy && it.phase == Phase::Restarted);
            let watch = went_well.and_then(|attempt| self.watch_of(attempt));
            self.change_journal(|now| {
                now.has_been_healthy |= is_healthy;
                if slot.is_some() {
                    (now.attempt, now.watch) = (None, watch);
                }
            });
        }
        self.release(slot, Some(condition));
    }

    fn release(&mut self, earlier_slot: Option<u64>, condition: Option<Condition>) {
        let unreturned = self.journal.borrow().now.unreturned_slot;
        let slot = self.lease.take().map(|lease| lease.slot).or(earlier_slot).or(unreturned);
        let action = match slot {
            Some(slot) => SlotAction::Release { slot, failure: None },
            // A report would take the member out of the queue for a slot.
            None if self.refusal.is_some() => return,
            None => SlotAction::Report,
        };
        let mut kept = slot;
        if let Some(server) = &mut self.server {
            match server.conclude(action, condition, self.has_soaked) {
                Ok(answer) => (self.is_needed, kept) = (self.is_needed_by(&answer), None),
                Err(error) => self.warn(format!("the server has not heard how it is: {error}")),
            }
        }
        if kept != unreturned {
            self.change_journal(|now| now.unreturned_slot = kept);
        }
    }

    /// A journal that cannot be saved is no reason to leave a service as it is.
    pub fn change_journal(&self, change: impl FnOnce(&mut Entries)) {
        let mut journal = self.journal.borrow_mut();
        change(&mut journal.now);
        journal.save().unwrap_or_else(|error| self.host.messages.warn(error.to_string()));
    }

    /// Ends an attempt of this run that the service's turn did not end: that turn never came, or
    /// something restarted it afterwards. Files that a killed run left go back without a slot, as
    /// that restarts nothing.
    pub fn close(&mut self, settled: &[bool]) -> Option<Verdict> {
        let phase = self.attempt().map(|attempt| attempt.phase);
        if self.lease.is_none() && phase != Some(Phase::Changing) {
            return None;
        }
        match phase {
            Some(Phase::Restarted) => match self.verify() {
                Err(verdict) => return Some(verdict),
                Ok(()) if settled[self.index()] => self.conclude(Condition::Healthy),
                Ok(()) => self.release(None, Some(Condition::Healthy)),
            },
            Some(Phase::Changing) if !settled[self.index()] => match self.restore() {
                Ok(()) => {
                    self.warn(
                        "it was not restarted, so its files are put back as they were".into(),
                    );
                    self.conclude(self.condition());
                }
                Err(error) => {
                    self.release(None, None);
                    return Some(Verdict::Failed(error.context("its files cannot be put back")));
                }
            },
            _ => self.conclude(self.condition()),
        }
        None
    }

    /// Keeps reporting health while other members need that. If the service fails meanwhile, it
    /// rolls back and gives a verdict.
    pub fn stay(&mut self) -> Option<Verdict> {
        let mut limit = WaitLimit::new(self.membership.rollout.time_to_queue());
        while self.is_needed && self.refusal.is_none() && !self.host.context.is_stopping() {
            let is_running = self.is_running();
            let (health, answer) = self.server.as_mut()?.report_health(is_running).ok()?;
            if health != Condition::Healthy && self.journal.borrow().now.watch.is_some()
                || self.has_crashed()
            {
                let verdict = self.review_watch();
                if verdict.is_some() {
                    return verdict;
                }
            }
            self.is_needed = self.is_needed_by(&answer)
                && limit.lasts(answer.busy)
                && self.host.context.pause(POLL);
        }
        None
    }

    /// A holder asks for proof again if its change is slow, and the next member comes a moment after
    /// the last has given its slot back.
    fn is_needed_by(&self, answer: &SlotAnswer) -> bool {
        let is_watched =
            self.journal.borrow().now.watch.as_ref().is_some_and(|it| it.attempt.is_some());
        let relies_on_reports = self.server.as_ref().is_some_and(SlotClient::relies_on_reports);
        answer.proof_wanted
            || answer.busy && relies_on_reports
            || is_watched && (answer.busy || answer.queued)
    }

    pub fn leave(self) -> Option<GroupStatus> {
        let watched_restarts = self.journal.borrow().now.watch.as_ref().map(|it| it.restarts);
        let is_waiting = self.refusal.is_some();
        Some(GroupStatus { server: self.server?, unit: self.unit, is_waiting, watched_restarts })
    }

    pub fn warn(&self, text: String) {
        self.host.messages.warn(format!("{}: {text}", self.resource));
    }
}

enum Denial {
    Wait(String),
    /// The rollout is halted because of this node, whose runs go on failing so that it shows.
    OwnFailure(String),
}
