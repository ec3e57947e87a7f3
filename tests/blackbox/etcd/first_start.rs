//! Members that come one after another.

use super::{assert_one_cluster, starts, statuses};
use crate::support::{Site, converges, eventually};

#[test]
fn q3_members_join_one_after_another_and_the_first_is_pending_meanwhile() {
    let Some(site) = Site::init() else { return };
    site.lab("up").succeeds();
    let first = site.host("k8s-cp3");
    let run =
        |node: &str, flags: &str| site.lab(&format!("run {node} --detailed-exitcodes {flags}"));

    // The run ends while systemd, which waits for 90 s, is still at its first try.
    run("k8s-cp3", "").exits(2).says("pending");
    assert_eq!((first.ok("systemctl show etcd -P SubState"), starts(&first)), ("start".into(), 1));
    assert_eq!(statuses(&site), ["pending"]);

    // For members that are minutes apart, that try fails and systemd makes another by itself.
    first.ok("systemctl kill --signal=KILL etcd");
    eventually("etcd is tried again", || starts(&first) == 2);
    run("k8s-cp1", "").exits(2);

    // On a fresh node, noop changes nothing and names all that the run then does.
    let last = site.host("k8s-cp2");
    let unindented = |flags: &str| {
        let mut output = run("k8s-cp2", flags);
        output.stdout = output.stdout.replace("\n  ", "\n");
        output
    };
    converges(unindented, || last.state(&["/var/lib/cm", "/var/lib/etcd/member"]));

    assert_one_cluster(&site);
    site.lab("run --detailed-exitcodes").exits(0);
    assert_eq!(statuses(&site), ["unchanged"; 3]);
    assert_eq!([&first, &last].map(starts), [2, 1]);
}
