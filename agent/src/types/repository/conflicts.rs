//! Whether a repository goes with the rest of the package manager's configuration.

use std::path::Path;

use cm_catalog::types::PackageProvider;

use super::configuration::{self, Configuration, Index};
use super::sections;
use super::wanted::Wanted;
use crate::error::{Error, Result};
use crate::host::Reader;
use crate::host::packages::AptCheck;

/// Where `dnf config-manager` of dnf 5 keeps settings that win over a repository's own.
const DNF_OVERRIDES: &str = "/etc/dnf/repos.override.d";

/// The files of both package managers, read once for all repositories that are in sync.
struct AsFound {
    apt: Index,
    dnf: Index,
    /// The ids that have overrides, each with the file.
    overridden: Vec<(String, String)>,
}

impl AsFound {
    fn read(host: &Reader) -> Result<Self> {
        let mut overridden = Vec::new();
        for path in configuration::files_in(host, DNF_OVERRIDES, &["repo"])? {
            let content = host.files().foreign_content(&path).unwrap_or_default();
            overridden.extend(sections::ids(&content).map(|id| (id, path.display().to_string())));
        }
        let index = |provider| Configuration::read(host, provider).map(|it| it.index());
        Ok(Self {
            apt: index(PackageProvider::Apt)?,
            dnf: index(PackageProvider::Dnf)?,
            overridden,
        })
    }
}

/// Fails if the entry breaks the package manager or would, and warns if another entry undoes it.
/// An entry that is in sync and listed nowhere else costs no process.
pub fn check(wanted: &Wanted, is_changing: bool, host: &Reader) -> Result<()> {
    let found = host.cached(|| AsFound::read(host))?;
    let is_apt = wanted.provider == PackageProvider::Apt;
    if !is_apt
        && wanted.entry.is_some()
        && let Some((_, file)) = found.overridden.iter().find(|(id, _)| id == wanted.title)
    {
        host.messages.warn_of_resource(format!("{file} overrides some of its settings"));
    }
    let index = if is_apt { &found.apt } else { &found.dnf };
    if !is_changing && index.duplicates(wanted).is_empty() {
        return Ok(());
    }

    let before = Configuration::beside(wanted, host)?;
    let after = before.clone().with(wanted, host);
    let index = after.index();
    let duplicates = index.duplicates(wanted);
    if !duplicates.is_empty() && !wanted.is_in_use && (is_apt || wanted.entry.is_none()) {
        host.messages.warn_of_resource(format!("it is still listed in {}", names(&duplicates)));
    }
    // A file that the catalog manages may be put right later in this run, which a failure here
    // could prevent for good.
    let is_managed = |path: &&Path| host.claims().is_claimed(path);
    let may_fail = is_changing || is_apt && !duplicates.iter().all(is_managed);
    let conflict = match wanted.provider {
        PackageProvider::Apt if wanted.is_in_use => {
            let mut without = after.clone();
            without.files.remove(&wanted.paths.entry);
            breaks_apt(AptCheck::Entries, &without, &after, host).map(|it| explain(it, &duplicates))
        }
        PackageProvider::Apt if is_changing => {
            let error = breaks_apt(AptCheck::Everything, &before, &after, host);
            error.map(|error| error.context("apt would not work without it"))
        }
        PackageProvider::Dnf if wanted.entry.is_some() && !duplicates.is_empty() => {
            Some(Error::new(format!(
                "its id is also defined in {}, and dnf uses only one definition: remove that one, \
                 or give the resource another title",
                names(&duplicates)
            )))
        }
        _ => None,
    };
    match conflict {
        Some(error) if may_fail => return Err(error),
        Some(error) => host.messages.warn_of_resource(error.with_its_output()),
        None => {}
    }
    Ok(())
}

/// apt's objection to `after`, unless it has one to `before` as well. That is no reason to hold
/// this resource back, and becomes a warning.
pub fn breaks_apt(
    check: AptCheck,
    before: &Configuration,
    after: &Configuration,
    host: &Reader,
) -> Option<Error> {
    let error = check.run(&after.files).err()?;
    if check.run(&before.files).is_ok() {
        return Some(error);
    }
    let error = error.with_its_output();
    host.messages
        .warn_of_resource(format!("apt does not work, with or without this resource: {error}"));
    None
}

fn explain(error: Error, duplicates: &[&Path]) -> Error {
    let message = match duplicates {
        [] => return error.context("apt cannot read its entry"),
        files => format!(
            "it is also listed in {}, and apt cannot work with entries that disagree: remove that \
             entry, as with a `file` that is absent, or give both the same key's path and options",
            names(files)
        ),
    };
    Error::new(message).with_output(error.output().unwrap_or_default())
}

fn names(files: &[&Path]) -> String {
    files.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" and ")
}
