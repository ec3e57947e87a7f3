//! The rule for slots: by example, and against a model of members that crash, stall and get cut off.

mod soak;

use std::time::Duration;

use cm_api::Condition::{Healthy, Stopped, Unhealthy};
use cm_api::{
    Condition, FRESH_FOR, Ruling, SLOT_LEASE, SlotAction, SlotAnswer, SlotRequest, Stamp,
};
use cm_catalog::NodeName;
use cm_catalog::types::Members;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::Group;

const TAKE: SlotAction = SlotAction::Take { ailing: false, slot: None };
const SECOND: Duration = Duration::from_secs(1);

fn name(member: usize) -> NodeName {
    format!("m{member}.example.com").parse().unwrap()
}

fn listed(member: usize) -> NodeName {
    format!("m{member}").parse().unwrap()
}

struct World {
    group: Group,
    now: Timestamp,
    members: Members,
    limit: u32,
}

impl World {
    fn new(size: usize, limit: u32) -> Self {
        let members = Members::Named((0..size).map(listed).collect());
        Self { group: Group::default(), now: Timestamp::UNIX_EPOCH, members, limit }
    }

    fn request(&self, wish: SlotAction) -> SlotRequest {
        SlotRequest {
            environment: "production".into(),
            revision: "r".into(),
            members: self.members.clone(),
            max_unavailable: self.limit,
            wish,
            stamp: None,
            health: None,
            seen: Default::default(),
            soaked: Some(true),
            relapse: None,
        }
    }

    fn send(&mut self, member: usize, request: &SlotRequest) -> SlotAnswer {
        self.group.answer(&name(member), request, "r", self.now)
    }

    fn wish(&mut self, member: usize, wish: SlotAction) -> SlotAnswer {
        self.send(member, &self.request(wish))
    }

    /// Asks with a new stamp, and with passing probes of the members in `seen`.
    fn ask(
        &mut self,
        member: usize,
        wish: SlotAction,
        health: Condition,
        seen: &[usize],
    ) -> Ruling {
        let stamp = Some(self.wish(member, SlotAction::Report).stamp);
        let seen = seen.iter().map(|other| (listed(*other), true)).collect();
        let request = SlotRequest { stamp, health: Some(health), seen, ..self.request(wish) };
        self.send(member, &request).ruling
    }
}

fn waits(reason: &str) -> Ruling {
    Ruling::Wait { reason: reason.into() }
}

#[track_caller]
fn granted(ruling: Ruling) -> u64 {
    let Ruling::Granted { slot } = ruling else { panic!("{ruling:?}") };
    slot
}

#[test]
fn a_proof_counts_only_if_it_is_recent_and_follows_the_question() {
    let mut world = World::new(2, 1);
    let unproven = waits("m1 has not proved its health");
    world.ask(1, SlotAction::Report, Healthy, &[]);
    assert_eq!(world.ask(0, TAKE, Healthy, &[]), unproven);
    assert_eq!(world.ask(0, TAKE, Healthy, &[]), unproven);
    assert!(world.wish(1, SlotAction::Report).proof_wanted);
    world.ask(1, SlotAction::Report, Unhealthy, &[]);
    assert_eq!(world.ask(0, TAKE, Healthy, &[]), waits("m1 is unhealthy"));
    world.ask(1, SlotAction::Report, Healthy, &[]);
    world.now += FRESH_FOR;
    assert_eq!(world.ask(0, SlotAction::Queue { ailing: false }, Healthy, &[]), Ruling::Ready);
    world.now += SECOND;
    assert_eq!(world.ask(0, TAKE, Healthy, &[]), unproven);
    world.ask(1, SlotAction::Report, Healthy, &[]);
    granted(world.ask(0, TAKE, Healthy, &[]));
}

#[test]
fn a_member_that_is_down_may_restart_but_not_past_one_that_is_stopped() {
    let ailing = || SlotAction::Take { ailing: true, slot: None };
    let mut world = World::new(3, 1);
    world.ask(0, ailing(), Unhealthy, &[]);
    world.ask(1, SlotAction::Report, Unhealthy, &[]);
    world.ask(2, SlotAction::Report, Stopped, &[]);
    assert_eq!(world.ask(0, ailing(), Unhealthy, &[]), waits("m2 is stopped"));
    world.ask(2, SlotAction::Report, Unhealthy, &[]);
    assert_eq!(world.ask(0, TAKE, Unhealthy, &[]), waits("m1 is unhealthy, and m2 is unhealthy"));
    granted(world.ask(0, ailing(), Unhealthy, &[]));
    granted(world.ask(2, TAKE, Stopped, &[]));
}

#[test]
fn a_lapsed_slot_proves_nothing_and_its_holder_cannot_touch_the_next() {
    let mut world = World::new(3, 1);
    let first = granted(world.ask(0, TAKE, Healthy, &[1, 2]));
    world.now += SLOT_LEASE;
    assert_eq!(world.ask(1, TAKE, Healthy, &[0, 2]), waits("m0.example.com has its turn"));
    world.now += SECOND;
    let unreported = waits("m0.example.com has not said how its change went");
    assert_eq!(world.ask(1, TAKE, Healthy, &[0, 2]), unreported);
    assert_eq!(world.wish(0, SlotAction::Renew { slot: first }).ruling, Ruling::Lost);
    world.ask(0, SlotAction::Release { slot: first, failure: None }, Healthy, &[]);
    let second = granted(world.ask(1, TAKE, Healthy, &[0, 2]));
    for slot in [first, second] {
        world.wish(0, SlotAction::Release { slot, failure: None });
    }
    assert_eq!(world.ask(2, TAKE, Healthy, &[0, 1]), waits("m1.example.com has its turn"));
    let outdated = SlotRequest { revision: "old".into(), ..world.request(TAKE) };
    assert_eq!(world.send(2, &outdated).ruling, Ruling::Outdated);
}

/// A member, and an agent that keeps to its side of the protocol at whatever pace.
#[derive(Clone, Default)]
struct Model {
    is_down: bool,
    stamp: Option<Stamp>,
    /// Probes that have been made, and not yet delivered.
    on_the_way: Option<SlotRequest>,
    /// The slot's number, and when it was last granted.
    slot: Option<(u64, Timestamp)>,
}

#[derive(Debug, Clone, Copy)]
enum Move {
    Probe { takes: bool },
    Deliver,
    Restart,
    Recover,
    Renew,
    Release,
    AgentDies,
    Wait(u64),
}

/// Gives how many restarts there were.
fn play(size: usize, limit: u32, form: usize, moves: &[(usize, Move)]) -> usize {
    let mut world = World::new(size, limit);
    let (probes_others, is_counted) = (form == 0, form == 1);
    if is_counted {
        world.members = Members::Count(size as u32);
    }
    let (mut models, mut restarts) = (vec![Model::default(); size], 0);
    for (member, step) in moves.iter().map(|(member, step)| (member % size, *step)) {
        let others = (0..size).filter(|other| *other != member && probes_others);
        let seen = others.map(|other| (listed(other), !models[other].is_down)).collect();
        let model = &mut models[member];
        match (step, model.slot) {
            (Move::Probe { takes }, slot) => {
                let take = SlotAction::Take { ailing: false, slot: slot.map(|it| it.0) };
                let request = world.request(if takes { take } else { SlotAction::Report });
                let health = Some(if model.is_down { Stopped } else { Healthy });
                model.on_the_way =
                    Some(SlotRequest { stamp: model.stamp, health, seen, ..request });
            }
            (Move::Deliver, _) => {
                let Some(request) = model.on_the_way.take() else { continue };
                let answer = world.send(member, &request);
                model.stamp = Some(answer.stamp);
                // What was granted to a stopped member does not let it restart once it is up.
                if let (Ruling::Granted { slot }, Some(Healthy)) = (answer.ruling, request.health) {
                    model.slot = Some((slot, world.now));
                }
            }
            (Move::Restart, Some((_, at))) if world.now <= at + FRESH_FOR => {
                restarts += usize::from(!std::mem::replace(&mut model.is_down, true));
            }
            (Move::Recover, _) => model.is_down = false,
            (Move::Renew, Some((slot, _))) => drop(world.wish(member, SlotAction::Renew { slot })),
            (Move::Release, Some((slot, _))) => {
                world.wish(member, SlotAction::Release { slot, failure: None });
                model.slot = None;
            }
            (Move::AgentDies, _) => *model = Model { is_down: model.is_down, ..Model::default() },
            (Move::Wait(seconds), _) => world.now += Duration::from_secs(seconds),
            (Move::Restart | Move::Renew | Move::Release, _) => {}
        }
        let down = models.iter().filter(|it| it.is_down).count();
        assert!(down <= limit as usize, "{down} are down after {member} did {step:?}");
    }
    restarts
}

#[test]
fn no_order_of_events_takes_down_more_than_the_limit() {
    let step = prop_oneof![
        12 => any::<bool>().prop_map(|takes| Move::Probe { takes }),
        12 => Just(Move::Deliver),
        6 => Just(Move::Restart),
        2 => Just(Move::Recover),
        1 => Just(Move::Renew),
        3 => Just(Move::Release),
        1 => prop_oneof![Just(Move::AgentDies), (0..4u64).prop_map(Move::Wait), Just(Move::Wait(31))],
    ];
    let cases = (2..5usize, 1..3u32, 0..3usize, prop::collection::vec((0..12usize, step), 400));
    let config =
        Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let restarts = std::cell::RefCell::new([0; 3]);
    let outcome = proptest::test_runner::TestRunner::new(config).run(&cases, |case| {
        let (size, limit, form, moves) = case;
        let count = play(size, limit, form, &moves);
        restarts.borrow_mut()[form] += count;
        Ok(())
    });
    outcome.unwrap();
    // A rule that grants nothing would be safe too.
    assert!(restarts.borrow().iter().all(|count| *count > 100), "{restarts:?}");
}

#[test]
fn health_that_is_old_shows_as_unknown() {
    let mut world = World::new(3, 1);
    world.group.members = world.members.clone();
    (0..3).for_each(|member| drop(world.ask(member, SlotAction::Report, Healthy, &[])));
    world.now += cm_api::HEALTH_SHOWN_FOR + SECOND;
    (0..2).for_each(|member| drop(world.ask(member, SlotAction::Report, Healthy, &[])));
    let id = super::GroupId { environment: "production".into(), name: "app".into() };
    let status = world.group.status(id, world.now);
    assert_eq!(
        (status.healthy, status.total, status.members[2].health),
        (2, 3, Condition::Unknown)
    );
}
