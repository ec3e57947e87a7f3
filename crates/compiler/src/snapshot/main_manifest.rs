//! Decides whether a repo is Puppet's, so that its main manifest is evaluated.
//!
//! Invariant: a repo of YAML modules that merely keeps its old `.pp` files never has them evaluated.

use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use cm_lookup::{File, Layout, Tree};

use crate::site::Site;

pub enum MainManifest {
    Missing,
    Evaluated(Vec<Arc<File>>),
    /// The repo has or names one, and this warning says how to have it evaluated.
    Ignored(Diagnostic),
}

/// Makes a lazy tree read all the code that lies outside modules/.
pub fn capture(tree: &Tree) {
    let layout = Layout::read(tree).unwrap_or_default();
    let modules = tree.modules().into_iter().flat_map(|modules| modules.values());
    modules.for_each(|dir| drop(tree.files_under(dir)));
    for (path, suffix) in
        [(&*layout.main_manifest, ".pp"), ("functions", ".pp"), ("types", ".pp"), ("lib", ".rb")]
    {
        if !path.starts_with('/') {
            drop(tree.files_ending(path, suffix));
        }
    }
}

/// Whether the repo is Puppet's. One that cannot be read is not: loading it tells why.
pub fn has_main_manifest(tree: &Tree) -> bool {
    evaluated_files(tree).is_some()
}

pub fn evaluated_files(tree: &Tree) -> Option<Vec<Arc<File>>> {
    // Asking this first spares most repos a look at each of their modules.
    let files = files(tree).ok().filter(|files| !files.is_empty())?;
    let is_evaluated =
        Site::read(tree).ok()?.puppet.is_some() || tree.is_plain_puppet_repo().ok()?;
    if is_evaluated { Some(files) } else { None }
}

impl MainManifest {
    pub fn find(tree: &Tree, site: &Site) -> Result<Self, Diagnostic> {
        if site.puppet.is_none() && !tree.is_plain_puppet_repo()? {
            let Some(first) = files(tree).unwrap_or_default().into_iter().next() else {
                return Ok(Self::Missing);
            };
            let warning = Diagnostic::warning(format!(
                "Puppet's main manifest, {}, is not evaluated",
                first.name()
            ));
            return Ok(Self::Ignored(
                warning.hint("to have it classify the nodes, add `puppet: {}` to site.yaml"),
            ));
        }
        let files = files(tree)?;
        if !files.is_empty() {
            return Ok(Self::Evaluated(files));
        }
        let named = Layout::read(tree)?.main_manifest;
        if named == Layout::default().main_manifest {
            return Ok(Self::Missing);
        }
        let message = format!("`manifest` of {} is {named}, which has no code", Layout::FILE);
        let hint = "name a `.pp` file or a directory of the repo, with no variable in the path";
        Ok(Self::Ignored(Diagnostic::warning(message).hint(hint)))
    }
}

fn files(tree: &Tree) -> Result<Vec<Arc<File>>, Diagnostic> {
    let Layout { module_path, main_manifest } = Layout::read(tree)?;
    module_path.iter().try_for_each(|dir| tree.entries(dir).map(drop))?;
    if main_manifest.starts_with('/') {
        return Err(Diagnostic::error(format!(
            "`manifest` of {} is outside the repo",
            Layout::FILE
        )));
    }
    let mut files = tree.files_ending(&main_manifest, ".pp")?;
    // Puppet passes over hidden files, such as an editor's.
    files.retain(|file| !file.name().as_str().contains("/."));
    files.sort_by_key(|file| file.name());
    Ok(files)
}
