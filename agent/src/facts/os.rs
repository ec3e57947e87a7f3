//! The operating system, its kernel, and who cm runs as.

use std::ffi::OsStr;

use nix::unistd::{Group, User, getegid, geteuid};
use serde_json::{Value, json};

use super::line;

/// Facter's name for each `ID` of os-release that is not just capitalized, or that has a family.
const SYSTEMS: [(&str, &str, &str); 18] = [
    ("almalinux", "AlmaLinux", "RedHat"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("linuxmint", "LinuxMint", "Debian"),
    ("ol", "OracleLinux", "RedHat"),
    ("opensuse-leap", "OpenSuSE", "Suse"),
    ("opensuse-tumbleweed", "OpenSuSE", "Suse"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("scientific", "Scientific", "RedHat"),
    ("sles", "SLES", "Suse"),
    ("suse", "SuSE", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub release: String,
    pub machine: String,
}

impl Kernel {
    pub fn running() -> Self {
        let Ok(uname) = nix::sys::utsname::uname() else { return Self::default() };
        let text = |field: &OsStr| field.to_string_lossy().into_owned();
        Self {
            name: text(uname.sysname()),
            release: text(uname.release()),
            machine: text(uname.machine()),
        }
    }

    /// The first numbers of the release.
    pub fn version(&self, parts: usize) -> String {
        let numbers = self.release.split(|c: char| !c.is_ascii_digit()).filter(|n| !n.is_empty());
        numbers.take(parts).collect::<Vec<_>>().join(".")
    }
}

pub fn os(machine: &str) -> Value {
    let mut os = describe(machine, |path| line(path));
    os["selinux"] = match line("/sys/fs/selinux/enforce").as_deref() {
        None => json!({ "enabled": false }),
        Some(flag) => json!({
            "enabled": true,
            "enforced": flag == "1",
            "current_mode": if flag == "1" { "enforcing" } else { "permissive" },
        }),
    };
    os
}

fn describe(machine: &str, file: impl Fn(&str) -> Option<String>) -> Value {
    let os_release = file("/etc/os-release").or_else(|| file("/usr/lib/os-release"));
    let field = |name: &str| {
        let mut lines = os_release.as_deref()?.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.trim().trim_matches(['"', '\''])).filter(|value| !value.is_empty())
    };
    let system = |id: &str| SYSTEMS.iter().find(|(known, ..)| *known == id);
    let id = field("ID");
    let name = id.map(|id| system(id).map_or_else(|| capitalized(id), |found| found.1.to_owned()));
    let mut kin = id.into_iter().chain(field("ID_LIKE").unwrap_or_default().split_whitespace());
    let family = kin.find_map(system).map(|found| found.2).or(name.as_deref());

    // os-release often has only the major version. "CentOS Linux release 7.9.2009 (Core)".
    let banner = file("/etc/redhat-release").filter(|_| family == Some("RedHat"));
    let banner_tail = banner.as_deref().and_then(|banner| Some(banner.split_once(" release ")?.1));
    let full = match id {
        Some("debian" | "raspbian") => file("/etc/debian_version"),
        _ => banner_tail.and_then(|tail| tail.split_whitespace().next()).map(str::to_owned),
    };
    let release = full.as_deref().or(field("VERSION_ID")).map(|full| {
        if id == Some("ubuntu") {
            return json!({ "full": full, "major": full });
        }
        let mut parts = full.split('.');
        json!({ "full": full, "major": parts.next(), "minor": parts.next() })
    });
    let codename = field("VERSION_CODENAME")
        .or_else(|| banner_tail.or(field("VERSION"))?.split_once('(')?.1.strip_suffix(')'));
    let architecture = match (family, machine) {
        (Some("Debian" | "Gentoo"), "x86_64") => "amd64",
        (_, "i486" | "i586" | "i686") => "i386",
        _ => machine,
    };
    json!({
        "architecture": architecture,
        "distro": {
            "codename": codename,
            "description": banner.as_deref().or(field("PRETTY_NAME")),
            "id": if id == Some("rhel") { Some("RedHatEnterprise") } else { name.as_deref() },
            "release": release,
        },
        "family": family,
        "hardware": machine,
        "name": name,
        "release": release,
    })
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn identity() -> Value {
    let (uid, gid) = (geteuid(), getegid());
    // Root needs no lookup, which NSS might send to a directory server.
    let root = |id: u32| (id == 0).then(|| "root".to_owned());
    json!({
        "gid": gid.as_raw(),
        "group": root(gid.as_raw()).or_else(|| Some(Group::from_gid(gid).ok()??.name)),
        "privileged": uid.is_root(),
        "uid": uid.as_raw(),
        "user": root(uid.as_raw()).or_else(|| Some(User::from_uid(uid).ok()??.name)),
    })
}

pub fn uptime(proc_uptime: &str) -> Option<Value> {
    let seconds: u64 = proc_uptime.split('.').next()?.parse().ok()?;
    let (days, hours) = (seconds / 86_400, seconds / 3600);
    let words = match days {
        0 => format!("{hours}:{:02} hours", seconds / 60 % 60),
        1 => "1 day".to_owned(),
        _ => format!("{days} days"),
    };
    Some(json!({ "days": days, "hours": hours, "seconds": seconds, "uptime": words }))
}

#[cfg(test)]
mod tests {
    /// Name, family, architecture, the three parts of the release, and codename.
    fn summary(os_release: &str, other: (&str, &str)) -> String {
        let os = super::describe("x86_64", |path| match path {
            "/etc/os-release" => Some(os_release.replace(';', "\n")),
            _ => (path == other.0).then(|| other.1.to_owned()),
        });
        let paths =
            "name family architecture release/full release/major release/minor distro/codename";
        let text = |path| os.pointer(&format!("/{path}")).and_then(|v| v.as_str()).unwrap_or("-");
        paths.split(' ').map(text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_family_has_facters_names_and_releases() {
        let redhat = |banner| ("/etc/redhat-release", banner);
        let debian = |version| ("/etc/debian_version", version);
        for (os_release, other, expected) in [
            (
                "VERSION_ID=\"12\";VERSION_CODENAME=bookworm;ID=debian",
                debian("12.11"),
                "Debian Debian amd64 12.11 12 11 bookworm",
            ),
            (
                "ID=ubuntu;ID_LIKE=debian;VERSION_ID=\"24.04\";VERSION_CODENAME=noble",
                debian("trixie/sid"),
                "Ubuntu Debian amd64 24.04 24.04 - noble",
            ),
            (
                "ID=\"centos\";ID_LIKE=\"rhel fedora\";VERSION_ID=\"7\"",
                redhat("CentOS Linux release 7.9.2009 (Core)"),
                "CentOS RedHat x86_64 7.9.2009 7 9 Core",
            ),
            (
                "ID=\"rocky\";VERSION_ID=\"9.4\"",
                redhat("Rocky Linux release 9.4 (Blue Onyx)"),
                "Rocky RedHat x86_64 9.4 9 4 Blue Onyx",
            ),
            (
                "ID=pop;ID_LIKE='ubuntu debian';VERSION_ID=22",
                ("", ""),
                "Pop Debian amd64 22 22 - -",
            ),
            ("", ("", ""), "- - x86_64 - - - -"),
        ] {
            assert_eq!(summary(os_release, other), expected);
        }
    }
}
