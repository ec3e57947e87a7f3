//! `GET /v1/content/DIGEST`.

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_catalog::Digest;
use cm_catalog::api::Code;
use tokio::io::AsyncReadExt;

use super::State;
use crate::http::Refusal;
use crate::http::body::Segment;
use crate::http::caller::Node;

const CHUNK_BYTES: usize = 128 * 1024;

pub async fn fetch(
    node: Node,
    server: State,
    Segment(digest): Segment<Digest>,
) -> Result<Response, Refusal> {
    let is_fact_file = server.production.current().is_ok_and(|d| d.has_fact_file(digest));
    // The answer is the same whether or not it exists, so that a guess confirms nothing.
    if !is_fact_file && !server.store.may_fetch(&node.name, digest).await? {
        let message = format!("the catalog of {} does not name the content {digest}", node.name);
        return Err(Refusal::new(Code::Forbidden, message));
    }
    let path = server.production.content.path(digest);
    let unreadable = |error| Refusal::internal(format!("cannot read {}: {error}", path.display()));
    let file = tokio::fs::File::open(&path).await.map_err(unreadable)?;
    let size = file.metadata().await.map_err(unreadable)?.len();
    let chunks = futures_util::stream::try_unfold(file, async |mut file| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await?;
        Ok::<_, std::io::Error>((read > 0).then(|| (Bytes::from(chunk), file)))
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}
