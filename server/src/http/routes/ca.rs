//! Tokens, certificates and the CA itself.

use axum::Json;
use cm_catalog::NodeName;
use cm_catalog::api::{EnrolRequest, Issued, NameInUse, Revoked, Role, TokenCreated, TokenRequest};

use super::queries::known;
use super::{Answer, State};
use crate::ca;
use crate::http::body::{Body, Segment};
use crate::http::caller::{Node, Operator};

pub async fn create_token(
    caller: Operator,
    server: State,
    Body(request): Body<TokenRequest>,
) -> Answer<TokenCreated> {
    ca::create_token(&server, &caller, request).await.map(Json)
}

pub async fn enrolment(
    caller: Operator,
    server: State,
    Segment(name): Segment<NodeName>,
) -> Answer<NameInUse> {
    caller.must_reach(&server, &name).await?;
    Ok(Json(NameInUse { enrolled: server.store.is_certified(&name).await? }))
}

pub async fn enrol(server: State, Body(request): Body<EnrolRequest>) -> Answer<Issued> {
    ca::enrol(&server, request).await.map(Json)
}

pub async fn renew(node: Node, server: State) -> Answer<Issued> {
    ca::renew(&server, &node.certificate).await.map(Json)
}

pub async fn revoke(
    caller: Operator,
    server: State,
    Segment(name): Segment<NodeName>,
) -> Answer<Revoked> {
    known(&server, &name).await?;
    let serials = server.revocations.revoke(&server.store, Role::Node, name.as_str()).await?;
    caller.audit(&server, "node.revoke", name.as_str(), "").await;
    Ok(Json(Revoked { serials }))
}
