//! The k8s_etcd module, on the data that it must take unchanged.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Output, Repo, Run, checkout};

const DATA: &str = include_str!("../../fixtures/etcd-reference/data.yaml");
const UNIT: &str = include_str!("../../fixtures/etcd-reference/k8s-cp1.etcd.service");

/// `over` is the data of the node's own level, which overrides the reference data.
fn compile(node: &str, family: &str, over: &str) -> Output {
    let repo = Repo::with("[]");
    let mut copy = Command::new("cp");
    copy.arg("-r").arg(checkout().join("modules/k8s_etcd")).arg(repo.path().join("modules"));
    copy.run().succeeds();
    repo.write("hieradata/common.yaml", format!("{DATA}classes: [k8s_etcd]\n"))
        .write(&format!("hieradata/nodes/{node}.yaml"), over);
    fs::write(repo.root().join("facts"), json!({"os": {"family": family}}).to_string()).unwrap();
    repo.cm(&format!("compile {node} --show-secrets --facts ../root/facts")).run()
}

fn attributes(catalog: &Value, title: &str) -> Value {
    let mut resources = catalog["resources"].as_array().unwrap().iter();
    resources.find(|it| it["title"] == title).map_or(Value::Null, |it| it["attributes"].clone())
}

#[test]
fn the_reference_data_gives_the_reference_unit() {
    let catalog = compile("k8s-cp1", "RedHat", "").succeeds().never_says("CA_KEY").json();
    assert_eq!(attributes(&catalog, "etcd.service")["content"], UNIT);
    assert_eq!(attributes(&catalog, "etcd")["ensure"], "3.4.7-1.el7");
    let file = |path| ["content", "mode"].map(|name| attributes(&catalog, path)[name].clone());
    assert_eq!(file("/etc/etcd/k8s-api.key"), ["@@KUBERNETES_KEY@@\n", "0600"]);
    assert_eq!(file("/etc/etcd/k8s-api.crt"), ["@@KUBERNETES_CERT@@\n", "0644"]);
    assert_eq!(file("/etc/etcd/own_ca.crt"), ["@@CA_CERT@@\n", "0644"]);
    for directory in ["/etc/etcd", "/var/lib/etcd"] {
        assert_eq!(attributes(&catalog, directory), json!({"ensure": "directory", "mode": "0700"}));
    }
}

#[test]
fn a_higher_level_changes_only_what_it_names() {
    let over = "
k8s_etcd:
  enable: false
  package: present
  config:
    common:
      trusted-ca-file: /etc/ssl/certs/etcd.crt
      snapshot-count: 5000
      cipher-suites: [a, b]
      log-outputs: /var/log/my etcd
    peers: { k8s-cp2: { ip_address: 'fd00::2' } }";
    let catalog = compile("k8s-cp2.example.com", "Debian", over).succeeds().json();
    let unit = attributes(&catalog, "etcd.service")["content"].as_str().unwrap().to_owned();
    let end = "--data-dir=/var/lib/etcd \\\n  --snapshot-count=5000 \\\n  --cipher-suites=a,b \\\n  \
               \"--log-outputs=/var/log/my etcd\"\n\nRestart=";
    assert!(unit.contains(end), "{unit}");
    assert!(unit.contains("--name k8s-cp2 ") && unit.contains(",k8s-cp2=https://[fd00::2]:2380,"));
    assert_eq!(attributes(&catalog, "etcd-server")["ensure"], "present");
    let service = attributes(&catalog, "etcd");
    assert_eq!((&service["ensure"], &service["enable"]), (&json!("stopped"), &json!(false)));
    assert!(service["health"].to_string().contains("https://[fd00::2]:2379/health"));
    assert_eq!(attributes(&catalog, "/var/lib/etcd")["ensure"], "directory");
    assert_eq!(attributes(&catalog, "/etc/ssl/certs/etcd.crt")["mode"], "0644");
    assert_eq!(attributes(&catalog, "/etc/ssl/certs"), Value::Null);
}

#[test]
fn a_node_that_is_no_peer_does_not_compile() {
    compile("web1", "RedHat", "").exits(2).says("web1 is not in k8s_etcd.config.peers");
}
