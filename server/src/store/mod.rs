//! The database: certificates, tokens, nodes, their facts and their reports.
//!
//! Invariants: a method returns only after its commit is on disk. No catalog or token is stored,
//! and a private key only sealed. Queries are plain SQL with `$n` parameters that SQLite and
//! PostgreSQL both take. A write that depends on other rows goes through [`Store::begin`].

mod alerts;
mod audit;
mod authorities;
mod catalog_hash;
mod certificates;
mod check_ins;
mod clock;
mod content;
mod copy;
mod environments;
mod key;
mod location;
mod machines;
mod modules;
mod named_ca;
mod nodes;
mod operators;
mod postgres;
mod published;
mod pushes;
mod queries;
mod repeats;
mod report_sizes;
mod reports;
mod requests;
mod rollouts;
mod schema;
mod scrub;
mod sessions;
mod shared_files;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tokens;
mod topics;
mod transaction;
mod write_health;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use alerts::QueuedAlert;
pub use authorities::StoredAuthority;
pub use catalog_hash::CatalogHash;
pub use certificates::IssuedCertificate;
use cm_api::StoredReport;
pub use content::ContentSet;
pub use copy::{Contents, Database};
pub use environments::EnvironmentRecord;
use jiff::Timestamp;
pub use location::Location;
pub use named_ca::StoredCaKey;
pub use nodes::{CompileRecord, Enrolment};
pub use published::{StoredPublication, parsed_size};
pub use pushes::{OpenOrders, OrderDeadlines, OrderUpdate, StatusCount, StoredResult};
pub use queries::{Cohort, ResourceList, ResourceListId};
pub use repeats::{Attempt, Earlier};
pub use report_sizes::ReportLimits;
pub use shared_files::{FileId, PART_BYTES, Part};
use sqlx::AnyPool;
pub use tokens::StoredToken;
pub use topics::Topic;
pub use transaction::Transaction;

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
    #[error(
        "its schema is version {found}, and this cm-server's is {known}: \
         run the cm-server that uses it, or start this one to upgrade it"
    )]
    OlderSchema { found: i64, known: i64 },
    #[error("the database is empty")]
    Empty,
    #[error("the target is in use, or has been")]
    Occupied,
    #[error("it has been moved to {0}")]
    Moved(String),
    #[error("the table {0} does not read back as it was written, so nothing was changed")]
    Unequal(String),
    #[error("it does not answer")]
    NoAnswer,
    /// Why PostgreSQL could not be reached, or did not let the server in.
    #[error("{0}")]
    NotConnected(String),
    #[error(
        "its pooler does not keep sessions, which cm-server needs: \
         set `pool_mode = session` for this database in PgBouncer, or connect to PostgreSQL itself"
    )]
    SharedSessions,
    #[error("it is in use, and its store key is missing from {}", .0.display())]
    KeyMissing(PathBuf),
    #[error("{} is not its store key", .0.display())]
    WrongKey(PathBuf),
    #[error("cannot use the store key: {0}")]
    KeyFile(String),
    #[error("another try of the request has carried it out")]
    Repeated,
    /// An answer that is past its limit, and what to ask for instead.
    #[error("{0}")]
    TooMuch(String),
    /// What failed all the writes that shared a commit.
    #[error(transparent)]
    Batch(Arc<Error>),
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, PartialEq)]
pub enum IfEmpty {
    Fill,
    Refuse,
}

pub struct Store {
    readers: AnyPool,
    /// The pool for a write of one statement that depends on no other row.
    writer: AnyPool,
    transactions: transaction::Transactions,
    check_ins: check_ins::CheckInQueue,
    topics: Arc<topics::Topics>,
    key: key::StoreKey,
    raises_alerts: bool,
    report_limits: ReportLimits,
    write_health: Arc<write_health::WriteHealth>,
    /// The lock that a probe holds. It has the time since which all probes have timed out.
    probing: tokio::sync::Mutex<Option<std::time::Instant>>,
}

impl Store {
    /// Brings the schema up to date. A new database takes the key in `key_file`, or makes it.
    pub async fn open(location: &Location, key_file: &Path, if_empty: IfEmpty) -> Result<Self> {
        let (readers, writer) = location.connect().await?;
        let (dialect, topics) = (location.dialect(), Arc::<topics::Topics>::default());
        let transactions = transaction::Transactions::new(writer.clone(), dialect, topics.clone());
        let mut transaction = transactions.begin().await?;
        if schema::migrate(&mut transaction.0, dialect).await? == 0 && if_empty == IfEmpty::Refuse {
            return Err(Error::Empty);
        }
        if let Some((location, _)) = copy::moved_to(&mut transaction.0).await? {
            return Err(Error::Moved(location));
        }
        let key = key::StoreKey::open(key_file, &mut transaction.0).await?;
        transaction.commit().await?;
        if dialect == location::Dialect::Postgres {
            topics.poll_others(readers.clone()).await?;
        }
        let write_health = Arc::<write_health::WriteHealth>::default();
        let check_ins = check_ins::CheckInQueue::start(transactions.clone(), write_health.clone());
        Ok(Self {
            readers,
            writer,
            transactions,
            check_ins,
            topics,
            key,
            raises_alerts: true,
            report_limits: ReportLimits::default(),
            write_health,
            probing: Default::default(),
        })
    }

    /// A server without a webhook queues no alert, or setting one would bring a flood of old news.
    pub fn raising_alerts(self, raises_alerts: bool) -> Self {
        Self { raises_alerts, ..self }
    }

    pub fn keeping_reports(self, report_limits: ReportLimits) -> Self {
        Self { report_limits, ..self }
    }

    pub async fn begin(&self) -> Result<Transaction> {
        self.transactions.begin().await
    }

    /// Whether other servers may be using the database too.
    pub fn is_shared(&self) -> bool {
        self.transactions.dialect == location::Dialect::Postgres
    }

    /// Gives false while a database on the network does not answer.
    pub fn is_reachable(&self) -> bool {
        self.topics.is_reachable()
    }

    /// Repeats `delete`, which takes a few rows older than `$1`, until it finds none.
    async fn delete_in_batches(&self, delete: &'static str, cutoff: Timestamp) -> Result<()> {
        loop {
            let mut transaction = self.begin().await?;
            let batch = sqlx::query(delete).bind(cutoff.as_millisecond());
            if batch.execute(&mut *transaction.0).await?.rows_affected() == 0 {
                return Ok(());
            }
            transaction.commit().await?;
        }
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// The parameters of several rows, as in `($1, $2), ($3, $4)`.
fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row: usize| {
        let numbers = (1..=columns).map(|column| format!("${}", row * columns + column));
        format!("({})", Vec::from_iter(numbers).join(", "))
    };
    Vec::from_iter((0..rows).map(row)).join(", ")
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

fn stored_report((number, ended, body): (i64, i64, String)) -> Result<StoredReport> {
    Ok(StoredReport { number, ended: time(ended)?, report: from_json(&body)? })
}

/// At most `limit` bytes of `text`.
fn shortened(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}
