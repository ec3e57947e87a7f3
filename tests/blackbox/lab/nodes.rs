//! What a node is, and that it leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Host, Repo, Run, eventually, have_root, lab};

#[test]
fn nodes_are_real_hosts_on_a_network_of_their_own() {
    let far = cm_lab::NodeSpec::new("db".parse().unwrap(), "10.7.0.5".parse().unwrap());
    let Some([web, db]) = lab::boot([lab::spec("web.example.com", 1), far]) else { return };
    assert_eq!(
        web.ok("systemctl is-system-running; hostname; hostname -f"),
        "running\nweb\nweb.example.com"
    );
    assert_ne!(web.read("/etc/machine-id"), db.read("/etc/machine-id"));
    assert_eq!(web.ok("ls /sys/class/net"), "eth0\nlo");
    web.sh("cm --version").succeeds();
    web.sh("systemd-run --scope true").succeeds();

    let reaches = |from: &Host, to| from.sh(&format!("ping -c 1 -W 1 {to}")).code == 0;
    eventually("web reaches db", || reaches(&web, "db"));
    db.node.cut().unwrap();
    assert!(!reaches(&web, "db") && !reaches(&db, "web"));
    db.node.heal().unwrap();
    eventually("the partition is healed", || reaches(&db, "web"));

    let taken = web.lab.boot(&[lab::spec("late", 1)]).unwrap_err();
    assert!(taken.to_string().contains("both have the address 192.168.100.1"), "{taken}");
    web.lab.boot(&[lab::spec("late", 3)]).unwrap();
    eventually("db knows the new node", || reaches(&db, "late"));
}

#[test]
fn a_firewall_starts_in_a_node_and_guards_only_that_node() {
    let Some([web, db]) = lab::boot([lab::spec("web", 1), lab::spec("db", 2)]) else { return };
    let reaches = |from: &Host, to| from.sh(&format!("ping -c 1 -W 1 {to}")).code == 0;
    eventually("db reaches web", || reaches(&db, "web"));
    web.install("nftables");
    db.install("nftables");
    db.ok("nft add table inet own");
    web.write(
        "/etc/nftables.conf",
        "flush ruleset
         table inet guard {
             chain input { type filter hook input priority 0; icmp type echo-request drop; }
         }\n",
    );
    web.ok("systemctl enable --now nftables");
    assert!(!reaches(&db, "web"));
    eventually("web still reaches db", || reaches(&web, "db"));
    assert_eq!(db.ok("nft list tables"), "table inet own");

    // Rules belong to a network namespace, so those of the machine are out of the node's reach.
    let machines = std::fs::read_link("/proc/self/ns/net").unwrap();
    assert_ne!(Path::new(&web.ok("readlink /proc/1/ns/net")), machines);
}

#[test]
fn a_node_keeps_its_files_and_packages_over_a_reboot() {
    let Some(host) = lab::fresh() else { return };
    let files = Repo::empty();
    files.write("a b/tool", "#!/bin/sh\necho hello\n");
    host.copy_in(&files.path(), "/opt/tree");
    host.copy_in(&files.path().join("a b/tool"), "/opt/single/tool");
    host.install("cron");
    host.write("/run/volatile", "");
    host.node.reboot().unwrap();
    assert_eq!(host.ok("'/opt/tree/a b/tool'; /opt/single/tool"), "hello\nhello");
    assert_eq!(host.ok("systemctl is-active cron; test ! -e /run/volatile"), "active");
}

#[test]
fn the_state_of_a_node_is_steady_and_shows_each_kind_of_change() {
    let Some(host) = lab::fresh() else { return };
    let mut state = host.state(&[]);
    assert_eq!(host.state(&[]), state);
    for change in [
        "touch /etc/hostname",
        "chmod 700 /opt",
        "mount -t tmpfs tmpfs /tmp",
        "sysctl net.core.somaxconn=77",
        "systemctl restart systemd-logind",
    ] {
        host.ok(change);
        let before = std::mem::replace(&mut state, host.state(&[]));
        assert!(state != before, "`{change}` went unseen");
    }
}

/// The owner is this same test, run again in a child process.
#[test]
fn a_lab_vanishes_when_its_owner_is_killed() {
    const AS_OWNER: &str = "CM_TEST_LAB_OWNER";
    if std::env::var_os(AS_OWNER).is_some() {
        let host = lab::fresh().unwrap();
        // The overlay's options name the lab's directory on the host.
        println!("\n{}", host.ok("grep -o 'upperdir=[^,]*' /proc/self/mounts | head -1"));
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    if !have_root() {
        return;
    }
    let mut owner = Command::new(std::env::current_exe().unwrap());
    owner.args(["--nocapture", "a_lab_vanishes_when_its_owner_is_killed"]).env(AS_OWNER, "1");
    let mut owner = owner.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map(Result::unwrap);
    let upper = lines.find_map(|line| line.strip_prefix("upperdir=").map(String::from)).unwrap();
    let dir = Path::new(&upper).ancestors().nth(2).unwrap();
    let name = format!("cm-lab-{}", dir.file_name().unwrap().display());
    let cgroup = Command::new("findmnt").args(["-nft", "cgroup2", "-o", "TARGET"]).run().stdout;
    let cgroup = Path::new(cgroup.trim()).join(name);
    assert!(dir.exists() && cgroup.exists());

    owner.kill().unwrap();
    owner.wait().unwrap();
    // The kernel lets a cgroup go only when it has no process left.
    eventually("the lab is gone", || !dir.exists() && !cgroup.exists());
}
