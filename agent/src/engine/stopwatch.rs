//! Where a run's time goes.

use std::time::{Duration, Instant};

use cm_catalog::report::{Lap, Timings};
use cm_catalog::types::Kind;
use cm_catalog::{Resource, without_credentials};

const SLOWEST: usize = 5;
/// A quicker resource is not worth its line in every report.
const SLOW: Duration = Duration::from_millis(10);

pub(super) struct Stopwatch<'a> {
    last: Instant,
    types: Vec<(Kind, Duration)>,
    slow: Vec<(&'a Resource, Duration)>,
}

impl<'a> Stopwatch<'a> {
    pub fn start() -> Self {
        Self { last: Instant::now(), types: Vec::new(), slow: Vec::new() }
    }

    /// Ends a resource's turn. The first resource of a batch is given the time of the whole batch.
    pub fn lap(&mut self, resource: &'a Resource) {
        let now = Instant::now();
        let took = now - std::mem::replace(&mut self.last, now);
        match self.types.iter_mut().find(|(kind, _)| *kind == resource.kind()) {
            Some((_, total)) => *total += took,
            None => self.types.push((resource.kind(), took)),
        }
        if took >= SLOW {
            self.slow.push((resource, took));
        }
    }

    pub fn timings(self) -> Timings {
        let types = self.types.into_iter().map(|(kind, took)| (kind.name().to_owned(), took));
        let slow =
            self.slow.into_iter().map(|(it, took)| (without_credentials(&it.to_string()), took));
        let mut slowest = longest_first(slow);
        slowest.truncate(SLOWEST);
        Timings { types: longest_first(types), slowest, ..Timings::default() }
    }
}

fn longest_first(laps: impl Iterator<Item = (String, Duration)>) -> Vec<Lap> {
    let laps = laps.map(|(name, took)| Lap { name, ms: milliseconds(took) });
    let mut laps: Vec<_> = laps.filter(|lap| lap.ms > 0).collect();
    laps.sort_by_key(|lap| std::cmp::Reverse(lap.ms));
    laps
}

pub fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
