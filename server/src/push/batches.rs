//! The rules of a push: who runs with whom, and when to stop.

use cm_api::{PushRequest, PushStatus};

use crate::store::StatusCount;

const CANARIES: i64 = 0;

/// The batch of each node, in the order of the request's nodes.
pub fn numbers(request: &PushRequest) -> impl Iterator<Item = i64> {
    let (total, canaries) = (request.nodes.len(), request.canary as usize);
    let size = request.batch.map_or(total, |share| share.of(total)).max(1);
    (0..total).map(move |index| {
        index.checked_sub(canaries).map_or(CANARIES, |index| (index / size) as i64 + 1)
    })
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Offer(i64),
    Stop(String),
    End,
}

/// What follows once a batch has ended.
pub fn next(counts: &[StatusCount], max_failures: i64) -> Next {
    let Some(queued) = counts.iter().find(|it| it.status == PushStatus::Queued) else {
        return Next::End;
    };
    // A pending canary has not yet shown that the change works.
    let is_doubtful =
        |it: &&StatusCount| it.status.is_failure() || it.status == PushStatus::Pending;
    if let Some(canary) = counts.iter().filter(is_doubtful).find(|it| it.first_batch == CANARIES) {
        return Next::Stop(match canary.status {
            PushStatus::Failed => "a canary failed".into(),
            status => format!("a canary is {status}"),
        });
    }
    match counts.iter().filter(|it| it.status.is_failure()).map(|it| it.nodes).sum::<i64>() {
        failures if failures <= max_failures => Next::Offer(queued.first_batch),
        1 => Next::Stop("a node failed, and none may".into()),
        failures => Next::Stop(format!("{failures} nodes failed, and at most {max_failures} may")),
    }
}
