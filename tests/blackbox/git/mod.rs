//! `git`, with the real program.

mod local_work;
mod revisions;
mod submodules;

use crate::support::lab::{self, Shared};
use crate::support::{Host, Output, Repo};

fn node() -> Option<Shared> {
    lab::shared("git", |host| {
        host.install("git");
        host.compared = |host| host.ok("find /home /opt /root /srv -printf '%p %i %C@\\n'");
        host.ok("useradd -m dev");
        host.write(
            "/etc/gitconfig",
            "[user]\nname = test\nemail = test@localhost\n[init]\ndefaultBranch = main\n\
             [protocol \"file\"]\nallow = always\n[advice]\ndetachedHead = false\n",
        );
    })
}

/// Commits `version` to the repository `/srv/NAME`, which is made if need be. Gives the id.
fn commit(host: &Host, name: &str, version: &str) -> String {
    host.ok(&format!(
        "git init -q /srv/{name}; cd /srv/{name}; echo {version} >version
         git add version; git commit -qm {version}; git rev-parse HEAD"
    ))
}

fn checkout(name: &str, more: &str) -> String {
    format!("- {{ git: /opt/{name}, source: 'file:///srv/{name}', {more} }}")
}

#[track_caller]
fn reaches(host: &Host, name: &str, more: &str, version: &str) -> Output {
    let run = host.converges(&checkout(name, more));
    assert_eq!(host.ok(&format!("cat /opt/{name}/version")), version, "{more}");
    run
}

/// Asserts that noop and a run both fail for this reason.
#[track_caller]
fn refuses(host: &Host, name: &str, more: &str, why: &str) {
    for flags in ["--noop", ""] {
        host.apply(&checkout(name, more), flags).exits(4).says(why);
    }
}

#[test]
fn a_checkout_follows_its_revision() {
    let Some(host) = node() else { return };
    let first = commit(&host, "app", "1");
    commit(&host, "app", "2");
    host.ok("cd /srv/app; git tag -am two v2; git branch stable");
    commit(&host, "app", "3");

    reaches(&host, "app", "", "3").says("+ Git[/opt/app]  clone");
    commit(&host, "app", "4");
    host.apply(&checkout("app", "revision: main"), "").exits(0);
    reaches(&host, "app", "ensure: latest", "4").says("revision main@");
    reaches(&host, "app", "revision: v2", "2");
    host.apply(&checkout("app", "revision: v2, ensure: latest"), "").exits(0);
    reaches(&host, "app", &format!("revision: '{}'", &first[..12]), "1");
    reaches(&host, "app", "revision: stable", "2");
    host.ok("git -C /srv/app branch -f stable main~3");
    reaches(&host, "app", "revision: stable, ensure: latest", "1");

    host.apply(&checkout("app", "revision: typo"), "").exits(4).says("no branch or tag `typo`");
    host.ok("mv /srv/app /srv/moved");
    host.apply(&checkout("app", "revision: stable"), "").exits(0);
    host.converges("- { git: /opt/app, source: /srv/moved }")
        .says("source file:///srv/app -> /srv/moved");
    host.converges("- { git: /opt/app, ensure: absent }");
    host.ok("test ! -e /opt/app");
}

#[test]
fn work_in_a_checkout_is_lost_only_with_force() {
    let Some(host) = node() else { return };
    commit(&host, "work", "1");
    host.write("/opt/work/notes", "mine");
    let refuses = |more, why| refuses(&host, "work", more, why);

    refuses("", "something other than a checkout");
    reaches(&host, "work", "force: true", "1");
    commit(&host, "work", "2");

    host.write("/opt/work/version", "edited");
    refuses("ensure: latest", "would be overwritten");
    refuses("ensure: absent", "exist nowhere else");
    host.ok("git -C /opt/work commit -qam mine");
    refuses("ensure: latest", "commits of its own");
    refuses("ensure: absent", "exist nowhere else");
    assert_eq!(host.read("/opt/work/version"), "edited");
    reaches(&host, "work", "ensure: latest, force: true", "2");
}

#[test]
fn git_runs_as_the_owner_with_submodules_and_a_depth() {
    let Some(host) = node() else { return };
    commit(&host, "part", "inner");
    commit(&host, "whole", "1");
    host.ok("git -C /srv/whole submodule -q add file:///srv/part part");
    let second = commit(&host, "whole", "2");
    commit(&host, "whole", "3");
    host.ok("chown -R dev /srv/whole /srv/part");

    reaches(&host, "whole", "owner: dev, depth: 1", "3");
    assert_eq!(host.ok("cat /opt/whole/part/version; wc -l </opt/whole/.git/shallow"), "inner\n1");
    // Without an `owner`, root still does not run what the owner may have configured.
    reaches(&host, "whole", &format!("revision: '{second}', depth: 1"), "2");
    assert_eq!(host.ok("find /opt/whole ! -user dev -o ! -group dev"), "");

    host.ok("runuser -u dev -- git -C /opt/whole submodule -q deinit part");
    reaches(&host, "whole", "user: dev", "2").says("update submodules");
    host.apply(&checkout("whole", "owner: root"), "").exits(4).says("belongs to dev");
}

#[test]
fn a_clone_that_fails_is_taken_up_again() {
    let Some(host) = node() else { return };
    host.apply(&checkout("late", ""), "").exits(4).says("git ls-remote");
    host.ok("test ! -e /opt/late");

    let id = commit(&host, "late", "1");
    host.apply(&checkout("late", &format!("revision: '{}'", "a".repeat(40))), "").exits(4);
    reaches(&host, "late", &format!("revision: '{id}'"), "1");
}

#[test]
fn a_move_that_fails_half_way_is_finished_by_the_next_run() {
    let Some(host) = node() else { return };
    commit(&host, "half", "1");
    reaches(&host, "half", "revision: main", "1");
    host.ok("cd /srv/half; echo '* filter=picky' >.gitattributes; echo new >a; git add -A");
    commit(&host, "half", "2");
    host.ok("git -C /srv/half tag v2; cd /opt/half; echo mine >notes
             git config filter.picky.smudge 'test %f = version && exit 1; cat'
             git config filter.picky.clean cat; git config filter.picky.required true");
    for _ in 0..2 {
        host.apply(&checkout("half", "revision: v2"), "").exits(4).says("git checkout");
    }

    host.ok("cd /opt/half; git config --remove-section filter.picky; touch .git/index.lock");
    reaches(&host, "half", "revision: v2", "2").says("left by a git that was killed");
    assert_eq!(host.ok("cd /opt/half; cat a; git status --porcelain"), "new\n?? notes");
}

#[test]
fn git_gets_the_agents_proxy() {
    let Some(host) = node() else { return };
    host.load(&Repo::with("- { git: /opt/proxied, source: 'http://127.0.0.1:1/app.git' }"));
    let run = host.sh(&format!("http_proxy=http://127.0.0.1:2 {}", host.apply_line()));
    run.exits(4).says("127.0.0.1 port 2");
}
