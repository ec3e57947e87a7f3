//! The files of a checkout: how two commits differ in them, and which ones git has no copy of.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::repository::{Repository, fields, to_path};
use crate::error::{Error, Result};
use crate::host::Reader;

/// A path's entry in a commit or in the index.
#[derive(Clone)]
pub struct Version {
    pub mode: String,
    pub id: String,
}

impl Version {
    /// The entry that git prints with these two columns. Zeros stand for none.
    fn new(mode: &str, id: &str) -> Option<Self> {
        if mode != "000000" {
            Some(Self { mode: mode.to_owned(), id: id.to_owned() })
        } else {
            None
        }
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// A path that differs between two commits.
pub struct Difference {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

pub struct Indexed {
    pub path: PathBuf,
    pub version: Version,
    /// True if `git status` has been told not to look at the path.
    is_hidden: bool,
}

#[derive(Default)]
pub struct LocalFiles {
    pub edited: BTreeSet<PathBuf>,
    /// The untracked and ignored files. A repository inside the checkout counts as one file.
    pub untracked: BTreeSet<PathBuf>,
}

impl LocalFiles {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.edited.iter().chain(&self.untracked)
    }
}

impl Repository<'_> {
    pub fn differences(
        &self,
        host: &Reader,
        from: Option<&str>,
        to: &str,
    ) -> Result<Vec<Difference>> {
        let from = match from {
            Some(commit) => commit.to_owned(),
            None => self
                .line(host, &["hash-object", "-t", "tree", "--stdin"])?
                .ok_or_else(|| Error::new("git hash-object printed nothing"))?,
        };
        let arguments =
            ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", &from, to];
        let output = self.bytes(host, &arguments)?;
        let (mut fields, mut differences) = (fields(&output), Vec::new());
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            let header = String::from_utf8_lossy(header);
            let columns: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old_id, new_id, _] = columns[..] {
                let (old, new) = (Version::new(old_mode, old_id), Version::new(new_mode, new_id));
                differences.push(Difference { path: to_path(path), old, new });
            }
        }
        Ok(differences)
    }

    /// The entries of the index at or below `paths`, or all of them if there are no `paths`.
    pub fn index(&self, host: &Reader, paths: &[&Path]) -> Result<Vec<Indexed>> {
        let command = self.git(&["ls-files", "--stage", "-v", "-z", "--"]).args(paths);
        let output = self.output(host, "ls-files", command)?;
        let parse = |line: &[u8]| {
            let (header, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let mut columns = str::from_utf8(header).ok()?.split(' ');
            let is_hidden = matches!(columns.next()?, "h" | "s" | "S");
            let version = Version::new(columns.next()?, columns.next()?)?;
            Some(Indexed { path: to_path(&path[1..]), version, is_hidden })
        };
        Ok(fields(&output).filter_map(parse).collect())
    }

    /// The files whose content exists nowhere else. Submodules are not looked into.
    pub fn local_files(&self, host: &Reader) -> Result<LocalFiles> {
        let flags =
            ["--untracked-files=all", "--ignored", "--no-renames", "--ignore-submodules=all"];
        let status = self.bytes(host, &[&["status", "--porcelain", "-z"], &flags[..]].concat())?;
        let mut files = LocalFiles::default();
        for (state, path) in fields(&status).filter_map(|line| line.split_at_checked(3)) {
            match state {
                b"?? " | b"!! " => files.untracked.insert(to_path(path)),
                // git still has what was deleted.
                b" D " => continue,
                _ => files.edited.insert(to_path(path)),
            };
        }
        let mut hidden = self.index(host, &[])?;
        hidden.retain(|it| it.is_hidden && self.is_plain_file(&it.path));
        let paths: Vec<&Path> = hidden.iter().map(|it| it.path.as_path()).collect();
        let hashes = self.hashes(host, &paths)?;
        let edited = hidden.iter().zip(hashes).filter(|(it, hash)| it.version.id != *hash);
        files.edited.extend(edited.map(|(it, _)| it.path.clone()));
        Ok(files)
    }

    pub fn is_plain_file(&self, path: &Path) -> bool {
        self.path.join(path).symlink_metadata().is_ok_and(|it| it.is_file())
    }

    /// The id that git would give to each of these files.
    pub fn hashes(&self, host: &Reader, paths: &[&Path]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // git reads a quoted name with octal escapes, which can hold any byte.
        let quoted = |path: &&Path| {
            let bytes = path.as_os_str().as_bytes().iter();
            format!("\"{}\"\n", bytes.map(|byte| format!("\\{byte:03o}")).collect::<String>())
        };
        let input: String = paths.iter().map(quoted).collect();
        self.lines_for(host, &["hash-object", "--stdin-paths"], input)
    }

    /// The paths among `files` that moving across `differences` would overwrite or delete.
    pub fn in_the_way(&self, files: &LocalFiles, differences: &[Difference]) -> BTreeSet<PathBuf> {
        let local: BTreeSet<&Path> = files.all().map(PathBuf::as_path).collect();
        let mut found = BTreeSet::new();
        for Difference { path, new, .. } in differences {
            let on_disk = |path: &Path| self.path.join(path).symlink_metadata().ok();
            if new.is_none() {
                found.extend(files.edited.get(path).cloned());
                continue;
            }
            let is_submodule = new.as_ref().is_some_and(Version::is_submodule);
            for above in path.ancestors().filter(|above| local.contains(above)) {
                // A repository inside the checkout is in the way only if it has this very path.
                let is_repository = on_disk(above).is_some_and(|it| it.is_dir());
                if !is_repository || on_disk(path).is_some() && !is_submodule {
                    found.insert(above.to_owned());
                }
            }
            if is_submodule {
                continue;
            }
            let below = local.range(path.as_path()..).take_while(|it| it.starts_with(path));
            found.extend(below.map(|it| it.to_path_buf()));
        }
        found
    }
}
