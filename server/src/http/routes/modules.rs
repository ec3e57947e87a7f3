//! The registry.

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_registry::api::{PublishRequest, Published, Release, YankRequest};
use cm_registry::package::MAX_ARCHIVE_BYTES;
use cm_registry::{Name, Version};
use serde::Deserialize;

use super::{Answer, State};
use crate::error::ApiError;
use crate::http::body::{Body, Query, Segment};
use crate::operator::CallingOperator;
use crate::registry;

/// Room for the largest archive in base64, and the JSON around it.
const PUBLISH_KIB: usize = MAX_ARCHIVE_BYTES / 1024 * 4 / 3 + 2;

#[derive(Deserialize)]
pub struct ModulesQuery {
    #[serde(default)]
    q: String,
}

pub async fn search(server: State, Query(search): Query<ModulesQuery>) -> Answer<Vec<Release>> {
    Ok(Json(registry::search(&server.store, &search.q).await?))
}

pub async fn releases(server: State, Segment(name): Segment<Name>) -> Answer<Vec<Release>> {
    registry::releases(&server.store, &name).await.map(Json)
}

pub async fn archive(
    server: State,
    Segment((name, version)): Segment<(Name, Version)>,
) -> Result<Response, ApiError> {
    let archive = registry::archive(&server.store, &name, &version).await?;
    Ok(([(header::CONTENT_TYPE, "application/gzip")], archive).into_response())
}

pub async fn publish(
    caller: CallingOperator,
    server: State,
    Body(request): Body<PublishRequest, PUBLISH_KIB>,
) -> Answer<Published> {
    registry::publish(&server.store, &caller, request).await.map(Json)
}

pub async fn yank(
    caller: CallingOperator,
    server: State,
    Segment((name, version)): Segment<(Name, Version)>,
    Body(request): Body<YankRequest>,
) -> Answer<Release> {
    registry::yank(&server.store, &caller, &name, &version, request).await.map(Json)
}
