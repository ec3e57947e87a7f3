//! How the server is watched from outside: its health check, its metrics and the alert webhook.

pub mod alerts;
mod health;
pub mod metrics;
pub mod plain;

use std::sync::Arc;

pub use health::health;

use crate::ca::AgentCa;
use crate::environment::Environments;
use crate::push::Pushes;
use crate::rollout::Rollouts;
use crate::settings::Settings;
use crate::shutdown::Shutdown;
use crate::store::Store;

/// This server's counters, and the services whose state the metrics show.
pub struct Monitor {
    pub metrics: Arc<metrics::Metrics>,
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub shutdown: Arc<Shutdown>,
    pub agent_ca: Arc<AgentCa>,
    pub environments: Arc<Environments>,
    pub pushes: Arc<Pushes>,
    pub rollouts: Arc<Rollouts>,
}
