//! The dashboard's sign-in links and sessions. Only the digests of their secrets are kept.

use cm_catalog::Digest;
use jiff::Timestamp;

use super::{Result, Store};

impl Store {
    /// Adds a link for the holder of the certificate with this `serial`, and deletes what has
    /// expired.
    pub async fn add_sign_in_link(
        &self,
        id: Digest,
        serial: &str,
        expires: Timestamp,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        transaction.act().await?;
        let expired = sqlx::query("DELETE FROM sessions WHERE expires_at < $1");
        expired.bind(Timestamp::now().as_millisecond()).execute(&mut *transaction.0).await?;
        sqlx::query(
            "INSERT INTO sessions (id, kind, serial, expires_at) VALUES ($1, 'link', $2, $3)",
        )
        .bind(id.to_string())
        .bind(serial)
        .bind(expires.as_millisecond())
        .execute(&mut *transaction.0)
        .await?;
        transaction.commit().await
    }

    /// Turns a valid link into a session, which only one browser can, and audits that.
    pub async fn spend_sign_in_link(
        &self,
        link: Digest,
        session: Digest,
        expires: Timestamp,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        let holder: Option<Option<String>> = sqlx::query_scalar(
            "UPDATE sessions SET id = $1, kind = 'session', expires_at = $2
             WHERE id = $3 AND kind = 'link' AND expires_at > $4
             RETURNING (SELECT name FROM certificates c
               WHERE c.serial = sessions.serial AND revoked_at IS NULL)",
        )
        .bind(session.to_string())
        .bind(expires.as_millisecond())
        .bind(link.to_string())
        .bind(Timestamp::now().as_millisecond())
        .fetch_optional(&mut *transaction.0)
        .await?;
        if let Some(name) = holder.flatten() {
            transaction.audit(&name, "dashboard.sign-in", &name, "").await?;
        }
        transaction.commit().await
    }

    /// The operator's certificate, in PEM, unless the session is over or the certificate revoked.
    pub async fn session_holder(&self, id: Digest) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT pem FROM sessions s JOIN certificates c ON c.serial = s.serial
             WHERE s.id = $1 AND s.kind = 'session' AND s.expires_at > $2 AND c.revoked_at IS NULL",
        );
        let query = query.bind(id.to_string()).bind(Timestamp::now().as_millisecond());
        Ok(query.fetch_optional(&self.readers).await?)
    }

    pub async fn end_session(&self, id: Digest) -> Result<()> {
        let query = sqlx::query("DELETE FROM sessions WHERE id = $1").bind(id.to_string());
        query.execute(&self.writer).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::testing::{Database, on_both};

    on_both!(links_and_sessions_expire_and_neither_passes_for_the_other);

    async fn links_and_sessions_expire_and_neither_passes_for_the_other(db: Database) {
        let store = db.open().await;
        let hour = Duration::from_secs(3600);
        let (past, future) = (Timestamp::now() - hour, Timestamp::now() + hour);
        let insert = sqlx::query(
            "INSERT INTO certificates
               (serial, role, name, key_fingerprint, issuer, pem, issued_at, expires_at, revoked_at)
             VALUES ('valid', '', '', '', '', '', 0, 0, NULL), ('revoked', '', '', '', '', '', 0, 0, 1)",
        );
        insert.execute(&store.writer).await.unwrap();
        let is_valid = async |id| store.session_holder(id).await.unwrap().is_some();
        let cases = [
            ("valid", future, future, true),
            ("valid", past, future, false),
            ("valid", future, past, false),
            ("revoked", future, future, false),
        ];
        for (n, (serial, link_ends, session_ends, expected)) in cases.into_iter().enumerate() {
            let [link, session, second] = ["a", "b", "c"].map(|it| Digest::of(format!("{it}{n}")));
            store.add_sign_in_link(link, serial, link_ends).await.unwrap();
            assert!(!is_valid(link).await);
            store.spend_sign_in_link(link, session, session_ends).await.unwrap();
            for spent in [link, session] {
                store.spend_sign_in_link(spent, second, future).await.unwrap();
            }
            assert_eq!([is_valid(session).await, is_valid(second).await], [expected, false], "{n}");
        }
    }
}
