//! Sends alerts to the site's webhook, until it accepts them.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Monitor;
use crate::store::{self, Topic};
use crate::webhook::Webhook;

/// After this long, another server takes over from one that died while sending.
const CLAIM: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const GIVE_UP: Duration = Duration::from_secs(86_400);
/// A server with no webhook keeps alerts for this long, in case another server sends them.
const UNWANTED: Duration = Duration::from_secs(600);

/// Returns when the server closes, but not in the middle of sending.
pub async fn deliver(monitor: Arc<Monitor>) {
    let mut raised = monitor.store.watch(Topic::Alerts);
    loop {
        let pause = match &monitor.settings.alert_webhook {
            Some(webhook) => send_next(&monitor, webhook).await,
            None => monitor
                .store
                .forget_alerts_due_before(Timestamp::now() - UNWANTED)
                .await
                .map(|()| UNWANTED),
        };
        let pause = pause.unwrap_or_else(|error| {
            tracing::warn!("cannot read the alerts: {error}");
            Duration::from_secs(5)
        });
        monitor.shutdown.hold(pause, raised.changed()).await;
        if monitor.shutdown.is_closing() {
            return;
        }
    }
}

/// Sends the alert that is due, and gives the time until there may be another.
async fn send_next(monitor: &Monitor, webhook: &Webhook) -> store::Result<Duration> {
    let (_, due) = monitor.store.waiting_alerts().await?;
    let Some(due) = due else { return Ok(LONGEST_PAUSE) };
    if let Ok(wait) = Duration::try_from(due.duration_since(Timestamp::now())) {
        return Ok(wait.min(CLAIM));
    }
    let Some(queued) = monitor.store.claim_alert(Timestamp::now() + CLAIM).await? else {
        return Ok(Duration::ZERO);
    };
    let (alert, attempts) = (queued.alert.to_string(), queued.attempts);
    let retry = match webhook.send(&queued).await {
        Ok(()) => {
            monitor.metrics.delivery("taken");
            tracing::info!(alert, attempts, "the webhook took an alert");
            None
        }
        Err(why) if Timestamp::now() > queued.raised + GIVE_UP => {
            monitor.metrics.delivery("dropped");
            tracing::error!(
                alert,
                attempts,
                why,
                "the webhook never took an alert, which is dropped"
            );
            None
        }
        Err(why) => {
            monitor.metrics.delivery("failed");
            tracing::warn!(alert, attempts, why, "the webhook did not take an alert");
            let pause = Duration::from_millis(500) * (1 << attempts.min(16));
            Some(Timestamp::now() + pause.min(LONGEST_PAUSE))
        }
    };
    monitor.store.release_alert(queued.number, retry).await.map(|()| Duration::ZERO)
}
