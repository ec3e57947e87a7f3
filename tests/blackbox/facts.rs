//! Facts: equal to Facter's, extended by files and scripts, and off the network unless asked.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Host, Output, Repo, Run, lab};

/// Every fact that real sites were seen to use. A trailing `?` marks one that a host may lack.
const IN_USE: &str = "os.name networking.fqdn os.release.full os.distro.codename os.release.major \
    networking.hostname networking.ip networking.domain os.architecture os.family is_virtual \
    processors.count mountpoints networking.primary networking.ip6 networking.interfaces dmi? ssh \
    memory.system.total_bytes fqdn hostname lsbdistcodename ipaddress architecture domain \
    processorcount ipaddress6 memorysize_mb kernelversion kernelrelease virtual";

/// The names, at any depth, of facts that change from one moment to the next.
const VOLATILE: &str = "available available_bytes capacity used used_bytes memoryfree memoryfree_mb \
    swapfree swapfree_mb system_uptime uptime uptime_days uptime_hours uptime_seconds";

/// Returns Facter's facts, for just the names that cm has: unrestricted, Facter would also ask
/// cloud services.
fn facter(host: &Host, ours: &Value) -> Value {
    let names: Vec<&str> = ours.as_object().unwrap().keys().map(String::as_str).collect();
    host.write(
        "/tmp/facter.conf",
        r#"facts: { blocklist: [EC2, ec2_metadata, ec2_userdata, az_metadata, gce, cloud] }"#,
    );
    let line = format!("facter --config /tmp/facter.conf --json --show-legacy {}", names.join(" "));
    host.sh(&line).succeeds().json()
}

/// Lists each of our facts that Facter lacks or gives another value for.
fn differences(path: &str, ours: &Value, theirs: &Value) -> Vec<String> {
    let below = |key: &str, ours, theirs| differences(&format!("{path}/{key}"), ours, theirs);
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(_)) => (ours.iter())
            .filter(|(key, _)| !VOLATILE.split_whitespace().any(|name| name == *key))
            .flat_map(|(key, value)| below(key, value, &theirs[key]))
            .collect(),
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).flat_map(|(ours, theirs)| below("*", ours, theirs)).collect()
        }
        _ if ours == theirs => Vec::new(),
        _ => vec![format!("{path}: cm has {ours}, Facter {theirs}")],
    }
}

#[test]
fn facts_are_equal_to_facters_on_the_same_node() {
    let Some([host]) = lab::boot([lab::spec("web1.example.com", 1)]) else { return };
    host.install("facter ruby-sys-filesystem lsb-release openssh-client");
    host.ok(
        "mkdir -p /etc/ssh '/mnt/a b'; ssh-keygen -A; mount -t tmpfs -o size=1m tmpfs '/mnt/a b'
             ip address add 10.9.0.1/16 dev eth0; ip address add 2001:db8::5/48 dev eth0 nodad
             ip link add left type veth peer name right",
    );
    host.write("/etc/facter/facts.d/site.txt", "Rack=r 1\n");
    host.write("/etc/facter/facts.d/script", "#!/bin/sh\necho 'disk_plan: {count: 2}'\n");
    let mut ours = host.sh("cm facts --json").succeeds().json();
    for only_ours in ["cm_puppet", "cm_version", "machine_id"] {
        assert!(ours.as_object_mut().unwrap().remove(only_ours).is_some());
    }
    let theirs = facter(&host, &ours);
    assert_eq!(differences("", &ours, &theirs), [""; 0]);

    for name in IN_USE.split_whitespace() {
        let pointer = format!("/{}", name.trim_end_matches('?').replace('.', "/"));
        let keys = |facts: &Value| {
            let found = facts.pointer(&pointer).filter(|found| !found.is_null() && *found != "")?;
            let mut keys: Vec<String> =
                found.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
            keys.sort();
            Some(keys)
        };
        assert!(name.ends_with('?') || keys(&ours).is_some(), "{name} is missing");
        assert_eq!(keys(&ours), keys(&theirs), "{name}");
    }
    assert_eq!(
        [&ours["fqdn"], &ours["ipaddress6"], &ours["rack"]],
        ["web1.example.com", "2001:db8::5", "r 1"]
    );
}

#[test]
fn built_in_facts_start_no_process_and_open_no_connection() {
    let Some(host) = lab::fresh() else { return };
    host.install("strace");
    let trace = host.sh("strace -f -e trace=%process,%network cm facts kernel").succeeds();
    assert_eq!(trace.stdout, "Linux\n");
    trace.says("AF_NETLINK").never_says("clone").never_says("fork").never_says("connect(");

    // The hosts file calls this host something other than `NAME.DOMAIN`, so only the resolver finds
    // the name.
    host.ok("echo '192.168.100.1 real.example.org node1' >/etc/hosts");
    assert_eq!(host.ok("cm facts fqdn"), "node1");
    host.write("/etc/cm/facts.yaml", "dns: true\n");
    assert_eq!(host.ok("cm facts fqdn"), "real.example.org");
}

/// `cm facts`, with the repo's `host.d` as the host's only directory.
fn facts(repo: &Repo, settings: &str, arguments: &str) -> Output {
    repo.write("facts.yaml", format!("dirs: [host.d]\n{settings}"));
    repo.cm(&format!("facts --settings facts.yaml --repo . {arguments}")).run()
}

#[test]
fn external_facts_beat_built_in_ones_and_the_hosts_beat_modules() {
    let repo = Repo::with("- notice: 'rack {{ facts.rack }}, {{ facts.kernel }}'");
    repo.write("modules/site/facts.d/a.yaml", "kernel: Mine\nrack: 1\nlist: [a.b, {c.d: true}]\n")
        .write("modules/site/facts.d/b", "#!/bin/sh\necho RACK=2; echo role=module\n")
        .write("modules/site/facts.d/b.bak", "#!/bin/sh\necho rack=old\n")
        .write("modules/site/facts.d/README.md", "rack=prose\n")
        .write("host.d/role.json", r#"{"role": "host"}"#);
    let found = facts(&repo, "", "--json kernel rack role list.1.c.d").succeeds();
    assert_eq!(
        found.json(),
        json!({"kernel": "Mine", "rack": "2", "role": "host", "list.1.c.d": true})
    );
    assert_eq!(found.stderr, "");
    repo.apply("").succeeds().says("rack 2, Mine");

    // `--facts` reads what `cm facts` prints.
    repo.write("saved.yaml", facts(&repo, "", "").succeeds().stdout);
    repo.cm("compile a --facts saved.yaml").run().succeeds().says("rack 2, Mine");
    facts(&repo, "", "os.famly").exits(1).says("did you mean `family`?");
    facts(&repo, "timeuot: 1", "").exits(2).says("unknown field `timeuot`");
}

#[test]
fn a_fact_source_that_hangs_or_fails_is_named_and_gives_nothing() {
    let repo = Repo::empty();
    repo.write("host.d/fails", "#!/bin/sh\necho half=1; echo no disk >&2; exit 3\n")
        .write("host.d/broken.yaml", "a: [\n")
        .write("host.d/list.json", "[1]")
        .write("host.d/works.txt", "whole=1\n");
    let output =
        facts(&repo, "", "--json").succeeds().says("host.d/fails: it exited with status 3");
    let found = output.says("no disk").says("host.d/broken.yaml").says("must hold a hash").json();
    assert_eq!((&found["half"], &found["whole"]), (&Value::Null, &json!("1")));

    repo.write("host.d/hangs", "#!/bin/sh\nexec sleep 9999\n");
    facts(&repo, "timeout: 1s", "whole").succeeds().says("host.d/hangs: it timed out after 1 s");
}

/// A metadata service on loopback that wants a token. Gives its URL and the paths asked for.
fn metadata_service() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, asked) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let log = asked.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            log.lock().unwrap().push(path.to_owned());
            let (status, body) = match path.trim_start_matches("/latest/meta-data/") {
                "/latest/api/token" if head[0].starts_with("PUT") => (200, "ticket"),
                _ if !head.iter().any(|line| line.ends_with("token: ticket")) => (401, ""),
                "" => (200, "instance-id\nplacement/\npublic-keys/\niam/\ngone"),
                "instance-id" => (200, "i-1"),
                "placement/" => (200, "region"),
                "placement/region" => (200, "north"),
                "public-keys/" => (200, "0=ops"),
                "public-keys/0/" => (200, "openssh-key"),
                "public-keys/0/openssh-key" => (200, "ssh-rsa AAAA\n"),
                "iam/" => (200, "security-credentials/"),
                _ => (404, ""),
            };
            let length = body.len();
            write!(
                stream,
                "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    (url, asked)
}

#[test]
fn instance_metadata_is_read_only_when_asked_for_and_without_credentials() {
    let (repo, (url, asked)) = (Repo::empty(), metadata_service());
    facts(&repo, "", "ec2_metadata").exits(1);
    assert_eq!(
        facts(&repo, &format!("ec2_metadata: {url}"), "--json ec2_metadata").succeeds().json(),
        json!({
            "instance-id": "i-1",
            "placement": {"region": "north"},
            "public-keys": {"0": {"openssh-key": "ssh-rsa AAAA"}},
            "iam": {},
        })
    );
    assert!(!asked.lock().unwrap().concat().contains("credentials"));

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!("timeout: 1\nec2_metadata: http://{}", silent.local_addr().unwrap());
    facts(&repo, &settings, "kernel").succeeds().says("it took more than 1 s");
}
