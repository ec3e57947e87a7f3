use cm_api::{PushRequest, Share};
use cm_catalog::report::Status;

use super::*;
use crate::store::testing::*;

on_both!(batches_wait_for_each_other_and_stop_at_the_threshold, silent_daemons_are_given_up_on);

fn request(nodes: &str) -> PushRequest {
    let nodes = nodes.split(' ').map(|name| name.parse().unwrap()).collect();
    PushRequest { nodes, ..PushRequest::default() }
}

async fn start(store: &Store, request: PushRequest) -> i64 {
    let mut transaction = store.begin().await.unwrap();
    let id = progress::start(&mut transaction, &request).await.unwrap();
    transaction.commit().await.unwrap();
    id
}

async fn answer(store: &Store, push: i64, node: &str, status: Option<Status>) -> bool {
    let result = status.map(|status| RunResult {
        status,
        noop: false,
        summary: "a\0b".into(),
        report: None,
        counts: Default::default(),
        events: Vec::new(),
    });
    orders::answer(store, push, &node.parse().unwrap(), result.as_ref()).await.unwrap()
}

async fn run(store: &Store, push: i64, node: &str, status: Status) {
    assert!(answer(store, push, node, None).await && answer(store, push, node, Some(status)).await);
}

async fn statuses(store: &Store, push: i64) -> String {
    let mut nodes = store.push(push, 0).await.unwrap().unwrap().nodes;
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    nodes.iter().map(|node| node.status.to_string()).collect::<Vec<_>>().join(" ")
}

async fn batches_wait_for_each_other_and_stop_at_the_threshold(db: Database) {
    let store = &db.open().await;
    let (batch, max_failures) = (Some(Share::Percent(34)), Share::Nodes(1));
    let id = start(store, PushRequest { canary: 1, batch, max_failures, ..request("a b c d e f") });
    let id = id.await;
    assert_eq!(statuses(store, id).await, "offered queued queued queued queued queued");
    assert!(!answer(store, id, "b", None).await, "a node ran ahead of its batch");
    run(store, id, "a", Status::Changed).await;
    run(store, id, "b", Status::Failed).await;
    assert_eq!(statuses(store, id).await, "changed failed offered queued queued queued");
    run(store, id, "c", Status::Pending).await;
    run(store, id, "d", Status::Failed).await;
    let before = store.push(id, 0).await.unwrap().unwrap();
    run(store, id, "e", Status::Unchanged).await;
    assert_eq!(statuses(store, id).await, "changed failed pending failed unchanged skipped");

    let news = store.push(id, before.version).await.unwrap().unwrap();
    assert!(!before.ended && news.ended);
    assert_eq!(news.nodes.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["e", "f"]);
    assert_eq!(news.stopped.unwrap(), "2 nodes failed, and at most 1 may");

    for status in [Status::Failed, Status::Pending] {
        let lenient = PushRequest { canary: 1, max_failures: Share::Nodes(9), ..request("a b") };
        let id = start(store, lenient).await;
        run(store, id, "a", status).await;
        assert_eq!(statuses(store, id).await, format!("{status} skipped"));
    }
    store.forget_pushes_ended_before(Timestamp::MAX).await.unwrap();
    assert!(store.push(id, 0).await.unwrap().is_none());
}

async fn silent_daemons_are_given_up_on(db: Database) {
    let store = &db.open().await;
    let (first, second) = (start(store, request("a b")).await, start(store, request("a")).await);
    assert_eq!(
        store.open_orders().await.unwrap().offered[&"a".parse::<NodeName>().unwrap()].push,
        first
    );
    assert!(answer(store, first, "a", None).await);
    let after = |seconds| Timestamp::now() + Duration::from_secs(seconds);

    // An outage of the server is not held against the daemons.
    orders::expire(store, after(3600), after(3590)).await.unwrap();
    assert_eq!(statuses(store, first).await, "running offered");
    orders::expire(store, after(16), Timestamp::UNIX_EPOCH).await.unwrap();
    assert_eq!(statuses(store, first).await, "running unreachable");
    assert_eq!(statuses(store, second).await, "offered");
    assert!(!answer(store, first, "b", None).await, "a lapsed order was taken");
    orders::expire(store, after(61), Timestamp::UNIX_EPOCH).await.unwrap();
    assert_eq!(statuses(store, first).await, "lost unreachable");
    assert!(store.push(first, 0).await.unwrap().unwrap().ended);
}

#[test]
fn every_node_is_in_one_batch_of_at_most_the_size() {
    for (total, canary, size) in
        (0..12).flat_map(|t| (0..4).flat_map(move |c| (1..5).map(move |s| (t, c, s))))
    {
        let nodes = vec!["a".parse().unwrap(); total];
        let batch = Some(Share::Nodes(size));
        let request = PushRequest { nodes, canary, batch, ..PushRequest::default() };
        let numbers: Vec<i64> = batches::numbers(&request).collect();
        let count = |batch| numbers.iter().filter(|it| **it == batch).count();
        assert!(numbers.len() == total && numbers.is_sorted());
        assert_eq!(count(0), total.min(canary as usize));
        let last = numbers.last().copied().unwrap_or(0);
        assert!((1..last).all(|batch| count(batch) == size as usize));
        assert!(last == 0 || count(last) <= size as usize);
    }
}
