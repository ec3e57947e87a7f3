//! `cm lab`, on a repo of the user's own.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::{Repo, Run, Site, eventually};

const LAB: &str = "
nodes:
  web.example.com:
    labels: { zone: north }
    facts: { rack: { row: 7 } }
    mounts: { /mnt/templates: templates }
packages: [etcd-server, etcd-client]
prepare: touch prepared
";

const RESOURCES: &str = "
resources:
  - file: /srv/where
    content: '{{ trusted.extensions.zone }} {{ facts.rack.row }}'
    tag: place
";

#[test]
fn a_repo_is_rehearsed_from_up_to_down() {
    let Some(site) = Site::init() else { return };
    site.write("lab.yaml", LAB);
    site.write("site.yaml", "nodes: [{ match: ^web, classes: [motd] }]");
    site.write("modules/motd/manifests/init.yaml", RESOURCES);
    site.lab("run").exits(1).says("start it with `cm lab up`");

    // The repo belongs to a user, as under sudo, and what `prepare` makes must belong to that user
    // too.
    Command::new("chown").args(["-R", "4321:4321"]).arg(site.path("..")).run().succeeds();
    site.lab("up").succeeds().says("web.example.com  192.168.100.1    running");
    assert_eq!(site.path("prepared").metadata().unwrap().uid(), 4321);

    site.lab("run --detailed-exitcodes -- --skip-tags place").exits(0);
    site.lab("run --noop --detailed-exitcodes")
        .exits(2)
        .says("web.example.com\n  + File[/srv/where]");
    site.lab("run").exits(0);
    site.lab("run nope").exits(1).says("it has web.example.com");
    let mut exec = site.command("exec web.example.com sh -c");
    let output = exec.arg("cat /srv/where -; ls /mnt/templates >&2; exit 7").run_with_input(b" in");
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (7, "north 7 in", "motd\n"));
    site.lab("exec server touch /srv/repo/new").exits(1).says("Read-only");

    // An edit is deployed by the next run, and a mistake in it is shown once.
    site.edit("modules/motd/manifests/init.yaml", "content:", "contnet:");
    site.lab("run").exits(1).says("init.yaml:4").never_says("web.example.com\n");
    site.edit("modules/motd/manifests/init.yaml", "contnet:", "content:");

    site.edit("lab.yaml", "packages:", "  late:\npackages:");
    site.lab("run late").exits(1).says("boot it with `cm lab up`");
    site.lab("up").succeeds();
    site.lab("reboot server").succeeds();
    site.lab("run late").succeeds();
    assert_eq!(site.lab("exec server cm nodes --json").json().as_array().unwrap().len(), 2);
    site.lab("cut late").succeeds();
    site.lab("exec late ping -c1 -W1 server").exits(1);
    site.lab("status").succeeds().says("cut");
    site.lab("heal late").succeeds();
    site.lab("status").succeeds().never_says("cut");
    site.lab("exec nope true").exits(125);
    site.lab("exec late ping -c1 -w60 server").succeeds();

    site.lab("add late").exits(2).says("two nodes are named `late`");
    site.lab("exec late touch /srv/old").succeeds();
    site.lab("remove late").succeeds();
    site.lab("remove late").succeeds().says("has no node `late`");
    site.lab("exec server cat /etc/hosts").says("web.example.com").never_says("late");
    site.lab("up").succeeds();
    site.lab("exec late test -e /srv/old").exits(1);
    site.lab("connect ip -brief address").succeeds().says("192.168.100.254");

    site.edit("lab.yaml", "  late:", "  late: { address: 192.168.100.99 }");
    site.lab("up").exits(2).says("run `cm lab down` first");
    site.write("lab.yaml", "[");
    site.lab("down").succeeds().says("the lab is down");
    site.lab("down").succeeds().says("was not up");
    site.lab("status").exits(2);
}

#[test]
fn daemons_start_when_asked_and_then_take_pushed_runs_as_well_as_those_of_the_lab() {
    let Some(site) = Site::init() else { return };
    site.write("lab.yaml", "nodes: { web.example.com: , db: }");
    site.write("site.yaml", "classes: [motd]");
    let declare = |resource: &str| {
        site.write("modules/motd/manifests/init.yaml", &format!("resources: [{resource}]"));
    };
    declare("{ file: /srv/note, content: one }");
    site.lab("up").succeeds();
    let (web, db) = (site.host("web.example.com"), site.host("db"));

    // A daemon would apply what a noop run is only to show.
    site.lab("run --noop --start-daemons").exits(2).says("cannot be used with");
    site.lab("run --noop").succeeds();
    assert_eq!(web.sh("systemctl is-active cm-agent").stdout, "inactive\n");

    site.lab("run --start-daemons web.example.com").succeeds().says("cm-agent.service is running");
    declare("{ file: /srv/note, content: two }");
    site.lab("exec server cm deploy").succeeds();
    site.lab("exec server cm run web.example.com --connect-timeout 2m").succeeds();
    assert_eq!(web.read("/srv/note"), "two");
    db.ok("test ! -e /srv/note");

    // `cm-agent enrol` starts the service too, as on a real host.
    db.sh("cm-agent enrol").succeeds().says("cm-agent.service is enabled");
    eventually("its daemon has run", || db.sh("cat /srv/note").stdout == "two");
    db.ok("systemctl stop cm-agent");

    // The lab's run waits for the daemon's, where the agent alone would be refused.
    declare(
        "{ exec: 'touch /srv/begun; read -r _ </srv/gate; touch /srv/done', creates: /srv/done }",
    );
    web.ok("mkfifo /srv/gate");
    site.lab("exec server cm deploy").succeeds();
    web.ok("systemctl kill --kill-who=main --signal=USR1 cm-agent");
    eventually("the daemon's run has begun", || web.sh("test -e /srv/begun").code == 0);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| site.lab("run --detailed-exitcodes web.example.com"));
        eventually("it waits", || run.is_finished() || web.sh("pgrep -x flock").code == 0);
        web.ok("echo >/srv/gate");
        run.join().unwrap().exits(0);
    });
}

#[test]
fn a_mistake_in_lab_yaml_is_named_before_anything_starts() {
    let repo = Repo::empty();
    repo.cm("lab up").run().exits(2).says("has no lab.yaml");
    for (text, expected) in [
        ("", "has no `nodes`"),
        ("nodes: { a: { adress: 10.0.0.1 } }", "unknown field `adress`"),
        ("nodes: { a b: }", "is not a node name"),
        ("nodes: { server: }", "cannot name a node `server`"),
        ("nodes: { a: { address: 127.0.0.2 } }", "cannot be the address"),
        ("nodes: { a: { address: 10.0.0.1 }, b: { address: 10.0.0.1 } }", "both have the address"),
        ("nodes: { a: { mounts: { srv: . } } }", "cannot mount anything at `srv`"),
        (
            "system: ubuntu\nnodes: {}",
            "no system `ubuntu`; it has debian-11, debian-12, debian-13,",
        ),
        ("nodes: { a: { system: 13 } }", "no system `13`"),
        ("nodes: {}\nserver: { system: bookworm }", "no system `bookworm`"),
        ("version: 2\nnodes: { a: }", "upgrade cm"),
    ] {
        repo.write("lab.yaml", text).cm("lab up").run().exits(2).says(expected);
    }
}
