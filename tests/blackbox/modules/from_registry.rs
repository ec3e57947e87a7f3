//! modules.yaml and the lock, with modules of the registry.

use std::fs;
use std::io::Write;
use std::process::Command;

use super::{
    cache, clone_of, cm, compile, compiled, content, entry, module, overwrite, publish, read, site,
};
use crate::support::https::StandIn;
use crate::support::{Connection, Repo, Run, Server};

/// A server of an empty repo, whose registry has web 1.0.0 and the base 1.0.0 that it requires.
fn registry() -> (Server, Repo) {
    let served = Repo::with("[]");
    let server = Server::start(&served);
    publish(&server, "base", "1.0.0", "");
    publish(&server, "web", "1.0.0", "base: ^1");
    (server, served)
}

#[test]
fn a_lock_holds_until_it_is_updated() {
    let ((server, _served), site) = (registry(), site());
    let run = |arguments: &str| cm(&site, Some(&server), arguments).run();
    site.write("modules.yaml", "# Ours.\nmodules:\n");
    insta::assert_snapshot!(run("module add web"), @r"
    [stderr] + base 1.0.0
    [stderr] + web 1.0.0
    [stderr] 2 modules are installed; modules.lock has changed, so commit it
    [exit 0]
    ");
    assert_eq!(read(&site, "modules.yaml"), "# Ours.\nmodules:\n  web: ^1.0.0\n");
    insta::with_settings!({filters => vec![("[0-9a-f]{64}", "[SUM]")]}, {
        insta::assert_snapshot!(read(&site, "modules.lock"), @r"
        # Written by `cm module`. Commit it, and make changes in modules.yaml.
        version: 1
        modules:
          base:
            source: registry
            version: 1.0.0
            sha256: [SUM]
          web:
            source: registry
            version: 1.0.0
            sha256: [SUM]
            requires:
              base: ^1
        ");
    });
    for (name, version) in [("base", "1.1.0"), ("web", "1.1.0"), ("web", "1.2.0"), ("web", "2.0.0")]
    {
        publish(&server, name, version, if name == "web" { "base: ^1" } else { "" });
    }
    run("module yank web@1.0.0 --reason old").succeeds();
    run("module yank web@1.2.0").succeeds();

    let clone = clone_of(&site);
    cm(&clone, Some(&server), "module install --locked").run().succeeds();
    assert_eq!([compiled(&site), compiled(&clone)], ["web 1.0.0"; 2]);
    insta::assert_snapshot!(run("module outdated"), @r"
    NAME  LOCKED  ALLOWED  LATEST
    base  1.0.0   1.1.0    1.1.0
    web   1.0.0   1.1.0    2.0.0   yanked: old
    [exit 0]
    ");
    run("module update web").succeeds().says("~ web 1.0.0 -> 1.1.0").never_says("base");
    run("module update").succeeds().says("~ base 1.0.0 -> 1.1.0");
    run("module add web@2.0.0").succeeds().says("~ web 1.1.0 -> 2.0.0");
    assert_eq!(compiled(&site), "web 2.0.0");
    run("module outdated").succeeds().says("every module is up to date");
    cm(&site, None, "module remove web").run().succeeds().says("- base 1.1.0");
    compile(&site).exits(2).says("there is no class `web`");
}

#[test]
fn a_conflict_is_explained_and_nothing_is_written() {
    let ((server, _served), site) = (registry(), site());
    publish(&server, "base", "2.0.0", "");
    site.write("modules.yaml", "modules:\n  base: ^2\n");
    let run = |arguments: &str| cm(&site, Some(&server), arguments).run();
    run("module add web")
        .exits(2)
        .says("no version of `base` fits all that require it")
        .says("modules.yaml asks for base ^2")
        .says("web 1.0.0 requires base ^1")
        .says("the registry has base 1.0.0, 2.0.0");
    run("module add wbe").exits(2).says("the registry has no module `wbe`");
    run("module add web@newest").exits(2).says("not a range of versions");
    assert_eq!(read(&site, "modules.yaml"), "modules:\n  base: ^2\n");
    assert!(!site.path().join("modules.lock").exists());
}

#[test]
fn every_command_sees_the_locked_modules_or_says_what_is_wrong() {
    let ((server, _served), site) = (registry(), site());
    let web = module("web", "1.1.0", "");
    web.write("facts.d/web", "#!/bin/sh\necho web_fact=found\n");
    cm(&web, Some(&server), "module publish").run().succeeds();
    let apply = format!("apply --node web1 --noop --state-dir {}", site.state().display());
    let commands = [
        ("compile web1 --facts facts.json", "web 1.1.0"),
        ("lookup web::text --node web1 --facts facts.json", "web 1.1.0"),
        ("facts web_fact --repo .", "found"),
        (&apply, "File[/srv/web]"),
        ("validate", ""),
    ];
    let all_fail = |site: &Repo, why: &str| {
        for (command, _) in commands {
            assert_ne!(cm(site, None, command).run().says(why).says("`cm module install`").code, 0);
        }
    };
    site.write("modules.yaml", "modules: {web: ^1}");
    all_fail(&site, "modules.lock is out of date: it lacks `web`");
    cm(&site, Some(&server), "module install --locked").run().exits(2).says("out of date");
    cm(&site, Some(&server), "module install").run().succeeds();
    for (command, expected) in commands {
        cm(&site, None, command).run().succeeds().says(expected);
    }
    all_fail(&clone_of(&site), "the module web 1.1.0 is not installed");

    site.write("hieradata/nodes/web1.yaml", "web::text: [wrong]");
    compile(&site).exits(2).says("modules/web/manifests/init.yaml:1");
    overwrite(
        entry(&site.path().join(".cm/modules"), "web-").join("data/common.yaml"),
        "web::text: edited",
    );
    all_fail(&site, "the installed module web has been changed");
    site.write("modules.yaml", "modules: {web: 1.0.0}");
    compile(&site).exits(2).says("it has web 1.1.0, but modules.yaml asks for =1.0.0");
    site.write("modules.yaml", "");
    compile(&site).exits(2).says("it has `web` from a source that nothing asks for");
}

#[test]
fn a_locked_install_works_offline_and_mends_a_damaged_cache() {
    let ((mut server, _served), site) = (registry(), site());
    cm(&site, Some(&server), "module add web").run().succeeds();
    let uninstall = || fs::remove_dir_all(site.path().join(".cm")).unwrap();
    let sum =
        server.cm("module show web --json").run().json()["sha256"].as_str().unwrap().to_owned();
    server.stop();
    uninstall();
    cm(&site, Some(&server), "module install").run().succeeds().says("+ web 1.0.0");
    assert_eq!(compiled(&site), "web 1.0.0");

    uninstall();
    overwrite(cache(&site).join("modules").join(sum).join("data/common.yaml"), "web::text: rot");
    cm(&site, Some(&server), "module install --offline").run().exits(2).says("cm is offline");
    server.restart();
    cm(&site, Some(&server), "module install").run().succeeds();
    assert_eq!(compiled(&site), "web 1.0.0");
}

#[test]
fn a_download_that_is_cut_short_or_escapes_installs_nothing() {
    let (served, site, web) = (Repo::with("[]"), site(), module("web", "1.0.0", ""));
    let mut server = Server::start(&served);
    cm(&web, Some(&server), "module publish").run().succeeds();
    cm(&web, None, "module pack --output ../root/good").run().succeeds();
    cm(&site, Some(&server), "module add web").run().succeeds();
    let script = "tar -xf good && tar -Pczf escapes format module module/../good";
    Command::new("sh").args(["-c", script]).current_dir(web.root()).run().succeeds();

    let clone = clone_of(&site);
    for (file, withheld, why) in [("good", 9, "cut off"), ("escapes", 0, "not a plain path")] {
        let archive = fs::read(web.root().join(file)).unwrap();
        let _stand_in = StandIn::replacing(&mut server, move |_, peer| {
            write!(peer, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", archive.len())?;
            peer.write_all(&archive[..archive.len() - withheld])?;
            peer.flush()
        });
        cm(&clone, Some(&server), "module install").run().exits(2).says(why);
        assert!(!cache(&clone).exists() && !clone.path().join(".cm").exists());
    }
    server.restart();
    cm(&clone, Some(&server), "module install").run().succeeds();
}

#[test]
fn other_files_under_a_locked_version_are_refused() {
    let ((server, _served), site) = (registry(), site());
    cm(&site, Some(&server), "module add web").run().succeeds();
    let clone = clone_of(&site);
    let other = Server::start(&clone);
    other.cm("deploy").run().exits(2).says("this server's registry has no base 1.0.0");
    publish(&other, "base", "1.0.0", "");
    publish(&other, "web", "1.0.0", "base: '*'");
    for command in ["module install", "module update", "deploy"] {
        cm(&clone, Some(&other), command)
            .run()
            .exits(2)
            .says("`web` from the registry does not have the checksum");
    }
    compile(&clone).exits(2).says("is not installed");
    cm(&clone, Some(&other), "module update web").run().succeeds();
    other.deploy();
}

#[test]
fn a_module_of_the_repos_own_is_used_and_never_replaced() {
    let ((server, _served), site) = (registry(), site());
    let run = |arguments: &str| cm(&site, Some(&server), arguments).run();
    let own = "{name: base, version: 1.5.0, summary: Ours.}";
    site.write("modules/base/module.yaml", own);
    run("module add base").exits(2).says("`base` is the repo's own module");
    site.write("modules/site/module.yaml", "{name: site, requires: {web: ^1}}");
    run("module install").succeeds().says("+ web 1.0.0").never_says("+ base");
    assert_eq!(
        (compiled(&site), read(&site, "modules/base/module.yaml")),
        ("web 1.0.0".into(), own.into())
    );

    site.write("modules/web/manifests/init.yaml", "resources: [{file: /a, content: forked}]");
    compile(&site).exits(2).says("it has `web`, which is now the repo's own module");
    run("module install").succeeds().says("- web 1.0.0");
    assert_eq!(compiled(&site), "forked");
}

#[test]
fn the_server_deploys_from_the_lock_without_writing_to_the_repo() {
    let ((server, served), site) = (registry(), site());
    let web = module("web", "1.1.0", "");
    web.write("facts.d/web.json", r#"{"web_fact": "found"}"#);
    cm(&web, Some(&server), "module publish").run().succeeds();
    cm(&site, Some(&server), "module add web").run().succeeds();
    publish(&server, "web", "1.2.0", "");
    for file in ["modules.yaml", "hieradata/common.yaml"] {
        served.write(file, read(&site, file));
    }
    server.cm("deploy").run().exits(2).says("modules.lock is out of date");
    served.write("modules.lock", read(&site, "modules.lock"));
    server.deploy();
    assert!(!served.path().join(".cm").exists() && !served.path().join("modules/web").exists());

    let agent = server.agent("web1");
    agent.run("--noop").exits(2).says("File[/srv/web]");
    assert_eq!(
        Connection::admin(&server).ask("GET /v1/nodes/web1", "").json()["facts"]["web_fact"],
        "found"
    );
    let catalog = Connection::of(&agent, &server).ask("POST /v1/catalog", r#"{"facts": {}}"#);
    assert_eq!(content(&catalog.json()), "web 1.1.0");
}
