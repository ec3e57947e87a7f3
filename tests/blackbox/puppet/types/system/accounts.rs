use super::agree_on;
use crate::puppet::twins::{Twins, cm};

const USED_HOST: &str = r#"
groupadd -g 7201 acc-old; useradd -m -u 7210 -G acc-old acc-moved; useradd -m -u 7211 acc-gone
useradd -m -u 7212 acc-keys; install -d -o acc-keys -m 700 ~acc-keys/.ssh
cat >~acc-keys/.ssh/authorized_keys <<END
# by hand
no-pty ssh-rsa AAAAold rotated
ssh-rsa AAAAstray stray
ssh-rsa AAAAunnamed
ssh-rsa AAAAother revoked
END
chown acc-keys: ~acc-keys/.ssh/authorized_keys; chmod 600 ~acc-keys/.ssh/authorized_keys
"#;

const MANIFEST: &str = r#"
user {
  'acc-new': uid => '7213', gid => 7202, shell => '/bin/bash', managehome => yes, comment => 'New',
    password => '$6$a$b', password_min_age => 1, password_max_age => '90', expiry => '2099-01-02';
  'acc-moved': home => '/home/acc-elsewhere', managehome => true, groups => ['acc-team'],
    membership => inclusive, password => 'x', password_warn_days => -1;
  'acc-gone': ensure => absent, managehome => true;
  'acc-nothing': managehome => true;
  'acc-keys': ensure => present, purge_ssh_keys => true, forcelocal => true;
}
group { 'acc-team': gid => '7202' }
ssh_authorized_key {
  default: user => 'acc-keys', type => rsa;
  'rotated': key => 'AAAAnew';
  'added': name => 'ada@home', key => 'AAAAadded', options => ['no-pty', 'from="192.0.2.1"'];
  'revoked': ensure => absent, key => 'AAAAnotthatone';
}
"#;

#[test]
fn accounts_and_their_keys_end_up_as_puppet_leaves_them() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(USED_HOST);
    agree_on(&twins, MANIFEST);
    let found = twins.same(
        "grep -h ^acc- /etc/passwd /etc/group /etc/shadow | sort; ls -d /home/acc-*
         grep -v HEADER ~acc-keys/.ssh/authorized_keys",
    );
    assert!(found.contains("/home/acc-moved\n") && !found.contains("stray"), "{found}");
}

/// Debian's Puppet passes over `members`, so only cm's node is asked.
#[test]
fn a_group_gets_its_members() {
    let Some(twins) = Twins::shared() else { return };
    let [_, host] = twins.hosts();
    host.ok("groupadd -g 7230 listed; gpasswd -M bin,daemon listed");
    for (more, expected) in [("", "bin,daemon,sys"), (", auth_membership => true", "daemon,sys")] {
        let manifest = format!("group {{ 'listed': members => [sys, daemon]{more} }}");
        assert_eq!(cm(host, &manifest, "").code, 2);
        assert_eq!(host.ok("getent group listed | cut -d: -f4"), expected);
    }
}
