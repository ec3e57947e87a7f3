//! Whether a service starts at boot, for units of every origin.

use super::{DAEMON, INSTALL, converges, node, show, unit};
use crate::support::{Host, eventually};

const NODE: &str = "boot";

/// Writes a package's unit with these lines under `[Install]`, which are split at ` | `.
fn packaged(host: &Host, name: &str, install: &str) {
    let body = match name.ends_with(".socket") {
        true => "[Socket]\nListenStream=/run/%n",
        false => "[Service]\nExecStart=sleep infinity",
    };
    let content = format!("{body}\n[Install]\n{}\n", install.replace(" | ", "\n"));
    host.write(&format!("/usr/lib/systemd/system/{name}"), content);
}

/// Lists the links in /etc/systemd/system whose names start with `prefix`.
fn links(host: &Host, prefix: &str) -> String {
    host.ok(&format!(
        "find /etc/systemd/system -type l -name '{prefix}*' -printf '%P\\n' | sort | xargs"
    ))
}

#[test]
fn a_linked_unit_keeps_its_link_and_the_names_that_it_was_given_by_hand() {
    let Some(host) = node(NODE) else { return };
    let content = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n";
    host.write("/opt/lent.service", content);
    host.ok("cd /etc/systemd/system; ln -s /opt/lent.service; ln -s lent.service lent-too.service");
    converges(&host, "- { service: lent, enable: true }");
    converges(
        &host,
        r#"- { unit: lent.service.d/a.conf, content: "[Install]\nWantedBy=basic.target" }"#,
    )
    .says("enable anew");
    converges(&host, "- { service: lent, ensure: running, enable: false }")
        .says("disable (unlinks basic.target.wants/lent.service multi-user.target.wants/lent.service), start");
    assert_eq!(links(&host, "lent"), "lent-too.service lent.service");

    converges(
        &host,
        r#"- { file: /opt/lent.service, content: "[Unit]\nDescription=New\n[Service]\nExecStart=true" }"#,
    );
    assert_eq!(show(&host, "lent", "Description"), "New");
    host.apply("- { unit: lent.service, ensure: masked }", "").exits(4).says("did not create");
    converges(&host, "- { unit: lent.service, ensure: absent }").says("stop lent.service");
    host.ok("test -f /opt/lent.service");
}

#[test]
fn enable_follows_also_but_not_against_a_declaration() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "lazy.service", "Also=lazy.socket");
    packaged(&host, "eager.service", "WantedBy=multi-user.target | Also=eager.socket");
    packaged(&host, "lazy.socket", "WantedBy=sockets.target");
    packaged(&host, "eager.socket", "WantedBy=sockets.target");
    converges(
        &host,
        "- { service: eager.socket, enable: false }\n- { service: [lazy, eager], enable: true }",
    );
    assert_eq!(links(&host, "lazy"), "sockets.target.wants/lazy.socket");
    assert_eq!(links(&host, "eager"), "multi-user.target.wants/eager.service");
    converges(
        &host,
        "- { service: eager.socket, enable: true }\n- { service: [lazy, eager], enable: false }",
    );
    assert_eq!(links(&host, "lazy"), "");
    assert_eq!(links(&host, "eager"), "sockets.target.wants/eager.socket");
}

#[test]
fn an_alias_neither_counts_as_enabled_nor_is_lost_while_it_is_the_title() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "named.service", "WantedBy=multi-user.target | Alias=namedd.service");
    host.ok("systemctl enable named; rm /etc/systemd/system/*.wants/named.service");
    converges(&host, "- { service: named, enable: true }");
    converges(&host, "- { service: namedd, enable: false, ensure: running }");
    assert_eq!(links(&host, "named"), "namedd.service");
}

#[test]
fn an_init_script_is_loaded_started_and_switched() {
    let Some(host) = node(NODE) else { return };
    let script = "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: old\n# Default-Start: 2 3 4 5\n\
                  # Default-Stop: 0 1 6\n### END INIT INFO\n";
    let file = format!("- {{ file: /etc/init.d/old, mode: '0755', content: {script:?} }}\n");
    converges(&host, &(file + "- { service: old, ensure: running, enable: true }"));
    assert!(show(&host, "old", "WantedBy").contains("multi-user.target"));
    converges(&host, "- { service: old, enable: false }").says("disable (its init script)");
    assert_eq!(show(&host, "old", "WantedBy"), "");

    host.ok("sed s/old/unseen/ /etc/init.d/old >/etc/init.d/unseen; chmod +x /etc/init.d/unseen");
    converges(&host, "- { service: unseen, ensure: running }");
}

#[test]
fn a_unit_that_fstab_makes_can_be_started_in_the_same_run() {
    let Some(host) = node(NODE) else { return };
    host.ok("touch /etc/fstab");
    let resources = "- { file_line: scratch, path: /etc/fstab, line: tmpfs /mnt/a-b tmpfs noauto }
- { service: /mnt/a-b, ensure: running, enable: true }";
    converges(&host, resources);
    host.ok("mountpoint /mnt/a-b");
    host.apply(resources, "").exits(0).says("it will not start at boot");
}

#[test]
fn a_run_warns_where_enable_does_not_decide() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "idle.service", "");
    packaged(&host, "needed.service", "WantedBy=multi-user.target");
    packaged(&host, "needy.service", "WantedBy=multi-user.target | [Unit] | Wants=needed.service");
    packaged(&host, "many@.service", "WantedBy=multi-user.target");
    host.ok("systemctl enable needed needy many@one");
    let resources = "- { service: [idle, systemd-journald], enable: true }
- { service: [needed, many@], enable: false }";
    converges(&host, resources)
        .says("Service[idle]: it will not start at boot")
        .says("Service[needed]: it will still start at boot, as needy.service pulls it in")
        .says("Service[many@]: `enable` does not reach a template's instances")
        .never_says("journald");
    assert_eq!(links(&host, "many"), "multi-user.target.wants/many@one.service");

    host.ok("ln -s /dev/null /usr/lib/systemd/system/banned.service");
    host.apply("- { service: banned, enable: true }", "--noop")
        .exits(4)
        .says("masked by a package");
}

#[test]
fn the_instances_of_a_template_follow_its_new_install_section() {
    let Some(host) = node(NODE) else { return };
    let template = unit("each@", &format!("{DAEMON} | {INSTALL}"));
    converges(&host, &format!("{template}- {{ service: each@a, enable: true }}"));
    host.ok("systemctl add-wants rescue.target each@a");
    converges(&host, &template.replace("multi-user", "basic"));
    assert_eq!(
        links(&host, "each"),
        "basic.target.wants/each@a.service rescue.target.wants/each@a.service"
    );
}

#[test]
fn a_timer_with_an_event_that_systemd_would_ignore_is_not_written() {
    let Some(host) = node(NODE) else { return };
    for flags in ["--noop", ""] {
        let run = host.apply("- { timer: odd, command: 'true', interval: [daily, '*:82'] }", flags);
        run.says("systemd cannot read one of its calendar events").says("*:82");
    }
    host.ok("test ! -e /etc/systemd/system/odd.timer");
}

#[test]
fn a_masked_socket_does_not_keep_its_service_from_starting() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "direct.service", "Also=direct.socket");
    packaged(&host, "direct.socket", "WantedBy=sockets.target");
    host.ok("systemctl mask direct.socket");
    converges(&host, "- { service: direct, enable: true, ensure: running }")
        .says("which is masked");
}

#[test]
fn a_socket_is_not_stopped_when_systemd_would_refuse_to_start_it_again() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "door.service", "");
    packaged(&host, "door.socket", "");
    host.ok("systemctl daemon-reload; systemctl start door.socket door.service");
    let moved = |more: &str| {
        format!(
            r#"- {{ unit: door.socket.d/a.conf, content: "[Socket]\nListenStream=/run/door2" }}
- {{ service: door.socket, ensure: running, {more} }}"#
        )
    };
    for flags in ["--noop", ""] {
        host.apply(&moved(""), flags).exits(6).says("while door.service runs");
    }
    assert_eq!(show(&host, "door.socket", "ActiveState"), "active");
    converges(
        &host,
        &moved("restart: 'systemctl stop door.service && systemctl restart door.socket'"),
    );
    host.ok("test -S /run/door2; systemctl stop door.socket; systemctl start door.service");
    converges(&host, &format!("{}\n- {{ service: door, ensure: stopped }}", moved("")))
        .says("stop door.service");
}

#[test]
fn the_dead_daemon_of_an_init_script_is_not_passed_over() {
    let Some(host) = node(NODE) else { return };
    host.write(
        "/etc/init.d/mortal",
        "#!/bin/sh\ncase $1 in start) touch /run/mortal;; status) test -e /run/mortal;; esac\n",
    );
    host.ok("chmod +x /etc/init.d/mortal; systemctl daemon-reload; systemctl start mortal");
    host.apply("- { service: mortal, ensure: running }", "").exits(0).never_says("not running");
    host.ok("rm /run/mortal");
    host.apply_loaded("").exits(0).says("status` says that it is not running");
}

#[test]
fn noop_expects_a_started_service_to_make_its_directory() {
    let Some(host) = node(NODE) else { return };
    host.write(
        "/usr/lib/systemd/system/roomy.service",
        "[Service]\nExecStart=sleep infinity\nRuntimeDirectory=roomy",
    );
    converges(
        &host,
        "- { service: roomy, ensure: running }
- { exec: touch seen, cwd: /run/roomy, creates: /run/roomy/seen }",
    );
}

#[test]
fn an_empty_unit_file_is_neither_written_nor_deleted_for_a_service_that_is_to_run() {
    let Some(host) = node(NODE) else { return };
    let service = "- { service: hollow, ensure: running }";
    converges(&host, &format!("{}\n{service}", unit("hollow", DAEMON)));
    for flags in ["--noop", ""] {
        let emptied = format!("- {{ unit: hollow.service, content: '' }}\n{service}");
        host.apply(&emptied, flags).exits(4).says("takes for a mask");
    }
    host.ok("test -s /etc/systemd/system/hollow.service");
    let shipped = "- { file: /usr/lib/systemd/system/void.service, content: '' }
- { service: void, ensure: running }";
    for flags in ["--noop", ""] {
        host.apply(shipped, flags).exits(6).says("void.service is empty");
    }
}

#[test]
fn a_socket_with_a_service_for_each_connection_restarts_beside_them() {
    let Some(host) = node(NODE) else { return };
    packaged(&host, "each@.service", "");
    host.write(
        "/usr/lib/systemd/system/each.socket",
        "[Socket]\nListenStream=127.0.0.1:7007\nAccept=yes",
    );
    host.ok("systemctl daemon-reload; systemctl start each.socket; : </dev/tcp/127.0.0.1/7007");
    eventually("it has accepted", || host.ok("systemctl list-units 'each@*'").contains("running"));
    converges(
        &host,
        "- { file: /srv/each, notify: 'Service[each.socket]' }
- { service: each.socket, ensure: running }",
    )
    .says("restart");
}
