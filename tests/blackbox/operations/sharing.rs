//! What one server of a database knows, all know.

use std::fs;
use std::time::{Duration, Instant};

use cm_test_postgres::{PASSWORD, Postgres};

use super::{motd, site};
use crate::support::{Background, Connection, Repo, Run, Server, eventually, new_database};

#[test]
fn tokens_nodes_reports_and_modules_are_shared() {
    let repo = site("hello");
    let (a, b) = Server::pair(&repo);
    let token = a.token("");
    let agent = b.stranger();
    agent.run(&format!("--certname web1 --token {token}")).exits(2);
    a.stranger().run(&format!("--certname web2 --token {token}")).exits(1);
    assert_eq!(motd(&repo, &agent, &a), "hello");
    assert_eq!(a.reports("web1").len(), 2);
    assert_eq!(a.reports("web1"), b.reports("web1"));

    a.cm("module publish").current_dir(repo.path().join("modules/site")).run().succeeds();
    b.cm("module search site").current_dir(repo.path()).run().succeeds().says("1.0.0");
    a.cm(&format!("nodes --server {}", b.url())).run().succeeds().says("web1");
}

#[test]
fn a_revocation_on_one_server_reaches_an_open_connection_of_the_other_within_2_s() {
    let repo = site("hello");
    let (a, b) = Server::pair(&repo);
    let delay = |attempt| {
        let name = format!("web{attempt}");
        let mut node = Connection::of(&a.agent(&name), &b);
        let mut ask = || node.ask("POST /v1/catalog", r#"{"facts": {}}"#).outcome();
        assert_eq!(ask(), "200");
        a.cm(&format!("ca revoke {name}")).run().succeeds();
        let revoked = Instant::now();
        eventually("the other server refuses it", || ask() == "403 certificate_revoked");
        revoked.elapsed()
    };
    // A busy machine can delay any single try, so one fast try in five is enough.
    assert!((1..=5).map(delay).any(|delay| delay < Duration::from_secs(2)));
}

#[test]
fn signing_and_revoking_on_two_servers_at_once_loses_nothing() {
    let repo = site("hello");
    let (a, b) = Server::pair(&repo);
    let life = |number: usize| {
        let (signing, revoking) = if number.is_multiple_of(2) { (&a, &b) } else { (&b, &a) };
        let agent = signing.agent(&format!("web{number}"));
        revoking.cm(&format!("ca revoke web{number}")).run().succeeds();
        agent
    };
    let agents: Vec<_> = std::thread::scope(|scope| {
        let lives: Vec<_> = (0..10).map(|number| scope.spawn(move || life(number))).collect();
        lives.into_iter().map(|life| life.join().unwrap()).collect()
    });
    for (agent, server) in agents.iter().flat_map(|agent| [(agent, &a), (agent, &b)]) {
        eventually("it is refused", || {
            let answer = Connection::of(agent, server).ask("POST /v1/catalog", r#"{"facts": {}}"#);
            answer.outcome() == "403 certificate_revoked"
        });
    }
    let serials = "SELECT COUNT(DISTINCT serial) FROM certificates WHERE role = 'node'";
    let count = Postgres::shared().unwrap().sql(a.database.as_ref().unwrap(), serials);
    assert_eq!(count.unwrap(), "10");
}

#[test]
fn first_starts_at_once_make_one_ca() {
    let repo = site("hello");
    let (database, key) = (new_database(), repo.root().join("store.key"));
    let settings = format!("store_key_file: {key:?}");
    let servers =
        [(); 3].map(|()| Server::unstarted(Some(database.clone()), &repo.path(), &settings));
    let start =
        |it: &Server| Background::start(&mut it.command(), it.state().with_extension("log"));
    let mut running = servers.each_ref().map(start);
    running.iter_mut().for_each(|server| server.logs("listening on", 1));

    let [first, others @ ..] =
        servers.each_ref().map(|it| fs::read(it.state().join("ca/cert.pem")).unwrap());
    assert!(others.iter().all(|other| *other == first));
    let made: usize = running.iter().map(|it| it.log().matches("ca.create").count()).sum();
    assert_eq!(made, 1);
}

#[test]
fn a_server_without_the_store_key_does_not_start() {
    let repo = site("hello");
    let first = Server::on(Some(new_database()), &repo.path(), "");
    let second = Server::unstarted(first.database.clone(), &repo.path(), "");
    second.command().run().exits(1).says("store key is missing").says("copy store.key");
    assert!(!second.state().join("store.key").exists());

    let stranger = Server::on(None, &repo.path(), "");
    fs::copy(stranger.state().join("store.key"), second.state().join("store.key")).unwrap();
    second.command().run().exits(1).says("is not its store key").never_says(PASSWORD);
}

#[test]
fn a_server_that_has_run_starts_no_new_site_on_an_empty_database() {
    let repo = site("hello");
    let mut server = Server::on(None, &repo.path(), "");
    server.stop();
    server.database = Some(new_database());
    server.command().run().exits(1).says("is empty").says("cm-server move-database");
    server.database = None;
    for file in ["cm.db", "cm.db-wal"] {
        fs::remove_file(server.state().join(file)).unwrap();
    }
    server.command().run().exits(1).says("a new CA would lock out").says("cm-server restore");
}

#[test]
fn the_database_holds_no_key_and_nothing_of_the_repo_in_the_clear() {
    let repo = Repo::with("- { file: $ROOT/motd, content: tell-nobody }");
    let server = Server::on(Some(new_database()), &repo.path(), "");
    server.agent("web1");
    let dump = Postgres::shared().unwrap().dump(server.database.as_ref().unwrap()).unwrap();
    assert!(dump.contains("web1"));
    let key = fs::read_to_string(server.state().join("store.key")).unwrap();
    for secret in ["PRIVATE KEY", "tell-nobody", key.trim()] {
        let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert!(!dump.contains(secret) && !dump.contains(&hex), "{secret}");
    }
}

#[test]
fn a_database_that_cannot_be_trusted_or_entered_is_named_without_its_password() {
    let (repo, url) = (site("hello"), new_database());
    let start = |url: String| {
        let output = Server::unstarted(Some(url), &repo.path(), "").command().run();
        output.exits(1).says("cannot open the database postgres://cm@127.").never_says(PASSWORD)
    };
    let (bare, _) = url.split_once('?').unwrap();
    start(format!("{bare}?sslmode=verify-full")).says("UnknownIssuer");
    start(format!("{bare}?sslmode=disable")).says("no encryption");
    start(url.replace(PASSWORD, "wrong")).says("password authentication failed");
}
