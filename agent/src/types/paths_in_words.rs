//! Names the paths that a change replaces or deletes, in the one line that a change has.

use std::path::Path;

const MOST_NAMED: usize = 20;

/// Reads as "a, b and 3 more", with each path relative to `base`.
pub fn paths_in_words(base: &Path, paths: &[impl AsRef<Path>]) -> String {
    match paths.split_at_checked(MOST_NAMED) {
        Some((named, more @ [_, ..])) => {
            format!("{} and {} more", all_paths_in_words(base, named), more.len())
        }
        _ => all_paths_in_words(base, paths),
    }
}

/// Names every path, for paths whose content is lost.
pub fn all_paths_in_words(base: &Path, paths: &[impl AsRef<Path>]) -> String {
    let names = paths.iter().map(|path| {
        let path = path.as_ref();
        path.strip_prefix(base).unwrap_or(path).to_string_lossy()
    });
    names.collect::<Vec<_>>().join(", ")
}
