//! Which commit a `source` and a `revision` lead to.

use super::{checkout, commit, node, reaches, refuses};

#[test]
fn each_spelling_of_a_revision_is_reached_and_then_quiet() {
    let Some(host) = node() else { return };
    let first = commit(&host, "names", "1");
    commit(&host, "names", "2");
    host.ok("git -C /srv/names tag -am two v2");
    commit(&host, "names", "3");
    let described = host.ok("git -C /srv/names describe");
    commit(&host, "names", "4");
    host.ok("cd /srv/names; git update-ref refs/pull/7/head HEAD; git reset -q --hard HEAD~");

    for (revision, version) in [
        ("origin/main", "3"),
        ("refs/tags/v2", "2"),
        ("refs/pull/7/head", "4"),
        (&first[..7].to_uppercase(), "1"),
        ("v2^{commit}", "2"),
        (&described, "3"),
        ("main~2", "1"),
    ] {
        reaches(&host, "names", &format!("revision: '{revision}'"), version);
    }
    refuses(&host, "names", "revision: main~9", "has no branch, tag or single commit");
    host.apply(&checkout("names", "revision: 'main^!'"), "").exits(1).says("its `revision` must");
}

#[test]
fn another_source_gives_its_own_commit_for_the_same_tag() {
    let Some(host) = node() else { return };
    commit(&host, "original", "original");
    host.ok("git clone -q /srv/original /srv/fork; git -C /srv/original tag v1");
    commit(&host, "fork", "patched");
    reaches(&host, "original", "revision: v1", "original");
    host.write("/opt/original/notes", "mine");

    let fork = "- { git: /opt/original, source: /srv/fork, revision: v1 }";
    for _ in 0..2 {
        host.apply(fork, "").exits(4).says("no branch or tag `v1`");
    }
    host.ok("git -C /srv/fork tag v1");
    host.converges(fork);
    assert_eq!(host.ok("cd /opt/original; cat version notes"), "patched\nmine");
}

#[test]
fn a_branch_may_become_a_folder_of_branches() {
    let Some(host) = node() else { return };
    commit(&host, "folder", "1");
    host.ok("git -C /srv/folder branch fix; git clone -qb fix file:///srv/folder /opt/folder");
    let second = commit(&host, "folder", "2");
    commit(&host, "folder", "3");
    host.ok("git -C /srv/folder branch -m fix fix/login");

    reaches(&host, "folder", &format!("revision: '{second}'"), "2");
    reaches(&host, "folder", "revision: fix/login", "1");
}

#[test]
fn noop_foresees_a_wrong_revision_after_other_changes() {
    let Some(host) = node() else { return };
    commit(&host, "typo", "1");
    let resources =
        format!("- {{ file: /opt/before, content: x }}\n{}", checkout("typo", "revision: mian"));
    host.apply(&resources, "--noop").exits(6).says("no branch or tag `mian`");
}

#[test]
fn a_local_branch_with_work_is_not_deleted_to_make_room() {
    let Some(host) = node() else { return };
    commit(&host, "room", "1");
    host.ok("git clone -q file:///srv/room /opt/room; git -C /srv/room branch fix
        git -C /opt/room worktree add -qb fix/mine /opt/room-mine
        git -C /opt/room-mine commit -q --allow-empty -m mine");
    refuses(&host, "room", "revision: fix, force: true", "is checked out in the worktree");
    host.ok("git -C /opt/room worktree remove /opt/room-mine");
    refuses(&host, "room", "revision: fix", "has commits of its own");
    reaches(&host, "room", "revision: fix, force: true", "1").says("delete refs/heads/fix/mine");
}

#[test]
fn noop_foresees_that_a_checkout_is_handed_over() {
    let Some(host) = node() else { return };
    commit(&host, "given", "1");
    host.ok("git clone -q file:///srv/given /opt/given");
    let hand_over = "- { file: /opt/given, ensure: directory, owner: dev, recurse: true }";
    host.converges(&format!("{hand_over}\n{}", checkout("given", "owner: dev")));
}
