//! What holds for all the types that edit an entry of a shared file.

use std::fs;

use super::node;
use crate::support::Repo;

#[test]
fn entries_that_take_turns_share_one_write_for_each_file() {
    let resources = (0..20).map(|n| {
        format!(
            "- {{ host: h{n}, ip: 192.0.2.{n}, target: $ROOT/hosts }}
- {{ file_line: l{n}, path: $ROOT/conf, match: ^k{n}=, line: k{n}=1 }}\n"
        )
    });
    let repo = Repo::with(&resources.collect::<String>());
    fs::write(repo.root().join("hosts"), "# mine\n").unwrap();
    fs::write(repo.root().join("conf"), "k7=0\n").unwrap();
    repo.converges();
    let lines = |name| fs::read_to_string(repo.root().join(name)).unwrap().lines().count();
    assert_eq!([lines("hosts"), lines("conf")], [21, 20]);
    // Each write backs its file up.
    let folders = fs::read_dir(repo.state().join("backups")).unwrap();
    let backups = folders.map(|folder| fs::read_dir(folder.unwrap().path()).unwrap().count());
    assert_eq!(backups.collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn other_resources_see_earlier_edits_and_later_entries_see_theirs() {
    let repo = Repo::with(
        "
        - { file_line: a, path: $ROOT/conf, line: a=1 }
        - { exec: 'grep -qx a=1 $ROOT/conf && printf b=0 1<>$ROOT/conf' }
        - { file_line: b, path: $ROOT/conf, line: b=1, match: ^b= }
        - { file: $ROOT/copy, source: $ROOT/conf }",
    );
    fs::write(repo.root().join("conf"), "c=0\n").unwrap();
    repo.apply("--noop").exits(2).says("+c=0\n    +a=1\n    +b=1");
    repo.apply("").exits(2);
    assert_eq!(fs::read_to_string(repo.root().join("copy")).unwrap(), "b=1\na=1\n");
}

#[test]
fn edits_that_reach_one_file_by_two_paths_are_all_kept() {
    let repo = Repo::with(
        "
        - { file_line: a, path: $ROOT/real/conf, line: a }
        - { file_line: b, path: $ROOT/link/conf, line: b }",
    );
    fs::create_dir(repo.root().join("real")).unwrap();
    std::os::unix::fs::symlink("real", repo.root().join("link")).unwrap();
    fs::write(repo.root().join("real/conf"), "mine\n").unwrap();
    repo.converges();
    assert_eq!(fs::read_to_string(repo.root().join("real/conf")).unwrap(), "mine\na\nb\n");
}

#[test]
fn a_hard_link_that_an_edit_leaves_behind_is_warned_of() {
    let repo = Repo::with("- { file_line: a, path: $ROOT/conf, line: a }");
    fs::write(repo.root().join("conf"), "mine\n").unwrap();
    fs::hard_link(repo.root().join("conf"), repo.root().join("jailed")).unwrap();
    repo.apply("--noop").exits(2).says("other hard links");
    repo.converges().says("other hard links");
    let read = |name| fs::read_to_string(repo.root().join(name)).unwrap();
    assert_eq!([read("conf"), read("jailed")], ["mine\na\n", "mine\n"]);
}

#[test]
fn a_file_that_cannot_be_written_fails_its_own_entries_and_owes_no_refresh() {
    let Some(host) = node() else { return };
    host.ok("mkdir /srv/frozen; touch /srv/frozen/conf /srv/thawed; mount -o bind,ro /srv/frozen /srv/frozen");
    let resources = "
        - { file_line: a, path: /srv/frozen/conf, line: a, notify: 'Exec[touch /srv/refreshed]' }
        - { file_line: b, path: /srv/thawed, line: b }
        - { file_line: same as a, path: /srv/frozen/conf, line: a }
        - { file_line: c, path: /srv/thawed, line: c, require: 'File_line[a]' }
        - { exec: touch /srv/refreshed, refreshonly: true }";
    for flags in ["--noop", ""] {
        host.apply(resources, flags).exits(6).says("2 failed").says("2 skipped");
    }
    assert_eq!(host.read("/srv/thawed"), "b\n");
    host.apply("- { exec: touch /srv/refreshed, refreshonly: true }", "").exits(0);
}

#[test]
fn a_line_that_only_an_earlier_section_has_is_not_passed_over_in_silence() {
    let repo =
        Repo::with(r"- { file_line: b, path: $ROOT/app.ini, line: enabled=1, after: '^\[b\]' }");
    for (content, warns) in [("[a]\nenabled=1\n[b]\n", true), ("[a]\n[b]\nx=1\nenabled=1\n", false)]
    {
        std::fs::write(repo.root().join("app.ini"), content).unwrap();
        assert_eq!(repo.apply("").exits(0).stderr.contains("its line further up"), warns);
    }
}
