//! A deploy on one server is served by all, from the moment that `cm deploy` returns.

use std::fs;

use cm_test_postgres::Postgres;
use serde_json::Value;

use super::{greet, motd, site};
use crate::environments::Origin;
use crate::support::{Connection, Repo, Run, Server, eventually, new_database};

fn environments(server: &Server) -> Value {
    server.cm("environments --json").run().succeeds().json()
}

#[test]
fn a_directory_is_served_by_servers_that_do_not_have_it() {
    let (repo, empty) = (site("first"), Repo::empty());
    let mut a = Server::on(Some(new_database()), &repo.path(), "");
    let b = a.another_serving(&empty.path());
    let agent = a.agent("web1");
    assert_eq!(motd(&repo, &agent, &b), "first");

    // One file fills its parts in the database exactly, and one is too large to be held in memory.
    let files = [("parts", vec![1; 2 << 20]), ("huge", vec![2; (16 << 20) + 1]), ("none", vec![])];
    for (name, bytes) in &files {
        repo.write(&format!("modules/site/files/all/{name}"), bytes);
    }
    repo.resources(
        "- { file: $ROOT/motd, source: 'site:motd' }
- { file: $ROOT/parts, source: 'site:all/parts' }
- { file: $ROOT/huge, source: 'site:all/huge' }
- { file: $ROOT/none, source: 'site:all/none' }",
    );
    greet(&repo, "second");
    a.deploy();
    assert_eq!(motd(&repo, &agent, &b), "second");
    assert!(files.iter().all(|(name, bytes)| fs::read(repo.root().join(name)).unwrap() == *bytes));
    assert_eq!(environments(&a), environments(&b));

    greet(&repo, "never deployed");
    a.restart();
    b.cm("deploy").run().exits(2).says("neither hiera.yaml nor site.yaml");
    assert_eq!([&a, &b].map(|server| motd(&repo, &agent, server)), ["second"; 2]);
}

#[test]
fn content_of_an_earlier_revision_comes_from_a_server_that_never_served_it() {
    let repo = site("first");
    let a = Server::on(Some(new_database()), &repo.path(), "");
    let agent = a.agent("web1");
    motd(&repo, &agent, &a);
    let first = fs::read_to_string(repo.root().join("motd")).unwrap();
    greet(&repo, "second");
    a.deploy();
    let fetch = format!("GET /v1/content/{}", cm_catalog::Digest::of(&first));
    assert!(Connection::of(&agent, &a.another()).ask(&fetch, "").body == first);
}

#[test]
fn commits_holds_and_branches_are_shared_without_the_remote() {
    let origin = Origin::of(site("first"));
    let repo = &origin.0;
    let a = Server::on(Some(new_database()), origin.url().as_ref(), "poll: 0s");
    let b = a.another();
    let cut_off = a.another_serving(format!("{}-nowhere", origin.url()).as_ref());
    let agent = a.agent("web1");

    origin.on("staging", |repo| greet(repo, "staging"));
    origin.on("main", |repo| greet(repo, "second"));
    a.deploy();
    assert_eq!([&b, &cut_off].map(|server| motd(repo, &agent, server)), ["second"; 2]);
    a.cm("nodes set web1 --environment staging").run().succeeds();
    assert_eq!(motd(repo, &agent, &cut_off), "staging");
    a.cm("nodes set web1 --environment production").run().succeeds();

    b.cm("deploy production --rollback").run().succeeds();
    assert_eq!([&a, &cut_off].map(|server| motd(repo, &agent, server)), ["first"; 2]);
    // A new server's first poll finds the branch ahead, but the environment is held.
    assert_eq!(motd(repo, &agent, &a.another()), "first");

    origin.git("branch -D staging");
    b.deploy();
    eventually("both list the same", || environments(&a) == environments(&b));
    assert_eq!(environments(&a).as_array().unwrap().len(), 1);
    assert_eq!(motd(repo, &agent, &a), "second");
}

#[test]
fn servers_that_deploy_and_poll_at_once_never_go_back() {
    let origin = Origin::of(site("0"));
    let a = Server::on(Some(new_database()), origin.url().as_ref(), "poll: 1s");
    let b = a.another();
    let mut commits = vec![origin.git("rev-parse HEAD")];
    for round in 1..=6 {
        greet(&origin.0, &round.to_string());
        commits.insert(0, origin.commit());
        std::thread::scope(|scope| {
            for server in [&a, &b] {
                scope.spawn(|| server.deploy());
            }
        });
    }
    for production in [&a, &b].map(|server| environments(server)[0].clone()) {
        assert_eq!(production["revision"], commits[0]);
        assert_eq!(production["earlier"], serde_json::json!(commits[1..]));
    }
}

#[test]
fn each_server_decrypts_with_its_own_copy_of_the_eyaml_key() {
    let repo = Repo::with("- { file: $ROOT/motd, content: \"{{ lookup('word') }}\" }");
    let elsewhere = Repo::empty();
    let a = Server::on(Some(new_database()), &repo.path(), "");
    let b = a.another_serving(&elsewhere.path());
    repo.cm("secret keygen").run().succeeds();
    let secret = repo.cm("secret encrypt --label word").run_with_input(b"sesame").succeeds().stdout;
    let hiera = fs::read_to_string(repo.path().join("hiera.yaml")).unwrap();
    let level = "  - { name: secrets, lookup_key: eyaml_lookup_key, path: secrets.eyaml }\n";
    repo.write("hiera.yaml", hiera + level).write("hieradata/secrets.eyaml", secret);
    a.deploy();

    let agent = a.agent("web1");
    let key = "keys/private_key.pkcs7.pem";
    agent.command(&format!("--server {}", b.url())).run().exits(1).says(key);
    elsewhere.write(key, fs::read(repo.path().join(key)).unwrap());
    assert_eq!(motd(&repo, &agent, &b), "sesame");
}

#[test]
fn a_server_that_cannot_load_a_revision_sends_agents_on_until_it_can() {
    let (repo, database) = (site("hello"), new_database());
    let sql = |statements| Postgres::shared().unwrap().sql(&database, statements).unwrap();
    let a = Server::on(Some(database.clone()), &repo.path(), "");
    sql("UPDATE shared_files SET whole = 0");
    let b = a.another();
    let health = || Connection::anonymous(&b).ask("GET /healthz", "").outcome();
    assert_eq!(health(), "503 unavailable");
    assert!(b.log().contains("the deployed revision does not load here"));
    let agent = a.agent("web1");
    for _ in 0..6 {
        agent.command(&format!("--server {},{}", a.url(), b.url())).run().succeeds();
    }
    sql("UPDATE shared_files SET whole = 1");
    eventually("it has caught up", || health() == "200");
    assert_eq!(motd(&repo, &agent, &b), "hello");
}
