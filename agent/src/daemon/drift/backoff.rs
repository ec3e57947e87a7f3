//! Backs off from a resource that something else keeps changing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The number of repairs in a row after which the pauses begin.
const REPAIRS_BEFORE_PAUSE: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1800);
/// A streak of repairs is over once the resource has stayed in place for this long after a pause.
const CALM: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub struct Backoff(HashMap<String, Streak>);

#[derive(Clone, Copy)]
struct Streak {
    repairs: u32,
    held_until: Instant,
}

impl Backoff {
    pub(super) fn held_until(&self, resource: &str) -> Option<Instant> {
        self.0.get(resource).map(|streak| streak.held_until)
    }

    /// Gives the repairs in a row and the pause that follows, if one does.
    pub(super) fn repaired(&mut self, resource: &str, now: Instant) -> Option<(u32, Duration)> {
        self.0.retain(|_, streak| now < streak.held_until + CALM);
        let repairs = self.0.get(resource).map_or(0, |streak| streak.repairs).saturating_add(1);
        let pause = repairs.checked_sub(REPAIRS_BEFORE_PAUSE);
        let pause =
            pause.map(|doublings| LONGEST_PAUSE.min(FIRST_PAUSE * (1 << doublings.min(16))));
        let held_until = now + pause.unwrap_or_default();
        self.0.insert(resource.to_owned(), Streak { repairs, held_until });
        pause.map(|pause| (repairs, pause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_for_one_resource_until_it_is_left_in_peace() {
        let (mut backoff, mut now) = (Backoff::default(), Instant::now());
        let mut pauses = Vec::new();
        for _ in 0..14 {
            let pause = backoff.repaired("a", now).map(|(_, pause)| pause).unwrap_or_default();
            assert_eq!(backoff.held_until("a"), Some(now + pause));
            pauses.push(pause.as_secs());
            now += pause;
        }
        assert_eq!(pauses, [0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1800, 1800]);
        assert_eq!(backoff.repaired("b", now), None);
        assert_eq!(backoff.repaired("a", now + CALM), None);
    }
}
