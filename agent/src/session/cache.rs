//! The last catalog of a real run, as `STATE/catalog.json`, and when it may stand in for a new one.

use std::path::{Path, PathBuf};

use cm_api::{CatalogText, Code};
use cm_catalog::{Catalog, NodeName};

use super::{Cause, Failure, Result};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum CachePolicy {
    Never,
    /// When the server gives no answer
    ServerAway,
    /// Also when it answers with an error, such as one of the compile
    AnyFailure,
}

impl CachePolicy {
    /// Whether the cached catalog may be used after this failure. No policy allows that for a node
    /// that the server has shut out.
    pub fn allows(self, cause: Cause) -> bool {
        match cause {
            Cause::Away => self != Self::Never,
            Cause::Refused(Code::CertificateRevoked | Code::Forbidden) => false,
            _ => self == Self::AnyFailure,
        }
    }
}

pub struct Cache {
    path: PathBuf,
}

impl Cache {
    pub fn of(state_dir: &Path) -> Self {
        Self { path: state_dir.join("catalog.json") }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// The cached bytes, unchecked: the server takes it for the node's catalog only if it hashes to
    /// that.
    pub fn text(&self) -> Option<CatalogText> {
        std::fs::read(&self.path).ok().map(CatalogText::from_bytes)
    }

    /// Caches a catalog. If that fails, the old one is still removed: it would undo this run.
    pub fn keep(&self, json: &[u8]) -> Result<()> {
        if std::fs::read(&self.path).is_ok_and(|kept| kept == json) {
            return Ok(());
        }
        cm_system::fs::write(&self.path, json, 0o600).or_else(|error| {
            self.forget()?;
            Err(error.into())
        })
    }

    pub fn forget(&self) -> Result<()> {
        Ok(cm_system::fs::remove(&self.path)?)
    }

    pub fn load(&self, node: &NodeName, environment: Option<&str>) -> Result<Catalog> {
        let json = cm_system::fs::read(&self.path)?.ok_or_else(|| Failure::new("there is none"))?;
        // The parser's message may quote a secret.
        let catalog: Catalog = serde_json::from_slice(&json)
            .map_err(|_| Failure::new("it is damaged, or from a newer version of cm"))?;
        if catalog.node != *node {
            return Err(Failure::new(format!("it is that of {}", catalog.node)));
        }
        if environment.is_some_and(|wanted| wanted != catalog.environment) {
            return Err(Failure::new(format!("it is of the environment {}", catalog.environment)));
        }
        Ok(catalog)
    }
}
