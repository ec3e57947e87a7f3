//! Reads rpm's database, and the holds of dnf's versionlock.

use std::path::Path;

use super::inventory::{Instance, Inventory, Provided, State};
use super::manager::ask;
use crate::error::Result;

/// Where distributions keep the database. The last is Debian's choice.
pub(super) const DIRECTORIES: [&str; 3] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm", "/root/.rpmdb"];
const DNF4_HOLDS: &str = "/etc/dnf/plugins/versionlock.list";
const DNF5_HOLDS: &str = "/etc/dnf/versionlock.toml";
const FORMAT: &str = "%{NAME} %{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}[ %{PROVIDENAME}]\\n";

/// Each version of dnf obeys only its own file of holds, and an upgrade leaves the old one behind.
pub(super) fn read(is_dnf5: bool) -> Result<Inventory> {
    let holds = cm_system::fs::read(if is_dnf5 { DNF5_HOLDS } else { DNF4_HOLDS })?;
    let holds = String::from_utf8_lossy(holds.as_deref().unwrap_or_default());
    let held: Vec<&str> = if is_dnf5 {
        holds.split("[[packages]]").filter_map(held_by_dnf5).collect()
    } else {
        holds.lines().filter_map(held_by_dnf4).collect()
    };
    let listing = ask("rpm", &["--query", "--all", "--queryformat", FORMAT])?;
    let mut inventory = Inventory::default();
    for found in listing.lines().filter_map(record) {
        inventory.add(Instance { held: held.contains(&&*found.name), ..found });
    }
    Ok(inventory)
}

pub(super) fn inspect(file: &Path) -> Result<Option<Instance>> {
    let query = ["--query", "--package", "--queryformat", FORMAT].map(Path::new);
    Ok(record(ask("rpm", &[&query[..], &[file]].concat())?.trim()))
}

fn record(line: &str) -> Option<Instance> {
    let mut words = line.split(' ');
    let (name, architecture, version) = (words.next()?, words.next()?, words.next()?);
    Some(Instance {
        name: name.into(),
        architecture: architecture.into(),
        version: version.strip_prefix("0:").unwrap_or(version).into(),
        state: State::Installed,
        held: false,
        // A kernel provides tens of thousands of symbols, by which nobody asks for it.
        provides: (words.filter(|word| !word.starts_with("kernel(")))
            .map(|name| Provided { name: name.into(), version: None })
            .collect(),
    })
}

/// The package that a line of the form `name-epoch:version-release.*` holds.
fn held_by_dnf4(line: &str) -> Option<&str> {
    if line.starts_with(['#', '!']) {
        return None;
    }
    let name = line.rsplitn(3, '-').nth(2)?;
    Some(name.split_once(':').map_or(name, |(_epoch, name)| name))
}

/// The package that a table holds. One that only excludes some versions holds nothing.
fn held_by_dnf5(table: &str) -> Option<&str> {
    let values = |wanted: &'static str| {
        let pairs = table.lines().filter_map(|line| line.split_once('='));
        let values = pairs.filter(move |(key, _)| key.trim() == wanted);
        values.map(|(_, value)| value.trim().trim_matches(['"', '\'']))
    };
    if values("comparator").any(|it| it != "!=") { values("name").next() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_holds_of_dnf_4_are_read_in_each_form() {
        for line in ["a-b-0:1.2-3.el9.*", "0:a-b-1.2-3.el7.*"] {
            assert_eq!(held_by_dnf4(line), Some("a-b"), "{line}");
        }
        for line in ["", "# Added lock on 2026-01-01", "!a-b-0:1.2-3.*"] {
            assert_eq!(held_by_dnf4(line), None, "{line}");
        }
    }

    #[test]
    fn an_exclusion_of_dnf_5_is_no_hold() {
        let file = r#"version = "1.0"

[[packages]]
name = "tool"
comment = "Added by 'versionlock add' command on 2026-12-29 06:58:43"

[[packages.conditions]]
key = "evr"
comparator = "="
value = "1.1-1"

[[packages]]
name = "other"
comment = "Added by 'versionlock exclude' command on 2026-12-29 06:58:44"

[[packages.conditions]]
key = "evr"
comparator = "!="
value = "1-1"
"#;
        let held: Vec<&str> = file.split("[[packages]]").filter_map(held_by_dnf5).collect();
        assert_eq!(held, ["tool"]);
    }
}
