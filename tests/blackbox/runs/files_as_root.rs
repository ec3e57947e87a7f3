//! `file`, in the cases that need other users, mounts or file attributes.

use super::node;

const NODE: &str = "files";

#[test]
fn a_full_disk_keeps_the_old_bytes_and_sends_no_refresh() {
    let Some(host) = node(NODE) else { return };
    host.ok("mkdir /srv/f1; mount -t tmpfs -o size=64k none /srv/f1; printf old >/srv/f1/conf
             head -c 100000 /dev/zero >/srv/f1-big");
    let resources = |content: &str| {
        format!(
            "- {{ file: /srv/f1/conf, {content}, notify: 'Exec[e]' }}
- {{ exec: e, command: touch /srv/f1-refreshed, refreshonly: true }}"
        )
    };
    host.apply(&resources("source: /srv/f1-big"), "").exits(4).says("No space left on device");
    assert_eq!(host.ok("ls -A /srv/f1; cat /srv/f1/conf"), "conf\nold");
    host.apply(&resources("content: old"), "").exits(0);
}

#[test]
fn a_users_links_never_lead_root_to_another_file() {
    let Some(host) = node(NODE) else { return };
    host.ok("mkdir -p /srv/f2/private; cd /srv/f2; echo classified >private/f; chmod 640 private/f
             mkdir home; ln -s ../private home/dir; ln -s ../private/f home/soft
             chown -h ada home home/dir home/soft
             ln private/f home/hard; ln private/f home/hard-mode");
    let state = "stat -c '%U %a' /srv/f2/private{,/f}; cat /srv/f2/private/f";
    let before = host.ok(state);
    let resources = "
        - { file: /srv/f2/home/dir/f, content: x, owner: ada }
        - { file: /srv/f2/home/dir, ensure: directory, links: follow, owner: ada }
        - { file: /srv/f2/home/soft, content: x, owner: ada }
        - { file: /srv/f2/home/hard, content: x, owner: ada }
        - { file: /srv/f2/home/hard-mode, mode: '0666' }
        - { file: /srv/f2/copy, source: /srv/f2/home/dir/f }
        - { file: /lib/f2, content: x }";
    host.apply(resources, "--noop").exits(6).never_says("classified");
    let run = host.apply_loaded("--diff").exits(6).never_says("classified");
    run.says("could point it anywhere").says("it has other hard links");
    assert_eq!(host.ok(state), before);
    assert_eq!(host.ok("cd /srv/f2; cat home/soft home/hard /usr/lib/f2; ls"), "xxxhome\nprivate");
    host.sh("grep -r classified /var/lib/cm-test/state").exits(1);
}

#[test]
fn nothing_is_removed_beyond_a_mount_point() {
    let Some(host) = node(NODE) else { return };
    host.ok(
        "mkdir -p /srv/f4/disk; mount -t tmpfs none /srv/f4/disk; touch /srv/f4/{junk,disk/data}",
    );
    host.converges("- { file: /srv/f4, recurse: true, purge: true, force: true }");
    host.apply("- { file: /srv/f4, ensure: absent, force: true }", "").exits(4).says("mount point");
    assert_eq!(host.ok("cd /srv/f4; find . -type f"), "./disk/data");
}

#[test]
fn new_content_keeps_the_owner_mode_acl_and_attributes() {
    let Some(host) = node(NODE) else { return };
    host.ok("cd /srv; echo old >f5; chown ada:adm f5; chmod 640 f5
             setfacl -m u:nobody:r f5; setfattr -n user.origin -v here f5");
    let state = "cd /srv; getfacl f5; getfattr -d f5";
    let before = host.ok(state);
    assert!(before.contains("user:nobody:r") && before.contains("user.origin"), "{before}");
    host.converges("- { file: /srv/f5, content: new }");
    assert_eq!((host.ok(state), host.read("/srv/f5")), (before, "new".into()));
}

#[test]
fn where_selinux_is_on_restorecon_is_asked_to_label_what_is_new() {
    let Some(host) = node(NODE) else { return };
    // No lab node can have SELinux, so this test shows only when `restorecon` is called.
    host.write("/usr/local/sbin/restorecon", "#!/bin/sh\necho \"$@\" >>/srv/f5-labelled\n");
    host.ok("echo old >/srv/f5-old");
    host.load(&crate::support::Repo::with("- { file: [/srv/f5-old, /srv/f5-new], content: x }"));
    let pretend =
        "mount -t tmpfs none /sys/fs; mkdir /sys/fs/selinux; touch /sys/fs/selinux/enforce";
    host.sh(&format!("unshare -m sh -ec '{pretend}; {}'", host.apply_line())).exits(2);
    assert_eq!(host.read("/srv/f5-labelled"), "/srv/f5-new\n");
}

#[test]
fn a_bind_mount_is_written_in_place_and_an_immutable_file_is_named() {
    let Some(host) = node(NODE) else { return };
    host.ok("cd /srv; echo old | tee f8-real f8-bound f8-fixed; mount --bind f8-real f8-bound");
    host.converges("- { file: /srv/f8-bound, content: new }").says("not atomic");
    assert_eq!(host.read("/srv/f8-real"), "new");
    host.ok("chattr +i /srv/f8-fixed");
    let run = host.apply("- { file: /srv/f8-fixed, content: new }", "");
    let left = host.ok("cd /srv; lsattr f8-fixed | cut -c5; chattr -i f8-fixed; cat f8-fixed");
    run.exits(4).says("immutable attribute");
    assert_eq!(left, "i\nold");
}

#[test]
fn setuid_outlasts_a_new_owner_only_where_it_is_declared() {
    let Some(host) = node(NODE) else { return };
    host.ok("cd /srv; touch f9-a f9-b f9-c; chmod 4755 f9-?");
    host.converges(
        "- { file: /srv/f9-a, owner: ada, mode: '4755' }
- { file: /srv/f9-b, owner: ada, mode: '4755', content: new }
- { file: /srv/f9-c, owner: ada, content: new }",
    )
    .says("owner root -> ada");
    assert_eq!(host.ok("stat -c '%U %a' /srv/f9-?"), "ada 4755\nada 4755\nada 755");
}

#[test]
fn what_needs_a_user_that_is_yet_to_be_made_would_change() {
    let Some(host) = node(NODE) else { return };
    host.converges(
        "- { exec: useradd --create-home r3, unless: id r3 }
- { file: /home/r3/conf, content: x, owner: r3, group: r3 }
- { exec: touch made, user: r3, cwd: /home/r3, unless: test -e made }",
    );
    assert_eq!(host.ok("stat -c %U:%G /home/r3/{conf,made}"), "r3:r3\nr3:r3");
}

#[test]
fn a_change_whose_refresh_cannot_be_recorded_is_not_made() {
    let Some(host) = node(NODE) else { return };
    let state = crate::support::lab::STATE;
    host.ok(&format!(
        "mkdir -p {state}; mount -t tmpfs -o size=16k,mode=700 none {state}
         cat /dev/zero >{state}/filler || :"
    ));
    let run = host.apply(
        "- { file: /srv/r7-conf, content: x, notify: 'Exec[true]' }
- { exec: 'true', refreshonly: true }
- { file: /srv/r7-other, content: x }",
        "",
    );
    host.ok(&format!("umount {state}"));
    run.exits(6).says("the refresh it owes cannot be recorded");
    assert_eq!(host.ok("ls /srv/r7-*"), "/srv/r7-other");
}

#[test]
fn a_command_runs_with_its_users_groups_and_home() {
    let Some(host) = node(NODE) else { return };
    host.converges(
        r#"
        - exec: echo $(id -un) $(id -gn) $(id -Gn | xargs -n1 | sort) $HOME >x5
          user: ada
          group: users
          cwd: /home/ada
          unless: test -e x5 && test $(id -un) = ada"#,
    );
    assert_eq!(host.read("/home/ada/x5"), "ada users ada adm users /home/ada\n");
}

#[test]
fn a_run_without_changes_flushes_starts_and_connects_to_nothing() {
    let Some(host) = node(NODE) else { return };
    host.converges(
        "- { file: /srv/quiet, ensure: directory }
- { file: /srv/quiet/conf, content: x, mode: '0600', notify: 'Exec[true]' }
- { exec: 'true', refreshonly: true }
- { exec: 'false', creates: /srv/quiet }
- { unit: quiet.service, content: \"[Service]\\nExecStart=/bin/true\\n\" }",
    );
    let calls = host.ok(&format!(
        "echo {{}} >/tmp/facts.json
         strace -fo /tmp/calls -e trace=/sync,/rename,/unlink,execve,connect {} --facts /tmp/facts.json
         grep -o '^[0-9 ]*[a-z0-9]*(' /tmp/calls | tr -dc 'a-z\\n'",
        host.apply_line()
    ));
    assert_eq!(calls, "execve");
}
