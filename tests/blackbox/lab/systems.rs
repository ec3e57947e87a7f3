//! Nodes of other systems than Debian 12, and how their images are built.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Repo, Run, Site, have_root, programs_dir};

/// Debian 11 has no package `systemd-resolved`.
const MIXED_LAB: &str = "
system: debian-13
server: { system: debian-12 }
nodes:
  new:
  old: { system: debian-11 }
packages: [systemd-resolved]
";

#[test]
fn the_nodes_of_one_lab_have_different_systems_and_the_packages_of_each() {
    let Some(site) = Site::init() else { return };
    site.write("lab.yaml", MIXED_LAB);
    site.write("site.yaml", "classes: [motd]");
    site.write(
        "modules/motd/manifests/init.yaml",
        "resources: [{ file: /srv/release, content: '{{ facts.os.release.major }}' }]",
    );
    site.lab("up").succeeds().says("`systemd-resolved` is not on offer on debian-11\n");
    site.lab("run").succeeds();
    assert_eq!(site.host("new").read("/srv/release"), "13");
    assert_eq!(site.host("old").read("/srv/release"), "11");
    site.lab("exec new apt-get --simulate install systemd-resolved").succeeds();

    site.lab("add usual").succeeds();
    site.lab("add other --system debian-12").succeeds();
    site.lab("add wrong --system debian-9").exits(2).says("no system `debian-9`");
    let status = site.lab("status").succeeds().stdout;
    for (name, release) in [("server", 12), ("old", 11), ("usual", 13), ("other", 12)] {
        assert_eq!(site.host(name).ok(". /etc/os-release; echo $VERSION_ID"), release.to_string());
        let row = status.lines().find(|row| row.starts_with(name)).unwrap();
        assert!(row.ends_with(&format!("debian-{release}")), "{status}");
    }

    site.edit("lab.yaml", "  new:", "  new: { system: debian-12 }");
    site.lab("up").exits(2).says("other systems than lab.yaml now has");
    site.lab("down").succeeds();
    site.write("lab.yaml", "{ system: debian-11, nodes: {}, packages: [systemd-resolved] }");
    site.lab("up").exits(2).says("cannot offer the package `systemd-resolved` on debian-11");
}

#[test]
fn a_program_that_is_too_new_for_a_node_borrows_the_machines_glibc_or_is_refused() {
    if !have_root() {
        return;
    }
    // This machine's `true` stands in for an agent that needs glibc 2.34.
    let programs = Repo::empty();
    let path = |name| programs.path().join(name);
    programs.write("cm-agent", "#!/bin/sh\necho cannot load >&2; exit 1\n");
    fs::copy(programs_dir().join("cm"), path("cm")).unwrap();
    symlink(programs_dir().join("cm-server"), path("cm-server")).unwrap();
    let site = Site::init_with(&programs.path()).unwrap();
    site.write("lab.yaml", "nodes: { old: { system: debian-11 } }");
    site.lab("up").exits(2).says("cannot load").says("use the programs that `scripts/package`");
    site.lab("status").exits(2).says("the lab is not up");

    fs::copy("/usr/bin/true", path("cm-agent")).unwrap();
    site.lab("up").succeeds().says("needs a newer glibc than that of old,");
    site.lab("exec old cm-agent --version").succeeds();
    site.lab("exec old /usr/local/lib/cm-lab/bin/cm-agent").exits(1).says("GLIBC_2.");
}

/// Returns `cm lab up` for Debian 13, with no image built yet. `script` first changes the machine,
/// in a way that only this command sees.
fn first_up(repo: &Repo, script: &str) -> Command {
    repo.write("lab.yaml", "{ system: debian-13, nodes: {} }");
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-ec", &format!("{script}\nexec \"$0\" lab up")]);
    command.arg(programs_dir().join("cm")).current_dir(repo.path());
    command.env("CM_LAB_HOME", repo.root().join("home"));
    command
}

#[test]
fn an_image_needs_neither_the_machines_keyring_nor_a_debootstrap_that_knows_the_suite() {
    if !have_root() {
        return;
    }
    // The real debootstrap verifies the index and picks the packages. Installing them takes
    // minutes, so the build ends there.
    let repo = Repo::empty();
    repo.write(
        "bin/debootstrap",
        "#!/bin/sh\n\"$REAL\" --print-debs \"$@\" >\"$LOG\" 2>&1\nexit 1\n",
    );
    let old_machine = "
        export REAL=$(PATH=$PATH:/usr/sbin command -v debootstrap) LOG=$PWD/log
        export PATH=$PWD/bin:$PATH DEBOOTSTRAP_DIR=$PWD/old
        cp -r /usr/share/debootstrap old; rm -f old/scripts/trixie; chmod +x bin/debootstrap
        mount -t tmpfs tmpfs /usr/share/keyrings";
    first_up(&repo, old_machine).run().exits(2);
    let log = fs::read_to_string(repo.path().join("log")).unwrap();
    assert!(log.contains("Valid Release signature") && log.contains(" systemd-sysv"), "{log}");
}

#[test]
fn a_mirror_whose_index_debian_has_not_signed_is_refused() {
    if !have_root() {
        return;
    }
    let repo = Repo::empty();
    repo.write("mirror/dists/trixie/Release", "Codename: trixie\nComponents: main\n");
    let mut up = first_up(&repo, "export CM_LAB_MIRROR=file://$PWD/mirror");
    up.run().exits(2).says("Failed getting release signature");
    repo.write("mirror/dists/trixie/Release.gpg", "no signature");
    up.run().exits(2).says("check Release signature");
}
