//! Keeps a daemon's place in its rollout groups between runs: it asks for a run as soon as a slot
//! is to be had, and proves this member's health to others that cannot probe it.

use std::sync::Arc;
use std::time::Duration;

use cm_catalog::api::{Ruling, Wish};
use cm_system::command::Command;

use crate::client;
use crate::rollout::{POLL, Standing};

const QUEUE_POLL: Duration = Duration::from_secs(2);
const AFTER_ERROR: Duration = Duration::from_secs(3);

/// Its threads end when it is dropped.
#[derive(Default)]
pub struct Watchers(Arc<()>);

impl Watchers {
    pub fn start(standings: Vec<Standing>, run_now: impl Fn() + Clone + Send + 'static) -> Self {
        let watchers = Self::default();
        let has_work = |it: &Standing| it.is_waiting || it.contact.relies_on_word();
        for mut standing in standings.into_iter().filter(has_work) {
            let (alive, run_now) = (Arc::downgrade(&watchers.0), run_now.clone());
            let watch = move || {
                while alive.strong_count() > 0 && has_work(&standing) {
                    let was_waiting = standing.is_waiting;
                    let rest = look(&mut standing).unwrap_or(AFTER_ERROR);
                    if was_waiting && !standing.is_waiting && alive.strong_count() > 0 {
                        run_now();
                    }
                    std::thread::sleep(rest);
                }
            };
            // Without it, the daemon's own retries still come.
            std::thread::Builder::new().spawn(watch).ok();
        }
        watchers
    }
}

/// Gives how long to rest.
fn look(standing: &mut Standing) -> client::Result<Duration> {
    let Standing { contact, unit, is_waiting } = standing;
    if *is_waiting {
        let answer = contact.ask(is_running(unit), |ailing| Wish::Queue { ailing })?;
        *is_waiting = !matches!(answer.ruling, Ruling::Ready | Ruling::Outdated);
        return Ok(if answer.proof_wanted { POLL } else { QUEUE_POLL });
    }
    if contact.tell(Wish::Listen, None)?.proof_wanted {
        contact.vouch(is_running(unit))?;
    }
    Ok(POLL)
}

/// Only a run has a connection to systemd.
fn is_running(unit: &str) -> bool {
    let asked = Command::new("systemctl").args(["--quiet", "is-active", "--", unit]).run();
    asked.is_ok_and(|output| output.success())
}
