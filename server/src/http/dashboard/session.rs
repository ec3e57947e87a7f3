//! Signing in. An operator's certificate gets a link, and the link gets a browser a cookie.
//!
//! Invariant: a session is only as good as that certificate. Each request asks the store for both,
//! so any server honours it, and none does once the operator is revoked.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cm_catalog::Digest;
use cm_catalog::api::{Certificate, SignInLink};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::page::{Asked, Page};
use super::{HOME, State};
use crate::Server;
use crate::http::body::Query;
use crate::http::{Operator, Refusal};

pub const SIGN_IN: &str = "/dashboard/sign-in";
const LINK_LIFETIME: Duration = Duration::from_secs(5 * 60);
const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// With this prefix a browser takes it only over TLS, and only from this very host.
const COOKIE: &str = "__Host-cm-session";

/// Who is signed in.
#[derive(Serialize)]
pub struct Viewer {
    name: String,
    role: &'static str,
    #[serde(skip)]
    session: Digest,
}

impl FromRequestParts<Arc<Server>> for Viewer {
    type Rejection = Page;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Page> {
        let session = session(&parts.headers).ok_or_else(|| Page::sign_in(None))?;
        Self::of(session, server)
            .await?
            .ok_or_else(|| Page::sign_in(Some("Your session has ended.")))
    }
}

impl Viewer {
    async fn of(session: Digest, server: &Server) -> Result<Option<Self>, Refusal> {
        let Some(pem) = server.store.session_holder(session).await? else { return Ok(None) };
        let certificate = Certificate::from_pem(&pem).map_err(Refusal::internal)?;
        let is_valid = !certificate.is_expired(Timestamp::now())
            && server.authorities.load().include_issuer_of(&certificate);
        let role = certificate.role.filter(|_| is_valid);
        Ok(role.map(|role| Self { name: certificate.name, role: role.as_str(), session }))
    }
}

fn session(headers: &HeaderMap) -> Option<Digest> {
    let lists =
        headers.get_all(header::COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    lists.into_iter().find_map(|list| {
        let secret =
            list.split(';').find_map(|it| it.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        secret.map(Digest::of)
    })
}

pub async fn create_link(caller: Operator, server: State) -> Result<Json<SignInLink>, Refusal> {
    let (secret, expires) = (new_secret()?, Timestamp::now() + LINK_LIFETIME);
    server.store.add_sign_in_link(Digest::of(&secret), &caller.certificate.serial, expires).await?;
    Ok(Json(SignInLink { path: format!("{SIGN_IN}?token={secret}"), expires }))
}

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    token: String,
}

pub async fn sign_in(server: State, link: Asked<Query<Link>>) -> Result<Response, Page> {
    const REFUSED: &str = "That link has been used, or is no longer valid.";
    let (Query(link), secret) = (link?, new_secret()?);
    let (session, expires) = (Digest::of(&secret), Timestamp::now() + SESSION_LIFETIME);
    server.store.spend_sign_in_link(Digest::of(link.token), session, expires).await?;
    let viewer = Viewer::of(session, &server).await?.ok_or_else(|| Page::sign_in(Some(REFUSED)))?;
    server.store.audit(&viewer.name, "dashboard.sign-in", &viewer.name, "").await;
    // The redirect also takes the link out of the address bar.
    Ok((cookie(&secret, SESSION_LIFETIME), Redirect::to(HOME)).into_response())
}

pub async fn sign_out(viewer: Viewer, server: State) -> Result<Response, Page> {
    server.store.end_session(viewer.session).await?;
    let page = Page::sign_in(Some("You have signed out.")).with_status(StatusCode::OK);
    Ok((cookie("", Duration::ZERO), page).into_response())
}

/// `Lax`, so that a link to a page works from a chat or an alert. No GET changes anything.
fn cookie(secret: &str, lifetime: Duration) -> [(header::HeaderName, String); 2] {
    let seconds = lifetime.as_secs();
    let cookie =
        format!("{COOKIE}={secret}; Max-Age={seconds}; Path=/; Secure; HttpOnly; SameSite=Lax");
    [(header::SET_COOKIE, cookie), (header::CACHE_CONTROL, "no-store".to_owned())]
}

fn new_secret() -> Result<String, Refusal> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes).map_err(Refusal::internal)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
