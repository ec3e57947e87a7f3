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
        "# 10.0.0.9 web\n10.0.0.1 www # old\nfd00::1 web\n::1\tsix\t# ours\n10.0.0.3    same\n10.0.0.4\tbare\n10.0.0.2\tWeb\n"
    );
}

#[test]
fn one_name_has_a_line_for_each_ip_version_and_each_file() {
    let repo = Repo::with(
        "
        - { host: db v4, name: db, ip: 192.0.2.10, target: $ROOT/hosts }
        - { host: db v6, name: db, ip: '2001:db8::10', target: $ROOT/hosts }
        - { host: db jailed, name: db, ip: 192.0.2.10, target: $ROOT/jail, require: 'Host[db v6]' }",
    );
    fs::write(repo.root().join("hosts"), "127.0.0.1 localhost db\n").unwrap();
    repo.converges().says("Host[db (IPv6)]").says("take the name off 127.0.0.1 localhost");
    let read = |name| fs::read_to_string(repo.root().join(name)).unwrap();
    assert_eq!(read("hosts"), "127.0.0.1 localhost\n192.0.2.10\tdb\n2001:db8::10\tdb\n");
    assert_eq!(read("jail"), "192.0.2.10\tdb\n");
    refusal("- { host: a, ip: 192.0.2.1 }\n- { host: b, name: a, ip: 192.0.2.2 }").says("twice");
}

#[test]
fn a_removed_host_takes_along_only_the_aliases_that_it_declared() {
    let repo = Repo::with("- { host: db, ip: 192.0.2.1, host_aliases: pg, target: $ROOT/hosts }");
    repo.converges();
    fs::write(repo.root().join("hosts"), "192.0.2.1\tdb pg mail\n").unwrap();
    repo.resources("- { host: db, ensure: absent, target: $ROOT/hosts }");
    repo.converges().says("keeping mail");
    assert_eq!(fs::read_to_string(repo.root().join("hosts")).unwrap(), "192.0.2.1\tmail\n");
}

#[test]
fn a_name_that_an_earlier_line_must_keep_is_warned_of() {
    let repo = Repo::with(
        "
        - { host: old, ip: 192.0.2.1, host_aliases: db, target: $ROOT/hosts }
        - { host: db, ip: 192.0.2.2, host_aliases: box, target: $ROOT/hosts }",
    );
    fs::write(repo.root().join("hosts"), "127.0.1.1 box\n").unwrap();
    repo.converges().says("`db` resolves to 192.0.2.1 first").says("`box` resolves to 127.0.1.1");
}

#[test]
fn what_is_no_hosts_line_does_not_compile() {
    refusal("- host: a").says("needs an `ip`");
    refusal("- { host: a, ip: 10.0.0.256 }").says("an IP address");
    refusal("- { host: a, ip: 10.0.0.1, host_aliases: b c }").says("a host name");
}
