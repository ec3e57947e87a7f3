//! Changes to a cluster in use, whose certificates are supplied as data. The tests take turns on
//! it, and each leaves it healthy, in sync and of three members.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::writer::Writer;
use super::{MEMBERS, ask, assert_one_cluster, request};
use crate::support::rollout::Outages;
use crate::support::{Background, Host, Output, Site, eventually, have_root};

const THREE: &str = "k8s-cp1 k8s-cp2 k8s-cp3";
const UNIT: &str = "/etc/systemd/system/etcd.service";
const STALL: &str = "/run/systemd/system/etcd.service.d/stall.conf";
const GO_ON: &str = "rm /run/systemd/system/etcd.service.d/stall.conf; systemctl daemon-reload";
const MEMBERSHIP: &str = "/etc/etcd-membership.conf";
/// A shell function that fakes the peers' answer, as that of a cluster of one.
const CLUSTER_OF_ONE: &str = r#"curl() { case "$*" in
  */members) echo '[{"id":1,"peerURLs":["https://192.168.100.8:2380"],"name":"k8s-cp1"}]' ;;
  *) command curl "$@" ;;
esac; }"#;
const CERTIFY: &str = "cd /root
new() { openssl req -config /dev/null -x509 -days 30 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \\
  -subj /CN=$1 -keyout $1.key -out $1.crt \"${@:2}\"; }
[ -e ca.key ] || new ca -addext basicConstraints=critical,CA:true -addext keyUsage=critical,keyCertSign
new member -CA ca.crt -CAkey ca.key -addext extendedKeyUsage=serverAuth,clientAuth \\
  -addext subjectAltName=IP:127.0.0.1,IP:192.168.100.8,IP:192.168.100.9,IP:192.168.100.10,IP:192.168.100.11";

struct Cluster {
    site: Site,
    /// The role's data, which outranks common.yaml.
    data: Value,
}

impl Cluster {
    fn get() -> Option<MutexGuard<'static, Self>> {
        static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| {
            let site = Site::init().unwrap();
            site.edit("lab.yaml", "nodes:\n", "nodes:\n  k8s-cp4: { address: 192.168.100.11 }\n");
            site.lab("up").succeeds();
            let mut cluster = Cluster { site, data: json!({"classes": ["k8s_etcd"]}) };
            cluster.new_certificate();
            cluster.site.roll(THREE);
            assert_one_cluster(&cluster.site);
            cluster.into()
        });
        have_root().then(|| CLUSTER.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn edit(&mut self, change: impl FnOnce(&mut Value)) {
        change(&mut self.data);
        self.site.write("hieradata/roles/etcd.yaml", &format!("{:#}", self.data));
    }

    fn set(&mut self, setting: &str, value: impl Into<Value>) {
        self.edit(|data| data["k8s_etcd"]["config"]["common"][setting] = value.into());
    }

    /// Gives the members' new certificate.
    fn new_certificate(&mut self) -> String {
        let server = self.site.host("server");
        server.ok(CERTIFY);
        let [ca, cert, key] =
            ["ca.crt", "member.crt", "member.key"].map(|it| server.read(&format!("/root/{it}")));
        let entities = json!({"ca": {"cert": ca}, "kubernetes": {"cert": cert, "key": key}});
        self.edit(|data| data["k8s_tls_certs"]["entities"] = entities);
        cert
    }

    fn run(&self, nodes: &str) -> Output {
        self.site.lab(&format!("run --detailed-exitcodes {nodes}"))
    }

    fn outages(&self) -> Outages {
        Outages::watch(&self.site, "etcd.service", &MEMBERS)
    }

    /// For each member, whether its process has this argument.
    fn runs_with(&self, argument: &str) -> [bool; 3] {
        MEMBERS.map(|name| self.site.host(name).sh("ps -o args= -C etcd").stdout.contains(argument))
    }

    /// Starts a run, whose restart leaves etcd down until [`GO_ON`].
    fn stalled_holder(&self, host: &Host) -> Background {
        let wait = format!("ExecStartPre=sh -c 'while [ -e {STALL} ]; do sleep 0.2; done'");
        host.write(STALL, format!("[Service]\n{wait}\nTimeoutStartSec=infinity\n"));
        let mut run = self.site.command(&format!("run {}", host.node.name()));
        let holder = Background::start(&mut run, self.site.path("../holder.log"));
        eventually("it restarts", || host.ok("systemctl show etcd -P SubState") == "start-pre");
        holder
    }

    fn member_id(&self, name: &str) -> Value {
        ask(&self.site.host(name), "cluster/member/list", "{}")["header"]["member_id"].clone()
    }

    #[track_caller]
    fn is_at_rest(&self) {
        assert_one_cluster(&self.site);
        self.run(THREE).exits(0);
        self.site.cm("rollout status").says("etcd in production: idle, 3 of 3 healthy");
    }
}

#[test]
fn a_setting_and_then_the_certificates_change_with_one_member_down_at_most() {
    let Some(mut cluster) = Cluster::get() else { return };
    let (writer, outages) = (Writer::start(&cluster.site), cluster.outages());
    cluster.set("snapshot-count", 1001);
    cluster.site.roll(THREE);
    assert_eq!(cluster.runs_with("--snapshot-count=1001"), [true; 3]);

    let certificate = cluster.new_certificate();
    cluster.site.roll(THREE);
    for name in MEMBERS {
        let shown = "openssl s_client -connect 127.0.0.1:2379 </dev/null 2>/dev/null || :";
        assert!(cluster.site.host(name).ok(shown).contains(certificate.trim()));
    }
    assert_eq!(outages.one_at_a_time(), [2, 2, 2]);
    writer.lost_nothing(&cluster.site, &MEMBERS);
    cluster.is_at_rest();
}

#[test]
fn a_setting_that_stops_etcd_reaches_one_member_which_goes_back() {
    let Some(mut cluster) = Cluster::get() else { return };
    let units = |site: &Site| MEMBERS.map(|name| site.host(name).read(UNIT));
    let (before, outages) = (units(&cluster.site), cluster.outages());
    cluster.set("no-such-flag", 1);
    cluster.run(THREE).exits(6).says("it is back on its previous files, and healthy");

    // Neither more runs nor an unrelated deploy lets the halted change go further.
    cluster.edit(|data| data["unrelated"] = true.into());
    cluster.run(THREE).exits(6).says("pending: it waits for a slot in etcd: the rollout is halted");
    let counts = outages.one_at_a_time();
    assert_eq!(counts.iter().sum::<usize>(), 1);
    let tried = MEMBERS[counts.iter().position(|count| *count == 1).unwrap()];
    assert_eq!(units(&cluster.site), before);
    assert_one_cluster(&cluster.site);
    let why = format!("{tried} failed");
    let status = cluster.site.cm("rollout status").says("halted, 3 of 3 healthy");
    status.says(&why).says("it failed to restart");
    cluster.site.cm("nodes").says(&format!("is halted, as {why}: it failed to restart"));
    for node in cluster.site.cm("nodes --json --name k8s-cp?").json().as_array().unwrap() {
        let expected = if node["name"] == tried { "failed" } else { "pending" };
        assert!(node["status"] == expected || node["name"] == "k8s-cp4", "{node}");
    }

    cluster.set("no-such-flag", Value::Null);
    cluster.is_at_rest();
    assert_eq!(outages.one_at_a_time(), counts);
}

#[test]
fn a_killed_holder_a_server_restart_and_a_cut_take_no_second_member_down() {
    let Some(mut cluster) = Cluster::get() else { return };
    let (writer, outages) = (Writer::start(&cluster.site), cluster.outages());
    let [first, second, third] = MEMBERS.map(|name| cluster.site.host(name));
    cluster.set("snapshot-count", 1004);
    cluster.edit(|data| data["k8s_etcd::health_wait"] = 600.into());
    let activity = |site: &Site| site.rollout()["members"][0]["activity"].clone();

    let mut holder = cluster.stalled_holder(&first);
    first.ok("kill -KILL $(pidof cm-agent)");
    holder.exit_code();
    cluster.edit(|data| data["k8s_etcd::rollout"] = json!({"wait": 0, "soak": 1}));
    cluster.site.host("server").ok("systemctl kill -s KILL cm-server; systemctl restart cm-server");
    assert_ne!(activity(&cluster.site), "idle");
    cluster.run("k8s-cp2 k8s-cp3").exits(2).says("waits for a slot in etcd: k8s-cp1 ");

    // The change does not count as successful just because its slot has expired.
    eventually("the slot lapses", || activity(&cluster.site) == "lost");
    cluster.run("k8s-cp2 k8s-cp3").exits(2).says("k8s-cp1 has not said how its change went");
    first.ok(GO_ON);
    assert_one_cluster(&cluster.site);
    cluster.run("k8s-cp2").exits(2).says("k8s-cp1 has not said how its change went");
    // The killed run had not recorded its restart as done, so the member restarts again.
    cluster.site.roll("k8s-cp1");

    third.node.cut().unwrap();
    cluster.run("k8s-cp2").exits(2).says("k8s-cp3 is unhealthy");
    third.node.heal().unwrap();
    assert_eq!(outages.one_at_a_time(), [2, 0, 0]);
    assert_eq!(cluster.runs_with("--snapshot-count=1004"), [true, false, false]);

    // The next holder is itself cut off, and finishes when it is back.
    cluster.edit(|data| data["k8s_etcd::rollout"] = json!({"wait": 10, "soak": 1}));
    assert_one_cluster(&cluster.site);
    let mut holder = cluster.stalled_holder(&second);
    second.node.cut().unwrap();
    second.ok(GO_ON);
    cluster.run("k8s-cp3").exits(2).says("waits for a slot in etcd: k8s-cp2 ");
    second.node.heal().unwrap();
    assert_eq!(holder.exit_code(), Some(0));

    cluster.edit(|data| data["k8s_etcd::rollout"] = json!({"soak": 1}));
    cluster.site.roll(THREE);
    assert_eq!(outages.one_at_a_time(), [2, 1, 1]);
    assert_eq!(cluster.runs_with("--snapshot-count=1004"), [true; 3]);
    writer.lost_nothing(&cluster.site, &MEMBERS);
    cluster.is_at_rest();
}

#[test]
fn a_fourth_member_joins_from_data_alone_and_is_never_removed_unasked() {
    let Some(mut cluster) = Cluster::get() else { return };
    let (writer, outages) = (Writer::start(&cluster.site), cluster.outages());
    let peers = json!({"k8s-cp4": {"ip_address": "192.168.100.11"}});
    cluster.edit(|data| data["k8s_etcd"]["config"]["peers"] = peers);
    cluster.site.roll("");
    let fourth = cluster.site.host("k8s-cp4");
    let count = || ask(&fourth, "cluster/member/list", "{}")["members"].as_array().unwrap().len();
    assert_eq!(count(), 4);
    assert_eq!(outages.one_at_a_time(), [1, 1, 1]);
    writer.lost_nothing(&cluster.site, &["k8s-cp1", "k8s-cp4"]);
    // The member used the state `existing` for one start only.
    fourth.sh("ps -o args= -C etcd").says("--initial-cluster-state existing");
    assert!(!fourth.ok("systemctl show etcd -P ExecStart").contains("existing"));
    cluster.run("").exits(0);
    cluster.site.cm("rollout status").says("idle, 4 of 4 healthy");

    cluster.edit(|data| data["k8s_etcd"]["config"]["peers"] = json!({}));
    let refused = cluster.run("k8s-cp1").exits(6).says("k8s-cp4 at https://192.168.100.11:2380");
    refused.says("etcdctl member remove").says("its files are put back");
    assert!(cluster.site.host("k8s-cp1").read(UNIT).contains("k8s-cp4"));
    assert_eq!((count(), outages.one_at_a_time()), (4, vec![1, 1, 1]));

    let removal = json!({"ID": cluster.member_id("k8s-cp4")}).to_string();
    fourth.ok("systemctl disable --now etcd");
    ask(&cluster.site.host("k8s-cp1"), "cluster/member/remove", &removal);
    cluster.site.roll(THREE);
    cluster.is_at_rest();
}

/// Makes the cluster look like etcd 3.3 to the module, which starts each call with `--disable`.
const CURL_TO_3_3: &str = r#"#!/bin/sh
case "$*" in
--disable*/version*) echo '{"etcdserver":"3.3.25","etcdcluster":"3.3.0"}'; exit ;;
--disable*/v3/*) exit 22 ;;
--disable*/v3beta/*) touch /root/asked-v3beta ;;
esac
exec /usr/bin/curl "$@"
"#;

#[test]
fn a_member_with_an_empty_disk_is_replaced_while_the_others_are_there() {
    let Some(cluster) = Cluster::get() else { return };
    let (writer, outages) = (Writer::start(&cluster.site), cluster.outages());
    let (host, former) = (cluster.site.host("k8s-cp2"), cluster.member_id("k8s-cp2"));
    host.ok("systemctl stop etcd; rm -r /var/lib/etcd/member");

    // The member never founds a cluster by itself, whether or not it can see the others.
    host.sh("! systemctl start etcd; systemctl stop etcd").succeeds();
    host.node.cut().unwrap();
    host.sh("! etcd-membership join").succeeds().says("no other member answers");
    host.node.heal().unwrap();
    eventually("it is back", || host.sh("ping -c1 -W1 192.168.100.8").code == 0);
    assert_eq!(host.ok("ls /var/lib/etcd"), "");

    // The module does not change the cluster on mistaken data, or where that could cost the quorum.
    let settings = host.read(MEMBERSHIP);
    for (mistake, refusal) in [
        ("own_url=https://192.168.100.10:2380", "192.168.100.10 is not an address of this host"),
        ("own_url=https://192.168.100.99:2380", "192.168.100.99 is not an address of this host"),
        ("name=k8s-cp9", "is k8s-cp2, not k8s-cp9"),
        (CLUSTER_OF_ONE, "etcdctl member add k8s-cp2 --learner"),
    ] {
        host.write(MEMBERSHIP, format!("{settings}\n{mistake}\n"));
        host.sh("! etcd-membership join").succeeds().says(refusal);
    }
    host.write(MEMBERSHIP, settings);

    host.write("/usr/local/bin/curl", CURL_TO_3_3);
    host.ok("chmod +x /usr/local/bin/curl");
    cluster.site.roll("k8s-cp2");
    host.ok("rm /usr/local/bin/curl /root/asked-v3beta");
    request(&host, "cluster/member/list", "{}").succeeds();
    assert_ne!(cluster.member_id("k8s-cp2"), former);
    assert_eq!(outages.one_at_a_time(), [0, 1, 0]);
    writer.lost_nothing(&cluster.site, &MEMBERS);
    cluster.is_at_rest();
}
