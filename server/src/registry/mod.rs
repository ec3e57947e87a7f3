//! The server's registry of modules.
//!
//! Invariant: a version's files never change and never go away, so every lock stays good.

mod locked;
mod publishing;

use cm_api::Code;
use cm_registry::api::{Release, latest};
use cm_registry::{Name, Version};
pub use locked::{locked_modules, prune_cache};
pub use publishing::{publish, yank};

use crate::error::ApiError;
use crate::store::{self, Store};

/// The latest release of each module whose name or summary has all the `words`.
pub async fn search(store: &Store, words: &str) -> store::Result<Vec<Release>> {
    let (all, words) = (store.releases(None).await?, words.to_lowercase());
    let newest = all.chunk_by(|a, b| a.about.name == b.about.name).filter_map(latest);
    let matches = |release: &&Release| {
        let text = format!("{} {}", release.about.name, release.about.summary).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    };
    Ok(newest.filter(matches).cloned().collect())
}

pub async fn releases(store: &Store, name: &Name) -> Result<Vec<Release>, ApiError> {
    let releases = store.releases(Some(name)).await?;
    if releases.is_empty() {
        return Err(ApiError::new(Code::NotFound, format!("the registry has no module `{name}`"))
            .hint("`cm module search` lists what it has"));
    }
    Ok(releases)
}

pub async fn archive(store: &Store, name: &Name, version: &Version) -> Result<Vec<u8>, ApiError> {
    Ok(store.archive(release(store, name, version).await?.sha256).await?)
}

async fn release(store: &Store, name: &Name, version: &Version) -> Result<Release, ApiError> {
    store.release(name, version).await?.ok_or_else(|| {
        ApiError::new(Code::NotFound, format!("the registry has no {name} {version}"))
            .hint(format!("`cm module show {name}` lists its versions"))
    })
}
