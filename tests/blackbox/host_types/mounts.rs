use super::{node, refusal};
use crate::support::Host;

fn line(host: &Host, word: &str) -> String {
    host.ok(&format!("grep -F {word} /etc/fstab || :"))
}

#[test]
fn a_mount_is_defined_mounted_remounted_and_removed() {
    let Some(host) = node() else { return };
    let mount = |rest: &str| format!("- {{ mount: /mnt/a b, {rest} }}");
    let options = || host.ok("findmnt -no OPTIONS '/mnt/a b' || :");
    host.converges(&mount(
        "device: tmpfs, fstype: tmpfs, options: [size=1m, noexec], atboot: false",
    ));
    assert_eq!(line(&host, "/mnt/a"), r"tmpfs /mnt/a\040b tmpfs size=1m,noexec,noauto 0 0");
    assert_eq!(options(), "");

    host.converges(&mount("ensure: mounted, atboot: true"));
    assert_eq!(line(&host, "/mnt/a"), r"tmpfs /mnt/a\040b tmpfs size=1m,noexec 0 0");
    host.ok("touch '/mnt/a b/kept'; mount -o remount,exec '/mnt/a b'");
    host.converges(&mount("ensure: mounted")).says("remount");
    assert!(options().contains("noexec"));

    host.converges(&mount("ensure: mounted, device: none, options: size=2m, pass: 2"))
        .never_says("unmount");
    assert!(options().contains("size=2048k") && !options().contains("noexec"), "{}", options());
    host.ok("test -e '/mnt/a b/kept'");
    host.converges(&mount("ensure: mounted, options: size=3m, remounts: false")).says("unmount");
    assert!(options().contains("size=3072k"));

    host.converges(&mount("ensure: unmounted"));
    assert_eq!(
        (options(), line(&host, "/mnt/a")),
        ("".into(), r"none /mnt/a\040b tmpfs size=3m 0 2".into())
    );
    host.ok("mount '/mnt/a b'");
    host.converges(&mount("ensure: absent"));
    assert_eq!(options() + &line(&host, "/mnt/a"), "");
}

#[test]
fn nested_and_bind_mounts_come_in_order_and_follow_their_source() {
    let Some(host) = node() else { return };
    host.ok("mkdir -p /srv/one /srv/two; touch /srv/one/1 /srv/two/2");
    let mounts = |source: &str| {
        format!(
            "
            - {{ mount: /mnt/outer/bound, ensure: mounted, device: {source}, fstype: none, options: 'bind,ro' }}
            - {{ mount: /mnt/outer, ensure: mounted, device: tmpfs, fstype: tmpfs }}"
        )
    };
    host.converges(&mounts("/srv/one"));
    assert_eq!(host.ok("ls /mnt/outer/bound; ! touch /mnt/outer/bound/x"), "1");
    host.converges(&mounts("/srv/two"));
    assert_eq!(host.ok("ls /mnt/outer/bound"), "2");
    host.converges("- { mount: [/mnt/outer, /mnt/outer/bound], ensure: absent }");
}

#[test]
fn a_mount_that_fails_leaves_fstab_and_what_is_there() {
    let Some(host) = node() else { return };
    let mount = |rest: &str| host.apply(&format!("- {{ mount: /mnt/bad, {rest} }}"), "").exits(4);
    mount("ensure: mounted").says("it needs a `device`");
    mount("ensure: mounted, device: tmpfs, fstype: tmpfs, options: sise=1m").says("mount exited");
    mount("ensure: mounted, device: /dev/nothing, fstype: ext4, options: nofail")
        .says("nothing is mounted");
    host.ok("mount -t tmpfs tmpfs /mnt/bad");
    mount("ensure: mounted, device: /dev/nothing, fstype: ext4").says("another file system");
    assert_eq!(line(&host, "/mnt/bad"), "");

    host.converges("- { mount: /mnt/bad, ensure: mounted, device: tmpfs, fstype: tmpfs }");
    host.sh(&format!(
        "cd /mnt/bad; sed -i s/mounted/absent/ {}/modules/site/manifests/init.yaml; {}",
        crate::support::lab::REPO,
        host.apply_line()
    ))
    .exits(4)
    .says("busy");
    assert_eq!(line(&host, "/mnt/bad"), "tmpfs /mnt/bad tmpfs defaults 0 0");
}

#[test]
fn a_refresh_remounts() {
    let Some(host) = node() else { return };
    let mount = "- { mount: /mnt/fresh, ensure: mounted, device: tmpfs, fstype: tmpfs }";
    host.apply(mount, "").exits(2);
    host.converges(&format!("- {{ file: /srv/trigger, notify: 'Mount[/mnt/fresh]' }}\n{mount}"))
        .says("remount");
}

#[test]
fn what_would_harm_the_host_does_not_compile() {
    refusal("- { mount: /, ensure: absent }").says("cannot be unmounted");
    refusal("- mount: data").says("absolute path");
    refusal("- { mount: /a, options: 'ro, noexec' }").says("without spaces");
    refusal("- { mount: /a, device: --all }").says("a device");
}
