//! Reads what dnf 4 and dnf 5 print. Nothing here touches the host.

use std::collections::{HashMap, HashSet};

use super::manager::{Incoming, Plan};
use super::version::compare_rpm;

/// A name may hold dots too, so only these are taken for an architecture.
const ARCHITECTURES: &str = "noarch x86_64 x86_64_v2 x86_64_v3 x86_64_v4 i686 i586 i386 aarch64 \
                             armv7hl armv7l ppc64le ppc64 s390x riscv64 loongarch64";

pub(super) fn split_architecture(text: &str) -> (&str, Option<&str>) {
    let is_architecture = |last: &str| ARCHITECTURES.split(' ').any(|known| known == last);
    let split = text.rsplit_once('.').filter(|(_, last)| is_architecture(last));
    split.map_or((text, None), |(rest, architecture)| (rest, Some(architecture)))
}

/// Reads the table that dnf shows before it asks. A row starts with one space; what does not fit
/// on it, and what it replaces, follows with more.
pub(super) fn plan(text: &str) -> Option<Plan> {
    let (table, _) = text.split_once("\nTransaction Summary")?;
    let (mut plan, mut heading, mut removed) = (Plan::default(), "", Vec::new());
    let mut lines = table.lines();
    while let Some(line) = lines.next() {
        let mut words = line.split_whitespace();
        let version = || {
            let mut row = [line].into_iter().chain(lines.clone()).flat_map(str::split_whitespace);
            let version = row.nth(2).unwrap_or_default();
            version.strip_prefix("0:").unwrap_or(version)
        };
        match (line.len() - line.trim_start().len(), words.next(), words.next()) {
            (0, Some(first), _) => heading = first.trim_end_matches(':'),
            (1, Some(name), _) if heading == "Removing" => removed.push((name, version())),
            (1, Some(name), _) if ["Installing", "Upgrading", "Downgrading"].contains(&heading) => {
                plan.installs.push(Incoming { name: name.into(), version: version().into() });
                if heading != "Installing" {
                    plan.replaced.push(name.into());
                }
            }
            (2.., Some("replacing"), Some(old)) => {
                plan.removals.push(split_architecture(old).0.into());
            }
            _ => {}
        }
    }
    let comes_in = |name: &str| plan.installs.iter().any(|it| it.name == name);
    // What a package replaces under its own name is only its old version.
    plan.removals.retain(|name| !comes_in(name));
    for (name, version) in removed {
        match comes_in(name) {
            true => plan.evicted.push(format!("{name}-{version}")),
            false => plan.removals.push(name.into()),
        }
    }
    Some(plan)
}

/// Reads `check-update`: the newest version of each package, by its name with and without its
/// architecture.
pub(super) fn upgrades(text: &str) -> HashMap<String, String> {
    let lines = text.lines().take_while(|line| !line.starts_with("Obsoleting"));
    // A long name wraps its row, so rows are not lines.
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let mut newest: HashMap<String, String> = HashMap::new();
    for row in words.windows(2) {
        let ((name, Some(_)), version) = (split_architecture(row[0]), row[1]) else { continue };
        for name in [name, row[0]] {
            if newest.get(name).is_none_or(|known| compare_rpm(version, known).is_gt()) {
                newest.insert(name.into(), version.into());
            }
        }
    }
    newest
}

/// Reads lines of a name and the reason for its installation, and gives the names that
/// `autoremove` may take.
pub(super) fn automatic(text: &str) -> HashSet<String> {
    let rows = text.lines().filter_map(|line| line.split_once(' '));
    let automatic = rows.filter(|(_, reason)| {
        let reason = reason.to_lowercase();
        reason.ends_with("dependency") || reason == "clean"
    });
    automatic.map(|(name, _)| name.to_owned()).collect()
}

/// The texts are as dnf 5.4 printed them. The black-box tests run dnf 4.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_dnf_5_tells_a_removal_from_a_change_of_version() {
        let table = "\
Package           Arch   Version Repository      Size
Removing dependent packages:
 small            noarch 0:1-1   local        0.0   B
 suite            noarch 0:1-1   local        0.0   B
Downgrading:
 tool             noarch 0:1.2-1 local        0.0   B
   replacing tool noarch 0:2-1   local        0.0   B
Installing:
 rival            noarch 0:1-1   local        0.0   B

Transaction Summary:
 Installing:         1 package
 Replacing:          1 package
 Removing:           2 packages
 Downgrading:        1 package
";
        let plan = plan(table).unwrap();
        let installs = plan.installs.iter().map(|it| (&*it.name, &*it.version));
        assert_eq!(installs.collect::<Vec<_>>(), [("tool", "1.2-1"), ("rival", "1-1")]);
        assert_eq!(plan.removals, ["small", "suite"]);
    }

    #[test]
    fn what_dnf_5_makes_obsolete_is_a_removal() {
        let table = "\
Package            Arch   Version Repository                 Size
Installing:
 next              noarch 0:1-1   _dnf_local_nogpgcheck   0.0   B
   replacing other noarch 0:1-1   <unknown>               0.0   B

Transaction Summary:
 Installing:         1 package
 Replacing:          1 package
";
        assert_eq!(plan(table).unwrap().removals, ["other"]);
        assert_eq!(plan("Failed to resolve the transaction:\nNo match for argument: nope\n"), None);
    }

    #[test]
    fn the_upgrades_of_dnf_5_are_found_under_their_heading() {
        let found =
            upgrades("Upgrades\ntool.noarch 2-1 local\ntool.noarch 2-1 _dnf_local_nogpgcheck\n");
        let expected = ["tool", "tool.noarch"].map(|name| (name.to_owned(), "2-1".to_owned()));
        assert_eq!(found, HashMap::from(expected));
    }

    #[test]
    fn only_what_dnf_5_calls_a_dependency_is_automatic() {
        let found = automatic("sh.noarch User\nsmall.noarch Dependency\nsuite.noarch User\n");
        assert_eq!(found, HashSet::from(["small.noarch".to_owned()]));
    }
}
