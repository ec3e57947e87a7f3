use cm_api::Labels;
use cm_catalog::{Digest, Facts, NodeName, Report};

use super::testing::{Database, on_both};
use super::*;

on_both!(
    transactions_that_read_and_then_write_take_turns_across_servers,
    nul_is_replaced_alike_in_facts_and_reports,
    a_write_that_is_refused_fails_no_other_of_its_batch,
    a_migration_that_fails_leaves_nothing_behind,
    a_shared_file_is_given_out_only_whole_and_goes_when_unused,
    text_sorts_by_its_bytes,
    an_older_server_refuses_a_newer_schema,
    retention_keeps_each_nodes_latest_report_and_latest_real_run,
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

async fn an_older_server_refuses_a_newer_schema(db: Database) {
    db.open().await.close().await;
    let again = db.open().await;
    sqlx::query("INSERT INTO schema_versions VALUES (99)").execute(&again.writer).await.unwrap();
    again.close().await;
    let refused = db.try_open().await.err().unwrap();
    assert!(matches!(refused, Error::NewerSchema { found: 99, .. }), "{refused}");
}

async fn retention_keeps_each_nodes_latest_report_and_latest_real_run(db: Database) {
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
async fn a_write_that_fails_is_not_acknowledged_and_the_next_one_works() {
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
                CompileRecord {
                    content,
                    noop,
                    catalog_hash: Some(digest),
                    ..CompileRecord::default()
                },
            )
            .await
            .unwrap();
        // After a noop the same real catalog must be granted again, to end the noop's grant.
        let served = store.enrolment(&name).await.unwrap().unwrap().served;
        assert_eq!(served, (!noop).then_some(digest));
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

async fn transactions_that_read_and_then_write_take_turns_across_servers(db: Database) {
    let first = db.open().await;
    let second = if first.is_shared() { Some(db.open().await) } else { None };
    let stores = [&first, second.as_ref().unwrap_or(&first)];
    let count = async |turn: usize| {
        let mut transaction = stores[turn % 2].begin().await.unwrap();
        let read = sqlx::query_scalar("SELECT COUNT(*) FROM topics");
        let number: i64 = read.fetch_one(&mut *transaction.0).await.unwrap();
        let write = sqlx::query("INSERT INTO topics (name, announcements) VALUES ($1, 0)");
        write.bind(number.to_string()).execute(&mut *transaction.0).await.unwrap();
        transaction.commit().await.unwrap();
        number
    };
    let mut numbers = futures_util::future::join_all((0..40).map(count)).await;
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..40));
}

async fn nul_is_replaced_alike_in_facts_and_reports(db: Database) {
    let (store, name) = (store_of(&db, &["web1"]).await, node("web1"));
    let facts = |text: &str| Facts::from_iter([(text.to_owned(), text.into())]);
    store.record_compile(&name, &facts("a\0b"), CompileRecord::default()).await.unwrap();
    assert!(store.facts(&name).await.unwrap() == Some(facts("a\u{fffd}b")));

    let mut sent = Report::new("a\0b".into(), Timestamp::UNIX_EPOCH, false);
    sent.revision = Some("a\0b".into());
    sent.record(cm_catalog::report::Event {
        resource: "Exec[a\0b]".into(),
        outcome: cm_catalog::report::Outcome::Failed,
        changes: Vec::new(),
        message: Some("a\0b".into()),
        diff: None,
        position: "a\0b".into(),
        origins: Default::default(),
    });
    store.record_report(&name, &sent, Timestamp::now()).await.unwrap();
    let stored = to_json(&store.reports(&name, None, 1).await.unwrap()[0].report).unwrap();
    assert_eq!(stored, to_json(&sent).unwrap().replace("\\u0000", "\u{fffd}"));
}

async fn a_migration_that_fails_leaves_nothing_behind(db: Database) {
    let (_, writer) = db.location.connect().await.unwrap();
    let run = async |sql| sqlx::query(sql).execute(&writer).await.unwrap();
    run("CREATE TABLE reports (other TEXT)").await;
    let refused = db.try_open().await.err().unwrap();
    assert!(refused.to_string().contains("already exists"), "{refused}");
    run("DROP TABLE reports").await;
    store_of(&db, &["web1"]).await;
}

async fn a_shared_file_is_given_out_only_whole_and_goes_when_unused(db: Database) {
    let store = db.open().await;
    let ids = ["old", "used"].map(|name| store.file_id(Digest::of(name)));
    let parts = |number, is_last| {
        ids.clone().map(|id| Part { id, number, bytes: b"content".into(), is_last })
    };
    assert_eq!(store.claim_files(&ids).await.unwrap().len(), 2);
    store.put_parts(&parts(0, false)).await.unwrap();
    assert_eq!(store.parts(&ids, 0).await.unwrap().len(), 0);
    assert_eq!(store.claim_files(&ids).await.unwrap().len(), 2);
    store.put_parts(&parts(1, true)).await.unwrap();
    assert_eq!(store.parts(&ids, 0).await.unwrap()[&ids[0]], b"content");

    sqlx::query("UPDATE shared_files SET used_at = 0").execute(&store.writer).await.unwrap();
    assert_eq!(store.claim_files(&ids[1..]).await.unwrap().len(), 0);
    store.forget_files_unused_since(Timestamp::from_second(1).unwrap()).await.unwrap();
    assert_eq!(Vec::from_iter(store.parts(&ids, 1).await.unwrap().into_keys()), ids[1..]);
    let left = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM shared_file_parts");
    assert_eq!(left.fetch_one(&store.readers).await.unwrap(), 2);
}

async fn text_sorts_by_its_bytes(db: Database) {
    let store = db.open().await;
    let insert = "INSERT INTO topics (name, announcements) VALUES ('a', 0), ('B', 0), ('_c', 0)";
    sqlx::query(insert).execute(&store.writer).await.unwrap();
    let names = sqlx::query_scalar::<_, String>("SELECT name FROM topics ORDER BY name");
    assert_eq!(names.fetch_all(&store.readers).await.unwrap(), ["B", "_c", "a"]);
}

async fn a_write_that_is_refused_fails_no_other_of_its_batch(db: Database) {
    let store = store_of(&db, &["web1", "web2"]).await;
    let reports = ["web1", "never-enrolled", "web2"].map(|name| report(&store, name, 1, false));
    let results = futures_util::future::join_all(reports).await;
    assert_eq!(Vec::from_iter(results.iter().map(Result::is_ok)), [true, false, true]);
    assert_eq!(run_ids(&store, "web2").await, ["1"]);
}
