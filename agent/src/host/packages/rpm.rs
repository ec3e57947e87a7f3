//! Reads rpm's database, and the holds of dnf's versionlock plugin.

use std::path::Path;

use super::inventory::{Instance, Inventory, State};
use super::manager::ask;
use crate::host::Result;

/// Where distributions keep the database. The last is Debian's choice.
pub(super) const DIRECTORIES: [&str; 3] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm", "/root/.rpmdb"];
const HOLDS: [&str; 2] = ["/etc/dnf/plugins/versionlock.list", "/etc/dnf/versionlock.toml"];
const FORMAT: &str = "%{NAME} %{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}[ %{PROVIDENAME}]\\n";

pub(super) fn read() -> Result<Inventory> {
    let holds: Vec<_> = HOLDS.into_iter().map(cm_system::fs::read).collect::<Result<_, _>>()?;
    let holds = holds.into_iter().flatten().collect::<Vec<_>>().join(&b'\n');
    let holds = String::from_utf8_lossy(&holds);
    let held: Vec<&str> = holds.lines().filter_map(held_name).collect();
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
        // Most of what packages provide is symbols and libraries, which cannot be a title.
        provides: words.filter(|word| !word.contains(['(', '/'])).map(String::from).collect(),
    })
}

/// The package that a line holds: `name-epoch:version-release.*` for dnf 4, and
/// `name = "name"` for dnf 5.
fn held_name(line: &str) -> Option<&str> {
    if let Some(quoted) = line.strip_prefix("name = ") {
        return Some(quoted.trim().trim_matches('"'));
    }
    let name = line.rsplitn(3, '-').nth(2).filter(|_| !line.starts_with(['#', '!']))?;
    Some(name.split_once(':').map_or(name, |(_epoch, name)| name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_are_read_in_each_form() {
        for line in ["a-b-0:1.2-3.el9.*", "0:a-b-1.2-3.el7.*", "name = \"a-b\""] {
            assert_eq!(held_name(line), Some("a-b"), "{line}");
        }
        for line in ["", "# Added lock on 2026-01-01", "!a-b-0:1.2-3.*", "version = \"1.0\""] {
            assert_eq!(held_name(line), None, "{line}");
        }
    }
}
