//! What a change does to other packages, and that noop says so first.

use super::site::{self, Pkg};

#[test]
fn noop_names_the_packages_that_a_change_takes_along() {
    for site in site::both() {
        let new = |name| Pkg::new(name, "1-1");
        site.offer(&[new("usurper").with("Conflicts", "trunk"), new("bystander")]);
        site.preinstall(&[new("trunk"), new("branch").with("Depends", "trunk")]);
        let noop = |resources: &str| site.apply(resources, "--noop");

        noop("- { package: trunk, ensure: absent }").exits(4).says("would remove branch:");
        noop("- package: [usurper, bystander]").exits(6).says("would remove").says("trunk");
        let allowed = "- { package: trunk, ensure: absent, allow_removals: true }";
        noop(allowed).exits(2).says("remove branch");
        noop("- package: no-such-name").exits(2).says("unless fresh package lists");

        site.fails(&format!("{allowed}\n- package: branch")).says("declares present");
        assert_eq!([site.installed("trunk"), site.installed("branch")], ["1-1", "1-1"]);
    }
}

#[test]
fn a_purge_leaves_the_configuration_of_what_it_takes_along() {
    let Some(site) = site::apt() else { return };
    let new = |name| Pkg::new(name, "1-1").file(&format!("/etc/{name}.conf"), "kept");
    site.preinstall(&[new("purgee"), new("follower").with("Depends", "purgee")]);

    site.converges("- { package: purgee, ensure: purged, allow_removals: true }");
    assert_eq!([site.installed("follower"), site.read("/etc/follower.conf")], ["", "kept\n"]);
    site.ok("test ! -e /etc/purgee.conf");
}

#[test]
fn a_package_that_is_only_reported_holds_nothing_back() {
    let Some(site) = site::apt() else { return };
    site.preinstall(&[Pkg::new("base1", "1-1"), Pkg::new("user1", "1-1").with("Depends", "base1")]);
    let resources = "- { package: base1, ensure: absent, noop: true }
- { exec: report, command: 'true', cwd: /srv/missing, noop: true, require: 'Package[base1]' }
- { file: /srv/after, content: x, require: 'Exec[report]' }";
    site.apply(resources, "").exits(2).says("it would fail: that would remove user1");
    assert_eq!(site.read("/srv/after"), "x");
}

#[test]
fn a_package_that_dpkg_could_only_unpack_gets_its_dependencies() {
    let Some(site) = site::apt() else { return };
    site.offer(&[Pkg::new("needed", "1-1")]);
    let file = Pkg::new("needy", "1-1").with("Depends", "needed").build(
        &site,
        site.family,
        "/srv/by-hand",
    );
    site.sh(&format!("dpkg --install {file}")).exits(1);
    let banned = site.apply("- package: needy\n- { package: needed, ensure: absent }", "");
    site.apply("- package: needy", "").exits(2).says("install needed (missing dependencies)");
    banned.exits(4).says("which the catalog declares absent");
    site.apply_loaded("").exits(0);
    assert_eq!(site.installed("needed"), "1-1");
}

#[test]
fn noop_foresees_that_an_excluded_package_is_not_removed() {
    let Some(site) = site::dnf() else { return };
    site.preinstall(&[Pkg::new("shielded", "1-1")]);
    let absent = "- { package: shielded, ensure: absent, uninstall_options: [--exclude=shielded] }";
    for flags in ["--noop", ""] {
        site.apply(absent, flags).exits(4).says("exclude");
    }
}
