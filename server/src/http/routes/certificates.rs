//! The named CAs, and the certificates of services.

use axum::Json;
use axum::http::StatusCode;
use cm_api::{
    CaImport, CaRotation, CaTrust, Confirmation, HeldCertificate, NamedCa, ServiceCertificate,
    Signed, SigningRequest,
};
use cm_catalog::types::CaName;

use super::{Answer, State};
use crate::error::ApiError;
use crate::http::body::{Body, Segment};
use crate::http::caller::CallingNode;
use crate::named_ca;
use crate::operator::CallingOperator;

pub async fn sign(
    node: CallingNode,
    server: State,
    Body(request): Body<SigningRequest>,
) -> Answer<Signed> {
    named_ca::sign(&server.named_cas, &node.name, request).await.map(Json)
}

pub async fn trust(server: State, Segment(ca): Segment<String>) -> Answer<CaTrust> {
    named_ca::trust(&server.named_cas, &name(&ca)?).await.map(Json)
}

pub async fn confirm(
    node: CallingNode,
    server: State,
    Body(said): Body<Confirmation>,
) -> Result<StatusCode, ApiError> {
    name(&said.ca)?;
    named_ca::confirm(&server.named_cas, &node.name, &said).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn list(server: State) -> Answer<Vec<ServiceCertificate>> {
    Ok(Json(server.store.service_certificates().await?))
}

pub async fn forget(
    caller: CallingOperator,
    server: State,
    Body(HeldCertificate { node, path }): Body<HeldCertificate>,
) -> Result<StatusCode, ApiError> {
    named_ca::forget(&server.named_cas, &caller, &node, &path).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn authorities(server: State) -> Answer<Vec<NamedCa>> {
    named_ca::list(&server.named_cas).await.map(Json)
}

pub async fn import(
    caller: CallingOperator,
    server: State,
    Segment(ca): Segment<String>,
    Body(given): Body<CaImport>,
) -> Answer<NamedCa> {
    named_ca::import(&server.named_cas, &caller, &name(&ca)?, &given).await.map(Json)
}

pub async fn rotate(
    caller: CallingOperator,
    server: State,
    Segment(ca): Segment<String>,
    Body(rotation): Body<CaRotation>,
) -> Answer<NamedCa> {
    named_ca::rotate(&server.named_cas, &caller, &name(&ca)?, rotation).await.map(Json)
}

fn name(text: &str) -> Result<CaName, ApiError> {
    text.parse().map_err(ApiError::bad_request)
}
