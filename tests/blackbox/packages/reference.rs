//! The etcd cluster on nodes whose packages are RPMs, with the reference data unchanged.

use std::fs;
use std::thread;

use super::site::{self, Family, Pkg};
use crate::support::{Host, Repo, Run, checkout, lab};

const CERTIFICATES: &str = "
    cd /tmp; new='openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc'
    $new -subj /CN=ca -keyout CA_KEY -out CA_CERT -addext basicConstraints=critical,CA:true
    $new -subj /CN=etcd -keyout KUBERNETES_KEY -out KUBERNETES_CERT -CA CA_CERT -CAkey CA_KEY \
        -addext subjectAltName=IP:192.168.100.8,IP:192.168.100.9,IP:192.168.100.10,IP:127.0.0.1 \
        -addext extendedKeyUsage=serverAuth,clientAuth";

const CURL: &str = "curl -fsS --cacert /etc/etcd/own_ca.crt --cert /etc/etcd/k8s-api.crt \
                    --key /etc/etcd/k8s-api.key https://127.0.0.1:2379";

fn fixture(name: &str) -> String {
    fs::read_to_string(checkout().join("tests/fixtures/etcd-reference").join(name)).unwrap()
}

fn control_repo(host: &Host) -> Repo {
    host.ok(CERTIFICATES);
    let mut data = fixture("data.yaml");
    for name in ["CA_KEY", "CA_CERT", "KUBERNETES_KEY", "KUBERNETES_CERT"] {
        let pem = host.ok(&format!("cat /tmp/{name}")).replace('\n', "\n        ");
        data = data.replace(&format!("@@{name}@@"), &pem);
    }
    let repo = Repo::with("- include: k8s_etcd");
    repo.write("hieradata/common.yaml", data)
        .write("site.yaml", "nodes: [{ match: ., classes: [site] }]");
    let mut copy = std::process::Command::new("cp");
    copy.arg("-r")
        .arg(checkout().join("modules/k8s_etcd"))
        .arg(repo.path().join("modules"))
        .run()
        .succeeds();
    repo
}

fn offer_etcd(host: &Host) {
    site::become_red_hat(host);
    host.ok("dpkg-deb --extract /srv/apt/etcd-server_*.deb /tmp/etcd");
    for version in ["3.4.7-1.el7", "3.4.9-1.el7"] {
        let etcd = Pkg::new("etcd", version).copy("/opt/etcd/etcd", "/tmp/etcd/usr/bin/etcd");
        etcd.architecture(std::env::consts::ARCH).build(host, Family::Dnf, "/srv/repo");
    }
    host.ok("createrepo_c --quiet /srv/repo");
}

#[test]
fn the_reference_data_pins_an_rpm_and_forms_a_cluster() {
    let members = [("k8s-cp1", 8), ("k8s-cp2", 9), ("k8s-cp3", 10)];
    let Some(hosts) = lab::boot(members.map(|(name, host)| lab::spec(name, host))) else { return };
    let on_each = |work: &(dyn Fn(&Host) + Sync)| {
        thread::scope(|scope| hosts.iter().for_each(|host| drop(scope.spawn(move || work(host)))));
    };
    let repo = control_repo(&hosts[0]);
    on_each(&|host| {
        offer_etcd(host);
        host.load(&repo);
    });

    hosts[0].apply_loaded("--noop").exits(2).says("+ Package[etcd]  install 3.4.7-1.el7");
    hosts[0].sh("rpm -q etcd").says("not installed");
    on_each(&|host| drop(host.apply_loaded("").exits(2)));

    let cluster = |host: &Host| {
        let healthy = || host.sh(&format!("{CURL}/health")).contains(r#""health":"true""#);
        crate::support::eventually("the member is healthy", healthy);
        let members = host.sh(&format!("{CURL}/v3/cluster/member/list -d {{}}")).json();
        assert_eq!(members["members"].as_array().unwrap().len(), 3);
        members["header"]["cluster_id"].as_str().unwrap().to_owned()
    };
    for host in &hosts {
        assert_eq!(cluster(host), cluster(&hosts[0]));
        assert_eq!(
            host.ok("rpm -q --qf '%{EVR}' -f $(readlink /proc/$(pgrep -x etcd)/exe)"),
            "3.4.7-1.el7"
        );
        host.sh("dnf -q check-update").exits(100).says("3.4.9-1.el7");
        host.apply_loaded("").exits(0);
    }
    let trimmed = |text: String| text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    assert_eq!(
        trimmed(hosts[0].read("/etc/systemd/system/etcd.service")),
        trimmed(fixture("k8s-cp1.etcd.service"))
    );
}
