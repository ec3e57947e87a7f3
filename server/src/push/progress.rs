//! Moves a push from batch to batch, until it ends.
//!
//! Invariant: every change of a node's status ends in [`advance`], in the same transaction. So no
//! server owns a push, and any of them can carry it on.

use cm_api::PushRequest;

use super::batches::{self, Next};
use crate::store::{Result, Transaction};

/// Offers the first batch its orders, and gives the push's id. No node may be named twice.
pub async fn start(transaction: &mut Transaction, request: &PushRequest) -> Result<i64> {
    let max_failures = request.max_failures.of(request.nodes.len());
    let id = transaction.add_push(request, max_failures).await?;
    let nodes: Vec<_> = request.nodes.iter().zip(batches::numbers(request)).collect();
    transaction.add_queued_nodes(id, &nodes).await?;
    advance(transaction, id).await?;
    Ok(id)
}

/// Skips the nodes that have not begun. Runs that are under way go on to their end.
pub async fn stop(transaction: &mut Transaction, id: i64, why: &str) -> Result<()> {
    if skip_the_rest(transaction, id, why).await? {
        advance(transaction, id).await?;
    }
    Ok(())
}

/// Starts the next batch if the last one has ended, and publishes the push's next version.
pub async fn advance(transaction: &mut Transaction, id: i64) -> Result<()> {
    let has_ended = if transaction.has_open_orders(id).await? {
        false
    } else {
        let counts = transaction.push_status_counts(id).await?;
        match batches::next(&counts, transaction.max_failures_of_push(id).await?) {
            Next::End => true,
            Next::Stop(why) => skip_the_rest(transaction, id, &why).await?,
            Next::Offer(batch) => {
                transaction.mark_batch_offered(id, batch).await?;
                false
            }
        }
    };
    transaction.publish_push(id, has_ended).await
}

/// Gives whether there were any nodes to skip.
async fn skip_the_rest(transaction: &mut Transaction, id: i64, why: &str) -> Result<bool> {
    let has_skipped = transaction.mark_waiting_nodes_skipped(id).await?;
    if has_skipped {
        transaction.set_stop_reason(id, why).await?;
    }
    Ok(has_skipped)
}
