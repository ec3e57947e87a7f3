//! Submodules, and the work in them.

use super::{checkout, commit, node, reaches, refuses};
use crate::support::Host;

/// Makes the repository `/srv/NAME`, with `/srv/NAME-part` as its submodule `part`.
fn with_part(host: &Host, name: &str) {
    commit(host, &format!("{name}-part"), "inner");
    host.ok(&format!(
        "git init -q /srv/{name}; git -C /srv/{name} submodule -q add ../{name}-part part"
    ));
    commit(host, name, "1");
}

#[test]
fn work_in_a_submodule_is_lost_only_with_force() {
    let Some(host) = node() else { return };
    with_part(&host, "outer");
    reaches(&host, "outer", "", "1");

    host.ok("cd /opt/outer/part; echo hotfix >version; git commit -qam hotfix");
    refuses(&host, "outer", "", "the submodule part: it has commits of its own");
    refuses(&host, "outer", "ensure: absent", "the commit");
    assert_eq!(host.ok("cat /opt/outer/part/version"), "hotfix");
    reaches(&host, "outer", "force: true", "1").says("discard the commit");

    host.ok("cd /opt/outer; git submodule -q deinit part; echo mine >part/version");
    refuses(&host, "outer", "", "the submodule part: its directory holds other files");
    reaches(&host, "outer", "force: true", "1").says("discard the files in part");
    assert_eq!(host.ok("cat /opt/outer/part/version"), "inner");
}

#[test]
fn a_submodule_that_git_leaves_empty_is_in_sync() {
    let Some(host) = node() else { return };
    with_part(&host, "optional");
    host.ok("cd /srv/optional; git config -f .gitmodules submodule.part.update none; git add -A");
    commit(&host, "optional", "2");
    reaches(&host, "optional", "", "2");
    assert_eq!(host.ok("ls -A /opt/optional/part"), "");
}

#[test]
fn a_submodule_that_cannot_be_fetched_fails_every_run() {
    let Some(host) = node() else { return };
    with_part(&host, "late-part");
    host.ok("mv /srv/late-part-part /srv/away");
    for _ in 0..2 {
        host.apply(&checkout("late-part", ""), "").exits(4).says("the submodule part");
    }
    host.ok("mv /srv/away /srv/late-part-part");
    reaches(&host, "late-part", "", "1");
    assert_eq!(host.ok("cat /opt/late-part/part/version"), "inner");
}

#[test]
fn an_edit_in_a_submodule_stops_the_move_before_it_begins() {
    let Some(host) = node() else { return };
    with_part(&host, "dirty");
    reaches(&host, "dirty", "", "1");
    commit(&host, "dirty-part", "newer");
    host.ok("cd /srv/dirty; git -C part pull -q; git add part; echo mine >/opt/dirty/part/version");
    commit(&host, "dirty", "2");

    refuses(&host, "dirty", "ensure: latest", "the submodule part: its own changes to version");
    assert_eq!(host.ok("cd /opt/dirty; cat version part/version"), "1\nmine");
    reaches(&host, "dirty", "ensure: latest, force: true", "2").says("discard version");
}

#[test]
fn a_submodule_may_become_a_plain_directory() {
    let Some(host) = node() else { return };
    with_part(&host, "plain");
    reaches(&host, "plain", "", "1");
    host.ok("cd /srv/plain; git rm -q part; mkdir part; echo plain >part/version; git add part
             echo mine >/opt/plain/part/notes");
    commit(&host, "plain", "2");

    refuses(&host, "plain", "ensure: latest", "exist nowhere else (notes)");
    host.ok("mv /opt/plain/part/notes /opt/plain");
    host.apply(&checkout("plain", "ensure: latest"), "--noop").says("remove part");
    reaches(&host, "plain", "ensure: latest", "2").says("remove part");
    assert_eq!(
        host.ok("cd /opt/plain; ls -A part; cat part/version notes"),
        "version\nplain\nmine"
    );
}
