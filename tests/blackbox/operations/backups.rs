//! `cm-server backup` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{greet, listings, maintain, motd, report, site};
use crate::support::{Connection, Output, Run, Server, eventually, new_database};

fn with_file(server: &Server, command: &str, file: &Path) -> Output {
    maintain(server, command).arg(file).run()
}

#[test]
fn a_lost_server_is_restored_to_either_database_with_agents_none_the_wiser() {
    let repo = site("hello");
    let mut server = Server::on(None, &repo.path(), "");
    let (agent, revoked) = (server.agent("web1"), server.agent("web2"));
    server.cm("ca revoke web2").run().succeeds();
    let operator = repo.root().join("admin.yaml");
    fs::copy(server.state().join("admin.yaml"), &operator).unwrap();

    for (round, database) in
        [None, Some(new_database()), Some(new_database()), None].into_iter().enumerate()
    {
        greet(&repo, &format!("round {round}"));
        server.deploy();
        motd(&repo, &agent, &server);
        let (before, file) = (listings(&server), repo.root().join(format!("{round}.backup")));
        with_file(&server, "backup", &file).succeeds().says("nodes: 2");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        server.stop();
        fs::remove_dir_all(server.state()).unwrap();
        server.database = database;
        with_file(&server, "restore", &file).succeeds();
        with_file(&server, "restore", &file).succeeds();
        server.restart();
        assert_eq!(listings(&server), before);
        agent.run("").exits(0).never_says("warning");
        revoked.run("").exits(1).says("revoked");
        server.cm("nodes --config").arg(&operator).run().succeeds();
    }
    let left: Vec<_> =
        fs::read_dir(repo.root()).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert!(!format!("{left:?}").contains("partial"), "{left:?}");
}

#[test]
fn a_backup_under_load_is_of_one_moment() {
    let repo = site("hello");
    for database in [None, Some(new_database())] {
        let server = Server::on(database, &repo.path(), "");
        let mut node = Connection::of(&server.agent("web1"), &server);
        let (sent, file) = (AtomicUsize::new(0), server.state().join("backup"));
        std::thread::scope(|scope| {
            let backup = scope.spawn(|| {
                eventually("reports come in", || sent.load(Ordering::SeqCst) >= 5);
                with_file(&server, "backup", &file).succeeds();
            });
            while !backup.is_finished() && sent.load(Ordering::SeqCst) < 1000 {
                let id = sent.load(Ordering::SeqCst);
                let mut report = report(id);
                report["revision"] = id.to_string().into();
                assert_eq!(node.ask("POST /v1/reports", report).outcome(), "204");
                sent.fetch_add(1, Ordering::SeqCst);
            }
        });
        let mut restored = Server::unstarted(None, &repo.path(), "");
        with_file(&restored, "restore", &file).succeeds();
        restored.restart();
        let reports = restored.reports("web1");
        assert!(reports.len() >= 5);
        assert_eq!(restored.node("web1")["revision"], (reports.len() - 1).to_string());
    }
}

#[test]
fn backup_and_restore_replace_nothing_and_take_nothing_damaged() {
    let repo = site("hello");
    let mut server = Server::on(None, &repo.path(), "");
    server.agent("web1");
    let [file, keyless, damaged] = ["whole", "keyless", "damaged"].map(|it| repo.root().join(it));
    with_file(&server, "backup", &file).succeeds();
    with_file(&server, "backup", &file).exits(1).says("exists");
    with_file(&server, "backup --without-key", &keyless).succeeds();
    with_file(&server, "restore", &file).exits(1).says("stop it first");
    server.stop();
    with_file(&server, "restore", &file).exits(1).says("is in use").says("move cm.db* away");

    let fresh = Server::unstarted(None, &repo.path(), "");
    with_file(&fresh, "backup", &damaged).exits(1).says("No such file");
    let whole = fs::read(&file).unwrap();
    let mut edited = whole.clone();
    for at in (0..whole.len()).filter(|at| whole[*at..].starts_with(b"web1")) {
        edited[at + 3] = b'2';
    }
    for bytes in [&whole[..whole.len() / 2], &edited, b"", b"some text"] {
        fs::write(&damaged, bytes).unwrap();
        with_file(&fresh, "restore", &damaged).exits(1).says("is not a whole backup");
    }
    with_file(&fresh, "restore", &damaged).says("file is not a database");
    with_file(&fresh, "restore", &keyless).exits(1).says("holds no store key");
    fs::copy(server.state().join("store.key"), fresh.state().join("store.key")).unwrap();
    with_file(&fresh, "restore", &keyless).succeeds().says("nodes: 1");

    let mut other = Server::on(None, &repo.path(), "");
    other.stop();
    with_file(&other, "restore", &file).exits(1).says("is another site's");
}

#[test]
fn a_node_that_enrolled_after_the_backup_gets_back_in_with_a_token() {
    let repo = site("hello");
    let mut server = Server::on(None, &repo.path(), "");
    let file = repo.root().join("backup");
    with_file(&server, "backup", &file).succeeds();
    let agent = server.agent("web1");
    server.stop();
    for name in ["cm.db", "cm.db-wal", "cm.db-shm"] {
        fs::remove_file(server.state().join(name)).unwrap();
    }
    with_file(&server, "restore", &file).succeeds();
    server.restart();
    agent.run("").exits(1).says("ssl/cert.pem");
    fs::remove_file(agent.state().join("ssl/cert.pem")).unwrap();
    agent.run(&format!("--certname web1 --token {}", server.token(""))).exits(2);
    assert_eq!(server.status("web1"), "changed");
}
