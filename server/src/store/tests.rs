use cm_catalog::api::Labels;
use cm_catalog::{Digest, Facts, NodeName, Report};
use tempfile::NamedTempFile;

use super::*;

async fn store_of(names: &[&str]) -> (Store, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    // The name has all that a URL would read as something else.
    let file = dir.path().join("a b?mode=ro#%41.db");
    std::fs::write(&file, "").unwrap();
    let store = Store::open(&file).await.unwrap();
    let mut transaction = store.begin().await.unwrap();
    for name in names {
        transaction.record_node(&node(name), &Labels::new()).await.unwrap();
    }
    transaction.commit().await.unwrap();
    (store, dir)
}

fn node(name: &str) -> NodeName {
    name.parse().unwrap()
}

async fn report(store: &Store, name: &str, second: i64, noop: bool) -> Result<()> {
    let ended = Timestamp::from_second(second).unwrap();
    store.record_report(&node(name), &Report::new(second.to_string(), ended, noop), ended).await
}

async fn run_ids(store: &Store, name: &str) -> Vec<String> {
    let reports = store.reports(&node(name), None, 1000).await.unwrap();
    reports.into_iter().map(|stored| stored.report.id).collect()
}

#[tokio::test]
async fn d8_an_older_server_refuses_a_newer_schema() {
    let file = NamedTempFile::new().unwrap();
    Store::open(file.path()).await.unwrap().close().await;
    let again = Store::open(file.path()).await.unwrap();
    sqlx::query("INSERT INTO schema_versions VALUES (99)").execute(&again.writer).await.unwrap();
    again.close().await;
    let refused = Store::open(file.path()).await.err().unwrap();
    assert!(matches!(refused, Error::NewerSchema { found: 99, .. }), "{refused}");
}

#[tokio::test]
async fn d9_retention_keeps_each_nodes_latest_report_and_latest_real_run() {
    let (store, _dir) = store_of(&["busy", "silent"]).await;
    let many = (1..=450).map(|second| report(&store, "busy", second, false));
    futures_util::future::try_join_all(many).await.unwrap();
    for (second, noop) in [(1, false), (2, false), (3, true), (4, true)] {
        report(&store, "silent", second, noop).await.unwrap();
    }
    store.forget_reports_before(Timestamp::from_second(448).unwrap()).await.unwrap();
    assert_eq!(run_ids(&store, "busy").await, ["450", "449", "448"]);
    assert_eq!(run_ids(&store, "silent").await, ["4", "2"]);
}

#[tokio::test]
async fn d7_a_write_that_fails_is_not_acknowledged_and_the_next_one_works() {
    let (store, _dir) = store_of(&["web1"]).await;
    let limit = async |pragma| sqlx::query(pragma).execute(&store.writer).await.unwrap();
    let facts = Facts::from_iter([("large".to_owned(), "x".repeat(1 << 20).into())]);
    let name = node("web1");

    // SQLite then fails as it does on a full disk.
    limit("PRAGMA max_page_count = 1").await;
    let error = store.record_compile(&name, &facts, None, false).await.unwrap_err();
    assert!(error.to_string().contains("full"), "{error}");
    assert_eq!(store.facts(&name).await.unwrap(), None);

    limit("PRAGMA max_page_count = 1000000").await;
    store.record_compile(&name, &facts, None, false).await.unwrap();
    assert!(store.facts(&name).await.unwrap() == Some(facts));
}

#[tokio::test]
async fn a_node_may_fetch_what_its_last_real_catalog_and_a_noop_since_name() {
    let (store, _dir) = store_of(&["web1", "web2"]).await;
    let (name, [a, b, c]) = (node("web1"), ["a", "b", "c"].map(Digest::of));
    for (digest, noop, expected) in
        [(a, false, vec![a]), (b, true, vec![a, b]), (c, false, vec![c])]
    {
        let content = Some(ContentSet::from_iter([digest]).into());
        store.record_compile(&name, &Facts::new(), content, noop).await.unwrap();
        assert_eq!(store.content_in_use().await.unwrap(), expected.iter().copied().collect());
        for asked in [a, b, c] {
            assert_eq!(store.may_fetch(&name, asked).await.unwrap(), expected.contains(&asked));
            assert!(!store.may_fetch(&node("web2"), asked).await.unwrap());
        }
    }
}
