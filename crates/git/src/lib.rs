//! Mirrors git repositories and exports their commits, by running the `git` program, so that a
//! site's SSH keys and credential helpers apply. All of it blocks.
//!
//! Invariants: git never prompts and never runs without a deadline; no name or URL can act as an
//! option or a path; no message holds a URL's credentials; and a directory that has its final name
//! is complete and never changes.

mod checkout;
mod export;
mod mirror;
mod names;
mod repository;
mod run;
#[cfg(test)]
mod tests;
pub mod trees;
mod url;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cm_diagnostic::Diagnostic;

pub use checkout::Checkout;
pub use mirror::{Mirror, Refs};
pub use names::{Commit, RefName, Reference};
pub use repository::CommitInfo;
pub use trees::Trees;
pub use url::Url;

pub type Result<T> = std::result::Result<T, Diagnostic>;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// A cache of mirrors and exported trees, which any number of threads and processes may share.
#[derive(Debug, Clone)]
pub struct Git {
    cache: PathBuf,
    timeout: Duration,
    is_offline: bool,
}

impl Git {
    /// The directory is made when it is first needed.
    pub fn new(cache: impl AsRef<Path>) -> Self {
        let cache = std::path::absolute(&cache).unwrap_or_else(|_| cache.as_ref().to_owned());
        Self { cache, timeout: DEFAULT_TIMEOUT, is_offline: false }
    }

    /// Sets how long one exchange with a remote may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Makes every fetch an error.
    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    /// Touches neither the disk nor the network.
    pub fn mirror(&self, url: &Url) -> Mirror {
        Mirror::new(self, url)
    }

    /// The working copy that `dir` is in. Nothing is ever written to it.
    pub fn checkout(&self, dir: &Path) -> Result<Checkout> {
        Checkout::open(self, dir)
    }

    /// The exported trees, each named by its commit.
    pub fn trees(&self) -> Trees {
        Trees::new(self.cache.join("trees"))
    }
}

fn failed(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(error.to_string())
}
