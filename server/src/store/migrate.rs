//! Brings the schema up to date, in one transaction.

use super::{Error, Result, Transaction};

/// Version n is the first n of these. A released migration is never edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/sqlite/0001_nodes.sql")];

pub(super) async fn run(mut transaction: Transaction) -> Result<()> {
    let connection = &mut *transaction.0;
    sqlx::query("CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)")
        .execute(&mut *connection)
        .await?;
    let found: i64 = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM schema_versions")
        .fetch_one(&mut *connection)
        .await?;
    let known = MIGRATIONS.len() as i64;
    if found > known {
        return Err(Error::NewerSchema { found, known });
    }
    for (version, migration) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        sqlx::Executor::execute(&mut *connection, *migration).await?;
        sqlx::query("INSERT INTO schema_versions (version) VALUES ($1)")
            .bind::<i64>(version)
            .execute(&mut *connection)
            .await?;
    }
    transaction.commit().await
}
