//! Answers a request that is sent again with the answer that it got the first time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cm_api::{Code, REQUEST_KEY_HEADER};

use crate::error::ApiError;
use crate::store::{Attempt, Earlier, Store};

/// A key that is shorter could be guessed, and it seals the answer.
const SHORTEST_KEY: usize = 16;

/// How long a try waits for the answer of one that has acted on another server.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(200);

/// The tries of one request take turns on this server, so that none repeats another's work in vain.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    fn of(&self, id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, turn| turn.strong_count() > 0);
        let turn = all.get(id).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(id.to_owned(), Arc::downgrade(&turn));
        turn
    }
}

/// Gives `None` if the request has no key. `scope` names the request's caller and its route.
pub fn attempt(headers: &HeaderMap, scope: &str) -> Result<Option<Attempt>, ApiError> {
    let Some(key) = headers.get(REQUEST_KEY_HEADER) else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| key.len() >= SHORTEST_KEY).ok_or_else(|| {
        ApiError::bad_request(format!(
            "`Idempotency-Key` needs {SHORTEST_KEY} or more ASCII characters"
        ))
    })?;
    Ok(Some(Attempt::new(format!("{scope}\n{key}"))?))
}

pub async fn once(
    store: &Store,
    turns: &Turns,
    attempt: Attempt,
    handling: impl Future<Output = Response>,
) -> Result<Response, ApiError> {
    let turn = turns.of(attempt.id());
    let _turn = turn.lock().await;
    if let Some(first) = earlier_answer(store, &attempt).await? {
        return Ok(first);
    }
    let response = attempt.run(handling).await;
    // Another server may have been faster, in which case this try has failed or changed nothing.
    if let Ok(Some(first)) = earlier_answer(store, &attempt).await {
        return Ok(first);
    }
    if !response.status().is_success() {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?;
    if let Err(error) = store.keep_answer(&attempt, &body).await {
        tracing::warn!("an answer is not kept for a repeat of its request: {error}");
    }
    Ok(Response::from_parts(head, Body::from(body)))
}

async fn earlier_answer(store: &Store, attempt: &Attempt) -> Result<Option<Response>, ApiError> {
    let deadline = tokio::time::Instant::now() + LONGEST_WAIT;
    loop {
        match store.earlier_than(attempt).await? {
            Earlier::None => return Ok(None),
            Earlier::Answered(body) if body.is_empty() => {
                return Ok(Some(StatusCode::NO_CONTENT.into_response()));
            }
            Earlier::Answered(body) => {
                let is_json = [(header::CONTENT_TYPE, "application/json")];
                return Ok(Some((is_json, body).into_response()));
            }
            Earlier::Unanswered if tokio::time::Instant::now() < deadline => {
                tokio::time::sleep(POLL).await;
            }
            Earlier::Unanswered => {
                let message = "the server has carried this out, and its answer is lost";
                return Err(
                    ApiError::new(Code::Conflict, message).hint("`cm audit` shows what it did")
                );
            }
        }
    }
}
