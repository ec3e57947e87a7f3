//! Writes out a commit's files.
//!
//! The bytes come straight from git's objects. A checkout or `git archive` would pass them through
//! the attributes and filters of whoever runs it, and so differ from host to host.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use cm_diagnostic::Diagnostic;

use crate::repository::Repository;
use crate::{Commit, Mirror, Result, failed, run};

const MAX_FILES: usize = 500_000;
const MAX_BYTES: u64 = 8 << 30;
/// One file has a limit of its own, because it passes through memory.
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 8;
const BATCH_BYTES: u64 = 16 << 20;

impl Mirror {
    /// The commit's files as they were committed, with its submodules at their recorded commits, in
    /// a directory that must not be changed. Fetches only what the cache lacks.
    pub fn export(&self, commit: &Commit) -> Result<PathBuf> {
        if let Some(dir) = self.repository.git.trees().get_if_whole(commit.as_str())? {
            return Ok(dir);
        }
        let export = || self.ensure(commit).and_then(|()| write_tree(&self.repository, commit));
        export().or_else(|error| match self.lock() {
            Ok(lock) if self.set_aside_if_damaged(&lock)? => {
                drop(lock);
                export()
            }
            _ => Err(error),
        })
    }
}

/// Writes the files of `commit` into the cache of trees, and returns their directory.
pub(crate) fn write_tree(repository: &Repository, commit: &Commit) -> Result<PathBuf> {
    // Submodules are fetched first, so that no lock on a tree waits for the network.
    let listing = Listing::of(repository, commit)?;
    let (trees, name) = (repository.git.trees(), commit.as_str());
    trees.get_or_make(name, |dir| listing.write(dir).and_then(|()| trees.seal(name, dir)))
}

/// The files of a commit and of its submodules.
#[derive(Default)]
struct Listing {
    parts: Vec<(Repository, Vec<Blob>)>,
    files: usize,
    bytes: u64,
}

struct Blob {
    path: PathBuf,
    object: String,
    size: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File { mode: u32 },
    Link,
}

impl Listing {
    fn of(repository: &Repository, commit: &Commit) -> Result<Self> {
        let mut listing = Self::default();
        listing.add(repository, commit, Path::new(""), 0)?;
        Ok(listing)
    }

    fn add(&mut self, from: &Repository, commit: &Commit, at: &Path, depth: usize) -> Result<()> {
        let refused = |why: &str| {
            Diagnostic::error(format!("the commit {} of {} {why}", commit.short(), from.url))
        };
        if depth > MAX_DEPTH {
            return Err(refused(&format!("is a submodule more than {MAX_DEPTH} levels down")));
        }
        let list =
            from.command().args(["ls-tree", "-r", "-l", "-z", "--full-tree", commit.as_str()]);
        let listed = run::stdout(list, &format!("list the files of {commit}"))?;
        let (mut blobs, mut submodules) = (Vec::new(), Vec::new());
        for line in listed.split(|byte| *byte == 0).filter(|line| !line.is_empty()) {
            let mut halves = line.splitn(2, |byte| *byte == b'\t');
            let [head, name] = [(); 2].map(|()| halves.next().unwrap_or_default());
            let head = String::from_utf8_lossy(head);
            let mut words = head.split_whitespace();
            let [mode, _, object, size] = [(); 4].map(|()| words.next().unwrap_or_default());
            let shown = String::from_utf8_lossy(name);
            let is_odd = |part: &str| matches!(&*part.to_lowercase(), "" | "." | ".." | ".git");
            if shown.split('/').any(is_odd) {
                return Err(refused(&format!("has a file named {shown:?}")));
            }
            let kind = match mode {
                "160000" => {
                    submodules.push((shown.into_owned(), object.parse().map_err(failed)?));
                    continue;
                }
                "120000" => Kind::Link,
                "100755" => Kind::File { mode: 0o555 },
                _ => Kind::File { mode: 0o444 },
            };
            let size: u64 = size.parse().map_err(|_| refused(&format!("lacks {shown:?}")))?;
            (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(size));
            if size > MAX_FILE_BYTES || self.files > MAX_FILES || self.bytes > MAX_BYTES {
                let (file, all) = (MAX_FILE_BYTES >> 30, MAX_BYTES >> 30);
                return Err(refused("is too large").note(format!(
                    "the limits are {MAX_FILES} files, {file} GiB for one and {all} GiB for all"
                )));
            }
            let path = at.join(OsStr::from_bytes(name));
            blobs.push(Blob { path, object: object.to_owned(), size, kind });
        }
        self.parts.push((from.clone(), blobs));
        if submodules.is_empty() {
            return Ok(());
        }
        let declared = declared_submodules(from, commit)?;
        for (path, recorded) in submodules {
            let at = at.join(&path);
            let missing = || refused("has a submodule that .gitmodules gives no URL for");
            (declared.get(&path).ok_or_else(missing))
                .and_then(|(name, url)| submodule(from, name, url, &recorded))
                .and_then(|inner| self.add(&inner, &recorded, &at, depth + 1))
                .map_err(|error| error.note(format!("in the submodule {}", at.display())))?;
        }
        Ok(())
    }

    /// Every directory comes before any link, and nothing is replaced, so no write follows a link.
    fn write(&self, root: &Path) -> Result<()> {
        let failed_at = |blob: &Blob, e| failed(cm_system::Error::new("export", &blob.path, e));
        for blob in self.parts.iter().flat_map(|(_, blobs)| blobs) {
            let dir = root.join(blob.path.parent().unwrap_or(Path::new("")));
            fs::create_dir_all(dir).map_err(|error| failed_at(blob, error))?;
        }
        for (repository, blobs) in &self.parts {
            let mut rest = blobs.as_slice();
            while !rest.is_empty() {
                let mut bytes = 0;
                let fits = |blob: &&Blob| {
                    let fits = bytes < BATCH_BYTES;
                    bytes += blob.size + 100;
                    fits
                };
                let batch;
                (batch, rest) = rest.split_at(rest.iter().take_while(fits).count());
                let objects: String = batch.iter().flat_map(|blob| [&blob.object, "\n"]).collect();
                let read = repository.command().args(["cat-file", "--batch"]).stdin(objects);
                let output =
                    run::stdout(read.output_limit(bytes as usize), "read a commit's files")?;
                let mut output = output.as_slice();
                for blob in batch {
                    blob.write(&mut output, root).map_err(|error| failed_at(blob, error))?;
                }
            }
        }
        Ok(())
    }
}

impl Blob {
    /// Writes the file, whose content it takes off the front of what `cat-file --batch` printed.
    fn write(&self, output: &mut &[u8], root: &Path) -> io::Result<()> {
        let header = format!("{} blob {}\n", self.object, self.size);
        let (content, rest) = (output.strip_prefix(header.as_bytes()))
            .and_then(|rest| rest.split_at_checked(self.size as usize))
            .ok_or_else(|| io::Error::other("git does not have its content"))?;
        *output = rest.get(1..).unwrap_or_default();
        let path = root.join(&self.path);
        match self.kind {
            Kind::Link => symlink(OsStr::from_bytes(content), path),
            Kind::File { mode } => fs::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path)?
                .write_all(content),
        }
    }
}

/// Returns the name and URL of each submodule in .gitmodules, by its path.
fn declared_submodules(
    from: &Repository,
    commit: &Commit,
) -> Result<BTreeMap<String, (String, String)>> {
    let blob = format!("--blob={commit}:.gitmodules");
    let output =
        run::output(from.command().args(["config", "--no-includes", &blob, "-z", "--list"]))?;
    let text = output.stdout_text();
    let settings: BTreeMap<&str, &str> =
        text.split('\0').filter_map(|it| it.split_once('\n')).collect();
    let declared = settings.iter().filter_map(|(key, path)| {
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let url = settings.get(&*format!("submodule.{name}.url"))?;
        Some(((*path).to_owned(), (name.to_owned(), (*url).to_owned())))
    });
    Ok(declared.collect())
}

/// Returns a repository that has the submodule's `commit`, which is fetched if need be.
fn submodule(outer: &Repository, name: &str, url: &str, commit: &Commit) -> Result<Repository> {
    let url = outer.url.join(url).map_err(Diagnostic::error)?;
    if url.is_local() && !outer.url.is_local() {
        return Err(Diagnostic::error(format!("{} names a directory of this host", outer.url))
            .hint("give the submodule a URL that is the same everywhere"));
    }
    // A working copy has its submodules' commits, even those that were not pushed.
    let git_dir = outer.git_dir.join("modules").join(name);
    let is_plain = name.split('/').all(|part| !matches!(part, "" | ".."));
    let own = Repository { git: outer.git.clone(), git_dir, url };
    if is_plain && own.git_dir.is_dir() && own.has(commit)? {
        return Ok(own);
    }
    let mirror = outer.git.mirror(&own.url);
    mirror.ensure(commit)?;
    Ok(mirror.repository)
}
