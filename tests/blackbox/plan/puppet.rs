//! Plans for Puppet code.

use std::fs;

use super::{Revisions, having};
use crate::support::Repo;

const SITE: &str = "\
node /^web/ {
  include app
}
node default {
  include db
}
";
const APP: &str = r#"class app (
  Integer $port,
  Hash $sites,
  $user = 'www',
) {
  $address = "${trusted['certname']}:${port}"
  File { ensure => file }
  file { '/etc/app.conf':
    content => epp('app/app.conf', { 'address' => $address }),
    mode    => '0644',
  }
  file { '/etc/user':
    content => app::banner($user),
  }
  $sites.each |$name, $root| {
    app::site { $name: root => $root }
  }
  if $port > 1000 {
    notify { 'high': }
  }
  @@file { "/etc/peers/${trusted['certname']}": content => 'peer' }
}
"#;
const MANIFEST: &str = "modules/app/manifests/init.pp";
const DEFINE: &str = "modules/app/manifests/site.pp";
const FUNCTION: &str = "modules/app/functions/banner.pp";
const TEMPLATE: &str = "modules/app/templates/app.conf.epp";
const DB: &str = "modules/db/manifests/init.pp";
const DATA: &str = "data/common.yaml";

fn revisions() -> Revisions {
    let revisions = Revisions { old: Repo::empty(), new: Repo::empty() };
    revisions
        .both("hiera.yaml", "{version: 5, hierarchy: [{name: common, path: common.yaml}]}")
        .both(DATA, "app::port: 80\napp::sites:\n  shop: /srv/shop\n  blog: /srv/blog\n")
        .both("manifests/site.pp", SITE)
        .both(MANIFEST, APP)
        .both(DEFINE, "define app::site($root) {\n  file { \"/etc/${title}\":\n    content => $root,\n  }\n}\n")
        .both(FUNCTION, "function app::banner($user) {\n  \"run by ${user}\"\n}\n")
        .both(TEMPLATE, "listen <%= $address %>\nlog on\n")
        .both(DB, "class db {\n  notify { 'db': }\n}\n");
    for node in ["web1", "db1"] {
        fs::write(revisions.new.root().join(format!("{node}.json")), "{}").unwrap();
    }
    revisions
}

#[test]
fn each_change_is_tied_to_its_line_among_other_edits() {
    let conf = |cause: &str| format!("File[/etc/app.conf] <- {cause} changed");
    let user = |cause: &str| format!("File[/etc/user] <- {cause} changed");
    for (file, from, to, expected) in [
        (MANIFEST, "0644", "0600", vec![conf(&format!("{MANIFEST}:10"))]),
        (MANIFEST, "}:${port}", "}/${port}", vec![conf(&format!("{MANIFEST}:6"))]),
        (MANIFEST, "'www'", "'app'", vec![user(&format!("{MANIFEST}:4"))]),
        (MANIFEST, "> 1000", "> 10", vec![format!("Notice[high] <- {MANIFEST}:18 changed")]),
        (FUNCTION, "run by", "run as", vec![user(&format!("{FUNCTION}:2"))]),
        (TEMPLATE, "log on", "log off", vec![conf(&format!("{TEMPLATE}:2"))]),
        (DATA, "80", "81", vec![conf(&format!("{DATA}:1"))]),
        (DATA, "/srv/blog", "/srv/news", vec![format!("File[/etc/blog] <- {DATA}:4 changed")]),
        (DATA, "blog\n", "blog\n  wiki: /w\n", vec![format!("File[/etc/wiki] <- {DATA}:5 added")]),
        (
            DEFINE,
            "=> $root",
            "=> \"${root}/\"",
            ["blog", "shop"].map(|it| format!("File[/etc/{it}] <- {DEFINE}:3 changed")).into(),
        ),
        (
            "manifests/site.pp",
            "app\n",
            "app\n  include db\n",
            ["Class[db]", "Notice[db]"]
                .map(|it| format!("{it} <- manifests/site.pp:3 added"))
                .into(),
        ),
    ] {
        let revisions = revisions();
        // These edits are read too, and are the causes of nothing that is compared here.
        revisions.edit(file, from, to).edit(MANIFEST, "'peer' }\n", "'peer' }\n  $unused = 'a'\n");
        let mut causes = revisions.causes();
        causes.sort();
        assert_eq!(causes, expected, "{from} to {to}");
    }
}

#[test]
fn a_node_that_uses_no_edited_module_is_not_compared() {
    let revisions = revisions();
    let plan = revisions.edit(TEMPLATE, "log on", "log off").plan("--json").succeeds().json();
    assert_eq!(
        (&plan["summary"]["untouched"], having(&plan, "changed")),
        (&1.into(), vec!["web1"])
    );
}

#[test]
fn collectors_and_queries_see_what_the_fleet_would_publish() {
    let revisions = revisions();
    let first = "query_nodes('Class[app]')[0].upcase";
    revisions.both(DB, &format!("class db {{\n  File <<| |>>\n  notify {{ {first}: }}\n}}\n"));
    revisions.edit(MANIFEST, "'peer'", "'friend'");
    let plan = revisions.plan("--json").succeeds().says("/etc/peers/web1").json();
    assert_eq!(having(&plan, "changed"), ["db1"]);

    fs::write(revisions.new.root().join("app1.json"), "{}").unwrap();
    revisions
        .edit("manifests/site.pp", "/^web/", "/^web|^app/")
        .plan("")
        .succeeds()
        .says("Notice[APP1]");
}
