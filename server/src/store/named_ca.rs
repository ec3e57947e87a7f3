//! The named CAs' keys, and what they have signed.

use std::time::Duration;

use cm_api::{Certificate, Confirmation, Expiring, NamedCaKeyState, ServiceCertificate};
use cm_catalog::NodeName;
use jiff::Timestamp;
use sqlx::{Any, Executor};

use super::{Result, Store, Transaction, damaged, from_json, time, to_json};

const CA_WARNING: Duration = Duration::from_secs(365 * 86_400);

/// A node that is locked out renews nothing, so its certificates are not followed either.
macro_rules! of_admitted_nodes {
    ($select:literal, $rest:literal) => {
        concat!(
            $select,
            " FROM service_certificates s JOIN nodes n ON n.name = s.node
              WHERE EXISTS (SELECT 1 FROM certificates c
                WHERE c.role = 'node' AND c.name = s.node AND c.revoked_at IS NULL) ",
            $rest
        )
    };
}

pub struct StoredCaKey {
    pub state: NamedCaKeyState,
    pub certificate: String,
    pub sealed_key: String,
}

impl Store {
    pub async fn named_cas(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT DISTINCT ca FROM named_ca_keys");
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Gives the CA's keys, oldest first.
    pub async fn named_ca_keys(&self, ca: &str) -> Result<Vec<StoredCaKey>> {
        keys(&self.readers, ca).await
    }

    /// Signing keys in their last year, and certificates in the last quarter of their life.
    pub async fn expiring_of_named_cas(&self) -> Result<Vec<Expiring>> {
        let (now, mut all) = (Timestamp::now(), Vec::new());
        let query = sqlx::query_as(of_admitted_nodes!(
            "SELECT s.node, s.path, s.expires_at",
            "AND s.expires_at - (s.expires_at - s.issued_at) / 4 < $1"
        ));
        let overdue: Vec<(String, String, i64)> =
            query.bind(now.as_millisecond()).fetch_all(&self.readers).await?;
        for (node, path, at) in overdue {
            let name = format!("{node} {path}");
            all.push(Expiring { kind: "service".into(), name, expires: time(at)? });
        }
        let query = "SELECT ca, certificate FROM named_ca_keys WHERE state = 'signing'";
        let keys: Vec<(String, String)> = sqlx::query_as(query).fetch_all(&self.readers).await?;
        for (name, pem) in keys {
            let expires = Certificate::from_pem(&pem).map_err(damaged)?.not_after;
            if expires < now + CA_WARNING {
                all.push(Expiring { kind: "named ca".into(), name, expires });
            }
        }
        Ok(all)
    }

    /// The certificates that expire soonest come first.
    pub async fn service_certificates(&self) -> Result<Vec<ServiceCertificate>> {
        let query = sqlx::query_as(of_admitted_nodes!(
            "SELECT s.node, s.path, s.ca, s.signer, s.serial, s.names, s.issued_at, s.expires_at",
            "ORDER BY s.expires_at, s.node, s.path"
        ));
        type Row = (String, String, String, String, String, String, i64, i64);
        let read = |(node, path, ca, signer, serial, names, issued, expires): Row| {
            let (node, names) = (node.parse().map_err(damaged)?, from_json(&names)?);
            let (issued, expires) = (time(issued)?, time(expires)?);
            Ok(ServiceCertificate { node, path, ca, signer, serial, names, issued, expires })
        };
        query.fetch_all(&self.readers).await?.into_iter().map(read).collect()
    }
}

impl Transaction {
    /// Gives the CA's keys, oldest first.
    pub async fn named_ca_keys(&mut self, ca: &str) -> Result<Vec<StoredCaKey>> {
        keys(&mut *self.0, ca).await
    }

    pub async fn add_named_ca_key(&mut self, ca: &str, key: &StoredCaKey) -> Result<()> {
        sqlx::query(
            "INSERT INTO named_ca_keys (ca, state, certificate, sealed_key, created_at)
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(ca)
        .bind(key.state.to_string())
        .bind(&key.certificate)
        .bind(&key.sealed_key)
        .bind(Timestamp::now().as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    pub async fn drop_confirmations(&mut self, ca: &str) -> Result<()> {
        let query = sqlx::query("UPDATE service_certificates SET in_sync_at = NULL WHERE ca = $1");
        query.bind(ca).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Without a state `to`, the key is deleted.
    pub async fn move_named_ca_key(
        &mut self,
        ca: &str,
        from: NamedCaKeyState,
        to: Option<NamedCaKeyState>,
    ) -> Result<()> {
        let query = match to {
            Some(to) => {
                sqlx::query("UPDATE named_ca_keys SET state = $1 WHERE ca = $2 AND state = $3")
                    .bind(to.to_string())
            }
            None => sqlx::query("DELETE FROM named_ca_keys WHERE ca = $1 AND state = $2"),
        };
        query.bind(ca).bind(from.to_string()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn record_service_certificate(&mut self, it: &ServiceCertificate) -> Result<()> {
        sqlx::query(
            "INSERT INTO service_certificates
               (node, path, ca, signer, serial, names, issued_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (node, path) DO UPDATE SET ca = $3, signer = $4, serial = $5, names = $6,
               issued_at = $7, expires_at = $8, in_sync_at = NULL",
        )
        .bind(it.node.as_str())
        .bind(&it.path)
        .bind(&it.ca)
        .bind(&it.signer)
        .bind(&it.serial)
        .bind(to_json(&it.names)?)
        .bind(it.issued.as_millisecond())
        .bind(it.expires.as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Gives whether there was such a record.
    pub async fn forget_service_certificate(
        &mut self,
        node: &NodeName,
        path: &str,
    ) -> Result<bool> {
        let query = sqlx::query("DELETE FROM service_certificates WHERE node = $1 AND path = $2");
        Ok(query.bind(node.as_str()).bind(path).execute(&mut *self.0).await?.rows_affected() > 0)
    }

    pub async fn confirm_service_certificate(
        &mut self,
        node: &NodeName,
        said: &Confirmation,
    ) -> Result<()> {
        let query = sqlx::query(
            "UPDATE service_certificates SET in_sync_at = $1
             WHERE node = $2 AND ca = $3 AND path = $4 AND in_sync_at IS NULL",
        );
        let query = query.bind(Timestamp::now().as_millisecond()).bind(node.as_str());
        query.bind(&said.ca).bind(&said.path).execute(&mut *self.0).await?;
        Ok(())
    }

    /// The nodes with an unexpired certificate of the CA that have not confirmed it, or have had no
    /// good run since.
    pub async fn nodes_behind_ca(&mut self, ca: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(of_admitted_nodes!(
            "SELECT s.node",
            "AND s.ca = $1 AND s.expires_at > $2
             AND (s.in_sync_at IS NULL OR COALESCE(n.ran_at, 0) < s.in_sync_at
               OR COALESCE(n.status, '') NOT IN ('changed', 'unchanged'))"
        ));
        Ok(query.bind(ca).bind(Timestamp::now().as_millisecond()).fetch_all(&mut *self.0).await?)
    }

    /// The nodes with an unexpired certificate of the CA that `signer` did not sign.
    pub async fn nodes_of_other_signers(&mut self, ca: &str, signer: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(of_admitted_nodes!(
            "SELECT s.node",
            "AND s.ca = $1 AND s.expires_at > $2 AND s.signer <> $3"
        ));
        let query = query.bind(ca).bind(Timestamp::now().as_millisecond()).bind(signer);
        Ok(query.fetch_all(&mut *self.0).await?)
    }
}

async fn keys(from: impl Executor<'_, Database = Any>, ca: &str) -> Result<Vec<StoredCaKey>> {
    let query = sqlx::query_as(
        "SELECT state, certificate, sealed_key FROM named_ca_keys WHERE ca = $1 ORDER BY created_at",
    );
    let read = |(state, certificate, sealed_key): (String, String, String)| {
        let state = serde_json::from_value(state.into()).map_err(damaged)?;
        Ok(StoredCaKey { state, certificate, sealed_key })
    };
    query.bind(ca).fetch_all(from).await?.into_iter().map(read).collect()
}
