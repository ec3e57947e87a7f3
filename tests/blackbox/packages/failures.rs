//! Locks, interruptions, prompts, stale lists and false successes.

use super::repositories::repository;
use super::site::{self, Family, Pkg};
use crate::support::{Repo, eventually};

/// A script that says that it has started, and then waits until the test lets it go on.
pub fn gate(name: &str) -> String {
    format!("touch /tmp/{name}.reached; until test -e /tmp/{name}.open; do sleep 0.05; done")
}

#[test]
fn a_lock_is_waited_for_and_its_holder_named() {
    for site in site::both() {
        site.offer(&[
            Pkg::new("waiter", "1-1"),
            Pkg::new("blocker", "1-1").after_install(&gate("p2")),
        ]);
        let other = site.pick("apt-get", "dnf");
        site.ok(&format!("systemd-run -q --unit=p2 {other} -y install blocker"));
        eventually("the other program is at work", || site.sh("test -e /tmp/p2.reached").code == 0);
        let holder = site.ok("systemctl show --value -p MainPID p2");

        site.fails("- { package: waiter, lock_wait: 1 }")
            .says(&format!("{other} (process {holder}) holds"));

        // The lock is released only once this run is under way.
        site.apply("- exec: (sleep 1; touch /tmp/p2.open) &\n- package: waiter", "").exits(2);
        assert_eq!([site.installed("waiter"), site.installed("blocker")], ["1-1", "1-1"]);
    }
}

#[test]
fn the_lock_of_the_lists_is_waited_for_too() {
    let Some(site) = site::apt() else { return };
    site.publish(&[Pkg::new("unlisted", "1-1")]);
    let hook = format!("-oAPT::Update::Pre-Invoke::={}; false", gate("lists"));
    site.ok(&format!("systemd-run -q apt-get '{hook}' update"));
    eventually("the lists are locked", || site.sh("test -e /tmp/lists.reached").code == 0);

    site.fails("- { package: unlisted, lock_wait: 0 }").says("holds /var/lib/apt/lists/lock");
    site.apply("- exec: (sleep 1; touch /tmp/lists.open) &\n- package: unlisted", "").exits(2);
}

#[test]
fn an_interrupted_dpkg_is_finished_first() {
    let Some(site) = site::apt() else { return };
    let dies_once = "test -e /tmp/p5.died || { touch /tmp/p5.died; kill -9 $PPID; }";
    let cut = Pkg::new("cut-short", "1-1").after_install(dies_once);
    site.offer(&[
        cut,
        Pkg::new("after-cut", "1-1"),
        Pkg::new("torn", "1-1").file("/opt/torn", "x"),
    ]);
    site.sh("dpkg --install /srv/repo/cut-short_*.deb; :").exits(137);
    site.sh("apt-get -y install after-cut").exits(100).says("dpkg was interrupted");

    site.converges("- package: after-cut").says("finished what an earlier dpkg had left undone");
    assert_eq!([site.installed("cut-short"), site.installed("after-cut")], ["1-1", "1-1"]);

    site.ok("dpkg --install /srv/repo/torn_*.deb; rm /opt/torn
             sed -i '/^Package: torn$/{n;s/ok installed/reinstreq half-installed/}' /var/lib/dpkg/status");
    site.converges("- package: torn").says("repair (half installed)");
    assert_eq!([site.installed("torn"), site.read("/opt/torn")], ["1-1", "x\n"]);
}

#[test]
fn a_timeout_leaves_the_package_manager_to_finish() {
    for site in site::both() {
        let script = format!("{}; echo still here; touch /tmp/slow.done", gate("slow"));
        site.offer(&[Pkg::new("slow", "1-1").after_install(&script)]);
        site.fails("- { package: slow, timeout: 1 }").says("was left to finish");
        eventually("the script runs", || site.sh("test -e /tmp/slow.reached").code == 0);
        site.ok("touch /tmp/slow.open");
        site.wait_until_idle();
        site.ok("test -e /tmp/slow.done");
        site.apply("- package: slow", "").exits(0);
    }
}

#[test]
fn a_transaction_outlives_the_agents_unit() {
    let Some(site) = site::apt() else { return };
    site.offer(&[Pkg::new("own", "1-1").after_install("systemctl stop s5-agent")]);
    site.load(&Repo::with("- package: own"));
    site.ok(&format!("systemd-run -q --unit=s5-agent -p KillSignal=KILL {}", site.apply_line()));
    eventually("dpkg finishes", || site.installed("own") == "1-1");
}

#[test]
fn nothing_prompts_and_a_managed_file_survives_an_upgrade() {
    for site in site::both() {
        let asks = site.pick(
            ". /usr/share/debconf/confmodule; db_input critical debconf/priority || :; db_go",
            "read answer || :",
        );
        let version = |it| Pkg::new("asks", it).file("/etc/asks.conf", it).after_install(asks);
        site.offer(&[version("1-1"), version("2-1")]);
        let catalog = |version| {
            format!(
                "- {{ package: asks, ensure: {version} }}\n- {{ file: /etc/asks.conf, content: ours }}"
            )
        };
        site.apply(&catalog("1-1"), "").exits(2);
        site.converges(&catalog("2-1")).never_says("File[/etc/asks.conf]");
        assert_eq!([site.installed("asks"), site.read("/etc/asks.conf")], ["2-1", "ours"]);
    }
}

#[test]
fn stale_lists_are_refreshed_once() {
    for site in site::both() {
        let url = site.serve("/srv/stale", 8007);
        let publish = |name, version| {
            Pkg::new(name, version).build(&site, site.family, "/srv/stale");
            site.index("/srv/stale");
        };
        let refreshes = || {
            let count = site.pick(
                "journalctl --sync; journalctl -t python3 | grep -c InRelease",
                "grep -c 'Command: .* makecache' /var/log/dnf.log",
            );
            site.ok(count).parse::<u32>().unwrap()
        };
        let repository = repository(&site, "stale", &url, "allow_unsigned: true");
        publish("moved", "1-1");
        site.apply(&repository, "").exits(2);

        // The file that the lists name is gone.
        site.ok("rm /srv/stale/moved*");
        publish("moved", "2-1");
        site.apply("- package: moved", "").exits(2);
        assert_eq!(site.installed("moved"), "2-1");

        publish("fresh", "1-1");
        let before = refreshes();
        site.apply("- package: [unknown1, fresh]\n- notice: between\n- package: unknown2", "")
            .exits(6);
        assert_eq!((site.installed("fresh"), refreshes() - before), ("1-1".into(), 1));
        site.apply("- { repository: stale, ensure: absent }", "").exits(2);
    }
}

#[test]
fn the_database_decides_and_not_the_exit_status() {
    for site in site::both() {
        site.offer(&[Pkg::new("pretend", "1-1")]);
        let option = site.pick("--download-only", "--setopt=tsflags=test");
        site.fails(&format!("- {{ package: pretend, install_options: '{option}' }}"))
            .says("reported success, but `install` is still to do");

        if site.family == Family::Apt {
            site.offer(&[Pkg::new("broken", "1-1").after_install("echo no luck; exit 1")]);
            let run = site.apply("- package: [broken, pretend]", "");
            site.ok("dpkg --purge broken");
            run.exits(6).says("no luck").says("+ Package[pretend]");
        }
    }
}

#[test]
fn a_failed_script_that_rpm_passes_over_is_reported() {
    let Some(site) = site::dnf() else { return };
    site.offer(&[Pkg::new("stumbles", "1-1").after_install("echo no such user; exit 1")]);
    site.apply("- package: stumbles", "").exits(2).says("script failed").says("no such user");
}
