use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::assert_no_retry;
use crate::support::{Agent, Background, Repo, Run, Server, eventually, lab};

/// Starts a daemon that has made its first run, and will make no other by itself.
fn watching(server: &Server) -> (Background, Agent) {
    let agent = server.agent("web1");
    agent.settings("repair_drift: true");
    let mut daemon = agent.daemon();
    daemon.logs("next run in", 2);
    (daemon, agent)
}

#[track_caller]
fn becomes(repo: &Repo, path: &str, content: &str) {
    let found = || fs::read_to_string(repo.root().join(path));
    eventually(&format!("{path} holds {content:?}"), || found().is_ok_and(|it| it == content));
}

#[test]
fn drifted_files_are_put_back_from_the_applied_catalog_and_nothing_else_runs() {
    let resources = |content: &str| {
        format!(
            "- {{ file: $ROOT/etc, ensure: directory }}
- {{ file: $ROOT/etc/app.conf, content: {content}, mode: '0640', notify: 'Exec[reload]' }}
- {{ exec: reload, command: 'printf r >> $ROOT/reloads', refreshonly: true }}
- {{ exec: always, command: 'printf a >> $ROOT/runs' }}
- {{ file: $ROOT/tree, source: tree, recurse: true, purge: true }}
- {{ file: $ROOT/banned, ensure: absent }}
- {{ exec: broken, command: 'false' }}
- {{ file: $ROOT/held, content: x, require: 'Exec[broken]' }}"
        )
    };
    let repo = Repo::with(&resources("one"));
    repo.write("modules/site/files/tree/deep/leaf", "leaf");
    let server = Server::start(&repo);
    let (mut daemon, _agent) = watching(&server);
    repo.resources(&resources("two"));
    server.deploy();
    let at = |path: &str| repo.root().join(path);

    fs::write(at("held"), "mine").unwrap();
    fs::write(at("etc/app.conf"), "edited").unwrap();
    becomes(&repo, "etc/app.conf", "one");
    daemon.logs("next run in", 3);
    let report = &server.reports("web1")[0];
    assert!(report["trigger"] == "drift" && report["counts"]["changed"] == 2, "{report:#}");
    assert_eq!(server.status("web1"), "failed", "a repair hid the failure of the last whole run");

    fs::rename(at("etc"), at("moved")).unwrap();
    becomes(&repo, "etc/app.conf", "one");
    becomes(&repo, "reloads", "rrr");
    fs::set_permissions(at("etc/app.conf"), Permissions::from_mode(0o666)).unwrap();
    let mode = || at("etc/app.conf").metadata().unwrap().permissions().mode() & 0o777;
    eventually("the mode is back", || mode() == 0o640);
    fs::write(at("tree/deep/leaf"), "edited").unwrap();
    becomes(&repo, "tree/deep/leaf", "leaf");
    for stray in ["tree/deep/stray", "banned"] {
        fs::write(at(stray), "").unwrap();
        eventually("it is gone", || !at(stray).exists());
    }
    becomes(&repo, "runs", "a");
    becomes(&repo, "held", "mine");
}

#[test]
fn repairs_back_off_from_a_fight_and_wait_while_the_agent_is_disabled() {
    let repo = Repo::with("- { file: $ROOT/a, content: ours }\n- { file: $ROOT/b, content: ours }");
    let server = Server::start(&repo);
    let (mut daemon, agent) = watching(&server);
    for turn in 3..6 {
        fs::write(repo.root().join("a"), "theirs").unwrap();
        daemon.logs("next run in", turn);
    }
    let warning = server.reports("web1")[0]["warnings"][0].take();
    assert!(
        warning.to_string().contains("repaired 3 times in a row: it is left alone for 2s"),
        "{warning}"
    );
    fs::write(repo.root().join("a"), "theirs").unwrap();
    daemon.logs("it is left alone for 4s", 1);

    agent.command("--disable mending").run().succeeds();
    fs::write(repo.root().join("b"), "theirs").unwrap();
    server.cm("run web1 --connect-timeout 2m").run().exits(1).says("disabled");
    becomes(&repo, "b", "theirs");
    agent.command("--enable").run().succeeds();
    becomes(&repo, "b", "ours");

    // A run by hand brings a new catalog, which is then the one that is kept in place.
    repo.resources("- { file: $ROOT/c, content: new }");
    server.deploy();
    eventually("it gets the lock", || agent.run("").code == 2);
    fs::remove_file(repo.root().join("c")).unwrap();
    becomes(&repo, "c", "new");
}

#[test]
fn a_repair_reads_the_settings_first_and_changes_nothing_once_they_say_noop() {
    let repo = Repo::with("- { file: $ROOT/a, content: ours }");
    let server = Server::start(&repo);
    let (mut daemon, agent) = watching(&server);
    assert!(watches_files(&daemon));
    agent.settings("{ repair_drift: true, noop: true }");
    fs::write(repo.root().join("a"), "theirs").unwrap();
    // Only the attempt at a repair makes the daemon read its settings again.
    eventually("it stops watching", || !watches_files(&daemon));
    daemon.signal("TERM");
    assert_eq!(daemon.exit_code(), Some(0));
    becomes(&repo, "a", "theirs");
    assert_eq!(server.reports("web1").len(), 1);
}

fn watches_files(daemon: &Background) -> bool {
    let open = fs::read_dir(format!("/proc/{}/fdinfo", daemon.pid())).unwrap().flatten();
    open.filter_map(|it| fs::read_to_string(it.path()).ok()).any(|it| it.contains("inotify wd:"))
}

#[test]
fn a_repair_needs_no_server_and_starts_no_whole_run_for_want_of_one() {
    let repo = Repo::with("- { file: $ROOT/a, content: ours }");
    let mut server = Server::start(&repo);
    let (mut daemon, _agent) = watching(&server);
    server.stop();
    fs::remove_file(repo.root().join("a")).unwrap();
    becomes(&repo, "a", "ours");
    daemon.logs("next run in", 3);
    assert_no_retry(&daemon);
}

#[test]
fn stopped_and_disabled_services_are_put_back() {
    let Some(host) = lab::fresh() else { return };
    let unit =
        "[Service]\\nExecStart=/bin/sleep infinity\\n[Install]\\nWantedBy=multi-user.target\\n";
    let repo = Repo::with(&format!(
        "- {{ unit: app.service, content: \"{unit}\" }}\n- {{ service: app, ensure: running, enable: true }}
- {{ unit: idle.service, content: \"{unit}\" }}\n- {{ service: idle, ensure: stopped }}"
    ));
    host.copy_in(&repo.path(), "/srv/cm");
    host.ok("systemd-run --unit server --service-type notify cm-server --repo /srv/cm
             cm-agent enrol --no-start --server 127.0.0.1 --certname web1 --token $(cm token create)
             mkdir -p /etc/cm; echo 'repair_drift: true' > /etc/cm/agent.yaml
             systemd-run --unit agent cm-agent --daemon");
    let repairs = |count: usize| {
        eventually(&format!("there are {count} repairs"), || {
            let reports = host.sh("cm reports web1 --json").succeeds().json();
            reports.as_array().unwrap().len() == count + 1
        });
        assert_eq!(
            host.ok(
                "systemctl is-active app; systemctl is-enabled app; ! systemctl -q is-active idle"
            ),
            "active\nenabled"
        );
    };
    repairs(0);
    let drifts = [
        "systemctl stop app",
        "systemctl start idle",
        "systemctl disable app",
        "echo Nice=5 >> /etc/systemd/system/app.service",
    ];
    for (before, drift) in drifts.into_iter().enumerate() {
        host.ok(drift);
        repairs(before + 1);
    }
    host.sh("cm reports web1 --limit 1").says("(drift)").says("Service[app]  changed: restart");
}
