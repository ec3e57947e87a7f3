//! Revocations, among servers and for other programs.

use std::fs;

use cm_test_postgres::Postgres;

use super::{NOTHING, openssl, ssl};
use crate::support::{Connection, Repo, Run, Server, eventually, new_database};

#[test]
fn the_crl_is_current_and_openssl_heeds_it() {
    let repo = Repo::with(NOTHING);
    let (server, dir) = (Server::start(&repo), repo.root());
    let [web1, web2] = ["web1", "web2"].map(|name| server.agent(name));
    fs::write(dir.join("old.pem"), ssl(&web1, "cert")).unwrap();
    let verify = |certificate: &str| {
        for file in ["cert.pem", "crl.pem"] {
            let answer = Connection::anonymous(&server).ask(&format!("GET /v1/ca/{file}"), "");
            fs::write(dir.join(file), answer.body).unwrap();
        }
        openssl(&dir, &format!("verify -crl_check -CAfile cert.pem -CRLfile crl.pem {certificate}"))
    };
    verify("old.pem").succeeds();

    server.cm("ca rotate start").run().succeeds();
    for (file, node) in [("new.pem", &web1), ("other.pem", &web2)] {
        node.run("").exits(0);
        fs::write(dir.join(file), ssl(node, "cert")).unwrap();
        verify(file).succeeds();
    }
    server.cm("ca revoke web1").run().succeeds();
    verify("old.pem").exits(2).says("certificate revoked");
    verify("new.pem").exits(2).says("certificate revoked");
    verify("other.pem").succeeds();
    assert_eq!(server.cm("ca crl").run().stdout.matches("BEGIN X509 CRL").count(), 2);
}

#[test]
fn no_revocation_is_lost_to_a_renewal_on_another_server() {
    let repo = Repo::with(NOTHING);
    // A certificate this short is always due for renewal, so each renewal issues a new one.
    let a = Server::on(Some(new_database()), &repo.path(), "certificate_lifetime: 1h");
    let b = a.another();
    let web1 = a.agent("web1");
    let key = ssl(&web1, "key");
    let renew_until_revoked = |server: &Server| {
        let (mut connection, mut issued) = (Connection::of(&web1, server), Vec::new());
        loop {
            let answer = connection.ask("POST /v1/renew", "");
            if answer.status != 200 {
                assert_eq!(answer.outcome(), "403 certificate_revoked");
                return issued;
            }
            issued.push(answer.json()["certificate"].as_str().unwrap().to_owned());
        }
    };
    let issued = std::thread::scope(|scope| {
        let threads = [&a, &b].map(|server| scope.spawn(move || renew_until_revoked(server)));
        eventually("both renew", || {
            [&a, &b].iter().all(|it| it.log().matches("renewed").count() > 3)
        });
        a.cm("ca revoke web1").run().succeeds();
        threads.map(|thread| thread.join().unwrap())
    });
    for (server, certificates) in [&b, &a].into_iter().zip(issued) {
        let identity = format!("{}{key}", certificates.last().unwrap());
        eventually("it is refused", || {
            let answer = Connection::open(server, Some(&identity)).ask("POST /v1/reports", "");
            answer.outcome() == "403 certificate_revoked"
        });
    }
    let query = "SELECT serial FROM certificates WHERE name = 'web1' AND revoked_at IS NULL";
    let left = Postgres::shared().unwrap().sql(a.database.as_ref().unwrap(), query).unwrap();
    assert_eq!(left.trim(), "");
}

#[test]
fn a_database_with_nodes_and_no_ca_gets_no_new_one() {
    let repo = Repo::with(NOTHING);
    let database = new_database();
    let mut server = Server::on(Some(database.clone()), &repo.path(), "");
    server.agent("web1");
    server.stop();
    Postgres::shared().unwrap().sql(&database, "DELETE FROM authorities").unwrap();
    server.command().run().exits(1).says("a new CA would lock out every enrolled node");
}

#[test]
fn a_certificate_that_the_database_has_no_record_of_opens_nothing() {
    let repo = Repo::with(NOTHING);
    let database = new_database();
    let mut server = Server::on(Some(database.clone()), &repo.path(), "");
    let (web1, ada) = (server.agent("web1"), server.operator("ada", "--role admin"));
    server.stop();
    // The certificates' records are gone, as after the restore of an older backup.
    Postgres::shared().unwrap().sql(&database, "DELETE FROM certificates").unwrap();
    server.restart();
    web1.run("").exits(1).says("does not know the certificate of web1");
    server
        .cm("nodes --config")
        .arg(&ada)
        .run()
        .exits(2)
        .says("does not know the certificate of ada");

    fs::remove_file(web1.state().join("ssl/cert.pem")).unwrap();
    web1.run(&format!("--certname web1 --token {}", server.token(""))).exits(0);
}

#[test]
fn replacing_admin_yaml_reaches_every_server() {
    let repo = Repo::with(NOTHING);
    let (a, b) = Server::pair(&repo);
    let leaked = repo.root().join("admin.yaml");
    fs::copy(b.state().join("admin.yaml"), &leaked).unwrap();
    let token = b.token("");
    a.cm("ca replace-admin").run().succeeds();
    eventually("it is refused", || {
        b.cm("nodes --config").arg(&leaked).run().contains("is revoked")
    });
    eventually("there is a new one", || b.cm("nodes").run().code == 0);
    b.stranger().run(&format!("--certname web1 --token {token}")).exits(1).says("token is unknown");
}
