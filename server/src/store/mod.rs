//! The database: certificates, tokens, nodes, their facts and their reports.
//!
//! Invariants: a method returns only after its commit is on disk. No catalog, token or private key
//! is stored. Queries are plain SQL with `$n` parameters over `TEXT` and `BIGINT`; what is peculiar
//! to SQLite is in this file and in the migrations.

mod certificates;
mod check_ins;
mod content;
mod environments;
mod migrate;
mod modules;
mod nodes;
mod reports;
mod scrub;
#[cfg(test)]
mod tests;
mod tokens;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyPool};

pub use certificates::IssuedCertificate;
pub use content::ContentSet;
pub use environments::EnvironmentRecord;
pub use nodes::Enrolment;
pub use tokens::StoredToken;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(
        "its schema is version {found}, and this cm-server knows only up to {known}: \
         run the newer cm-server that wrote it"
    )]
    NewerSchema { found: i64, known: i64 },
    #[error("a stored value is damaged: {0}")]
    Damaged(String),
    /// What failed all the writes that shared a commit.
    #[error(transparent)]
    Batch(std::sync::Arc<Error>),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Store {
    readers: AnyPool,
    /// One connection, so writers queue in order here instead of polling for SQLite's lock.
    writer: AnyPool,
    check_ins: check_ins::CheckIns,
}

/// Excludes all other writers from its start, so what it reads stays true until it commits.
pub struct Transaction(sqlx::Transaction<'static, Any>);

impl Store {
    /// Opens an existing file, which may be empty, and brings its schema up to date.
    pub async fn open(file: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let escaped: String =
            file.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let url = format!("sqlite:{escaped}");
        let writer = pool(1).connect(&url).await?;
        migrate::run(Transaction::begin(&writer).await?).await?;
        let check_ins = check_ins::CheckIns::start(writer.clone());
        Ok(Self { readers: pool(4).connect_lazy(&url)?, writer, check_ins })
    }

    pub async fn begin(&self) -> Result<Transaction> {
        Transaction::begin(&self.writer).await
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl Transaction {
    async fn begin(writer: &AnyPool) -> Result<Self> {
        Ok(Self(writer.begin_with("BEGIN IMMEDIATE").await?))
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

fn pool(connections: u32) -> AnyPoolOptions {
    const SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(20))
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            Box::pin(async move { sqlx::Executor::execute(connection, SETUP).await.map(drop) })
        })
}

fn damaged(error: impl ToString) -> Error {
    Error::Damaged(error.to_string())
}

fn time(milliseconds: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(damaged)
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(damaged)
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(damaged)
}
