//! Listens to systemd for signs that a unit may have left its declared state.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::Notify;
use zbus::wire::OwnedObjectPath;
use zbus::{MatchRule, MessageStream};

use super::bus::{Fault, MANAGER, MANAGER_PATH, SYSTEMD, call, changed_property, connect, within};
use crate::error::Error;

const LIMIT: Duration = Duration::from_secs(25);
const RECONNECT: Duration = Duration::from_secs(2);
/// A unit that is being restarted is inactive for a moment.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
pub struct WatchedUnit {
    pub resource: String,
    pub name: String,
    pub running: Option<bool>,
    pub has_enable: bool,
}

/// Returns only if there is nothing to watch. Each time it connects, it suspects every unit.
pub async fn watch_units(
    units: &[WatchedUnit],
    suspect: &dyn Fn(Vec<String>),
    warn: &dyn Fn(String),
) {
    let mut last_fault = String::new();
    while !units.is_empty() && super::is_booted() {
        let Err(fault) = listen(units, suspect).await;
        let fault = Error::from(fault).to_string();
        if fault != last_fault {
            warn(format!("units are not watched for drift until systemd is back: {fault}"));
        }
        last_fault = fault;
        tokio::time::sleep(RECONNECT).await;
    }
}

async fn listen(units: &[WatchedUnit], suspect: &dyn Fn(Vec<String>)) -> Result<Infallible, Fault> {
    let bus = connect(false).await?;
    let mut by_path = HashMap::<String, Vec<&WatchedUnit>>::new();
    for unit in units.iter().filter(|unit| unit.running.is_some()) {
        // This gives the path of the unit's main name, which is the one that signals come from.
        match call(&bus, MANAGER_PATH, MANAGER, "LoadUnit", &(&unit.name,)).await {
            Err(Fault::Refused { .. }) => {}
            reply => {
                let path: OwnedObjectPath = reply?.body().deserialize()?;
                by_path.entry(path.to_string()).or_default().push(unit);
            }
        }
    }
    let rule =
        MatchRule::builder().msg_type(zbus::message::Type::Signal).sender(SYSTEMD).build()?;
    let mut signals = within(LIMIT, MessageStream::for_match_rule(rule, &bus, None)).await?;
    let (suspects, news) = (RefCell::new(BTreeSet::new()), Notify::new());

    // This loop never pauses: a stream that is left unread fills up, and then holds up every reply.
    let collect = async {
        while let Some(Ok(signal)) = signals.next().await {
            let (header, mut suspects) = (signal.header(), suspects.borrow_mut());
            if header
                .member()
                .is_some_and(|it| matches!(it.as_str(), "UnitFilesChanged" | "Reloading"))
            {
                suspects.extend(units.iter().filter(|it| it.has_enable).map(|it| &it.resource));
            }
            let concerned = header.path().and_then(|path| by_path.get(path.as_str()));
            if let Some((concerned, state)) = concerned
                .and_then(|it| Some((it, changed_property::<String>(&signal, "ActiveState")?)))
            {
                for unit in concerned {
                    match (unit.running, state.as_str()) {
                        (Some(true), "inactive" | "failed") | (Some(false), "active") => {
                            suspects.insert(&unit.resource);
                        }
                        (Some(true), "activating") => drop(suspects.remove(&unit.resource)),
                        _ => {}
                    }
                }
            }
            if !suspects.is_empty() {
                news.notify_one();
            }
        }
    };
    let tell = async {
        call(&bus, MANAGER_PATH, MANAGER, "Subscribe", &()).await?;
        suspect(units.iter().map(|unit| unit.resource.clone()).collect());
        loop {
            news.notified().await;
            tokio::time::sleep(SETTLE).await;
            let resources: Vec<String> = suspects.take().into_iter().cloned().collect();
            if !resources.is_empty() {
                suspect(resources);
            }
        }
    };
    tokio::select! {
        () = collect => Err(Fault::Away("the connection was closed".into())),
        fault = tell => fault,
    }
}
