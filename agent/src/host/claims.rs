//! The paths that the catalog's resources manage, which purging and pruning must spare.
//!
//! A path is known by its real name too, so that `/lib/x` is spared when `/usr/lib` is purged.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use cm_catalog::Resource;
use cm_catalog::types::Kind;

use super::Reader;

/// The paths are gathered on first use, since many runs never ask for them.
#[derive(Default)]
struct ClaimedPaths {
    paths: OnceCell<BTreeSet<PathBuf>>,
    /// The paths that keep a directory above them from being removed. See [`Claims::is_to_stay`].
    staying: OnceCell<BTreeSet<PathBuf>>,
    real_directories: RefCell<HashMap<PathBuf, PathBuf>>,
}

impl ClaimedPaths {
    /// The path as it is written, and with the links above it resolved.
    fn spellings(&self, path: &Path) -> [PathBuf; 2] {
        let (parent, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
        let mut directories = self.real_directories.borrow_mut();
        let real = directories
            .entry(parent.to_owned())
            .or_insert_with(|| parent.canonicalize().unwrap_or_else(|_| parent.to_owned()));
        [path.to_owned(), real.join(name)]
    }

    fn paths(&self, host: &Reader) -> &BTreeSet<PathBuf> {
        self.paths.get_or_init(|| self.gather(host, |_| true))
    }

    fn gather(&self, host: &Reader, counts: fn(&&Resource) -> bool) -> BTreeSet<PathBuf> {
        let declared =
            host.context.catalog().resources.iter().filter(counts).flat_map(host.paths_of);
        declared
            .chain([host.context.state_dir().into()])
            .flat_map(|it| self.spellings(&it))
            .collect()
    }
}

/// Tells which paths the catalog manages.
pub struct Claims<'a> {
    pub(super) host: &'a Reader<'a>,
}

impl Claims<'_> {
    pub fn is_claimed(&self, path: &Path) -> bool {
        let claims = self.host.kept::<ClaimedPaths>();
        claims.spellings(path).iter().any(|path| claims.paths(self.host).contains(path))
    }

    /// Whether a managed path inside a directory is a reason not to remove that directory.
    pub(super) fn is_to_stay(&self, claim: &Path) -> bool {
        let claims = self.host.kept::<ClaimedPaths>();
        // Only a checkout's own resource can tell whether it holds work.
        let stays =
            |it: &&Resource| it.noop || !it.attributes.is_absent() || it.kind() == Kind::Git;
        let gather = || claims.gather(self.host, stays);
        claims.staying.get_or_init(gather).contains(claim)
    }

    /// The managed paths inside `directory`, whether or not they exist.
    pub fn claims_below(&self, directory: &Path) -> Vec<PathBuf> {
        let (claims, mut below) = (self.host.kept::<ClaimedPaths>(), Vec::new());
        for directory in claims.spellings(directory) {
            let following = claims.paths(self.host).range(directory.clone()..);
            let inside = following.take_while(|path| path.starts_with(&directory));
            below.extend(inside.filter(|path| **path != directory).cloned());
        }
        below
    }
}
