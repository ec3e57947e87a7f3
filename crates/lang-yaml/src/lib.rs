//! cm's own module language: YAML manifests, with expressions and templates in Jinja.
//!
//! `manifest` reads classes and defines, `template` compiles and runs expressions and templates,
//! `code` holds all of those for one repo, and `evaluate` runs them for one node.

mod code;
pub mod describe;
mod evaluate;
mod kept;
mod manifest;
mod template;
mod validate;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::files::ServedFile;
use cm_compiler_core::signature::{DefinitionKind, Signature};
use cm_compiler_core::{Compilation, Language};
use cm_diagnostic::Diagnostic;
use code::Code;
pub use code::Sources;
use evaluate::Evaluator;
use template::Engine;
pub use validate::Surroundings;

/// The YAML code of one repo. Each file is parsed when it is first needed, once for all compiles.
pub struct Yaml(Arc<Code>);

impl Yaml {
    /// No manifest of the `broken_modules` is used: asking for one gives its module's error.
    pub fn new(sources: Sources, broken_modules: BTreeMap<String, Diagnostic>) -> Self {
        let Sources { manifests, programs, library } = sources;
        let engine = Engine::new(library, evaluate::install_functions);
        Self(Arc::new(Code {
            manifests,
            programs,
            engine,
            broken_modules,
            allowance: kept::allowance(),
        }))
    }

    /// The language's part in one compile.
    pub fn start(&self, compilation: &Rc<Compilation>) -> Rc<dyn Language> {
        Rc::new(Evaluator::new(compilation, &self.0))
    }

    pub fn has_definition(&self, name: &str) -> bool {
        self.0.manifests.has(name.trim_start_matches("::"))
    }

    /// The modules that have a manifest or a script type in YAML, with repeats.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.manifests.names().map(|name| cm_compiler_core::signature::module_of(name))
    }

    /// Errors in the manifest have their own positions; an error about the name has none.
    pub fn signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Result<&Signature, Vec<Diagnostic>> {
        Ok(&self.0.manifest(name.trim_start_matches("::"), kind)?.signature)
    }

    /// The signatures of all the manifests that are valid.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.0.manifests.signatures()
    }

    /// The programs of script types, which a node may fetch.
    pub fn programs(&self) -> impl Iterator<Item = &ServedFile> {
        self.0.programs.served()
    }

    /// Frees all that has been parsed and kept, unless a compile is running.
    pub fn forget_parsed(&mut self) {
        if let Some(code) = Arc::get_mut(&mut self.0) {
            code.manifests = code.manifests.unparsed();
            code.engine =
                Engine::new(code.engine.library().unparsed(), evaluate::install_functions);
            code.allowance = kept::allowance();
        }
    }
}
