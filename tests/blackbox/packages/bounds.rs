//! A package's dependencies must respect what the catalog declares about other packages.

use super::site::{self, Pkg};

#[test]
fn a_package_that_is_declared_absent_does_not_come_along() {
    for site in site::both() {
        let new = |name| Pkg::new(name, "1-1");
        site.offer(&[
            new("painter").with("Recommends", "speller, brushes"),
            new("writer").with("Depends", "speller"),
            new("speller"),
            new("brushes"),
        ]);
        let absent = "- { package: speller, ensure: absent }";

        site.apply(&format!("{absent}\n- package: painter"), "").exits(2);
        for flags in ["--noop", ""] {
            site.apply(&format!("{absent}\n- package: writer"), flags)
                .exits(4)
                .says("would install speller 1-1, which the catalog declares absent");
        }
        assert_eq!(["speller", "brushes"].map(|it| site.installed(it)), ["", "1-1"]);
    }
}

#[test]
fn a_dependency_gets_its_declared_version_and_keeps_it() {
    for site in site::both() {
        let needs = |version| site.pick(format!("cog (= {version})"), format!("cog = {version}"));
        site.offer(&[
            Pkg::new("cog", "1-1"),
            Pkg::new("cog", "2-1"),
            Pkg::new("clock", "1-1").with("Depends", &needs("1-1")),
            Pkg::new("timepiece", "1-1").with("Depends", &needs("2-1")),
        ]);
        let cog = "- notice: between\n- { package: cog, ensure: '1-*' }";

        site.apply(&format!("- package: clock\n{cog}"), "").exits(2);
        site.fails(&format!("- {{ package: timepiece, allow_removals: true }}\n{cog}"))
            .says("would install cog 2-1, which the catalog declares at 1-*");
        assert_eq!(["clock", "cog"].map(|it| site.installed(it)), ["1-1", "1-1"]);
    }
}

#[test]
fn apt_names_the_alternative_that_a_removal_installs_and_autoremoves_nothing() {
    let Some(site) = site::apt() else { return };
    let new = |name| Pkg::new(name, "1-1");
    site.offer(&[new("quill")]);
    site.preinstall(&[new("pen"), new("poet").with("Depends", "quill | pen"), new("orphan")]);
    site.ok("apt-mark auto orphan");
    site.write("/etc/apt/apt.conf.d/tidy", "APT::Get::AutomaticRemove true;\n");

    let runs = ["--noop", ""].map(|flags| site.apply("- { package: pen, ensure: absent }", flags));
    site.ok("rm /etc/apt/apt.conf.d/tidy");
    for run in runs {
        run.exits(2).says("install quill");
    }
    assert_eq!(["poet", "orphan"].map(|it| site.installed(it)), ["1-1", "1-1"]);
}

#[test]
fn two_packages_that_need_each_others_version_move_together_despite_an_edge() {
    for site in site::both() {
        let pair = |version: &str| {
            let needs =
                site.pick(format!("duo-common (= {version})"), format!("duo-common = {version}"));
            [Pkg::new("duo-common", version), Pkg::new("duo", version).with("Depends", &needs)]
        };
        site.offer(&pair("1-1"));
        site.preinstall(&pair("2-1"));
        let resources = "- { package: duo-common, ensure: 1-1 }
- { package: duo, ensure: 1-1, require: 'Package[duo-common]' }";
        site.apply(resources, "").exits(2);
        assert_eq!(["duo", "duo-common"].map(|it| site.installed(it)), ["1-1", "1-1"]);
    }
}
