//! Rollouts, group by group.

use std::sync::Arc;

use cm_api::{RolloutState, RolloutStatus};
use serde_json::json;

use super::State;
use super::page::{Page, Shown};
use crate::http::Server;
use crate::http::viewer::Viewer;

pub async fn show(viewer: Viewer, server: State) -> Shown {
    Ok(viewer.sees("rollouts", json!({"rollouts": by_urgency(&server).await?})))
}

/// The rollouts that are not idle.
pub async fn under_way(server: &Arc<Server>) -> Result<Vec<RolloutStatus>, Page> {
    let mut rollouts = by_urgency(server).await?;
    rollouts.retain(|it| it.state != RolloutState::Idle);
    Ok(rollouts)
}

async fn by_urgency(server: &Arc<Server>) -> Result<Vec<RolloutStatus>, Page> {
    let mut rollouts = crate::rollout::statuses(&server.rollouts).await?;
    rollouts.sort_by_key(|it| (it.state != RolloutState::Halted, it.state == RolloutState::Idle));
    Ok(rollouts)
}
