//! The main job: the starter repo, a real server, and three agents that make a real etcd cluster.

mod first_start;
mod packaged;
mod rolling;
mod running;
mod writer;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Host, Output, Site, eventually};

const MEMBERS: [&str; 3] = ["k8s-cp1", "k8s-cp2", "k8s-cp3"];

/// A request to the member's own etcd, with the certificates that cm wrote.
fn request(host: &Host, path: &str, body: &str) -> Output {
    host.sh(&format!(
        "cd /etc/etcd; curl -fsS --cacert own_ca.crt --cert k8s-api.crt --key k8s-api.key \
         https://127.0.0.1:2379/v3/{path} -d '{body}'"
    ))
}

/// Asks until the member answers, as it does not while there is no leader.
#[track_caller]
fn ask(host: &Host, path: &str, body: &str) -> Value {
    let mut answer = None;
    eventually(&format!("etcd answers on {}", host.node.name()), || {
        answer = Some(request(host, path, body)).filter(|output| output.code == 0);
        answer.is_some()
    });
    answer.unwrap().json()
}

/// Asserts that every member has the same cluster id, list of members and keys.
#[track_caller]
fn assert_one_cluster(site: &Site) {
    let hosts = MEMBERS.map(|name| site.host(name));
    // etcd's gateway takes base64, and any four letters are valid base64.
    let put = ask(&hosts[0], "kv/put", r#"{"key": "demo", "value": "same"}"#);
    let mut ids = BTreeSet::new();
    for host in &hosts {
        let read = ask(host, "kv/range", r#"{"key": "demo"}"#);
        assert_eq!(read["kvs"][0]["mod_revision"], put["header"]["revision"]);
        assert_eq!(read["header"]["cluster_id"], put["header"]["cluster_id"]);
        ids.insert(read["header"]["member_id"].to_string());
        let list = ask(host, "cluster/member/list", "{}");
        let members = list["members"].as_array().unwrap().iter();
        let peers: BTreeSet<_> =
            members.map(|member| member["peerURLs"][0].as_str().unwrap()).collect();
        let expected = [8, 9, 10].map(|host| format!("https://192.168.100.{host}:2380"));
        assert_eq!(peers, expected.iter().map(String::as_str).collect());
    }
    assert_eq!(ids.len(), 3);
}

/// How often systemd has begun to start etcd.
fn starts(host: &Host) -> usize {
    const UNIT_STARTING: &str = "7d4958e842da4a758f6c1cdc7b36dcc5";
    let query =
        format!("journalctl --sync; journalctl -q UNIT=etcd.service MESSAGE_ID={UNIT_STARTING}");
    host.ok(&query).lines().count()
}

/// What the server says of each member.
fn statuses(site: &Site) -> Vec<String> {
    let nodes = site.lab("exec server cm nodes --json").succeeds().json();
    nodes.as_array().unwrap().iter().map(|node| node["status"].as_str().unwrap().into()).collect()
}
