//! The manifests, functions, type aliases, templates and Ruby files of one repo.
//!
//! Invariant: code never changes. What it works out on first use depends on its files alone.

mod aliases;
mod main_manifest;
mod manifests;
mod paths;
mod providers;
pub mod ruby;
mod signature;
mod stdlib;
mod templates;

use std::sync::{Arc, OnceLock};

use aliases::Aliases;
use cm_diagnostic::Diagnostic;
use cm_lookup::{File, Tree};
pub use main_manifest::MainManifest;
use manifests::Manifests;
pub use paths::{ENVIRONMENTS_DIR, Folder};
use providers::Providers;
use ruby::RubyFiles;
pub use stdlib::STDLIB;
use stdlib::Stdlib;
use templates::Templates;
pub use templates::inline_file;

use crate::Settings;
use crate::program::{Definition, DefinitionKind, Template};

pub struct Code {
    pub tree: Arc<Tree>,
    pub settings: Settings,
    pub manifests: Manifests,
    pub aliases: Aliases,
    pub epp: Templates<Template>,
    pub ruby: RubyFiles,
    pub providers: Providers,
    pub stdlib: Stdlib,
    main_files: Option<Vec<Arc<File>>>,
    main: OnceLock<Result<MainManifest, Diagnostic>>,
}

impl Code {
    pub fn new(tree: Arc<Tree>, main_files: Option<Vec<Arc<File>>>, settings: Settings) -> Self {
        let (mut manifests, mut ruby) = (Manifests::default(), RubyFiles::default());
        let mut providers = Providers::default();
        for file in tree.files() {
            let path = file.name().as_str();
            // The environment's own functions and types count only in a repo that is Puppet's.
            let own = if main_files.is_some() { Some(("environment", path)) } else { None };
            if let Some((module, path)) = tree.module_of(path).or(own) {
                manifests.add(module, path, &file);
                ruby.add(module, path, &file);
                providers.add(module, path);
            }
        }
        let (aliases, epp, stdlib, main) = Default::default();
        Self { tree, settings, manifests, aliases, epp, ruby, providers, stdlib, main_files, main }
    }

    pub fn unparsed(&self) -> Self {
        Self::new(self.tree.clone(), self.main_files.clone(), self.settings)
    }

    pub fn has_main_manifest(&self) -> bool {
        self.main_files.is_some()
    }

    pub fn main_files(&self) -> &[Arc<File>] {
        self.main_files.as_deref().unwrap_or_default()
    }

    /// A repo that is not Puppet's has an empty one.
    pub fn main(&self) -> Result<&MainManifest, Diagnostic> {
        let read = || MainManifest::read(self.main_files());
        self.main.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// A function of the main manifest hides even one of Puppet's own.
    pub fn is_main_function(&self, name: &str) -> bool {
        self.main().is_ok_and(|main| main.definitions.get(DefinitionKind::Function, name).is_some())
    }

    /// `name` is in lower case, and has no `::` before it.
    pub fn definition(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<Option<&Arc<Definition>>, Diagnostic> {
        match self.main()?.definitions.get(kind, name) {
            Some(found) => Ok(Some(found)),
            None => self.manifests.find(kind, name),
        }
    }
}
