//! The record of what the CA has issued and revoked.

use cm_api::{Certificate, Expiring, KeyState, NodeKey, Role};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;

use super::{Result, Store, Topic, Transaction, damaged, time};

pub struct IssuedCertificate {
    pub pem: String,
    pub certificate: Certificate,
    pub revoked: Option<Timestamp>,
}

impl Store {
    /// Whether the node has a certificate that is not revoked.
    pub async fn is_certified(&self, name: &NodeName) -> Result<bool> {
        let query = sqlx::query(
            "SELECT serial FROM certificates
             WHERE role = 'node' AND name = $1 AND revoked_at IS NULL LIMIT 1",
        );
        Ok(query.bind(name.as_str()).fetch_optional(&self.readers).await?.is_some())
    }

    pub async fn has_certified(&self, role: Role, name: &str, key: Digest) -> Result<bool> {
        let query = sqlx::query(
            "SELECT serial FROM certificates
             WHERE role = $1 AND name = $2 AND key_fingerprint = $3 LIMIT 1",
        );
        let query = query.bind(role.as_str()).bind(name).bind(key.to_string());
        Ok(query.fetch_optional(&self.readers).await?.is_some())
    }

    /// Gives the holder's name and the fingerprint of each revoked key.
    pub async fn revoked_keys(&self) -> Result<Vec<(String, Digest)>> {
        let query =
            "SELECT DISTINCT name, key_fingerprint FROM certificates WHERE revoked_at IS NOT NULL";
        let rows: Vec<(String, String)> = sqlx::query_as(query).fetch_all(&self.readers).await?;
        rows.into_iter().map(|(name, key)| Ok((name, key.parse().map_err(damaged)?))).collect()
    }

    /// The serial and time of each revocation that still matters.
    pub async fn revoked_by(&self, ca: &str) -> Result<Vec<(Vec<u8>, Timestamp)>> {
        let query = sqlx::query_as(
            "SELECT serial, revoked_at FROM certificates
             WHERE issuer = $1 AND revoked_at IS NOT NULL AND expires_at > $2 ORDER BY serial",
        );
        let query = query.bind(ca).bind(Timestamp::now().as_millisecond());
        let rows: Vec<(String, i64)> = query.fetch_all(&self.readers).await?;
        let read = |(serial, at)| Ok((hex::decode::<String>(serial).map_err(damaged)?, time(at)?));
        rows.into_iter().map(read).collect()
    }

    /// Each node's newest certificate, by name.
    pub async fn node_keys(&self, after: &str, limit: u32) -> Result<Vec<NodeKey>> {
        let query = sqlx::query_as(
            "SELECT name, key_fingerprint, issued_at, expires_at, revoked_at FROM certificates c
             WHERE role = 'node' AND name > $1 AND serial =
               (SELECT serial FROM certificates n WHERE n.role = 'node' AND n.name = c.name
                ORDER BY issued_at DESC LIMIT 1)
             ORDER BY name LIMIT $2",
        );
        let rows: Vec<(String, String, i64, i64, Option<i64>)> =
            query.bind(after).bind(i64::from(limit)).fetch_all(&self.readers).await?;
        let keys = rows.into_iter().map(|(name, key, issued, expires, revoked)| {
            let expires = time(expires)?;
            Ok(NodeKey {
                name: name.parse().map_err(damaged)?,
                state: match revoked {
                    Some(_) => KeyState::Revoked,
                    None if expires < Timestamp::now() => KeyState::Expired,
                    None => KeyState::Signed,
                },
                fingerprint: key.parse().map_err(damaged)?,
                since: time(issued)?,
                expires: Some(expires),
            })
        });
        keys.collect()
    }

    pub async fn record_use(&self, serial: &str) -> Result<()> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("UPDATE certificates SET used_at = $1 WHERE serial = $2");
        let query = query.bind(Timestamp::now().as_millisecond()).bind(serial);
        query.execute(&mut *transaction.0).await?;
        transaction.commit().await
    }

    /// The holders that have not been seen with a certificate of this CA, and the tokens that name
    /// another. The servers move their own admin.yaml.
    pub async fn not_moved_to(&self, ca: &str) -> Result<Vec<Expiring>> {
        let query = sqlx::query_as(
            "SELECT role, name, MAX(expires_at) FROM certificates
             WHERE revoked_at IS NULL AND expires_at > $2 AND NOT (role = 'admin' AND name = 'admin')
             GROUP BY role, name
             HAVING COUNT(CASE WHEN issuer <> $1 THEN 1 END) > 0
               AND COUNT(CASE WHEN issuer = $1 THEN used_at END) = 0
             UNION ALL
             SELECT 'token', COALESCE(certname, '*'), expires_at FROM tokens
             WHERE issuer <> $1 AND uses_left > 0 AND expires_at > $2
             ORDER BY 1, 2",
        );
        let query = query.bind(ca).bind(Timestamp::now().as_millisecond());
        holders(query.fetch_all(&self.readers).await?)
    }

    /// The holders whose newest certificate has less than a quarter of its life left.
    pub async fn overdue_certificates(&self) -> Result<Vec<Expiring>> {
        let query = sqlx::query_as(
            "SELECT role, name, MAX(expires_at) FROM certificates WHERE revoked_at IS NULL
             GROUP BY role, name HAVING MAX(expires_at - (expires_at - issued_at) / 4) < $1",
        );
        holders(query.bind(Timestamp::now().as_millisecond()).fetch_all(&self.readers).await?)
    }
}

fn holders(rows: Vec<(String, String, i64)>) -> Result<Vec<Expiring>> {
    rows.into_iter()
        .map(|(kind, name, at)| Ok(Expiring { kind, name, expires: time(at)? }))
        .collect()
}

impl Transaction {
    /// Gives the holder's certificates, newest first.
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
            "INSERT INTO certificates
               (serial, role, name, key_fingerprint, issuer, pem, issued_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&certificate.serial)
        .bind(role.as_str())
        .bind(&certificate.name)
        .bind(certificate.key_fingerprint().to_string())
        .bind(&certificate.issuer)
        .bind(pem)
        .bind(Timestamp::now().as_millisecond())
        .bind(certificate.not_after.as_millisecond())
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Gives the serials that were not revoked before. An operator's tokens go too.
    pub async fn revoke(&mut self, role: Role, name: &str) -> Result<Vec<String>> {
        self.announce(Topic::Ca).await?;
        if role.is_operators() {
            let tokens = sqlx::query("DELETE FROM tokens WHERE maker = $1").bind(name);
            tokens.execute(&mut *self.0).await?;
        }
        let query = sqlx::query_scalar(
            "UPDATE certificates SET revoked_at = $1
             WHERE role = $2 AND name = $3 AND revoked_at IS NULL RETURNING serial",
        );
        let query = query.bind(Timestamp::now().as_millisecond()).bind(role.as_str()).bind(name);
        Ok(query.fetch_all(&mut *self.0).await?)
    }
}
