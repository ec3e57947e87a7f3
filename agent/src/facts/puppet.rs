//! The facts that Puppet code expects of a host, besides the others. They are kept below one name,
//! so that no YAML module or hierarchy finds a new fact where it has relied on having none.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::{line, read, units};

/// Puppet's file of settings, and its default `vardir` and `environmentpath`: as its makers package
/// it, and as Debian does.
const PUPPETLABS: [&str; 3] = [
    "/etc/puppetlabs/puppet/puppet.conf",
    "/opt/puppetlabs/puppet/cache",
    "/etc/puppetlabs/code/environments",
];
const DEBIAN: [&str; 3] =
    ["/etc/puppet/puppet.conf", "/var/cache/puppet", "/etc/puppet/code/environments"];

pub fn facts() -> Value {
    let [file, vardir, environmentpath] =
        if Path::new("/opt/puppetlabs/puppet").is_dir() { PUPPETLABS } else { DEBIAN };
    let (settings, disks) = (read(file), disks());
    let mut facts = json!({
        "blockdevices": Some(Vec::from_iter(disks.keys().cloned()).join(",")).filter(|it| !it.is_empty()),
        "filesystems": filesystems(&read("/proc/filesystems")),
        "fips_enabled": line("/proc/sys/crypto/fips_enabled").as_deref() == Some("1"),
        "puppet_environmentpath": setting(&settings, "environmentpath").unwrap_or(environmentpath),
        "puppet_server": setting(&settings, "server").unwrap_or("puppet"),
        "puppet_vardir": setting(&settings, "vardir").unwrap_or(vardir),
        "root_home": root_home(&read("/etc/passwd")),
        "timezone": timezone(),
    });
    for (name, disk) in &disks {
        for (legacy, key) in [("model", "model"), ("size", "size_bytes"), ("vendor", "vendor")] {
            facts[format!("blockdevice_{name}_{legacy}")] = disk[key].clone();
        }
    }
    facts["disks"] = disks.into();
    facts
}

/// A setting of the agent in puppet.conf. One that is made from another setting is passed over.
fn setting<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let in_section = |wanted: &str| {
        let (mut section, mut found) = ("[main]", None);
        for line in text.lines().map(str::trim) {
            match line.split_once('=') {
                _ if line.starts_with('[') => section = line,
                Some((key, value)) if section == wanted && key.trim_end() == name => {
                    found = Some(value.trim_start());
                }
                _ => {}
            }
        }
        found
    };
    in_section("[agent]").or_else(|| in_section("[main]")).filter(|value| !value.contains('$'))
}

fn root_home(passwd: &str) -> Option<&str> {
    passwd.lines().find(|line| line.starts_with("root:"))?.split(':').nth(5)
}

/// The types that need a device.
fn filesystems(table: &str) -> String {
    let mut names: Vec<&str> = table.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    names.retain(|name| *name != "fuseblk");
    names.sort_unstable();
    names.join(",")
}

/// The abbreviation that is in force now, such as `CEST`.
fn timezone() -> String {
    let rules = std::fs::read("/etc/localtime").unwrap_or_default();
    let zone = TimeZone::tzif("local", &rules).unwrap_or(TimeZone::UTC);
    zone.to_offset_info(Timestamp::now()).abbreviation().to_owned()
}

fn disks() -> Map<String, Value> {
    let entries = std::fs::read_dir("/sys/block").into_iter().flatten().flatten();
    let real = entries.filter(|entry| entry.path().join("device").exists());
    let mut disks: Map<String, Value> = real
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), disk(&entry.path())))
        .collect();
    disks.sort_keys();
    disks
}

fn disk(path: &Path) -> Value {
    let sectors = line(path.join("size")).and_then(|sectors| sectors.parse::<u64>().ok());
    let bytes = sectors.map(|sectors| sectors.saturating_mul(512));
    json!({
        "model": line(path.join("device/model")),
        "size": bytes.map(units::bytes),
        "size_bytes": bytes,
        "type": line(path.join("queue/rotational")).map(|it| if it == "0" { "ssd" } else { "hdd" }),
        "vendor": line(path.join("device/vendor")),
    })
}

#[cfg(test)]
mod tests {
    use super::setting;

    #[test]
    fn the_agents_section_wins_and_the_servers_does_not_count() {
        let text = "server = a\nvardir = $x/y\n[agent]\n server=b\n[server]\nserver = c\nca = d\n";
        let found = ["server", "vardir", "ca"].map(|name| setting(text, name));
        assert_eq!(found, [Some("b"), None, None]);
    }
}
