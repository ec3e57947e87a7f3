//! `cm-agent --daemon`: runs on a schedule, on the server's orders and on drift, as a systemd service.
//!
//! The main thread only waits: for a [`Wake`], for the next turn, or for the thread that does a run.
//! So it answers the watchdog for just as long as runs keep to their time limit.

mod drift;
mod journal;
mod log;
mod orders;
mod schedule;
mod upgrade;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use cm_api::Code;
use cm_catalog::report::{Status, Trigger};
use drift::Drift;
use journal::Priority;
use log::Log;
use orders::PushJob;
use schedule::{Schedule, ScheduledRun};
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use upgrade::Upgrade;

use crate::rollout::Watchers;
use crate::session::records::{LastRun, Record};
use crate::session::{
    self, Cache, CachePolicy, Cause, Ended, EnrolMethod, Failure, NodeIdentity, Result, ServerLink,
    Session, Settings, Settled,
};

const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a run that is over its limit may take to finish its resource. After that, the daemon
/// stops answering the watchdog.
const OVERTIME: Duration = Duration::from_secs(15 * 60);
/// The pause between two tries while a run by hand holds the lock, or the agent is disabled.
const LOCKED_OUT: Duration = Duration::from_millis(500);
const STACK_BYTES: usize = 8 << 20;

enum Wake {
    Signal(i32),
    RunEnded,
    Order(PushJob),
    /// These resources may have drifted.
    Drift(Vec<String>),
    Revoked,
    /// A rollout that this node waits in can go on, or has to hear that this member failed.
    Slot,
}

/// What a run asks of the daemon.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Rest,
    Retry,
    /// The run asked systemd to restart or stop this service.
    Leave,
}

struct Daemon<'a> {
    read_settings: &'a dyn Fn() -> Result<Settings>,
    settings: Settings,
    /// Why `settings` are not those of the file.
    outdated: Option<String>,
    schedule: Schedule,
    watchers: Watchers,
    log: Log,
    wakes: Receiver<Wake>,
    waker: Sender<Wake>,
    /// Sends new settings to the thread that takes orders.
    listener: Sender<Settings>,
    job: Option<PushJob>,
    drift: Drift,
    heartbeat: Duration,
    stopping: bool,
    run_now: bool,
    reload_now: bool,
}

/// Returns after SIGTERM or SIGINT, once the current run has reported.
pub fn run(read_settings: &dyn Fn() -> Result<Settings>) -> Result<()> {
    let settings = read_settings()?;
    if EnrolMethod::of(&settings).is_none() {
        // This reports now, and not at the first run, if this host can never run.
        ServerLink::open(&settings, Arc::default())?;
    }
    let (waker, wakes) = mpsc::channel();
    let mut upgrade = forward_signals(waker.clone())
        .and_then(|()| Upgrade::watch())
        .map_err(|error| Failure::new(format!("cannot handle signals: {error}")))?;
    let is_new = match settings.run.noop {
        true => !matches!(LastRun::read(&settings.state_dir), Ok(Some(_))),
        false => !Cache::of(&settings.state_dir).exists(),
    };
    // The daemon before may have died with a slot, and other members may be waiting for this one.
    let is_eager = is_new || crate::state::journal::is_in_a_group(&settings.state_dir);
    let listener = orders::listen(settings.clone(), waker.clone())
        .map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?;
    let mut daemon = Daemon {
        listener,
        job: None,
        drift: Drift::default(),
        schedule: Schedule::new(Instant::now(), settings.interval, settings.splay, is_eager),
        heartbeat: sd_notify::watchdog_enabled()
            .map_or(LONGEST_SLEEP, |t| LONGEST_SLEEP.min(t / 3)),
        watchers: Watchers::default(),
        log: Log::open(),
        outdated: None,
        stopping: false,
        run_now: false,
        reload_now: false,
        read_settings,
        settings,
        wakes,
        waker,
    };
    notify(NotifyState::Ready);
    daemon.announce(concat!("cm-agent ", env!("CARGO_PKG_VERSION"), " started"));
    daemon.watch();
    while !daemon.stopping {
        if std::mem::take(&mut daemon.reload_now) && daemon.reload() {
            daemon.watch();
            daemon.announce("read the settings again");
        }
        let ((due, turn), repair, now) =
            (daemon.schedule.next(), daemon.drift.next(), Instant::now());
        let after = match daemon.job.take() {
            Some(job) => daemon.run_pushed(job),
            None if daemon.run_now => daemon.turn(ScheduledRun::Regular),
            None if due <= now => daemon.turn(turn),
            None if repair.is_some_and(|repair| repair <= now) => daemon.repair(),
            None => {
                daemon.wait(repair.map_or(due, |repair| repair.min(due)) - now, true);
                After::Rest
            }
        };
        // A new program would not have the last valid settings.
        let is_idle = after != After::Leave && !daemon.stopping && daemon.job.is_none();
        if is_idle && upgrade.is_installed() && daemon.reload() {
            daemon.log.say(Priority::Notice, "switching to the newly installed program");
            let failure = upgrade.switch();
            daemon.log.say(Priority::Warning, &format!("cannot switch: {failure}"));
        }
    }
    notify(NotifyState::Stopping);
    if let Some(job) = daemon.job.take() {
        job.answer(&Err(Failure::new("the daemon was stopped before the run began")));
    }
    Ok(())
}

impl Daemon<'_> {
    /// Waits for the next wake-up, and gives whether the run has ended.
    fn wait(&mut self, at_most: Duration, healthy: bool) -> bool {
        if healthy {
            notify(NotifyState::Watchdog);
        }
        match self.wakes.recv_timeout(at_most.min(self.heartbeat)) {
            Ok(Wake::RunEnded) => return true,
            Ok(Wake::Signal(SIGUSR1) | Wake::Slot) => self.run_now = true,
            Ok(Wake::Signal(SIGHUP)) => self.reload_now = true,
            Ok(Wake::Signal(_)) => self.stopping = true,
            Ok(Wake::Order(job)) => self.job = Some(job),
            Ok(Wake::Drift(resources)) => self.drift.suspect(resources),
            // A node that is shut out does not go on with its cached catalog.
            Ok(Wake::Revoked) => drop(Settled::remove(&self.settings.state_dir)),
            Err(_) => {}
        }
        false
    }

    fn turn(&mut self, turn: ScheduledRun) -> After {
        self.run_now = false;
        self.reload();
        notify(NotifyState::Status("running"));
        let is_retry = turn == ScheduledRun::Retry;
        let run = |session: Session| Session { is_retry, ..session }.run(&mut Log::open());
        let outcome = self.supervise(self.settings.clone(), run);
        self.finish(outcome, true)
    }

    /// A pushed run is for the server's present catalog, so the cached one never stands in.
    fn run_pushed(&mut self, job: PushJob) -> After {
        self.reload();
        notify(NotifyState::Status("running"));
        let mut settings = Settings { cached_catalog: CachePolicy::Never, ..self.settings.clone() };
        settings.run.noop |= job.order.noop;
        let run = |session: Session| {
            Session { trigger: Some(Trigger::Push), ..session }.run(&mut Log::open())
        };
        let outcome = loop {
            match self.supervise(settings.clone(), run) {
                Err(failure) if failure.cause == Cause::Busy && !self.stopping => {
                    self.wait(LOCKED_OUT, true);
                }
                outcome => break outcome,
            }
        };
        let is_a_turn = !job.order.noop;
        job.answer(&outcome);
        self.finish(outcome, is_a_turn)
    }

    fn repair(&mut self) -> After {
        let (suspects, started) = (self.drift.take_due(), Instant::now());
        self.reload();
        self.watch();
        if self.settings.run.noop || !self.settings.repair_drift {
            return After::Rest;
        }
        let mut history = self.drift.history();
        let outcome = self.supervise(self.settings.clone(), |session| {
            session.repair(&suspects, &mut Log::open(), |report| history.review(&suspects, report))
        });
        self.drift.resume(history);
        match outcome.transpose() {
            // False alarms, as from a busy directory, may take only a part of the time.
            None => self.drift.rest(started.elapsed().min(LONGEST_SLEEP) * 2),
            Some(Err(failure)) if matches!(failure.cause, Cause::Busy | Cause::Disabled) => {
                self.drift.suspect(suspects.into_iter().collect());
                self.drift.rest(LOCKED_OUT);
            }
            Some(outcome) => {
                // What waits for a rollout slot gets one only in a run against the server.
                let is_pending = |ended: &Ended| ended.finished.report.status == Status::Pending;
                self.run_now |= outcome.as_ref().is_ok_and(is_pending);
                return self.finish(outcome, false);
            }
        }
        After::Rest
    }

    fn watch(&mut self) {
        if let Err(failure) = self.drift.follow(&self.settings, &self.waker) {
            self.log
                .say(Priority::Warning, &format!("drift is not repaired: {}", failure.summary()));
        }
    }

    /// Concludes a run. One that does not count as a scheduled run leaves the schedule as it is. It
    /// is never retried, as a retry is a whole, real run, which is more than a noop order or a
    /// repair asked for.
    fn finish(&mut self, outcome: Result<Ended>, is_a_turn: bool) -> After {
        let (after, summary) = self.conclude(outcome);
        if is_a_turn {
            self.schedule.ran(Instant::now(), after == After::Retry);
        }
        self.watch();
        if !self.stopping && after != After::Leave {
            self.announce(&summary);
        }
        after
    }

    /// Logs the outcome. Gives what to do next, and a line for `systemctl status`.
    fn conclude(&mut self, outcome: Result<Ended>) -> (After, String) {
        let mut ended = match outcome {
            Ok(ended) => ended,
            Err(failure) => {
                self.log.no_run(&failure);
                let passes = matches!(
                    failure.cause,
                    Cause::Away | Cause::Busy | Cause::Refused(Code::AwaitingSignature)
                );
                return (if passes { After::Retry } else { After::Rest }, failure.summary());
            }
        };
        let report = &ended.finished.report;
        let is_cached = report.cached_catalog.is_some() || report.trigger == Some(Trigger::Drift);
        if !is_cached && report.errors.is_empty() && !report.noop {
            let (groups, waker) = (std::mem::take(&mut ended.finished.groups), self.waker.clone());
            self.watchers = Watchers::start(groups, move || drop(waker.send(Wake::Slot)));
        }
        let summary = self.log.report(report);
        let unfinished = ended.server_was_away || report.status == Status::Pending && !report.noop;
        // The run may have broken the settings, and a new daemon would not have the last valid
        // ones. So a restart stays owed until they are mended.
        if !self.stopping && self.reload() {
            match ended.restart_if_owed() {
                Ok(true) => return (After::Leave, summary),
                Ok(false) => {}
                Err(failure) => self.log.say(Priority::Error, &failure.summary()),
            }
        }
        (if unfinished { After::Retry } else { After::Rest }, summary)
    }

    fn supervise<T: Send>(
        &mut self,
        settings: Settings,
        run: impl FnOnce(Session) -> Result<T> + Send,
    ) -> Result<T> {
        let stop = Arc::<AtomicBool>::default();
        let session = Session {
            settings: &settings,
            stop: stop.clone(),
            warnings: self.outdated.iter().cloned().collect(),
            is_retry: false,
            trigger: None,
        };
        let end_guard = RunEndGuard(self.waker.clone());
        let limit = Instant::now() + settings.run_timeout;
        let outcome = std::thread::scope(|scope| {
            let work = move || {
                let _end_guard = end_guard;
                run(session)
            };
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            loop {
                let left = limit.checked_duration_since(Instant::now());
                if (self.stopping || left.is_none()) && !stop.swap(true, Ordering::Relaxed) {
                    let why = if self.stopping { "told to stop" } else { "over run_timeout" };
                    let message = format!("{why}: the run ends after the resource that it is at");
                    self.log.say(Priority::Warning, &message);
                }
                if self.wait(left.unwrap_or(LONGEST_SLEEP), Instant::now() < limit + OVERTIME) {
                    return thread.ok()?.join().ok();
                }
            }
        });
        outcome.unwrap_or_else(|| Err(Failure::new("the run crashed, or could not be started")))
    }

    /// Takes the file's settings if they work, and says whether they did.
    fn reload(&mut self) -> bool {
        let checked =
            (self.read_settings)().and_then(|new| self.check_settings(&new).map(|()| new));
        let outdated = checked.as_ref().err().map(|failure| {
            format!(
                "the daemon keeps its last valid settings, and will not restart: {}",
                failure.summary()
            )
        });
        if let Some(warning) = outdated.as_ref()
            && outdated != self.outdated
        {
            self.log.say(Priority::Warning, warning);
        }
        self.outdated = outdated;
        let Ok(settings) = checked else { return false };
        self.schedule.set_interval(Instant::now(), settings.interval);
        let _ = self.listener.send(settings.clone());
        self.settings = settings;
        true
    }

    /// Refuses settings that would cut the node off, since no catalog could then correct them.
    fn check_settings(&self, new: &Settings) -> Result<()> {
        if new.state_dir != self.settings.state_dir {
            return Err(Failure::new("`state_dir` changes only with a restart"));
        }
        let moved = session::server_of(new) != session::server_of(&self.settings);
        if (moved || new.certname != self.settings.certname)
            && NodeIdentity::load(&new.state_dir)?.is_some()
        {
            let brief = Settings { request_timeout: PROBE_TIMEOUT, ..new.clone() };
            let link = ServerLink::open(&brief, Arc::default())?;
            return if moved { link.probe() } else { Ok(()) };
        }
        Ok(())
    }

    fn announce(&self, what: &str) {
        let wait = self.schedule.next().0.saturating_duration_since(Instant::now());
        let seconds = i64::try_from(wait.as_secs()).unwrap_or(i64::MAX);
        let next = format!("next run in {:#}", jiff::SignedDuration::from_secs(seconds));
        notify(NotifyState::Status(&format!("{}; {next}", what.replace('\n', " "))));
        self.log.say(Priority::Info, &next);
    }
}

/// Tells the main thread that the run has ended, also by a panic.
struct RunEndGuard(Sender<Wake>);

impl Drop for RunEndGuard {
    fn drop(&mut self) {
        let _ = self.0.send(Wake::RunEnded);
    }
}

fn forward_signals(waker: Sender<Wake>) -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP, SIGUSR1])?;
    let forward = move || signals.forever().try_for_each(|signal| waker.send(Wake::Signal(signal)));
    std::thread::Builder::new().spawn(forward).map(drop)
}

/// Without systemd nobody listens, which is no error.
fn notify(state: NotifyState) {
    let _ = sd_notify::notify(&[state]);
}
