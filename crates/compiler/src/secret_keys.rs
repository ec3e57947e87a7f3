//! The Hiera keys that parameters read, and which of them are secret.

use std::sync::Arc;

use cm_compiler_core::limits::with_deep_stack;
use cm_compiler_core::signature::{Parameter, Signature, module_of};
use cm_lang_puppet::{Puppet, Settings};
use cm_lang_yaml::Sources;
use cm_lookup::Tree;

use crate::snapshot::main_manifest;

/// Whether a parameter with `Sensitive` in its type reads `root`, a key without dots. Of YAML
/// modules, only the one that the key is named after is read. Whatever is wrong with the code is
/// left for a compile to report.
pub fn is_for_secret_parameter(tree: &Arc<Tree>, root: &str) -> bool {
    let module = module_of(root);
    let dir = format!("{}/manifests", tree.module_dir(module));
    let mut sources = Sources::default();
    for file in tree.files_under(&dir).unwrap_or_default() {
        let path = file.name().as_str().strip_prefix(&dir).unwrap_or_default();
        sources.add_manifest(module, path.trim_start_matches('/'), file);
    }
    with_deep_stack(|| {
        let keys = keys_read(sources.signatures(), |it| it.is_sensitive);
        keys.into_iter().chain(puppet_keys(tree, root)).any(|key| key == root)
    })
}

/// The secret keys of the Puppet class that `root` is named after.
fn puppet_keys(tree: &Arc<Tree>, root: &str) -> Vec<String> {
    let Some((class, _)) = root.rsplit_once("::") else { return Vec::new() };
    let main = main_manifest::evaluated_files(tree);
    let dir = format!("{}/manifests", tree.module_dir(module_of(class)));
    if main.is_none() && tree.files_ending(&dir, ".pp").unwrap_or_default().is_empty() {
        return Vec::new();
    }
    // `Puppet` knows only the files that a lazy tree has read, and a type may be any module's alias.
    for home in tree.modules().into_iter().flat_map(|modules| modules.values()) {
        drop(tree.files_ending(&format!("{home}/types"), ".pp"));
    }
    drop(tree.files_ending(&dir, ".pp"));
    Puppet::new(tree.clone(), main, Settings::default()).secret_keys(class)
}

/// The top-level keys that the `wanted` parameters read, sorted.
pub(crate) fn keys_read<'a>(
    signatures: impl Iterator<Item = &'a Signature>,
    wanted: fn(&Parameter) -> bool,
) -> Vec<String> {
    let parameters = signatures.flat_map(|signature| &signature.parameters).filter(|it| wanted(it));
    let mut keys: Vec<String> =
        parameters.filter_map(|it| Some(it.key.as_ref()?.split('.').next()?.into())).collect();
    keys.sort_unstable();
    keys
}
