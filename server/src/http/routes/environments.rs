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
use crate::operator::CallingOperator;

/// An environment's name may hold `/`, so it goes in the query and not in the path.
#[derive(Deserialize)]
pub struct SourcesQuery {
    environment: String,
    digest: Option<Digest>,
}

pub async fn list(server: State) -> Json<Vec<EnvironmentSummary>> {
    Json(server.environments.summaries())
}

pub async fn deploy(
    caller: CallingOperator,
    server: State,
    Body(request): Body<DeployRequest>,
) -> Answer<Deployed> {
    let environments = environment::deploy(&server.environments, request, &caller.name).await?;
    Ok(Json(Deployed { environments }))
}

pub async fn pin(
    caller: CallingOperator,
    server: State,
    headers: axum::http::HeaderMap,
    Segment(name): Segment<NodeName>,
    Body(pin): Body<Pin>,
) -> Answer<NodeSummary> {
    server.known_node(&name).await?;
    environment::pin(&server.environments, &caller, &name, pin.environment.as_deref()).await?;
    Ok(Json(super::queries::as_understood(&headers, server.known_node(&name).await?)))
}

pub async fn sources(server: State, Query(query): Query<SourcesQuery>) -> Answer<Sources> {
    environment::sources(&server.environments, &query.environment).await.map(Json)
}

pub async fn source_file(
    server: State,
    Query(query): Query<SourcesQuery>,
) -> Result<Response, ApiError> {
    let deployment = environment::current(&server.environments, &query.environment).await?;
    let digest = query.digest.ok_or_else(|| ApiError::bad_request("`digest` is missing"))?;
    match environment::source_file(&server.environments, deployment, digest).await? {
        SourceContent::InContentStore => content::stream(&server, digest).await,
        SourceContent::Bytes(bytes) => Ok(bytes.into_response()),
    }
}
