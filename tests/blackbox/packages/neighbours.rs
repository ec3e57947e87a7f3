//! A `repository` beside the entries that others wrote.

use super::repositories::{repository, signed};
use super::site::{self, Pkg};
use crate::support::{Repo, Run};

#[test]
fn an_entry_that_would_break_apt_is_refused_also_by_noop() {
    let Some(site) = site::apt() else { return };
    signed(&site, "/srv/twice", &[]);
    let twice = repository(&site, "twice", "file:///srv/twice/", "key: /srv/twice/key.asc");
    let list = "/etc/apt/sources.list.d/by-hand.list";
    let one_line = "deb [signed-by=/srv/twice/key.gpg] file:/srv/twice ./\n";
    let paragraph =
        "Types: deb\nURIs: file:/srv/twice\nSuites: ./\nSigned-By: /srv/twice/key.gpg\n";

    for (file, entry) in [("/etc/apt/sources.list.d/by-hand.sources", paragraph), (list, one_line)]
    {
        site.write(file, entry);
        for flags in ["--noop", ""] {
            site.apply(&twice, flags).exits(4).says(file).says("Conflicting values");
        }
        assert_eq!(site.read(file), entry);
        site.ok(&format!(
            "apt-get check; test ! -e /etc/apt/sources.list.d/twice.sources; rm {file}"
        ));
    }

    // The catalog may remove the other entry, before or after this one, but the run must really
    // remove it.
    site.write(list, one_line);
    let removal = format!("{twice}- {{ file: {list}, ensure: absent }}");
    site.apply(&removal, "--tags repository").exits(4).says(list);
    site.converges(&removal);
    site.write(list, one_line);
    let run = site.apply(&twice, "");
    site.ok(&format!("rm {list}"));
    run.exits(4).says(list);

    let successor = repository(&site, "successor", "file:/srv/twice", "key: /srv/twice/key.gpg");
    site.converges(&(successor + "- { repository: twice, ensure: absent }"));
    site.apply("- { repository: successor, ensure: absent }", "").exits(2);
}

#[test]
fn a_source_file_does_not_take_its_prerequisites_ahead_of_the_packages() {
    let repo = Repo::with(
        "- { repository: vendor, location: 'file:/srv' }
- package: curl
- exec: fetch the key
- { file: /etc/apt/sources.list.d/a.list, content: '' }
- { file: /etc/apt/sources.list.d/b.list, ensure: absent, require: 'Exec[fetch the key]' }",
    );
    let catalog = repo.cm("compile test").run().succeeds().json();
    let types = catalog["resources"].as_array().unwrap().iter().map(|it| &it["type"]);
    assert_eq!(Vec::from_iter(types), ["repository", "package", "exec", "file", "file"]);
}

#[test]
fn the_repository_of_apts_default_release_is_not_removed() {
    let Some(site) = site::apt() else { return };
    site.ok("mkdir /srv/usual");
    Pkg::new("usual", "1-1").build(&site, site.family, "/srv/usual");
    site.index("/srv/usual");
    site.ok("sed -i '1i Suite: usual' /srv/usual/Release");
    site.apply(&repository(&site, "usual", "file:/srv/usual", "allow_unsigned: true"), "").exits(2);
    site.write("/etc/apt/apt.conf.d/usual", "APT::Default-Release usual;\n");

    let run = site.apply("- { repository: usual, ensure: absent }", "");
    site.ok("rm /etc/apt/apt.conf.d/usual");
    run.exits(4).says("APT::Default-Release");
    site.apply_loaded("").exits(2);
}

#[test]
fn an_id_that_another_file_defines_is_refused_also_by_noop() {
    let Some(site) = site::dnf() else { return };
    site.write("/etc/yum.repos.d/shipped.repo", "[taken]\nbaseurl=file:///srv/repo\nenabled=0\n");
    let taken = repository(&site, "taken", "file:///srv/repo", "allow_unsigned: true");
    for flags in ["--noop", ""] {
        site.apply(&taken, flags).exits(4).says("shipped.repo");
    }
    site.apply("- { repository: taken, ensure: absent }", "").exits(0).says("still listed in");
    site.ok("test ! -e /etc/yum.repos.d/taken.repo; rm /etc/yum.repos.d/shipped.repo");
}

#[test]
fn the_other_repositories_in_a_file_of_its_name_stay() {
    for site in site::both() {
        Pkg::new("shared", "1-1").build(&site, site.family, "/srv/shared");
        site.index("/srv/shared");
        let (file, own, other) = site.pick(
            (
                "/etc/apt/sources.list.d/shared.sources",
                "Types: deb\nURIs: file:/srv/shared\nSuites: ./\n",
                "\n# Not for now.\nTypes: deb\nURIs: file:/srv/other\nSuites: ./\nEnabled: no\n",
            ),
            (
                "/etc/yum.repos.d/shared.repo",
                "[shared]\nbaseurl=file:///srv/old\n",
                "\n# Not for now.\n[shared-source]\nbaseurl=file:///srv/other\nenabled=0\n",
            ),
        );
        site.write(file, format!("{own}{other}"));

        site.converges(&repository(&site, "shared", "file:///srv/shared", "allow_unsigned: true"));
        let both = site.read(file);
        assert!(both.starts_with("# Managed by cm.") && both.ends_with(other), "{both}");
        site.converges("- { repository: shared, ensure: absent }");
        assert_eq!(site.read(file), format!("# cm has removed its entry from this file.\n{other}"));
        site.ok(&format!("rm {file}"));
    }
}

#[test]
fn a_vendors_section_keeps_the_settings_that_are_not_declared() {
    let Some(site) = site::dnf() else { return };
    let file = "/etc/yum.repos.d/vendor.repo";
    for name in ["vended", "vended-debug"] {
        Pkg::new(name, "1-1").build(&site, site.family, "/srv/vendor");
    }
    site.index("/srv/vendor");
    site.write(
        file,
        "[vendor]\nmetalink=file:///gone\nenabled=0\nexclude=*-debug\npassword=hush\n",
    );
    let vendor = repository(&site, "vendor", "file:///srv/vendor", "allow_unsigned: true");
    site.apply(&vendor, "--noop").never_says("hush");
    site.converges(&vendor);
    assert_eq!(site.ok(&format!("grep -q hush {file}; stat -c %a {file}")), "600");
    let offered = site.ok(&format!("dnf -q repoquery --repo vendor --qf '%{{name}}'; rm {file}"));
    assert_eq!(offered, "vended");
}
