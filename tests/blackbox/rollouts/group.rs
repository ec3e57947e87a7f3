//! Three members that cannot probe each other, and so rely on each other's health reports. The
//! tests take turns on them, and each leaves them in sync.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::support::rollout::Outages;
use crate::support::{Background, Host, Output, Site, eventually, have_root};

const MEMBERS: [&str; 3] = ["k8s-cp1", "k8s-cp2", "k8s-cp3"];

const MANIFEST: &str = r#"
params:
  setting: { type: String, default: first }
  base: { type: String, default: first }
  extra: { type: Boolean, default: false }
  crash: { type: Boolean, default: false }
  wait: { type: Integer, default: 120 }
  soak: { type: Integer, default: 1 }
resources:
  - unit: base.service
    content: "[Service]\nExecStart=sleep infinity\n"
  - { file: /etc/base.conf, content: "{{ base }}", notify: "Service[base]" }
  - { service: base, ensure: running }
  - unit: app.service
    content: |
      [Unit]
      PartOf=base.service
      After=base.service
      [Service]
      ExecStartPre=sh -c 'sleep 0.3; cat /etc/app.conf /etc/base.conf >/run/app'
      ExecStart=sleep infinity
  - { file: /etc/app.conf, content: "{{ setting }} ", mode: "0640", notify: "Service[app]" }
  - when: extra
    notify: Service[app]
    resources:
      - { file: /etc/app.extra, content: new }
      - { package: etcd-client }
  - exec: crash
    when: crash
    command: [sh, -c, "kill -KILL $(pidof cm-agent)"]
    onlyif: grep -q sick /etc/app.conf
    require: File[/etc/app.conf]
    before: Service[app]
  - { file: /etc/unrelated, content: "{{ setting }}" }
  - service: app
    ensure: running
    health: { command: "touch /run/probed; ! grep -q sick /run/app && test ! -e /run/sick", wait: 2 }
    rollout: { group: app, members: [k8s-cp1, k8s-cp2, k8s-cp3], wait: "{{ wait }}", soak: "{{ soak }}" }
"#;

struct Group {
    site: Site,
    hosts: [Host; 3],
    data: Value,
}

impl Group {
    fn get() -> Option<MutexGuard<'static, Self>> {
        static GROUP: LazyLock<Mutex<Group>> = LazyLock::new(|| {
            let site = Site::init().unwrap();
            std::fs::create_dir_all(site.path("modules/app/manifests")).unwrap();
            site.write("modules/app/module.yaml", "{ name: app, version: 1.0.0, summary: A toy. }");
            site.write("modules/app/manifests/init.yaml", MANIFEST);
            site.lab("up").succeeds();
            let hosts = MEMBERS.map(|name| site.host(name));
            let mut group = Group { site, hosts, data: json!({"classes": ["app"]}) };
            group.set("setting", "first");
            group.site.roll("");
            group.into()
        });
        have_root().then(|| GROUP.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn set(&mut self, parameter: &str, value: impl Into<Value>) {
        self.data[format!("app::{parameter}")] = value.into();
        self.site.write("hieradata/roles/etcd.yaml", &format!("{:#}", self.data));
    }

    fn run(&self, arguments: &str) -> Output {
        self.site.lab(&format!("run --detailed-exitcodes {arguments}"))
    }

    /// Runs all the agents until none has anything left to do.
    fn settle(&self) {
        eventually("the members are in sync", || self.run("").never_says("halted").code == 0);
    }

    fn outages(&self) -> Outages {
        Outages::watch(&self.site, "app.service", &MEMBERS)
    }

    /// How many members were last started with this word in their files.
    fn running(&self, word: &str) -> usize {
        self.hosts.iter().filter(|host| host.read("/run/app").contains(word)).count()
    }

    /// Starts these members' daemons, whose regular runs are an hour away.
    fn daemons(&self, members: &[usize]) -> Vec<Background> {
        let start = |member: &usize| {
            let host = &self.hosts[*member];
            host.write("/root/agent.yaml", "interval: 1h\n");
            let line = ["cm-agent", "--daemon", "--config", "/root/agent.yaml"];
            let log = self.site.path(&format!("../daemon{member}.log"));
            Background::start(&mut host.command(&line), log)
        };
        let mut daemons: Vec<_> = members.iter().map(start).collect();
        daemons.iter_mut().for_each(|daemon| daemon.logs("next run in", 2));
        daemons
    }

    fn stop(&self, daemons: Vec<Background>) {
        self.hosts.iter().for_each(|host| drop(host.sh("kill $(pidof cm-agent)")));
        for mut daemon in daemons {
            daemon.exit_code();
        }
    }
}

#[test]
fn a_restart_that_systemd_passes_on_takes_a_slot_too() {
    let Some(mut group) = Group::get() else { return };
    let outages = group.outages();
    group.set("base", "passed-on");
    group.site.roll("");
    assert_eq!((group.running("passed-on"), outages.one_at_a_time()), (3, vec![1, 1, 1]));
    group.run("").exits(0);
}

#[test]
fn a_restart_that_a_packages_script_asks_for_waits_and_stays_owed() {
    let Some(mut group) = Group::get() else { return };
    let outages = group.outages();
    let host = &group.hosts[0];
    let control = "Package: plugin\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n";
    host.write("/root/plugin/DEBIAN/control", control);
    host.write("/root/plugin/DEBIAN/postinst", "#!/bin/sh\nsystemctl restart app\n");
    host.ok("chmod -R 755 /root/plugin; dpkg-deb --build /root/plugin");
    let plugin = "resources: { package: { plugin: { source: /root/plugin.deb } } }";
    group.site.write("hieradata/nodes/k8s-cp1.yaml", plugin);
    group.set("wait", 0);
    for _ in 0..2 {
        group.run("k8s-cp1").exits(2).says("restart (for Package[plugin]), pending");
    }
    assert_eq!(outages.one_at_a_time(), [0, 0, 0]);

    group.set("wait", 120);
    let daemons = group.daemons(&[1, 2]);
    group.site.roll("k8s-cp1");
    group.stop(daemons);
    assert_eq!(outages.one_at_a_time(), [1, 0, 0]);
}

#[test]
fn without_a_slot_nothing_that_would_restart_it_is_written() {
    let Some(mut group) = Group::get() else { return };
    let outages = group.outages();
    group.set("setting", "held");
    group.set("wait", 0);
    let [host, _, third] = &group.hosts;
    let before = (host.read("/etc/app.conf"), group.site.rollout());

    host.ok("rm /run/probed");
    group.run("k8s-cp1 --noop").exits(2).says("File[/etc/app.conf]");
    host.ok("test ! -e /run/probed");
    assert_eq!(group.site.rollout(), before.1);

    // The others were healthy a moment ago, which is no proof.
    group.run("k8s-cp1").exits(2).says("k8s-cp2 has not proved its health");
    assert_eq!(host.read("/etc/unrelated"), "held");
    assert_eq!(group.site.cm("nodes --json").json()[0]["status"], "pending");
    group.run("k8s-cp1 -- --tags file").exits(2).says("which this run leaves alone");

    let server = group.site.host("server");
    server.ok("systemctl stop cm-server");
    let cached = || {
        host.sh("cm-agent --detailed-exitcodes --cached-catalog server_away")
            .exits(2)
            .says("on a cached catalog")
    };
    cached();
    assert_eq!(outages.one_at_a_time(), [0, 0, 0]);
    // A member that is down is started all the same, with the files that it has.
    host.ok("systemctl stop app");
    cached();
    host.ok("systemctl is-active app");
    assert_eq!(host.read("/etc/app.conf"), before.0);
    server.ok("systemctl start cm-server");

    // A member that is down can change without proof of the others' health.
    third.ok("systemctl stop app");
    group.run("k8s-cp3").exits(2);
    assert_eq!(group.running("held"), 1);
    group.set("wait", 120);
    group.site.roll("");
    assert_eq!((group.running("held"), outages.one_at_a_time()), (3, vec![2, 1, 1]));
}

#[test]
fn daemons_go_on_by_themselves_once_the_group_is_resumed_and_healthy() {
    let Some(mut group) = Group::get() else { return };
    let outages = group.outages();
    group.site.cm("rollout pause").succeeds().says("app in production is paused");
    group.site.write("hieradata/nodes/k8s-cp3.yaml", &format!("{:#}", group.data));
    group.set("setting", "resumed");
    group.set("wait", 1);
    group.site.cm("deploy").succeeds();
    group.hosts[2].ok("touch /run/sick");
    let daemons = group.daemons(&[0, 1, 2]);
    let reason = || group.site.rollout()["members"][0]["reason"].to_string();
    assert!(reason().contains("paused by admin"), "{}", reason());

    // The third member has nothing to change, and its idle daemon is asked for its health.
    group.site.cm("rollout resume app").succeeds();
    eventually("the third is found out", || reason().contains("k8s-cp3 is unhealthy"));
    assert_eq!(group.running("resumed"), 0);
    group.hosts[2].ok("rm /run/sick");
    eventually("two have changed", || {
        group.running("resumed") == 2 && group.site.rollout()["state"] == "idle"
    });
    assert_eq!(outages.one_at_a_time(), [1, 1, 0]);
    group.site.cm("audit").says("rollout.pause").says("rollout.resume").says("production/app");
    group.stop(daemons);

    group.site.write("hieradata/nodes/k8s-cp3.yaml", "{}");
    group.set("wait", 120);
    group.hosts[2].ok("systemctl stop app");
    group.site.roll("");
}

#[test]
fn a_member_that_stays_unhealthy_goes_back_even_if_its_run_is_killed() {
    let Some(mut group) = Group::get() else { return };
    let (daemons, good) = (group.daemons(&[1, 2]), group.data["app::setting"].clone());
    let files = |host: &Host| host.ok("cat /etc/app.*; stat -c '%n %a %U' /etc/app.*");
    let (before, outages) = (files(&group.hosts[0]), group.outages());

    // A fix to the service that this one is part of also ends a halt.
    let base = group.data["app::base"].as_str().unwrap_or("first").to_owned();
    group.set("base", "sick");
    group.run("k8s-cp1").says("back on its previous files");
    assert_eq!(group.site.rollout()["halted"]["node"], "k8s-cp1");
    group.set("base", base);
    group.site.cm("deploy").succeeds();
    assert_eq!(group.site.rollout()["halted"], Value::Null);

    // What a run wrote before it was killed is rolled back, though the next run gets no slot.
    group.set("setting", "sick");
    group.set("crash", true);
    group.run("k8s-cp1").exits(1);
    assert_ne!(files(&group.hosts[0]), before);
    group.set("crash", false);
    group.site.cm("rollout pause").succeeds();
    group.run("k8s-cp1").says("its files are put back");
    assert_eq!(files(&group.hosts[0]), before);
    group.site.cm("rollout resume").succeeds();

    group.set("extra", true);
    let host = &group.hosts[0];
    let failed = group.run("k8s-cp1").exits(6).says("it is not healthy after 2 s");
    failed.says("back on its previous files").says("Package[etcd-client] did not go back");
    assert_eq!((files(host), group.running("sick")), (before.clone(), 0));
    assert_eq!(group.site.rollout()["halted"]["node"], "k8s-cp1");

    // If the run is killed once the service is up on its old files, the service is not restarted
    // again without a slot.
    group.site.cm("rollout resume").succeeds();
    let is_going_back = "grep -rqs --include journal.json going_back /var/lib/cm";
    let kill = format!("if {is_going_back}; then kill -KILL $(pidof cm-agent); fi");
    host.write("/usr/local/bin/touch", format!("#!/bin/sh\n{kill}\n"));
    group.run("k8s-cp1").exits(1);
    host.ok("rm /usr/local/bin/touch");
    let invocation = || host.ok("systemctl show app -P InvocationID");
    let started = invocation();
    group.run("k8s-cp1").says("back on its previous files");
    assert_eq!((invocation(), group.running("sick")), (started, 0));
    assert_eq!(group.site.rollout()["halted"]["node"], "k8s-cp1");

    // After a resume the member tries again. This time its own probe kills the run, after the
    // restart.
    group.site.cm("rollout resume").succeeds().says("try the change again");
    let kill = "if grep -q sick /run/app; then kill -KILL $(pidof cm-agent); fi";
    host.write("/usr/local/bin/touch", format!("#!/bin/sh\n{kill}\n"));
    group.run("k8s-cp1").exits(1);
    host.ok("rm /usr/local/bin/touch");
    assert_eq!(group.running("sick"), 1);
    group.run("k8s-cp1").exits(4).says("back on its previous files");
    assert_eq!((files(host), group.running("sick")), (before, 0));
    assert_eq!(outages.one_at_a_time()[1..], [0, 0]);
    group.stop(daemons);

    group.set("setting", good);
    group.set("extra", false);
    group.run("").exits(2).says("/etc/unrelated");
    assert_eq!(group.site.rollout()["state"], "idle");
}

#[test]
fn a_repair_of_drift_takes_a_slot_too() {
    let Some(group) = Group::get() else { return };
    let (daemons, outages) = (group.daemons(&[0, 1, 2]), group.outages());
    let drifting = &group.hosts[..2];
    drifting
        .iter()
        .for_each(|host| host.write("/root/agent.yaml", "{interval: 1h, repair_drift: true}"));
    group.site.cm("run k8s-cp1 k8s-cp2 --connect-timeout 2m").succeeds().says("2 unchanged");
    let declared = drifting[0].read("/etc/app.conf");

    group.site.cm("rollout pause").succeeds();
    drifting.iter().for_each(|host| host.write("/etc/app.conf", "drifted"));
    for (host, name) in drifting.iter().zip(MEMBERS) {
        let reports = || group.site.cm(&format!("reports {name} --limit 2"));
        eventually("the repair waits", || reports().contains("pending (drift)"));
        assert_eq!(host.read("/etc/app.conf"), "drifted");
    }
    assert_eq!(outages.one_at_a_time(), [0, 0, 0]);
    group.site.cm("rollout resume").succeeds();
    eventually("both are repaired", || {
        drifting.iter().all(|host| host.read("/etc/app.conf") == declared)
            && group.site.rollout()["state"] == "idle"
    });
    assert_eq!(outages.one_at_a_time(), [1, 1, 0]);
    group.stop(daemons);
}

#[test]
fn a_crash_in_the_soak_reaches_one_member_and_a_later_one_halts_the_rollout() {
    let Some(mut group) = Group::get() else { return };
    let (daemons, good) = (group.daemons(&[1, 2]), group.data["app::setting"].clone());
    let (first, outages) = (group.site.host(MEMBERS[0]), group.outages());
    let crash = || first.ok("systemctl kill -s KILL app");
    group.set("soak", 3600);
    group.set("setting", "fragile");
    let mut run =
        Background::start(&mut group.site.command("run k8s-cp1"), group.site.path("../soak.log"));
    eventually("it has restarted", || group.running("fragile") == 1);
    first.ok("rm /run/probed");
    eventually("it is probed on the change", || first.sh("test -e /run/probed").code == 0);
    group.hosts[1].ok("kill -USR1 $(pidof cm-agent)");
    eventually("the second waits", || {
        group.site.rollout()["members"][1]["reason"] == "k8s-cp1 has its turn"
    });
    crash();
    assert_eq!(run.exit_code(), Some(1));
    assert!(run.log().contains("back on its previous files"), "{}", run.log());
    assert_eq!(
        (group.running("fragile"), &group.site.rollout()["halted"]["node"]),
        (0, &json!("k8s-cp1"))
    );
    assert_eq!(outages.one_at_a_time()[1..], [0, 0]);

    // A crash during the soak is noticed even if no agent was running at the time.
    group.stop(daemons);
    group.set("setting", good.clone());
    group.site.cm("deploy").succeeds();
    let daemons = group.daemons(&[1, 2]);
    group.set("setting", "unwatched");
    let mut run =
        Background::start(&mut group.site.command("run k8s-cp1"), group.site.path("../soak.log"));
    eventually("it soaks", || first.sh(r#"grep -rq '"watch":{' /var/lib/cm/rollouts"#).code == 0);
    first.ok("kill -KILL $(pidof cm-agent)");
    run.exit_code();
    crash();
    group.run("k8s-cp1").says("back on its previous files");
    assert_eq!(group.running("unwatched"), 0);
    group.stop(daemons);

    group.set("setting", good.clone());
    group.set("soak", 1);
    group.settle();
    let daemons = group.daemons(&[1, 2]);
    group.set("setting", "late");
    group.site.roll("k8s-cp1");
    crash();
    group.run("k8s-cp1").says("it failed after its change").says("back on its previous files");
    assert_eq!(
        (group.running("late"), &group.site.rollout()["halted"]["node"]),
        (0, &json!("k8s-cp1"))
    );
    group.stop(daemons);

    // Once every member has the change, a crash is only reported.
    group.set("setting", "ended");
    group.site.roll("");
    crash();
    group.run("k8s-cp1").says("it failed after its change to").never_says("previous files");
    assert_eq!((group.running("ended"), &group.site.rollout()["halted"]), (3, &Value::Null));
    assert!(
        group
            .site
            .host("server")
            .ok("journalctl -u cm-server")
            .contains("has failed after the rollout")
    );
}

#[test]
fn a_reboot_in_the_soak_is_no_bad_change() {
    let Some(mut group) = Group::get() else { return };
    let daemons = group.daemons(&[1, 2]);
    group.set("soak", 3600);
    group.set("setting", "rebooted");
    group.site.cm("deploy").succeeds();
    group.hosts[0].ok("systemd-run -q --unit soaking cm-agent");
    eventually("it has restarted", || group.running("rebooted") == 1);
    group.site.lab("reboot k8s-cp1").succeeds();
    group.hosts[0] = group.site.host(MEMBERS[0]);
    group.hosts[0].ok("systemctl start base app");
    group.stop(daemons);
    group.set("soak", 1);
    group.settle();
    assert_eq!((group.running("rebooted"), &group.site.rollout()["state"]), (3, &json!("idle")));
}
