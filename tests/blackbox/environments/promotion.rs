//! A module's upgrade, from its own repo to the whole fleet.

use std::fs;

use super::Origin;
use crate::plan::having;
use crate::support::{Agent, Repo, Run};

const MANIFEST: &str = "\
params:
  dir: { type: Path }
resources:
  - file: \"{{ dir }}/{{ trusted.certname }}\"
    template: banner.j2
";

#[test]
fn a_module_is_upgraded_in_staging_planned_taken_by_a_canary_and_promoted() {
    let module = Repo::empty();
    module.write("manifests/init.yaml", MANIFEST);
    let module = Origin::of(module);
    for version in [1, 2] {
        module.0.write(
            "module.yaml",
            format!("name: banner\nversion: {version}.0.0\nsummary: A banner.\n"),
        );
        module.0.write("templates/banner.j2", format!("Welcome\nversion {version}\n"));
        module.commit();
        module.git(&format!("tag v{version}"));
    }
    let control = Repo::with("- include: banner");
    control.write(
        "hieradata/common.yaml",
        format!("classes: [site]\nbanner::dir: {:?}\n", control.root()),
    );
    let cache = module.0.state();
    let pin = |repo: &Repo, tag: &str| {
        repo.write(
            "modules.yaml",
            format!("modules:\n  banner: {{ git: '{}', tag: {tag} }}\n", module.url()),
        );
        repo.cm("module install").env("XDG_CACHE_HOME", &cache).run().succeeds();
    };
    pin(&control, "v1");
    let control = Origin::of(control);
    let staging = control.on("staging", |repo| pin(repo, "v2"));

    let server = control.serve("");
    let agents = ["web1", "web2"].map(|name| (name, server.agent(name)));
    let run = |(name, agent): &(&str, Agent)| {
        agent.command("").run().succeeds();
        fs::read_to_string(control.0.root().join(name)).unwrap().replace("Welcome\n", "")
    };
    let run_all = || agents.each_ref().map(run).concat();
    assert_eq!(run_all(), "version 1\nversion 1\n");

    let plan = |flags: &str| {
        let mut command = server.cm(&format!("plan --detailed-exitcodes {flags}"));
        command.env("XDG_CACHE_HOME", &cache).current_dir(control.0.path()).run()
    };
    for revisions in [
        "--against env:production --revision env:staging",
        "--against git:main --revision git:staging",
    ] {
        assert_eq!(
            having(&plan(&format!("{revisions} --json")).exits(2).json(), "changed"),
            ["web1", "web2"]
        );
        let text = plan(revisions).says("-       version 1").says("+       version 2");
        text.says("because of modules/banner/templates/banner.j2:2");
    }

    server.cm("nodes set web1 --environment staging").run().succeeds();
    assert_eq!(run_all(), "version 2\nversion 1\n");
    assert_eq!(server.reports("web1")[0]["revision"], staging);

    control.git("merge --quiet --no-ff --no-edit staging");
    plan("").exits(2);
    server.deploy();
    plan("").exits(0);
    server.cm("nodes set web1 --unpin").run().succeeds();
    assert_eq!(run_all(), "version 2\nversion 2\n");
    for (name, _) in &agents {
        let report = &server.reports(name)[0];
        assert_eq!(
            [&report["environment"], &report["revision"]],
            ["production", &control.git("rev-parse main")]
        );
    }
}
