//! What people leave in a checkout.

use super::{checkout, commit, node, reaches, refuses};

#[test]
fn absent_refuses_each_kind_of_work_that_exists_nowhere_else() {
    let Some(host) = node() else { return };
    commit(&host, "gone", "1");
    let edit = "echo mine >version";
    for (work, named) in [
        ("echo .env >.git/info/exclude; echo secret >.env", ".env"),
        (&format!("{edit}; git stash -q"), "the commit"),
        (&format!("{edit}; git commit -qam x; git tag x; git reset -q --hard @~"), "the commit"),
        (&format!("git update-index --assume-unchanged version; {edit}"), "(version)"),
        ("git worktree add -q --detach /opt/beside", "the worktree /opt/beside"),
    ] {
        host.ok(&format!(
            "rm -rf /opt/gone; git clone -q /srv/gone /opt/gone; cd /opt/gone; {work}"
        ));
        refuses(&host, "gone", "ensure: absent", named);
    }
    host.converges(&checkout("gone", "ensure: absent, force: true")).says("discard");
    host.ok("test ! -e /opt/gone -a -e /opt/beside/version");
}

#[test]
fn a_move_keeps_work_that_is_not_in_its_way() {
    let Some(host) = node() else { return };
    host.write("/srv/keep/settings", "theirs\n");
    host.ok("cd /srv/keep; git init -q; git add settings");
    commit(&host, "keep", "1");
    host.ok("git clone -q file:///srv/keep /opt/keep; cd /opt/keep
             git checkout -qb mine; git commit -qm mine --allow-empty; git checkout -q main
             echo stashed >version; git stash -q; echo edited >settings; echo new >notes");
    commit(&host, "keep", "2");

    reaches(&host, "keep", "ensure: latest", "2");
    assert_eq!(
        host.ok(
            "cd /opt/keep; cat settings notes; git show stash:version; git log -1 --format=%s mine"
        ),
        "edited\nnew\nstashed\nmine"
    );
}

#[test]
fn an_ignored_file_is_overwritten_only_with_force_and_by_name() {
    let Some(host) = node() else { return };
    commit(&host, "ignored", "1");
    reaches(&host, "ignored", "", "1");
    host.ok("cd /opt/ignored; echo '.env*' >.git/info/exclude; echo mine | tee .env >.env.other
             cd /srv/ignored; echo theirs >.env; git add .env");
    commit(&host, "ignored", "2");

    refuses(&host, "ignored", "ensure: latest", "changes to .env would be overwritten");
    let forced = "ensure: latest, force: true";
    host.apply(&checkout("ignored", forced), "--noop").says("discard .env").never_says("other");
    reaches(&host, "ignored", forced, "2").says("discard .env");
    assert_eq!(host.ok("cd /opt/ignored; cat .env .env.other"), "theirs\nmine");
}

#[test]
fn work_that_a_removal_refuses_to_lose_does_not_go_with_its_users_home() {
    let Some(host) = node() else { return };
    commit(&host, "homely", "1");
    host.ok(
        "useradd -m homely; git clone -q /srv/homely ~homely/src; echo mine >~homely/src/notes",
    );
    let resources = "- { git: /home/homely/src, ensure: absent }
- { user: homely, ensure: absent, managehome: true }";
    host.apply(resources, "").exits(6).says("its home /home/homely is kept");
    assert_eq!(host.read("/home/homely/src/notes"), "mine\n");
}
