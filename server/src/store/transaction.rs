//! One writer at a time, among all servers.

use std::sync::Arc;
use std::time::Duration;

use sqlx::{Any, AnyPool, Executor};

use super::location::Dialect;
use super::topics::{Announced, Topics};
use super::{Error, Result};

/// The number is "cm" and "stor" in ASCII. Such a lock is per database.
const WRITE_LOCK: &str = "SELECT 1 FROM pg_advisory_xact_lock(25453, 1937010546)";

const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// A transaction excludes all other transactions from its start, on every server, so what it reads
/// stays true until it commits.
pub struct Transaction(pub(super) sqlx::Transaction<'static, Any>, pub(super) Announced);

#[derive(Clone)]
pub(super) struct Transactions {
    pub writer: AnyPool,
    pub dialect: Dialect,
    topics: Arc<Topics>,
    /// This lock lets only one of a server's writers wait in the database. If the server froze,
    /// each waiting writer would get the write lock in turn, and keep it until PostgreSQL ended its
    /// session.
    line: Arc<tokio::sync::Mutex<()>>,
}

impl Transactions {
    pub fn new(writer: AnyPool, dialect: Dialect, topics: Arc<Topics>) -> Self {
        Self { writer, dialect, topics, line: Arc::default() }
    }

    pub async fn begin(&self) -> Result<Transaction> {
        let transaction = match self.dialect {
            Dialect::Sqlite => self.writer.begin_with("BEGIN IMMEDIATE").await?,
            Dialect::Postgres => tokio::time::timeout(LONGEST_WAIT, self.lock())
                .await
                .map_err(|_| Error::NoAnswer)??,
        };
        Ok(Transaction(transaction, Announced::new(self.topics.clone())))
    }

    async fn lock(&self) -> Result<sqlx::Transaction<'static, Any>> {
        let _first_in_line = self.line.lock().await;
        // BEGIN runs in a task of its own. If it were given up halfway, the connection would go
        // back to the pool inside a transaction that nobody commits.
        let writer = self.writer.clone();
        let begun = tokio::spawn(async move { writer.begin().await }).await;
        let mut transaction = begun.map_err(|_| Error::NoAnswer)??;
        transaction.execute(WRITE_LOCK).await?;
        Ok(transaction)
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        self.0.commit().await?;
        self.1.wake();
        Ok(())
    }
}
