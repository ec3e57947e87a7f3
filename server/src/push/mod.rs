//! Push: daemons wait here for orders, which any server may have put in the store.
//!
//! Invariant: memory only has a copy of the open orders, so an idle daemon costs no query. A daemon
//! runs only once the store has confirmed that it took the order.

mod batches;
mod connections;
mod control;
mod orders;
mod progress;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use cm_api::{Certificate, Code, LONGEST_HOLD, Order, RunResult};
use cm_catalog::NodeName;
pub use connections::DaemonConnections;
pub use control::{show, start, stop};
use jiff::Timestamp;

use crate::ca::AgentCa;
use crate::error::ApiError;
use crate::shutdown::Shutdown;
use crate::store::{self, Store, Topic};

/// The pause between two reads of the store. A large push changes it thousands of times in a second.
const BETWEEN_READS: Duration = Duration::from_millis(25);
const TICK: Duration = Duration::from_millis(500);

pub struct Pushes {
    pub store: Arc<Store>,
    pub agent_ca: Arc<AgentCa>,
    pub shutdown: Arc<Shutdown>,
    pub daemons: Arc<DaemonConnections>,
}

/// Keeps the copy of the open orders up to date, and expires the overdue ones. Never returns.
pub async fn run(pushes: Arc<Pushes>) {
    let follow = pushes.store.follow(Topic::Pushes, || async {
        let started = tokio::time::Instant::now();
        pushes.daemons.update(pushes.store.open_orders().await?);
        tokio::time::sleep((started.elapsed() * 3).clamp(BETWEEN_READS, TICK)).await;
        Ok::<_, store::Error>(())
    });
    let tick = async {
        let (mut listening_since, mut revoked) = (Timestamp::now(), 0);
        loop {
            tokio::time::sleep(TICK).await;
            let before = std::mem::replace(&mut revoked, pushes.agent_ca.revocations.count());
            if revoked != before {
                pushes
                    .daemons
                    .wake_where(|certificate| pushes.agent_ca.revocations.covers(certificate));
            }
            if pushes.daemons.has_open_orders()
                && let Err(error) =
                    orders::expire(&pushes.store, Timestamp::now(), listening_since).await
            {
                tracing::warn!("cannot look for overdue orders: {error}");
                listening_since = Timestamp::now();
            }
        }
    };
    tokio::join!(follow, tick);
}

/// Waits for an order. `None` means that the daemon is to ask again.
pub async fn next_order(
    pushes: &Pushes,
    node: &NodeName,
    certificate: Arc<Certificate>,
) -> Result<Option<Order>, ApiError> {
    let mut connection = pushes.daemons.connect(node, certificate.clone())?;
    // The future is boxed, as every idle daemon would otherwise pay for the room that queries need.
    if pushes.daemons.is_running(node) {
        Box::pin(orders::lose_running(&pushes.store, node)).await?;
    }
    let waiting = async {
        loop {
            if pushes.agent_ca.revocations.covers(&certificate) {
                return Err(ApiError::revoked(&certificate));
            }
            if let Some(order) = pushes.daemons.offer(node) {
                return Ok(Some(order));
            }
            connection.woken().await;
        }
    };
    pushes.shutdown.hold(LONGEST_HOLD, waiting).await.unwrap_or(Ok(None))
}

/// Without a `result`, the daemon takes the order or says that its run goes on.
pub async fn answer_order(
    pushes: &Pushes,
    push: i64,
    node: &NodeName,
    result: Option<&RunResult>,
) -> Result<(), ApiError> {
    if orders::answer(&pushes.store, push, node, result).await? {
        return Ok(());
    }
    Err(ApiError::new(Code::NotFound, format!("{node} has no open order in push {push}")))
}
