//! A slot that this node holds, which a thread renews until it is dropped.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Instant;

use cm_api::{FRESH_FOR, Ruling, SLOT_LEASE, SlotAction};

use super::SlotClient;

pub struct Lease {
    pub slot: u64,
    /// When the probes began on which the slot was last granted.
    asked: Instant,
    was_running: bool,
    _renewing: Sender<()>,
}

impl Lease {
    pub fn new(mut server: SlotClient, slot: u64, asked: Instant, was_running: bool) -> Self {
        let (renewing, dropped) = mpsc::channel();
        let renew = move || {
            while dropped.recv_timeout(SLOT_LEASE / 6) == Err(RecvTimeoutError::Timeout) {
                let answer = server.tell(SlotAction::Renew { slot }, None);
                if answer.is_ok_and(|answer| answer.ruling == Ruling::Lost) {
                    return;
                }
            }
        };
        // Without renewals the slot lapses, which is safe: nothing is begun on an old grant.
        std::thread::Builder::new().spawn(renew).ok();
        Self { slot, asked, was_running, _renewing: renewing }
    }

    /// Whether a change may begin now, without asking again. A member that was stopped got its
    /// grant without any proof, so that ends when it comes up.
    pub fn covers(&self, is_running: bool) -> bool {
        self.asked.elapsed() < FRESH_FOR && (self.was_running || !is_running)
    }
}
