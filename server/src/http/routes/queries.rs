//! Questions about nodes, their reports and their resources.

use axum::Json;
use axum::http::{HeaderMap, header};
use cm_api::{
    MAX_NODES_PER_PAGE, MAX_REPORTS_PER_PAGE, NodeDetail, NodeFilter, NodeResource, NodeStatus,
    NodeSummary, PageQuery, ResourceName, StoredReport,
};
use cm_catalog::NodeName;
use serde::Deserialize;

use super::{Answer, State};
use crate::error::ApiError;
use crate::http::body::{Query, Segment};

pub async fn nodes(
    server: State,
    headers: HeaderMap,
    Query(page): Query<PageQuery<String>>,
    Query(pairs): Query<Vec<(String, String)>>,
) -> Answer<Vec<NodeSummary>> {
    let mut filter = NodeFilter::default();
    for (key, value) in pairs.iter().filter(|(key, _)| key != "after" && key != "limit") {
        filter.add(key, value).map_err(ApiError::bad_request)?;
    }
    let (after, limit) = bounds(&page);
    let nodes = server.store.nodes(&filter, after, limit, server.settings.stale_before()).await?;
    Ok(Json(nodes.into_iter().map(|node| as_understood(&headers, node)).collect()))
}

pub async fn node(
    server: State,
    headers: HeaderMap,
    Segment(name): Segment<NodeName>,
) -> Answer<NodeDetail> {
    let summary = as_understood(&headers, server.known_node(&name).await?);
    let (facts, is_incomplete) = server.store.latest_facts(&name).await?.unzip();
    Ok(Json(NodeDetail { summary, facts, facts_incomplete: is_incomplete == Some(true) }))
}

/// The first release's `cm` refuses a whole listing over a status that it does not know.
pub fn as_understood(headers: &HeaderMap, node: NodeSummary) -> NodeSummary {
    let is_first_release = headers.get(header::USER_AGENT).is_some_and(|it| it == "cm/0.1.0");
    match node.status {
        NodeStatus::Disabled if is_first_release => {
            NodeSummary { status: NodeStatus::Stale, ..node }
        }
        _ => node,
    }
}

pub async fn reports(
    server: State,
    Segment(name): Segment<NodeName>,
    Query(page): Query<PageQuery<i64>>,
) -> Answer<Vec<StoredReport>> {
    server.known_node(&name).await?;
    let limit = page.limit.unwrap_or(MAX_REPORTS_PER_PAGE).min(MAX_REPORTS_PER_PAGE);
    Ok(Json(server.store.reports(&name, page.after, limit).await?))
}

#[derive(Deserialize)]
pub struct ResourceQuery {
    resource: ResourceName,
}

pub async fn nodes_with(
    server: State,
    Query(page): Query<PageQuery<String>>,
    Query(query): Query<ResourceQuery>,
) -> Answer<Vec<NodeResource>> {
    let (after, limit) = bounds(&page);
    Ok(Json(server.store.nodes_with(&query.resource, after, limit).await?))
}

pub async fn resources_of(
    server: State,
    Segment(name): Segment<NodeName>,
    Query(page): Query<PageQuery<String>>,
) -> Answer<Vec<NodeResource>> {
    server.known_node(&name).await?;
    let (after, limit) = bounds(&page);
    Ok(Json(server.store.resources_of(&name, "", after, limit).await?))
}

pub fn bounds(page: &PageQuery<String>) -> (&str, u32) {
    let limit = page.limit.unwrap_or(MAX_NODES_PER_PAGE).min(MAX_NODES_PER_PAGE);
    (page.after.as_deref().unwrap_or_default(), limit)
}
