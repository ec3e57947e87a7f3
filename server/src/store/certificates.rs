//! The record of what the CA has issued and revoked.

use cm_catalog::Digest;
use cm_catalog::api::{Certificate, Operator, Role};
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

    /// By name, and each holder's oldest first.
    pub async fn operators(&self) -> Result<Vec<Operator>> {
        let query = sqlx::query_as(
            "SELECT name, role, issued_at, expires_at, revoked_at FROM certificates
             WHERE role = $1 ORDER BY name, issued_at",
        );
        let rows: Vec<(String, String, i64, i64, Option<i64>)> =
            query.bind(Role::Publisher.as_str()).fetch_all(&self.readers).await?;
        let operators = rows.into_iter().map(|(name, role, created, expires, revoked)| {
            let (created, expires) = (time(created)?, time(expires)?);
            Ok(Operator { name, role, created, expires, revoked: revoked.is_some() })
        });
        operators.collect()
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
