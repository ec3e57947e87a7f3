use cm_catalog::api::Labels;
use cm_catalog::{Digest, Facts, NodeName, Report};

use super::testing::{Database, on_both};
use super::*;

on_both!(
    d8_an_older_server_refuses_a_newer_schema,
    d9_retention_keeps_each_nodes_latest_report_and_latest_real_run,
    a_node_may_fetch_what_its_last_real_catalog_and_a_noop_since_name,
    a_sealed_secret_opens_only_with_its_key_and_purpose,
    only_a_commit_is_announced,
);

async fn store_of(db: &Database, names: &[&str]) -> Store {
    let store = db.open().await;
    let mut transaction = store.begin().await.unwrap();
    for name in names {
        transaction.record_node(&node(name), &Labels::new()).await.unwrap();
    }
    transaction.commit().await.unwrap();
    store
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

async fn d8_an_older_server_refuses_a_newer_schema(db: Database) {
    db.open().await.close().await;
    let again = db.open().await;
    sqlx::query("INSERT INTO schema_versions VALUES (99)").execute(&again.writer).await.unwrap();
    again.close().await;
    let refused = db.try_open().await.err().unwrap();
    assert!(matches!(refused, Error::NewerSchema { found: 99, .. }), "{refused}");
}

async fn d9_retention_keeps_each_nodes_latest_report_and_latest_real_run(db: Database) {
    let store = store_of(&db, &["busy", "silent"]).await;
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
    let db = Database::sqlite();
    let store = store_of(&db, &["web1"]).await;
    let limit = async |pragma| sqlx::query(pragma).execute(&store.writer).await.unwrap();
    let facts = Facts::from_iter([("large".to_owned(), "x".repeat(1 << 20).into())]);
    let name = node("web1");

    // SQLite then fails as it does on a full disk.
    limit("PRAGMA max_page_count = 1").await;
    let error = store.record_compile(&name, &facts, CompileRecord::default()).await.unwrap_err();
    assert!(error.to_string().contains("full"), "{error}");
    assert_eq!(store.facts(&name).await.unwrap(), None);

    limit("PRAGMA max_page_count = 1000000").await;
    store.record_compile(&name, &facts, CompileRecord::default()).await.unwrap();
    assert!(store.facts(&name).await.unwrap() == Some(facts));
}

async fn a_node_may_fetch_what_its_last_real_catalog_and_a_noop_since_name(db: Database) {
    let store = store_of(&db, &["web1", "web2"]).await;
    let (name, [a, b, c]) = (node("web1"), ["a", "b", "c"].map(Digest::of));
    for (digest, noop, expected) in
        [(a, false, vec![a]), (b, true, vec![a, b]), (c, false, vec![c])]
    {
        let content = Some(ContentSet::from_iter([digest]).into());
        store
            .record_compile(
                &name,
                &Facts::new(),
                CompileRecord { content, noop, ..CompileRecord::default() },
            )
            .await
            .unwrap();
        assert_eq!(store.content_in_use().await.unwrap(), expected.iter().copied().collect());
        for asked in [a, b, c] {
            assert_eq!(store.may_fetch(&name, asked).await.unwrap(), expected.contains(&asked));
            assert!(!store.may_fetch(&node("web2"), asked).await.unwrap());
        }
    }
}

async fn a_sealed_secret_opens_only_with_its_key_and_purpose(db: Database) {
    let sealed = db.open().await.seal("ca key", b"secret").unwrap();
    let store = db.open().await;
    assert_eq!(*store.unseal("ca key", &sealed).unwrap(), b"secret");
    assert_ne!(store.seal("ca key", b"secret").unwrap(), sealed);
    assert!(store.unseal("other key", &sealed).is_err());
    assert!((0..sealed.len()).all(|cut| store.unseal("ca key", &sealed[..cut]).is_err()));
    let other = Database::sqlite();
    assert!(other.open().await.unseal("ca key", &sealed).is_err());
}

async fn only_a_commit_is_announced(db: Database) {
    let (store, other) = (db.open().await, db.open().await);
    let (here, mut there) = (store.watch(Topic::Environments), other.watch(Topic::Environments));
    let unrelated = store.watch(Topic::Ca);
    for commit in [false, true] {
        let mut transaction = store.begin().await.unwrap();
        transaction.announce(Topic::Environments).await.unwrap();
        if commit {
            transaction.commit().await.unwrap();
        }
        assert_eq!(here.has_changed().unwrap(), commit);
    }
    assert!(!unrelated.has_changed().unwrap());
    if let Location::Postgres(_) = db.location {
        let patience = std::time::Duration::from_secs(120);
        tokio::time::timeout(patience, there.changed()).await.unwrap().unwrap();
    }
}
