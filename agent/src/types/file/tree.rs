//! What lies below a directory with `recurse`: copies of its source, and what is there besides.
//!
//! Invariants: the source is listed in full before anything is decided; and the walk follows no
//! link, enters no mount point, and leaves alone what another resource manages.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use cm_catalog::attribute::{Content, Source, TreeItem};
use cm_catalog::types::{File, Links, Recurse, SourceLinks};
use cm_system::fs::{Dir, Kind};

use super::managed;
use super::source::Original;
use crate::error::{Error, Result};
use crate::host::{Backup, Body, Entry, FileState, ManagedFile, Reader, Shape};

/// An entry of the source.
struct Wanted {
    shape: Shape,
    original: Original,
    children: Listing,
}

type Listing = BTreeMap<OsString, Wanted>;

struct Walk<'a> {
    file: &'a File,
    host: &'a Reader<'a>,
    states: &'a mut Vec<FileState>,
    /// How many paths it has come to.
    paths: u32,
}

/// Adds the states below `root`, in an order in which their changes can be made.
pub(super) fn observe(
    file: &File,
    root: &Path,
    found: Option<Entry>,
    host: &Reader,
    states: &mut Vec<FileState>,
) -> Result<()> {
    if !file.recurses() {
        return Ok(());
    }
    let listing = match &file.source {
        None => Listing::new(),
        Some(Source::Tree { entries }) => from_module(entries),
        Some(Source::Local(path)) => {
            let path = host.files().resolve(path)?;
            if root.starts_with(&path) {
                return Err(Error::new("it lies inside its own `source`"));
            }
            let source = host.files().entry(&path)?.filter(|source| source.kind == Kind::Directory);
            let missing = || Error::missing(format!("there is no directory {}", path.display()));
            from_node(file, &source.ok_or_else(missing)?, host, 0)?
        }
        Some(_) => return Err(Error::new("its `source` is a file, not a directory")),
    };
    Walk { file, host, states, paths: 0 }.directory(root, found.as_ref(), listing, 0).map(drop)
}

fn from_module(entries: &[cm_catalog::attribute::TreeEntry]) -> Listing {
    let original = Original::MODULE_DIRECTORY;
    let directory = || Wanted { shape: Shape::Directory, original, children: Listing::new() };
    let mut root = directory();
    for entry in entries {
        let wanted = entry.path.split('/').fold(&mut root, |parent, name| {
            parent.children.entry(name.into()).or_insert_with(directory)
        });
        if let TreeItem::File { executable, content } = &entry.item {
            wanted.original = Original::of_module_file(*executable);
            wanted.shape = Shape::File(Some(match content {
                Content::Inline { content } => Body::Text(content.clone()),
                Content::Blob(blob) => Body::Blob(*blob),
            }));
        }
    }
    root.children
}

fn from_node(file: &File, source: &Entry, host: &Reader, depth: usize) -> Result<Listing> {
    check_depth(&source.path, depth)?;
    let mut listing = Listing::new();
    if is_beyond_limit(file, depth) {
        return Ok(listing);
    }
    for name in host.files().names(source)? {
        let mut path = source.path.join(&name);
        if file.source_links == Some(SourceLinks::Follow) {
            path = host.files().resolve(path)?;
        }
        let Some(entry) = host.files().entry(path)? else { continue };
        let (shape, children) = match (entry.kind, &entry.target) {
            (_, Some(target)) => (Shape::Link(target.clone()), Listing::new()),
            (Kind::Directory, _) => (Shape::Directory, from_node(file, &entry, host, depth + 1)?),
            (Kind::File, _) => (Shape::File(Some(Body::Local(entry.path.clone()))), Listing::new()),
            _ => continue,
        };
        listing.insert(name, Wanted { shape, original: Original::of(&entry), children });
    }
    Ok(listing)
}

/// Whether `recurselimit` leaves out what a directory at this depth holds.
fn is_beyond_limit(file: &File, depth: usize) -> bool {
    file.recurselimit.is_some_and(|limit| depth >= limit as usize)
}

fn check_depth(path: &Path, depth: usize) -> Result<()> {
    if depth > Dir::MAX_DEPTH {
        return Err(Error::new(format!("{} is nested too deeply", path.display())));
    }
    Ok(())
}

impl Walk<'_> {
    /// Walks one directory, and gives whether nothing in it keeps it from being removed.
    fn directory(
        &mut self,
        path: &Path,
        found: Option<&Entry>,
        listing: Listing,
        depth: usize,
    ) -> Result<bool> {
        check_depth(path, depth)?;
        let file = self.file;
        if is_beyond_limit(file, depth) {
            return Ok(true);
        }
        let labels = [&file.seluser, &file.selrole, &file.seltype, &file.selrange];
        let has_permissions = file.owner.is_some()
            || file.group.is_some()
            || file.mode.is_some()
            || labels.iter().any(|part| part.is_some());
        let looks_at_others =
            file.purge == Some(true) || has_permissions && file.recurse == Some(Recurse::All);
        let mut is_emptied = true;
        if let Some(found) = found
            && looks_at_others
        {
            for name in
                self.host.files().names(found)?.iter().filter(|name| !listing.contains_key(*name))
            {
                is_emptied &= self.other(&path.join(name), depth)?;
            }
        }
        for (name, wanted) in listing {
            let path = path.join(name);
            if self.is_left_alone(&path) {
                continue;
            }
            let entry = if found.is_some() { self.host.files().entry(&path)? } else { None };
            let inside = entry.clone().filter(|entry| entry.kind == Kind::Directory);
            let is_directory = wanted.shape == Shape::Directory;
            let mut copy = managed(file, &path, wanted.shape);
            wanted.original.pass_on(file, &mut copy, entry.is_some());
            self.add(copy, entry)?;
            if is_directory {
                self.directory(&path, inside.as_ref(), wanted.children, depth + 1)?;
            }
        }
        Ok(is_emptied)
    }

    /// Deals with an entry that the source does not have. Gives whether it will be gone.
    fn other(&mut self, path: &Path, depth: usize) -> Result<bool> {
        let Some(entry) = self.host.files().entry(path)? else { return Ok(true) };
        if self.is_left_alone(path) || self.host.files().is_mount_point(&entry)? {
            return Ok(false);
        }
        let purges = self.file.purge == Some(true);
        let is_gone = if entry.kind == Kind::Directory {
            let is_emptied = self.directory(path, Some(&entry), Listing::new(), depth + 1)?;
            purges
                && is_emptied
                && self.file.force == Some(true)
                && self.host.claims().claims_below(path).is_empty()
        } else {
            purges
        };
        if is_gone {
            let gone = managed(self.file, path, Shape::Absent);
            // A backup beside the file would only be purged in turn.
            let backup = if gone.backup == Backup::None { Backup::None } else { Backup::Kept };
            self.add(ManagedFile { backup, ..gone }, Some(entry))?;
        } else if self.file.recurse == Some(Recurse::All) {
            if entry.kind == Kind::Link && self.file.links == Some(Links::FollowIfRight) {
                let warning = format!("{} is a link, which is not followed", path.display());
                self.host.messages.warn_of_resource(warning);
            }
            match entry.kind {
                Kind::Special => self.warn_of_other_owner(&entry)?,
                _ => self.add(managed(self.file, path, Shape::Present), Some(entry))?,
            }
        }
        Ok(is_gone)
    }

    fn warn_of_other_owner(&self, special: &Entry) -> Result<()> {
        let Some(owner) = &self.file.owner else { return Ok(()) };
        if self.host.accounts().user_id(owner)? != special.uid {
            self.host.messages.warn_of_resource(format!(
                "{} keeps its owner, as it is a device, socket or pipe",
                special.path.display()
            ));
        }
        Ok(())
    }

    fn add(&mut self, file: ManagedFile, entry: Option<Entry>) -> Result<()> {
        self.paths = self.paths.saturating_add(1);
        if let Some(most) = self.file.max_files.filter(|most| self.paths > *most) {
            return Err(Error::new(format!("it holds more paths than its `max_files` of {most}")));
        }
        self.states.push(self.host.files().inspect_found(file, entry)?);
        Ok(())
    }

    fn is_left_alone(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut ignored = self.file.ignore.as_deref().unwrap_or_default().iter();
        let mut patterns = self.file.ignore_matching.as_deref().unwrap_or_default().iter();
        self.host.claims().is_claimed(path)
            || patterns.any(|pattern| pattern.0.is_match(name.as_bytes()))
            || ignored.any(|pattern| wildmatch::WildMatch::new(pattern).matches(&name))
    }
}
