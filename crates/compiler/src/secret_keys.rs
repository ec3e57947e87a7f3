//! The Hiera keys that parameters read, and which of them are secret.

use cm_compiler_core::limits::with_deep_stack;
use cm_compiler_core::signature::{Parameter, Signature, module_of};
use cm_lang_yaml::Sources;
use cm_lookup::Tree;

/// Whether a parameter with `Sensitive` in its type reads `root`, a key without dots. Only the module
/// that the key is named after is read, and whatever is wrong with it is left for a compile to report.
pub fn is_for_secret_parameter(tree: &Tree, root: &str) -> bool {
    let module = module_of(root);
    let dir = format!("modules/{module}/manifests");
    let mut sources = Sources::default();
    for file in tree.files_under(&dir).unwrap_or_default() {
        let path = file.name().as_str().strip_prefix(&dir).unwrap_or_default();
        sources.add_manifest(module, path.trim_start_matches('/'), file);
    }
    with_deep_stack(|| {
        keys_read(sources.signatures(), |it| it.is_sensitive).iter().any(|key| key == root)
    })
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
