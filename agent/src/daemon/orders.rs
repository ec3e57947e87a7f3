//! The daemon's one lasting connection, on which the server asks for runs.
//!
//! An order carries no work: it only starts the run that the schedule would have made. The thread
//! takes one at a time, and asks for the next once the server has the result of the last.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use cm_api::{Code, LONGEST_HOLD, ORDER_HEARTBEAT, Order, OrderProgress, RunResult};
use cm_catalog::report::{Counts, Outcome, Status};
use cm_client::jitter;

use super::Wake;
use super::journal::Priority;
use super::log::Log;
use crate::output;
use crate::session::{self, Cause, Ended, Failure, NodeIdentity, Result, ServerLink, Settings};

/// The longest pause between connections. It is well within the time that an order waits for its
/// daemon.
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// The pause after a refusal, which asking again will not soon change.
const REFUSED_PAUSE: Duration = Duration::from_secs(60);
const DELIVERY_WAIT: Duration = Duration::from_secs(10);
const MOST_EVENTS: usize = 50;
const LONGEST_MESSAGE: usize = 2000;

/// An order that the daemon has taken.
pub struct PushJob {
    pub order: Order,
    result: Sender<RunResult>,
    /// This channel is closed once the server has the result.
    delivered: Receiver<()>,
}

impl PushJob {
    /// Passes the result on, and waits a little for the server to get it, as the daemon may be
    /// about to end.
    pub fn answer(self, outcome: &Result<Ended>) {
        let result = match outcome {
            Ok(ended) => run_result(&ended.finished.report),
            Err(failure) => RunResult {
                status: Status::Failed,
                noop: self.order.noop,
                summary: failure.summary(),
                report: None,
                counts: Counts::default(),
                events: Vec::new(),
            },
        };
        let _ = self.result.send(result);
        let _ = self.delivered.recv_timeout(DELIVERY_WAIT);
    }
}

fn run_result(report: &cm_catalog::Report) -> RunResult {
    let mut events: Vec<_> = report.events.iter().collect();
    if events.len() > MOST_EVENTS {
        events.sort_by_key(|event| event.outcome != Outcome::Failed);
    }
    let mut events: Vec<_> = events.into_iter().take(MOST_EVENTS).cloned().collect();
    for message in events.iter_mut().filter_map(|event| event.message.as_mut()) {
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
    }
    let failure = Failure { cause: Cause::Other, diagnostics: report.errors.clone(), served: None };
    RunResult {
        status: report.status,
        noop: report.noop,
        summary: if report.errors.is_empty() { output::summary(report) } else { failure.summary() },
        report: Some(report.id.clone()),
        counts: report.counts,
        events,
    }
}

/// Starts the thread. The sender tells it of new settings, or that the node may have been enrolled.
pub(super) fn listen(
    settings: Settings,
    daemon: Sender<Wake>,
) -> std::io::Result<Sender<Settings>> {
    let (sender, news) = mpsc::channel();
    let listener =
        Listener { settings, news, daemon, log: Log::open(), failures: 0, unanswered: None };
    std::thread::Builder::new().spawn(|| listener.run()).map(|_| sender)
}

struct Listener {
    settings: Settings,
    news: Receiver<Settings>,
    daemon: Sender<Wake>,
    log: Log,
    /// The number of failures in a row.
    failures: u32,
    /// The order whose result the server has yet to get. It outlasts a connection.
    unanswered: Option<Taken>,
}

struct Taken {
    push: i64,
    coming: Receiver<RunResult>,
    progress: OrderProgress,
    _delivered: Sender<()>,
}

impl Listener {
    fn run(mut self) {
        loop {
            let pause = match self.connection() {
                Ok(pause) => pause,
                Err(failure) => self.failed(&failure),
            };
            match self.news.recv_timeout(pause) {
                Ok(settings) => self.settings = settings,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Takes orders over one connection. Gives the pause before the next, which reads the node's
    /// certificate anew.
    fn connection(&mut self) -> Result<Duration> {
        self.catch_up();
        if !self.settings.push || NodeIdentity::load(&self.settings.state_dir)?.is_none() {
            return Ok(REFUSED_PAUSE);
        }
        // Only a run enrols.
        let request_timeout = LONGEST_HOLD + Duration::from_secs(15);
        let settings = Settings {
            token: None,
            ca_fingerprint: None,
            request_timeout,
            ..self.settings.clone()
        };
        let server = session::server_of(&settings);
        let link = ServerLink::open(&settings, Arc::default())?;
        loop {
            self.see_through(&link)?;
            let asked = Instant::now();
            let order: Option<Order> = link.client.get("/v1/orders")?;
            if std::mem::take(&mut self.failures) > 0 {
                self.log.say(Priority::Info, "connected for pushes again");
            }
            self.catch_up();
            if !self.settings.push || session::server_of(&self.settings) != server {
                return Ok(Duration::ZERO);
            }
            match order {
                Some(order) => self.take(order, &link)?,
                // The server is stopping, and has told all its daemons so at once.
                None if asked.elapsed() < LONGEST_HOLD / 2 => {
                    std::thread::sleep(jitter(Duration::from_secs(1)));
                }
                None => {}
            }
        }
    }

    fn catch_up(&mut self) {
        if let Some(settings) = self.news.try_iter().last() {
            self.settings = settings;
        }
    }

    fn take(&mut self, order: Order, link: &ServerLink) -> Result<()> {
        let progress = OrderProgress::default();
        if tell(link, order.push, &progress)? {
            let ((result, coming), (_delivered, delivered)) = (mpsc::channel(), mpsc::channel());
            let _ = self.daemon.send(Wake::Order(PushJob { order, result, delivered }));
            self.unanswered = Some(Taken { push: order.push, coming, progress, _delivered });
        } else {
            // The server has yet to notice that this order is gone, and would give it again.
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    /// Tells the server that the run is going on, for as long as it is, and then how it ended.
    fn see_through(&mut self, link: &ServerLink) -> Result<()> {
        while let Some(taken) = &mut self.unanswered {
            if taken.progress.result.is_none() {
                match taken.coming.recv_timeout(ORDER_HEARTBEAT) {
                    Ok(result) => taken.progress.result = Some(result),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
            tell(link, taken.push, &taken.progress)?;
            if taken.progress.result.is_some() {
                break;
            }
        }
        self.unanswered = None;
        Ok(())
    }

    fn failed(&mut self, failure: &Failure) -> Duration {
        // A run may have renewed the certificate since this connection was made.
        let may_pass = [Code::Internal, Code::CertificateExpired];
        let is_refused = failure.code().is_some_and(|code| !may_pass.contains(&code));
        if self.failures == 0 {
            let message = format!("not connected for pushes: {}", failure.summary());
            self.log.say(Priority::Warning, &message);
        }
        if failure.code() == Some(Code::CertificateRevoked) {
            let _ = self.daemon.send(Wake::Revoked);
        }
        self.failures = self.failures.saturating_add(1);
        let pause = match is_refused {
            true => {
                self.unanswered = None;
                REFUSED_PAUSE
            }
            false => LONGEST_PAUSE.min(Duration::from_millis(500) * (1 << self.failures.min(8))),
        };
        pause / 2 + jitter(pause / 2)
    }
}

/// Sends an order's progress, and gives whether the order still stands.
fn tell(link: &ServerLink, push: i64, progress: &OrderProgress) -> Result<bool> {
    let body = serde_json::to_vec(progress).map_err(|error| Failure::new(error.to_string()))?;
    match link.client.post_bytes(&format!("/v1/orders/{push}"), body) {
        Err(error) if error.code() == Some(Code::NotFound) => Ok(false),
        answer => Ok(answer.map(|_| true)?),
    }
}
