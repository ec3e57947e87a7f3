//! The ways in which apt and dnf let a package, its version and its repository be named.

use super::site::{self, Pkg};

#[test]
fn each_of_apts_names_for_the_native_architecture_converges() {
    let Some(site) = site::apt() else { return };
    site.offer(&["spelt1", "spelt2", "spelt3"].map(|name| Pkg::new(name, "1-1")));
    let titles = "['spelt1:all', 'spelt2:any', 'spelt3:native']";
    site.converges(&format!("- {{ package: {titles}, ensure: latest, mark: hold }}"));
    site.converges(&format!("- {{ package: {titles}, ensure: absent, mark: none }}"));
    assert_eq!(site.installed("spelt1 spelt2 spelt3"), "");
}

#[test]
fn a_plain_name_is_foreign_only_if_there_is_no_native_package() {
    let Some(site) = site::apt() else { return };
    let native = site.ok("dpkg --print-architecture").leak();
    let twin = Pkg::new("twin", "1-1").with("Multi-Arch", "same");
    let alien = Pkg::new("alien-only", "1-1").architecture("i386");
    site.offer(&[alien, twin.clone().architecture(native), twin.architecture("i386")]);
    site.ok("apt-get -y install twin:i386");

    site.converges("- package: alien-only");
    assert_eq!(site.installed("alien-only:i386"), "1-1");
    site.converges("- { package: [alien-only, twin], ensure: absent }").never_says("twin");
    assert_eq!([site.installed("alien-only:i386"), site.installed("twin:i386")], ["", "1-1"]);
}

#[test]
fn a_version_with_a_star_is_any_that_starts_so() {
    for site in site::both() {
        site.offer(&["1.2.1-1", "1.2.9-1", "1.20-1"].map(|version| Pkg::new("series", version)));
        site.preinstall(&[Pkg::new("series", "1.20-1")]);
        site.converges("- { package: series, ensure: '1.2.*' }");
        assert_eq!(site.installed("series"), "1.2.9-1");
    }
}

#[test]
fn a_provided_name_can_be_the_latest_and_be_held() {
    for site in site::both() {
        let name = site.pick("a-parser", "perl(A::Parser)");
        let provides = site.pick("a-parser (= 7)", name);
        let parser = |version| Pkg::new("parser", version).with("Provides", provides);
        site.offer(&[parser("2-1")]);
        site.preinstall(&[parser("1-1")]);

        site.converges(&format!("- {{ package: '{name}', ensure: latest, mark: hold }}"));
        assert_eq!(site.installed("parser"), "2-1");
        site.sh(site.pick("apt-mark showhold", "dnf versionlock list")).says("parser");
        site.apply("- { package: parser, mark: none }", "").exits(2);
        if site.family == site::Family::Apt {
            site.apply("- { package: a-parser, ensure: '7' }", "").exits(0);
        }
    }
}

#[test]
fn latest_looks_where_the_packages_own_options_point() {
    for site in site::both() {
        let names = ["ported", "unported"];
        site.preinstall(&names.map(|name| Pkg::new(name, "1-1")));
        for name in names {
            Pkg::new(name, "2-1").build(&site, site.family, "/srv/ports");
        }
        site.index("/srv/ports");
        let (file, entry) = site.pick(
            ("/etc/apt/sources.list.d/ports.list", "deb [trusted=yes] file:/srv/ports ./\n"),
            (
                "/etc/yum.repos.d/ports.repo",
                "[ports]\nbaseurl=file:///srv/ports\ngpgcheck=0\nenabled=0\n",
            ),
        );
        site.write(file, entry);
        if site.family == site::Family::Apt {
            site.ok("sed -i '1i Suite: ports\\nNotAutomatic: yes' /srv/ports/Release");
        }
        site.offer(&[]);

        let options = site.pick("--no-install-recommends, -t, ports", "--enablerepo=ports");
        site.converges(&format!(
            "- {{ package: ported, ensure: latest, install_options: [{options}] }}\n\
             - {{ package: unported, ensure: latest }}"
        ));
        site.ok(&format!("rm {file}"));
        assert_eq!(names.map(|name| site.installed(name)), ["2-1", "1-1"]);
    }
}

#[test]
fn an_obsolete_name_is_refused_unless_its_successor_provides_it() {
    let Some(site) = site::dnf() else { return };
    let new = |name| Pkg::new(name, "1-1");
    site.offer(&[
        new("bygone"),
        new("modern").with("Obsoletes", "bygone"),
        new("former"),
        new("latter").with("Obsoletes", "former").with("Provides", "former"),
    ]);
    site.apply("- package: [bygone, former]", "").exits(6).says("`modern` has made it obsolete");
    assert_eq!(["modern", "latter"].map(|it| site.installed(it)), ["", "1-1"]);
}

#[test]
fn a_version_in_the_title_stands_for_that_one_of_several_kernels() {
    let Some(site) = site::dnf() else { return };
    let kernel = |version| Pkg::new("kern", version).with("Provides", "installonlypkg(kernel)");
    site.offer(&["1-1", "2-1", "3-1", "4-1"].map(kernel));
    let installed = || site.ok("rpm -q kern --qf '%{version}\\n' | sort | xargs");
    site.converges("- package: [kern-1-1, kern-2, kern-3-1.noarch]");
    assert_eq!(installed(), "1 2 3");

    let latest = "- { package: kern, ensure: latest }";
    site.apply(&format!("- package: kern-1-1\n{latest}"), "").exits(4).says("declares present");
    site.converges(latest).says("remove kern-1-1 (installonly_limit)");
    site.converges("- { package: kern-3-1, ensure: absent }");
    assert_eq!(installed(), "2 4");
}

#[test]
fn a_provided_name_leaves_its_provider_to_that_ones_own_resource() {
    for site in site::both() {
        let post = |version| Pkg::new("post", version).with("Provides", "mailer");
        site.preinstall(&[post("1-1")]);
        site.offer(&[post("2-1")]);
        let both = "- { package: post, ensure: 1-1 }\n- { package: mailer, ensure: latest }";
        site.apply(both, "").exits(0);
        site.converges("- { package: mailer, ensure: latest }").says("provided by post");
    }
}

#[test]
fn a_declared_package_may_make_way_for_one_that_provides_it() {
    let Some(site) = site::apt() else { return };
    site.preinstall(&[Pkg::new("elevate", "1-1")]);
    site.offer(&[Pkg::new("elevate-ldap", "1-1")
        .with("Provides", "elevate")
        .with("Conflicts", "elevate")]);
    let both = "- package: elevate\n- { package: elevate-ldap, allow_removals: true }";
    site.apply(both, "").exits(2).says("remove elevate");
    site.apply(both, "").exits(0);
}

#[test]
fn a_version_in_the_title_names_the_one_that_it_replaces() {
    let Some(site) = site::dnf() else { return };
    site.offer(&["1-1", "2-1"].map(|version| Pkg::new("single", version)));
    site.apply("- package: single", "").exits(2);
    site.converges("- package: single-1-1.noarch").says("replace single-2-1");
    site.fails("- package: single-2-1\n- notice: n\n- package: single-1-1")
        .says("declares present");
    assert_eq!(site.installed("single"), "1-1");
}
