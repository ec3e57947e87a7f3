//! Debian's Puppet modules, applied by Puppet to one node and by cm to another.

use super::twins::{Twins, puppet};

/// Applies a use of a module on both nodes. Each tool must then find nothing to change in the work
/// of the other, and `probe` must print the same on both. Gives what it prints.
#[track_caller]
fn hand_over(twins: &Twins, module: &str, manifest: &str, probe: &str) -> String {
    for host in twins.hosts() {
        host.install(&format!("puppet-module-{module}"));
    }
    let applied = twins.apply(manifest);
    assert!(applied.code == 2, "{applied}");
    twins.are_settled(manifest);
    let [_, by_cm] = twins.hosts();
    let checked = puppet(by_cm, manifest, "--noop");
    assert!(checked.code == 0 && !checked.stdout.contains("(noop)"), "{checked}");
    twins.same(probe)
}

#[test]
fn chrony_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    // A lab node may not set the clock. So the unit loses that condition, and chronyd gets `-x`.
    twins.prepare(
        "mkdir -p /etc/systemd/system/chrony.service.d; cd /etc/systemd/system/chrony.service.d
        printf '[Unit]\\nConditionCapability=\\n[Service]\\nExecStart=\\nExecStart=!/usr/sbin/chronyd -x\\n' >lab.conf",
    );
    let manifest = "class { 'chrony': servers => ['ntp1.example.org'], chrony_password => 'p' }";
    let probe = "systemctl is-active chrony; cat /etc/chrony/chrony.conf";
    assert!(hand_over(&twins, "aboe-chrony", manifest, probe).contains("ntp1.example.org"));
}

#[test]
fn haproxy_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'haproxy': merge_options => true, global_options => { log => '127.0.0.1 local0' } }
        haproxy::listen { 'db': ipaddress => '127.0.0.1', ports => '5433', mode => 'tcp', collect_exported => false }
        haproxy::balancermember { 'db': listening_service => 'db', server_names => ['a', 'b'],
          ipaddresses => ['127.0.0.2', '127.0.0.3'], ports => '5432', options => 'check' }";
    let probe = "systemctl is-active haproxy; cat /etc/haproxy/haproxy.cfg";
    let printed = hand_over(&twins, "puppetlabs-haproxy", manifest, probe);
    assert!(printed.contains("server b 127.0.0.3:5432 check"), "{printed}");
}

#[test]
fn logrotate_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "logrotate::rule { 'app': path => ['/var/log/app/*.log'], rotate => '5',
        rotate_every => 'week', compress => true, missingok => true }";
    let probe = "cat /etc/logrotate.conf /etc/logrotate.d/app";
    assert!(hand_over(&twins, "rodjek-logrotate", manifest, probe).contains("rotate 5"));
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn apache_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'apache': mpm_module => 'prefork', servername => 'www' }
        apache::vhost { 'shop': port => 8080, docroot => '/srv/shop', override => ['All'] }
        file { '/srv/shop/index.html': content => 'open' }";
    let probe = "systemctl is-active apache2; cd /etc/apache2; ls *-enabled; cat apache2.conf sites-enabled/*";
    assert!(hand_over(&twins, "puppetlabs-apache", manifest, probe).contains("/srv/shop"));
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn systemd_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = r#"class { 'systemd': manage_journald => false }
        systemd::unit_file { 'nap.service': enable => true, active => true,
          content => "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n" }
        systemd::dropin_file { 'env.conf': unit => 'nap.service', content => "[Service]\nEnvironment=A=1\n" }
        systemd::tmpfile { 'nap.conf': content => "d /run/nap 0750 root root\n" }"#;
    let probe = "systemctl is-active nap; systemctl show nap -p Environment; stat -c %a /run/nap";
    let printed = hand_over(&twins, "camptocamp-systemd", manifest, probe);
    assert_eq!(printed, "active\nEnvironment=A=1\n750");
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn memcached_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'memcached': max_memory => '1%', listen_ip => '127.0.0.1' }";
    let probe = "systemctl is-active memcached; cat /etc/memcached.conf";
    assert!(hand_over(&twins, "saz-memcached", manifest, probe).contains("-l 127.0.0.1"));
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn rsync_and_xinetd_pass_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'rsync::server': use_xinetd => true }
        rsync::server::module { 'mirror': path => '/srv/mirror', hosts_allow => ['192.0.2.0/24'] }";
    let probe =
        "systemctl is-active xinetd; cat /etc/rsync*.conf /etc/xinetd.conf /etc/xinetd.d/rsync";
    assert!(hand_over(&twins, "puppetlabs-rsync", manifest, probe).contains("[ mirror ]"));
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn ssh_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'ssh': storeconfigs_enabled => false,
        server_options => { 'PasswordAuthentication' => 'no', 'Port' => [22, 2222] } }";
    let probe = "systemctl is-active ssh; cat /etc/ssh/sshd_config /etc/ssh/ssh_config";
    assert!(hand_over(&twins, "saz-ssh", manifest, probe).contains("Port 2222"));
}

#[test]
#[ignore = "slow: `scripts/test puppet::modules -- --ignored` runs it"]
fn bind_passes_between_puppet_and_cm_without_a_change() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "class { 'dns': recursion => 'no' }
        dns::zone { 'example.org': soa => 'ns1.example.org', soaip => '192.0.2.53' }";
    let probe = "systemctl is-active named; cat /etc/bind/named.conf /etc/bind/zones.conf";
    assert!(hand_over(&twins, "theforeman-dns", manifest, probe).contains("example.org"));
}
