//! The `provision` module. Except in the guide's test, which boots lab nodes, a machine here is a
//! directory in which a real agent enrols.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::minio::{ACCESS_KEY, KMS, Minio, SECRET_KEY};
use super::site;
use crate::support::{Page, Repo, Run, Server, Site, converges, programs_dir, tools};

const TEMPLATE: &str = r#"
resource "terraform_data" "machine" {
  for_each         = var.machines
  input            = "{{ settings.root }}/${each.key}"
  triggers_replace = [each.value.distribution]
  provisioner "local-exec" {
    environment = { CM_TOKEN = var.tokens[each.key] }
    command     = <<-SCRIPT
      rm -rf ${self.input}; mkdir ${self.input}; echo $CM_TOKEN | tee ${self.input}/token
      {{ settings.agent }} enrol --server {{ server }} --certname ${each.key} --state-dir ${self.input}/state \
        --config /dev/null && test ! -e {{ settings.root }}/broken
    SCRIPT
  }
  provisioner "local-exec" {
    when    = destroy
    command = "rm -r ${self.input}"
  }
}
resource "terraform_data" "disk" {
  for_each = var.machines
}
{% if settings.network %}
resource "terraform_data" "network" {}
{% endif %}
"#;

struct Fleet {
    repo: Repo,
    server: Server,
    tofu: PathBuf,
    _served: Repo,
}

impl Fleet {
    fn new() -> Option<Self> {
        let (tofu, repo, served) = (tools::dir()?.join("tofu"), site(), Repo::with("[]"));
        repo.write("templates/provision/main.tf.j2", TEMPLATE);
        let server = Server::start(&served);
        for role in ["web", "db"] {
            let scope = format!("--role provisioner --certname web* --label role={role}");
            let mut create = server.cm(&format!("operator create {role} {scope} --output"));
            create.arg(repo.root().join(format!("{role}.yaml"))).run().succeeds();
        }
        Some(Self { repo, server, tofu, _served: served })
    }

    /// `group` has the keys of the group `web` that are not the usual ones.
    fn declare(&self, group: &str, more: &str) -> &Repo {
        let root = self.repo.root();
        let data = json!({
            "classes": ["provision"],
            "provision::groups": {"web": {
                "count": 1, "cpu": 1, "memory": "1Gi", "distribution": "old", "role": "web",
            }},
            "provision::server": self.server.url(),
            "provision::credentials": {"web": root.join("web.yaml"), "db": root.join("db.yaml")},
            "provision::directory": root.join("tofu"),
            "provision::tofu": self.tofu,
            "provision::packages": [],
            "provision::settings": {"root": root, "agent": programs_dir().join("cm-agent")},
        });
        let own = format!("provision::groups: {{ web: {{ {group} }} }}\n{more}");
        self.repo.write("hieradata/common.yaml", data.to_string());
        self.repo.write("hieradata/nodes/test.yaml", own)
    }

    fn token_of(&self, machine: &str) -> String {
        fs::read_to_string(self.repo.root().join(machine).join("token")).unwrap().trim().into()
    }

    fn audited(&self, action: &str) -> usize {
        self.server.cm("audit --json").run().succeeds().stdout.matches(action).count()
    }

    fn nodes(&self) -> Vec<String> {
        let nodes = self.server.cm("nodes --json").run().succeeds().json();
        let live = nodes.as_array().unwrap().iter().filter(|node| node["revoked"] != true);
        live.map(|node| node["name"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn the_guide_boots_enrols_and_retires_lab_nodes() {
    let Some(tools) = tools::dir() else { return };
    // The site takes the guide's lab down, should the guide stop half way.
    let Some(site) = Site::init() else { return };
    let page = Page::read("guides/provision.md")
        .replacing("cm init site && cd site", "cd repo")
        .replacing("/tmp/machines", site.path("../machines").to_str().unwrap())
        .replacing(
            "$ sudo $cm lab down",
            "$ test -z \"$(cm lab status | grep web2; cm lab exec server cm nodes | grep web2)\"\n\
             $ sed -i 's/count: 1/count: 2/; /retire/d' $data && provision\n\
             $ cm lab exec web2 timeout 120 sh -c 'until cat /etc/role; do sleep 0.2; done'",
        );
    assert_eq!(page.with_programs(tools).run_in(&site.path("..")), 22);
}

#[test]
fn a_machine_enrols_with_a_token_that_is_kept_nowhere_and_goes_only_with_consent() {
    let Some(fleet) = Fleet::new() else { return };
    let repo = fleet.declare("count: 2", "provision::settings: { network: true }");
    repo.apply("--noop").exits(2).says("add web1, add web2").says("will be created");
    assert_eq!(fleet.audited("token.create"), 0);
    let output = repo.converges();
    let token = fleet.token_of("web2");
    output.never_says(&token).never_says("will be created");
    assert_eq!(fleet.server.node("web2")["labels"], json!({"role": "web"}));
    assert_eq!(fleet.audited("token.create"), 2);
    let mut grep = std::process::Command::new("grep");
    grep.args(["-rF", &token]).arg(repo.root().join("tofu")).arg(repo.state()).run().exits(1);
    let again = format!("enrol --certname web2 --token {token}");
    fleet.server.stranger().command(&again).run().exits(1).says("spent");

    // Consent is given by name, and consent to one action does not cover another.
    fleet.declare("count: 1", "provision::retire: [web3]\nprovision::rebuild: [web2]");
    let remedy = "add web2 to `retire` and terraform_data.network to `destroy`";
    repo.apply("--noop").exits(4).says(remedy);
    repo.apply("").exits(4).says(remedy);
    assert_eq!(fleet.nodes(), ["web1", "web2"]);
    let consent = "provision::retire: [web2]\nprovision::destroy: [terraform_data.network]";
    fleet.declare("count: 1", consent).apply("").exits(2).says("retire and destroy web2");
    assert_eq!(fleet.nodes(), ["web1"]);
    assert!(!repo.root().join("web2").exists());

    // The last machine goes with its group, when the data no longer says what role it had.
    let common = fs::read_to_string(repo.path().join("hieradata/common.yaml")).unwrap();
    repo.write("hieradata/common.yaml", common.replace("provision::groups", "unused"));
    repo.write("hieradata/nodes/test.yaml", "provision::groups: {}\nprovision::retire: [web1]");
    repo.apply("").exits(2);
    assert!(fleet.nodes().is_empty());
}

#[test]
fn a_failed_or_rebuilt_machine_enrols_afresh() {
    let Some(fleet) = Fleet::new() else { return };
    let repo = fleet.declare("", "");
    fs::write(repo.root().join("broken"), "").unwrap();
    let failed = repo.apply("").exits(4).says("`tofu apply` failed");
    failed.never_says(&fleet.token_of("web1"));
    fs::remove_file(repo.root().join("broken")).unwrap();
    repo.apply("").exits(2).says("rebuild web1, which was left unfinished");

    fleet.declare("role: db", "").apply("--noop").says("web1 keeps the role web");
    fleet.declare("role: db, distribution: new", "").apply("").exits(4).says("web1 to `rebuild`");
    // If the credential cannot make the new token, the old node is not retired.
    let (web, db) = (repo.root().join("web.yaml"), repo.root().join("db.yaml"));
    let wrong = format!("provision::credentials: {{ db: {} }}", web.display());
    fleet.declare("role: db, distribution: new", &format!("provision::rebuild: [web1]\n{wrong}"));
    repo.apply("").exits(4).says("may make tokens only for");
    assert_eq!(fleet.nodes(), ["web1"]);
    fleet.declare("role: db, distribution: new", "provision::rebuild: [web1]");
    repo.apply("").exits(2).says("take web1 out of `rebuild`");
    assert_eq!(fleet.server.node("web1")["labels"], json!({"role": "db"}));

    fs::remove_dir_all(repo.root().join("tofu")).unwrap();
    repo.apply("").exits(4).says("web1 is an enrolled node, but no machine in the state");
    repo.write("templates/provision/main.tf.j2", "").apply("").exits(4).says("named `machine`");
    fs::write(db, "server: x").unwrap();
    repo.apply("").exits(4).says("is not a file from `cm operator create`");
}

/// No built-in resource can vanish, so a wrapper adds to the plan what a provider would report.
#[test]
fn a_vanished_machine_is_made_again_only_with_consent() {
    let Some(fleet) = Fleet::new() else { return };
    let repo = fleet.declare("", "");
    repo.apply("").exits(2);
    let gone = json!({"mode": "managed", "name": "machine", "index": "web1", "change": {"actions": ["delete"]}});
    let report =
        format!(r#"/"actions":\["create"\]/s/^{{/{{"resource_drift":{}, /"#, json!([gone]));
    repo.write(
        "tofu",
        format!("#!/bin/bash\nset -o pipefail\n{} \"$@\" | sed '{report}'", fleet.tofu.display()),
    );
    fs::remove_file(repo.root().join("tofu/machines.tfstate")).unwrap();
    let wrapped = format!("provision::tofu: {}/tofu", repo.path().display());
    fleet.declare("", &wrapped).apply("").exits(4).says("add web1 to `rebuild`");
    assert_eq!(fleet.audited("node.retire"), 0);
    fleet.declare("", &format!("{wrapped}\nprovision::rebuild: [web1]"));
    repo.apply("").exits(2).says("retire web1, whose machine is gone, add web1");
    assert_eq!((fleet.nodes(), fleet.audited("node.retire")), (vec!["web1".to_owned()], 1));
}

#[test]
fn with_its_state_in_the_bucket_another_node_takes_over() {
    let Some((fleet, minio)) = Fleet::new().zip(Minio::start(&[KMS])) else { return };
    let data = minio.data() + "provision::state_key: machines.tfstate\n";
    let repo = fleet.declare("", &data);
    converges(|flags| repo.apply(flags), || minio.call("GET", "", "")).says("add web1");
    let state = minio.call("GET", "state/machines.tfstate", "");
    assert!(state.contains("web1") && !state.contains(&fleet.token_of("web1")), "{state}");

    let versions = minio.call("GET", "state?versions=", "");
    assert!(versions.contains("machines.tfstate.tflock"), "{versions}");
    fs::remove_dir_all(repo.root().join("tofu")).unwrap();
    repo.apply("").exits(2).says("write cm.auto.tfvars.json, cm.tf.json, main.tf");
    assert_eq!(minio.call("GET", "state?versions=", ""), versions);
    assert_eq!(fleet.audited("token.create"), 1);
}

#[test]
fn the_bucket_and_the_cloud_each_get_their_own_keys() {
    let Some((fleet, minio)) = Fleet::new().zip(Minio::start(&[KMS])) else { return };
    let root = fleet.repo.root();
    let noting = r#"resource "terraform_data" "machine" {
  for_each = var.machines
  provisioner "local-exec" { command = "echo $AWS_ACCESS_KEY_ID >{{ settings.root }}/seen" }
}"#;
    fleet.repo.write("templates/provision/main.tf.j2", noting);
    let own = "provision::state_key: machines.tfstate\nprovision::env: \
        { AWS_ACCESS_KEY_ID: cloud-id, AWS_SECRET_ACCESS_KEY: cloud-key, AWS_SESSION_TOKEN: brief }\n";
    let repo = fleet.declare("", &(minio.data() + own));
    converges(|flags| repo.apply(flags), || minio.call("GET", "", "")).never_says(SECRET_KEY);
    assert!(minio.call("GET", "state/machines.tfstate", "").contains("web1"));
    assert_eq!(fs::read_to_string(root.join("seen")).unwrap(), "cloud-id\n");
    Command::new("grep").args(["-r", SECRET_KEY]).arg(root.join("tofu")).run().exits(1);

    let profile =
        format!("[default]\naws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}");
    fs::write(root.join("keys"), profile).unwrap();
    let data = minio.data();
    let (without_keys, _) = data.split_once("state_bucket::access_key").unwrap();
    let in_file =
        format!("{without_keys}state_bucket::credentials_file: {}/keys\n", root.display());
    fleet.declare("", &(in_file + own)).apply("").exits(2).never_says("add web1");
}
