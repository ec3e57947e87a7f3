//! `cm validate` on Puppet code, and the deploys that it refuses.

use super::{read, site, write};
use crate::support::{Repo, Run, Server};

/// A line for each finding: `SEVERITY FILE:LINE MESSAGE`.
fn findings(repo: &Repo) -> Vec<String> {
    let printed = repo.cm("validate").run().stderr;
    let finding = |block: &str| {
        let (severity, message) = block.lines().next()?.split_once(": ")?;
        let place = block.split_once("--> ").and_then(|it| it.1.lines().next()?.rsplit_once(':'));
        Some(format!("{severity} {} {message}", place.map_or("-", |it| it.0)))
    };
    printed.split("\n\n").filter_map(finding).collect()
}

#[test]
fn a_wrong_name_is_an_error_unless_a_branch_may_avoid_it() {
    let repo = site("include app, missing\nnode default { class { 'app': prot => 1 } }");
    repo.write("environment.conf", "modulepath = site:modules")
        .write(
            "site/app/manifests/init.pp",
            r#"class app(App::Prot $port = 80) {
  app::vhost { 'a': rot => '/' }
  file { '/a': contnet => epp('app/gone') }
  $a = app::nothing('a' =~ /(?<a/)
  if $port { include other }
  Nosuch <| |>
}"#,
        )
        .write("site/app/manifests/vhost.pp", "define app::vhost($root = '/') { }")
        .write("site/app/manifests/broken.pp", "class app::broken {")
        .write("site/app/templates/a.epp", "\n<%= nofunction() %>")
        .write("site/app/examples/init.pp", "not parsed {")
        .write("site/app/spec/fixtures/a.pp", "not parsed {");
    let found = findings(&repo).join("\n");
    for expected in [
        "warning site/app/manifests/init.pp:5 there is no class `other`",
        "error manifests/site.pp:1 there is no class `missing`",
        "error manifests/site.pp:2 `app` has no parameter `prot`",
        "error site/app/manifests/broken.pp:1",
        "error site/app/manifests/init.pp:1 there is no type `App::Prot`",
        "error site/app/manifests/init.pp:2 `app::vhost` has no parameter `rot`",
        "error site/app/manifests/init.pp:3 `file` has no attribute `contnet`",
        "error site/app/manifests/init.pp:3 there is no template `app/gone.epp`",
        "error site/app/manifests/init.pp:4 there is no function `app::nothing`",
        "error site/app/manifests/init.pp:6 there is no resource type `nosuch`",
        "error site/app/templates/a.epp:2 there is no function `nofunction`",
    ] {
        assert!(found.contains(expected), "no {expected:?} in:\n{found}");
    }
    assert_eq!(found.lines().count(), 12, "the regular expression is the last, in:\n{found}");
}

#[test]
fn a_sound_site_has_no_errors_and_few_warnings() {
    let repo = site("$role = $trusted['hostname']\nlookup('classes', Array, 'unique').include");
    repo.write(
        "hiera.yaml",
        "{version: 5, hierarchy: [{name: a, path: '%{role}.yaml'}, {name: b, path: common.yaml}]}",
    )
    .write("data/web.yaml", "ntp::password: secret")
    .write(
        "data/common.yaml",
        "classes: [ntp, '--old']\nresources: [mine]\nntp::server: a\nntp::servers_: b\n\
             ntp::computed_key: '%{ntp::servers}'",
    )
    .write("modules/ntp/metadata.json", "{}")
    .write("modules/ntp/templates/ntp.conf", "{% this is ERB <%= @a %>")
    .write(
        "modules/ntp/manifests/init.pp",
        "class ntp($servers, Sensitive $password) { lookup('ntp::servers_') }",
    )
    .write(
        "modules/ntp/manifests/fw.pp",
        "class ntp::fw { include firewall\nfirewall::rule { 'a': } }",
    )
    .write("modules/ntp/manifests/notes/a-note.yaml", "features: []")
    .write("modules/files_only/files/a", "a");
    assert_eq!(
        findings(&repo),
        [
            "warning data/common.yaml:3 `ntp` has no parameter `server`",
            "warning modules/ntp/manifests/fw.pp:1 there is no class `firewall`",
        ]
    );
}

#[test]
fn a_yaml_repo_is_held_only_to_the_puppet_code_that_it_names() {
    let repo = Repo::with("- { class: used, port: 1 }\n- { used::part: a }");
    repo.write("modules/old/manifests/init.pp", "class old {")
        .write("modules/site/manifests/init.pp", "class site { include gone }")
        .write("modules/used/manifests/init.pp", "class used($port) { }")
        .write("modules/used/manifests/part.pp", "define used::part() { }")
        .write("site.yaml", "classes: [used]");
    repo.cm("validate --strict").run().succeeds();
    repo.write("modules/used/manifests/init.pp", "class used($prot) { include old }")
        .write("manifests/site.pp", "{");
    let output = repo.cm("validate").run().exits(2).says("`used` has no parameter `port`");
    output.says("modules/old/manifests/init.pp:1").says("manifests/site.pp, is not evaluated");
}

#[test]
fn every_server_serves_a_bare_main_manifest_and_refuses_a_broken_one() {
    let repo = site("include app");
    let class = |content| {
        format!("class app {{ file {{ '$ROOT/a': ensure => file, content => {content} }} }}")
    };
    write(&repo, "dist/app/manifests/init.pp", &class("epp('app/a')"));
    repo.write("environment.conf", "modulepath = dist").write("dist/app/templates/a.epp", "one");
    let (first, second) = Server::pair(&repo);
    let agent = second.agent("web1");
    agent.run("").exits(2);
    assert_eq!(read(&repo, "a"), "one");

    write(&repo, "dist/app/manifests/init.pp", &class("epp('app/b')"));
    first
        .cm("deploy")
        .run()
        .exits(2)
        .says("there is no template `app/b.epp`")
        .says("content => epp(");
    agent.run("").exits(0);
    repo.write("dist/app/templates/b.epp", "two");
    first.deploy();
    crate::support::eventually("the second server has the revision", || {
        agent.run("");
        read(&repo, "a") == "two"
    });
}

#[test]
fn ruby_outside_the_subset_is_a_warning_and_ruby_that_does_not_parse_an_error() {
    let repo = site("");
    let reads = "Puppet::Functions.create_function(:'app::x') do\n  def x\n    `id`\n  end\nend";
    repo.write("modules/app/manifests/init.pp", "class app { }")
        .write("modules/app/templates/shell.erb", "\n<%= `id` %>")
        .write("modules/app/templates/broken.erb", "<% if @a %>")
        .write("modules/app/lib/puppet/functions/app/x.rb", reads)
        .write("modules/app/lib/puppet/functions/app/replaced.rb", reads)
        .write("modules/app/functions/replaced.pp", "function app::replaced() { 1 }");
    let found = findings(&repo).join("\n");
    for expected in [
        "error modules/app/templates/broken.erb:1",
        "warning modules/app/templates/shell.erb:2 cm's Ruby does not support",
        "warning modules/app/lib/puppet/functions/app/x.rb:3 cm's Ruby does not support",
    ] {
        assert!(found.contains(expected), "no {expected:?} in:\n{found}");
    }
    assert_eq!(found.lines().count(), 3, "{found}");
}
