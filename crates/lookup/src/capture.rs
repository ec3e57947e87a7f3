//! Reads all of a repo that a compile can need, so that later edits on disk change nothing.

use std::path::Path;

use cm_diagnostic::Diagnostic;

use crate::access::Access;
use crate::hierarchy;
use crate::tree::Tree;

impl Tree {
    /// Reads these files and directories now, with hiera.yaml and all the data that it can name.
    /// No other file of the repo exists for the tree. A file that could not be read is an error
    /// for whoever asks for it.
    pub fn capture(root: &Path, access: &Access, paths: &[&str]) -> Result<Self, Diagnostic> {
        Ok(Self::lazy(root, access)?.captured(paths))
    }

    /// Does what [`Tree::capture`] does, for a lazy tree.
    pub fn captured(self, paths: &[&str]) -> Self {
        for path in paths {
            self.walk(path, &|_| true, &mut |_| {});
        }
        hierarchy::read_reachable(&self);
        self.freeze()
    }
}
