//! How a server learns that what it keeps in memory has changed in the store.
//!
//! An announcement commits with the change and carries nothing: the watcher reads the store again.
//! Other servers poll for it, which unlike LISTEN loses nothing while a connection is down.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::AnyPool;
use tokio::sync::watch;

use super::{Error, Result, Store};

const POLL: Duration = Duration::from_millis(200);
const POLL_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(500);

/// A topic is stored by its variant's name, so none may be renamed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Alerts,
    Ca,
    Environments,
    Pushes,
    Slots,
}

impl Topic {
    pub(super) fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Default)]
pub(super) struct Topics {
    senders: Mutex<HashMap<String, watch::Sender<()>>>,
    last_poll_failed: AtomicBool,
}

impl Topics {
    pub fn wake(&self, topic: Topic) {
        if let Some(sender) = self.senders().get(&topic.name()) {
            sender.send_replace(());
        }
    }

    pub fn is_reachable(&self) -> bool {
        !self.last_poll_failed.load(Ordering::Relaxed)
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.senders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes watchers for what other servers announce, until the pool is closed.
    pub async fn poll_others(self: &Arc<Self>, readers: AnyPool) -> Result<()> {
        let mut seen = Some(counts(&readers).await?);
        let topics = Arc::downgrade(self);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                let now = counts(&readers).await;
                let Some(topics) = topics.upgrade() else { break };
                if readers.is_closed() {
                    break;
                }
                match (&now, &seen) {
                    (Err(error), Some(_)) => tracing::error!("the database is lost: {error}"),
                    (Ok(_), None) => tracing::info!("the database is back"),
                    _ => {}
                }
                for (name, sender) in &*topics.senders() {
                    // After an outage it may be another copy of the database, with other counts.
                    let changed = |now: &HashMap<_, _>| {
                        seen.as_ref().is_none_or(|seen| seen.get(name) != now.get(name))
                    };
                    if now.as_ref().is_ok_and(changed) {
                        sender.send_replace(());
                    }
                }
                topics.last_poll_failed.store(now.is_err(), Ordering::Relaxed);
                seen = now.ok();
            }
        });
        Ok(())
    }
}

async fn counts(readers: &AnyPool) -> Result<HashMap<String, i64>> {
    let query = sqlx::query_as("SELECT name, announcements FROM topics").fetch_all(readers);
    let rows: Vec<(String, i64)> =
        tokio::time::timeout(POLL_TIMEOUT, query).await.map_err(|_| Error::NoAnswer)??;
    Ok(rows.into_iter().collect())
}

impl Store {
    /// Wakes after each commit that announced `topic`, and at times for nothing. Take it before
    /// reading what it guards.
    pub fn watch(&self, topic: Topic) -> watch::Receiver<()> {
        let mut senders = self.topics.senders();
        senders.entry(topic.name()).or_insert_with(|| watch::Sender::new(())).subscribe()
    }

    /// Runs `reload` now and after each announcement, and again until it works. Never returns.
    pub async fn follow<F, E>(&self, topic: Topic, mut reload: impl FnMut() -> F)
    where
        F: Future<Output = std::result::Result<(), E>>,
        E: std::fmt::Display,
    {
        let mut changes = self.watch(topic);
        loop {
            let mut pause = RETRY;
            while let Err(error) = reload().await.map_err(|error| error.to_string()) {
                tracing::warn!("cannot catch up with the store's {topic:?}: {error}");
                let _ = tokio::time::timeout(pause, changes.changed()).await;
                pause = (pause * 2).min(RETRY * 60);
            }
            // The sender lives as long as the store.
            let _ = changes.changed().await;
        }
    }
}
