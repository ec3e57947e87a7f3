//! Environments: deploying them, pinning nodes to them, and their files for a plan.

use axum::Json;
use axum::response::{IntoResponse, Response};
use cm_api::{DeployRequest, Deployed, EnvironmentSummary, NodeSummary, Pin, Sources};
use cm_catalog::{Digest, NodeName};
use serde::Deserialize;

use super::{Answer, State, content};
use crate::environment::{self, SourceContent};
use crate::error::ApiError;
use crate::http::body::{Body, Query, Segment};
use crate::operator::Operator;

/// An environment's name may hold `/`, so it goes in the query and not in the path.
#[derive(Deserialize)]
pub struct Wanted {
    environment: String,
    digest: Option<Digest>,
}

pub async fn list(server: State) -> Json<Vec<EnvironmentSummary>> {
    Json(server.environments.summaries())
}

pub async fn deploy(
    caller: Operator,
    server: State,
    Body(request): Body<DeployRequest>,
) -> Answer<Deployed> {
    let environments = environment::deploy(&server.environments, request, &caller.name).await?;
    Ok(Json(Deployed { environments }))
}

pub async fn pin(
    caller: Operator,
    server: State,
    headers: axum::http::HeaderMap,
    Segment(name): Segment<NodeName>,
    Body(pin): Body<Pin>,
) -> Answer<NodeSummary> {
    server.known_node(&name).await?;
    environment::pin(&server.environments, &caller, &name, pin.environment.as_deref()).await?;
    Ok(Json(super::queries::as_understood(&headers, server.known_node(&name).await?)))
}

pub async fn sources(server: State, Query(wanted): Query<Wanted>) -> Answer<Sources> {
    environment::sources(&server.environments, &wanted.environment).await.map(Json)
}

pub async fn source_file(
    server: State,
    Query(wanted): Query<Wanted>,
) -> Result<Response, ApiError> {
    let deployment = environment::current(&server.environments, &wanted.environment).await?;
    let digest = wanted.digest.ok_or_else(|| ApiError::bad_request("`digest` is missing"))?;
    match environment::source_file(&server.environments, deployment, digest).await? {
        SourceContent::InContentStore => content::stream(&server, digest).await,
        SourceContent::Bytes(bytes) => Ok(bytes.into_response()),
    }
}
