//! Hands out the files of a deployed revision, from which `cm plan` compiles it.

use std::sync::Arc;

use cm_api::{Code, SourceFile, Sources};
use cm_catalog::Digest;
use cm_lookup::{Content, File};

use super::{Deployment, Environments, current};
use crate::error::ApiError;

/// A listing has the text of files up to this size. A larger file is fetched by itself.
const INLINE_BYTES: u64 = 1 << 20;
/// The most text that one listing has.
const ALL_INLINE_BYTES: u64 = 32 << 20;

pub enum SourceContent {
    /// The file is served to nodes too, and may be too large to be held in memory.
    InContentStore,
    Bytes(Vec<u8>),
}

pub async fn sources(environments: &Environments, name: &str) -> Result<Sources, ApiError> {
    let deployment = current(environments, name).await?;
    let list = move || {
        let mut room = ALL_INLINE_BYTES;
        let describe = |file: &File| {
            let text = match file.content() {
                Content::Memory(bytes) if file.size() <= INLINE_BYTES.min(room) => {
                    std::str::from_utf8(bytes).ok()
                }
                _ => None,
            };
            room -= text.map_or(0, |_| file.size());
            Some(SourceFile {
                path: file.name().to_string(),
                executable: file.is_executable(),
                size: file.size(),
                digest: digest(&deployment, file)?,
                text: text.map(str::to_owned),
            })
        };
        let files = deployment.snapshot.tree().files();
        let files = files.iter().map(|file| &**file).filter_map(describe).collect();
        Sources { revision: deployment.revision().to_owned(), files }
    };
    Ok(environments.compiles.run(list).await?)
}

pub async fn source_file(
    environments: &Environments,
    deployment: Arc<Deployment>,
    wanted: Digest,
) -> Result<SourceContent, ApiError> {
    if deployment.snapshot.blobs().any(|file| file.blob.sha256 == wanted) {
        return Ok(SourceContent::InContentStore);
    }
    let find = move || {
        let files = deployment.snapshot.tree().files();
        files.into_iter().find(|file| digest(&deployment, file) == Some(wanted))
    };
    match environments.compiles.run(find).await?.as_deref().map(File::content) {
        Some(Content::Memory(bytes)) => Ok(SourceContent::Bytes(bytes.to_vec())),
        _ => Err(ApiError::new(Code::NotFound, "the environment has no such file")
            .hint("it may have been deployed meanwhile: try again")),
    }
}

/// A file that is too large to be read, and is not served, has no digest: no catalog depends on it.
fn digest(deployment: &Deployment, file: &File) -> Option<Digest> {
    match file.content() {
        Content::Memory(bytes) => Some(Digest::of(bytes)),
        Content::Disk(_) => deployment
            .snapshot
            .blobs()
            .find(|it| it.name() == file.name().as_str())
            .map(|it| it.blob.sha256),
    }
}
