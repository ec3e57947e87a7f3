//! All of a package manager's entries, whoever wrote them: as they are, or as they would be.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use cm_catalog::types::{Attributes, PackageProvider};

use super::edit::Edit;
use super::sections;
use super::sources::{self, Source};
use super::wanted::Wanted;
use crate::error::Result;
use crate::host::Reader;

const DNF_DIRECTORIES: [&str; 4] =
    ["/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d", "/usr/share/dnf5/repos.d"];

#[derive(Clone)]
pub struct Configuration {
    provider: PackageProvider,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

/// The files that list each repository, and whether cm wrote that entry. apt knows a repository by
/// its location and suite, and dnf by its id.
pub struct Index(HashMap<String, Vec<(PathBuf, bool)>>);

/// The files in `directory` whose names have one of `endings`.
pub fn files_in(host: &Reader, directory: &str, endings: &[&str]) -> Result<Vec<PathBuf>> {
    let Some(found) = host.files().entry(host.files().resolve(directory)?)? else {
        return Ok(Vec::new());
    };
    let paths = host.files().names(&found)?.into_iter().map(|name| Path::new(directory).join(name));
    let is_read = |path: &PathBuf| endings.iter().any(|it| path.extension() == Some(it.as_ref()));
    Ok(paths.filter(is_read).collect())
}

impl Configuration {
    pub fn read(host: &Reader, provider: PackageProvider) -> Result<Self> {
        let (main, directories, endings): (_, &[&str], &[&str]) = match provider {
            PackageProvider::Apt => {
                ("/etc/apt/sources.list", &["/etc/apt/sources.list.d"], &["list", "sources"])
            }
            PackageProvider::Dnf => ("/etc/dnf/dnf.conf", &DNF_DIRECTORIES, &["repo"]),
        };
        let (mut paths, mut seen) = (vec![PathBuf::from(main)], Vec::new());
        for directory in directories {
            // One of dnf's directories may be a link to another.
            let real = Path::new(directory).canonicalize().ok();
            if real.is_none() || !seen.contains(&real) {
                paths.extend(files_in(host, directory, endings)?);
                seen.push(real);
            }
        }
        let files = paths
            .into_iter()
            .filter_map(|path| Some((path.clone(), host.files().foreign_content(&path)?)));
        Ok(Self { provider, files: files.collect() })
    }

    /// The configuration as it will be when the run's other repositories have changed or removed
    /// the entries that exist. So two entries can change together, or one can succeed another, in
    /// either order.
    pub fn beside(wanted: &Wanted, host: &Reader) -> Result<Self> {
        let mut all = Self::read(host, wanted.provider)?;
        for resource in
            host.context.catalog().resources.iter().filter(|it| host.context.enforces(it))
        {
            if let Attributes::Repository(repository) = &resource.attributes
                && *resource.title != *wanted.title
                && let Ok(other) = Wanted::of(repository, &resource.title, host)
                && other.provider == wanted.provider
                && other.entry_files(host).iter().any(|it| all.files.contains_key(*it))
            {
                all = all.with(&other, host);
            }
        }
        Ok(all)
    }

    /// The configuration as it will be when this resource has had its turn.
    pub fn with(mut self, wanted: &Wanted, host: &Reader) -> Self {
        for path in wanted.entry_files(host) {
            let old = self.files.remove(path);
            let new = match wanted.edit(path, old.as_deref().unwrap_or_default()) {
                Edit::Whole => wanted.whole_file(path).map(Vec::from),
                Edit::Part(edited) => Some(edited),
                Edit::Unclear => old,
            };
            self.files.extend(new.map(|new| (path.to_owned(), new)));
        }
        self
    }

    pub fn index(&self) -> Index {
        let mut index: HashMap<String, Vec<_>> = HashMap::new();
        for (path, content) in &self.files {
            let mut add = |key, is_own| index.entry(key).or_default().push((path.clone(), is_own));
            let pieces = match self.provider {
                PackageProvider::Dnf => {
                    sections::ids(content).for_each(|id| add(id, true));
                    continue;
                }
                _ if path.extension() == Some("sources".as_ref()) => sources::paragraphs(content),
                PackageProvider::Apt => sources::one_line_entries(content),
            };
            for piece in pieces.iter().filter(|piece| piece.is_enabled) {
                piece.sources.iter().for_each(|source| add(key(source), piece.is_marked));
            }
        }
        Index(index)
    }
}

fn key(source: &Source) -> String {
    format!("{} {}", source.location, source.suite)
}

impl Index {
    /// The files with another entry for the same repository.
    pub fn duplicates(&self, wanted: &Wanted) -> Vec<&Path> {
        let keys = match wanted.provider {
            PackageProvider::Apt => wanted.sources.iter().map(key).collect(),
            PackageProvider::Dnf => vec![wanted.title.to_owned()],
        };
        let entries = keys.iter().filter_map(|key| self.0.get(key)).flatten();
        let others = entries.filter(|(path, is_own)| !(*is_own && *path == wanted.paths.entry));
        let mut files: Vec<&Path> = others.map(|(path, _)| path.as_path()).collect();
        files.sort();
        files.dedup();
        files
    }
}
