//! What the next boot sets a parameter to. It applies the files of all sysctl.d directories in the
//! order of their names, so the last one wins. A pattern never wins over a full name.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use cm_catalog::types::Sysctl;

use super::value::is_same;
use super::{DIRECTORY, other_priorities};
use crate::error::Result;
use crate::host::Reader;

/// A file hides those of its name in the directories after its own.
const DIRECTORIES: [&str; 4] =
    [DIRECTORY, "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d"];

struct Assignment {
    file: PathBuf,
    line: usize,
    value: String,
}

/// The assignments to each parameter, by its path, in the order in which they are applied.
struct Assignments(HashMap<String, Vec<Assignment>>);

impl Assignments {
    /// A file that cannot be read is passed over, as it is at boot.
    fn read(host: &Reader) -> Result<Self> {
        let mut files = BTreeMap::new();
        for directory in DIRECTORIES {
            let Ok(Some(found)) = host.files().entry(directory) else { continue };
            for name in host.files().names(&found).unwrap_or_default() {
                files.entry(name).or_insert_with_key(|name| Path::new(directory).join(name));
            }
        }
        let mut all = HashMap::<String, Vec<Assignment>>::new();
        for file in files.into_values().filter(|it| it.extension().is_some_and(|it| it == "conf")) {
            let Some(content) = host.files().foreign_content(&file) else { continue };
            for (line, text) in (1..).zip(String::from_utf8_lossy(&content).lines()) {
                // A comment has a name that no parameter has.
                let Some((name, value)) = text.split_once('=') else { continue };
                let path = Sysctl::path_of(name.trim().trim_start_matches(['-', '/']));
                let assignment = Assignment { file: file.clone(), line, value: value.into() };
                all.entry(path).or_default().push(assignment);
            }
        }
        Ok(Self(all))
    }
}

/// Warns if another file sets the parameter to something else after `own`, which `title` writes.
pub fn warn_if_overridden(
    name: &str,
    value: &str,
    title: &str,
    own: &Path,
    host: &Reader,
) -> Result<()> {
    let rival = || -> Result<Option<(PathBuf, usize)>> {
        let all = host.cached(|| Assignments::read(host))?;
        let assignments = all.0.get(&Sysctl::path_of(name)).into_iter().flatten();
        let mut later = assignments.filter(|it| it.file.file_name() > own.file_name());
        let doomed =
            later.clone().next().map(|_| other_priorities(title, own, host)).transpose()?;
        let last = later.rfind(|it| !doomed.iter().flatten().any(|file| *file == it.file));
        Ok(last.filter(|it| !is_same(&it.value, value)).map(|it| (it.file.clone(), it.line)))
    };
    if rival()?.is_none() {
        return Ok(());
    }
    // This run may have changed that file since it was read.
    host.forget::<Assignments>();
    if let Some((file, line)) = rival()? {
        let real = host.files().resolve(&file)?;
        let real = real.canonicalize().unwrap_or(real);
        let can_outrank = file.file_name().is_some_and(|name| name.as_encoded_bytes() < &b"99"[..]);
        let remedy = if can_outrank { ", or raise `priority`" } else { "" };
        host.messages.warn_of_resource(format!(
            "{name} will have another value after a boot, from {}:{line}: remove that line{remedy}",
            real.display()
        ));
    }
    Ok(())
}
