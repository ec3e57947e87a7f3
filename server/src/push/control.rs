//! What operators do with a push: start it, watch it and stop it.

use std::collections::HashSet;

use cm_api::{Code, LONGEST_HOLD, Push, PushRequest};
use cm_catalog::NodeName;

use super::{BETWEEN_READS, Pushes, progress};
use crate::error::ApiError;
use crate::operator::CallingOperator;
use crate::store::Topic;

/// How many nodes a message or an audit entry names. The push itself has them all.
const MOST_NAMES: usize = 20;

pub async fn start(
    pushes: &Pushes,
    caller: &CallingOperator,
    mut request: PushRequest,
) -> Result<Push, ApiError> {
    let mut seen = HashSet::new();
    request.nodes.retain(|node| seen.insert(node.clone()));
    if request.nodes.is_empty() {
        return Err(ApiError::bad_request("`nodes` names no node"));
    }
    if request.batch.is_some_and(|batch| batch.is_zero()) {
        return Err(ApiError::bad_request("a batch needs at least one node"));
    }
    let mut transaction = pushes.store.begin().await?;
    let unknown = transaction.uncertified_among(&request.nodes).await?;
    if !unknown.is_empty() {
        let message = format!("not enrolled, or revoked: {}", some_of(&unknown));
        return Err(ApiError::new(Code::NotFound, message).hint("`cm nodes` lists the nodes"));
    }
    let id = progress::start(&mut transaction, &request).await?;
    let detail = format!("push {id}{}", if request.noop { ", noop" } else { "" });
    transaction.audit(&caller.name, "run.start", &some_of(&request.nodes), &detail).await?;
    transaction.commit().await?;
    known(pushes, id, 0).await
}

/// With `after`, this waits for a later version, and gives only the nodes that have changed.
pub async fn show(pushes: &Pushes, id: i64, after: Option<i64>) -> Result<Push, ApiError> {
    let Some(after) = after else { return known(pushes, id, 0).await };
    let mut changes = pushes.store.watch(Topic::Pushes);
    let news = async {
        loop {
            let push = known(pushes, id, after).await?;
            if push.version > after || push.ended {
                return Ok(push);
            }
            let _ = tokio::join!(changes.changed(), tokio::time::sleep(BETWEEN_READS));
        }
    };
    match pushes.shutdown.hold(LONGEST_HOLD, news).await {
        Some(news) => news,
        None => known(pushes, id, after).await,
    }
}

pub async fn stop(pushes: &Pushes, caller: &CallingOperator, id: i64) -> Result<Push, ApiError> {
    known(pushes, id, i64::MAX).await?;
    let mut transaction = pushes.store.begin().await?;
    progress::stop(&mut transaction, id, &format!("{} stopped it", caller.name)).await?;
    transaction.audit(&caller.name, "run.stop", &format!("push {id}"), "").await?;
    transaction.commit().await?;
    known(pushes, id, 0).await
}

async fn known(pushes: &Pushes, id: i64, after: i64) -> Result<Push, ApiError> {
    let push = pushes.store.push(id, after).await?;
    push.ok_or_else(|| ApiError::new(Code::NotFound, format!("there is no push {id}")))
}

fn some_of(nodes: &[NodeName]) -> String {
    let names: Vec<_> = nodes.iter().take(MOST_NAMES).map(NodeName::as_str).collect();
    match nodes.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
