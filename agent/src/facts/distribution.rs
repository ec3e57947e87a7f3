//! The distribution's names and release, as Facter reads them from its release files.
//!
//! Hierarchies have files named after these values, so Facter's oddities are kept: Oracle Linux's
//! `distro.id` is `Ol`, and a `VERSION_ID` without a dot gains `.0`.

use serde_json::{Value, json};

/// Decides which files hold the release, and how its number is split.
#[derive(Clone, Copy, PartialEq)]
enum Lineage {
    Debian,
    Ubuntu,
    RedHat,
    Suse,
    Arch,
    Gentoo,
    Other,
}

/// The name and lineage of each `ID` of os-release. Any other system gets the lineage of its
/// `ID_LIKE`.
const SYSTEMS: [(&str, &str, Lineage); 26] = [
    ("almalinux", "AlmaLinux", Lineage::RedHat),
    ("amzn", "Amazon", Lineage::RedHat),
    ("arch", "Archlinux", Lineage::Arch),
    ("azurelinux", "AzureLinux", Lineage::RedHat),
    ("centos", "CentOS", Lineage::RedHat),
    ("debian", "Debian", Lineage::Debian),
    ("devuan", "Devuan", Lineage::Debian),
    ("elementary", "elementary", Lineage::Debian),
    ("fedora", "Fedora", Lineage::RedHat),
    ("gentoo", "Gentoo", Lineage::Gentoo),
    ("linuxmint", "Linuxmint", Lineage::Ubuntu),
    ("manjaro", "Manjarolinux", Lineage::Arch),
    ("mariner", "Mariner", Lineage::RedHat),
    ("ol", "OracleLinux", Lineage::RedHat),
    ("opensuse", "openSUSE", Lineage::Suse),
    ("opensuse-leap", "openSUSE", Lineage::Suse),
    ("opensuse-tumbleweed", "openSUSE", Lineage::Suse),
    ("raspbian", "Raspbian", Lineage::Debian),
    ("rhel", "RedHat", Lineage::RedHat),
    ("rocky", "Rocky", Lineage::RedHat),
    ("scientific", "Scientific", Lineage::RedHat),
    ("sles", "SLES", Lineage::Suse),
    ("sles_sap", "SLES", Lineage::Suse),
    ("suse", "SuSE", Lineage::Suse),
    ("ubuntu", "Ubuntu", Lineage::Ubuntu),
    ("virtuozzo", "VirtuozzoLinux", Lineage::RedHat),
];

/// Gives the trimmed text of a file, unless it is missing or empty.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

struct System<'a> {
    file: ReadFile<'a>,
    os_release: String,
    id: String,
    lineage: Lineage,
    /// A line such as "CentOS Linux release 7.9.2009 (Core)", which only Red Hat's lineage has.
    banner: Option<String>,
}

/// The `os` fact, less `selinux`.
pub fn describe(machine: &str, kernel_release: &str, file: ReadFile) -> Value {
    let system = System::read(file);
    let (name, id) = (system.name(), system.capitalized_id());
    let family = match system.lineage {
        Lineage::Debian | Lineage::Ubuntu => Some("Debian"),
        Lineage::RedHat => Some("RedHat"),
        Lineage::Suse => Some("Suse"),
        Lineage::Arch => Some("Archlinux"),
        Lineage::Gentoo => Some("Gentoo"),
        Lineage::Other => id.as_deref(),
    };
    let architecture = match (family, machine) {
        (Some("Debian"), "x86_64") => "amd64",
        (_, "i486" | "i586" | "i686") => "i386",
        _ => machine,
    };
    let distro_release = system.distro_release();
    json!({
        "architecture": architecture,
        "distro": {
            "codename": system.codename(),
            "description": system.description(),
            "id": system.distro_id(),
            "release": distro_release,
        },
        "family": family,
        "hardware": machine,
        "name": name,
        "release": system.own_release(kernel_release).or(distro_release),
    })
}

impl<'a> System<'a> {
    fn read(file: ReadFile<'a>) -> Self {
        let os_release = file("/etc/os-release").or_else(|| file("/usr/lib/os-release"));
        let os_release = os_release.unwrap_or_default();
        let id = field(&os_release, "ID").unwrap_or_default().to_lowercase();
        let likes = field(&os_release, "ID_LIKE").unwrap_or_default().split_whitespace();
        let found = [id.as_str()].into_iter().chain(likes).find_map(known);
        let lineage = found.map_or(Lineage::Other, |(_, lineage)| lineage);
        let banner = match lineage {
            Lineage::RedHat if id == "amzn" => file("/etc/system-release"),
            Lineage::RedHat => file("/etc/redhat-release"),
            _ => None,
        };
        Self { file, os_release, id, lineage, banner }
    }

    fn field(&self, name: &str) -> Option<&str> {
        field(&self.os_release, name)
    }

    fn name(&self) -> Option<String> {
        let first_word = || self.field("NAME")?.split_whitespace().next();
        let name = known(&self.id).map(|(name, _)| name).or_else(first_word);
        name.map(String::from).or_else(|| self.capitalized_id())
    }

    fn capitalized_id(&self) -> Option<String> {
        let mut letters = self.id.chars();
        Some(letters.next()?.to_uppercase().chain(letters).collect())
    }

    fn version_id(&self) -> Option<String> {
        let version = self.field("VERSION_ID")?;
        Some(if version.contains('.') { version.to_owned() } else { format!("{version}.0") })
    }

    /// `os.distro.release`.
    fn distro_release(&self) -> Option<Value> {
        let from_banner = self.banner.as_deref().and_then(version_in_banner);
        let plain = self.field("VERSION_ID");
        match (self.lineage, self.id.as_str()) {
            (_, "amzn") => from_banner.or(plain).map(split),
            (_, "devuan") => plain.map(split),
            (Lineage::Debian, _) => {
                let version = (self.file)("/etc/debian_version");
                version.as_deref().or(plain).map(|full| {
                    let mut release = split(full);
                    // Debian writes some of its minor numbers as in 10.01.
                    if let Some(minor) =
                        release["minor"].as_str().and_then(|it| it.parse::<u32>().ok())
                    {
                        release["minor"] = minor.to_string().into();
                    }
                    release
                })
            }
            (Lineage::Ubuntu, _) => self.version_id().as_deref().map(whole),
            (Lineage::RedHat | Lineage::Suse, _) => {
                from_banner.map(split).or_else(|| self.version_id().as_deref().map(split))
            }
            (Lineage::Arch | Lineage::Gentoo | Lineage::Other, _) => {
                plain.or(self.field("BUILD_ID")).map(split)
            }
        }
    }

    /// `os.release`, for the systems where it differs from `os.distro.release`.
    fn own_release(&self, kernel_release: &str) -> Option<Value> {
        let from_banner = |path| version_in_banner(&(self.file)(path)?).map(split);
        match (self.lineage, self.id.as_str()) {
            (_, "ol") => from_banner("/etc/oracle-release")
                .or_else(|| self.version_id().as_deref().map(split)),
            (_, "linuxmint") => {
                let info = (self.file)("/etc/linuxmint/info").unwrap_or_default();
                let major = field(&info, "RELEASE").and_then(|it| it.split('.').next());
                major.map(split).or_else(|| self.version_id().as_deref().map(split))
            }
            (_, "devuan") => (self.file)("/etc/devuan_version")
                .or_else(|| self.version_id())
                .as_deref()
                .map(split),
            (Lineage::Gentoo, _) => from_banner("/etc/gentoo-release"),
            (Lineage::Arch, _) => Some(split(kernel_release)),
            _ => None,
        }
    }

    fn codename(&self) -> Option<&str> {
        let named = self.field("VERSION_CODENAME");
        let in_version = self.field("VERSION").and_then(in_parentheses);
        match (&self.banner, self.lineage) {
            (Some(banner), _) if self.id == "amzn" => in_parentheses(banner).or(Some("n/a")),
            (Some(banner), _) => in_parentheses(banner),
            (None, Lineage::Suse | Lineage::Arch | Lineage::Gentoo) => named.or(Some("n/a")),
            (None, _) => named.or(in_version),
        }
    }

    /// Oracle Linux has Red Hat's banner, which gives only its codename and number.
    fn own_banner(&self) -> Option<&str> {
        if self.id != "ol" { self.banner.as_deref() } else { None }
    }

    fn description(&self) -> Option<&str> {
        self.own_banner().or(self.field("PRETTY_NAME"))
    }

    fn distro_id(&self) -> Option<String> {
        if let Some((product, _)) = self.own_banner().and_then(|it| it.split_once("release")) {
            let words = product.split_whitespace();
            return Some(words.filter(|word| !word.eq_ignore_ascii_case("linux")).collect());
        }
        let is_version_12 = self.field("VERSION_ID").is_some_and(|it| it.starts_with("12"));
        match (self.lineage, self.id.as_str()) {
            (Lineage::Suse, _) => Some(if is_version_12 { "SUSE LINUX" } else { "SUSE" }.into()),
            (_, "rhel") => Some("RedHatEnterprise".into()),
            (Lineage::RedHat, id) if id != "ol" => self.name(),
            _ => self.capitalized_id(),
        }
    }
}

fn known(id: &str) -> Option<(&'static str, Lineage)> {
    SYSTEMS.iter().find(|system| system.0 == id).map(|&(_, name, lineage)| (name, lineage))
}

/// A value in a file of `NAME=value` lines. As in a shell, the last one counts.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = text.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().trim_matches(['"', '\''])).filter(|value| !value.is_empty())
}

fn version_in_banner(banner: &str) -> Option<&str> {
    banner.split_once(" release ")?.1.split_whitespace().next()
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.rsplit_once('(')?.1.split_once(')')?.0).filter(|inside| !inside.is_empty())
}

fn split(full: &str) -> Value {
    let mut parts = full.split('.');
    json!({ "full": full, "major": parts.next(), "minor": parts.next() })
}

/// Ubuntu's 24.04 is one major release.
fn whole(full: &str) -> Value {
    json!({ "full": full, "major": full })
}

#[cfg(test)]
mod tests {
    /// Asserts the name, family, architecture and release, and then each part of `distro`.
    #[track_caller]
    fn check(os_release: &str, files: &[(&str, &str)], expected: &str) {
        let os = super::describe("x86_64", "6.8.7-arch1", &|path| match path {
            "/etc/os-release" => Some(os_release.replace(';', "\n")),
            _ => files.iter().find(|it| path == format!("/etc/{}", it.0)).map(|it| it.1.into()),
        });
        let text = |path: &str| os.pointer(path).and_then(|it| it.as_str()).unwrap_or("-");
        let release =
            |at| ["full", "major", "minor"].map(|it| text(&format!("{at}/{it}"))).join(" ");
        let names = ["/name", "/family", "/architecture"].map(text).join(" ");
        let distro = ["/distro/id", "/distro/codename", "/distro/description"].map(text).join(", ");
        let found =
            format!("{names} {}; {distro}, {}", release("/release"), release("/distro/release"));
        assert_eq!(found, expected);
    }

    #[test]
    fn debian_and_its_derivatives_have_facters_values() {
        let sid = ("debian_version", "trixie/sid");
        check(
            "ID=debian;VERSION_ID=\"12\";VERSION_CODENAME=bookworm;PRETTY_NAME='Debian 12'",
            &[("debian_version", "12.11")],
            "Debian Debian amd64 12.11 12 11; Debian, bookworm, Debian 12, 12.11 12 11",
        );
        check(
            "ID=debian;VERSION_CODENAME=trixie",
            &[sid],
            "Debian Debian amd64 trixie/sid trixie/sid -; Debian, trixie, -, trixie/sid trixie/sid -",
        );
        check(
            "ID=raspbian;ID_LIKE=debian;VERSION_ID=11;VERSION=\"11 (bullseye)\"",
            &[("debian_version", "11.09")],
            "Raspbian Debian amd64 11.09 11 9; Raspbian, bullseye, -, 11.09 11 9",
        );
        check(
            "ID=devuan;ID_LIKE=debian;VERSION_ID=5;VERSION_CODENAME=daedalus",
            &[("devuan_version", "daedalus"), ("debian_version", "12.0")],
            "Devuan Debian amd64 daedalus daedalus -; Devuan, daedalus, -, 5 5 -",
        );
        check(
            "ID=ubuntu;ID_LIKE=debian;VERSION_ID=\"24.04\";VERSION_CODENAME=noble",
            &[sid],
            "Ubuntu Debian amd64 24.04 24.04 -; Ubuntu, noble, -, 24.04 24.04 -",
        );
        check(
            "NAME=\"Pop!_OS\";ID=pop;ID_LIKE='ubuntu debian';VERSION_ID=21.10;VERSION_CODENAME=impish",
            &[sid],
            "Pop!_OS Debian amd64 21.10 21.10 -; Pop, impish, -, 21.10 21.10 -",
        );
        check(
            "NAME='Linux Mint';ID=linuxmint;VERSION_ID=22.1;VERSION_CODENAME=xia",
            &[sid, ("linuxmint/info", "RELEASE=22.1\nCODENAME=xia")],
            "Linuxmint Debian amd64 22 22 -; Linuxmint, xia, -, 22.1 22.1 -",
        );
    }

    #[test]
    fn red_hats_lineage_has_facters_values() {
        for (id, banner, name, distro, release) in [
            (
                "centos",
                "CentOS Linux release 7.9.2009 (Core)",
                "CentOS",
                "CentOS, Core",
                "7.9.2009 7 9",
            ),
            ("centos", "CentOS Stream release 9", "CentOS", "CentOSStream, -", "9 9 -"),
            (
                "rocky",
                "Rocky Linux release 9.6 (Blue Onyx)",
                "Rocky",
                "Rocky, Blue Onyx",
                "9.6 9 6",
            ),
            (
                "almalinux",
                "AlmaLinux release 9.6 (Sage Margay)",
                "AlmaLinux",
                "AlmaLinux, Sage Margay",
                "9.6 9 6",
            ),
            ("fedora", "Fedora release 41 (Forty One)", "Fedora", "Fedora, Forty One", "41 41 -"),
            (
                "rhel",
                "Red Hat Enterprise Linux release 9.3 (Plow)",
                "RedHat",
                "RedHatEnterprise, Plow",
                "9.3 9 3",
            ),
        ] {
            let expected = format!("{name} RedHat x86_64 {release}; {distro}, {banner}, {release}");
            check(
                &format!("ID={id};VERSION_CODENAME=\"\""),
                &[("redhat-release", banner)],
                &expected,
            );
        }
        check(
            "ID=ol;ID_LIKE=fedora;VERSION_ID=9.5;PRETTY_NAME='Oracle Linux Server 9.5'",
            &[
                ("redhat-release", "Red Hat Enterprise Linux release 9.5 (Plow)"),
                ("oracle-release", "Oracle Linux Server release 9.5"),
            ],
            "OracleLinux RedHat x86_64 9.5 9 5; Ol, Plow, Oracle Linux Server 9.5, 9.5 9 5",
        );
        for (version, banner, codename, release) in [
            ("2", "Amazon Linux release 2 (Karoo)", "Karoo", "2 2 -"),
            (
                "2023",
                "Amazon Linux release 2023.9.20251020 (Amazon Linux)",
                "Amazon Linux",
                "2023.9.20251020 2023 9",
            ),
        ] {
            let expected =
                format!("Amazon RedHat x86_64 {release}; Amazon, {codename}, {banner}, {release}");
            check(
                &format!("ID=amzn;VERSION_ID={version}"),
                &[("system-release", banner)],
                &expected,
            );
        }
    }

    #[test]
    fn other_systems_have_facters_values_or_none() {
        check(
            "ID=opensuse-leap;ID_LIKE='suse opensuse';VERSION_ID=15.4",
            &[],
            "openSUSE Suse x86_64 15.4 15 4; SUSE, n/a, -, 15.4 15 4",
        );
        check(
            "ID=arch;BUILD_ID=rolling",
            &[],
            "Archlinux Archlinux x86_64 6.8.7-arch1 6 8; Arch, n/a, -, rolling rolling -",
        );
        check("", &[], "- - x86_64 - - -; -, -, -, - - -");
    }
}
