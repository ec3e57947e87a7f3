//! Rollout groups: their members' slots, and what operators see and order.

use axum::Json;
use cm_api::{PRODUCTION, RolloutOrder, RolloutStatus, SlotAnswer, SlotRequest};
use cm_catalog::types::is_group_name;

use super::{Answer, State};
use crate::error::ApiError;
use crate::http::body::{Body, Segment};
use crate::http::caller::CallingNode;
use crate::operator::Operator;
use crate::rollout::{self, Control};
use crate::slots::GroupId;

pub async fn slot(
    node: CallingNode,
    server: State,
    Segment(name): Segment<String>,
    Body(request): Body<SlotRequest, 1024>,
) -> Answer<SlotAnswer> {
    let id = group(name, Some(request.environment.clone()))?;
    rollout::answer(&server.rollouts, &id, &node.name, &request).await.map(Json)
}

pub async fn list(server: State) -> Answer<Vec<RolloutStatus>> {
    rollout::statuses(&server.rollouts).await.map(Json)
}

pub async fn pause(
    caller: Operator,
    server: State,
    Segment(name): Segment<String>,
    Body(order): Body<RolloutOrder>,
) -> Answer<RolloutStatus> {
    let id = group(name, order.environment)?;
    rollout::control(&server.rollouts, id, Control::Pause, &caller).await.map(Json)
}

pub async fn resume(
    caller: Operator,
    server: State,
    Segment(name): Segment<String>,
    Body(order): Body<RolloutOrder>,
) -> Answer<RolloutStatus> {
    let id = group(name, order.environment)?;
    rollout::control(&server.rollouts, id, Control::Resume, &caller).await.map(Json)
}

fn group(name: String, environment: Option<String>) -> Result<GroupId, ApiError> {
    if !is_group_name(&name) {
        return Err(ApiError::bad_request(format!("{name:?} cannot be a rollout group's name")));
    }
    Ok(GroupId { name, environment: environment.unwrap_or_else(|| PRODUCTION.into()) })
}
