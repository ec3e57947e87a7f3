//! Tokens, certificates and the CA itself.

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use cm_api::{
    Approval, CaStatus, CleanRequest, Cleaned, EnrolRequest, FinishRotation, Issued,
    MAX_NODES_PER_PAGE, NameInUse, NodeKey, PageQuery, Revoked, TokenCreated, TokenRequest,
};
use cm_catalog::NodeName;

use super::{Answer, State};
use crate::ca;
use crate::error::ApiError;
use crate::http::body::{Body, Query, Segment};
use crate::http::caller::Holder;
use crate::operator::CallingOperator;

pub const PEM: &str = "application/x-pem-file";

pub async fn create_token(
    caller: CallingOperator,
    server: State,
    Body(request): Body<TokenRequest>,
) -> Answer<TokenCreated> {
    ca::create_token(&server.agent_ca, &caller, request).await.map(Json)
}

pub async fn enrolment(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<NodeName>,
) -> Answer<NameInUse> {
    Ok(Json(NameInUse { enrolled: ca::is_name_in_use(&server.agent_ca, &caller, &name).await? }))
}

pub async fn enrol(server: State, Body(request): Body<EnrolRequest>) -> Answer<Issued> {
    ca::enrol(&server.agent_ca, request).await.map(Json)
}

pub async fn renew(Holder(certificate, role): Holder, server: State) -> Answer<Issued> {
    ca::renew(&server.agent_ca, role, &certificate).await.map(Json)
}

pub async fn revoke(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<NodeName>,
) -> Answer<Revoked> {
    server.known_node(&name).await?;
    Ok(Json(Revoked { serials: ca::revoke_node(&server.agent_ca, &caller, &name).await? }))
}

pub async fn requests(server: State) -> Answer<Vec<NodeKey>> {
    Ok(Json(server.store.requests().await?))
}

pub async fn certificates(
    server: State,
    Query(page): Query<PageQuery<NodeName>>,
) -> Answer<Vec<NodeKey>> {
    let limit = page.limit.unwrap_or(MAX_NODES_PER_PAGE).min(MAX_NODES_PER_PAGE);
    let after = page.after.as_ref().map_or("", NodeName::as_str);
    Ok(Json(server.store.node_keys(after, limit).await?))
}

pub async fn sign(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<NodeName>,
    Body(approval): Body<Approval>,
) -> Answer<NodeKey> {
    ca::sign(&server.agent_ca, &caller, name, approval).await.map(Json)
}

pub async fn clean(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<NodeName>,
    Body(request): Body<CleanRequest>,
) -> Answer<Cleaned> {
    ca::clean(&server.agent_ca, &caller, &name, request).await.map(Json)
}

pub async fn status(server: State) -> Answer<CaStatus> {
    Ok(Json(ca::status(&server.agent_ca).await?))
}

pub async fn start_rotation(caller: CallingOperator, server: State) -> Answer<CaStatus> {
    ca::start_rotation(&server.agent_ca, &caller).await?;
    status(server).await
}

pub async fn finish_rotation(
    caller: CallingOperator,
    server: State,
    Body(request): Body<FinishRotation>,
) -> Answer<CaStatus> {
    ca::finish_rotation(&server.agent_ca, &caller, request.force).await?;
    status(server).await
}

pub async fn bundle(server: State) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, PEM)], server.agent_ca.authorities.load().pem.clone())
}

pub async fn crl(server: State) -> Result<impl IntoResponse, ApiError> {
    Ok(([(header::CONTENT_TYPE, PEM)], server.agent_ca.crl.pem(&server.agent_ca).await?))
}
