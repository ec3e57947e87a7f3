//! Files that are passed over only because they end in `.yml` and not `.yaml`, or the reverse.

use cm_diagnostic::{Diagnostic, Position};

use super::{Resolved, glob};
use crate::tree::{Tree, path};

pub(crate) fn other_spelling(path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit_once('.')?;
    let other = match extension {
        "yaml" => "yml",
        "yml" => "yaml",
        _ => return None,
    };
    Some([stem, ".", other].concat())
}

pub(crate) fn misnamed(found: &str, wanted: &str, level: Option<Position>) -> Diagnostic {
    Diagnostic::warning(format!("{found} is not read, as the name that is looked for is {wanted}"))
        .at(level)
        .hint(format!("rename it to {}", path::split(wanted).1))
}

/// The name that `wanted` has on disk, if it is only nearly right.
fn near_miss(tree: &Tree, wanted: &str) -> Option<String> {
    let entries = tree.entries(path::split(wanted).0).ok().filter(|all| !all.is_empty())?;
    let other = other_spelling(wanted)?;
    let name = path::split(&other).1;
    entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?;
    Some(other)
}

/// The warning for a directory that has hiera.yml in place of hiera.yaml.
pub(crate) fn misnamed_config(tree: &Tree, home: &str) -> Option<Diagnostic> {
    let wanted = path::child(home, "hiera.yaml");
    Some(misnamed(&near_miss(tree, &wanted)?, &wanted, None))
}

pub(crate) fn misnamed_sources(tree: &Tree, levels: &[Resolved]) -> Vec<Diagnostic> {
    let is_read = |path: &str| levels.iter().flat_map(|at| &at.sources).any(|it| it.path == path);
    let mut warnings = Vec::new();
    for Resolved { level, sources, globs } in levels {
        let missing = sources.iter().filter(|source| source.data.is_none());
        let by_path = missing.filter_map(|source| near_miss(tree, &source.path));
        let by_glob = globs
            .iter()
            .filter_map(|(dir, pattern)| glob::expand(tree, dir, &other_spelling(pattern)?).ok());
        for found in by_path.chain(by_glob.flatten()).filter(|found| !is_read(found)) {
            let wanted = other_spelling(&found).unwrap_or_default();
            warnings.push(misnamed(&found, &wanted, level.position));
        }
    }
    warnings
}
