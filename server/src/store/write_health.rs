//! Whether the database takes writes. A database on a full disk, or a replica, still answers every
//! query.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Result, Store};

/// A failed check-in counts for this long, as the probe's small write may fit where a report does not.
const REMEMBERED: Duration = Duration::from_secs(10);
const BETWEEN_PROBES: Duration = Duration::from_secs(2);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// A database whose probes have all timed out for this long is no longer just busy.
const LONGEST_STALL: Duration = Duration::from_secs(8);

/// When the latest check-in or probe ended, and whether it was written.
#[derive(Default)]
pub(super) struct WriteHealth(Mutex<Option<(Instant, bool)>>);

impl WriteHealth {
    pub fn note(&self, is_written: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), is_written));
    }

    fn last(&self) -> Option<(Instant, bool)> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Anyone can call the health check, so this writes only if nothing has been written lately.
    pub async fn takes_writes(&self) -> bool {
        let mut stalled_since = self.probing.lock().await;
        let last = self.write_health.last();
        if let Some((at, is_written)) = last
            && at.elapsed() < if is_written { BETWEEN_PROBES } else { REMEMBERED }
        {
            return is_written;
        }
        let probed = tokio::time::timeout(PROBE_TIMEOUT, self.probe()).await;
        *stalled_since =
            if probed.is_err() { Some(stalled_since.unwrap_or_else(Instant::now)) } else { None };
        let is_only_busy = stalled_since.is_some_and(|since| since.elapsed() < LONGEST_STALL)
            && last.is_none_or(|it| it.1);
        let is_written = probed.map_or(is_only_busy, |result| result.is_ok());
        self.write_health.note(is_written);
        is_written
    }

    async fn probe(&self) -> Result<()> {
        let write = sqlx::query(
            "INSERT INTO topics (name, announcements) VALUES ('Probe', 1)
             ON CONFLICT (name) DO UPDATE SET announcements = topics.announcements + 1",
        );
        Ok(write.execute(&self.writer).await.map(drop)?)
    }
}
