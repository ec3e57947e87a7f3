//! Paths that cannot be changed in the usual way: noop and the run say the same, and nothing is
//! left half done.

use super::{Root, node};
use crate::support::{Host, Repo};

/// Asserts that noop and the run both fail, with `why`.
#[track_caller]
fn refuses(host: &Host, resources: &str, why: &str) {
    for flags in ["--noop", ""] {
        let output = host.apply(resources, flags).exits(4);
        assert!(output.stderr.to_lowercase().contains(why), "{flags}:\n{output}");
    }
}

#[test]
fn noop_foresees_a_read_only_file_system_and_an_immutable_file() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir /srv/rom; mount -t tmpfs -o ro,mode=755 none /srv/rom
             echo old >/srv/frozen; chattr +i /srv/frozen");
    refuses(&host, "- { file: /srv/rom/new, content: text }", "read-only");
    refuses(&host, "- { file: /srv/frozen, mode: '0600' }", "immutable");
    refuses(&host, "- { file_line: more, path: /srv/frozen, line: more }", "immutable");
    host.ok("umount /srv/rom; chattr -i /srv/frozen");
}

#[test]
fn a_tree_with_a_bind_mount_in_it_loses_nothing_on_any_kernel() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir -p /srv/old/{a,shared} /srv/precious; touch /srv/old/a/file /srv/precious/file
             mount --bind /srv/precious /srv/old/shared");
    let resources = "- { file: /srv/old, ensure: absent, force: true }";
    refuses(&host, resources, "/srv/old/shared: it is a mount point");
    let without_statx = "strace -f -o /dev/null -e trace=statx -e inject=statx:error=ENOSYS";
    host.sh(&format!("{without_statx} {}", host.apply_line())).exits(4);
    host.ok("test -e /srv/old/a/file; test -e /srv/precious/file; umount /srv/old/shared");

    let removed = host.converges(resources);
    assert!(removed.stdout.contains("deletes the 3 entries in it"), "{removed}");
}

#[test]
fn a_setting_of_the_kernel_is_written_in_place() {
    let Some(host) = node("files") else { return };
    let ports = "/proc/sys/net/ipv4/ip_local_port_range";
    host.converges(&format!("- {{ file: {ports}, content: 20000 50000 }}"));
    assert_eq!(host.read(ports), "20000\t50000\n");

    let ttl = "- { file: /proc/sys/net/ipv4/ip_default_ttl, content: '0x41' }";
    let respelt = host.apply(ttl, "").exits(4);
    assert!(respelt.stderr.contains("shows another") && respelt.stderr.contains("65"), "{respelt}");
    refuses(&host, "- { file: /proc/sys/net/nothing, content: '1' }", "has no setting");
    refuses(&host, "- { file: /proc/sys/vm/swappiness, content: '199' }", "read-only");
}

#[test]
fn noop_names_every_file_that_a_purge_would_remove() {
    let repo = Repo::with("- { file: $ROOT/d, ensure: directory, recurse: true, purge: true }");
    repo.sh("mkdir d; touch d/file-{10..49}");
    let noop = repo.apply("--noop").exits(2);
    for number in 10..50 {
        assert!(noop.stdout.contains(&format!("file-{number}: remove")), "{noop}");
    }
}

#[test]
fn noop_foresees_a_download_that_fails() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let repo = Repo::with(&format!("- {{ file: $ROOT/tool, source: 'http://{closed}/tool' }}"));
    let noop = repo.apply("--noop").exits(4);
    assert!(noop.stderr.contains("cannot download"), "{noop}");
}

#[test]
fn noop_foresees_a_command_that_cannot_start() {
    for resources in [
        "- { exec: build, command: 'true', cwd: $ROOT/nowhere }",
        "- { exec: build, command: [$ROOT/nowhere] }",
    ] {
        let noop = Repo::with(resources).apply("--noop").exits(4);
        assert!(noop.stderr.contains("/nowhere"), "{noop}");
    }
}

#[test]
fn noop_does_not_fail_a_guard_whose_program_the_run_would_write() {
    let repo = Repo::with(
        "
         - { file: $ROOT/app, ensure: directory }
         - { file: $ROOT/is-built, content: \"#!/bin/sh\\ntest -e built\\n\", mode: '0755' }
         - { exec: touch built, cwd: $ROOT/app, unless: $ROOT/is-built }",
    );
    repo.converges();
    assert!(repo.has("app/built"));
}

#[test]
fn a_mode_that_the_file_system_ignores_fails_and_refreshes_nothing() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir /srv/fat; install -m 755 /dev/null /srv/fat/entry");
    host.load(&Repo::with(
        "- { file: /srv/fat/entry, mode: '0640', notify: 'Exec[reader]' }
- { file: /srv/fat/plain, content: text }
- { exec: reader, command: touch /srv/fat/refreshed, refreshonly: true }",
    ));
    // A node cannot mount FAT, so strace makes chmod succeed and do nothing, as it does on FAT.
    let like_fat = "strace -f -o /dev/null -e trace=fchmod -e inject=fchmod:retval=0";
    host.sh(&format!("{like_fat} {}", host.apply_line())).exits(6).says("still has the mode 0755");
    host.ok("chmod 640 /srv/fat/entry");
    host.sh(&host.apply_line()).exits(0);
    assert_eq!(host.ok("ls /srv/fat | xargs"), "entry plain");
}

#[test]
fn a_mode_for_a_link_is_not_ignored_in_silence() {
    let repo = Repo::with(
        "
         - { file: $ROOT/real, content: x }
         - { file: $ROOT/link, ensure: link, target: real, mode: '0644' }
         - { exec: ln -s real by-hand, cwd: $ROOT, creates: $ROOT/by-hand }
         - { file: $ROOT/by-hand, mode: '0640' }",
    );
    let run = repo.apply("").says("by-hand]: it is a link, which has no `mode`");
    run.never_says("link]: it is a link");
}

#[test]
fn a_pipe_that_keeps_its_owner_is_named() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir /srv/piped; mkfifo /srv/piped/pipe");
    host.converges("- { file: /srv/piped, ensure: directory, recurse: true, owner: daemon }")
        .says("/srv/piped/pipe keeps its owner");
}

#[test]
fn a_hard_link_that_keeps_the_old_content_is_warned_of() {
    let repo = Repo::with("- { file: $ROOT/one, content: new }");
    std::fs::write(repo.root().join("one"), "old").unwrap();
    std::fs::hard_link(repo.root().join("one"), repo.root().join("two")).unwrap();
    repo.converges().says("has other hard links, which keep the old content");
    repo.apply("").never_says("hard links");
}
