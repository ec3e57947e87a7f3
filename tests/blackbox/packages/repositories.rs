//! `repository`, with real signatures.

use super::site::{self, Family, Pkg, Site};
use crate::support::Repo;

/// Makes a repository that a new key signs. The key is in it as `key.asc` and `key.gpg`.
fn signed(site: &Site, dir: &str, packages: &[Pkg]) {
    packages.iter().for_each(|package| drop(package.build(site, site.family, dir)));
    let gpg = format!("export GNUPGHOME={dir}.gnupg; mkdir -pm 700 $GNUPGHOME; cd {dir}");
    site.ok(&format!(
        "{gpg}; gpg --batch --passphrase '' --quick-generate-key signer rsa2048 sign never
         gpg --export >key.gpg; gpg --export --armor >key.asc
         {}",
        site.pick(":", "rpmsign -D '_gpg_name signer' -D '__gpg /usr/bin/gpg' --addsign *.rpm")
    ));
    site.index(dir);
    site.ok(&format!("{gpg}; test ! -e Release || gpg --clearsign -o InRelease Release"));
}

pub fn repository(site: &Site, name: &str, location: &str, more: &str) -> String {
    let flat = site.pick("release: ./, ", "");
    format!("- {{ repository: {name}, location: '{location}', {flat}{more} }}\n")
}

#[test]
fn p7_a_repository_declared_after_a_package_serves_it_in_the_same_run() {
    for site in site::both() {
        signed(&site, "/srv/vendor", &[Pkg::new("vendored", "1-1")]);
        let vendor = repository(&site, "vendor", "file:///srv/vendor", "key: \"{{ file('k') }}\"");
        let repo = Repo::with(&format!("- package: vendored\n{vendor}"));
        repo.write("modules/site/files/k", site.read("/srv/vendor/key.asc"));
        site.converges_on(&repo).says("refresh its package list");
        assert_eq!(site.installed("vendored"), "1-1");

        site.converges("- { repository: vendor, ensure: absent }");
        assert_eq!(site.ok("find /etc -name '*vendor*' ! -path '/etc/dpkg/*'"), "");
    }
}

#[test]
fn only_the_declared_key_is_trusted_and_a_url_is_fetched_once() {
    for site in site::both() {
        signed(&site, "/srv/web/right", &[Pkg::new("sealed", "1-1")]);
        signed(&site, "/srv/web/wrong", &[Pkg::new("unused", "1-1")]);
        let url = site.serve("/srv/web", 8002);
        let with_key = |key: &str| {
            let sealed = repository(&site, "sealed", &format!("{url}/right"), key);
            sealed + "- package: sealed"
        };

        let wrong = with_key("key: /srv/web/wrong/key.asc");
        for _ in 0..2 {
            let run = site.apply(&wrong, "").says(site.pick("NO_PUBKEY", "GPG check FAILED"));
            assert!(run.code >= 4, "{run}");
        }
        assert_eq!(site.installed("sealed"), "");
        site.fails(&with_key(&format!("key: '{url}/'"))).says("not an OpenPGP public key");
        let binary = format!("key: '{url}/right/key.gpg'");
        site.fails(&with_key(&format!("{binary}, key_checksum: '{}'", "0".repeat(64))))
            .says("checksum");

        site.converges(&with_key(&binary));
        assert_eq!(site.installed("sealed"), "1-1");
        site.ok("rm /srv/web/right/key.gpg");
        site.apply_loaded("").exits(0);
        site.apply("- { repository: sealed, ensure: absent }", "").exits(2);
    }
}

#[test]
fn p7_a_list_that_cannot_be_fetched_fails_until_it_can() {
    for site in site::both() {
        let away =
            repository(&site, "away", "http://ada:hunter2@127.0.0.1:8003/", "allow_unsigned: true");
        for _ in 0..2 {
            site.fails(&away).says("cannot fetch its package list").never_says("hunter2");
        }
        site.serve("/srv/away", 8003);
        site.index("/srv/away");
        site.converges(&away).says("Repository[away]  refresh its package list");
        site.apply("- { repository: away, ensure: absent }", "").exits(2);
    }
}

#[test]
fn a_priority_decides_which_version_is_the_latest() {
    for site in site::both() {
        site.offer(&[Pkg::new("ranked", "3-1")]);
        site.preinstall(&[Pkg::new("ranked", "1-1")]);
        Pkg::new("ranked", "2-1").build(&site, site.family, "/srv/ranked");
        site.index("/srv/ranked");
        let url = site.serve("/srv/ranked", 8004);
        let priority = format!("allow_unsigned: true, priority: {}", site.pick(900, 10));

        let ranked = repository(&site, "ranked", &url, &priority);
        site.apply(&(ranked + "- { package: ranked, ensure: latest }"), "").exits(2);
        assert_eq!(site.installed("ranked"), "2-1");
        site.apply_loaded("").exits(0);
        site.apply("- { repository: ranked, ensure: absent }", "").exits(2);

        if site.family == Family::Apt {
            let pin = "- { repository: stay, pin: version 2-*, packages: ranked, priority: 1001 }";
            site.converges(pin);
            site.apply("- { package: ranked, ensure: latest }", "").exits(0);
        }
    }
}

#[test]
fn an_entry_in_apts_older_format_is_taken_over() {
    let Some(site) = site::apt() else { return };
    site.write("/etc/apt/sources.list.d/old.list", "deb [trusted=yes] file:/srv/old stable main\n");
    site.converges(
        "- { repository: old, location: 'file:/srv/old', components: [main, extra], enabled: false,
             architecture: amd64, include_source: true, options: { Check-Valid-Until: 'no' } }",
    );
    insta::assert_snapshot!(site.ok("tail -v -n +1 /etc/apt/sources.list.d/old.*"), @r"
    ==> /etc/apt/sources.list.d/old.sources <==
    # Managed by cm.
    Types: deb deb-src
    URIs: file:/srv/old
    Suites: bookworm
    Components: main extra
    Architectures: amd64
    Enabled: no
    Check-Valid-Until: no
    ");
}
