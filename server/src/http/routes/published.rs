//! What nodes see of each other, and taking a node out of it.

use axum::Json;
use cm_api::{Export, Neighbour, NodeClass, Retired};
use cm_catalog::NodeName;
use serde::Deserialize;

use super::{Answer, State};
use crate::ca;
use crate::http::body::{Query, Segment};
use crate::operator::CallingOperator;

#[derive(Deserialize)]
pub struct NodesQuery {
    environment: String,
    class: Option<String>,
}

#[derive(Deserialize)]
pub struct ExportsQuery {
    environment: String,
    define: String,
    class: Option<String>,
}

pub async fn nodes(server: State, Query(query): Query<NodesQuery>) -> Answer<Vec<Neighbour>> {
    Ok(Json(server.store.neighbours(&query.environment, query.class.as_deref()).await?))
}

pub async fn classes(server: State, Query(query): Query<NodesQuery>) -> Answer<Vec<NodeClass>> {
    Ok(Json(server.store.classes(&query.environment, query.class.as_deref()).await?))
}

pub async fn exports(server: State, Query(query): Query<ExportsQuery>) -> Answer<Vec<Export>> {
    Ok(Json(server.store.exports(&query.environment, &query.define, query.class.as_deref()).await?))
}

pub async fn retire(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<NodeName>,
) -> Answer<Retired> {
    ca::retire_node(&server.agent_ca, &caller, &name).await.map(Json)
}
