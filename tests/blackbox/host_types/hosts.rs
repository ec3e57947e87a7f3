use std::fs;

use super::{node, refusal};
use crate::support::Repo;

#[test]
fn a_host_is_resolved_once_it_is_declared() {
    let Some(host) = node() else { return };
    host.converges("- { host: db.example.com, ip: 192.168.100.70, host_aliases: [db, pg] }");
    assert_eq!(host.ok("getent hosts pg | xargs"), "192.168.100.70 db.example.com db pg");
    host.converges("- { host: db.example.com, ensure: absent }");
    host.sh("grep db.example /etc/hosts").exits(1);
}

#[test]
fn only_the_managed_line_and_its_declared_parts_change() {
    let repo = Repo::with(
        "
        - { host: web, ip: 10.0.0.2, target: $ROOT/hosts }
        - { host: six, ip: '::0:1', comment: ours, target: $ROOT/hosts }
        - { host: same, ip: 10.0.0.3, target: $ROOT/hosts }
        - { host: bare, ip: 10.0.0.4, host_aliases: [], target: $ROOT/hosts }",
    );
    let path = repo.root().join("hosts");
    let before = "# 10.0.0.9 web\n10.0.0.1 Web www # old\nfd00::1 web\n10.0.0.8 web\n::1 six\n10.0.0.3    same\n10.0.0.4 bare b";
    fs::write(&path, before).unwrap();
    repo.converges().says("ip 10.0.0.1 -> 10.0.0.2").never_says("Host[same]");
    assert_eq!(
        fs::read_to_string(path).unwrap(),
        "# 10.0.0.9 web\n10.0.0.2\tWeb www\t# old\nfd00::1 web\n::1\tsix\t# ours\n10.0.0.3    same\n10.0.0.4\tbare\n"
    );
}

#[test]
fn what_is_no_hosts_line_does_not_compile() {
    refusal("- host: a").says("needs an `ip`");
    refusal("- { host: a, ip: 10.0.0.256 }").says("an IP address");
    refusal("- { host: a, ip: 10.0.0.1, host_aliases: b c }").says("a host name");
}
