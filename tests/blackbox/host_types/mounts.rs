use super::{node, refusal};
use crate::support::Host;

fn line(host: &Host, word: &str) -> String {
    host.ok(&format!("grep -aF {word} /etc/fstab || :"))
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
    host.ok("test ! -e /mnt/bad; mkdir /mnt/bad; mount -t tmpfs tmpfs /mnt/bad");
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

/// Asserts that noop and a run both fail with these words, and leave fstab and the mounts alone.
#[track_caller]
fn assert_refused(host: &Host, resources: &str, words: &str) {
    let state = || host.ok("cat /etc/fstab /proc/self/mountinfo");
    let before = state();
    for flags in ["--noop", ""] {
        host.apply(resources, flags).exits(4).says(words);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_bind_is_known_by_its_source() {
    let Some(host) = node() else { return };
    host.ok("mkdir -p /srv/mine /srv/theirs /mnt/bound; ln -s mine /srv/to-mine
        mount --bind /srv/theirs /mnt/bound");
    let bind = |rest: &str| {
        format!("- {{ mount: /mnt/bound, device: /srv/to-mine/, fstype: none, {rest} }}")
    };
    for ensure in ["mounted", "absent"] {
        assert_refused(&host, &bind(&format!("options: bind, ensure: {ensure}")), "/srv/theirs of");
    }
    host.ok("umount /mnt/bound; mount --bind /srv/mine /mnt/bound");
    host.converges(&bind("ensure: mounted, options: bind")).never_says("remount");
    host.converges(&bind("ensure: mounted, options: 'bind,ro'"));
    host.ok("mount -o remount,bind,rw /mnt/bound");
    host.converges(&bind("ensure: mounted, options: 'bind,ro'"));
    host.ok("touch /srv/mine/a; ! touch /mnt/bound/b");
    host.converges(&bind("ensure: mounted, options: bind"));
    host.ok("touch /mnt/bound/b");
}

#[test]
fn a_file_is_bound_on_a_file_and_again_when_it_is_replaced() {
    let Some(host) = node() else { return };
    let bind = |point: &str| {
        format!(
            "- {{ mount: {point}, ensure: mounted, device: /srv/app.conf, fstype: none, options: bind }}"
        )
    };
    for content in ["one", "two"] {
        let file = format!("- {{ file: /srv/app.conf, content: {content} }}");
        host.converges(&format!("{}\n{file}", bind("/mnt/jail/app.conf")));
        assert_eq!(host.read("/mnt/jail/app.conf"), content);
    }
    host.ok("mkdir /mnt/folder");
    assert_refused(&host, &bind("/mnt/folder"), "needs a file");
}

#[test]
fn no_mount_is_hidden_and_a_hidden_one_is_not_in_sync() {
    let Some(host) = node() else { return };
    let tmpfs = |path: &str, ensure: &str| {
        format!("- {{ mount: {path}, ensure: {ensure}, device: tmpfs, fstype: tmpfs }}\n")
    };
    host.converges(&tmpfs("/mnt/db/log", "mounted"));
    assert_refused(&host, &tmpfs("/mnt/db", "mounted"), "would hide the mount at /mnt/db/log");
    host.ok("mount -t tmpfs tmpfs /mnt/db");
    assert_refused(&host, &tmpfs("/mnt/db/log", "mounted"), "hidden by the mount at /mnt/db");

    host.ok("umount /mnt/db /mnt/db/log");
    let both = |ensure| tmpfs("/mnt/db", ensure) + &tmpfs("/mnt/db/log", ensure);
    host.converges(&both("mounted"));
    assert_eq!(host.ok("grep -o '/mnt/db[/a-z]*' /etc/fstab | xargs"), "/mnt/db /mnt/db/log");
    assert_refused(&host, &tmpfs("/mnt/db", "absent"), "holds the mount at /mnt/db/log");
    host.converges(&both("unmounted"));
}

#[test]
fn options_are_compared_with_the_mount_and_not_only_with_its_line() {
    let Some(host) = node() else { return };
    host.ok(r"mkdir /srv/real; ln -s /srv/real /mnt/link; mount -t tmpfs -o size=1m tmpfs /srv/real
        printf '/swap none swap sw 0 0\ntmpfs  /mnt/link/  tmpfs  size=2m,noatime  # caf\xe9\n' >>/etc/fstab");
    let mount = |rest: &str| format!("- {{ mount: /srv/real, ensure: mounted, {rest} }}");
    let options = || host.ok("findmnt -no OPTIONS /srv/real");
    host.converges(&mount("")).says("remount");
    assert!(options().contains("size=2048k") && options().contains("noatime"), "{}", options());
    host.ok("mount -o remount,ro /srv/real");
    host.converges(&mount(""));
    host.ok("touch /srv/real/a");

    assert_refused(&host, &mount("options: mode=700"), "a remount cannot change");
    host.converges(&mount("options: nosuid")).says("has not changed its `size`");
    assert!(!options().contains("noatime"), "{}", options());
    host.converges(&mount("options: mode=700, remounts: false"));
    assert_eq!(host.ok("stat -c %a /srv/real"), "700");
    assert_eq!(
        host.ok("grep -aB1 /mnt/link /etc/fstab | cat -v; sed -i /swap/d /etc/fstab"),
        "/swap none swap sw 0 0\ntmpfs  /mnt/link/  tmpfs  mode=700  # cafM-i"
    );
}

#[test]
fn a_new_source_that_cannot_be_mounted_leaves_the_old_one_there() {
    let Some(host) = node() else { return };
    host.ok("mkdir /srv/kept; touch /srv/kept/data");
    let mount = |rest: &str| format!("- {{ mount: /mnt/kept, ensure: mounted, {rest} }}");
    host.converges(&mount("device: /srv/kept, fstype: none, options: bind"));
    assert_refused(&host, &mount("device: /srv/typo"), "there is no /srv/typo");
    assert_refused(
        &host,
        &mount("device: LABEL=typo, fstype: ext4, options: ro"),
        "there is no LABEL",
    );
    for _ in 0..2 {
        let broken = mount("device: tmpfs, fstype: tmpfs, options: sise=1m");
        host.apply(&broken, "").exits(4).says("the old line was mounted again");
        host.ok("test -e /mnt/kept/data");
    }
    assert_eq!(line(&host, "/mnt/kept"), "/srv/kept /mnt/kept none bind 0 0");
    host.apply("- { mount: /mnt/later, device: LABEL=typo, fstype: ext4 }", "--noop")
        .says("would stop the next boot");
}

#[test]
fn a_busy_mount_keeps_its_line_and_noop_warns_of_it() {
    let Some(host) = node() else { return };
    host.converges("- { mount: /mnt/in-use, ensure: mounted, device: tmpfs, fstype: tmpfs }");
    host.load(&crate::support::Repo::with("- { mount: /mnt/in-use, ensure: absent }"));
    let while_open = |flags: &str| {
        host.sh(&format!("exec 7>/mnt/in-use/log; {} {flags} 7>&- || exit $?", host.apply_line()))
    };
    while_open("--noop").exits(2).says("cannot be unmounted for as long as process");
    while_open("").exits(4).says("busy");
    assert_eq!(line(&host, "/mnt/in-use"), "tmpfs /mnt/in-use tmpfs defaults 0 0");
    host.apply_loaded("--noop").exits(2).never_says("cannot be unmounted");
    host.apply_loaded("").exits(2);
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
    refusal("- { mount: none, device: /swapfile, fstype: swap }").says("a `.swap` unit");
    refusal("- mount: /a\n  device: >\n    tmpfs\n").says("ends with a line break");
    refusal("- mount: data").says("absolute path");
    refusal("- { mount: /a, options: 'ro, noexec' }").says("without spaces");
    refusal("- { mount: /a, device: --all }").says("a device");
}

#[test]
fn drift_neither_empties_a_tmpfs_nor_makes_a_failed_file_system_writable() {
    let Some(host) = node() else { return };
    let mount = "- { mount: /mnt/grown, ensure: mounted, device: tmpfs, fstype: tmpfs, \
                 options: size=1m, remounts: false }";
    host.converges(mount);
    host.ok("touch /mnt/grown/kept; mount -o remount,size=8m /mnt/grown");
    host.converges(mount).says("remount");
    // This leaves the file system read-only under a writable mount, as an error does.
    host.ok("test -e /mnt/grown/kept; mount -o remount,ro /mnt/grown; mount -o remount,bind,rw /mnt/grown");
    assert_refused(&host, mount, "as the kernel does after an error");
    host.converges("- { mount: /mnt/grown, ensure: absent }").says("its files are lost");
}

#[test]
fn a_mount_goes_where_another_has_been_unmounted() {
    let Some(host) = node() else { return };
    let tmpfs = "device: tmpfs, fstype: tmpfs";
    host.converges(&format!("- {{ mount: /mnt/former, ensure: mounted, {tmpfs} }}"));
    host.converges(&format!(
        "- {{ mount: /mnt/former/inner, ensure: mounted, {tmpfs} }}
- {{ mount: /mnt/former, ensure: unmounted }}"
    ));
}
