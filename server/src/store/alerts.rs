//! The alerts that wait for the site's webhook.
//!
//! Invariant: an alert commits with the change that it tells of, so it is raised once however
//! many servers there are. Only the server that has claimed it sends it.

use cm_api::Alert;
use cm_catalog::NodeName;
use jiff::Timestamp;

use super::{Result, Store, Topic, Transaction, from_json, scrub, time};

pub struct QueuedAlert {
    pub number: i64,
    pub raised: Timestamp,
    /// How often sending was tried, counting the present try.
    pub attempts: u32,
    pub alert: Alert,
}

impl Transaction {
    /// Queues the alert unless the node is failing already, or has run since `ended`. Call this
    /// before the run gives the node its status.
    pub(super) async fn notify_if_first_failure(
        &mut self,
        node: &NodeName,
        ended: i64,
        alert: &Alert,
    ) -> Result<()> {
        let first = sqlx::query(
            "SELECT 1 FROM nodes WHERE name = $1 AND (status IS NULL OR status <> 'failed')
               AND (ran_at IS NULL OR ran_at <= $2 OR ran_at > $3)",
        );
        let first = first.bind(node.as_str()).bind(ended).bind(Timestamp::now().as_millisecond());
        match first.fetch_optional(&mut *self.0).await? {
            Some(_) => self.notify(alert).await,
            None => Ok(()),
        }
    }

    /// Queues an alert for the webhook.
    pub async fn notify(&mut self, alert: &Alert) -> Result<()> {
        sqlx::query(
            "INSERT INTO alerts (raised_at, body, attempts, due_at) VALUES ($1, $2, 0, $1)",
        )
        .bind(Timestamp::now().as_millisecond())
        .bind(scrub::to_json(alert)?)
        .execute(&mut *self.0)
        .await?;
        self.announce(Topic::Alerts).await
    }
}

impl Store {
    /// How many alerts wait, and when the first is due.
    pub async fn waiting_alerts(&self) -> Result<(i64, Option<Timestamp>)> {
        let query = sqlx::query_as("SELECT COUNT(*), MIN(due_at) FROM alerts");
        let (count, due): (i64, Option<i64>) = query.fetch_one(&self.readers).await?;
        Ok((count, due.map(time).transpose()?))
    }

    /// Claims the oldest alert that is due, which no other server then gets before `until`.
    pub async fn claim_alert(&self, until: Timestamp) -> Result<Option<QueuedAlert>> {
        let mut transaction = self.begin().await?;
        let claim = sqlx::query_as(
            "UPDATE alerts SET attempts = attempts + 1, due_at = $1
             WHERE number = (SELECT MIN(number) FROM alerts WHERE due_at <= $2)
             RETURNING number, raised_at, attempts, body",
        );
        let claim = claim.bind(until.as_millisecond()).bind(Timestamp::now().as_millisecond());
        let row: Option<(i64, i64, i64, String)> =
            claim.fetch_optional(&mut *transaction.0).await?;
        transaction.commit().await?;
        let Some((number, raised, attempts, body)) = row else { return Ok(None) };
        let attempts = u32::try_from(attempts).unwrap_or(u32::MAX);
        Ok(Some(QueuedAlert { number, raised: time(raised)?, attempts, alert: from_json(&body)? }))
    }

    /// Has a claimed alert tried again at that time, or never.
    pub async fn release_alert(&self, number: i64, retry: Option<Timestamp>) -> Result<()> {
        let query = match retry {
            Some(due) => sqlx::query("UPDATE alerts SET due_at = $2 WHERE number = $1")
                .bind(number)
                .bind(due.as_millisecond()),
            None => sqlx::query("DELETE FROM alerts WHERE number = $1").bind(number),
        };
        Ok(query.execute(&self.writer).await.map(drop)?)
    }

    /// Deletes the alerts that have been due since before `cutoff`, which shows that no server has
    /// a webhook.
    pub async fn forget_alerts_due_before(&self, cutoff: Timestamp) -> Result<()> {
        let delete = sqlx::query("DELETE FROM alerts WHERE due_at < $1");
        Ok(delete.bind(cutoff.as_millisecond()).execute(&self.writer).await.map(drop)?)
    }
}
