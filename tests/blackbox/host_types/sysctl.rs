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
    fails("net.ipv4.tcp_syn_retries: '0x5'").says("in another form");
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
}
