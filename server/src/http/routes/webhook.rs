//! `POST /v1/webhook`: a git host says that something was pushed.
//!
//! Invariant: the body is never parsed. A call can only make the server poll its own remote.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use cm_api::Code;
use http_body_util::{BodyExt, Limited};

use super::State;
use crate::error::ApiError;
use crate::webhook::IncomingCall;

/// The most that GitHub sends.
const BODY_BYTES: usize = 25 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn pushed(server: State, headers: HeaderMap, body: Body) -> Result<StatusCode, ApiError> {
    let Some(secret) = &server.settings.webhook_secret else {
        return Err(ApiError::new(Code::NotFound, "this server takes no webhooks")
            .hint("give it the setting `webhook_secret_file`"));
    };
    let header = |name: &str, prefix: &str| headers.get(name)?.to_str().ok()?.strip_prefix(prefix);
    // The body is read in any case, as a caller that is still sending may never see the answer.
    let mut call = IncomingCall::new(secret);
    if !matches!(tokio::time::timeout(BODY_TIMEOUT, read(body, &mut call)).await, Ok(Some(()))) {
        return Err(ApiError::bad_request("the body is too large, or did not arrive whole"));
    }
    let signature = header("x-hub-signature-256", "sha256=");
    let token = header("x-gitlab-token", "").or(header("authorization", "Bearer "));
    if !call.verify(signature, token) {
        let message = "the webhook's secret or signature is missing or wrong";
        return Err(ApiError::new(Code::Forbidden, message));
    }
    server.environments.pushed.notify_one();
    Ok(StatusCode::ACCEPTED)
}

async fn read(body: Body, call: &mut IncomingCall<'_>) -> Option<()> {
    let mut body = Limited::new(body, BODY_BYTES);
    while let Some(frame) = body.frame().await {
        if let Some(bytes) = frame.ok()?.data_ref() {
            call.add_to_body(bytes);
        }
    }
    Some(())
}
