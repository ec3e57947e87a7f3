//! Modules in git repositories of their own.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use super::{clone_of, cm, compile, compiled, content, module, read, site, tagged, write_module};
use crate::environments::Origin;
use crate::support::{Connection, Repo, Run};

#[test]
fn a_tag_a_branch_and_a_commit_are_each_locked_to_a_commit() {
    let (web, site) = (tagged(), site());
    let run = |arguments: &str| cm(&site, None, arguments).run();
    let add = |flags: &str| run(&format!("module add web --git {} {flags}", web.url()));
    let first = web.git("rev-parse v1");
    add("--tag v1").succeeds().says(&format!("+ web 1.0.0 (v1, {})", &first[..12]));
    assert!(read(&site, "modules.lock").contains(&first));
    run("module outdated").succeeds().says("web   v1      v1       v2");
    add("--tag v3").exits(2).says("does not have the tag v3");
    add("--tag=--upload-pack=x").exits(2).says("cannot be the name of a branch or a tag");
    add(&format!("--commit {first}")).succeeds();
    assert_eq!(compiled(&site), "web 1.0.0");
    add("").succeeds();
    assert_eq!(compiled(&site), "web 2.0.0");

    add("--branch main").succeeds();
    write_module(&web.0, "web", "2.1.0", "");
    let newest = web.commit();
    let clone = clone_of(&site);
    cm(&clone, None, "module install").run().succeeds();
    assert_eq!(compiled(&clone), "web 2.0.0");
    assert_eq!(run("module outdated --json").json()[0]["allowed"], newest[..12]);
    run("module update").succeeds();
    assert_eq!(compiled(&site), "web 2.1.0");

    drop(web);
    fs::remove_dir_all(site.path().join(".cm")).unwrap();
    run("module install").succeeds();
    run("module update").exits(2).says("cannot fetch");
    assert_eq!(compiled(&site), "web 2.1.0");
}

#[test]
fn a_moved_tag_changes_nothing_until_it_is_accepted_by_name() {
    let (web, site) = (tagged(), site());
    cm(&site, None, &format!("module add web --git {} --tag v1", web.url())).run().succeeds();
    web.git("tag --force v1 main");
    let clone = clone_of(&site);
    let run = |arguments: &str| cm(&clone, None, arguments).run();
    run("module install").succeeds();
    run("module outdated").succeeds().says("the tag has been moved");
    run("module update").exits(2).says("the tag v1 of").says("has been moved");
    assert_eq!(compiled(&clone), "web 1.0.0");

    // Only the commit is edited in this lock.
    let forged = clone_of(&site);
    let [old, new] = ["main~1", "main"].map(|name| web.git(&format!("rev-parse {name}")));
    forged.write("modules.lock", read(&site, "modules.lock").replace(&old, &new));
    cm(&forged, None, "module install").run().exits(2).says("does not have the checksum");

    run("module update web").succeeds();
    assert_eq!(compiled(&clone), "web 2.0.0");
}

#[test]
fn a_module_may_be_a_directory_or_a_submodule_of_a_repository_and_reads_nothing_outside() {
    let (web, site) = (tagged(), site());
    let all = Origin::of(Repo::empty());
    all.git(&format!("submodule --quiet add {} modules/web", web.url()));
    all.git("-C modules/web checkout --quiet v1");
    all.0.write("modules/nosy/module.yaml", "name: nosy");
    symlink("../web/module.yaml", all.0.path().join("modules/nosy/link")).unwrap();
    all.commit();
    let add =
        |flags: &str| cm(&site, None, &format!("module add {flags} --git {}", all.url())).run();
    add("web").exits(2).says("has no module at its top");
    add("web --path ../x").exits(2).says("a directory of that repository");
    add("other --path modules/web").exits(2).says("must have the name `other`");
    add("nosy --path modules/nosy").exits(2).says("link is a link to nothing in the module");
    add("web --path modules/web").succeeds();
    assert_eq!(compiled(&site), "web 1.0.0");

    let nosy = module("web", "1.0.0", "");
    nosy.write(
        "hiera.yaml",
        "version: 5\nhierarchy: [{name: all, datadir: ../../hieradata, path: common.yaml}]",
    );
    let nosy = Origin::of(nosy);
    cm(&site, None, &format!("module add web --git {}", nosy.url())).run().succeeds();
    compile(&site).exits(2).says("outside");
}

#[test]
fn a_password_in_a_url_is_in_no_message() {
    let site = site();
    let (web, unused) = (tagged(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = unused.local_addr().unwrap();
    // Git's own `insteadOf` takes this URL to `web`.
    let url = &format!("https://deploy:hunter2@{address}/web");
    let run = |arguments: &str| {
        let mut command = cm(&site, None, arguments);
        command.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_VALUE_0", url);
        command.env("GIT_CONFIG_KEY_0", format!("url.{}.insteadOf", web.url()));
        command.run().never_says("hunter2")
    };
    run(&format!("module add web --git {url} --tag v9"))
        .exits(2)
        .says(&format!("https://{address}/web"));
    run(&format!("module add web --git {url} --tag v1")).succeeds();
    assert!(!read(&site, "modules.lock").contains("hunter2"));
    site.write("modules.yaml", format!("modules:\n  web: {{git: '{url}', tga: v1}}"));
    run("validate").exits(2).says("modules.yaml:2");
}

#[test]
fn an_upgrade_is_tried_on_staging_and_a_canary_and_promoted_by_a_merge() {
    let (web, control) = (tagged(), Origin::of(site()));
    let pin = |branch: &str, tag: &str| {
        let add = format!("module add web --git {} --tag {tag}", web.url());
        control.on(branch, |repo| drop(cm(repo, None, &add).run().succeeds()));
    };
    pin("main", "v1");
    pin("staging", "v2");
    assert!(!control.git("ls-files").contains(".cm"));
    let server = control.serve("");
    let nodes = ["web1", "web2"].map(|name| server.agent(name));
    let served = || {
        nodes.each_ref().map(|node| {
            content(
                &Connection::of(node, &server).ask("POST /v1/catalog", r#"{"facts": {}}"#).json(),
            )
        })
    };
    assert_eq!(served(), ["web 1.0.0"; 2]);
    for (old, new) in [("env:production", "env:staging"), ("git:main", "git:staging")] {
        let mut plan =
            cm(&control.0, Some(&server), &format!("plan --against {old} --revision {new}"));
        plan.run().succeeds().says("2 nodes").says(r#""web 1.0.0" -> "web 2.0.0""#);
    }
    server.cm("nodes set web1 --environment staging").run().succeeds();
    assert_eq!(served(), ["web 2.0.0", "web 1.0.0"]);
    control.git("merge --quiet staging");
    server.deploy();
    assert_eq!(served(), ["web 2.0.0"; 2]);
}
