use std::fs;

use super::{GATE, assert_no_retry, cm, daemons, own_file, statuses, touch};
use crate::support::{Background, Connection, Repo, Run, Server, eventually};

#[test]
fn nodes_are_selected_run_and_shown_and_the_push_is_audited() {
    let repo = Repo::with(&own_file("one"));
    repo.write("modules/db/module.yaml", "name: db\nversion: 1.0.0\nsummary: A test.\n")
        .write("modules/db/manifests/init.yaml", "resources: []\n")
        .write(
            "hiera.yaml",
            "version: 5\ndefaults: {datadir: hieradata, data_hash: yaml_data}\n\
                hierarchy: [{name: all, paths: ['%{trusted.certname}.yaml', common.yaml]}]\n",
        )
        .write("hieradata/db1.yaml", "classes: [site, db]\n");
    let server = Server::start(&repo);
    let _daemons = daemons(&server, ["db1", "web1", "web2"]);
    repo.resources(&own_file("two"));
    server.deploy();
    let content = |node: &str| fs::read_to_string(repo.root().join(node)).unwrap();

    let shown = cm(&server, "run web1 --noop").succeeds();
    shown
        .says("web1  changed (noop)")
        .says("/web1]  would change: content")
        .says("1 node (noop): 1 changed");
    assert_eq!(
        ["db1", "web1", "web2"].map(content),
        ["one"; 3],
        "a deploy or a noop run changed it"
    );
    let run =
        |flags: &str| statuses(&cm(&server, &format!("run --json {flags}")).succeeds().json());
    assert_eq!(run("web?"), "web1:changed web2:changed");
    assert_eq!(["db1", "web1", "web2"].map(content), ["one", "two", "two"]);
    assert_eq!(run("--class db"), "db1:changed");
    assert_eq!(run("web2 db1 db1 --fact kernel=Linux"), "db1:unchanged web2:unchanged");
    assert_eq!(server.reports("web2")[0]["trigger"], "push");

    let runs = server.reports("web1").len();
    cm(&server, "run web1 wbe2").exits(2).says("no node is enrolled as wbe2");
    cm(&server, "run web1 --fact kernel=Mach").exits(2).says("no node fits");
    cm(&server, "run").exits(2).says("'*' for every node");
    cm(&server, "run web1 --batch 0%").exits(2).says("at least one node");
    cm(&server, "run web1 --max-failures 1").exits(2).says("--batch");
    assert_eq!(server.reports("web1").len(), runs);
    server.cm("audit --action run.start").run().succeeds().says("web1, web2").says("push 1, noop");
}

#[test]
fn a_failed_canary_or_too_many_failures_stop_the_rest() {
    let repo = Repo::with(&own_file("one"));
    let server = Server::start(&repo);
    let _daemons = daemons(&server, ["a", "b", "c", "d"]);
    let run = |flags: &str| statuses(&cm(&server, &format!("run --json {flags}")).exits(1).json());
    touch(&repo, "b.breaks");
    assert_eq!(run("b * --canary 1"), "a:skipped b:failed c:skipped d:skipped");
    assert_eq!(server.reports("a").len(), 1);
    assert_eq!(run("* --canary 1 --batch 50%"), "a:unchanged b:failed c:unchanged d:skipped");
    assert_eq!(run("* --batch 1 --max-failures 1"), "a:unchanged b:failed c:unchanged d:unchanged");
    touch(&repo, "c.breaks");
    let shown = cm(&server, "run * --batch 1 --max-failures 25%").exits(1);
    shown
        .says("Exec[check]  failed")
        .says("stopped, as 2 nodes failed, and at most 1 may")
        .says("4 nodes: 1 unchanged, 2 failed, 1 skipped");
}

#[test]
fn a_node_that_cannot_run_says_why() {
    let repo = Repo::with(&own_file("one"));
    let server = Server::start(&repo);
    let [(mut daemon, agent)] = daemons(&server, ["web1"]);
    let _stopped = server.agent("web2");
    server.cm("run web2 --connect-timeout 1s").run().exits(1).says("web2  unreachable");

    agent.command("--disable mending").run().succeeds();
    cm(&server, "run web1").exits(1).says("the agent is disabled: mending");
    agent.command("--enable").run().succeeds();
    agent.settings("{noop: true, cached_catalog: any_failure}");
    fs::remove_file(repo.root().join("web1")).unwrap();
    cm(&server, "run web1").succeeds().says("changed (noop)");
    assert!(!repo.root().join("web1").exists());
    repo.resources("- { file: $ROOT/a, content: '{{ facts.nothing.here }}' }");
    server.deploy();
    cm(&server, "run web1").exits(1).says("init.yaml");

    server.cm("ca revoke web1").run().succeeds();
    daemon.logs("not connected for pushes: the certificate of web1 is revoked", 1);
    cm(&server, "run web1").exits(2).says("revoked");
}

#[test]
fn results_show_as_they_come_and_ctrl_c_skips_the_rest() {
    let repo = Repo::with(&format!("{GATE}\n  when: trusted.certname == 'b'"));
    let server = Server::start(&repo);
    let [_a, (b, agent), _c] = daemons(&server, ["a", "b", "c"]);
    touch(&repo, "gate");
    let start = |flags: &str| {
        let command = &mut server.cm(&format!("run {flags} --connect-timeout 2m"));
        let push = Background::start(command, repo.root().join("log"));
        eventually("b is running", || fs::remove_file(repo.root().join("started")).is_ok());
        push
    };
    let mut push = start("* --batch 1");
    push.logs("a  unchanged", 1);
    push.signal("INT");
    push.logs("c  skipped", 1);
    fs::remove_file(repo.root().join("gate")).unwrap();
    assert_eq!(push.exit_code(), Some(1));
    push.logs("3 nodes: 1 unchanged, 1 changed, 1 skipped", 1);

    touch(&repo, "gate");
    let mut ended = start("b c --batch 1");
    ended.signal("TERM");
    assert_eq!(ended.exit_code(), Some(1));
    fs::remove_file(repo.root().join("gate")).unwrap();
    cm(&server, "run b").succeeds();
    assert_eq!(server.reports("c").len(), 1);

    touch(&repo, "gate");
    let mut push = start("b");
    drop(b);
    fs::remove_file(repo.root().join("gate")).unwrap();
    let _b = agent.daemon();
    assert_eq!(push.exit_code(), Some(1));
    push.logs("b  lost", 1);
}

#[test]
fn a_push_reaches_another_servers_daemon_and_outlives_a_restart() {
    let repo = Repo::with(GATE);
    let (mut first, mut second) = Server::pair(&repo);
    let [(mut daemon, agent)] = daemons(&second, ["web1"]);
    touch(&repo, "gate");
    let command = &mut first.cm("run web1 --connect-timeout 2m");
    let mut push = Background::start(command, repo.root().join("log"));
    eventually("it is running", || repo.root().join("started").exists());
    first.stop();
    second.stop();
    fs::remove_file(repo.root().join("gate")).unwrap();
    daemon.logs("not connected for pushes", 1);
    first.restart();
    second.restart();
    assert_eq!(push.exit_code(), Some(0));
    push.logs("web1  changed", 1);

    // Only its own node can answer an order, and a revocation anywhere ends a waiting connection.
    let other = second.agent("web2");
    let answer = Connection::of(&other, &second).ask("POST /v1/orders/1", "");
    assert_eq!(answer.outcome(), "404 not_found");
    let mut connection = Connection::of(&agent, &second);
    assert_eq!(connection.ask("GET /healthz", "").outcome(), "200");
    let waiting = std::thread::spawn(move || {
        let answer = connection.ask("GET /v1/orders", "");
        (answer.outcome(), connection.try_ask("GET /healthz", "").is_err())
    });
    first.cm("ca revoke web1").run().succeeds();
    assert_eq!(waiting.join().unwrap(), ("403 certificate_revoked".into(), true));
}

#[test]
fn a_noop_push_that_loses_the_server_is_not_retried_as_a_real_run() {
    let guard =
        "test -e $ROOT/gate && touch $ROOT/started; while [ -e $ROOT/gate ]; do sleep 0.05; done";
    let repo = Repo::with(&format!("- {{ exec: wait, command: 'true', unless: '{guard}' }}"));
    let mut server = Server::start(&repo);
    let [(mut daemon, agent)] = daemons(&server, ["web1"]);
    touch(&repo, "gate");
    let command = &mut server.cm("run web1 --noop --connect-timeout 2m");
    let _push = Background::start(command, repo.root().join("log"));
    eventually("it is running", || repo.root().join("started").exists());
    server.stop();
    fs::remove_file(repo.root().join("gate")).unwrap();
    eventually("its report is kept for later", || agent.state().join("spool").exists());
    server.restart();
    daemon.logs("next run in", 3);
    assert_no_retry(&daemon);
}
