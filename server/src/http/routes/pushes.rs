//! Pushes, for the operators who start them and for the daemons that carry them out.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cm_api::{OrderProgress, OutdatedNodes, PageQuery, Push, PushRequest};
use serde::Deserialize;

use super::queries::bounds;
use super::{Answer, State};
use crate::error::ApiError;
use crate::http::body::{Body, Query, Segment};
use crate::http::caller::CallingNode;
use crate::operator::CallingOperator;
use crate::{environment, push};

#[derive(Deserialize)]
pub struct Since {
    after: Option<i64>,
}

#[derive(Deserialize)]
pub struct Within {
    environment: String,
}

pub async fn outdated(
    server: State,
    Query(within): Query<Within>,
    Query(page): Query<PageQuery<String>>,
) -> Answer<OutdatedNodes> {
    let (after, limit) = bounds(&page);
    environment::outdated(&server.environments, &within.environment, after, limit).await.map(Json)
}

pub async fn start(
    caller: CallingOperator,
    server: State,
    Body(request): Body<PushRequest, { 8 * 1024 }>,
) -> Answer<Push> {
    push::start(&server.pushes, &caller, request).await.map(Json)
}

pub async fn show(
    server: State,
    Segment(id): Segment<i64>,
    Query(Since { after }): Query<Since>,
) -> Answer<Push> {
    push::show(&server.pushes, id, after).await.map(Json)
}

pub async fn stop(
    caller: CallingOperator,
    server: State,
    Segment(id): Segment<i64>,
) -> Answer<Push> {
    push::stop(&server.pushes, &caller, id).await.map(Json)
}

pub async fn next_order(node: CallingNode, server: State) -> Response {
    match push::next_order(&server.pushes, &node.name, node.certificate).await {
        Ok(order) => Json(order).into_response(),
        Err(refusal) => {
            ([(header::CONNECTION, HeaderValue::from_static("close"))], refusal).into_response()
        }
    }
}

pub async fn answer_order(
    node: CallingNode,
    server: State,
    Segment(id): Segment<i64>,
    Body(progress): Body<OrderProgress, 1024>,
) -> Result<StatusCode, ApiError> {
    push::answer_order(&server.pushes, id, &node.name, progress.result.as_ref()).await?;
    Ok(StatusCode::NO_CONTENT)
}
