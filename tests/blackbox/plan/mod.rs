//! `cm plan`.

mod causes;
mod fleet;
mod output;
mod puppet;
mod revisions;

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Repo, Run};

const HIERA: &str = "\
version: 5
defaults: { datadir: hieradata, data_hash: yaml_data }
hierarchy:
  - { name: node, path: 'nodes/%{trusted.certname}.yaml' }
  - { name: secrets, path: secrets.eyaml, lookup_key: eyaml_lookup_key }
  - { name: role, path: 'roles/%{facts.role}.yaml' }
  - { name: common, path: common.yaml }
";
const COMMON: &str = "\
company: Example
app::port: 80
app::banner: \"Run by %{lookup('company')}\"
app::sites:
  shop: { root: /srv/shop }
  blog: { root: /srv/blog }
";
const APP: &str = "\
params:
  port: { type: Integer }
  banner: { type: String }
  sites: { type: Hash }
  debug: { type: Boolean, default: true }
  password: { type: 'Sensitive[String]', default: none }
let:
  address: \"{{ trusted.certname }}:{{ port }}\"
resources:
  - file: /etc/app.conf
    template: app.conf.j2
    mode: '0644'
    notify: Service[app]
  - file: /etc/banner
    content: \"{{ banner }}\"
  - file: /etc/password
    content: \"{{ password }}\"
  - app::site: \"{{ name }}\"
    for: name, site in sites
    attributes: \"{{ site }}\"
  - package: gdb
    when: debug
  - service: app
    ensure: running
";
const SITE: &str = "\
kind: define
params:
  root: { type: String }
resources:
  - file: /etc/sites/{{ title }}
    content: \"root {{ root }}\\n\"
";
const MANIFEST: &str = "modules/app/manifests/init.yaml";

/// Two revisions, alike at first, and the nodes web1, web2 and db1.
struct Revisions {
    old: Repo,
    new: Repo,
}

impl Revisions {
    fn new() -> Self {
        let revisions = Self { old: Repo::empty(), new: Repo::empty() };
        revisions
            .both("hiera.yaml", HIERA)
            .both("hieradata/common.yaml", COMMON)
            .both("hieradata/roles/web.yaml", "classes: [app]\napp::debug: false\n")
            .both("hieradata/roles/db.yaml", "classes: [db]\n")
            .both(MANIFEST, APP)
            .both("modules/app/manifests/site.yaml", SITE)
            .both(
                "modules/app/templates/app.conf.j2",
                "host {{ trusted.certname }}\nport {{ port }}\nlog on\n",
            )
            .both("modules/db/manifests/init.yaml", "resources:\n  - package: postgresql\n");
        for (node, role) in [("web1", "web"), ("web2", "web"), ("db1", "db")] {
            fs::write(
                revisions.new.root().join(format!("{node}.json")),
                format!(r#"{{"role": "{role}"}}"#),
            )
            .unwrap();
        }
        revisions
    }

    fn both(&self, path: &str, text: &str) -> &Self {
        self.old.write(path, text);
        self.new.write(path, text);
        self
    }

    /// Edits a file of the new revision.
    #[track_caller]
    fn edit(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = fs::read_to_string(self.new.path().join(path)).unwrap();
        assert!(text.contains(from), "no {from:?} in {text}");
        self.new.write(path, text.replacen(from, to, 1));
        self
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = self.new.cm(&format!("plan --facts-dir ../root {flags}"));
        command.arg("--against").arg(self.old.path());
        command
    }

    /// Runs `cm plan`. The output has `OLD` in place of the old revision's directory.
    fn plan(&self, flags: &str) -> Output {
        let output = self.command(flags).run();
        Output { stdout: output.stdout.replace(self.old.path().to_str().unwrap(), "OLD"), ..output }
    }

    /// A line for each change: `RESOURCE <- FILE:LINE EDIT, …`.
    #[track_caller]
    fn causes(&self) -> Vec<String> {
        let line = |change: &Value| {
            let causes = list(&change["causes"]).map(|cause| {
                let doubt = if cause["traced"] == true { "" } else { "?" };
                format!(
                    "{}:{} {}{doubt}",
                    text(&cause["file"]),
                    cause["line"],
                    text(&cause["edit"])
                )
            });
            format!("{} <- {}", text(&change["resource"]), causes.collect::<Vec<_>>().join(", "))
        };
        let plan = self.plan("--json").succeeds().json();
        list(&plan["groups"]).flat_map(|group| list(&group["changes"])).map(line).collect()
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The nodes of a plan that have this status.
pub fn having<'a>(plan: &'a Value, status: &str) -> Vec<&'a str> {
    list(&plan["nodes"])
        .filter(|node| node["status"] == status)
        .map(|node| text(&node["name"]))
        .collect()
}
