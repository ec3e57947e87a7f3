//! `cm-server move-database`.

use cm_test_postgres::{PASSWORD, Postgres};

use super::{greet, listings, maintain, motd, site};
use crate::environments::Origin;
use crate::support::{Background, Run, Server, eventually, new_database};

#[test]
fn a_site_moves_to_postgresql_with_one_command_that_can_be_repeated() {
    let origin = Origin::of(site("first"));
    let mut server = Server::on(None, origin.url().as_ref(), "poll: 0s");
    let (agent, revoked, token) = (server.agent("web1"), server.agent("web2"), server.token(""));
    server.cm("ca revoke web2").run().succeeds();
    origin.on("main", |repo| greet(repo, "second"));
    server.deploy();
    server.cm("deploy production --rollback").run().succeeds();
    motd(&origin.0, &agent, &server);
    let before = listings(&server);

    maintain(&server, "move-database").run().exits(1).says("no PostgreSQL database is given");
    server.database = Some(new_database());
    maintain(&server, "move-database").run().exits(1).says("stop it first");
    server.stop();
    let moved = maintain(&server, "move-database").run().succeeds();
    moved.says("verified").says("nodes: 2, reports: 1").never_says(PASSWORD);
    server.restart();
    assert_eq!(listings(&server), before);

    let second = server.another();
    assert_eq!(motd(&origin.0, &agent, &second), "first");
    revoked.run("").exits(1).says("revoked");
    second.stranger().run(&format!("--certname web3 --token {token}")).exits(0);
    maintain(&server, "move-database").run().succeeds().says("has already been moved");
    assert_eq!(server.reports("web1").len(), 2);

    server.stop();
    server.database = None;
    server.command().run().exits(1).says("it has been moved to postgres://cm@");
    server.database = Some(new_database());
    maintain(&server, "move-database").run().exits(1).says("it has been moved to");
}

#[test]
fn a_move_that_is_killed_leaves_the_old_database_in_service_and_the_new_one_empty() {
    let (postgres, database) = (Postgres::shared().unwrap(), new_database());
    let sql = |statements| postgres.sql(&database, statements).unwrap();
    let repo = site("hello");
    let mut server = Server::on(None, &repo.path(), "");
    let agent = server.agent("web1");
    server.stop();
    // This trigger stalls the move once it has copied the nodes.
    sql("CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
           IF current_query() LIKE '%CREATE TABLE reports%' AND to_regproc('wait') IS NULL THEN
             CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
             CREATE TRIGGER wait AFTER INSERT ON nodes EXECUTE FUNCTION wait();
           END IF; END $$;
         CREATE EVENT TRIGGER stall ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
           EXECUTE FUNCTION stall()");
    let mut command = maintain(&server, &format!("move-database --database {database}"));
    let moving = Background::start(&mut command, repo.root().join("move.log"));
    let stalled =
        "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    let (count, end) = (
        format!("SELECT COUNT(*) {stalled}"),
        format!("SELECT pg_terminate_backend(pid) {stalled}"),
    );
    eventually("the move is halfway", || sql(&count) == "1");
    drop(moving);
    sql(&end);
    sql("DROP EVENT TRIGGER stall");
    assert_eq!(sql("SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'"), "0");

    server.restart();
    motd(&repo, &agent, &server);
    server.stop();
    server.database = Some(database.clone());
    maintain(&server, "move-database").run().succeeds().says("nodes: 1, reports: 1");
    server.restart();
    assert_eq!(motd(&repo, &agent, &server), "hello");
}

#[test]
fn a_move_never_writes_over_another_site() {
    let repo = site("hello");
    let other = Server::on(Some(new_database()), &repo.path(), "");
    other.agent("theirs");
    let mut server = Server::on(None, &repo.path(), "");
    server.stop();
    server.database.clone_from(&other.database);
    maintain(&server, "move-database").run().exits(1).says("is in use").says("nothing was changed");
    assert_eq!(other.status("theirs"), "new");
    server.database = None;
    server.restart();
}
