//! `POST /v1/catalog`.

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use cm_api::{CatalogAnswer, CatalogRequest};

use super::State;
use crate::check_in;
use crate::error::ApiError;
use crate::http::body::Body;
use crate::http::caller::CallingNode;
use crate::http::compression::{accepts_gzip, gzip};

pub async fn compile(
    node: CallingNode,
    server: State,
    headers: HeaderMap,
    Body(request): Body<CatalogRequest, { 4 * 1024 }>,
) -> Result<Response, ApiError> {
    let may_compress = accepts_gzip(&headers);
    let encode = move |answer| response(answer, may_compress);
    check_in::catalog(&server.check_ins, node.name, request, encode).await
}

fn response(answer: CatalogAnswer, may_compress: bool) -> Response {
    let json = match answer {
        CatalogAnswer::Catalog(text) => text.into_bytes(),
        CatalogAnswer::Unchanged(unchanged) => return Json(unchanged).into_response(),
    };
    let is_json = [(header::CONTENT_TYPE, "application/json")];
    if may_compress && let Ok(packed) = gzip(&json) {
        return (is_json, [(header::CONTENT_ENCODING, "gzip")], packed).into_response();
    }
    (is_json, json).into_response()
}
