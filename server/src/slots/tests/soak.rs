//! A change that crashes some time after each start, played against reboots and killed holders.

use cm_api::{RolloutFailure, RolloutHalt};
use cm_catalog::types::DEFAULT_SOAK;

use super::*;
use crate::slots::group::Halt;
use crate::slots::wave::LONGEST_GAP;

#[derive(Debug, Clone, Copy)]
enum Event {
    /// The member's agent takes the next step of a run, or begins one.
    Step,
    Kill,
    /// A reboot also ends the agent. The service is up again at once, in a new process.
    Reboot,
    Wait(u64),
}

#[derive(Clone, Default)]
struct Host {
    /// When the service last started, if it has the change.
    changed: Option<Timestamp>,
    has_had_it: bool,
    /// The slot, from its grant until its outcome is told. It is in the journal, and so outlasts
    /// the agent.
    slot: Option<u64>,
    /// Since when an agent has been at work on that slot, if one is.
    watched_since: Option<Timestamp>,
    is_cleared: bool,
}

struct Play {
    world: World,
    hosts: Vec<Host>,
    crashes_after: Duration,
}

impl Play {
    fn is_up(&self, member: usize) -> bool {
        self.hosts[member].changed.is_none_or(|at| self.world.now < at + self.crashes_after)
    }

    fn step(&mut self, member: usize) {
        let (host, now) = (self.hosts[member].clone(), self.world.now);
        match (host.changed, host.slot, host.watched_since) {
            (Some(_), ..) if !self.is_up(member) => self.go_back(member),
            (Some(_), Some(_), None) => {
                self.hosts[member] = Host { watched_since: Some(now), is_cleared: false, ..host };
            }
            (Some(_), Some(slot), Some(since))
                if host.is_cleared || since + DEFAULT_SOAK <= now =>
            {
                let release = self.world.request(SlotAction::Release { slot, failure: None });
                let (health, soaked) = (Some(Healthy), Some(!host.is_cleared));
                self.world.send(member, &SlotRequest { health, soaked, ..release });
                self.hosts[member] = Host { slot: None, watched_since: None, ..host };
            }
            (Some(_), ..) => {}
            (None, ..) => self.take(member),
        }
    }

    fn take(&mut self, member: usize) {
        let others = (0..self.hosts.len()).filter(|other| *other != member);
        let seen = others.map(|other| (listed(other), self.is_up(other))).collect();
        let stamp = Some(self.world.wish(member, SlotAction::Report).stamp);
        let request =
            SlotRequest { stamp, seen, health: Some(Healthy), ..self.world.request(TAKE) };
        let answer = self.world.send(member, &request);
        if let Ruling::Granted { slot } = answer.ruling {
            assert!(self.world.group.halt.is_none());
            let now = Some(self.world.now);
            self.hosts[member] = Host {
                changed: now,
                has_had_it: true,
                slot: Some(slot),
                watched_since: now,
                is_cleared: answer.cleared,
            };
        }
    }

    /// After the rollout has ended, the member keeps the change.
    fn go_back(&mut self, member: usize) {
        let is_under_way = self.world.wish(member, SlotAction::Report).under_way_since.is_some();
        let has_yet_to_come = self.hosts.iter().any(|it| !it.has_had_it || it.slot.is_some());
        assert!(is_under_way || !has_yet_to_come || self.world.group.halt.is_some());
        if !is_under_way {
            return;
        }
        let (since, text) = (self.world.now, String::new);
        let shown = RolloutHalt { node: name(member), since, revision: text(), reason: text() };
        let halt = Halt { shown, digest: text(), upstream: Default::default(), reviewed: text() };
        self.world.group.halt = Some(halt);
        let slot = self.hosts[member].slot.unwrap_or_default();
        self.world.wish(member, SlotAction::Release { slot, failure: None });
        self.hosts[member] = Host { has_had_it: true, ..Host::default() };
    }

    fn happen(&mut self, member: usize, event: Event) {
        let host = &mut self.hosts[member];
        match event {
            Event::Step => self.step(member),
            Event::Kill => host.watched_since = None,
            Event::Reboot => {
                (host.changed, host.watched_since) = (host.changed.map(|_| self.world.now), None);
            }
            Event::Wait(seconds) => {
                self.world.now += Duration::from_secs(seconds);
                for (member, host) in self.hosts.iter().enumerate() {
                    if let Some((slot, _)) = host.slot.zip(host.watched_since) {
                        self.world.wish(member, SlotAction::Renew { slot });
                    }
                }
            }
        }
    }
}

#[test]
fn a_crash_within_the_soak_reaches_one_member_and_a_good_change_reaches_all() {
    const NEVER: u64 = 1_000_000;
    let event = prop_oneof![
        10 => Just(Event::Step),
        1 => Just(Event::Kill),
        1 => Just(Event::Reboot),
        5 => (0..12u64).prop_map(Event::Wait),
    ];
    let crash = prop::sample::select(vec![1, 20, 29, 45, 70, NEVER]);
    let cases = (2..6usize, 1..3u32, crash, prop::collection::vec((0..60usize, event), 0..150));
    let config =
        Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let late_halts = std::cell::Cell::new(0);
    let outcome = proptest::test_runner::TestRunner::new(config).run(
        &cases,
        |(size, limit, crash, events)| {
            let (world, hosts) = (World::new(size, limit), vec![Host::default(); size]);
            let mut play = Play { world, hosts, crashes_after: Duration::from_secs(crash) };
            let calm = (0..size * 40)
                .flat_map(|it| [(it, Event::Step), (it, Event::Step), (it, Event::Wait(2))]);
            events
                .into_iter()
                .chain(calm)
                .for_each(|(member, event)| play.happen(member % size, event));
            let reached = play.hosts.iter().filter(|it| it.has_had_it).count();
            let is_halted = play.world.group.halt.is_some();
            match crash {
                NEVER => prop_assert_eq!((reached, is_halted), (size, false)),
                ..30 => prop_assert_eq!((reached, is_halted), (1, true)),
                _ => {
                    prop_assert!(is_halted || reached == size);
                    late_halts.set(late_halts.get() + usize::from(is_halted && reached > 1));
                }
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(late_halts.get() > 5, "{late_halts:?}");
}

#[test]
fn the_server_soaks_a_change_for_an_agent_that_cannot() {
    let mut world = World::new(3, 1);
    let slot = granted(world.ask(0, TAKE, Healthy, &[1, 2]));
    let release = world.request(SlotAction::Release { slot, failure: None });
    world.send(0, &SlotRequest { health: Some(Healthy), soaked: None, ..release });
    world.now += DEFAULT_SOAK - SECOND;
    assert_eq!(world.ask(1, TAKE, Healthy, &[0, 2]), waits("the change is soaking"));
    world.now += SECOND;
    granted(world.ask(1, TAKE, Healthy, &[0, 2]));
}

/// The first of three members has soaked a change. Gives its slot too.
fn soaked_by_one() -> (World, u64) {
    let mut world = World::new(3, 2);
    let slot = granted(world.ask(0, TAKE, Healthy, &[1, 2]));
    world.ask(0, SlotAction::Release { slot, failure: None }, Healthy, &[]);
    assert!(world.wish(1, SlotAction::Report).cleared);
    (world, slot)
}

#[test]
fn a_change_is_soaked_again_after_a_failure_and_after_new_data() {
    let (mut failed, slot) = soaked_by_one();
    let (reason, revision, digest) = ("it broke".into(), "r".into(), cm_catalog::Digest([0; 32]));
    let failure = RolloutFailure { reason, revision, digest, upstream: Default::default() };
    failed.wish(0, SlotAction::Release { slot, failure: Some(failure) });
    let (mut with_new_data, _) = soaked_by_one();
    with_new_data.group.note_content("other".into());
    for mut world in [failed, with_new_data] {
        granted(world.ask(1, TAKE, Healthy, &[0, 2]));
        assert_eq!(world.ask(2, TAKE, Healthy, &[0, 1]), waits("m1.example.com has its turn"));
    }
}

#[test]
fn members_that_have_vanished_keep_no_rollout_under_way() {
    let (mut world, _) = soaked_by_one();
    granted(world.ask(1, TAKE, Healthy, &[0, 2]));
    assert!(matches!(world.ask(2, TAKE, Healthy, &[]), Ruling::Wait { .. }));
    world.now += LONGEST_GAP;
    assert!(world.wish(0, SlotAction::Report).under_way_since.is_some());
    world.now += SECOND;
    assert_eq!(world.wish(0, SlotAction::Report).under_way_since, None);
}
