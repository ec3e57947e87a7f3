//! A group's slots, and the rule for granting one. Nothing here reads a clock or the store.
//!
//! Invariant: a running member gets a slot only if, with it, at most `max_unavailable` members hold
//! a slot or lack a fresh proof. A proof is fresh if its probe began in the present round, and
//! within [`FRESH_FOR`]. A round ends when a slot is granted, given back or lapses, and when a
//! member begins to wait. So no proof is older than the last restart, or than the question.
//!
//! Invariant: until one member has soaked a change, no two have a slot for it. A slot that has lapsed
//! counts as held until its member says how the change went.

use std::collections::{BTreeMap, BTreeSet};

use cm_api::{
    Condition, FRESH_FOR, RolloutHalt, RolloutPause, Ruling, SLOT_LEASE, SlotAction, SlotAnswer,
    SlotRequest, Stamp,
};
use cm_catalog::NodeName;
use cm_catalog::types::{DEFAULT_SOAK, Members};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::down::{Down, summary};
use super::is_within;
use super::wave::{LONGEST_GAP, Wave};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub round: u64,
    /// The members and the limit, as the latest catalog has them. They are only shown: each request
    /// brings its own.
    pub members: Members,
    pub max_unavailable: u32,
    pub paused: Option<RolloutPause>,
    pub halt: Option<Halt>,
    pub nodes: BTreeMap<NodeName, Member>,
    #[serde(default)]
    wave: Option<Wave>,
    /// The keyed digest of all that is deployed. Data outside the repo changes it without a new
    /// commit.
    #[serde(default)]
    content: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub shown: RolloutHalt,
    /// The keyed digest of the resources that failed.
    pub digest: String,
    /// The other units that the digest covers.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub upstream: BTreeSet<String>,
    /// The latest revision that is known to have the same resources.
    pub reviewed: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The revision at which the member's catalog was last found to name this group.
    pub verified: String,
    /// The member's health as anybody last found it. It is only shown.
    pub found: Option<(Condition, Timestamp)>,
    /// The health that the member last reported of itself with a stamp.
    pub proof: Option<(Condition, Stamp)>,
    /// The member's slot. It stays after it has lapsed, until a run of the member has ended.
    pub slot: Option<Slot>,
    pub waiting: Option<Waiting>,
    /// The slot of the last change whose late failure has raised an alert.
    #[serde(default)]
    pub relapsed: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub number: u64,
    pub since: Timestamp,
    pub renewed: Timestamp,
    pub lapsed: bool,
    /// Whether the member was stopped. Then it needed no permission, and has a slot only so that it
    /// counts as down.
    pub starting: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub since: Timestamp,
    pub asked: Timestamp,
    pub reason: String,
    /// Whether there are members whose health the waiting one cannot probe for itself.
    pub needs_proof: bool,
}

impl Member {
    pub fn held(&self) -> Option<&Slot> {
        self.slot.as_ref().filter(|slot| !slot.lapsed)
    }

    /// Whether the member got a slot while running, and has not reported how its change went.
    fn is_changing(&self) -> bool {
        self.slot.as_ref().is_some_and(|slot| !slot.starting)
    }

    fn counts_as_down(&self) -> bool {
        self.held().is_some() || self.is_changing()
    }
}

impl Group {
    /// `deployed` is the environment's revision.
    pub fn answer(
        &mut self,
        node: &NodeName,
        request: &SlotRequest,
        deployed: &str,
        now: Timestamp,
    ) -> SlotAnswer {
        self.lapse(now);
        self.note(node, request, now);
        let ruling = match request.wish {
            SlotAction::Report | SlotAction::Listen => Ruling::Noted,
            SlotAction::Renew { slot } => match self.member(node).slot.as_mut() {
                Some(held) if held.number == slot && !held.lapsed => {
                    held.renewed = now;
                    if let Some(wave) = &mut self.wave {
                        wave.note_renewal(now);
                    }
                    Ruling::Granted { slot }
                }
                _ => Ruling::Lost,
            },
            SlotAction::Release { slot, ref failure } => {
                if let Some(held) = self.member(node).slot.take_if(|held| held.number == slot) {
                    self.round += 1;
                    self.note_run_ended(node, request, failure.is_none() && !held.starting, now);
                }
                if failure.is_some() {
                    self.distrust_wave();
                }
                Ruling::Noted
            }
            SlotAction::Queue { ailing } => {
                let refusal = self.refusal(node, request, ailing, false, deployed, now);
                refusal
                    .map_or(Ruling::Ready, |it| self.keep_waiting(node, request, it, deployed, now))
            }
            SlotAction::Take { ailing, slot } => {
                let holds = self.member(node).held().is_some_and(|it| Some(it.number) == slot);
                match self.refusal(node, request, ailing, holds, deployed, now) {
                    Some(refusal) => self.keep_waiting(node, request, refusal, deployed, now),
                    None => self.grant(node, request, holds, now),
                }
            }
        };
        SlotAnswer {
            stamp: Stamp { round: self.round, time: now },
            ruling,
            proof_wanted: self.wants_proof_of(node, now),
            busy: self.others(node).any(|(_, it)| it.held().is_some())
                || self.wave.as_ref().is_some_and(|wave| wave.is_soaking(now)),
            queued: self.halt.is_none()
                && self.paused.is_none()
                && self.others(node).any(|(_, it)| {
                    it.waiting.as_ref().is_some_and(|it| is_within(FRESH_FOR / 2, it.asked, now))
                }),
            cleared: self.is_cleared_for(node, request, now),
            under_way_since: self.wave_under_way(now).map(|wave| wave.first_slot),
        }
    }

    pub fn note_content(&mut self, digest: String) {
        if self.content != digest {
            self.content = digest;
            self.distrust_wave();
        }
    }

    fn distrust_wave(&mut self) {
        if let Some(wave) = &mut self.wave {
            wave.distrust();
        }
    }

    /// Forgets the slots that have lapsed, whose members would hold up the others until they ran.
    pub fn forget_lapsed_slots(&mut self, now: Timestamp) {
        self.lapse(now);
        for member in self.nodes.values_mut() {
            member.slot.take_if(|slot| slot.lapsed);
        }
    }

    fn is_cleared_for(&self, node: &NodeName, request: &SlotRequest, now: Timestamp) -> bool {
        let wave = self.wave.as_ref().filter(|wave| wave.covers(node, &request.revision, now));
        wave.is_some_and(|wave| wave.is_cleared(now))
    }

    fn wave_under_way(&self, now: Timestamp) -> Option<&Wave> {
        self.wave.as_ref().filter(|wave| {
            // A member that waits for another change has nothing to do with this one.
            let is_at_it = |(name, it): (&NodeName, &Member)| {
                let changing =
                    it.slot.as_ref().filter(|slot| !slot.starting).map(|slot| slot.renewed);
                let waiting = if wave.is_done_with(name) { None } else { it.waiting.as_ref() };
                let mut heard = changing.into_iter().chain(waiting.map(|it| it.asked));
                heard.any(|at| is_within(LONGEST_GAP, at, now))
            };
            self.nodes.iter().any(is_at_it) || wave.awaits_members(self.members.count(), now)
        })
    }

    /// Notes that a run of `node` has ended, perhaps after it `has_changed` under a slot.
    fn note_run_ended(
        &mut self,
        node: &NodeName,
        request: &SlotRequest,
        has_changed: bool,
        now: Timestamp,
    ) {
        let clears = match request.soaked {
            Some(true) => Some(now),
            None if request.members.count() > 1 => Some(now + DEFAULT_SOAK),
            Some(false) | None => None,
        };
        let is_good = has_changed && request.health == Some(Condition::Healthy);
        if let Some(wave) = &mut self.wave {
            wave.note_run_ended(node, &request.revision, if is_good { clears } else { None });
        }
    }

    pub fn wants_proof_of(&self, node: &NodeName, now: Timestamp) -> bool {
        let mut waiting = self.others(node).filter_map(|(_, it)| it.waiting.as_ref());
        waiting.any(|it| it.needs_proof && is_within(FRESH_FOR / 2, it.asked, now))
    }

    /// Gives whether the node was known.
    pub fn remove(&mut self, node: &NodeName) -> bool {
        let was_known = self.nodes.remove(node).is_some();
        self.round += u64::from(was_known);
        was_known
    }

    pub fn lapse(&mut self, now: Timestamp) {
        for slot in self.nodes.values_mut().filter_map(|it| it.slot.as_mut()) {
            if !slot.lapsed && !is_within(SLOT_LEASE, slot.renewed, now) {
                slot.lapsed = true;
                self.round += 1;
            }
        }
    }

    pub fn member(&mut self, node: &NodeName) -> &mut Member {
        self.nodes.entry(node.clone()).or_default()
    }

    fn others(&self, node: &NodeName) -> impl Iterator<Item = (&NodeName, &Member)> {
        self.nodes.iter().filter(move |(name, _)| *name != node)
    }

    fn note(&mut self, node: &NodeName, request: &SlotRequest, now: Timestamp) {
        for (listed, passed) in &request.seen {
            let condition = if *passed { Condition::Healthy } else { Condition::Unhealthy };
            let seen = self.nodes.iter_mut().filter(|(name, _)| Members::stands_for(listed, name));
            seen.for_each(|(_, member)| member.found = Some((condition, now)));
        }
        let member = self.member(node);
        let Some(condition) = request.health else { return };
        member.found = Some((condition, now));
        match request.stamp {
            Some(stamp) => member.proof = Some((condition, stamp)),
            None => drop(member.proof.take_if(|(proven, _)| *proven != condition)),
        }
        // Only a run that needs no slot reports like this.
        if request.wish == SlotAction::Report && request.stamp.is_none() {
            member.waiting = None;
            let has_changed = member.slot.take_if(|slot| slot.lapsed).is_some();
            self.note_run_ended(node, request, has_changed, now);
        }
    }

    /// Why the node may not change now. A node that `holds` a slot finishes what it has begun, as
    /// long as the others stay healthy.
    fn refusal(
        &self,
        node: &NodeName,
        request: &SlotRequest,
        ailing: bool,
        holds: bool,
        deployed: &str,
        now: Timestamp,
    ) -> Option<Ruling> {
        if !holds && request.revision != deployed {
            return Some(Ruling::Outdated);
        }
        if let Some(Halt { shown, .. }) = &self.halt {
            let reason =
                format!("the rollout is halted, as {} failed: {}", shown.node, shown.reason);
            return Some(Ruling::Halted { reason, node: shown.node.clone() });
        }
        if request.health == Some(Condition::Stopped) {
            return None;
        }
        if !holds && let Some(pause) = &self.paused {
            return Some(Ruling::Paused {
                reason: format!("the rollout is paused by {}", pause.by),
            });
        }
        if !holds && let Some(reason) = self.trial_by_another(node, request, now) {
            return Some(Ruling::Wait { reason });
        }
        let ailing = ailing && request.health == Some(Condition::Unhealthy);
        let down = self.down(node, request, ailing, now);
        if down.len() < request.max_unavailable as usize {
            return None;
        }
        Some(Ruling::Wait { reason: summary(down, request.max_unavailable) })
    }

    /// Why the node must wait for its change to be tried, whatever `max_unavailable` allows.
    fn trial_by_another(
        &self,
        node: &NodeName,
        request: &SlotRequest,
        now: Timestamp,
    ) -> Option<String> {
        if self.is_cleared_for(node, request, now) {
            return None;
        }
        let is_soaking =
            |wave: &&Wave| wave.covers(node, &request.revision, now) && wave.is_soaking(now);
        let soaking =
            self.wave.as_ref().filter(is_soaking).map(|_| "the change is soaking".to_owned());
        // A member whose own slot has lapsed may have begun, and two of those would wait for each
        // other.
        let has_begun = self.nodes.get(node).is_some_and(Member::is_changing);
        let trying = |it: &Member| it.is_changing() && (!has_begun || it.held().is_some());
        let first = self.others(node).find(|(_, it)| trying(it));
        first.map(|(name, it)| turn_of(name, it).to_string()).or(soaking)
    }

    /// The other members that count as down. For an `ailing` member, one that says it runs does not
    /// count: the ailing member's own probes may be what is broken, or the group as a whole.
    fn down<'a>(
        &'a self,
        node: &'a NodeName,
        request: &'a SlotRequest,
        ailing: bool,
        now: Timestamp,
    ) -> Vec<Down<'a>> {
        let is_fresh = |it: &Stamp| it.round == self.round && is_within(FRESH_FOR, it.time, now);
        let asked = self.nodes.get(node).and_then(|it| it.waiting.as_ref());
        let has_asked = asked.is_some_and(|it| is_within(FRESH_FOR, it.asked, now));
        let proven =
            |it: &Member| it.proof.filter(|it| has_asked && is_fresh(&it.1)).map(|it| it.0);
        let fault =
            |name: &'a NodeName, own: Option<Condition>, seen: Option<bool>| match (own, seen) {
                (Some(Condition::Healthy | Condition::Unhealthy), _) if ailing => None,
                (Some(Condition::Stopped), _) => Some(Down::Stopped(name)),
                (Some(Condition::Unhealthy), _) | (_, Some(false)) => Some(Down::Unhealthy(name)),
                (Some(Condition::Healthy), _) | (_, Some(true)) => None,
                (None | Some(Condition::Unknown), None) => Some(Down::Unproven(Some(name))),
            };
        let has_begun = self.nodes.get(node).is_some_and(Member::is_changing);
        let is_holder =
            |it: &Member| if has_begun { it.held().is_some() } else { it.counts_as_down() };
        let holders = self.others(node).filter(|(_, it)| is_holder(it));
        let mut down: Vec<Down> = holders.map(|(name, it)| turn_of(name, it)).collect();
        let Members::Named(names) = &request.members else {
            let free = self.others(node).filter(|(_, it)| !is_holder(it));
            let up = free.filter(|(name, it)| fault(name, proven(it), None).is_none()).count();
            let missing = request.members.count().saturating_sub(1 + up + down.len());
            down.extend(vec![Down::Unproven(None); missing]);
            return down;
        };
        for listed in names.iter().filter(|listed| !Members::stands_for(listed, node)) {
            // A probe that failed need not be fresh to count.
            let seen = request.seen.get(listed).copied();
            let seen =
                seen.filter(|passed| !passed || request.stamp.as_ref().is_some_and(is_fresh));
            let known = self.others(node).filter(|(name, _)| Members::stands_for(listed, name));
            let known: Vec<&Member> = known.map(|(_, member)| member).collect();
            if known.is_empty() {
                down.extend(fault(listed, None, seen));
            } else if known.iter().all(|it| !is_holder(it)) {
                down.extend(known.iter().find_map(|it| fault(listed, proven(it), seen)));
            }
        }
        down
    }

    fn keep_waiting(
        &mut self,
        node: &NodeName,
        request: &SlotRequest,
        ruling: Ruling,
        deployed: &str,
        now: Timestamp,
    ) -> Ruling {
        let reason = match &ruling {
            Ruling::Wait { reason } | Ruling::Paused { reason } => reason.clone(),
            Ruling::Halted { .. } => "the rollout is halted".into(),
            _ => "its catalog is out of date".into(),
        };
        // A daemon's question can arrive after a run of its node has taken the later revision.
        let has_run_since = self.nodes.get(node).is_some_and(|it| it.verified == deployed);
        if ruling == Ruling::Outdated && has_run_since {
            return ruling;
        }
        let sees_all = request.seen.len() + 1 >= request.members.count();
        let needs_proof = matches!(ruling, Ruling::Wait { .. })
            && (!sees_all || request.health == Some(Condition::Unhealthy));
        let member = self.member(node);
        // Two members that were stopped and have come up would otherwise wait for each other.
        let has_started = member.slot.take_if(|slot| slot.starting && !slot.lapsed).is_some();
        let earlier = member.waiting.take();
        let is_new = earlier.as_ref().is_none_or(|it| !is_within(FRESH_FOR, it.asked, now));
        let since = earlier.map_or(now, |it| it.since);
        member.waiting = Some(Waiting { since, asked: now, reason, needs_proof });
        self.round += u64::from(is_new || has_started);
        ruling
    }

    fn grant(
        &mut self,
        node: &NodeName,
        request: &SlotRequest,
        holds: bool,
        now: Timestamp,
    ) -> Ruling {
        self.round += u64::from(!holds);
        let next = self.round;
        let starting =
            request.health == Some(Condition::Stopped) && !self.member(node).is_changing();
        if !starting {
            self.join_wave(node, request, next, now);
        }
        let member = self.member(node);
        let kept = if holds { member.slot.as_ref() } else { None };
        let (number, since) = kept.map_or((next, now), |slot| (slot.number, slot.since));
        member.slot = Some(Slot { number, since, renewed: now, lapsed: false, starting });
        member.waiting = None;
        if !starting {
            member.relapsed = None;
        }
        Ruling::Granted { slot: number }
    }

    /// Begins a wave, unless the change belongs to the present one.
    fn join_wave(&mut self, node: &NodeName, request: &SlotRequest, slot: u64, now: Timestamp) {
        let first_slot = self.wave_under_way(now).map_or(slot, |wave| wave.first_slot);
        let present = self.wave.take().filter(|wave| wave.covers(node, &request.revision, now));
        let wave = present.unwrap_or_else(|| Wave::new(first_slot, &request.revision, now));
        self.wave.insert(wave).grant(node, now);
    }
}

/// Why a member that has a slot counts as down.
fn turn_of<'a>(name: &'a NodeName, member: &Member) -> Down<'a> {
    match member.held() {
        Some(slot) if slot.starting => Down::Starting(name),
        Some(_) => Down::Changing(name),
        None => Down::Lost(name),
    }
}
