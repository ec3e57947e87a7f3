//! One writer at a time, among all servers.

use std::sync::Arc;
use std::time::Duration;

use sqlx::{Any, AnyPool, Executor};

use super::location::Dialect;
use super::topics::{Topic, Topics};
use super::{Error, Result};

/// The number is "cm" and "stor" in ASCII. Such a lock is per database.
const WRITE_LOCK: &str = "SELECT 1 FROM pg_advisory_xact_lock(25453, 1937010546)";

const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// A transaction excludes all other transactions from its start, on every server, so what it reads
/// stays true until it commits.
pub struct Transaction(pub(super) sqlx::Transaction<'static, Any>, Announced);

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
    /// Wakes the topic's watchers on every server, if this transaction commits.
    pub async fn announce(&mut self, topic: Topic) -> Result<()> {
        if self.1.topics.contains(&topic) {
            return Ok(());
        }
        sqlx::query(
            "INSERT INTO topics (name, announcements) VALUES ($1, 1)
             ON CONFLICT (name) DO UPDATE SET announcements = topics.announcements + 1",
        )
        .bind(topic.name())
        .execute(&mut *self.0)
        .await?;
        self.1.topics.push(topic);
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        self.0.commit().await?;
        self.1.wake();
        Ok(())
    }
}

/// What a transaction has announced, and whom to tell.
struct Announced {
    topics: Vec<Topic>,
    watchers: Arc<Topics>,
}

impl Announced {
    fn new(watchers: Arc<Topics>) -> Self {
        Self { topics: Vec::new(), watchers }
    }

    fn wake(self) {
        self.topics.into_iter().for_each(|topic| self.watchers.wake(topic));
    }
}
