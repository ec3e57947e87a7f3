//! Signing in. An operator's certificate gets a link, and the link gets a browser a cookie.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cm_api::SignInLink;
use cm_catalog::Digest;
use jiff::Timestamp;
use serde::Deserialize;

use super::page::{Asked, Page};
use super::{HOME, State};
use crate::error::ApiError;
use crate::http::Server;
use crate::http::body::Query;
use crate::http::viewer::{COOKIE, Viewer, cookie_value};
use crate::operator::CallingOperator;

pub const SIGN_IN: &str = "/dashboard/sign-in";
const LINK_LIFETIME: Duration = Duration::from_secs(5 * 60);
const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// The cookie with the page that was asked for before signing in.
const WANTED: &str = "__Host-cm-wanted";
const WANTED_LIFETIME: Duration = Duration::from_secs(15 * 60);

impl FromRequestParts<Arc<Server>> for Viewer {
    type Rejection = Page;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Page> {
        let sign_in = |why| match parts.uri.path_and_query().filter(|it| is_a_page(it.as_str())) {
            Some(path) => {
                Page::sign_in(why).setting(cookie(WANTED, path.as_str(), WANTED_LIFETIME))
            }
            None => Page::sign_in(why),
        };
        let secret = cookie_value(&parts.headers, COOKIE).ok_or_else(|| sign_in(None))?;
        let viewer = Self::of(Digest::of(secret), server).await?;
        viewer.ok_or_else(|| sign_in(Some("Your session has ended.")))
    }
}

/// Whether a browser may be sent there, and a cookie can hold it.
fn is_a_page(path: &str) -> bool {
    let fits = |byte: u8| byte.is_ascii_graphic() && !b";\\".contains(&byte);
    path.starts_with(HOME) && !path.starts_with("/dashboard/sign-") && path.bytes().all(fits)
}

pub async fn create_link(
    caller: CallingOperator,
    server: State,
) -> Result<Json<SignInLink>, ApiError> {
    let (secret, expires) = (new_secret()?, Timestamp::now() + LINK_LIFETIME);
    server.store.add_sign_in_link(Digest::of(&secret), &caller.certificate.serial, expires).await?;
    Ok(Json(SignInLink { path: format!("{SIGN_IN}?token={secret}"), expires }))
}

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    token: String,
}

pub async fn sign_in(
    server: State,
    headers: HeaderMap,
    link: Asked<Query<Link>>,
) -> Result<Response, Page> {
    const REFUSED: &str = "That link has been used, or is no longer valid.";
    let (Query(link), secret) = (link?, new_secret()?);
    let (session, expires) = (Digest::of(&secret), Timestamp::now() + SESSION_LIFETIME);
    server.store.spend_sign_in_link(Digest::of(link.token), session, expires).await?;
    Viewer::of(session, &server).await?.ok_or_else(|| Page::sign_in(Some(REFUSED)))?;
    let wanted = cookie_value(&headers, WANTED).filter(|path| is_a_page(path));
    let cookies = [cookie(COOKIE, &secret, SESSION_LIFETIME), cookie(WANTED, "", Duration::ZERO)];
    // The redirect also takes the link out of the address bar.
    let headers = cookies.map(|it| (header::SET_COOKIE, it));
    let page = Redirect::to(wanted.as_deref().unwrap_or(HOME));
    Ok((AppendHeaders(headers), [(header::CACHE_CONTROL, "no-store")], page).into_response())
}

pub async fn sign_out(viewer: Viewer, server: State) -> Result<Response, Page> {
    server.store.end_session(viewer.session).await?;
    let page = Page::sign_in(Some("You have signed out.")).with_status(StatusCode::OK);
    Ok(page.setting(cookie(COOKIE, "", Duration::ZERO)).into_response())
}

/// The cookie is `Lax`, so that a link to a page works from a chat or an alert. No GET changes
/// anything.
fn cookie(name: &str, value: &str, lifetime: Duration) -> String {
    let seconds = lifetime.as_secs();
    format!("{name}={value}; Max-Age={seconds}; Path=/; Secure; HttpOnly; SameSite=Lax")
}

fn new_secret() -> Result<String, ApiError> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes).map_err(ApiError::internal)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
