//! A push as its daemons meet it: an order is offered, taken, and answered or given up on.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::api::{ORDER_HEARTBEAT, Order, PushRequest, PushStatus, RunResult};

use super::{now, status};
use crate::store::{Result, Store, Transaction, damaged, scrub};

const LONGEST_SILENCE: Duration = ORDER_HEARTBEAT.saturating_mul(4);

/// The nodes with an order that is offered or running.
#[derive(Default)]
pub struct OpenOrders {
    pub offered: HashSet<NodeName>,
    pub running: HashSet<NodeName>,
}

/// `$1` is now, `$2` the time from which silence counts, and `$3` the longest silence. A daemon
/// takes one order at a time, so an offer does not lapse while its node runs another.
const OVERDUE: &str = "SELECT n.push, n.node, n.status
    FROM push_nodes n JOIN pushes p ON p.id = n.push
    WHERE n.status IN ('offered', 'running') AND (
      n.status = 'running' AND n.since + $3 < $1 AND $2 + $3 < $1
      OR n.status = 'offered' AND n.since + p.connect_timeout < $1 AND $2 + p.connect_timeout < $1
        AND NOT EXISTS (SELECT 1 FROM push_nodes r WHERE r.status = 'running' AND r.node = n.node))";

async fn overdue<'c>(
    database: impl sqlx::Executor<'c, Database = sqlx::Any>,
    now: i64,
    listening_since: i64,
) -> Result<Vec<(i64, String, String)>> {
    let query = sqlx::query_as(OVERDUE).bind(now).bind(listening_since);
    Ok(query.bind(LONGEST_SILENCE.as_millis() as i64).fetch_all(database).await?)
}

impl Store {
    pub async fn open_orders(&self) -> Result<OpenOrders> {
        let query = "SELECT node, status FROM push_nodes WHERE status IN ('offered', 'running')";
        let rows: Vec<(String, String)> = sqlx::query_as(query).fetch_all(&self.readers).await?;
        let mut open = OpenOrders::default();
        for (node, word) in rows {
            let set = if word == "offered" { &mut open.offered } else { &mut open.running };
            set.insert(node.parse().map_err(damaged)?);
        }
        Ok(open)
    }

    /// The oldest that the node is offered.
    pub async fn order_for(&self, node: &NodeName) -> Result<Option<Order>> {
        let query = sqlx::query_as(
            "SELECT id, noop FROM push_nodes JOIN pushes ON id = push
             WHERE status = 'offered' AND node = $1 ORDER BY id LIMIT 1",
        );
        let row: Option<(i64, i64)> =
            query.bind(node.as_str()).fetch_optional(&self.readers).await?;
        Ok(row.map(|(push, noop)| Order { push, noop: noop != 0 }))
    }

    /// Gives up on the daemons that have been silent for too long. Before `listening_since` there
    /// may have been no server to hear them.
    pub async fn expire_orders(
        &self,
        now: jiff::Timestamp,
        listening_since: jiff::Timestamp,
    ) -> Result<()> {
        let (now, since) = (now.as_millisecond(), listening_since.as_millisecond());
        if overdue(&self.readers, now, since).await?.is_empty() {
            return Ok(());
        }
        let mut transaction = self.begin().await?;
        let mut pushes = BTreeSet::new();
        for (push, node, word) in overdue(&mut *transaction.0, now, since).await? {
            let end = if word == "offered" { PushStatus::Unreachable } else { PushStatus::Lost };
            transaction.set_status(push, &node, end, None).await?;
            pushes.insert(push);
        }
        for push in pushes {
            transaction.advance(push).await?;
        }
        transaction.commit().await
    }
}

impl Transaction {
    /// Has the node's daemon make a real run now. It lapses if no daemon is connected.
    pub async fn wake(&mut self, node: &NodeName) -> Result<()> {
        let offered = sqlx::query(
            "SELECT 1 FROM push_nodes JOIN pushes ON id = push
             WHERE status = 'offered' AND node = $1 AND noop = 0",
        );
        if offered.bind(node.as_str()).fetch_optional(&mut *self.0).await?.is_none() {
            let request = PushRequest { nodes: vec![node.clone()], ..PushRequest::default() };
            self.start_push(&request).await?;
        }
        Ok(())
    }

    /// Records what a daemon says of its order, and says whether that order still stood. Saying
    /// the same twice does no harm.
    pub async fn answer_order(
        &mut self,
        push: i64,
        node: &NodeName,
        result: Option<&RunResult>,
    ) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT status FROM push_nodes WHERE push = $1 AND node = $2");
        let word = query.bind(push).bind(node.as_str()).fetch_optional(&mut *self.0).await?;
        match (word.map(status).transpose()?, result) {
            (Some(PushStatus::Offered), None) => {
                self.set_status(push, node.as_str(), PushStatus::Running, None).await?;
            }
            (Some(PushStatus::Running), None) => {
                let heard = "UPDATE push_nodes SET since = $1 WHERE push = $2 AND node = $3";
                let heard = sqlx::query(heard).bind(now()).bind(push).bind(node.as_str());
                heard.execute(&mut *self.0).await?;
                return Ok(true);
            }
            (Some(PushStatus::Running), Some(result)) => {
                let json = scrub::to_json(result)?;
                self.set_status(push, node.as_str(), result.status.into(), Some(json)).await?;
                self.renew_offers(node).await?;
            }
            _ => return Ok(false),
        }
        self.advance(push).await.map(|()| true)
    }

    /// The node's daemon asks for an order, so it is at none.
    pub async fn lose_running_orders(&mut self, node: &NodeName) -> Result<()> {
        let query = "SELECT push FROM push_nodes WHERE status = 'running' AND node = $1";
        let pushes: Vec<i64> =
            sqlx::query_scalar(query).bind(node.as_str()).fetch_all(&mut *self.0).await?;
        for push in pushes {
            self.set_status(push, node.as_str(), PushStatus::Lost, None).await?;
            self.renew_offers(node).await?;
            self.advance(push).await?;
        }
        Ok(())
    }

    /// The offers that waited behind a run get their whole time from now.
    async fn renew_offers(&mut self, node: &NodeName) -> Result<()> {
        let renew = "UPDATE push_nodes SET since = $1 WHERE status = 'offered' AND node = $2";
        sqlx::query(renew).bind(now()).bind(node.as_str()).execute(&mut *self.0).await?;
        Ok(())
    }

    async fn set_status(
        &mut self,
        push: i64,
        node: &str,
        status: PushStatus,
        result: Option<String>,
    ) -> Result<()> {
        let update = sqlx::query(
            "UPDATE push_nodes SET status = $3, result = $4, since = $5,
               version = (SELECT version + 1 FROM pushes WHERE id = $1)
             WHERE push = $1 AND node = $2",
        );
        let update = update.bind(push).bind(node).bind(status.to_string()).bind(result);
        update.bind(now()).execute(&mut *self.0).await?;
        Ok(())
    }
}
