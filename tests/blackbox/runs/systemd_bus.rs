//! How the agent talks to systemd when the bus is busy, broken or missing.

use super::{DAEMON, converges, history, node, show, unit};
use crate::support::eventually;

const NODE: &str = "bus";
const HIDE_BUS: &str = "mount -t tmpfs none /run/dbus";

/// A service whose start job runs `script` first, so that it happens while the agent waits.
fn while_starting(host: &crate::support::Host, name: &str, script: &str) -> String {
    host.write(&format!("/usr/local/bin/{name}"), format!("#!/bin/bash\n{script}\n"));
    unit(name, &format!("TimeoutStartSec=9min | ExecStartPre={name} | {DAEMON}"))
        + &format!("- {{ service: {name}, ensure: running, start_wait: 9m }}\n")
}

#[test]
fn a_job_that_ends_at_once_is_seen_and_other_jobs_are_ignored() {
    let Some(host) = node(NODE) else { return };
    // A target has nothing to run, so its job ends as the reply is sent.
    let target = "- { unit: 's1-{{ n }}.target', content: '[Unit]', for: n in range(20) }
- { service: 's1-{{ n }}.target', ensure: running, for: n in range(20) }\n";
    let failing = "systemd-run --wait false || :";
    let run = host.apply(&format!("{target}{}", while_starting(&host, "s1", failing)), "");
    run.exits(2).says("42 changed");
    assert_eq!(host.ok("systemctl is-active s1-{0..19}.target s1 | uniq"), "active");
}

#[test]
fn a_wait_outlasts_a_restart_of_the_bus_and_of_systemd() {
    let Some(host) = node(NODE) else { return };
    let resources = while_starting(&host, "s6-bus", "systemctl restart dbus")
        + &while_starting(&host, "s6-init", "systemctl daemon-reexec")
        + &while_starting(&host, "s6-bad", "systemctl restart dbus; exit 1");
    let run = host.apply(&resources, "").exits(6).says("5 changed, 1 failed");
    run.says("error: Service[s6-bad]").says("result exit-code");
    assert_eq!(host.ok("systemctl is-active s6-bus s6-init | xargs"), "active active");
}

#[test]
fn without_systemd_units_fail_and_the_rest_goes_on() {
    let Some(host) = node(NODE) else { return };
    let resources = unit("s6", DAEMON)
        + "- { service: dbus, ensure: running }\n- { file: /srv/s6, content: x }";
    host.load(&crate::support::Repo::with(&resources));
    let no_sockets = format!("{HIDE_BUS}; mount --bind /dev/null /run/systemd/private");
    for (hide, why) in [
        (&*no_sockets, "cannot reach systemd"),
        ("mount -t tmpfs none /run/systemd", "not running"),
    ] {
        let run = host.sh(&format!("unshare -m sh -c '{hide}; {}'", host.apply_line()));
        run.exits(6).says("1 changed, 2 failed").says(why);
        host.ok("rm /srv/s6; test ! -e /etc/systemd/system/s6.service");
    }
}

#[test]
fn without_a_bus_systemd_is_reached_through_its_own_socket() {
    let Some(host) = node(NODE) else { return };
    let resources = [
        unit("direct", &format!("{DAEMON} | {}", super::INSTALL)),
        unit("direct-once", "Type=oneshot | ExecStart=true"),
        unit(
            "direct-unmet",
            "Type=oneshot | ExecStart=true | [Unit] | ConditionPathExists=/no/such",
        ),
        "- { service: direct, ensure: running, enable: true }
- { service: [direct-once, direct-unmet], ensure: running }"
            .into(),
    ];
    host.load(&crate::support::Repo::with(&resources.concat()));
    let run = host.sh(&format!("unshare -m sh -c '{HIDE_BUS}; {}'", host.apply_line()));
    run.exits(6)
        .says("5 changed, 1 failed")
        .says("Service[direct-unmet]: it did not start, as one");
    assert_eq!(
        host.ok("systemctl is-active direct; systemctl is-enabled direct"),
        "active\nenabled"
    );
}

#[test]
fn a_flood_of_signals_does_not_stall_the_wait() {
    let Some(host) = node(NODE) else { return };
    // Each stop of an inactive target gives a JobNew and a JobRemoved, and costs next to nothing.
    let flood = "for i in {1..10}; do systemctl stop --no-block s7@{1..500}.target; done";
    host.write("/etc/systemd/system/s7@.target", "[Unit]\n");
    host.apply(&while_starting(&host, "s7", flood), "").exits(2);
    assert_eq!(history(&host, "s7"), "start");
}

#[test]
fn a_change_made_during_the_run_is_not_hidden_by_a_cache() {
    let Some(host) = node(NODE) else { return };
    let service = "- { service: s7b, ensure: running, enable: true }";
    converges(&host, &(unit("s7b", &format!("{DAEMON} | {}", super::INSTALL)) + service));
    let resources = format!(
        "- {{ service: dbus, enable: true }}\n- exec: systemctl disable --now s7b\n{service}"
    );
    host.apply(&resources, "").exits(2).says("Service[s7b]  enable, start");
}

#[test]
fn the_unit_that_the_agent_runs_in_restarts_after_the_run_and_once() {
    let Some(host) = node(NODE) else { return };
    let line = host.apply_line();
    let script =
        format!("#!/bin/sh\n{line} >>/run/s5.out 2>&1\ntouch /run/s5.idle\nexec sleep infinity\n");
    host.write("/usr/local/bin/s5", script);
    let own = "ExecStartPre=sh -c 'rm -f /run/s5.idle; echo start >>/run/s5.log' | ExecStart=s5";
    host.apply(&unit("s5", own), "").exits(2);
    host.load(&crate::support::Repo::with(
        "- { file: /srv/s5, notify: 'Service[s5]' }
- { service: s5, ensure: running }
- { file: /srv/s5-later, require: 'Service[s5]' }",
    ));
    host.ok("systemctl start s5");
    eventually("the second run is over", || {
        host.sh("grep -q 'no changes' /run/s5.out && test -e /run/s5.idle").code == 0
    });
    let output = host.read("/run/s5.out");
    assert!(output.contains("after this run") && output.contains("3 changed"), "{output}");
    assert_eq!(
        (history(&host, "s5"), show(&host, "s5", "Job")),
        ("start start".into(), String::new())
    );
}

#[test]
fn a_quiet_run_asks_after_all_its_services_in_one_call() {
    let Some(host) = node(NODE) else { return };
    let resources = "- { service: [dbus, systemd-journald, basic.target], ensure: running }
- { service: [none-1, none-2], ensure: stopped }";
    host.apply(resources, "").exits(0);
    let line = host.apply_line();
    let sent = host.ok(&format!("strace -s 999 -e trace=sendmsg,sendto,writev {line} 2>&1"));
    let calls: Vec<&str> = sent.lines().filter(|line| line.contains("systemd1")).collect();
    assert!(calls.len() == 1 && calls[0].contains("ListUnitsByNames"), "{sent}");
}
