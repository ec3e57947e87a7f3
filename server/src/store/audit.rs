//! The audit log. Nothing edits or deletes an entry.

use cm_api::{AuditEntry, AuditQuery};
use jiff::Timestamp;

use super::{Result, Store, Transaction, time};

const MAX_TEXT_CHARS: usize = 4000;

impl Store {
    /// Audits a refusal, which changes nothing else in the store, and so may be tried again.
    pub async fn audit(
        &self,
        actor: &str,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        // A try that has lost to another gets that one's answer, so its request was not refused.
        if !transaction.is_repeat().await? {
            transaction.add_entry(actor, action, subject, detail).await?;
        }
        transaction.commit().await
    }

    /// Gives the entries, newest first.
    pub async fn audit_entries(&self, wanted: &AuditQuery) -> Result<Vec<AuditEntry>> {
        let text = |given: &Option<String>| storable(given.as_deref().unwrap_or_default());
        let limit = wanted.limit.unwrap_or(u32::MAX).min(AuditEntry::MAX_PER_PAGE);
        let rows: Vec<(i64, i64, String, String, String, String)> = sqlx::query_as(
            "SELECT number, done_at, actor, action, subject, detail FROM audit
             WHERE number < $1 AND done_at >= $2 AND ($3 = '' OR actor = $3)
               AND ($4 = '' OR action = $4 OR SUBSTR(action, 1, LENGTH($4) + 1) = $4 || '.')
               AND ($5 = '' OR subject = $5)
             ORDER BY number DESC LIMIT $6",
        )
        .bind(wanted.after.unwrap_or(i64::MAX))
        .bind(wanted.since.map_or(0, Timestamp::as_millisecond))
        .bind(text(&wanted.actor))
        .bind(text(&wanted.action))
        .bind(text(&wanted.subject))
        .bind(i64::from(limit))
        .fetch_all(&self.readers)
        .await?;
        let entries = rows.into_iter().map(|(number, done, actor, action, subject, detail)| {
            Ok(AuditEntry { number, time: time(done)?, actor, action, subject, detail })
        });
        entries.collect()
    }
}

impl Transaction {
    /// The entry stands or falls with the rest of the transaction, which thereby [acts](Self::act).
    pub async fn audit(
        &mut self,
        actor: &str,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> Result<()> {
        self.act().await?;
        self.add_entry(actor, action, subject, detail).await
    }

    async fn add_entry(
        &mut self,
        actor: &str,
        action: &str,
        subject: &str,
        detail: &str,
    ) -> Result<()> {
        let (subject, detail) = (storable(subject), storable(detail));
        sqlx::query(
            "INSERT INTO audit (done_at, actor, action, subject, detail)
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(Timestamp::now().as_millisecond())
        .bind(actor)
        .bind(action)
        .bind(&subject)
        .bind(&detail)
        .execute(&mut *self.0)
        .await?;
        tracing::info!(actor, action, subject, detail, "audit");
        Ok(())
    }
}

fn storable(text: &str) -> String {
    text.chars().take(MAX_TEXT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
