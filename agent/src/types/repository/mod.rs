//! `repository`: a package source's files, and then its list of packages.
//!
//! Invariant: a change stays only if the package manager works with it. What can be known before
//! is refused in `observe`, and anything else makes `apply` put the files back.

mod configuration;
mod conflicts;
mod edit;
mod entry;
mod expiry;
mod key;
mod sections;
mod sources;
mod wanted;

use std::path::{Path, PathBuf};

use cm_catalog::attribute::Mode;
use cm_catalog::report::Step;
use cm_catalog::types::{PackageProvider, Repository, RepositoryKey, ResourceType};
use configuration::Configuration;
use edit::Edit;
use wanted::{Paths, Wanted};

use crate::change::{Applied, Description, Sign};
use crate::converge::{Change, Converge, Declared};
use crate::error::{Error, Result};
use crate::host::packages::{
    AptCheck, ManagerSession, OneRepository, Skipped, check_apt_pin, manager,
};
use crate::host::{Body, FileChange, ManagedFile, Reader, SimulatedHost, Writer};

pub struct Found {
    /// The change, which is empty if the files are right.
    change: RepositoryChange,
    is_unfinished: bool,
}

pub struct RepositoryChange {
    files: Vec<FileChange>,
    /// Where a key that has yet to be fetched goes.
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
        let refresh =
            if self.refreshes { Some(Step::action("refresh its package list")) } else { None };
        let diff: String = files.iter().filter_map(|file| file.diff.as_deref()).collect();
        Description::new(sign, key.chain(steps).chain(refresh))
            .with_diff(Some(diff).filter(|diff| !diff.is_empty()))
    }
}

fn managed(path: &Path, text: Option<impl AsRef<str>>, mode: u32) -> ManagedFile {
    let Some(text) = text else { return ManagedFile::absent(path) };
    let file = ManagedFile::file(path, Body::text(text.as_ref()));
    ManagedFile { mode: Some(Mode::Octal(mode)), parents: true, ..file }
}

/// A key makes for a long diff that nobody can check by eye.
fn key_file(path: &str, text: Option<impl AsRef<str>>) -> ManagedFile {
    ManagedFile { show_diff: Some(false), ..managed(Path::new(path), text, 0o644) }
}

/// The change to one of the files that hold the repository's entry.
fn entry_change(
    wanted: &Wanted,
    path: &Path,
    is_secret: bool,
    host: &Reader,
) -> Result<Option<FileChange>> {
    let old = host.files().foreign_content(path).unwrap_or_default();
    let holds_secret =
        wanted.whole_file(path).is_some_and(|it| is_secret || sections::inherits_password(it));
    // The old entry may have a password that the new one has not.
    let had_password = wanted.provider == PackageProvider::Dnf
        && String::from_utf8_lossy(&old).contains("password");
    let show_diff = if had_password { Some(false) } else { None };
    let mode = if holds_secret { 0o600 } else { 0o644 };
    match wanted.edit(path, &old) {
        Edit::Whole => host
            .files()
            .inspect(ManagedFile { show_diff, ..managed(path, wanted.whole_file(path), mode) })?
            .diff(),
        Edit::Part(new) if holds_secret => {
            let file = ManagedFile::file(host.files().resolve(path)?, Body::Bytes(new.into()));
            host.files()
                .inspect(ManagedFile { mode: Some(Mode::Octal(mode)), show_diff, ..file })?
                .diff()
        }
        Edit::Part(new) if new == old => Ok(None),
        Edit::Part(new) => host.files().text_file(path)?.rewrite(new, mode),
        Edit::Unclear => {
            let remedy = match wanted.provider {
                PackageProvider::Apt => "several repositories: give the `location` that is to go",
                PackageProvider::Dnf => "only other ids: declare each of them absent",
            };
            host.messages
                .warn_of_resource(format!("{} stays, as it lists {remedy}", path.display()));
            Ok(None)
        }
    }
}

/// Writes the files and fetches the package list, and then sees that the package manager works.
fn put_into_use(
    wanted: &Wanted,
    files: &[&FileChange],
    session: &mut ManagerSession,
) -> Result<()> {
    let before = Configuration::beside(wanted, session.host)?;
    files.iter().try_for_each(|file| session.host.change_file(file))?;
    if !wanted.is_in_use {
        return Ok(());
    }
    let Some(entry) = wanted.entry.as_deref() else { return Ok(()) };
    let only = Some(OneRepository { title: wanted.title, entry });
    let refreshed = session.manager.refresh(session, only);
    refreshed.map_err(|error| error.context("cannot fetch its package list"))?;
    if wanted.provider == PackageProvider::Apt {
        let after = Configuration::beside(wanted, session.host)?;
        if let Some(error) =
            conflicts::breaks_apt(AptCheck::Everything, &before, &after, session.host)
        {
            return Err(error.context("apt does not work with it"));
        }
    }
    Ok(())
}

impl Converge for Repository {
    type State = Found;
    type Change = RepositoryChange;

    fn observe(&self, it: &Declared, host: &Reader) -> Result<Found> {
        let wanted = Wanted::of(self, it.title, host)?;
        let (paths, is_present) = (&wanted.paths, !self.is_absent());
        let is_apt = wanted.provider == PackageProvider::Apt;
        if let Some(ignored) = entry::ignored_by_apt(self)
            && is_apt
            && is_present
        {
            host.messages.warn_of_resource(ignored);
        }

        let (mut files, mut missing_key) = (Vec::new(), None);
        let declared_key = if is_present { self.key.as_ref() } else { None };
        match declared_key {
            Some(RepositoryKey::Url(url)) => {
                let (checksum, file) =
                    (self.key_checksum.as_ref(), host.files().text_file(&paths.key)?);
                let stored = String::from_utf8_lossy(file.bytes());
                if !stored.starts_with(&key::heading(url, checksum)) {
                    missing_key = Some(paths.key.clone());
                } else if wanted.is_in_use
                    && let Some(text) = key::renewal(host, url, checksum, &stored)
                {
                    files.extend(host.files().inspect(key_file(&paths.key, Some(text)))?.diff()?);
                }
            }
            Some(RepositoryKey::Armored(text)) => {
                let text = if is_apt { key::with_unix_lines(text) } else { text.to_string() };
                files.extend(host.files().inspect(key_file(&paths.key, Some(text)))?.diff()?);
            }
            // The catalog may name as its key the very file that cm would otherwise write.
            Some(RepositoryKey::Local(path)) if **path == *paths.key => {}
            Some(RepositoryKey::Local(_)) | None => {
                files.extend(host.files().inspect(ManagedFile::absent(&paths.key))?.diff()?);
            }
        }
        if let Some(path) = &paths.pin {
            let pin = if is_present { entry::apt_preferences(self) } else { None };
            let change = host.files().inspect(managed(path, pin.as_ref(), 0o644))?.diff()?;
            if let (Some(pin), Some(_)) = (&pin, &change) {
                check_apt_pin(path, pin)?;
            }
            files.extend(change);
        }

        let mut entries = Vec::new();
        for path in wanted.entry_files(host) {
            entries.extend(entry_change(&wanted, path, !it.resource.sensitive.is_empty(), host)?);
        }
        // dnf needs the key only when it installs a package, which may be the one that brings it.
        if let Some(RepositoryKey::Local(path)) = &self.key
            && is_apt
            && wanted.is_in_use
            && !entries.is_empty()
            && !host.files().exists(&**path)?
        {
            return Err(Error::missing(format!("its `key` {path} does not exist")));
        }
        conflicts::check(&wanted, !entries.is_empty(), host)?;
        files.extend(entries);
        let change = RepositoryChange { files, missing_key, refreshes: wanted.is_in_use };
        Ok(Found { change, is_unfinished: host.context.is_unfinished(it.resource) })
    }

    fn diff(&self, _: &Declared, found: Found) -> Result<Option<RepositoryChange>> {
        let Found { change, is_unfinished } = found;
        let differs = !change.files.is_empty()
            || change.missing_key.is_some()
            || is_unfinished && change.refreshes;
        Ok(if differs { Some(change) } else { None })
    }

    fn apply(&self, it: &Declared, change: &Self::Change, host: &mut Writer) -> Result<Applied> {
        let wanted = Wanted::of(self, it.title, host)?;
        let mut key = None;
        if let (Some(path), Some(RepositoryKey::Url(url))) = (&change.missing_key, &self.key) {
            let text = key::fetch(host, url, self.key_checksum.as_ref())?;
            key = host.files().inspect(key_file(path, Some(text)))?.diff()?;
        }
        let files: Vec<&FileChange> = key.iter().chain(&change.files).collect();
        let mut session = ManagerSession::new(host, manager(wanted.provider), self.lock_wait, None);
        if change.refreshes {
            session.take_turn()?;
        }
        let snapshots = files.iter().map(|file| session.host.files().snapshot(file.path()));
        let snapshots = snapshots.collect::<Result<Vec<_>>>()?;
        let was_unfinished = session.host.context.is_unfinished(it.resource);
        session.host.begin_steps(it.resource)?;
        let result = put_into_use(&wanted, &files, &mut session);
        host.packages().forget();
        let Err(error) = result else { return host.end_steps(it.resource).map(|()| Applied::Done) };
        if snapshots.is_empty() {
            return Err(error);
        }

        let restored: Vec<Result<()>> = snapshots.iter().rev().map(|it| host.restore(it)).collect();
        if let Some(failure) = restored.into_iter().find_map(Result::err) {
            return Err(error.context(format_args!("its files could not be put back ({failure})")));
        }
        if !was_unfinished {
            host.end_steps(it.resource)?;
        }
        Err(error.context("the change was taken back"))
    }

    fn simulate(&self, _: &Declared, change: &RepositoryChange, host: &mut SimulatedHost) {
        change.files.iter().for_each(|file| host.change_file(file));
        host.kept::<Skipped>().repositories.set(true);
    }

    fn paths(&self, title: &str) -> Vec<PathBuf> {
        let all = [PackageProvider::Apt, PackageProvider::Dnf].map(|it| Paths::of(it, title));
        let own = all.into_iter().flat_map(|it| [Some(it.entry), Some(it.key.into()), it.pin]);
        own.flatten().collect()
    }
}
