//! How far the server is with stopping.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

use crate::settings::Settings;

/// SIGTERM and SIGINT.
pub struct Signals(Signal, Signal);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
    #[default]
    Serving,
    /// The server still serves, but fails its health check, so that a load balancer turns away from
    /// it.
    Draining,
    /// The server takes no connection, and finishes the requests at hand.
    Closing,
}

#[derive(Default)]
pub struct Shutdown(watch::Sender<Stage>);

impl Shutdown {
    /// Goes through the stages from the first signal on, and returns when their time is up. Each
    /// further signal cuts a stage short.
    pub async fn follow(&self, mut signals: Signals, settings: &Settings) {
        signals.next().await;
        tracing::info!("stopping");
        let _ = sd_notify::notify(&[sd_notify::NotifyState::Stopping]);
        let times = [settings.shutdown_delay, settings.shutdown_timeout];
        for (stage, time) in [Stage::Draining, Stage::Closing].into_iter().zip(times) {
            self.0.send_replace(stage);
            let _ = tokio::time::timeout(time, signals.next()).await;
        }
    }

    pub async fn closing(&self) {
        let _ = self.0.subscribe().wait_for(|stage| *stage == Stage::Closing).await;
    }

    pub fn has_begun(&self) -> bool {
        *self.0.borrow() > Stage::Serving
    }

    pub fn is_closing(&self) -> bool {
        *self.0.borrow() == Stage::Closing
    }

    /// Lets a request wait for news. The wait ends with `None` after `longest`, or when the server
    /// closes.
    pub async fn hold<T>(&self, longest: Duration, waiting: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            news = tokio::time::timeout(longest, waiting) => news.ok(),
            () = self.closing() => None,
        }
    }
}
