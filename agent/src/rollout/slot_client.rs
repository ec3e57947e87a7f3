//! What a member says to the server about one group.
//!
//! Invariant: probes are sent with a stamp that had arrived before they began.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cm_api::{Condition, Relapse, SlotAction, SlotAnswer, SlotRequest, Stamp};
use cm_catalog::types::{Health, Members, Rollout};
use cm_catalog::{Catalog, Membership, NodeName};
use cm_client::{Client, Result};

use super::{condition, probe};

/// The pause between two requests of a run that waits.
pub const POLL: Duration = Duration::from_millis(500);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);
const LISTEN_TIMEOUT: Duration = Duration::from_secs(30);
/// A member counts as ailing after this long, which is longer than a cluster is unhealthy while it
/// elects a leader.
const AILING_AFTER: Duration = Duration::from_secs(8);
/// How long a run stays while nobody has a turn. It outlasts [`AILING_AFTER`].
const STANDSTILL: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct SlotClient {
    client: Arc<Client>,
    health: Health,
    rollout: Rollout,
    node: NodeName,
    environment: String,
    revision: String,
    stamp: Option<(Stamp, Instant)>,
    unhealthy_since: Option<Instant>,
}

impl SlotClient {
    pub fn new(client: Arc<Client>, catalog: &Catalog, it: Membership) -> Self {
        Self {
            client,
            health: it.health.clone(),
            rollout: it.rollout.clone(),
            node: catalog.node.clone(),
            environment: catalog.environment.clone(),
            revision: catalog.revision.clone(),
            stamp: None,
            unhealthy_since: None,
        }
    }

    /// Whether members depend on each other's health reports, as they cannot probe each other.
    pub fn relies_on_reports(&self) -> bool {
        let members = self.rollout.members.as_ref().map_or(1, |it| it.count());
        self.others().count() + 1 < members
    }

    /// Sends an action that needs no proof.
    pub fn tell(&mut self, action: SlotAction, health: Option<Condition>) -> Result<SlotAnswer> {
        self.send(&SlotRequest { health, ..self.request(action) })
    }

    /// Sends a run's last action, and says whether the member has `soaked` its change.
    pub fn conclude(
        &mut self,
        action: SlotAction,
        health: Option<Condition>,
        soaked: bool,
    ) -> Result<SlotAnswer> {
        self.send(&SlotRequest { health, soaked: Some(soaked), ..self.request(action) })
    }

    pub fn tell_of_relapse(&mut self, slot: u64, reason: String) -> Result<SlotAnswer> {
        let relapse = Some(Relapse { slot, reason });
        self.send(&SlotRequest { relapse, ..self.request(SlotAction::Report) })
    }

    /// Probes this member, and reports its health for the members that wait for proof.
    pub fn report_health(&mut self, is_running: bool) -> Result<(Condition, SlotAnswer)> {
        let stamp = Some(self.recent_stamp()?);
        let health = condition(&self.health, is_running);
        let request =
            SlotRequest { stamp, health: Some(health), ..self.request(SlotAction::Report) };
        self.send(&request).map(|answer| (health, answer))
    }

    /// Probes this member and the others, and sends the action with the results. `action` is told
    /// whether this member is ailing.
    pub fn ask(
        &mut self,
        is_running: bool,
        action: impl Fn(bool) -> SlotAction,
    ) -> Result<SlotAnswer> {
        let stamp = Some(self.recent_stamp()?);
        let (health, seen) = std::thread::scope(|scope| {
            let probes = self.others().filter(|_| is_running).map(|(name, health)| {
                let passes = || probe(health).is_ok();
                (name.clone(), std::thread::Builder::new().spawn_scoped(scope, passes))
            });
            let probes: Vec<_> = probes.collect();
            let own = condition(&self.health, is_running);
            let seen = probes.into_iter().map(|(name, thread)| {
                (name, thread.is_ok_and(|thread| thread.join().unwrap_or(false)))
            });
            (own, seen.collect())
        });
        let since = self.unhealthy_since.unwrap_or_else(Instant::now);
        self.unhealthy_since = if health == Condition::Unhealthy { Some(since) } else { None };
        let request = self.request(action(since.elapsed() >= AILING_AFTER));
        self.send(&SlotRequest { stamp, health: Some(health), seen, ..request })
    }

    fn others(&self) -> impl Iterator<Item = (&NodeName, &Health)> {
        let probes = self.rollout.probes.as_deref().unwrap_or_default();
        let probes = probes.iter().map(|it| (&it.member, &it.health));
        probes.filter(|(name, _)| !Members::stands_for(name, &self.node))
    }

    fn recent_stamp(&mut self) -> Result<Stamp> {
        match self.stamp {
            Some((stamp, arrived)) if arrived.elapsed() < POLL * 2 => Ok(stamp),
            _ => Ok(self.tell(SlotAction::Report, None)?.stamp),
        }
    }

    fn request(&self, action: SlotAction) -> SlotRequest {
        SlotRequest {
            environment: self.environment.clone(),
            revision: self.revision.clone(),
            members: self.rollout.members.clone().unwrap_or_default(),
            max_unavailable: self.rollout.limit(),
            wish: action,
            stamp: None,
            health: None,
            seen: BTreeMap::new(),
            soaked: Some(false),
            relapse: None,
        }
    }

    fn send(&mut self, request: &SlotRequest) -> Result<SlotAnswer> {
        let path = format!("/v1/rollouts/{}/slot", self.rollout.group_name());
        let timeout =
            if request.wish == SlotAction::Listen { LISTEN_TIMEOUT } else { ANSWER_TIMEOUT };
        let answer: SlotAnswer = self.client.post_within(&path, request, timeout)?;
        self.stamp = Some((answer.stamp, Instant::now()));
        Ok(answer)
    }
}

/// Keeps a run waiting while the group moves, up to a limit.
pub struct WaitLimit {
    limit: Duration,
    began: Instant,
    moved: Instant,
}

impl WaitLimit {
    pub fn new(limit: Duration) -> Self {
        Self { limit, began: Instant::now(), moved: Instant::now() }
    }

    /// Whether to go on waiting. `is_busy` says that another member has its turn.
    pub fn lasts(&mut self, is_busy: bool) -> bool {
        if is_busy {
            self.moved = Instant::now();
        }
        self.began.elapsed() < self.limit && self.moved.elapsed() < STANDSTILL
    }
}
