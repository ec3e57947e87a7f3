//! Operators' credentials, and the log of what they did.

use axum::Json;
use cm_api::{self, AuditEntry, AuditQuery, OperatorCreated, OperatorRequest, Revoked};

use super::{Answer, State};
use crate::ca;
use crate::http::body::{Body, Query, Segment};
use crate::operator::CallingOperator;

pub async fn list(server: State) -> Answer<Vec<cm_api::Operator>> {
    Ok(Json(server.store.operators().await?))
}

pub async fn create(
    caller: CallingOperator,
    server: State,
    Body(request): Body<OperatorRequest>,
) -> Answer<OperatorCreated> {
    ca::create_operator(&server.agent_ca, &caller, request).await.map(Json)
}

pub async fn revoke(
    caller: CallingOperator,
    server: State,
    Segment(name): Segment<String>,
) -> Answer<Revoked> {
    Ok(Json(Revoked { serials: ca::revoke_operator(&server.agent_ca, &caller, &name).await? }))
}

pub async fn replace_admin(caller: CallingOperator, server: State) -> Answer<Revoked> {
    Ok(Json(Revoked { serials: ca::replace_admin(&server.agent_ca, &caller).await? }))
}

pub async fn audit(server: State, Query(query): Query<AuditQuery>) -> Answer<Vec<AuditEntry>> {
    Ok(Json(server.store.audit_entries(&query).await?))
}
