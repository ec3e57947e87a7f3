//! Members that come one after another.

use super::{assert_one_cluster, starts, statuses};
use crate::support::{Output, Site, eventually};

/// The resources that a run of the lab names, without the lines of its diffs.
fn resources(output: &Output) -> Vec<&str> {
    let events = output.stdout.lines().filter(|line| !line.starts_with("   "));
    events
        .filter_map(|line| line.split_whitespace().nth(1))
        .filter(|word| word.contains('['))
        .collect()
}

#[test]
fn members_join_one_after_another_and_the_first_is_pending_meanwhile() {
    let Some(site) = Site::init() else { return };
    site.lab("up").succeeds();
    let first = site.host("k8s-cp3");
    let run =
        |node: &str, flags: &str| site.lab(&format!("run {node} --detailed-exitcodes {flags}"));

    // The run ends while systemd, which waits for 90 s, is still at its first try.
    run("k8s-cp3", "").exits(2).says("pending: its start job is still running after 15 s");
    assert_eq!((first.ok("systemctl show etcd -P SubState"), starts(&first)), ("start".into(), 1));
    assert_eq!(statuses(&site), ["pending"]);

    // When members start minutes apart, that try fails and systemd makes another by itself.
    first.ok("systemctl kill --signal=KILL etcd");
    eventually("etcd is tried again", || starts(&first) == 2);
    run("k8s-cp1", "").exits(2);

    // On a fresh node, noop changes nothing and names all that the run then does.
    let last = site.host("k8s-cp2");
    let before = last.state(&["/var/lib/cm"]);
    let noop = run("k8s-cp2", "--noop").exits(2);
    assert!(last.state(&["/var/lib/cm"]) == before);
    let real = run("k8s-cp2", "").exits(2);
    let mut foretold = resources(&noop);
    // Debian's package makes this directory itself, which noop cannot know.
    foretold.retain(|resource| *resource != "File[/var/lib/etcd]");
    assert_eq!(foretold, resources(&real));
    assert!(foretold.contains(&"Package[etcd-server]") && foretold.contains(&"Service[etcd]"));

    assert_one_cluster(&site);
    site.lab("run --detailed-exitcodes").exits(0);
    assert_eq!(statuses(&site), ["unchanged"; 3]);
    assert_eq!([&first, &last].map(starts), [2, 1]);
}
