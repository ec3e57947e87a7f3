//! Who is signed in to the dashboard, from a request's cookie.
//!
//! Invariant: a session is only as good as the certificate that asked for its link. Each request
//! asks the store for both, so any server honours it, and none does once the operator is revoked.

use axum::http::{HeaderMap, header};
use cm_api::Certificate;
use cm_catalog::Digest;
use jiff::Timestamp;
use serde::Serialize;

use super::Server;
use crate::error::ApiError;

/// With this prefix a browser takes the cookie only over TLS, and only from this very host.
pub const COOKIE: &str = "__Host-cm-session";

#[derive(Serialize)]
pub struct Viewer {
    name: String,
    role: &'static str,
    #[serde(skip)]
    pub session: Digest,
}

impl Viewer {
    pub async fn of(session: Digest, server: &Server) -> Result<Option<Self>, ApiError> {
        let Some(pem) = server.store.session_holder(session).await? else { return Ok(None) };
        let certificate = Certificate::from_pem(&pem).map_err(ApiError::internal)?;
        let is_valid = !certificate.is_expired(Timestamp::now())
            && server.agent_ca.authorities.load().include_issuer_of(&certificate);
        if !is_valid {
            return Ok(None);
        }
        Ok(certificate.role.map(|role| Self {
            name: certificate.name,
            role: role.as_str(),
            session,
        }))
    }
}

pub async fn is_signed_in(headers: &HeaderMap, server: &Server) -> bool {
    let Some(secret) = cookie_value(headers, COOKIE) else { return false };
    Viewer::of(Digest::of(secret), server).await.is_ok_and(|viewer| viewer.is_some())
}

pub fn cookie_value(headers: &HeaderMap, name: &str) -> Option<String> {
    let lists =
        headers.get_all(header::COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    lists.into_iter().find_map(|list| {
        let value = list.split(';').find_map(|it| it.trim().strip_prefix(name)?.strip_prefix('='));
        value.map(str::to_owned)
    })
}
