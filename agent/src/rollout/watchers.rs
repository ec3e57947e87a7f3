//! Keeps a daemon's place in its rollout groups between runs. It tells the server how the member is,
//! and asks for a run when a slot is to be had or the member has failed after its change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cm_api::{Condition, HEALTH_HEARTBEAT, Ruling, SlotAction};
use cm_system::command::Command;

use super::{GroupStatus, POLL};
use crate::host::systemd::Bus;

const QUEUE_POLL: Duration = Duration::from_secs(2);
const AFTER_ERROR: Duration = Duration::from_secs(3);

/// The threads that watch the node's groups. They end when this is dropped.
#[derive(Default)]
pub struct Watchers(Arc<()>);

impl Watchers {
    pub fn start(groups: Vec<GroupStatus>, run_now: impl Fn() + Clone + Send + 'static) -> Self {
        let watchers = Self::default();
        // Without a thread, the daemon's own turns and retries still come.
        let spawn = |work: Box<dyn FnMut() -> Option<Duration> + Send>| {
            let (alive, mut work) = (Arc::downgrade(&watchers.0), work);
            let repeat = move || {
                while alive.strong_count() > 0
                    && let Some(rest) = work()
                {
                    std::thread::sleep(rest);
                }
            };
            std::thread::Builder::new().spawn(repeat).ok();
        };
        for mut group in groups {
            let (alive, wake) = (Arc::downgrade(&watchers.0), run_now.clone());
            let run_now = move || {
                if alive.upgrade().is_some() {
                    wake();
                }
            };
            if let Some(restarts) = group.watched_restarts {
                let (unit, run_now) = (group.unit.clone(), run_now.clone());
                spawn(Box::new(move || match has_crashed(&unit, restarts) {
                    true => {
                        run_now();
                        None
                    }
                    false => Some(QUEUE_POLL),
                }));
            }
            let mut reported = Instant::now();
            spawn(Box::new(move || {
                Some(look(&mut group, &mut reported, &run_now).unwrap_or(AFTER_ERROR))
            }));
        }
        watchers
    }
}

/// Gives how long to rest. `reported` is when the server last heard of the member's health.
fn look(
    group: &mut GroupStatus,
    reported: &mut Instant,
    run_now: &dyn Fn(),
) -> cm_client::Result<Duration> {
    let GroupStatus { server, unit, is_waiting, watched_restarts } = group;
    // If systemd cannot say, the member counts as stopped, so that no other relies on its health.
    let counts_as_running = || Bus::avoiding_system_bus().is_running(unit).unwrap_or(false);
    if *is_waiting {
        let answer = server.ask(counts_as_running(), |ailing| SlotAction::Queue { ailing })?;
        *is_waiting = !matches!(answer.ruling, Ruling::Ready | Ruling::Outdated);
        if !*is_waiting {
            run_now();
        }
        return Ok(if answer.proof_wanted { POLL } else { QUEUE_POLL });
    }
    let is_asked =
        server.relies_on_reports() && server.tell(SlotAction::Listen, None)?.proof_wanted;
    if is_asked || reported.elapsed() >= HEALTH_HEARTBEAT {
        let (health, _) = server.report_health(counts_as_running())?;
        *reported = Instant::now();
        // The run finds out whether that lasts.
        if health == Condition::Unhealthy && watched_restarts.take().is_some() {
            run_now();
        }
    }
    Ok(if server.relies_on_reports() { POLL } else { QUEUE_POLL })
}

/// Whether the unit has failed, or systemd has restarted it more often than `restarts`.
#[expect(clippy::disallowed_methods, reason = "`systemctl show` changes nothing")]
fn has_crashed(unit: &str, restarts: u32) -> bool {
    let show = ["show", "--property=NRestarts,ActiveState,SubState", "--", unit];
    let Ok(shown) = Command::new("systemctl").args(show).run() else { return false };
    String::from_utf8_lossy(&shown.stdout).lines().any(|line| match line.split_once('=') {
        Some(("NRestarts", count)) => count.parse().is_ok_and(|count: u32| count > restarts),
        Some((_, state)) => state == "failed" || state.starts_with("auto-restart"),
        None => false,
    })
}
