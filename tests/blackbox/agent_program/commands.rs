//! What an operator types on a node.

use std::fs;

use super::{MOTD, motd, site};
use crate::support::{Repo, Run, Server, cm};

#[test]
fn a_usage_error_exits_with_1_and_says_what_to_do() {
    let repo = Repo::with(MOTD);
    let server = Server::start(&repo);
    let agent = server.stranger();
    agent.run("").exits(1).says("this host is not enrolled").says("cm token create");
    agent.command("--daemon").run().exits(1).says("this host is not enrolled");
    agent.run("--no-such-flag").exits(1);
    agent.run("--server http://127.0.0.1:1").exits(1).says("https://HOST:PORT");
    agent.command("--noop restore /etc/motd").run().exits(1).says("is for a run");
    agent.command("check").run().succeeds();
    agent.settings("noop: true\nintervall: 5m\n");
    agent.command("check").run().exits(1).says("unknown field `intervall`").says("line 2");
    cm("agent --no-such-flag").run().exits(1);
}

#[test]
fn cm_agent_is_the_same_program() {
    let (repo, server, agent) = site(MOTD);
    cm("agent --detailed-exitcodes").args(agent.command("").get_args()).run().exits(2);
    assert!(motd(&repo).exists());
    assert_eq!(server.status("web1"), "changed");
}

#[test]
fn a_disabled_agent_says_why_until_it_is_enabled() {
    let (repo, _server, agent) = site(MOTD);
    agent.command("").arg("--disable").arg("moving the disks").run().succeeds();
    agent.run("").exits(1).says("disabled: moving the disks").says("--enable");
    agent.command("status").run().says("moving the disks");
    fs::write(agent.state().join("disabled.json"), "").unwrap();
    agent.run("--noop").exits(1).says("disabled");
    assert!(!motd(&repo).exists());
    agent.command("--enable").run().succeeds();
    agent.run("").exits(2);
}

#[test]
fn tags_choose_resources_and_test_shows_diffs() {
    let (repo, _server, agent) = site(
        "- { file: $ROOT/a, content: \"new\\n\", tag: web }\n\
         - { file: $ROOT/b, content: \"new\\n\", tag: [web, slow] }\n\
         - { file: $ROOT/c, content: \"new\\n\" }",
    );
    let made = || ["a", "b", "c"].map(|name| repo.root().join(name).exists());
    agent.run("--tags web,db --skip-tags slow").exits(2).says("no resource has the tag `db`");
    assert_eq!(made(), [true, false, false]);
    agent.run("--replace File[/a]").exits(1).says("only a service, a certificate or");
    fs::write(repo.root().join("a"), "old\n").unwrap();
    agent.command("--test").run().exits(2).says("-old").says("+new");
    assert_eq!(made(), [true; 3]);
}

#[test]
fn status_needs_no_server() {
    let (_repo, mut server, agent) = site(MOTD);
    agent.command("status").run().succeeds().says("web1").says("never");
    agent.run("").exits(2);
    server.stop();
    let status = agent.command("status --json").run().succeeds().json();
    assert_eq!((&status["node"], &status["server"]), (&"web1".into(), &server.url().into()));
    assert_eq!(status["last_run"]["status"], "changed");
    assert_eq!(status["last_run"]["counts"]["changed"], 1);

    agent.run("").exits(1);
    agent.command("status").run().succeeds().says("failed").says("cannot reach").says("1 waiting");
    server.stranger().command("status").run().exits(1).says("not enrolled");
}

#[test]
fn a_replaced_file_comes_back_from_its_backup() {
    let (repo, _server, agent) = site(MOTD);
    let path = motd(&repo);
    agent.command("restore").arg(&path).run().exits(1).says("no backup");
    for by_hand in ["first", "second"] {
        fs::write(&path, by_hand).unwrap();
        agent.run("").exits(2);
    }
    let listed = agent.command("backups").arg(&path).run().succeeds().stdout;
    let ids: Vec<_> = listed.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(ids.len(), 2, "{listed}");

    agent.command("restore").arg(&path).run().succeeds().says("--disable");
    assert_eq!(fs::read_to_string(&path).unwrap(), "second");
    agent.command(&format!("restore --backup {}", ids[0])).arg(&path).run().succeeds();
    assert_eq!(fs::read_to_string(&path).unwrap(), "first");
}

#[test]
fn a_certificate_is_renewed_once_half_of_its_time_is_gone() {
    let repo = Repo::with(MOTD);
    // Certificates are backdated by a day, so this one is past half its lifetime when it is issued.
    let mut server = Server::serving(&repo.path(), "certificate_lifetime: 1h");
    let agent = server.agent("web1");
    server.settings("");
    server.restart();
    let read =
        || ["cert", "key"].map(|n| fs::read(agent.state().join(format!("ssl/{n}.pem"))).unwrap());
    let (first, expiry) = (read(), server.node("web1")["certificate_expires"].clone());
    agent.run("").exits(2);
    let renewed = read();
    assert!(renewed[0] != first[0] && renewed[1] == first[1]);
    assert!(server.node("web1")["certificate_expires"].as_str() > expiry.as_str());
    agent.run("").exits(0);
    assert!(read() == renewed);
}

#[test]
fn a_damaged_key_is_never_replaced() {
    let (_repo, server, agent) = site(MOTD);
    let key = agent.state().join("ssl/key.pem");
    fs::write(&key, "damaged").unwrap();
    agent
        .run(&format!("--token {}", server.token("")))
        .exits(1)
        .says("key.pem is not a private key");
    assert_eq!(fs::read_to_string(&key).unwrap(), "damaged");
}
