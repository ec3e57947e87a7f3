//! What a `repository` asks of the package manager's files.

use std::path::{Path, PathBuf};

use cm_catalog::types::{PackageProvider, Repository, ResourceType};

use super::edit::Edit;
use super::sources::{self, Source};
use super::{entry, sections};
use crate::error::Result;
use crate::host::Reader;

/// The files of one repository. Only the entry has a name that others might choose too, so the rest
/// can be removed freely.
pub struct Paths {
    pub entry: PathBuf,
    pub key: String,
    /// The file of apt's pin.
    pub pin: Option<PathBuf>,
    /// The same entry in apt's older format, which would conflict with it.
    one_line_entry: Option<PathBuf>,
}

impl Paths {
    pub fn of(provider: PackageProvider, title: &str) -> Self {
        match provider {
            PackageProvider::Apt => Self {
                entry: format!("/etc/apt/sources.list.d/{title}.sources").into(),
                key: format!("/etc/apt/keyrings/cm-{title}.asc"),
                pin: Some(format!("/etc/apt/preferences.d/cm-{title}.pref").into()),
                one_line_entry: Some(format!("/etc/apt/sources.list.d/{title}.list").into()),
            },
            PackageProvider::Dnf => Self {
                entry: format!("/etc/yum.repos.d/{title}.repo").into(),
                key: format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-cm-{title}"),
                pin: None,
                one_line_entry: None,
            },
        }
    }
}

pub struct Wanted<'a> {
    pub title: &'a str,
    pub provider: PackageProvider,
    pub paths: Paths,
    /// The text of the repository's entry. There is none if it is absent or only a pin.
    pub entry: Option<String>,
    /// What apt's entry lists, or would list if the resource were present.
    pub sources: Vec<Source>,
    /// Whether the package manager is to use the repository.
    pub is_in_use: bool,
    is_only_a_pin: bool,
}

impl<'a> Wanted<'a> {
    pub fn of(repository: &Repository, title: &'a str, host: &Reader) -> Result<Self> {
        let provider = host.packages().provider(repository.provider);
        let paths = Paths::of(provider, title);
        let text = match provider {
            PackageProvider::Apt => {
                let codename = crate::facts::os_fact("/distro/codename");
                entry::apt_sources(repository, &paths.key, codename.as_deref())
            }
            PackageProvider::Dnf => entry::dnf_repo(repository, title, &paths.key).map(|own| {
                let file = host.files().foreign_content(&paths.entry).unwrap_or_default();
                Some(format!("{own}{}", sections::inherited(&file, title, &own)))
            }),
        };
        // What is absent need not be complete.
        let text = if repository.is_absent() { text.unwrap_or_default() } else { text? };
        let paragraphs = sources::paragraphs(text.as_deref().unwrap_or_default().as_bytes());
        let sources = paragraphs.into_iter().flat_map(|it| it.sources).collect();
        let entry = if repository.is_absent() { None } else { text };
        let is_in_use = entry.is_some() && repository.enabled != Some(false);
        let is_only_a_pin = provider == PackageProvider::Apt
            && repository.pin.is_some()
            && repository.location.is_none();
        Ok(Self { title, provider, paths, entry, sources, is_in_use, is_only_a_pin })
    }

    /// The files that the resource writes its entry to, or takes it out of.
    pub fn entry_files(&self, host: &Reader) -> Vec<&Path> {
        if self.is_only_a_pin {
            return Vec::new();
        }
        let older = self.paths.one_line_entry.as_deref();
        let older = older.filter(|path| path.exists() && !host.claims().is_claimed(path));
        [self.paths.entry.as_path()].into_iter().chain(older).collect()
    }

    /// What becomes of one of its [`Wanted::entry_files`], which now holds `content`.
    pub fn edit(&self, path: &Path, content: &[u8]) -> Edit {
        let entry = self.entry.as_deref();
        match self.provider {
            PackageProvider::Dnf => sections::edit(content, self.title, entry),
            PackageProvider::Apt if path == self.paths.entry => {
                sources::edit_paragraphs(content, entry, &self.sources)
            }
            PackageProvider::Apt => sources::edit_lines(content, &self.sources),
        }
    }

    /// The content of such a file after an [`Edit::Whole`], if it is to exist.
    pub fn whole_file(&self, path: &Path) -> Option<&str> {
        if path == self.paths.entry { self.entry.as_deref() } else { None }
    }
}
