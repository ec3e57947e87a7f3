//! The rows of open orders: the nodes of pushes that are offered a run, or are at one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use cm_api::{Order, PushStatus, RunResult};
use cm_catalog::NodeName;
use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::{now, status};
use crate::store::{Result, Store, Transaction, damaged, scrub};

/// The nodes with an order that is offered or running.
#[derive(Default)]
pub struct OpenOrders {
    /// Each node's oldest offer.
    pub offered: HashMap<NodeName, Order>,
    pub running: HashSet<NodeName>,
}

/// A run's result as its row has it.
pub struct StoredResult(String);

impl StoredResult {
    pub fn new(result: &RunResult) -> Result<Self> {
        scrub::to_json(result).map(Self)
    }
}

/// A change to one node's orders. It shares a commit with the check-ins, as a whole fleet may answer
/// at once.
pub trait OrderUpdate: Send + Sync {
    /// Gives the ids of the pushes that it changed. It is run again if the shared commit fails.
    fn write<'a>(
        &'a self,
        transaction: &'a mut Transaction,
        node: &'a NodeName,
    ) -> BoxFuture<'a, Result<Vec<i64>>>;

    /// Runs just before the commit, once for each push however many updates changed it.
    fn finish<'a>(&self, transaction: &'a mut Transaction, push: i64) -> BoxFuture<'a, Result<()>>;
}

/// When an open order counts as overdue.
pub struct OrderDeadlines {
    pub now: Timestamp,
    /// Silence before this time does not count.
    pub listening_since: Timestamp,
    /// The limit for a running order. An offer has its push's `connect_timeout`.
    pub longest_silence: Duration,
    /// No offer is overdue for this long after its push has changed.
    pub grace_after_change: Duration,
}

/// An order's push, node and status.
type OverdueOrder = (i64, NodeName, PushStatus);

async fn overdue<'c>(
    database: impl sqlx::Executor<'c, Database = sqlx::Any>,
    deadlines: &OrderDeadlines,
) -> Result<Vec<OverdueOrder>> {
    // A daemon takes one order at a time, so an offer does not lapse while its node runs another.
    let rows: Vec<(i64, String, String)> = sqlx::query_as(
        "SELECT n.push, n.node, n.status FROM push_nodes n JOIN pushes p ON p.id = n.push
         WHERE n.status IN ('offered', 'running') AND (
           n.status = 'running' AND n.since + $3 < $1 AND $2 + $3 < $1
           OR n.status = 'offered' AND n.since + p.connect_timeout < $1 AND $2 + p.connect_timeout < $1
             AND p.changed_at + $4 < $1
             AND NOT EXISTS (SELECT 1 FROM push_nodes r WHERE r.status = 'running' AND r.node = n.node))",
    )
    .bind(deadlines.now.as_millisecond())
    .bind(deadlines.listening_since.as_millisecond())
    .bind(deadlines.longest_silence.as_millis() as i64)
    .bind(deadlines.grace_after_change.as_millis() as i64)
    .fetch_all(database)
    .await?;
    rows.into_iter()
        .map(|(push, node, word)| Ok((push, node.parse().map_err(damaged)?, status(word)?)))
        .collect()
}

impl Store {
    pub async fn open_orders(&self) -> Result<OpenOrders> {
        let rows: Vec<(String, String, i64, i64)> = sqlx::query_as(
            "SELECT node, status, id, noop FROM push_nodes JOIN pushes ON id = push
             WHERE status IN ('offered', 'running') ORDER BY id DESC",
        )
        .fetch_all(&self.readers)
        .await?;
        let mut open = OpenOrders::default();
        for (node, word, push, noop) in rows {
            let node = node.parse().map_err(damaged)?;
            if word == "offered" {
                open.offered.insert(node, Order { push, noop: noop != 0 });
            } else {
                open.running.insert(node);
            }
        }
        Ok(open)
    }

    pub async fn overdue_orders(&self, deadlines: &OrderDeadlines) -> Result<Vec<OverdueOrder>> {
        overdue(&self.readers, deadlines).await
    }
}

impl Transaction {
    pub async fn overdue_orders(
        &mut self,
        deadlines: &OrderDeadlines,
    ) -> Result<Vec<OverdueOrder>> {
        overdue(&mut *self.0, deadlines).await
    }

    /// Gives the push and the status of each order.
    pub async fn open_orders_of(&mut self, node: &NodeName) -> Result<Vec<(i64, PushStatus)>> {
        let query = sqlx::query_as(
            "SELECT push, status FROM push_nodes WHERE status IN ('offered', 'running') AND node = $1",
        );
        let rows: Vec<(i64, String)> = query.bind(node.as_str()).fetch_all(&mut *self.0).await?;
        rows.into_iter().map(|(push, word)| Ok((push, status(word)?))).collect()
    }

    pub async fn restart_order_clock(&mut self, push: i64, node: &NodeName) -> Result<()> {
        let update = sqlx::query("UPDATE push_nodes SET since = $1 WHERE push = $2 AND node = $3");
        update.bind(now()).bind(push).bind(node.as_str()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn restart_offer_clocks(&mut self, node: &NodeName) -> Result<()> {
        let update = "UPDATE push_nodes SET since = $1 WHERE status = 'offered' AND node = $2";
        sqlx::query(update).bind(now()).bind(node.as_str()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn set_order_status(
        &mut self,
        push: i64,
        node: &NodeName,
        status: PushStatus,
        result: Option<&StoredResult>,
    ) -> Result<()> {
        let update = sqlx::query(
            "UPDATE push_nodes SET status = $3, result = $4, since = $5,
               version = (SELECT version + 1 FROM pushes WHERE id = $1)
             WHERE push = $1 AND node = $2",
        );
        let update = update.bind(push).bind(node.as_str()).bind(status.to_string());
        update.bind(result.map(|it| it.0.clone())).bind(now()).execute(&mut *self.0).await?;
        Ok(())
    }
}
