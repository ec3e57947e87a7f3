//! What every request passes before its handler: who is calling, the limits, and repeats.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use cm_api::{CA_HEADER, Code};

use super::caller::{self, Verified};
use super::rate::Peer;
use super::who::Who;
use super::{repeats, viewer};
use crate::ca;
use crate::error::ApiError;
use crate::http::Server;

/// Whether a route acts, and so must not act again when its request is sent again.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Harmless,
    ActsOnce,
}

pub async fn pass<F: Future<Output = Response>>(
    server: Arc<Server>,
    (who, repeat): (Who, Repeat),
    mut request: Request,
    handle: impl FnOnce(Request) -> F,
) -> Result<Response, ApiError> {
    let Who::Holders(roles) = who else { return pass_anyone(&server, who, request, handle).await };
    let authorities = server.agent_ca.authorities.load_full();
    let holder = caller::admit(request.extensions_mut(), &server, &authorities, roles).await?;
    ca::note_use(&server.agent_ca, &authorities, &holder).await;
    let caller = format!("{:?} {}", holder.role, holder.name);
    let hold = server.request_memory.admit(&caller)?;
    request.extensions_mut().insert(hold.clone());
    let attempt = match repeat {
        Repeat::ActsOnce => {
            repeats::attempt(request.headers(), &format!("{caller} {}", request.uri()))?
        }
        Repeat::Harmless => None,
    };
    let mut response = match attempt {
        // The future is boxed, as every idle daemon would otherwise pay for the room that this
        // takes.
        Some(attempt) => {
            Box::pin(repeats::once(&server.store, &server.turns, attempt, handle(request))).await?
        }
        None => handle(request).await,
    };
    response.headers_mut().insert(CA_HEADER, authorities.header.clone());
    Ok(hold.until_sent(response))
}

async fn pass_anyone<F: Future<Output = Response>>(
    server: &Server,
    who: Who,
    mut request: Request,
    handle: impl FnOnce(Request) -> F,
) -> Result<Response, ApiError> {
    if matches!(who, Who::Monitors) {
        return Ok(handle(request).await);
    }
    let is_known = request
        .extensions()
        .get::<Verified>()
        .is_some_and(|it| !server.agent_ca.revocations.covers(&it.0));
    let peer = if is_known { None } else { request.extensions().get::<Peer>().copied() };
    let is_admitted = peer.is_none_or(|peer| server.anonymous_rate.admit(peer, Instant::now()));
    // Behind a balancer all callers have one address, and a stranger must not lock operators out.
    if !is_admitted && !viewer::is_signed_in(request.headers(), server).await {
        let message = "this address has made too many calls without a certificate";
        let mut response = ApiError::new(Code::Unavailable, message).into_response();
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
        return Ok(response);
    }
    let hold = server.request_memory.admit("")?;
    request.extensions_mut().insert(hold.clone());
    let response = handle(request).await;
    let had_secret = matches!(who, Who::Browsers | Who::Bearers) && response.status().is_success();
    if had_secret
        && is_admitted
        && let Some(peer) = peer
    {
        server.anonymous_rate.refund(peer);
    }
    Ok(hold.until_sent(response))
}
