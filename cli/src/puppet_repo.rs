//! What the commands must heed in a repo whose nodes Puppet's main manifest classifies.

use std::path::Path;

use cm_diagnostic::Diagnostic;
use cm_lookup::{Access, Tree};

use crate::failure::Outcome;

/// The line of site.yaml that keeps the main manifest evaluated.
pub const KEY: &str = "puppet: {}\n";

/// The repo, if it is Puppet's.
pub fn open(repo: &Path) -> Option<Tree> {
    Tree::lazy(repo, &Access::local()).ok().filter(cm_compiler::has_main_manifest)
}

/// Whether the main manifest is evaluated only because the repo has none of cm's own files.
pub fn lacks_key(repo: &Path) -> bool {
    !repo.join("site.yaml").exists() && open(repo).is_some()
}

/// A command calls this before it adds a YAML module or modules.yaml, which would otherwise leave
/// every node without its classes.
pub fn keep_main_manifest(repo: &Path) -> Outcome<()> {
    if lacks_key(repo) {
        cm_system::fs::create(repo.join("site.yaml"), KEY, 0o644)?;
        say!(
            "Wrote site.yaml with `{}`, so that the main manifest is still evaluated. Commit it.",
            KEY.trim_end()
        );
    }
    Ok(())
}

/// Fails if a new module would take the place of a Puppet module.
pub fn refuse_to_hide(repo: &Tree, module: &str) -> Outcome<()> {
    let home = repo.module_dir(module);
    let is_puppets =
        repo.files_ending(&format!("{home}/manifests"), ".pp").is_ok_and(|it| !it.is_empty());
    if !is_puppets {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "a new module `{module}` would replace the Puppet module {home}"
    ))
    .note("nothing was written")
    .hint("to rewrite one of its classes, have `puppet: {}` in site.yaml, and put a .yaml beside that .pp")
    .into())
}
