//! What operators ask for.

use axum::Json;
use cm_catalog::NodeName;
use cm_catalog::api::{
    Code, MAX_NODES_PER_PAGE, MAX_REPORTS_PER_PAGE, NodeDetail, NodeSummary, Operator,
    OperatorCreated, OperatorRequest, Page, Revoked, Role, StoredReport, TokenCreated,
    TokenRequest,
};
use jiff::Timestamp;

use super::{Answer, State};
use crate::http::Refusal;
use crate::http::body::{Body, Query, Segment};
use crate::http::caller::Admin;
use crate::{Server, ca};

pub async fn create_token(
    _: Admin,
    server: State,
    Body(request): Body<TokenRequest>,
) -> Answer<TokenCreated> {
    ca::create_token(&server, request).await.map(Json)
}

pub async fn nodes(
    _: Admin,
    server: State,
    Query(page): Query<Page<String>>,
) -> Answer<Vec<NodeSummary>> {
    let limit = page.limit.unwrap_or(MAX_NODES_PER_PAGE).min(MAX_NODES_PER_PAGE);
    let after = page.after.unwrap_or_default();
    Ok(Json(server.store.nodes(&after, limit, stale_before(&server)).await?))
}

pub async fn node(_: Admin, server: State, Segment(name): Segment<NodeName>) -> Answer<NodeDetail> {
    let summary = known(&server, &name).await?;
    Ok(Json(NodeDetail { summary, facts: server.store.facts(&name).await? }))
}

pub async fn reports(
    _: Admin,
    server: State,
    Segment(name): Segment<NodeName>,
    Query(page): Query<Page<i64>>,
) -> Answer<Vec<StoredReport>> {
    known(&server, &name).await?;
    let limit = page.limit.unwrap_or(MAX_REPORTS_PER_PAGE).min(MAX_REPORTS_PER_PAGE);
    Ok(Json(server.store.reports(&name, page.after, limit).await?))
}

pub async fn revoke(_: Admin, server: State, Segment(name): Segment<NodeName>) -> Answer<Revoked> {
    known(&server, &name).await?;
    let serials = server.revocations.revoke(&server.store, Role::Node, name.as_str()).await?;
    tracing::info!("revoked {name}");
    Ok(Json(Revoked { serials }))
}

pub async fn operators(_: Admin, server: State) -> Answer<Vec<Operator>> {
    Ok(Json(server.store.operators().await?))
}

pub async fn create_operator(
    _: Admin,
    server: State,
    Body(request): Body<OperatorRequest>,
) -> Answer<OperatorCreated> {
    ca::create_operator(&server, &request).await.map(Json)
}

pub async fn revoke_operator(
    _: Admin,
    server: State,
    Segment(name): Segment<String>,
) -> Answer<Revoked> {
    Ok(Json(Revoked { serials: ca::revoke_operator(&server, &name).await? }))
}

pub async fn replace_admin(_: Admin, server: State) -> Answer<Revoked> {
    let serials = ca::replace_admin_config(&server).await.map_err(Refusal::internal)?;
    Ok(Json(Revoked { serials }))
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
