use super::agree_on;
use crate::puppet::twins::Twins;

const USED_HOST: &str = r#"
mkdir /srv/svc; cd /srv/svc
for name in plain masked own failed idle changed; do
  printf '[Service]\nExecStartPre=/bin/sh -c "echo %s >>/srv/svc/log"\nExecStart=/bin/sleep 9999\n[Install]\nWantedBy=multi-user.target\n' $name >/lib/systemd/system/svc-$name.service
done
systemctl daemon-reload
systemctl enable --now svc-masked
for name in failed changed; do systemctl start svc-$name; done
kill -9 $(systemctl show -P MainPID svc-failed)
cp /bin/sleep svc-daemon; cp /bin/sleep svc-old
setsid ./svc-old 9999 >/dev/null 2>&1 </dev/null &
touch by-hand.up
"#;

const MANIFEST: &str = r#"
file { '/lib/systemd/system/svc-changed.service':
  content => "[Service]\nExecStartPre=/bin/sh -c 'echo new >>/srv/svc/log'\nExecStart=/bin/sleep 9999\n",
  notify  => Service['svc-changed', 'svc-failed', 'svc-idle', 'by-hand'],
}
service {
  'plain': name => 'svc-plain', ensure => running, enable => true, hasstatus => false, pattern => 'sleep';
  'svc-masked': ensure => stopped, enable => mask;
  'svc-own': ensure => running, start => 'touch /srv/svc/own.up', status => 'test -e /srv/svc/own.up';
  ['svc-changed', 'svc-failed', 'svc-idle']: ;
  'svc-missing': ensure => stopped, enable => false;
  'svc-daemon': ensure => running, provider => base, pattern => 'svc-daemo[n] 9999',
    start => 'setsid -f /srv/svc/svc-daemon 9999 >/dev/null 2>&1; sleep 0.3';
  'svc-old': ensure => stopped, provider => base;
  'by-hand': ensure => running, provider => base, status => 'test -e /srv/svc/by-hand.up',
    start => 'echo start >>/srv/svc/log', stop => 'echo stop >>/srv/svc/log';
}
"#;

#[test]
fn services_end_up_as_puppet_leaves_them() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(USED_HOST);
    agree_on(&twins, MANIFEST);
    let found = twins.same(
        "cd /srv/svc; cat log; ls; ps -eo comm | grep ^svc-
         systemctl show -p Id,ActiveState,UnitFileState svc-plain svc-masked svc-own svc-failed svc-idle",
    );
    assert!(found.contains("plain\nnew\nstop\nstart\n"), "{found}");
}
