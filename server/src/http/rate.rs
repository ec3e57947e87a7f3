//! The limit on the rate of calls that show neither a certificate nor a valid secret.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// An address that has been quiet may make this many seconds' calls at once.
const BURST: Duration = Duration::from_secs(10);

/// Any further addresses share one allowance, so that the table cannot fill the memory.
const MOST_ADDRESSES: usize = 10_000;
const THE_REST: IpAddr = IpAddr::V6(Ipv6Addr::UNSPECIFIED);

/// The caller's address. The listener puts it on each request.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub struct AnonymousRate {
    /// What one call uses up. Zero is no limit.
    cost: Duration,
    /// For each address, the time until which its allowance is used up.
    spent_until: Mutex<HashMap<IpAddr, Instant>>,
}

impl AnonymousRate {
    pub fn new(per_second: u32) -> Self {
        let cost = Duration::from_secs(1).checked_div(per_second).unwrap_or_default();
        Self { cost, spent_until: Mutex::default() }
    }

    /// Whether the call may go ahead.
    pub fn admit(&self, peer: Peer, now: Instant) -> bool {
        let (mut all, mut key) = (self.all(), network_of(peer));
        if all.len() >= MOST_ADDRESSES && !all.contains_key(&key) {
            all.retain(|_, until| *until > now);
            key = if all.len() >= MOST_ADDRESSES { THE_REST } else { key };
        }
        let until = all.entry(key).or_insert(now);
        let next = now.max(*until) + self.cost;
        let has_room = next <= now + BURST;
        if has_room {
            *until = next;
        }
        has_room
    }

    /// Takes back the cost of a call that has turned out to hold a valid token or session.
    pub fn refund(&self, peer: Peer) {
        if let Some(until) = self.all().get_mut(&network_of(peer)) {
            *until = until.checked_sub(self.cost).unwrap_or(*until);
        }
    }

    fn all(&self) -> MutexGuard<'_, HashMap<IpAddr, Instant>> {
        self.spent_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One IPv6 host has a whole /64 to call from.
fn network_of(Peer(address): Peer) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_network_has_a_burst_and_then_its_rate() {
        let (rate, start) = (AnonymousRate::new(5), Instant::now());
        let calls = |address: &str, second| {
            let (peer, now) = (Peer(address.parse().unwrap()), start + Duration::from_secs(second));
            (0..100).filter(|_| rate.admit(peer, now)).count()
        };
        assert_eq!([calls("2001:db8::1", 0), calls("2001:db8::2", 0)], [50, 0]);
        assert_eq!([calls("192.0.2.1", 0), calls("::ffff:192.0.2.1", 2)], [50, 10]);
        rate.refund(Peer("192.0.2.1".parse().unwrap()));
        assert_eq!(calls("192.0.2.1", 2), 1);
    }
}
