//! `GET /v1/content/DIGEST`.

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use cm_catalog::Digest;
use tokio::io::AsyncReadExt;

use super::State;
use crate::error::ApiError;
use crate::http::Server;
use crate::http::body::Segment;
use crate::http::caller::CallingNode;
use crate::{check_in, environment};

const CHUNK_BYTES: usize = 128 * 1024;

pub async fn fetch(
    node: CallingNode,
    server: State,
    Segment(digest): Segment<Digest>,
) -> Result<Response, ApiError> {
    check_in::must_be_fetchable(&server.check_ins, &node.name, digest).await?;
    stream(&server, digest).await
}

pub async fn stream(server: &Server, digest: Digest) -> Result<Response, ApiError> {
    let path = environment::content_path(&server.environments, digest).await?;
    let unreadable = |error| ApiError::internal(format!("cannot read {}: {error}", path.display()));
    let file = tokio::fs::File::open(&path).await.map_err(unreadable)?;
    let size = file.metadata().await.map_err(unreadable)?.len();
    let chunks = futures_util::stream::try_unfold(file, async |mut file| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await?;
        Ok::<_, std::io::Error>(if read == 0 { None } else { Some((Bytes::from(chunk), file)) })
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}
