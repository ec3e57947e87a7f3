//! Modules that are used in place, from a directory.

use std::os::unix::fs::symlink;

use super::{cm, compile, compiled, module, site, tagged, write_module};
use crate::support::{Run, Server, Site};

#[test]
fn a_path_is_read_as_it_is_now_and_behind_a_modules_walls() {
    let (web, site) = (module("web", "1.0.0", ""), site());
    cm(&site, None, "module add web --path ../nowhere")
        .run()
        .exits(2)
        .says("../nowhere is not a directory");
    cm(&site, None, &format!("module add web --path {}", web.path().display())).run().succeeds();
    write_module(&web, "web", "1.1.0", "");
    assert_eq!(compiled(&site), "web 1.1.0");

    let mut server = Server::start(&site);
    server.cm("deploy").run().exits(2).says("is not a directory in the repo").says("`data_dirs`");
    server.settings(&format!(
        "environments: {{production: {{data_dirs: [{}]}}}}",
        web.path().display()
    ));
    server.restart();
    server.deploy();

    web.write("manifests/init.yaml", "resources: [{file: /a, contnet: x}]");
    compile(&site).exits(2).says("modules/web/manifests/init.yaml:1").says("contnet: x");
    symlink(site.path().join("facts.json"), web.path().join("manifests/other.yaml")).unwrap();
    site.write("hieradata/common.yaml", "classes: [web::other]");
    compile(&site).exits(2);
    write_module(&web, "web", "1.1.0", "base: ^1");
    compile(&site).exits(2).says("it lacks `base`, which `web` requires");
}

#[test]
fn the_lab_runs_installed_modules_and_those_with_a_path() {
    let Some(lab) = Site::init() else { return };
    let (web, app) = (tagged(), module("app", "1.0.0", ""));
    symlink(app.path(), lab.path("../app")).unwrap();
    lab.write("lab.yaml", "nodes: { web1: }");
    lab.write("site.yaml", "nodes: [{ match: ^web, classes: [web, app] }]");
    let entries = format!("web: {{git: '{}', tag: v1}}, app: {{path: ../app}}", web.url());
    lab.write("modules.yaml", &format!("modules: {{{entries}}}"));
    lab.lab("up").exits(2).says("`cm module install`");
    cm(&app, None, "module install --repo").arg(lab.path("")).run().succeeds();
    lab.lab("up").succeeds();
    lab.lab("run").succeeds();
    assert_eq!(lab.lab("exec web1 cat /srv/web /srv/app").stdout, "web 1.0.0app 1.0.0");
}

#[test]
fn a_module_on_its_own_can_install_what_it_requires() {
    let (app, web) = (module("app", "1.0.0", "web: ^1"), tagged());
    let run = |arguments: &str| cm(&app, None, arguments).run();
    run("module doc app").exits(2).says("`cm module add web`");
    run(&format!("module add web --git {} --tag v1", web.url())).succeeds();
    run("module doc app").succeeds();
    run("module pack --list").succeeds().never_says(".cm");
}
