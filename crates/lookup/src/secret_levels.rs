//! What hiera.yaml says about keys, for the commands that encrypt and edit.

use std::path::PathBuf;

use cm_diagnostic::Diagnostic;

use crate::eyaml::{DEFAULT_PRIVATE_KEY, DEFAULT_PUBLIC_KEY};
use crate::hiera::Hiera;
use crate::hierarchy::{Backend, Template};

/// An eyaml level of the environment.
pub struct SecretLevel {
    pub name: String,
    /// As written, so a variable in one of these is still `%{…}`.
    pub private_key: PathBuf,
    pub public_key: PathBuf,
    pub private_key_env_var: Option<String>,
    /// The files that it names for some node.
    pub files: Vec<Result<PathBuf, Diagnostic>>,
}

impl Hiera {
    pub fn secret_levels(&self) -> Result<Vec<SecretLevel>, Diagnostic> {
        let tree = self.tree();
        let levels = self.config(None)?.into_iter().flat_map(|config| config.levels());
        let levels = levels.filter(|level| matches!(level.backend, Backend::Eyaml)).map(|level| {
            let path = |option: &Option<Template>, default| {
                tree.on_disk(&tree.join("", option.as_ref().map_or(default, |path| &path.text)))
            };
            let files = level.templates().iter().flat_map(|path| level.reach(tree, path));
            let options = &level.eyaml;
            SecretLevel {
                name: level.name.clone(),
                private_key: path(&options.private_key, DEFAULT_PRIVATE_KEY),
                public_key: path(&options.public_key, DEFAULT_PUBLIC_KEY),
                private_key_env_var: options.private_key_env_var.as_ref().map(|n| n.text.clone()),
                files: files.map(|file| Ok(tree.on_disk(file?.name().as_str()))).collect(),
            }
        });
        Ok(levels.collect())
    }
}
