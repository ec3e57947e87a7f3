//! `service`, against a real systemd.

use super::{DAEMON, INSTALL, converges, history, node, show, unit};
use crate::support::eventually;

const NODE: &str = "services";

/// A daemon with a file that refreshes it by `edge`.
fn configured(name: &str, content: &str, edge: &str, attributes: &str) -> String {
    format!(
        "{}- {{ file: /srv/{name}.conf, content: {content}, {edge}: 'Service[{name}]' }}
- {{ service: {name}, {attributes} }}\n",
        unit(name, &format!("{DAEMON} | {INSTALL}"))
    )
}

#[test]
fn many_notifications_give_one_restart_and_a_first_start_gives_none() {
    let Some(host) = node(NODE) else { return };
    let resources = |content: &str| {
        format!(
            "- {{ file: /srv/s9.more, content: {content}, reload: 'Service[s9]' }}
- {{ unit: s9.service.d/a.conf, content: \"[Unit]\\nDescription={content}\" }}\n{}",
            configured("s9", content, "notify", "ensure: running, enable: true")
        )
    };
    converges(&host, &resources("one")).says("Service[s9]  enable, start");
    assert_eq!(history(&host, "s9"), "start");
    converges(&host, &resources("two")).says("Service[s9]  restart (for File[/srv/s9.conf] and");
    assert_eq!(history(&host, "s9"), "start start");

    host.ok("echo drift >/srv/s9.more");
    converges(&host, &resources("two")).says("Service[s9]  reload");
    host.apply_loaded("--replace 'Service[s9.service]'").exits(2).says("restart (for --replace)");
    assert_eq!(history(&host, "s9"), "start start reload start");
}

#[test]
fn a_refresh_does_not_start_what_is_stopped() {
    let Some(host) = node(NODE) else { return };
    converges(&host, &configured("s9b", "one", "notify", "ensure: running"));
    converges(&host, &configured("s9b", "two", "notify", "ensure: stopped")).says("stop");
    converges(&host, &configured("s9b", "three", "reload", "ensure: stopped"));
    converges(&host, &configured("s9b", "four", "notify", "enable: true"));
    assert_eq!(
        (history(&host, "s9b"), show(&host, "s9b", "ActiveState")),
        ("start".into(), "inactive".into())
    );
}

#[test]
fn a_restart_command_takes_the_place_of_the_restart() {
    let Some(host) = node(NODE) else { return };
    let attributes = "ensure: running, restart: echo gently >>/run/gentle.log";
    converges(&host, &configured("gentle", "one", "notify", attributes));
    converges(&host, &configured("gentle", "two", "notify", attributes));
    assert_eq!(history(&host, "gentle"), "start gently");
}

#[test]
fn a_job_that_is_not_done_is_a_failure_with_its_reason() {
    let Some(host) = node(NODE) else { return };
    let resources = [
        unit("s2-exit", "Type=notify | ExecStart=sh -c 'exit 7'"),
        unit("s2-slow", "Type=notify | ExecStart=sleep infinity | TimeoutStartSec=100ms"),
        unit(
            "s2-needy",
            "ExecStart=true | [Unit] | Requires=s2-exit.service | After=s2-exit.service",
        ),
        unit(
            "s2-cancelled",
            "Type=notify | ExecStart=systemctl stop --no-block %n | RemainAfterExit=yes",
        ),
        "- { service: [s2-exit, s2-slow, s2-needy, s2-cancelled], ensure: running }".into(),
    ];
    let run = host.apply(&resources.concat(), "").exits(6).says("4 failed");
    run.says("Service[s2-exit]: it failed to start (result exit-code, exit status 7)")
        .says("Service[s2-slow]: it failed to start (result timeout")
        .says("Service[s2-needy]: it did not start, as a unit that it requires failed")
        .says("Service[s2-cancelled]: its start job ended as `canceled`");
}

#[test]
fn a_job_that_is_done_with_nothing_running_is_a_failure() {
    let Some(host) = node(NODE) else { return };
    let resources = [
        unit("s3-missing", "ExecStart=/no/such/program"),
        unit("s3-looping", "ExecStart=/no/such/program | Restart=always | RestartSec=1h"),
        unit("s3-unmet", "Type=oneshot | ExecStart=true | [Unit] | ConditionPathExists=/no/such"),
        "- { service: [s3-missing, s3-looping, s3-unmet], ensure: running }".into(),
    ];
    let run = host.apply(&resources.concat(), "").exits(6).says("3 failed");
    run.says("Service[s3-missing]: it did not keep running after its start (result exit-code, exit status 203)")
        .says("Service[s3-unmet]: it did not start, as one of its conditions is not met");
    assert_eq!(show(&host, "s3-looping", "SubState"), "auto-restart");
    // The mended service starts at once, without waiting out its `RestartSec`.
    let mended = unit("s3-looping", &format!("{DAEMON} | Restart=always | RestartSec=1h"));
    converges(&host, &(mended + "- { service: s3-looping, ensure: running }"));
    assert_eq!(history(&host, "s3-looping"), "start");
}

#[test]
fn a_finished_oneshot_has_succeeded_and_runs_again_only_on_a_refresh() {
    let Some(host) = node(NODE) else { return };
    let resources = unit("s3-once", "Type=oneshot | ExecStart=sh -c 'echo start >>/run/%p.log'")
        + "- { file: /srv/s3-once, notify: 'Service[s3-once]' }
- { service: s3-once, ensure: running }";
    converges(&host, &resources);
    host.ok("rm /srv/s3-once");
    converges(&host, &resources);
    assert_eq!(history(&host, "s3-once"), "start start");
}

#[test]
fn one_run_recovers_a_unit_that_hit_its_start_limit() {
    let Some(host) = node(NODE) else { return };
    let limited = "Type=oneshot | RemainAfterExit=yes | ExecStart=test -e /srv/s8 \
                   | [Unit] | StartLimitBurst=2 | StartLimitIntervalSec=1h";
    let service = unit("s8", limited) + "- { service: s8, ensure: running }\n";
    host.apply(&service, "").exits(6);
    host.ok(
        "for i in 1 2 3; do systemctl start s8 || :; done; touch /srv/s8; ! systemctl start s8",
    );
    converges(&host, &service);
    assert_eq!(show(&host, "s8", "ActiveState"), "active");
}

#[test]
fn enablement_is_more_than_on_and_off() {
    let Some(host) = node(NODE) else { return };
    host.ok(r"cd /usr/lib/systemd/system
        for name in static runtime masked real off; do
          printf '[Service]\nExecStart=sleep infinity\n' >s10-$name.service
          [ $name = static ] || printf '[Install]\nWantedBy=multi-user.target\n' >>s10-$name.service
        done
        ln -s s10-real.service s10-alias.service
        systemctl --no-reload enable --runtime s10-runtime; systemctl --no-reload mask s10-masked
        systemctl enable s10-off");
    let run = converges(
        &host,
        "- { service: [s10-static, s10-runtime, s10-alias], enable: true }
- { service: s10-masked, enable: true, ensure: running }
- { service: s10-off, enable: false }
- { service: systemd-journald, enable: false }",
    );
    run.says("4 changed").says("Service[s10-masked]  unmask, enable, start");
    let states = host.ok("systemctl is-enabled s10-{static,runtime,real,masked,off} | xargs");
    assert_eq!(states, "static enabled enabled enabled disabled");
}

#[test]
fn missing_units_and_templates() {
    let Some(host) = node(NODE) else { return };
    host.apply("- { service: s12-none, ensure: stopped, enable: false }", "").exits(0);
    for flags in ["--noop", ""] {
        let run = host.apply("- { service: s12-none, ensure: running }", flags);
        run.exits(4).says("there is no unit s12-none.service");
    }
    let resources = |version: u8| {
        unit("s12@", &format!("{DAEMON} | Environment=V={version} | {INSTALL}"))
            + "- { service: [s12@a, s12@b], ensure: running, enable: true }"
    };
    converges(&host, &resources(1));
    converges(&host, &resources(2)).says("Service[s12@b]  restart");
    assert_eq!(history(&host, "s12"), "start start start start");
    converges(&host, "- { unit: s12@.service, ensure: absent }");
    assert_eq!(
        host.ok("systemctl list-units --no-legend 's12@*'; find /etc/systemd -name 's12*'"),
        ""
    );
}

#[test]
fn a_slow_start_is_pending_and_what_it_owes_is_delivered_later() {
    let Some(host) = node(NODE) else { return };
    let resources = |wait: u8| {
        let waits = "ExecStartPre=sh -c 'until test -e /srv/quorum; do sleep 0.05; done'";
        unit("slow", &format!("{DAEMON} | {waits}"))
            + &format!(
                "- {{ service: slow, ensure: running, start_wait: {wait}, notify: 'Exec[after]' }}
- {{ exec: after, command: echo after >>/run/slow.log, refreshonly: true }}"
            )
    };
    let run = host.apply(&resources(0), "").exits(2).says("2 pending");
    run.says("? Service[slow]  start, pending")
        .says("? Exec[after]  pending: it waits for Service[slow]");
    let plain = host.apply_line().replace("--detailed-exitcodes", "--json");
    assert_eq!(host.sh(&plain).exits(0).json()["status"], "pending");

    host.ok("touch /srv/quorum");
    eventually("it has started", || show(&host, "slow", "ActiveState") == "active");
    converges(&host, &resources(15));
    assert_eq!(history(&host, "slow"), "start after");
}

#[test]
fn a_failed_restart_stays_owed_and_fails_the_run() {
    let Some(host) = node(NODE) else { return };
    let resources = |content: &str| {
        unit("r1", &format!("ExecStartPre=test ! -e /run/r1-broken | {DAEMON}"))
            + &format!(
                "- {{ file: /srv/r1, content: {content}, notify: 'Service[r1]' }}\n- service: r1"
            )
    };
    host.apply(&resources("one"), "").exits(2);
    host.ok("systemctl start r1; touch /run/r1-broken");
    host.apply(&resources("two"), "").exits(6).says("it failed to restart");
    host.ok("rm /run/r1-broken");
    converges(&host, &resources("two"));
    assert_eq!(history(&host, "r1"), "start start");
}
