//! Reading what a request carries, within limits of size and time.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::header;
use axum::http::request::Parts;
use cm_api::Code;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;

use super::memory::Hold;
use crate::error::ApiError;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// A JSON body of at most `KIB` KiB, whatever its `Content-Type` says. An empty body counts as
/// `{}`.
pub(super) struct Body<T, const KIB: usize = 64>(pub T);

impl<T: DeserializeOwned, S: Send + Sync, const KIB: usize> FromRequest<S> for Body<T, KIB> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        if request.headers().get(header::CONTENT_ENCODING).is_some_and(|name| name != "identity") {
            return Err(ApiError::bad_request("a compressed body is not supported"));
        }
        let hold = request.extensions().get::<Hold>().cloned();
        let take = |bytes| hold.as_ref().map_or(Ok(()), |hold| hold.take(bytes));
        let cut_off = || ApiError::new(Code::Unavailable, "the body did not arrive whole");
        let reading = async {
            let (mut body, mut bytes) = (request.into_body(), Vec::new());
            while let Some(frame) = body.frame().await {
                let Ok(more) = frame.map_err(|_| cut_off())?.into_data() else { continue };
                if bytes.len() + more.len() > KIB * 1024 {
                    return Err(ApiError::new(
                        Code::TooLarge,
                        format!("the body is over {KIB} KiB"),
                    ));
                }
                take(more.len())?;
                bytes.extend_from_slice(&more);
            }
            Ok(bytes)
        };
        let bytes = tokio::time::timeout(BODY_TIMEOUT, reading).await.map_err(|_| cut_off())??;
        take(crate::store::parsed_size(&bytes))?;
        let bytes: &[u8] = if bytes.is_empty() { b"{}" } else { &bytes };
        // Facts and command output hold whatever bytes the host had.
        serde_json::from_str(&String::from_utf8_lossy(bytes))
            .map(Self)
            .map_err(|error| ApiError::bad_request(format!("the body is not as expected: {error}")))
    }
}

/// The query string.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(ApiError::bad_request)
    }
}

/// The variable part of the path, or a tuple of them.
pub(super) struct Segment<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(ApiError::bad_request)
    }
}
