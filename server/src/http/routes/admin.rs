//! What operators ask for.

use axum::Json;
use cm_catalog::NodeName;
use cm_catalog::api::{
    Code, MAX_NODES_PER_PAGE, MAX_REPORTS_PER_PAGE, NodeDetail, NodeSummary, Page, StoredReport,
};
use jiff::Timestamp;

use super::{Answer, State};
use crate::Server;
use crate::http::Refusal;
use crate::http::body::{Query, Segment};

pub async fn nodes(server: State, Query(page): Query<Page<String>>) -> Answer<Vec<NodeSummary>> {
    let limit = page.limit.unwrap_or(MAX_NODES_PER_PAGE).min(MAX_NODES_PER_PAGE);
    let after = page.after.unwrap_or_default();
    Ok(Json(server.store.nodes(&after, limit, stale_before(&server)).await?))
}

pub async fn node(server: State, Segment(name): Segment<NodeName>) -> Answer<NodeDetail> {
    let summary = known(&server, &name).await?;
    Ok(Json(NodeDetail { summary, facts: server.store.facts(&name).await? }))
}

pub async fn reports(
    server: State,
    Segment(name): Segment<NodeName>,
    Query(page): Query<Page<i64>>,
) -> Answer<Vec<StoredReport>> {
    known(&server, &name).await?;
    let limit = page.limit.unwrap_or(MAX_REPORTS_PER_PAGE).min(MAX_REPORTS_PER_PAGE);
    Ok(Json(server.store.reports(&name, page.after, limit).await?))
}

fn stale_before(server: &Server) -> Timestamp {
    Timestamp::now() - server.settings.stale_after
}

pub async fn known(server: &Server, name: &NodeName) -> Result<NodeSummary, Refusal> {
    server.store.node(name, stale_before(server)).await?.ok_or_else(|| {
        Refusal::new(Code::NotFound, format!("no node is enrolled as {name}"))
            .hint("`cm nodes` lists them")
    })
}
