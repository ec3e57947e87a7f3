//! Keys that wait for an operator's signature.

use cm_api::{KeyState, NodeKey};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;

use super::{Result, Store, Transaction, damaged, time};

impl Store {
    /// Gives the waiting keys by name, and then oldest first.
    pub async fn requests(&self) -> Result<Vec<NodeKey>> {
        let query = sqlx::query_as(
            "SELECT name, fingerprint, asked_at,
               (SELECT COUNT(*) FROM signing_requests o
                WHERE o.name = r.name AND o.fingerprint <> r.fingerprint)
               + (SELECT COUNT(*) FROM certificates c WHERE c.role = 'node' AND c.name = r.name
                  AND c.revoked_at IS NULL AND c.key_fingerprint <> r.fingerprint)
             FROM signing_requests r ORDER BY name, asked_at",
        );
        let rows: Vec<(String, String, i64, i64)> = query.fetch_all(&self.readers).await?;
        let requests = rows.into_iter().map(|(name, fingerprint, asked, rivals)| {
            Ok(NodeKey {
                name: name.parse().map_err(damaged)?,
                state: if rivals == 0 { KeyState::Waiting } else { KeyState::Conflict },
                fingerprint: fingerprint.parse().map_err(damaged)?,
                since: time(asked)?,
                expires: None,
            })
        });
        requests.collect()
    }

    pub async fn forget_requests_before(&self, cutoff: Timestamp) -> Result<()> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("DELETE FROM signing_requests WHERE asked_at < $1");
        query.bind(cutoff.as_millisecond()).execute(&mut *transaction.0).await?;
        transaction.commit().await
    }
}

impl Transaction {
    /// Gives the keys that ask for the name, each as the DER of a subject public key info.
    pub async fn requested_keys(&mut self, name: &NodeName) -> Result<Vec<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT public_key FROM signing_requests WHERE name = $1");
        Ok(query.bind(name.as_str()).fetch_all(&mut *self.0).await?)
    }

    pub async fn count_requests(&mut self) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT COUNT(*) FROM signing_requests");
        Ok(query.fetch_one(&mut *self.0).await?)
    }

    pub async fn record_request(&mut self, name: &NodeName, key: &[u8]) -> Result<()> {
        sqlx::query(
            "INSERT INTO signing_requests (name, fingerprint, public_key, asked_at)
             VALUES ($1, $2, $3, $4)",
        )
        .bind(name.as_str())
        .bind(Digest::of(key).to_string())
        .bind(key)
        .bind(Timestamp::now().as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Deletes the name's request with this key, or else all of its requests. Gives their number.
    pub async fn drop_requests(&mut self, name: &NodeName, key: Option<Digest>) -> Result<u64> {
        let query = sqlx::query(
            "DELETE FROM signing_requests WHERE name = $1 AND ($2 = '' OR fingerprint = $2)",
        );
        let query =
            query.bind(name.as_str()).bind(key.map(|it| it.to_string()).unwrap_or_default());
        Ok(query.execute(&mut *self.0).await?.rows_affected())
    }
}
