use super::agree_on;
use crate::puppet::twins::Twins;

const USED_HOST: &str = r#"
useradd ent-jobs; crontab -u ent-jobs - <<END
# by hand
1 1 * * * mine
# Puppet Name: changed
A=1
5 4 * * * old
# Puppet Name: named
@daily named
# Puppet Name: gone
B=2
* * * * * gone
END
cat >/srv/hosts <<END
192.0.2.1 moved kept # note
192.0.2.2 other aliased
192.0.2.3 gone along
192.0.2.4 twice
2001:db8::4 twice
192.0.2.5 partial
END
for name in new line remounted unlisted; do mkdir -p /mnt/ent/$name; done
echo 'tmpfs /mnt/ent/remounted tmpfs size=1m 0 2' >>/etc/fstab; mount /mnt/ent/remounted
"#;

const MANIFEST: &str = r#"
cron {
  default: user => 'ent-jobs';
  'changed': command => 'new', minute => [0, 30];
  'named': command => 'named', special => absent, hour => 3;
  'gone': ensure => absent;
  'added': command => ' added ', weekday => 'Monday', month => absent, environment => ['C=3', 'D=4'];
}
host {
  default: target => '/srv/hosts';
  'moved': ip => '192.0.2.9';
  'aliased': ip => '192.0.2.8', host_aliases => [a, b], comment => 'new';
  'gone': ensure => absent;
  'twice': ip => '192.0.2.7';
  'partial': host_aliases => c;
  'Capital': ip => '192.0.2.6';
}
file { '/mnt/ent/new/inside': content => '' }
mount {
  default: device => tmpfs, fstype => tmpfs;
  '/mnt/ent/new': ensure => mounted, options => 'size=1m', atboot => false;
  '/mnt/ent/line': ensure => present;
  '/mnt/ent/remounted': options => 'size=1m,noexec';
  '/mnt/ent/unlisted': options => 'noexec';
}
"#;

#[test]
fn jobs_hosts_and_mounts_end_up_as_puppet_leaves_them() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(USED_HOST);
    agree_on(&twins, MANIFEST);
    let found = twins.same(
        "{ crontab -u ent-jobs -l; cat /srv/hosts; grep /mnt/ent /etc/fstab; } | grep -v HEADER | tr '\\t' ' '
         findmnt -rno TARGET,VFS-OPTIONS | grep /mnt/ent; ls /mnt/ent/new",
    );
    assert!(found.contains("# Puppet Name: changed\nA=1\n0,30 4 * * * new\n"), "{found}");
}
