//! `repository`: a package source's files, and then its list of packages.

mod entry;
mod key;

use std::path::{Path, PathBuf};

use cm_catalog::attribute::Mode;
use cm_catalog::report::Step;
use cm_catalog::types::{PackageProvider, Repository, RepositoryKey, ResourceType};

use crate::engine::{Applied, Change, Converge, Declared, Description, Sign};
use crate::host::packages::{Apt, Session, manager};
use crate::host::{Body, FileChange, FileState, Foresight, ManagedFile, Reader, Result, Writer};

/// Only the entry has a name that others might choose too, so the rest can be removed freely.
struct Paths {
    entry: String,
    key: String,
    /// For apt.
    pin: Option<String>,
    /// The same entry in apt's older format, which would conflict with it.
    one_line_entry: Option<String>,
}

impl Paths {
    fn of(provider: PackageProvider, title: &str) -> Self {
        match provider {
            PackageProvider::Apt => Self {
                entry: Apt::sources_file(title),
                key: format!("/etc/apt/keyrings/cm-{title}.asc"),
                pin: Some(format!("/etc/apt/preferences.d/cm-{title}.pref")),
                one_line_entry: Some(format!("/etc/apt/sources.list.d/{title}.list")),
            },
            PackageProvider::Dnf => Self {
                entry: format!("/etc/yum.repos.d/{title}.repo"),
                key: format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-cm-{title}"),
                pin: None,
                one_line_entry: None,
            },
        }
    }
}

pub struct Found {
    files: Vec<FileState>,
    /// Where a key that has yet to be fetched goes.
    missing_key: Option<String>,
    is_unfinished: bool,
}

pub struct RepositoryChange {
    files: Vec<FileChange>,
    missing_key: Option<String>,
    refreshes: bool,
}

impl Change for RepositoryChange {
    fn describe(&self) -> Description {
        let files: Vec<Description> = self.files.iter().map(Change::describe).collect();
        let sign = match files.first().map(|first| first.sign) {
            Some(sign) if files.iter().all(|file| file.sign == sign) => sign,
            _ => Sign::Update,
        };
        let key = self.missing_key.iter().map(|path| Step::set("fetch", path));
        let steps = files.iter().zip(&self.files).map(|(described, file)| {
            let verb = match described.sign {
                Sign::Create => "create",
                Sign::Update => "update",
                Sign::Remove => "remove",
            };
            Step::set(verb, file.path().display())
        });
        let refresh = self.refreshes.then(|| Step::action("refresh its package list"));
        let diff: String = files.iter().filter_map(|file| file.diff.as_deref()).collect();
        Description::new(sign, key.chain(steps).chain(refresh))
            .with_diff(Some(diff).filter(|diff| !diff.is_empty()))
    }
}

fn managed(path: &str, text: Option<impl AsRef<str>>, mode: u32) -> ManagedFile {
    let Some(text) = text else { return ManagedFile::absent(path) };
    let file = ManagedFile::file(path, Body::text(text.as_ref()));
    ManagedFile { mode: Some(Mode::Octal(mode)), parents: true, ..file }
}

/// A key makes for a long diff that nobody can check by eye.
fn key_file(path: &str, text: Option<impl AsRef<str>>) -> ManagedFile {
    ManagedFile { show_diff: Some(false), ..managed(path, text, 0o644) }
}

impl Converge for Repository {
    type State = Found;
    type Change = RepositoryChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let provider = host.package_provider(self.provider);
        let (paths, is_present) = (Paths::of(provider, it.title), !self.is_absent());
        let (mut files, mut missing_key) = (Vec::new(), None);

        match self.key.as_ref().filter(|_| is_present) {
            Some(RepositoryKey::Url(url)) => {
                let heading = key::heading(url, self.key_checksum.as_ref());
                let is_there = host.text_file(&paths.key)?.bytes().starts_with(heading.as_bytes());
                missing_key = (!is_there).then(|| paths.key.clone());
            }
            Some(RepositoryKey::Armored(text)) => files.push(key_file(&paths.key, Some(text))),
            Some(RepositoryKey::Local(_)) | None => files.push(ManagedFile::absent(&paths.key)),
        }
        let pin = entry::apt_preferences(self).filter(|_| is_present);
        files.extend(paths.pin.map(|path| managed(&path, pin, 0o644)));

        let is_only_a_pin = self.pin.is_some() && self.location.is_none();
        if !is_only_a_pin || provider == PackageProvider::Dnf {
            let text = match provider {
                _ if !is_present => None,
                PackageProvider::Apt => {
                    let codename = crate::facts::os_fact("/distro/codename");
                    entry::apt_sources(self, &paths.key, codename.as_deref())?
                }
                PackageProvider::Dnf => Some(entry::dnf_repo(self, it.title, &paths.key)?),
            };
            let mode = if it.resource.sensitive.is_empty() { 0o644 } else { 0o600 };
            files.push(managed(&paths.entry, text, mode));
            let older = paths.one_line_entry.filter(|path| Path::new(path).exists());
            let older = older.filter(|path| !host.is_claimed(Path::new(path)));
            files.extend(older.map(ManagedFile::absent));
        }
        let files = files.into_iter().map(|file| host.inspect(file)).collect::<Result<_>>()?;
        Ok(Found { files, missing_key, is_unfinished: host.is_unfinished(it.resource) })
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<RepositoryChange>> {
        let Found { files, missing_key, is_unfinished } = found;
        let files = files.into_iter().filter_map(|file| file.diff().transpose());
        let files: Vec<FileChange> = files.collect::<Result<_>>()?;
        let has_list = self.location.is_some() || self.mirrorlist.is_some();
        let refreshes = has_list && !self.is_absent() && self.enabled != Some(false);
        let differs = !files.is_empty() || missing_key.is_some() || is_unfinished && refreshes;
        Ok(differs.then_some(RepositoryChange { files, missing_key, refreshes }))
    }

    fn apply(&self, it: &Declared, change: &Self::Change, host: &mut Writer) -> Result<Applied> {
        let mut key = None;
        if let (Some(path), Some(RepositoryKey::Url(url))) = (&change.missing_key, &self.key) {
            let text = key::fetch(host, url, self.key_checksum.as_ref())?;
            key = host.inspect(key_file(path, Some(text)))?.diff()?;
        }
        host.begin_steps(it.resource)?;
        key.iter().chain(&change.files).try_for_each(|file| host.change_file(file))?;
        host.forget_packages();
        if change.refreshes {
            let manager = manager(host.package_provider(self.provider));
            let mut session = Session::new(host, manager, self.lock_wait, None);
            manager
                .refresh(&mut session, Some(it.title))
                .map_err(|error| error.context("cannot fetch its package list"))?;
        }
        host.end_steps(it.resource).map(|()| Applied::Done)
    }

    fn foresee(&self, _: &Declared, change: &RepositoryChange, future: &mut Foresight) {
        change.files.iter().for_each(|file| future.change_file(file));
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let all = [PackageProvider::Apt, PackageProvider::Dnf].map(|it| Paths::of(it, title));
        let own = all.into_iter().flat_map(|it| [Some(it.entry), Some(it.key), it.pin]);
        own.flatten().map(PathBuf::from).collect()
    }
}
