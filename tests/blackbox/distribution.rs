//! The project's own packages, on lab nodes that have no other cm.

use std::process::Command;

use cm_lab::{NodeSpec, System};

use crate::every_type::every_type_converges;
use crate::support::lab::{self, Host};
use crate::support::packages::build_debs;
use crate::support::{Repo, Run, checkout, eventually, have_root, programs_dir, skip};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PACKAGES: &str = "/tmp/packages";

fn without_cm(host: &Host) {
    host.ok("rm /usr/local/bin/cm*; ! command -v cm cm-agent cm-server");
}

fn property(host: &Host, unit: &str, name: &str) -> String {
    host.ok(&format!("systemctl show {unit} --value --property {name}"))
}

/// Deploys `repo`, has the node's daemon run now, and gives that run's report.
#[track_caller]
fn run_on(node: &Host, server: &Host, repo: &Repo) -> serde_json::Value {
    server.copy_in(&repo.path(), "/srv/cm");
    let deployed = server.sh("chmod -R a+rX /srv/cm; cm deploy --json").succeeds().json();
    node.ok("systemctl kill --kill-whom=main --signal=USR1 cm-agent");
    let newest = || server.sh("cm reports node1 --json").succeeds().json()[0].take();
    eventually("the run is reported", || {
        newest()["revision"] == deployed["environments"][0]["revision"]
    });
    newest()
}

fn runs_the_installed_program(node: &Host) -> bool {
    let pid = property(node, "cm-agent", "MainPID");
    node.sh(&format!("test /proc/{pid}/exe -ef /usr/bin/cm-agent")).code == 0
        && property(node, "cm-agent", "StatusText").contains("started; next run in")
}

#[test]
fn the_packaged_daemon_enrols_converges_and_upgrades_and_restarts_itself() {
    let specs = [lab::spec("master", 1), lab::spec("node1", 2)];
    let Some([server, node]) = lab::boot(specs) else { return };
    let repo = Repo::with("- { file: /etc/greeting, content: hello }");
    build_debs(&repo.root(), "");
    for (host, names) in [(&server, "{cm,cm-server}"), (&node, "cm-agent")] {
        without_cm(host);
        host.copy_in(&repo.root(), PACKAGES);
        host.install(&format!("{PACKAGES}/{names}_*.deb"));
    }
    server.copy_in(&repo.path(), "/srv/cm");
    server.ok("chmod -R a+rX /srv/cm; systemctl enable --now cm-server");
    is_confined(&server);

    let token = server.ok("cm token create --certname node1");
    node.sh(&format!("cm-agent enrol --server master --token {token}")).succeeds().says("as node1");
    eventually("it has run", || server.ok("cm nodes").contains(" changed "));
    assert_eq!(node.read("/etc/greeting"), "hello");
    is_a_good_citizen_of_systemd(&node);

    // When nothing manages the service, the daemon switches to the new program in place.
    let upgrade = |revision: u32, more: &str| {
        let files = repo.path().join("modules/site/files");
        let file = build_debs(&files, &format!("--only cm-agent --revision {revision}")).remove(0);
        repo.resources(&format!(
            "- {{ package: cm-agent, ensure: {VERSION}-{revision}, source: {file} }}\n{more}\n\
             - {{ file: /etc/greeting, content: 'after {revision}' }}"
        ));
        let report = run_on(&node, &server, &repo);
        assert!(report["status"] == "changed" && report["interrupted"] == false, "{report:#}");
        assert_eq!(node.read("/etc/greeting"), format!("after {revision}"));
        assert_eq!(
            node.ok("dpkg-query -Wf '${Version}' cm-agent"),
            format!("{VERSION}-{revision}")
        );
        eventually("the new program runs", || runs_the_installed_program(&node));
    };
    let first = property(&node, "cm-agent", "InvocationID");
    upgrade(2, "");
    assert_eq!(property(&node, "cm-agent", "InvocationID"), first);

    upgrade(3, "- { service: cm-agent, ensure: running, subscribe: 'Package[cm-agent]' }");
    let second = property(&node, "cm-agent", "InvocationID");
    assert_ne!(second, first);
    repo.write("modules/site/files/note", "Only a new revision.");
    assert_eq!(run_on(&node, &server, &repo)["status"], "unchanged");
    eventually("it rests", || property(&node, "cm-agent", "StatusText").contains("no changes"));
    assert_eq!(property(&node, "cm-agent", "InvocationID"), second);
    assert_eq!(server.sh("cm reports node1 --json").json().as_array().unwrap().len(), 4);

    // A restart on broken settings would cut the node off, so it waits until they are mended.
    let configure = |content: &str| {
        repo.resources(&format!(
            "- {{ file: /etc/cm/agent.yaml, content: '{content}', notify: 'Service[cm-agent]' }}\n\
             - {{ service: cm-agent, ensure: running }}"
        ));
        run_on(&node, &server, &repo)
    };
    configure("intervall: 1h");
    let mending = configure("interval: 1h");
    assert!(mending["warnings"][0].as_str().unwrap().contains("`intervall`"), "{mending:#}");
    eventually("it restarts", || runs_the_installed_program(&node));
    let third = property(&node, "cm-agent", "InvocationID");
    assert_ne!(third, second);

    node.sh("cm-agent --test --replace 'Service[cm-agent]'").exits(2).says("restart");
    assert_ne!(property(&node, "cm-agent", "InvocationID"), third);

    node.ok("apt-get -qy purge cm-agent");
    eventually("it stops", || property(&node, "cm-agent", "ActiveState") == "inactive");
    node.ok("test -f /var/lib/cm/ssl/key.pem -a ! -e /etc/cm/agent.yaml");
    server.ok("apt-get -qy purge cm-server; test -f /var/lib/cm-server/store.key");
    assert_eq!(property(&server, "cm-server", "ActiveState"), "inactive");
}

fn is_confined(server: &Host) {
    let pid = property(server, "cm-server", "MainPID");
    assert_eq!(server.ok(&format!("stat -c %U /proc/{pid}")), "cm-server");
    let status = server.sh(&format!("cat /proc/{pid}/status"));
    status.says("NoNewPrivs:\t1").says("Seccomp:\t2").says("CapBnd:\t0000000000000000");
    server
        .sh(&format!("nsenter --mount --target {pid} touch /srv/cm/x"))
        .exits(1)
        .says("Read-only");
    server.sh("cm-server --listen 127.0.0.1:0").exits(1).says("belongs to another user");
}

fn is_a_good_citizen_of_systemd(node: &Host) {
    eventually("it rests", || property(node, "cm-agent", "StatusText").contains("1 changed; next"));
    assert_eq!(property(node, "cm-agent", "UnitFileState"), "enabled");
    let entry = || node.sh("journalctl -u cm-agent -o json 'CM_RESOURCE=File[/etc/greeting]'");
    eventually("the change is in the journal", || !entry().stdout.is_empty());
    assert_eq!(entry().json()["CM_OUTCOME"], "changed");

    let last_ping = || property(node, "cm-agent", "WatchdogTimestampMonotonic");
    let before = last_ping();
    node.ok("systemctl kill --kill-whom=main --signal=HUP cm-agent");
    eventually("waking it feeds the watchdog", || last_ping() != before);
    node.ok("systemctl reload cm-agent");
    let rereads = || property(node, "cm-agent", "StatusText").contains("read the settings again");
    eventually("it says that it read them", rereads);
    node.sh("cm-agent status").succeeds().says("https://master:8140").says("changed");
}

/// The newest version of glibc whose symbols a program under test uses, as in `2.28`. This asks
/// objdump, where `scripts/package` asks readelf.
fn glibc_needed(program: &str) -> String {
    let mut objdump = Command::new("objdump");
    let symbols = objdump.arg("-T").arg(programs_dir().join(program)).run().succeeds().stdout;
    let minors = symbols.split("GLIBC_2.").skip(1).map(|rest| {
        rest.split(|each: char| !each.is_ascii_digit()).next().unwrap().parse::<u32>().unwrap()
    });
    format!("2.{}", minors.max().unwrap())
}

#[test]
fn the_packages_of_a_portable_build_install_and_converge_on_debian_11() {
    if !have_root() {
        return;
    }
    if ["cm", "cm-agent", "cm-server"].iter().any(|name| glibc_needed(name) != "2.28") {
        return skip("programs for glibc 2.28, which `scripts/portable scripts/test` builds");
    }
    let bare =
        |name, host| NodeSpec { programs: false, ..lab::spec(name, host).on(System::Debian11) };
    let specs = [bare("master", 1), bare("node1", 2)];
    let Some([server, node]) = lab::boot_offering(&["attr", "cron", "git"], specs) else { return };
    assert_eq!(node.ok("getconf GNU_LIBC_VERSION; ! command -v cm-agent"), "glibc 2.31");
    let repo = Repo::with(
        "- { package: cron }
- { user: app }
- { file: /etc/greeting, content: hello, owner: app, notify: 'Service[cron]' }
- { service: cron, ensure: running, require: 'Package[cron]' }",
    );
    build_debs(&repo.root(), "");
    for (host, names) in [(&server, "{cm,cm-server}"), (&node, "cm-agent")] {
        host.copy_in(&repo.root(), PACKAGES);
        host.install(&format!("{PACKAGES}/{names}_*.deb"));
    }
    node.sh("dpkg-query -Wf '${Depends}' cm-agent").says("libc6 (>= 2.28)");
    server.copy_in(&repo.path(), "/srv/cm");
    server.ok("chmod -R a+rX /srv/cm; systemctl enable --now cm-server");

    let token = server.ok("cm token create --certname node1");
    node.ok(&format!("cm-agent enrol --server master --token {token}"));
    eventually("it has run", || server.sh("cm reports node1 --json").stdout.contains("status"));
    server.sh("cm nodes").says(" changed ");
    assert_eq!(node.ok("stat -c %U /etc/greeting; systemctl is-active cron"), "app\nactive");
    server.sh("cm run node1 --connect-timeout 2m").succeeds().says("unchanged");

    // `cm apply` has the agent's types, and here they meet systemd 247 and apt 2.2.
    every_type_converges(&server);
}

#[test]
fn a_deb_declares_the_glibc_that_its_program_needs_and_is_compressed_with_xz() {
    // A small program stands in for the agent, as compressing a debug build takes a minute.
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(programs_dir().join("cm"), dir.path().join("cm")).unwrap();
    std::fs::write(dir.path().join("main.c"), "int main(void) { return 0; }").unwrap();
    let run = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).env("PACKAGE", checkout().join("scripts/package"));
        shell.current_dir(&dir).run().succeeds()
    };
    // Every program that is linked against glibc 2.34 or later needs that version to start.
    run("gcc main.c -o cm-agent; $PACKAGE deb --only cm-agent --binaries . --out .")
        .says("warning: cm-agent needs glibc 2.34");
    run("dpkg-deb --field cm-agent_*.deb Depends").says("libc6 (>= 2.34)");
    assert_eq!(run("ar t cm-agent_*.deb").stdout, "debian-binary\ncontrol.tar.xz\ndata.tar.xz\n");
}

#[test]
fn the_rpms_install_upgrade_and_erase_with_their_manuals_and_settings() {
    let Some(node) = lab::fresh() else { return };
    node.install("binutils rpm");
    for path in ["scripts", "packaging"] {
        node.copy_in(&checkout().join(path), &format!("/tmp/source/{path}"));
    }
    node.copy_in(&checkout().join("LICENSE"), "/tmp/source/LICENSE");
    let package = "/tmp/source/scripts/package rpm --uncompressed --binaries /usr/local/bin";
    node.ok(&format!(
        "{package} --out /tmp/1; {package} --out /tmp/2 --only cm-server --revision 2"
    ));
    let requires = node.sh("rpm --query --requires --package /tmp/1/cm-agent-*.rpm");
    requires.says(&format!("glibc >= {}\n", glibc_needed("cm-agent")));
    // RHEL 8 reads gzip. A small program stands in for the agent, to spare the time.
    let payload = node.ok(
        "mkdir /tmp/small; cp -P /usr/local/bin/cm /tmp/small; cp /bin/true /tmp/small/cm-agent
         file=$(/tmp/source/scripts/package rpm --binaries /tmp/small --only cm-agent --out /tmp/small)
         rpm --query --queryformat '%{PAYLOADCOMPRESSOR}' --package $file",
    );
    assert_eq!(payload, "gzip");
    without_cm(&node);
    // This node's RPM database is empty, so it does not know that libc is there.
    node.ok("rpm --install --nodeps /tmp/1/*.rpm; rpm --verify --nodeps cm cm-agent cm-server");

    for (page, flag) in
        [("cm-agent", "daemon"), ("cm-server", "listen"), ("cm-token-create", "uses")]
    {
        node.sh(&format!("zcat /usr/share/man/man1/{page}.1.gz")).succeeds().says(flag);
    }
    let completed = node.ok(
        "source /usr/share/bash-completion/completions/cm
                             COMP_WORDS=(cm dep) COMP_CWORD=1; _cm cm dep cm; echo ${COMPREPLY[@]}",
    );
    assert_eq!(completed, "deploy");
    node.ok("test -s /usr/share/zsh/site-functions/_cm -a -s /usr/share/fish/vendor_completions.d/cm.fish
             systemd-analyze verify --man=no cm-agent.service cm-server.service");

    // Every setting that the files show is one that the programs know.
    node.ok(
        "sed -E '/^#(token|certname):/d; s/^#([a-z_]+:|  )/\\1/' /etc/cm/agent.yaml >/tmp/all.yaml
             grep -q ^interval /tmp/all.yaml; cm-agent check --config /tmp/all.yaml
             sed -Ei 's/^#([a-z_]+:|  )/\\1/; s|https://chat.example.com|http://127.0.0.1:9|' /etc/cm/server.yaml
             mkdir /srv/inventory; cm init /srv/cm; systemctl start cm-server; cm deploy",
    );

    let before = property(&node, "cm-server", "InvocationID");
    node.ok(
        "rpm --upgrade --nodeps /tmp/2/*.rpm; grep -q ^stale_after /etc/cm/server.yaml; cm nodes",
    );
    assert_ne!(property(&node, "cm-server", "InvocationID"), before);
    node.ok("rpm --erase cm cm-agent cm-server; test ! -e /usr/bin/cm");
    assert_eq!(property(&node, "cm-server", "ActiveState"), "inactive");
}
