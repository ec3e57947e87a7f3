//! Importing and rotating a named CA's key.

use super::{Fleet, P256, POLICY, make_ca};
use crate::support::{Repo, Run, Server};

#[test]
fn an_imported_intermediate_signs_and_its_key_is_in_no_answer() {
    let fleet = Fleet::with("");
    let signed_by_root = "-CA root.crt -CAkey root.key -addext authorityKeyIdentifier=keyid \
                          -subj /DC=com/DC=example/CN=own";
    let script = make_ca("root", P256, "") + &make_ca("own", "rsa:2048", signed_by_root);
    let bundle = "openssl rsa -in own.key -traditional | cat - own.crt root.crt >bundle";
    fleet.sh(&(script + bundle)).succeeds();
    for _ in 0..2 {
        fleet.cm("ca import web --certificate bundle --key bundle").succeeds().says("has one key");
    }
    fleet.node("web1").run("").exits(0);
    fleet.assert_trusts("web1", "web1");
    fleet.sh("openssl verify -CAfile root.crt -untrusted web1/crt web1/crt").succeeds();
    assert_eq!(fleet.read("web1/ca"), fleet.read("own.crt") + &fleet.read("root.crt"));
    fleet.cm("ca list --json").succeeds().never_says("PRIVATE");
    fleet.server.cm("audit").run().says("certificate-ca.import");
}

#[test]
fn a_certificate_ends_with_its_ca_and_is_not_reissued_for_that() {
    let fleet = Fleet::with("");
    fleet.sh(&make_ca("short", P256, "-days 5")).succeeds();
    fleet.cm("ca import web --certificate short.crt --key short.key").succeeds();
    fleet.node("web1").run("").exits(0);
    fleet.server.cm("ca status --json").run().says("named ca");
    let end = |file: &str| fleet.sh(&format!("openssl x509 -noout -enddate -in {file}")).stdout;
    assert_eq!(end("web1/crt"), end("short.crt"));
}

#[test]
fn what_could_not_sign_is_not_imported() {
    let fleet = Fleet::with("");
    fleet.node("web1");
    let script = make_ca("one", P256, "")
        + &make_ca("two", P256, "")
        + &make_ca("odd", P256, "-subj /OU=a+CN=odd")
        + "openssl pkey -in one.key -aes256 -passout pass:word -out locked.key";
    fleet.sh(&script).succeeds();
    let before = fleet.cm("ca list --json").stdout;
    for (certificate, key, said) in [
        ("one.crt", "two.key", "does not belong"),
        ("one.crt", "locked.key", "no passphrase"),
        ("one.key", "one.key", "not X.509"),
        ("web1/crt", "web1/key", "not that of a CA"),
        ("odd.crt", "odd.key", "joins attributes"),
        ("none", "one.key", "cannot read none"),
    ] {
        let output = fleet.cm(&format!("ca import web --certificate {certificate} --key {key}"));
        assert_ne!(output.says(said).code, 0);
    }
    assert_eq!(fleet.cm("ca list --json").stdout, before);
}

#[test]
fn a_new_key_is_trusted_by_all_before_it_signs() {
    let fleet = Fleet::with("");
    let (one, two) = (fleet.node("web1"), fleet.node("web2"));
    let (old_ca, old_certificate) = (fleet.read("web1/ca"), fleet.read("web1/crt"));
    let follow = |agent: &crate::support::Agent| {
        agent.run("").exits(2).says("Exec[reload]");
        agent.run("").exits(0);
        fleet.assert_trusts("web1", "web2");
        fleet.assert_trusts("web2", "web1");
    };
    fleet.cm("ca rotate web switch").says("has no next key");
    fleet.cm("ca rotate web start").succeeds();
    fleet.cm("ca rotate web undo").succeeds();
    one.run("").exits(0);

    fleet.cm("ca rotate web start").succeeds().says("rotate web switch");
    fleet.cm("ca rotate web start").says("in the middle of a rotation");
    follow(&one);
    // A run does not confirm the step if it is a noop run, or leaves out the certificate or its
    // subscriber.
    for flags in ["--noop", "--tags file", "--tags certificate", "--tags certificate"] {
        assert!([0, 2].contains(&two.run(flags).code));
        fleet.cm("ca rotate web switch").says("to trust the new key yet: web2");
    }
    follow(&two);
    assert_eq!(fleet.read("web1/crt"), old_certificate);

    fleet.cm("ca rotate web switch").succeeds();
    follow(&two);
    fleet.cm("ca rotate web undo").succeeds();
    fleet.cm("ca rotate web undo").says("the old key's certificates yet: web2");
    follow(&two);
    one.run("").exits(0);
    fleet.cm("ca rotate web switch").succeeds();
    follow(&two);
    fleet.cm("ca rotate web finish").says("certificates yet: web1");
    follow(&one);
    fleet.cm("ca rotate web finish").succeeds();
    follow(&one);
    follow(&two);
    assert!(!fleet.read("web1/ca").contains(&old_ca));

    fleet.cm("ca rotate web start").succeeds();
    follow(&one);
    fleet.server.cm("nodes retire web2").run().succeeds();
    fleet.cm("list").succeeds().never_says("web2");
    fleet.cm("ca rotate web switch").succeeds();
    fleet.cm("ca rotate web finish --force").succeeds();
}

#[test]
fn two_servers_that_first_sign_at_once_make_one_ca() {
    let repo = Repo::with(&Fleet::resources(""));
    repo.write("site.yaml", POLICY);
    let (server, other) = Server::pair(&repo);
    let agents = [server.agent("web1"), other.agent("web2")];
    std::thread::scope(|scope| {
        for agent in &agents {
            scope.spawn(|| agent.run("").exits(2));
        }
    });
    let fleet = Fleet { repo, server };
    fleet.assert_trusts("web1", "web2");
    fleet.cm("list").succeeds().says("web1").says("web2");
    fleet.cm("ca rotate web start").succeeds();
    agents[1].run("").exits(2);
    agents[1].run("").exits(0);
    fleet.cm("ca rotate web switch").says("yet: web1\n");
}
