//! Queues a job, and waits for its result.
//!
//! The signal that carries the result may come before the reply that names the job, or never. So
//! signals are collected from before the call, and the job is also polled for.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use tokio::sync::Notify;
use zbus::wire::OwnedObjectPath;
use zbus::{Connection, MatchRule, Message, MessageStream};

use super::UnitStatus;
use super::bus::{
    Bus, Fault, MANAGER, MANAGER_PATH, PROPERTIES, SYSTEMD, call, changed_property, within,
};
use crate::context::STOP_CHECK;

const MATCH_LIMIT: Duration = Duration::from_secs(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Job {
    #[display("start")]
    Start,
    #[display("stop")]
    Stop,
    #[display("restart")]
    Restart,
    #[display("reload")]
    Reload,
}

impl Job {
    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Start => "StartUnit",
            Self::Stop => "StopUnit",
            Self::Restart => "RestartUnit",
            Self::Reload => "ReloadUnit",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum JobEnd {
    /// systemd's word for how it went. Only `done` is good.
    Result {
        word: String,
        /// Whether the unit's conditions were met, if a signal has said so. It cannot be asked
        /// afterwards, because systemd forgets a unit as soon as that is inactive.
        conditions_met: Option<bool>,
    },
    /// The job is over, and only the unit's state can tell how it went.
    Unheard,
    StillRunning,
}

/// A `JobRemoved` signal for the unit in question.
struct Removed {
    sender: Option<String>,
    job: OwnedObjectPath,
    result: String,
}

fn sender(message: &Message) -> Option<String> {
    message.header().sender().map(ToString::to_string)
}

impl Bus {
    /// Queues a job, and waits until it ends or `gives_up` says so.
    pub(super) fn run_job(
        &self,
        job: Job,
        unit: &UnitStatus,
        gives_up: &dyn Fn(Instant) -> bool,
    ) -> Result<JobEnd, Fault> {
        let (started, queued) = (Instant::now(), RefCell::new(None));
        let gives_up = || gives_up(started);
        let heard = self.with(async |bus| listen(bus, job, unit, &queued, &gives_up).await);
        let (Err(Fault::Away(_)), Some(path)) = (&heard, queued.take()) else { return heard };
        // The signal may have gone with the connection, so a new subscription would not do.
        while exists(self.property::<u32>(path.as_str(), "Job", "Id"))? {
            if gives_up() {
                return Ok(JobEnd::StillRunning);
            }
            std::thread::sleep(STOP_CHECK);
        }
        Ok(JobEnd::Unheard)
    }
}

fn exists<T>(answer: Result<T, Fault>) -> Result<bool, Fault> {
    match answer {
        Err(fault) if fault.is(&["UnknownObject"]) => Ok(false),
        answer => answer.map(|_| true),
    }
}

async fn listen(
    bus: &Connection,
    job: Job,
    unit: &UnitStatus,
    queued: &RefCell<Option<OwnedObjectPath>>,
    gives_up: &dyn Fn() -> bool,
) -> Result<JobEnd, Fault> {
    let rule =
        MatchRule::builder().msg_type(zbus::message::Type::Signal).sender(SYSTEMD).build()?;
    let mut signals = within(MATCH_LIMIT, MessageStream::for_match_rule(rule, bus, None)).await?;
    let (removed, news) = (RefCell::new(Vec::new()), Notify::new());
    let conditions_met = Cell::new(None);

    // This loop never pauses: a stream that is left unread fills up, and then holds up every reply.
    let collect = async {
        while let Some(Ok(signal)) = signals.next().await {
            let header = signal.header();
            if header.path().is_some_and(|path| path.as_str() == unit.path) {
                let said = changed_property(&signal, "ConditionResult");
                conditions_met.set(said.or(conditions_met.get()));
            }
            if header.member().is_none_or(|member| member.as_str() != "JobRemoved") {
                continue;
            }
            let body = signal.body().deserialize::<(u32, OwnedObjectPath, String, String)>();
            if let Ok((_, job, name, result)) = body
                && name == unit.id
            {
                removed.borrow_mut().push(Removed { sender: sender(&signal), job, result });
                news.notify_one();
            }
        }
    };
    let wait = async {
        match call(bus, MANAGER_PATH, MANAGER, "Subscribe", &()).await {
            Err(fault) if !fault.is(&["AlreadySubscribed"]) => return Err(fault),
            _ => {}
        }
        let reply = call(bus, MANAGER_PATH, MANAGER, job.method(), &(&unit.id, "replace")).await?;
        let path: OwnedObjectPath = reply.body().deserialize()?;
        queued.replace(Some(path.clone()));
        let result = || {
            let removed = removed.borrow();
            let ours = removed.iter().find(|it| it.job == path && it.sender == sender(&reply));
            ours.map(|ours| JobEnd::Result {
                word: ours.result.clone(),
                conditions_met: conditions_met.get(),
            })
        };
        let mut is_gone = false;
        loop {
            if let Some(result) = result() {
                return Ok(result);
            }
            if tokio::time::timeout(STOP_CHECK, news.notified()).await.is_ok() {
                continue;
            }
            if is_gone {
                return Ok(JobEnd::Unheard);
            }
            let id = (format!("{SYSTEMD}.Job"), "Id");
            is_gone = !exists(call(bus, path.as_str(), PROPERTIES, "Get", &id).await)?;
            if !is_gone && gives_up() {
                return Ok(JobEnd::StillRunning);
            }
        }
    };
    tokio::select! {
        biased;
        () = collect => Err(Fault::Away("the connection was closed".into())),
        end = wait => end,
    }
}
