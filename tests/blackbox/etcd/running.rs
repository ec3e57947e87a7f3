//! One cluster, started side by side, on which the tests take turns. Each leaves it in sync.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::writer::Writer;
use super::{MEMBERS, ask, assert_one_cluster, request, starts, statuses};
use crate::support::rollout::Outages;
use crate::support::{Output, Site, have_root};

struct Cluster {
    site: Site,
    /// All that the runs have printed.
    transcript: String,
}

impl Cluster {
    fn get() -> Option<MutexGuard<'static, Self>> {
        static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| {
            let mut cluster = Cluster { site: Site::init().unwrap(), transcript: String::new() };
            cluster.site.lab("up").succeeds();
            cluster.run("--noop").exits(2);
            cluster.run("").exits(2);
            assert_one_cluster(&cluster.site);
            cluster.into()
        });
        have_root().then(|| CLUSTER.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn run(&mut self, arguments: &str) -> Output {
        let output = self.site.lab(&format!("run --detailed-exitcodes {arguments}"));
        self.transcript += &output.to_string();
        output
    }

    fn starts(&self) -> [usize; 3] {
        MEMBERS.map(|name| starts(&self.site.host(name)))
    }

    /// Asserts that one run repairs the cluster, and starts each member exactly this often.
    #[track_caller]
    fn mend(&mut self, expected: [usize; 3]) -> Output {
        let before = self.starts();
        let output = self.run("--serial").exits(2);
        assert_one_cluster(&self.site);
        self.run("").exits(0);
        let after = self.starts();
        assert_eq!([0, 1, 2].map(|member| after[member] - before[member]), expected, "{output}");
        output
    }
}

#[test]
fn etcd_never_starts_with_the_packages_own_settings() {
    let Some(cluster) = Cluster::get() else { return };
    for host in MEMBERS.map(|name| cluster.site.host(name)) {
        // The package's unit keeps its data in `default`.
        assert_eq!(host.ok("ls /var/lib/etcd"), "member");
        // The first thing that each member ever did was to join the one cluster.
        let id = ask(&host, "cluster/member/list", "{}")["header"]["cluster_id"].clone();
        let id: u64 = id.as_str().unwrap().parse().unwrap();
        let joined = host.ok("journalctl -u etcd -o cat | grep '^starting member '");
        assert!(
            joined.lines().all(|line| line.ends_with(&format!(" in cluster {id:x}"))),
            "{joined}"
        );
    }
    assert_one_cluster(&cluster.site);
}

#[test]
fn members_answer_only_over_tls_to_a_client_with_a_certificate() {
    let Some(cluster) = Cluster::get() else { return };
    let host = cluster.site.host("k8s-cp1");
    request(&host, "cluster/member/list", "{}").succeeds();
    for port in [2379, 2380] {
        for scheme in ["http", "https"] {
            let url = format!("{scheme}://192.168.100.9:{port}/version");
            host.sh(&format!("! curl -fsS --cacert /etc/etcd/own_ca.crt {url}")).succeeds();
        }
    }
    assert_eq!(
        host.ok("cd /etc/etcd; stat -c '%n %a' . * /var/lib/etcd"),
        ". 700\nk8s-api.crt 644\nk8s-api.key 600\nown_ca.crt 644\n/var/lib/etcd 700"
    );
}

#[test]
fn a_second_run_changes_nothing_and_restarts_nothing() {
    let Some(mut cluster) = Cluster::get() else { return };
    let hosts = MEMBERS.map(|name| cluster.site.host(name));
    let state =
        || hosts.each_ref().map(|host| host.state(&["/var/lib/cm", "/var/lib/etcd/member"]));
    let before = state();
    cluster.run("").exits(0);
    assert!(state() == before);
    assert_eq!(statuses(&cluster.site), ["unchanged"; 3]);
}

#[test]
fn a_changed_heartbeat_interval_restarts_each_member_once() {
    let Some(mut cluster) = Cluster::get() else { return };
    cluster.site.edit(
        "hieradata/common.yaml",
        "heartbeat-interval: 250",
        "heartbeat-interval: 200",
    );
    cluster.run("--noop").exits(2).says("+  --heartbeat-interval 200");
    cluster.mend([1, 1, 1]);
    for name in MEMBERS {
        cluster.site.host(name).sh("ps -o args= -C etcd").says("--heartbeat-interval 200");
    }
}

#[test]
fn the_members_own_certificates_are_replaced_only_under_a_slot() {
    let Some(cluster) = Cluster::get() else { return };
    let site = &cluster.site;
    let certificates = || MEMBERS.map(|name| site.host(name).read("/etc/etcd/k8s-api.crt"));
    let (before, writer) = (certificates(), Writer::start(site));
    let outages = Outages::watch(site, "etcd.service", &MEMBERS);
    let lifetime = "k8s_etcd::certificate_lifetime: 60d\nclasses:";
    site.edit("hieradata/roles/etcd.yaml", "classes:", lifetime);

    site.cm("rollout pause").succeeds();
    site.lab("run --detailed-exitcodes")
        .exits(2)
        .says("waits for a slot in etcd: the rollout is paused");
    assert_eq!(certificates(), before);
    site.cm("rollout resume").succeeds();
    site.roll("");
    assert!(certificates().iter().zip(&before).all(|(new, old)| new != old));
    assert_eq!(outages.one_at_a_time(), [1, 1, 1]);
    writer.lost_nothing(site, &MEMBERS);
    site.lab("run --detailed-exitcodes").exits(0);
}

#[test]
fn an_edited_unit_is_put_right_with_one_restart() {
    let Some(mut cluster) = Cluster::get() else { return };
    let (host, unit) = (cluster.site.host("k8s-cp1"), "/etc/systemd/system/etcd.service");
    let declared = host.read(unit);
    host.ok(&format!("sed -i s/RestartSec=5/RestartSec=9/ {unit}; systemctl daemon-reload"));
    cluster.mend([1, 0, 0]);
    assert_eq!(host.read(unit), declared);
    assert_eq!(host.ok("systemctl show etcd -P RestartUSec"), "5s");
}

#[test]
fn a_deleted_key_is_put_right_with_one_restart() {
    let Some(mut cluster) = Cluster::get() else { return };
    let (host, key) = (cluster.site.host("k8s-cp2"), "/etc/etcd/k8s-api.key");
    let lost = host.read(key);
    host.ok(&format!("rm {key}"));
    cluster.mend([0, 1, 0]);
    assert!(host.read(key) != lost);
}

#[test]
fn a_stopped_service_is_started_once() {
    let Some(mut cluster) = Cluster::get() else { return };
    cluster.site.host("k8s-cp3").ok("systemctl stop etcd");
    cluster.mend([0, 0, 1]);
}

#[test]
fn a_disabled_member_stops_and_keeps_its_data() {
    let Some(mut cluster) = Cluster::get() else { return };
    let host = cluster.site.host("k8s-cp3");
    cluster.site.write("hieradata/nodes/k8s-cp3.yaml", "k8s_etcd: { enable: false }");
    cluster.run("k8s-cp3").exits(2);
    assert_eq!(
        host.ok("systemctl show etcd -P ActiveState -P UnitFileState"),
        "inactive\ndisabled"
    );
    cluster.site.write("hieradata/nodes/k8s-cp3.yaml", "{}");
    // The member must have kept its data, or it could not join again.
    cluster.mend([0, 0, 1]);
}

#[test]
fn a_members_key_stays_on_it_and_is_never_printed() {
    let Some(mut cluster) = Cluster::get() else { return };
    // A damaged key file is replaced, and backed up.
    cluster.site.host("k8s-cp1").ok("echo damaged >/etc/etcd/k8s-api.key");
    cluster.run("--noop -- --diff").exits(2).says("its key is lost");
    cluster.mend([1, 0, 0]);

    // The first line of a key's base64 ends in secret bytes.
    let key = cluster.site.host("k8s-cp1").read("/etc/etcd/k8s-api.key");
    let key = key.lines().nth(1).unwrap();
    let holders = |node: &str, text: &str, dirs: &str| {
        let journal = "journalctl --sync; journalctl --all >/tmp/journal";
        cluster
            .site
            .host(node)
            .ok(&format!("{journal}; grep -rlsF -D skip -e '{text}' {dirs} /tmp || :"))
    };
    assert_eq!(holders("k8s-cp1", key, "/etc /run /var"), "/etc/etcd/k8s-api.key");
    for other in ["k8s-cp2", "server"] {
        assert_eq!(holders(other, key, "/etc /run /var"), "");
    }
    let reports = cluster.site.lab("exec server cm reports k8s-cp1 --json").says("k8s-api.crt");
    let printed = cluster.transcript.clone() + &reports.stdout;
    assert!(!printed.contains(key));
    let database = "/var/lib/cm-server/cm.db*";
    assert_ne!(holders("server", "k8s-api.crt", database).replace("/tmp/journal", ""), "");
    assert_eq!(holders("server", "PRIVATE KEY", database), "");
    assert!(!printed.contains("PRIVATE KEY"));
}
