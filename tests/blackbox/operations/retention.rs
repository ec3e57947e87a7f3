//! What a server deletes by itself, starting when it starts.

use cm_test_postgres::Postgres;

use super::{greet, motd, report, site};
use crate::support::{Connection, Repo, Server, eventually, new_database};

#[test]
fn old_reports_and_files_go_and_what_is_in_use_stays() {
    let (repo, database) = (site("in a catalog"), new_database());
    let sql = |statements| Postgres::shared().unwrap().sql(&database, statements).unwrap();
    let mut server = Server::on(Some(database.clone()), &repo.path(), "keep_reports: 1h");
    let agent = server.agent("web1");
    motd(&repo, &agent, &server);
    let mut node = Connection::of(&agent, &server);
    for (id, minutes) in [("old", 70), ("recent", 10)] {
        let route = format!("POST /v1/reports?age_ms={}", minutes * 60_000);
        assert_eq!(node.ask(&route, report(id)).outcome(), "204");
    }
    for greeting in ["unused", "deployed"] {
        greet(&repo, greeting);
        server.deploy();
    }
    let files = || sql("SELECT COUNT(*) FROM shared_files").parse::<usize>().unwrap();
    let before = files();
    sql("UPDATE shared_files SET used_at = 0");
    server.restart();

    // The three files are the unused greeting, and the listings of two revisions.
    eventually("unused files are gone", || files() == before - 3);
    assert_eq!(sql("SELECT run_id FROM reports WHERE run_id IN ('old', 'recent')"), "recent");
    let empty = Repo::empty();
    assert_eq!(motd(&repo, &agent, &server.another_serving(&empty.path())), "deployed");
}
