//! When the daemon runs.
//!
//! Invariant: it knows only [`Instant`]s, so setting the wall clock moves no run.

use std::time::{Duration, Instant};

use cm_client::jitter;

const FIRST_RETRY: Duration = Duration::from_secs(15);

pub struct Schedule {
    interval: Duration,
    regular: Instant,
    retry: Option<Instant>,
    retries: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ScheduledRun {
    Regular,
    /// An extra run between two regular ones, as the one before could not finish its job.
    Retry,
}

impl Schedule {
    /// The first run falls at random within `splay`. Later ones keep that place in the interval,
    /// so a fleet that started together stays spread. An `eager` schedule also has a turn at once.
    pub fn new(now: Instant, interval: Duration, splay: Duration, eager: bool) -> Self {
        let regular = now + jitter(splay) + if eager { interval } else { Duration::ZERO };
        Self { interval, regular, retry: if eager { Some(now) } else { None }, retries: 0 }
    }

    pub fn next(&self) -> (Instant, ScheduledRun) {
        match self.retry {
            Some(retry) if retry < self.regular => (retry, ScheduledRun::Retry),
            _ => (self.regular, ScheduledRun::Regular),
        }
    }

    /// Notes that a run has ended. Regular runs that it overlapped are not made up.
    pub fn ran(&mut self, now: Instant, wants_retry: bool) {
        if let Some(late) = now.checked_duration_since(self.regular) {
            let into_interval = late.as_nanos() % self.interval.as_nanos().max(1);
            self.regular = now + self.interval - Duration::from_nanos(into_interval as u64);
        }
        let backoff = (FIRST_RETRY * 2u32.pow(self.retries.min(16))).min(self.interval * 2);
        self.retry = if wants_retry { Some(now + backoff / 2 + jitter(backoff / 2)) } else { None };
        self.retries = if wants_retry { self.retries.saturating_add(1) } else { 0 };
    }

    pub fn set_interval(&mut self, now: Instant, interval: Duration) {
        if interval < self.interval {
            self.regular = self.regular.min(now + interval / 2 + jitter(interval / 2));
        }
        self.interval = interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);
    const INTERVAL: Duration = Duration::from_secs(1800);

    #[test]
    fn a_fleet_that_boots_together_is_spread_over_the_interval() {
        let boot = Instant::now();
        let mut per_minute = [0; 31];
        for _ in 0..30_000 {
            let (first, _) = Schedule::new(boot, INTERVAL, INTERVAL, false).next();
            per_minute[(first - boot).as_secs() as usize / 60] += 1;
        }
        // Each is 1,000 with a deviation of 31.
        assert!(per_minute[..30].iter().all(|runs| (700..1300).contains(runs)), "{per_minute:?}");
    }

    #[test]
    fn missed_runs_are_not_made_up() {
        let start = Instant::now();
        let mut schedule = Schedule::new(start, INTERVAL, Duration::ZERO, false);
        schedule.ran(start + INTERVAL * 5 + MINUTE, false);
        assert_eq!(schedule.next(), (start + INTERVAL * 6, ScheduledRun::Regular));
    }

    #[test]
    fn retries_back_off_with_jitter_until_only_regular_runs_are_left() {
        let start = Instant::now();
        let mut schedule = Schedule::new(start, INTERVAL, Duration::ZERO, false);
        let mut now = start;
        for most in [15, 30, 60, 120, 240, 480].map(Duration::from_secs) {
            schedule.ran(now, true);
            let (next, turn) = schedule.next();
            assert!(turn == ScheduledRun::Retry && (most / 2..=most).contains(&(next - now)));
            now = next;
        }
        for _ in 0..100 {
            schedule.ran(now, true);
            now = schedule.next().0;
        }
        assert_eq!(schedule.next().1, ScheduledRun::Regular);
        assert_eq!((now - start).as_nanos() % INTERVAL.as_nanos(), 0);

        schedule.ran(now, false);
        schedule.ran(now, true);
        assert!(schedule.next().0 <= now + FIRST_RETRY);
    }

    #[test]
    fn a_new_node_runs_at_once_and_a_shorter_interval_takes_effect_at_once() {
        let start = Instant::now();
        let mut schedule = Schedule::new(start, INTERVAL, INTERVAL, true);
        assert_eq!(schedule.next().0, start);
        schedule.ran(start, false);
        assert!(schedule.next().0 >= start + INTERVAL);
        schedule.set_interval(start, MINUTE);
        assert!(schedule.next().0 <= start + MINUTE);
    }
}
