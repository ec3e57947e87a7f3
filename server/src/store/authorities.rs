//! The CAs, with their keys sealed.

use sqlx::{Any, Executor};

use super::{Result, Store, Topic, Transaction};

pub struct StoredAuthority {
    pub pem: String,
    pub sealed_key: String,
}

impl Store {
    /// Gives the CAs, oldest first.
    pub async fn authorities(&self) -> Result<Vec<StoredAuthority>> {
        read(&self.readers).await
    }
}

impl Transaction {
    /// Gives the CAs, oldest first.
    pub async fn authorities(&mut self) -> Result<Vec<StoredAuthority>> {
        read(&mut *self.0).await
    }

    /// Whether anything here depends on a CA.
    pub async fn has_issued(&mut self) -> Result<bool> {
        let query = "SELECT name FROM certificates UNION ALL SELECT name FROM nodes LIMIT 1";
        Ok(sqlx::query(query).fetch_optional(&mut *self.0).await?.is_some())
    }

    pub async fn record_authority(&mut self, authority: &StoredAuthority) -> Result<()> {
        sqlx::query(
            "INSERT INTO authorities (generation, pem, sealed_key)
             SELECT COALESCE(MAX(generation), 0) + 1, $1, $2 FROM authorities",
        )
        .bind(&authority.pem)
        .bind(&authority.sealed_key)
        .execute(&mut *self.0)
        .await?;
        self.announce(Topic::Ca).await
    }

    /// The dashboard's sessions end too, as they may rest on its certificates.
    pub async fn drop_authority(&mut self, pem: &str) -> Result<()> {
        sqlx::query("DELETE FROM sessions").execute(&mut *self.0).await?;
        sqlx::query("DELETE FROM authorities WHERE pem = $1")
            .bind(pem)
            .execute(&mut *self.0)
            .await?;
        self.announce(Topic::Ca).await
    }
}

async fn read(database: impl Executor<'_, Database = Any>) -> Result<Vec<StoredAuthority>> {
    let query = sqlx::query_as("SELECT pem, sealed_key FROM authorities ORDER BY generation");
    let rows: Vec<(String, String)> = query.fetch_all(database).await?;
    Ok(rows.into_iter().map(|(pem, sealed_key)| StoredAuthority { pem, sealed_key }).collect())
}
