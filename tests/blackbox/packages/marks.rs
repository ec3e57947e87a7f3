//! A declared package is kept from `autoremove`.

use super::site::{self, Pkg};

#[test]
fn a_declared_dependency_outlives_what_brought_it_and_refreshes_nothing() {
    for site in site::both() {
        let new = |name| Pkg::new(name, "1-1");
        site.offer(&[
            new("bundle").with("Depends", "part, engine, filler"),
            new("part"),
            new("engine").with("Provides", "an-engine"),
            new("filler"),
        ]);
        let tool = site.pick("apt-get -y", "dnf -y --setopt=clean_requirements_on_remove=False");
        site.ok(&format!("{tool} install bundle"));

        site.converges(
            "- { package: [part, an-engine], notify: 'Exec[restart]' }\n\
             - { exec: restart, command: 'true', refreshonly: true }",
        )
        .says("Package[part]  mark as manually installed")
        .never_says("Exec[restart]");

        site.ok(&format!("{tool} remove bundle"));
        let plan = site.sh(site.pick("apt-get -s autoremove", "dnf --assumeno autoremove"));
        plan.says("filler").never_says("part").never_says("engine");
    }
}

#[test]
fn a_package_that_a_command_of_the_same_run_removes_is_seen_to_be_gone() {
    let Some(site) = site::apt() else { return };
    site.offer(&[Pkg::new("fleeting", "1-1")]);
    site.preinstall(&[Pkg::new("lasting", "1-1"), Pkg::new("fleeting", "1-1")]);
    let resources = "- package: lasting\n- exec: dpkg --remove fleeting\n- package: fleeting";
    site.apply(resources, "").exits(2).says("+ Package[fleeting]");
}
