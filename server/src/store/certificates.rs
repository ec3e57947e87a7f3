//! The record of what the CA has issued and revoked.

use cm_catalog::api::{Certificate, Role};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;

use super::{Result, Store, Transaction, damaged, time};

pub struct IssuedCertificate {
    pub pem: String,
    pub certificate: Certificate,
    pub revoked: Option<Timestamp>,
}

impl Store {
    /// The fingerprint of the CA that this database belongs to.
    pub async fn authority(&self) -> Result<Option<Digest>> {
        let found: Option<String> = sqlx::query_scalar("SELECT fingerprint FROM authorities")
            .fetch_optional(&self.readers)
            .await?;
        found.map(|text| text.parse().map_err(damaged)).transpose()
    }

    pub async fn record_authority(&self, fingerprint: Digest) -> Result<()> {
        sqlx::query("INSERT INTO authorities (fingerprint) VALUES ($1)")
            .bind(fingerprint.to_string())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Whether the node has a certificate that is not revoked.
    pub async fn is_certified(&self, name: &NodeName) -> Result<bool> {
        let query = sqlx::query(
            "SELECT serial FROM certificates
             WHERE role = 'node' AND name = $1 AND revoked_at IS NULL LIMIT 1",
        );
        Ok(query.bind(name.as_str()).fetch_optional(&self.readers).await?.is_some())
    }

    pub async fn revoked_serials(&self) -> Result<Vec<String>> {
        let query = "SELECT serial FROM certificates WHERE revoked_at IS NOT NULL";
        Ok(sqlx::query_scalar(query).fetch_all(&self.readers).await?)
    }
}

impl Transaction {
    /// Newest first.
    pub async fn certificates(&mut self, role: Role, name: &str) -> Result<Vec<IssuedCertificate>> {
        let rows: Vec<(String, Option<i64>)> = sqlx::query_as(
            "SELECT pem, revoked_at FROM certificates WHERE role = $1 AND name = $2
             ORDER BY issued_at DESC",
        )
        .bind(role.as_str())
        .bind(name)
        .fetch_all(&mut *self.0)
        .await?;
        let read = |(pem, revoked): (String, Option<i64>)| {
            let certificate = Certificate::from_pem(&pem).map_err(damaged)?;
            Ok(IssuedCertificate { pem, certificate, revoked: revoked.map(time).transpose()? })
        };
        rows.into_iter().map(read).collect()
    }

    pub async fn record_certificate(&mut self, role: Role, pem: &str) -> Result<()> {
        let certificate = Certificate::from_pem(pem).map_err(damaged)?;
        sqlx::query(
            "INSERT INTO certificates (serial, role, name, pem, issued_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(certificate.serial)
        .bind(role.as_str())
        .bind(certificate.name)
        .bind(pem)
        .bind(Timestamp::now().as_millisecond())
        .bind(certificate.not_after.as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Gives the serials that were not revoked before.
    pub async fn revoke(&mut self, role: Role, name: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "UPDATE certificates SET revoked_at = $1
             WHERE role = $2 AND name = $3 AND revoked_at IS NULL RETURNING serial",
        );
        let query = query.bind(Timestamp::now().as_millisecond()).bind(role.as_str()).bind(name);
        Ok(query.fetch_all(&mut *self.0).await?)
    }
}
