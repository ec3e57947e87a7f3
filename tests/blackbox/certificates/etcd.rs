//! An etcd cluster that starts on supplied certificates, and moves to its members' own.

use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::{P256, make_ca};
use crate::support::{Host, Run, Site, eventually, tools};

const MEMBERS: [&str; 3] = ["k8s-cp1", "k8s-cp2", "k8s-cp3"];
const DATA: &str = "hieradata/secrets/tls.yaml";

const SUPPLY: &str = r#"
openssl req -config /dev/null -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout kubernetes.key -out kubernetes.crt -subj /CN=members -CA ca.crt -CAkey ca.key \
    -addext extendedKeyUsage=serverAuth,clientAuth \
    -addext subjectAltName=IP:192.168.100.8,IP:192.168.100.9,IP:192.168.100.10,IP:127.0.0.1
{
    echo 'k8s_tls_certs:'; echo '  entities:'
    for name in ca kubernetes; do
        echo "    $name:"
        echo '      cert: |'; sed 's/^/        /' $name.crt
        echo '      key: |'; sed 's/^/        /' $name.key
    done
} >tls.yaml"#;

/// The tests of Kubernetes keep their objects in this cluster too. Each leaves it in sync.
pub fn cluster() -> Option<MutexGuard<'static, Site>> {
    static SITE: LazyLock<Mutex<Site>> = LazyLock::new(|| {
        let site = Site::init().unwrap();
        let mounts = format!("mounts: {{ /opt/tools: {} }}", tools::dir().unwrap().display());
        site.edit("lab.yaml", "192.168.100.8 }", &format!("192.168.100.8, {mounts} }}"));
        let script = format!("mkdir hieradata/secrets; cd $_\n{}{SUPPLY}", make_ca("ca", P256, ""));
        Command::new("bash").args(["-ec", &script]).current_dir(site.path("")).run().succeeds();
        site.lab("up").succeeds();
        settle(&site);
        check_supplied_keys_stay_secret(&site);

        let files = "--certificate /srv/repo/hieradata/secrets/ca.crt \
                     --key /srv/repo/hieradata/secrets/ca.key";
        site.lab(&format!("exec server cm certificate ca import etcd {files}")).succeeds();
        site.write(DATA, "{}");
        settle(&site);
        site.into()
    });
    tools::dir().map(|_| SITE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Runs all the agents until none has anything left to do. No run may fail.
pub fn settle(site: &Site) {
    eventually("the members are in sync", || {
        let output = site.lab("run --detailed-exitcodes").never_says("PRIVATE KEY");
        assert!([0, 2].contains(&output.code), "{output}");
        output.code == 0
    });
}

/// Returns the first line of a key's base64, which ends in secret bytes.
fn key_line(site: &Site, name: &str) -> String {
    site.read(&format!("hieradata/secrets/{name}.key")).lines().nth(1).unwrap().to_owned()
}

fn holders(host: &Host, text: &str, dirs: &str) -> String {
    let journal = "journalctl --sync; journalctl --all >/tmp/journal";
    host.ok(&format!("{journal}; grep -rlsF -D skip -e '{text}' {dirs} /tmp || :"))
}

fn check_supplied_keys_stay_secret(site: &Site) {
    let (ca_key, member_key) = (key_line(site, "ca"), key_line(site, "kubernetes"));
    let member = site.host("k8s-cp2");
    assert_eq!(member.read("/etc/etcd/k8s-api.crt"), site.read("hieradata/secrets/kubernetes.crt"));
    assert_eq!(holders(&member, &ca_key, "/etc /root /run /var"), "");
    assert_eq!(holders(&member, &member_key, "/etc /run /var/log"), "/etc/etcd/k8s-api.key");
    for key in [ca_key, member_key] {
        assert_eq!(holders(&site.host("server"), &key, "/run /var"), "");
    }
}

/// Asks k8s-cp3, with these flags of curl for a certificate.
fn version(from: &Host, port: u16, flags: &str) -> i32 {
    let url = format!("https://192.168.100.10:{port}/version");
    from.sh(&format!("cd /etc/etcd; curl --http1.1 -fsS --cacert own_ca.crt {flags} {url}")).code
}

#[test]
fn members_move_from_a_supplied_certificate_to_their_own_by_an_import() {
    let Some(site) = cluster() else { return };
    let mut keys = vec![site.read("hieradata/secrets/kubernetes.key")];
    for (name, address) in MEMBERS.into_iter().zip([8, 9, 10]) {
        let host = site.host(name);
        let key = host.read("/etc/etcd/k8s-api.key");
        assert!(!keys.contains(&key));
        keys.push(key);
        // What the running member shows, on both of its ports, is what cm wrote.
        for port in [2379, 2380] {
            host.sh(&format!(
                "cd /etc/etcd; openssl s_client -connect 192.168.100.{address}:{port} \
                   -cert k8s-api.crt -key k8s-api.key </dev/null | openssl x509 >/tmp/shown
                 cmp /tmp/shown k8s-api.crt; openssl x509 -noout -text -in /tmp/shown"
            ))
            .succeeds()
            .says(&format!(
                "DNS:{name}, DNS:localhost, IP Address:127.0.0.1, IP Address:192.168.100.{address}\n"
            ))
            .says("TLS Web Server Authentication, TLS Web Client Authentication");
        }
        let health = "cd /etc/etcd; curl -fsS --cacert own_ca.crt --cert k8s-api.crt \
                      --key k8s-api.key https://127.0.0.1:2379/health";
        eventually("it has a quorum", || host.sh(health).contains(r#""health":"true""#));
    }
    assert_eq!(holders(&site.host("server"), &key_line(&site, "ca"), "/run /var"), "");
}

#[test]
fn an_agents_certificate_is_neither_a_peer_nor_a_client() {
    let Some(site) = cluster() else { return };
    let host = site.host("k8s-cp2");
    for port in [2379, 2380] {
        assert_eq!(version(&host, port, "--cert k8s-api.crt --key k8s-api.key"), 0);
        let agents = "--cert /var/lib/cm/ssl/cert.pem --key /var/lib/cm/ssl/key.pem";
        assert_ne!(version(&host, port, agents), 0);
    }
}

#[test]
fn the_cas_key_is_rotated_under_the_running_cluster() {
    let Some(site) = cluster() else { return };
    let files = || {
        let read = |host: Host| {
            ["own_ca.crt", "k8s-api.crt"].map(|it| host.read(&format!("/etc/etcd/{it}")))
        };
        MEMBERS.map(|name| read(site.host(name)))
    };
    let rotate =
        |step: &str| site.lab(&format!("exec server cm certificate ca rotate etcd {step}"));

    // An earlier test may have left an API server in this node's data, and it would restart too.
    site.write("hieradata/nodes/k8s-cp1.yaml", "{}");

    // When a step is forced too early, the others do not trust the first member to change, and it
    // is rolled back.
    let original = files();
    rotate("start").succeeds();
    rotate("switch").says("k8s-cp1, k8s-cp2, k8s-cp3");
    rotate("switch --force").succeeds();
    site.write("hieradata/nodes/k8s-cp2.yaml", "k8s_etcd::health_wait: 3");
    assert_eq!(site.lab("run k8s-cp2 --detailed-exitcodes").code & 4, 4);
    site.lab("run k8s-cp3").says("halted");
    assert!(files() == original);
    site.write("hieradata/nodes/k8s-cp2.yaml", "{}");
    site.lab("exec server cm rollout resume").succeeds();

    // Each step lists which of the two files it changes. A member that lost its quorum would fail
    // its run.
    for (step, changes) in
        [("undo", [true, false]), ("switch", [false, true]), ("finish", [true, false])]
    {
        let before = files();
        rotate(step).succeeds();
        settle(&site);
        for (old, new) in before.iter().zip(files()) {
            assert_eq!([0, 1].map(|file| old[file] != new[file]), changes, "{step}");
        }
    }
    let host = site.host("k8s-cp1");
    assert!(!host.read("/etc/etcd/own_ca.crt").contains(&site.read("hieradata/secrets/ca.crt")));
    assert_eq!(version(&host, 2380, "--cert k8s-api.crt --key k8s-api.key"), 0);
}
