//! One node's part of a push: its order is offered, taken, and answered or given up on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cm_api::{ORDER_HEARTBEAT, PushStatus, RunResult};
use cm_catalog::NodeName;
use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::progress;
use crate::store::{OrderDeadlines, OrderUpdate, Result, Store, StoredResult, Transaction};

const LONGEST_SILENCE: Duration = ORDER_HEARTBEAT.saturating_mul(4);
/// No offer lapses this soon after its push has changed, as its daemon may be waiting in line.
const GRACE_AFTER_CHANGE: Duration = Duration::from_secs(2);

/// Records what a daemon says of its order, and gives whether that order was still open. Saying the
/// same twice does no harm.
pub async fn answer(
    store: &Store,
    push: i64,
    node: &NodeName,
    result: Option<&RunResult>,
) -> Result<bool> {
    let status = result.map_or(PushStatus::Running, |result| result.status.into());
    let (result, was_open) = (result.map(StoredResult::new).transpose()?, Arc::default());
    let message = DaemonMessage::Answer { push, status, result, was_open: Arc::clone(&was_open) };
    store.update_orders(node, Box::new(message)).await?;
    Ok(was_open.load(Ordering::Relaxed))
}

/// A daemon that asks for an order is running none, so those that it had taken are lost.
pub async fn lose_running(store: &Store, node: &NodeName) -> Result<()> {
    store.update_orders(node, Box::new(DaemonMessage::Idle)).await
}

/// Gives up on the daemons that have been silent for too long. Before `listening_since` there may
/// have been no server to hear them.
pub async fn expire(store: &Store, now: Timestamp, listening_since: Timestamp) -> Result<()> {
    let deadlines = OrderDeadlines {
        now,
        listening_since,
        longest_silence: LONGEST_SILENCE,
        grace_after_change: GRACE_AFTER_CHANGE,
    };
    // Usually nothing is overdue, and a read shows that without the write lock.
    if store.overdue_orders(&deadlines).await?.is_empty() {
        return Ok(());
    }
    let mut transaction = store.begin().await?;
    let mut pushes = BTreeSet::new();
    for (push, node, was) in transaction.overdue_orders(&deadlines).await? {
        let end =
            if was == PushStatus::Offered { PushStatus::Unreachable } else { PushStatus::Lost };
        transaction.set_order_status(push, &node, end, None).await?;
        pushes.insert(push);
    }
    for push in pushes {
        progress::advance(&mut transaction, push).await?;
    }
    transaction.commit().await
}

enum DaemonMessage {
    /// The daemon takes the order, is still running it, or has its result. `was_open` is set if the
    /// node had that order.
    Answer {
        push: i64,
        status: PushStatus,
        result: Option<StoredResult>,
        was_open: Arc<AtomicBool>,
    },
    /// The daemon asks for an order.
    Idle,
}

impl DaemonMessage {
    async fn apply(&self, transaction: &mut Transaction, node: &NodeName) -> Result<Vec<i64>> {
        let open = transaction.open_orders_of(node).await?;
        let (has_others, mut changed) = (open.len() > 1, Vec::new());
        for (id, was) in open {
            let (status, result) = match self {
                Self::Idle if was == PushStatus::Running => (PushStatus::Lost, None),
                Self::Answer { push, status, result, was_open } if *push == id => {
                    was_open.store(true, Ordering::Relaxed);
                    (*status, result.as_ref())
                }
                _ => continue,
            };
            if status == was {
                transaction.restart_order_clock(id, node).await?;
                continue;
            }
            transaction.set_order_status(id, node, status, result).await?;
            // The offers that waited behind this run get their whole time from now.
            if status.has_ended() && has_others {
                transaction.restart_offer_clocks(node).await?;
            }
            changed.push(id);
        }
        Ok(changed)
    }
}

impl OrderUpdate for DaemonMessage {
    fn write<'a>(
        &'a self,
        transaction: &'a mut Transaction,
        node: &'a NodeName,
    ) -> BoxFuture<'a, Result<Vec<i64>>> {
        Box::pin(self.apply(transaction, node))
    }

    fn finish<'a>(&self, transaction: &'a mut Transaction, push: i64) -> BoxFuture<'a, Result<()>> {
        Box::pin(progress::advance(transaction, push))
    }
}
