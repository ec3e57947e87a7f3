//! `scripts/demo`, with the programs that are already built.

use std::process::Command;

use crate::support::{Run, checkout, have_root, lab, programs_dir};

#[test]
fn as_root_the_demo_builds_a_cluster_and_cleans_up() {
    if !have_root() {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut demo = Command::new(checkout().join("scripts/demo"));
    let output = demo.env("CM_PROGRAMS", programs_dir()).env("TMPDIR", scratch.path()).run();
    let output = output.succeeds().says("would change").says("\nhello-from-k8s-cp1\n");
    assert_eq!(output.stdout.matches(" unchanged ").count(), 3, "{output}");
    output.says("the lab is down").never_says("PRIVATE KEY");
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn without_root_the_demo_says_so_and_changes_nothing() {
    let Some(host) = lab::fresh() else { return };
    host.copy_in(&checkout().join("scripts"), "/opt/cm/scripts");
    host.ok("chmod -R a+rX /opt/cm");
    let before = host.state(&[]);
    let demo = "setpriv --reuid nobody --regid nogroup --clear-groups \
                env HOME=/nonexistent CM_PROGRAMS=/usr/local/bin /opt/cm/scripts/demo";
    let output = host.sh(demo).succeeds().says("This is not root");
    assert_eq!(output.stdout.matches("+ Unit[etcd.service]").count(), 3, "{output}");
    output.never_says("PRIVATE KEY");
    assert!(host.state(&[]) == before);
    assert_eq!(host.ok("find /tmp -user nobody; ps -o args= -u nobody || :"), "");
}
