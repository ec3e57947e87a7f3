//! Copies all of one database into another of either kind, for a move, a backup or a restore.
//!
//! Invariants: the source is read as of one moment. The target changes in one transaction, which
//! commits only after it has been read back and found equal. A target that holds anything of its
//! own is never written to.

mod tables;
#[cfg(test)]
mod tests;

use std::path::Path;

use cm_catalog::Hasher;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Executor};

use super::key::StoreKey;
use super::location::Dialect;
use super::transaction::Transactions;
use super::{Error, Location, Result, schema};
use tables::{Sum, Table};

/// Lifts PostgreSQL's timeouts, as one side of a copy waits while the other works.
const NO_TIMEOUTS: &str = "SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL statement_timeout = 0";

/// A database that is opened for copying. No server need be using it.
pub struct Database {
    readers: AnyPool,
    transactions: Transactions,
}

/// What a database holds, in brief.
#[derive(PartialEq)]
pub struct Contents(Vec<(String, Sum)>);

impl Database {
    /// A missing SQLite file is made.
    pub async fn connect(location: &Location) -> Result<Self> {
        let (readers, writer) = location.connect().await?;
        let (dialect, topics) = (location.dialect(), Default::default());
        Ok(Self { readers, transactions: Transactions::new(writer, dialect, topics) })
    }

    /// Brings the schema up to date. No older server may be using the database.
    pub async fn upgrade(&self) -> Result<()> {
        let mut transaction = self.transactions.begin().await?;
        if schema::migrate(&mut transaction.0, self.dialect()).await? == 0 {
            return Err(Error::Empty);
        }
        transaction.commit().await
    }

    pub async fn check_key(&self, key_file: &Path) -> Result<()> {
        StoreKey::open(key_file, &mut *self.snapshot().await?).await.map(drop)
    }

    pub async fn contents(&self) -> Result<Contents> {
        Contents::of(&tables::all().await?, &mut *self.snapshot().await?).await
    }

    /// A copy can be repeated for as long as no server has used `target`.
    pub async fn copy_to(&self, target: &Self) -> Result<Contents> {
        let tables = tables::all().await?;
        let mut from = self.snapshot().await?;
        let mut transaction = target.transactions.begin().await?;
        let to = &mut *transaction.0;
        if target.dialect() == Dialect::Postgres {
            to.execute(NO_TIMEOUTS).await?;
        }
        if schema::migrate(to, target.dialect()).await? > 0 {
            let is_same_site = StoreKey::proof(to).await? == StoreKey::proof(&mut from).await?;
            let origin = origin(to).await?.ok_or(Error::Occupied)?;
            if !is_same_site || origin != Contents::of(&tables, to).await?.digest() {
                return Err(Error::Occupied);
            }
            for name in tables.iter().rev().map(|it| it.name.as_str()).chain(["copied_from"]) {
                to.execute(AssertSqlSafe(format!("DELETE FROM {name}"))).await?;
            }
        }
        let mut copied = Contents(Vec::new());
        for table in &tables {
            let sum = table.copy(&mut from, to).await?;
            if table.sum(to).await? != sum {
                return Err(Error::Unequal(table.name.clone()));
            }
            if let Some(last) = table.counter(&mut from, self.dialect()).await? {
                table.set_counter(to, target.dialect(), last).await?;
            }
            if target.dialect() == Dialect::Postgres {
                to.execute(AssertSqlSafe(format!("ANALYZE {}", table.name))).await?;
            }
            copied.0.push((table.name.clone(), sum));
        }
        let note = sqlx::query("INSERT INTO copied_from (digest) VALUES ($1)");
        note.bind(copied.digest()).execute(to).await?;
        transaction.commit().await.map(|()| copied)
    }

    /// Keeps servers from starting on this database, whose `contents` are now at `location`.
    pub async fn mark_moved(&self, location: &Location, contents: &Contents) -> Result<()> {
        let mark = sqlx::query("INSERT INTO moved_to (location, digest) VALUES ($1, $2)");
        let mark = mark.bind(location.to_string()).bind(contents.digest());
        Ok(mark.execute(&self.transactions.writer).await.map(drop)?)
    }

    /// Fails if this database is marked as moved elsewhere.
    pub async fn is_marked_moved_to(&self, target: &Self) -> Result<bool> {
        let mark = moved_to(&mut *self.readers.acquire().await?).await?;
        let Some((location, digest)) = mark else { return Ok(false) };
        if target.origin().await? == Some(digest) { Ok(true) } else { Err(Error::Moved(location)) }
    }

    /// Gives this database's contents, if `target` began as a copy of just those.
    pub async fn already_copied_to(&self, target: &Self) -> Result<Option<Contents>> {
        let Some(origin) = target.origin().await? else { return Ok(None) };
        Ok(Some(self.contents().await?).filter(|contents| contents.digest() == origin))
    }

    async fn origin(&self) -> Result<Option<String>> {
        let mut connection = self.readers.acquire().await?;
        match schema::version(&mut connection, self.dialect()).await? {
            0 => Ok(None),
            _ => origin(&mut connection).await,
        }
    }

    /// Makes an SQLite database one file that needs no other, with the text of the store key in it
    /// or not.
    pub async fn close_as_backup(self, key: Option<&str>) -> Result<()> {
        let writer = &self.transactions.writer;
        writer.execute("CREATE TABLE backup (store_key TEXT)").await?;
        let insert = sqlx::query("INSERT INTO backup (store_key) VALUES ($1)");
        insert.bind(key.map(str::to_owned)).execute(writer).await?;
        self.readers.close().await;
        writer.execute("PRAGMA journal_mode = DELETE").await?;
        writer.close().await;
        Ok(())
    }

    /// Fails if this is not a backup, or not all of one as it was made.
    pub async fn open_backup(&self) -> Result<Option<String>> {
        let mut connection = self.readers.acquire().await?;
        let key = sqlx::query_scalar("SELECT store_key FROM backup");
        let key = key.fetch_one(&mut *connection).await?;
        // The tables of an older version cannot be summed up by this one.
        if schema::version(&mut connection, Dialect::Sqlite).await? == schema::LATEST {
            let digest = Contents::of(&tables::all().await?, &mut connection).await?.digest();
            if origin(&mut connection).await? != Some(digest) {
                return Err(Error::Damaged("its checksum is wrong".into()));
            }
        }
        Ok(key)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.transactions.writer.close().await;
    }

    fn dialect(&self) -> Dialect {
        self.transactions.dialect
    }

    /// Begins a read of one moment's state, which holds up no writer.
    async fn snapshot(&self) -> Result<sqlx::Transaction<'static, Any>> {
        let mut snapshot = self.readers.begin().await?;
        if self.dialect() == Dialect::Postgres {
            snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
            snapshot.execute(NO_TIMEOUTS).await?;
        }
        match (schema::version(&mut snapshot, self.dialect()).await?, schema::LATEST) {
            (0, _) => Err(Error::Empty),
            (found, known) if found > known => Err(Error::NewerSchema { found, known }),
            (found, known) if found < known => Err(Error::OlderSchema { found, known }),
            _ => Ok(snapshot),
        }
    }
}

impl Contents {
    async fn of(tables: &[Table], connection: &mut AnyConnection) -> Result<Self> {
        let mut sums = Vec::new();
        for table in tables {
            sums.push((table.name.clone(), table.sum(connection).await?));
        }
        Ok(Self(sums))
    }

    /// The number of rows in each table.
    pub fn rows(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, sum)| (name.as_str(), sum.rows))
    }

    fn digest(&self) -> String {
        let mut hasher = Hasher::default();
        for (name, Sum { rows, digests }) in &self.0 {
            hasher.update(format!("{name} {rows} {digests}\n").as_bytes());
        }
        hasher.finish().to_string()
    }
}

/// The digest of what the database was filled with, if it began as a copy.
async fn origin(connection: &mut AnyConnection) -> Result<Option<String>> {
    Ok(sqlx::query_scalar("SELECT digest FROM copied_from").fetch_optional(connection).await?)
}

/// Where the database was moved to, and the digest of what it held then.
pub(super) async fn moved_to(connection: &mut AnyConnection) -> Result<Option<(String, String)>> {
    Ok(sqlx::query_as("SELECT location, digest FROM moved_to").fetch_optional(connection).await?)
}
