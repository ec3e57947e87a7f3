//! The health check that load balancers call.

use cm_api::{Code, Health};

use super::Monitor;
use crate::error::ApiError;

/// Fails where another server may do better, so that a load balancer takes this one out.
pub async fn health(monitor: &Monitor) -> Result<Health, ApiError> {
    let trouble = if monitor.shutdown.has_begun() {
        "the server is stopping"
    } else if !monitor.store.is_reachable() {
        "the server cannot reach its database"
    } else if !monitor.store.takes_writes().await {
        "the server cannot write to its database"
    } else if monitor.environments.is_behind() {
        "the server cannot load what is deployed"
    } else {
        return Ok(Health { status: "ok", deployed: monitor.environments.is_deployed() });
    };
    Err(ApiError::new(Code::Unavailable, trouble))
}
