//! Rollout groups: their members' slots, and what operators see and order.

use axum::Json;
use cm_api::{RolloutOrder, RolloutStatus, SlotAnswer, SlotRequest};

use super::{Answer, State};
use crate::http::body::{Body, Segment};
use crate::http::caller::CallingNode;
use crate::operator::CallingOperator;
use crate::rollout::{self, Control};

pub async fn slot(
    node: CallingNode,
    server: State,
    Segment(name): Segment<String>,
    Body(request): Body<SlotRequest, 1024>,
) -> Answer<SlotAnswer> {
    rollout::answer(&server.rollouts, name, &node.name, &request).await.map(Json)
}

pub async fn list(server: State) -> Answer<Vec<RolloutStatus>> {
    rollout::statuses(&server.rollouts).await.map(Json)
}

pub async fn pause(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<String>,
    Body(order): Body<RolloutOrder>,
) -> Answer<RolloutStatus> {
    let id = rollout::group_id(name, order.environment)?;
    rollout::control(&server.rollouts, id, Control::Pause, &caller).await.map(Json)
}

pub async fn resume(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<String>,
    Body(order): Body<RolloutOrder>,
) -> Answer<RolloutStatus> {
    let id = rollout::group_id(name, order.environment)?;
    rollout::control(&server.rollouts, id, Control::Resume, &caller).await.map(Json)
}
