use cm_api::Labels;
use cm_catalog::NodeName;

use super::*;
use crate::store::testing::{self, on_both};

on_both!(a_copy_is_renewed_until_a_server_uses_it, numbers_that_were_given_out_stay_taken);

async fn enrol(db: &testing::Database, name: &str) {
    let store = db.open().await;
    let mut transaction = store.begin().await.unwrap();
    let name: NodeName = name.parse().unwrap();
    transaction.record_node(&name, &Labels::new()).await.unwrap();
    transaction.commit().await.unwrap();
}

async fn connect(db: &testing::Database) -> Database {
    Database::connect(&db.location).await.unwrap()
}

/// This is the state after a move was cut short between its copy and the marking of the source.
async fn a_copy_is_renewed_until_a_server_uses_it(to: testing::Database) {
    let from = testing::Database::sqlite();
    enrol(&from, "a").await;
    let (source, target) = (connect(&from).await, connect(&to).await);
    source.copy_to(&target).await.unwrap();
    assert!(source.already_copied_to(&target).await.unwrap().is_some());

    enrol(&from, "b").await;
    assert!(source.already_copied_to(&target).await.unwrap().is_none());
    source.copy_to(&target).await.unwrap();
    assert!(target.contents().await.unwrap() == source.contents().await.unwrap());

    std::fs::copy(from.dir.path().join("store.key"), to.dir.path().join("store.key")).unwrap();
    enrol(&to, "c").await;
    assert!(source.already_copied_to(&target).await.unwrap().is_some());
    assert!(matches!(source.copy_to(&target).await, Err(Error::Occupied)));
}

async fn numbers_that_were_given_out_stay_taken(from: testing::Database) {
    enrol(&from, "a").await;
    let source = connect(&from).await;
    let tables = tables::all().await.unwrap();
    let reports = tables.iter().find(|table| table.name == "reports").unwrap();
    let mut connection = source.readers.acquire().await.unwrap();
    reports.set_counter(&mut connection, source.dialect(), 41).await.unwrap();
    for to in [testing::Database::sqlite(), testing::Database::postgres()] {
        source.copy_to(&connect(&to).await).await.unwrap();
        std::fs::copy(from.dir.path().join("store.key"), to.dir.path().join("store.key")).unwrap();
        let (store, name) = (to.open().await, "a".parse().unwrap());
        let now = jiff::Timestamp::now();
        let report = cm_catalog::Report::new("run".into(), now, false);
        store.record_report(&name, &report, now).await.unwrap();
        assert_eq!(store.reports(&name, None, 1).await.unwrap()[0].number, 42);
    }
}

#[tokio::test]
async fn a_copy_that_reads_back_otherwise_is_not_committed() {
    let (from, to) = (testing::Database::sqlite(), testing::Database::postgres());
    enrol(&from, "a").await;
    let (source, target) = (connect(&from).await, connect(&to).await);
    let before = source.copy_to(&target).await.unwrap();
    let garble = "CREATE FUNCTION garble() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN NEW.enrolled_at = 0; RETURN NEW; END';
        CREATE TRIGGER garble BEFORE INSERT ON nodes FOR EACH ROW EXECUTE FUNCTION garble()";
    target.readers.execute(garble).await.unwrap();
    assert!(
        matches!(source.copy_to(&target).await, Err(Error::Unequal(table)) if table == "nodes")
    );
    assert!(target.contents().await.unwrap() == before);
}
