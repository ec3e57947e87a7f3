//! The rows of pushes, and of each of their nodes. The rules are in [`crate::push`].
//!
//! A node's row that changes gets the push's next version, which [`Transaction::publish_push`] then
//! makes the present one.

mod orders;

use cm_api::{Push, PushRequest, PushStatus, PushedNode, RunResult};
use cm_catalog::NodeName;
use jiff::Timestamp;
pub use orders::{OpenOrders, OrderDeadlines, OrderUpdate, StoredResult};

use super::{Result, Store, Topic, Transaction, damaged, from_json, scrub};

/// The nodes of a push that have one status.
pub struct StatusCount {
    pub status: PushStatus,
    pub first_batch: i64,
    pub nodes: i64,
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

fn status(word: String) -> Result<PushStatus> {
    serde_json::from_value(word.into()).map_err(damaged)
}

impl Store {
    /// Gives the push with the nodes whose status has changed since the version `after`.
    pub async fn push(&self, id: i64, after: i64) -> Result<Option<Push>> {
        let head = "SELECT noop, version, stopped, ended_at FROM pushes WHERE id = $1";
        let head: Option<(i64, i64, Option<String>, Option<i64>)> =
            sqlx::query_as(head).bind(id).fetch_optional(&self.readers).await?;
        let Some((noop, version, stopped, ended)) = head else { return Ok(None) };
        // A node that changes between the two queries is given now, and once more next time.
        let rows: Vec<(String, i64, String, Option<String>)> = sqlx::query_as(
            "SELECT node, batch, status, result FROM push_nodes
             WHERE push = $1 AND version > $2 ORDER BY version, batch, node",
        )
        .bind(id)
        .bind(after)
        .fetch_all(&self.readers)
        .await?;
        let mut room = super::report_sizes::LISTING_BYTES;
        let node = |(name, batch, word, result): (String, i64, String, Option<String>)| {
            room = room.saturating_sub(result.as_ref().map_or(0, String::len));
            let mut result: Option<RunResult> = result.as_deref().map(from_json).transpose()?;
            // A large answer leaves events out. Each node's report still has them.
            if room == 0
                && let Some(result) = &mut result
            {
                result.events.clear();
            }
            Ok(PushedNode {
                name: name.parse().map_err(damaged)?,
                batch,
                status: status(word)?,
                result,
            })
        };
        let nodes = rows.into_iter().map(node).collect::<Result<_>>()?;
        Ok(Some(Push { id, noop: noop != 0, version, ended: ended.is_some(), stopped, nodes }))
    }

    pub async fn forget_pushes_ended_before(&self, cutoff: Timestamp) -> Result<()> {
        let mut transaction = self.begin().await?;
        for delete in [
            "DELETE FROM push_nodes WHERE push IN (SELECT id FROM pushes WHERE ended_at < $1)",
            "DELETE FROM pushes WHERE ended_at < $1",
        ] {
            sqlx::query(delete).bind(cutoff.as_millisecond()).execute(&mut *transaction.0).await?;
        }
        transaction.commit().await
    }
}

impl Transaction {
    /// Gives the `nodes` that are not enrolled, or are revoked.
    pub async fn uncertified_among(&mut self, nodes: &[NodeName]) -> Result<Vec<NodeName>> {
        let known: Vec<String> = sqlx::query_scalar(
            "SELECT DISTINCT name FROM certificates WHERE role = 'node' AND revoked_at IS NULL",
        )
        .fetch_all(&mut *self.0)
        .await?;
        let known: std::collections::HashSet<_> = known.iter().map(String::as_str).collect();
        Ok(nodes.iter().filter(|name| !known.contains(name.as_str())).cloned().collect())
    }

    /// Gives the push's id. `max_failures` is a number of nodes.
    pub async fn add_push(&mut self, request: &PushRequest, max_failures: usize) -> Result<i64> {
        Ok(sqlx::query_scalar(
            "INSERT INTO pushes (noop, max_failures, connect_timeout, version, changed_at)
             VALUES ($1, $2, $3, 0, 0) RETURNING id",
        )
        .bind(i64::from(request.noop))
        .bind(max_failures as i64)
        .bind(i64::from(request.connect_timeout_seconds.get()) * 1000)
        .fetch_one(&mut *self.0)
        .await?)
    }

    /// Each node comes with its batch.
    pub async fn add_queued_nodes(&mut self, id: i64, nodes: &[(&NodeName, i64)]) -> Result<()> {
        // A statement for each node would keep other writers waiting on a large fleet.
        for chunk in nodes.chunks(200) {
            let row = |i| format!("($1, ${}, ${}, 'queued', 0, 1)", 2 * i + 2, 2 * i + 3);
            let insert = format!(
                "INSERT INTO push_nodes (push, node, batch, status, since, version) VALUES {}",
                (0..chunk.len()).map(row).collect::<Vec<_>>().join(", ")
            );
            let mut insert = sqlx::query(sqlx::AssertSqlSafe(insert)).bind(id);
            for (node, batch) in chunk {
                insert = insert.bind(node.as_str()).bind(*batch);
            }
            insert.execute(&mut *self.0).await?;
        }
        Ok(())
    }

    /// Whether any node of the push is offered its order, or is running it.
    pub async fn has_open_orders(&mut self, id: i64) -> Result<bool> {
        let open = sqlx::query(
            "SELECT 1 FROM push_nodes WHERE push = $1 AND status IN ('offered', 'running') LIMIT 1",
        );
        Ok(open.bind(id).fetch_optional(&mut *self.0).await?.is_some())
    }

    pub async fn push_status_counts(&mut self, id: i64) -> Result<Vec<StatusCount>> {
        let rows: Vec<(String, i64, i64)> = sqlx::query_as(
            "SELECT status, MIN(batch), COUNT(*) FROM push_nodes WHERE push = $1 GROUP BY status",
        )
        .bind(id)
        .fetch_all(&mut *self.0)
        .await?;
        let tally = |(word, first_batch, nodes)| {
            Ok(StatusCount { status: status(word)?, first_batch, nodes })
        };
        rows.into_iter().map(tally).collect()
    }

    pub async fn max_failures_of_push(&mut self, id: i64) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT max_failures FROM pushes WHERE id = $1");
        Ok(query.bind(id).fetch_one(&mut *self.0).await?)
    }

    pub async fn mark_batch_offered(&mut self, id: i64, batch: i64) -> Result<()> {
        let offer = sqlx::query(
            "UPDATE push_nodes SET status = 'offered', since = $3,
               version = (SELECT version + 1 FROM pushes WHERE id = $1)
             WHERE push = $1 AND status = 'queued' AND batch = $2",
        );
        offer.bind(id).bind(batch).bind(now()).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Gives whether there were any.
    pub async fn mark_waiting_nodes_skipped(&mut self, id: i64) -> Result<bool> {
        let skip = sqlx::query(
            "UPDATE push_nodes
             SET status = 'skipped', version = (SELECT version + 1 FROM pushes WHERE id = $1)
             WHERE push = $1 AND status IN ('queued', 'offered')",
        );
        Ok(skip.bind(id).execute(&mut *self.0).await?.rows_affected() > 0)
    }

    pub async fn set_stop_reason(&mut self, id: i64, why: &str) -> Result<()> {
        let update = sqlx::query("UPDATE pushes SET stopped = $1 WHERE id = $2");
        update.bind(scrub::text(why)).bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Counts the push's version up, and wakes those who watch it.
    pub async fn publish_push(&mut self, id: i64, has_ended: bool) -> Result<()> {
        let update = sqlx::query(
            "UPDATE pushes SET version = version + 1, changed_at = $1, ended_at = $2 WHERE id = $3",
        );
        let ended = if has_ended { Some(now()) } else { None };
        update.bind(now()).bind(ended).bind(id).execute(&mut *self.0).await?;
        self.announce(Topic::Pushes).await
    }
}
