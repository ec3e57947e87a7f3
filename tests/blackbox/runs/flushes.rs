//! Files are flushed to disk together. A power cut cannot be staged here, so these tests check the
//! order of the system calls, which decides what a power cut would leave.

use super::{Root, node};
use crate::support::Repo;

const FILES: usize = 30;

fn directory(file: usize) -> &'static str {
    ["/srv/flushed/one", "/srv/flushed/two"][file % 2]
}

#[test]
fn content_is_on_disk_before_its_name_and_its_name_before_the_next_command() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir -p /srv/flushed/one /srv/flushed/two; echo old >/srv/flushed/one/0");
    let file = |number| format!("- {{ file: {}/{number}, content: new }}\n", directory(number));
    let files: String = (0..FILES).map(file).collect();
    host.load(&Repo::with(&format!("{files}- {{ exec: reader, command: [/bin/true] }}")));
    let strace = "strace -f -y -z -o /tmp/flushes -e trace=fsync,renameat,renameat2,execve";
    host.sh(&format!("{strace} {}", host.apply_line())).exits(2);

    // With `-z`, strace prints each call in one piece, when it has returned.
    let trace = host.read("/tmp/flushes");
    let lines: Vec<&str> = trace.lines().collect();
    let all = |call: &str, text: &str| -> Vec<usize> {
        let is_wanted = |at: &usize| lines[*at].contains(call) && lines[*at].contains(text);
        (0..lines.len()).filter(is_wanted).collect()
    };
    let command = all("execve(", "/bin/true")[0];
    for number in 0..FILES {
        let directory = directory(number);
        let flushed = all("fsync(", &format!("<{directory}/.{number}.cm-0~>"));
        let renamed = all("renameat", &format!("<{directory}>, \"{number}\""));
        let named = all("fsync(", &format!("<{directory}>"));
        assert_eq!((flushed.len(), renamed.len(), named.len()), (1, 1, 1), "{number}:\n{trace}");
        assert!([flushed[0], renamed[0], named[0], command].is_sorted(), "{number}:\n{trace}");
    }
}

#[test]
fn a_file_that_fails_among_others_fails_alone_and_refreshes_nothing() {
    let Some(host) = node("files") else { return };
    host.ok("mkdir /srv/batch; cd /srv/batch; echo old >locked; chattr +i locked");
    let resources = "
        - { file: /srv/batch/before, content: new }
        - { file: /srv/batch/locked, content: \"new\\n\", notify: 'Exec[reader]' }
        - { file: /srv/batch/after, content: new }
        - { exec: reader, command: touch /srv/batch/refreshed, refreshonly: true }";
    let failed = host.apply(resources, "").exits(6);
    assert!(failed.stderr.contains("error: File[/srv/batch/locked]"), "{failed}");
    assert_eq!(
        host.ok("cd /srv/batch; ls -A | xargs; cat before after"),
        "after before locked\nnewnew"
    );

    host.apply(&resources.replace("\"new", "\"old"), "").exits(0);
    host.ok("chattr -i /srv/batch/locked");
}

#[test]
fn each_file_of_a_batch_is_pruned_with_its_own_resource() {
    let file = |name: &str| format!("- {{ file: $ROOT/{name}, content: text }}\n");
    let repo = Repo::with(&["a", "b", "c"].map(file).concat());
    repo.converges();
    repo.resources(&["a", "c"].map(file).concat()).apply("--prune").exits(2);
    assert_eq!(repo.listing(), "a c");
}

#[test]
fn a_copy_gets_what_the_resource_before_it_has_just_written() {
    let repo = Repo::with(
        "- { file: $ROOT/original, content: new }\n- { file: $ROOT/copy, source: $ROOT/original }",
    );
    repo.put("original", "old");
    repo.put("copy", "older");
    repo.converges();
    assert_eq!(repo.read("copy"), "new");
}
