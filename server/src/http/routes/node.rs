//! What a node tells the server: its reports, and that its agent is disabled.

use std::time::Duration;

use axum::http::StatusCode;
use cm_api::{Delivery, Disabling, MAX_REPORT_KIB};
use cm_catalog::Report;

use super::State;
use crate::check_in;
use crate::error::ApiError;
use crate::http::body::{Body, Query};
use crate::http::caller::CallingNode;

pub async fn report(
    node: CallingNode,
    server: State,
    Query(delivery): Query<Delivery>,
    Body(mut report): Body<Report, MAX_REPORT_KIB>,
) -> Result<StatusCode, ApiError> {
    let age = Duration::from_millis(delivery.age_ms);
    check_in::record_report(&server.check_ins, &node.name, &mut report, age).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn disabled(
    node: CallingNode,
    server: State,
    Body(Disabling { reason }): Body<Disabling>,
) -> Result<StatusCode, ApiError> {
    server.store.set_disabled(&node.name, reason.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}
