use super::{node, refusal};

#[test]
fn parameters_are_set_now_and_for_the_next_boot() {
    let Some(host) = node() else { return };
    let live = || {
        host.ok("sysctl -n net.core.somaxconn net.ipv4.ip_local_port_range net.ipv4.ip_default_ttl")
    };
    let declared = "
        - sysctl: busy server
          values: { net.core.somaxconn: 777, net.ipv4.ip_local_port_range: 20000  30000 }
        - { sysctl: net.ipv4.ip_default_ttl, value: 77, priority: 5 }";
    host.converges(declared).says("net.ipv4.ip_default_ttl 64 -> 77");
    assert_eq!(live(), "777\n20000\t30000\n77");

    let drift = "sysctl -q net.core.somaxconn=1 net.ipv4.ip_default_ttl=1";
    host.ok(&format!("{drift}; /lib/systemd/systemd-sysctl --prefix=net"));
    assert_eq!(live(), "777\n20000\t30000\n77");
    host.ok(drift);
    host.converges(declared).never_says("write");

    host.converges(
        "
        - { sysctl: busy server, ensure: absent }
        - { sysctl: net.ipv4.ip_default_ttl, value: 77 }
        - { sysctl: net.not.loaded, value: 1, apply: false }",
    );
    assert_eq!(
        host.ok("cd /etc/sysctl.d; grep -l 'Managed by cm' *"),
        "70-net.ipv4.ip_default_ttl.conf\n70-net.not.loaded.conf"
    );
    assert_eq!(live(), "777\n20000\t30000\n77");
}

#[test]
fn a_value_that_cannot_hold_fails_and_is_not_kept() {
    let Some(host) = node() else { return };
    let fails = |values: &str| {
        host.apply(&format!("- {{ sysctl: bad, values: {{ {values} }} }}"), "").exits(4)
    };
    fails("net.ipv4.no_such: 1").says("the kernel has no parameter net.ipv4.no_such");
    fails("net.ipv4.tcp_syn_retries: many").says("cannot set net.ipv4.tcp_syn_retries");
    fails("net.ipv4.tcp_syn_retries: 5 5").says("in another form");
    host.apply("- { sysctl: vm.swappiness, value: 199 }", "--noop").exits(4).says("read-only");
    let disputed = "
        - { sysctl: bad, values: { net.ipv4.tcp_syn_retries: 3 } }
        - { sysctl: net/ipv4/tcp_syn_retries, value: 4 }";
    host.apply(disputed, "").exits(4).says("Sysctl[bad] and Sysctl[net/ipv4/tcp_syn_retries] give");
    host.ok("test ! -e /etc/sysctl.d/70-bad.conf");
}

#[test]
fn what_is_no_parameter_does_not_compile() {
    refusal("- sysctl: a.b").says("needs a `value`");
    refusal("- { sysctl: net/../../etc/passwd, value: 1 }").says("must look like");
    refusal("- { sysctl: a.b, value: 1, priority: 100 }").says("from 0 to 99");
    refusal("- { sysctl: a, values: { a.b: { c: 1 } } }").says("see the value of `a.b`");
}

#[test]
fn a_file_that_wins_at_boot_is_named_and_left_alone() {
    let Some(host) = node() else { return };
    let theirs = b"# caf\xe9\n-net/ipv4/tcp_retries2=9\nnet.ipv4.tcp_orphan_retries = 2\n";
    host.write("/usr/lib/sysctl.d/80-theirs.conf", theirs);
    let declared = |priority: u8| {
        format!(
            "- sysctl: retries
  priority: {priority}
  values: {{ net.ipv4.tcp_retries2: 8, net.ipv4.tcp_orphan_retries: 2 }}"
        )
    };
    let warning = "net.ipv4.tcp_retries2 will have another value after a boot, from \
                   /usr/lib/sysctl.d/80-theirs.conf:2";
    host.converges(&declared(70)).says(warning).never_says("orphan_retries will");
    host.apply(&declared(70), "").exits(0).says(warning);
    host.converges(&declared(81)).never_says("after a boot");
    host.ok("/lib/systemd/systemd-sysctl --prefix=net/ipv4/tcp_retries2");
    assert_eq!(host.ok("sysctl -n net.ipv4.tcp_retries2"), "8");
    host.converges("- { sysctl: retries, ensure: absent }");
}

#[test]
fn every_spelling_that_the_kernel_takes_converges() {
    let Some(host) = node() else { return };
    host.converges(
        "
        - sysctl: spelled
          values:
            net.ipv4.tcp_fin_timeout: '0x1f'
            net.ipv4.ip_local_reserved_ports: '9001,9000'
            net.ipv4.tcp_rmem: [8192, 65536]",
    );
    let live = "sysctl -n net.ipv4.tcp_fin_timeout net.ipv4.ip_local_reserved_ports";
    assert_eq!(host.ok(live), "31\n9000-9001");
    host.converges("- { sysctl: spelled, ensure: absent }");
}

#[test]
fn a_file_beside_a_parameters_own_is_still_pruned() {
    let Some(host) = crate::support::lab::fresh() else { return };
    let stays = "- { sysctl: net.ipv4.tcp_retries1, value: 4 }";
    host.apply(&format!("{stays}\n- {{ file: /etc/sysctl.d/80-own.conf, content: '' }}"), "")
        .exits(2);
    host.apply(stays, "--prune").exits(2).says("80-own.conf");
    host.ok("test ! -e /etc/sysctl.d/80-own.conf");
}

#[test]
fn a_dot_in_an_interfaces_name_is_explained() {
    let Some(host) = node() else { return };
    host.apply("- { sysctl: net.ipv6.conf.eth0.101.accept_ra, value: 0, apply: false }", "")
        .exits(4)
        .says("as a slash: net.ipv6.conf.eth0/101.accept_ra");
}

#[test]
fn a_parameter_that_can_only_be_written_goes_along_with_the_others() {
    let Some(host) = node() else { return };
    host.converges(
        "- { sysctl: flush, values: { net.ipv4.route.flush: 1, net.ipv4.tcp_syn_retries: 3 } }",
    )
    .says("net.ipv4.route.flush 1");
    assert_eq!(host.ok("sysctl -n net.ipv4.tcp_syn_retries"), "3");
    host.converges("- { sysctl: flush, ensure: absent }");
    host.apply("- { file: /proc/sys/net/ipv4/route/flush, content: '1' }", "")
        .exits(4)
        .says("only be written");
}
