//! A certificate's life on its node.

use std::fs;

use super::{Fleet, Repo};
use crate::support::{Page, Run, converges, eventually};

const LISTING: &str = "find . -type f ! -name reloads -printf '%p %m %i %C@\\n'";

#[test]
fn it_is_issued_changed_and_removed_as_noop_predicts() {
    let fleet = Fleet::with("names: [web1, www.example.com, 127.0.0.1], usage: [server, client]");
    let agent = fleet.server.agent("web1");
    let converge = || converges(|flags| agent.run(flags), || fleet.sh(LISTING).stdout);
    agent.run("--noop").exits(2).says("issue for web1 www.example.com 127.0.0.1 (by the CA web)");
    fleet.cm("ca list").succeeds().says("not made yet");
    converge();
    fleet.assert_trusts("web1", "web1");
    fleet
        .sh("openssl x509 -in web1/crt -noout -text -checkend $((89 * 86400))
             ! openssl x509 -in web1/crt -noout -checkend $((91 * 86400))")
        .succeeds()
        .says(" DNS:web1, DNS:www.example.com, IP Address:127.0.0.1\n")
        .says("TLS Web Server Authentication, TLS Web Client Authentication")
        .says("CA:FALSE");
    assert_eq!(fleet.sh("cd web1; stat -c %a key crt ca").stdout, "600\n644\n644\n");
    assert_eq!(fleet.cm("ca show web").succeeds().stdout, fleet.read("web1/ca"));

    let listed = fleet.cm("list --json --expiring 91d").succeeds().json();
    let serial = listed[0]["serial"].as_str().unwrap().trim_start_matches('0').to_uppercase();
    fleet.sh("openssl x509 -in web1/crt -noout -serial").says(&serial);
    fleet.cm("list --expiring 89d").succeeds().never_says("web1");
    fleet.server.cm("audit").run().succeeds().says("certificate.sign").says("www.example.com");

    let key = fleet.read("web1/key");
    for (attributes, change) in [
        ("usage: [server, client]", "names web1 www.example.com 127.0.0.1 -> web1"),
        ("usage: server", "usage server client -> server"),
        ("lifetime: 10d", "lifetime 90d -> 10d"),
        ("lifetime: 10d, key_mode: '0640'", "key: mode 0600 -> 0640"),
    ] {
        fleet.declare(attributes);
        converge().says(change).says("Exec[reload]");
        fleet.assert_trusts("web1", "web1");
    }
    assert!(fleet.read("web1/key") == key);

    fleet.declare("ensure: absent");
    converge();
    assert_eq!(fleet.sh("ls web1").stdout, "ca\nreloads\n");
    fleet.cm(&format!("forget web1 {}", fleet.path("web1/crt"))).succeeds();
    fleet.cm("list").succeeds().never_says("web1");
    fleet.cm("forget web1 /other").says("no certificate of web1");
}

#[test]
fn a_renewal_keeps_the_key_and_refreshes_the_subscribers() {
    let fleet = Fleet::with("lifetime: 2s");
    let agent = fleet.node("web1");
    let (key, first) = (fleet.read("web1/key"), fleet.read("web1/crt"));
    let key_file = || fleet.sh("stat -c '%i %z' web1/key").stdout;
    let before = key_file();
    eventually("it is due", || agent.run("--noop").contains("renew (it expires on"));
    assert_eq!(fleet.read("web1/crt"), first);
    let overdue = format!("web1 {}", fleet.path("web1/crt"));
    eventually("it is overdue", || fleet.server.cm("ca status").run().contains(&overdue));
    agent.run("").exits(2).says("renew");
    assert_ne!(fleet.read("web1/crt"), first);
    assert!(fleet.read("web1/key") == key && key_file() == before);
    assert_eq!(fleet.read("web1/reloads"), "\n\n");
}

#[test]
fn damage_and_replace_give_a_new_key() {
    let fleet = Fleet::with("");
    let (agent, _other) = (fleet.node("web1"), fleet.node("web2"));
    let replace = format!("--replace Certificate[{}]", fleet.path("web1/crt"));
    for (script, flags, said) in [
        (":", &*replace, "for --replace"),
        ("rm web1/key", "", "its key is lost"),
        // This is the state after a crash between the two renames.
        ("cp web2/key web1/key", "", "its key is lost"),
        ("echo damaged >web1/crt", "", "no certificate"),
        // This is the state on a cloned disk.
        ("cp web2/key web2/crt web1", "", "not made for this node"),
    ] {
        let old = [fleet.read("web1/key"), fleet.read("web2/key")];
        fleet.sh(script).succeeds();
        agent.run(flags).exits(2).says(said).says("Exec[reload]");
        assert!(!old.contains(&fleet.read("web1/key")), "{script}");
        fleet.assert_trusts("web2", "web1");
        agent.run("").exits(0);
    }
    let certificate = fleet.read("web1/crt");
    fleet.sh("echo >web1/ca").succeeds();
    agent.run("").exits(2).says("ca: content");
    assert_eq!(
        [fleet.read("web1/crt"), fleet.read("web1/ca")],
        [certificate, fleet.read("web2/ca")]
    );
}

#[test]
fn without_the_server_a_good_certificate_stays_and_none_is_half_made() {
    let mut fleet = Fleet::with("");
    let agent = fleet.node("web1");
    fleet.server.stop();
    agent.settings("cached_catalog: server_away");
    agent.run("").exits(0);
    fs::remove_file(fleet.path("web1/crt")).unwrap();
    let before = fleet.sh(LISTING).stdout;
    agent.run("").exits(4).says("only a cm server can sign it");
    assert_eq!(fleet.sh(LISTING).stdout, before);
    for flags in ["--noop", ""] {
        fleet.repo.apply(flags).exits(6).says("only a cm server can sign it");
    }
}

#[test]
fn declarations_that_cannot_work_are_refused() {
    for (attributes, said) in [
        ("ca: web", "needs `key`"),
        ("key: $ROOT/k", "needs `ca`"),
        ("key: $ROOT/c, ca: web", "different files"),
        ("key: $ROOT/k, ca: web, names: [10.0.0.256]", "a DNS name or an IP address"),
        ("key: $ROOT/k, ca: web, usage: ca", "`server` or `client`"),
        ("key: $ROOT/k, ca: ../web", "lower-case letters"),
    ] {
        Repo::with(&format!("- {{ certificate: $ROOT/c, {attributes} }}"))
            .apply("")
            .exits(1)
            .says(said);
    }
    let two = "- { certificate: $ROOT/a, key: $ROOT/k, ca: web }
- { certificate: $ROOT/b, key: $ROOT/k, ca: web }";
    Repo::with(two).apply("").exits(4).says("/k is also managed by Certificate[");
}

#[test]
fn the_manuals_example_runs() {
    let repo = Repo::with("- notice: nothing yet");
    let server = crate::support::Server::start(&repo);
    let agent = server.agent("web1.example.com");
    let (config, state) = (server.state().join("admin.yaml"), agent.state());
    let page = Page::read("guides/service-certificates.md")
        .replacing("/etc/shop", repo.root().to_str().unwrap())
        .replacing("$ cm-agent", &format!("$ cm-agent --state-dir {}", state.display()))
        .replacing("$ cm ", &format!("$ CM_CONFIG={} cm ", config.display()));
    assert!(page.run_in(&repo.path()) >= 4);
}
