//! What an archive holds, and what putting it into a directory would do to the files there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cm_catalog::report::Step;
use cm_system::fs::{Dir, Kind};

use crate::error::{Error, Result};
use crate::host::{Entry, Reader};
use crate::state::archives::Owned;
use crate::types::paths_in_words::paths_in_words;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MemberKind {
    Directory,
    /// A file or a link. A zip's listing does not tell them apart.
    File,
}

/// The members of an archive, by the absolute paths that they get. Parents come first.
pub struct Members {
    into: PathBuf,
    paths: BTreeMap<PathBuf, MemberKind>,
}

/// What unpacking does to a directory.
#[derive(Default)]
pub struct Effect {
    replaced: Vec<PathBuf>,
    /// The files inside the directories that a file or link replaces.
    deleted: Vec<PathBuf>,
    /// The directories that unpacking makes.
    pub made: Vec<PathBuf>,
}

impl Members {
    pub fn new(into: &Path) -> Self {
        Self { into: into.to_owned(), paths: BTreeMap::new() }
    }

    /// Adds a member and the directories above it, which an archive need not list.
    pub fn add(&mut self, name: &Path, member: MemberKind) {
        let mut names = name.ancestors().filter(|name| !name.as_os_str().is_empty());
        if let Some(name) = names.next() {
            self.paths.insert(self.into.join(name), member);
        }
        for parent in names {
            self.paths.entry(self.into.join(parent)).or_insert(MemberKind::Directory);
        }
    }

    pub fn of_kind(&self, kind: MemberKind) -> impl Iterator<Item = &Path> {
        let paths = self.paths.iter().filter(move |(_, member)| **member == kind);
        paths.map(|(path, _)| path.as_path())
    }

    /// Whether unpacking certainly does not make `path`. A link on the way could lead anywhere.
    pub fn cannot_make(&self, path: &Path) -> bool {
        let may_be_link =
            |above: &Path| above.is_symlink() || self.paths.get(above) == Some(&MemberKind::File);
        !self.paths.contains_key(path)
            && !self.into.starts_with(path)
            && !path.ancestors().chain(self.into.ancestors()).any(may_be_link)
    }

    /// Fails if a member cannot be put in place, or only by deleting what is not `owned`.
    pub fn effect(&self, owned: &Owned, host: &Reader) -> Result<Effect> {
        if self.paths.is_empty() {
            return Err(Error::new(
                "unpacking it gives no files: check its `source` and `strip_components`",
            ));
        }
        let mut effect = Effect::default();
        let mut new_directory: Option<&Path> = None;
        for (path, member) in &self.paths {
            let is_in_new_directory = new_directory.is_some_and(|new| path.starts_with(new));
            let found = if is_in_new_directory { None } else { host.files().entry(path)? };
            if !is_in_new_directory && (*member == MemberKind::File || found.is_none()) {
                host.files().check_replaceable(path)?;
            }
            match (member, found) {
                (MemberKind::File, None) => continue,
                (MemberKind::File, Some(found)) => {
                    list_deleted(&found, path, owned, host, &mut effect.deleted)?;
                    effect.replaced.push(path.clone());
                    continue;
                }
                (MemberKind::Directory, None) => {}
                (MemberKind::Directory, Some(found)) if found.kind == Kind::Directory => continue,
                (MemberKind::Directory, Some(_)) if owned.has_file(path) => {
                    effect.replaced.push(path.clone());
                }
                // The administrator keeps this directory elsewhere, as with /lib or a link to a
                // data disk.
                (MemberKind::Directory, Some(found)) if found.kind == Kind::Link => {
                    if !host.simulation().is_simulated(path) {
                        Dir::open(path)?;
                    }
                    continue;
                }
                (MemberKind::Directory, Some(found)) => {
                    return Err(Error::new(format!(
                        "the archive has a directory at {}, where there is a {} that it did not \
                         unpack: move that away",
                        path.display(),
                        found.kind
                    )));
                }
            }
            effect.made.push(path.clone());
            if !is_in_new_directory {
                new_directory = Some(path);
            }
        }
        Ok(effect)
    }
}

/// Adds the files below `found` to `deleted`, as the archive's file `member` takes their place.
fn list_deleted(
    found: &Entry,
    member: &Path,
    owned: &Owned,
    host: &Reader,
    deleted: &mut Vec<PathBuf>,
) -> Result<()> {
    if host.files().is_mount_point(found)? {
        return Err(Error::new(format!(
            "the archive would replace {}, which is a mount point: unmount it",
            found.path.display()
        )));
    }
    if found.kind != Kind::Directory {
        return Ok(());
    }
    for name in host.files().names(found)? {
        let path = found.path.join(name);
        let Some(inside) = host.files().entry(&path)? else { continue };
        list_deleted(&inside, member, owned, host, deleted)?;
        if inside.kind == Kind::Directory {
            continue;
        }
        if !owned.has_file(&path) {
            return Err(Error::new(format!(
                "the archive has a file or link at {}, which would delete {}, and it did not \
                 unpack that: move it away",
                member.display(),
                path.display()
            )));
        }
        deleted.push(path);
    }
    Ok(())
}

impl Effect {
    pub fn steps(&self, into: &Path) -> Vec<Step> {
        let lists = [("replace", &self.replaced), ("delete", &self.deleted)].into_iter();
        let lists = lists.filter(|(_, paths)| !paths.is_empty());
        lists.map(|(verb, paths)| Step::set(verb, paths_in_words(into, paths))).collect()
    }

    /// A line for each deleted file, of which there may be too many for a step.
    pub fn deletions(&self) -> Option<String> {
        let lines = self.deleted.iter().map(|path| format!("=== {}: remove\n", path.display()));
        Some(lines.collect::<String>()).filter(|text| !text.is_empty())
    }
}
