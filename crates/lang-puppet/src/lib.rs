//! Puppet's language.
//!
//! `program` is the form in which code is run, `code` holds all of it for one repo, and `evaluate`
//! runs it for one node. `outline` and `validate` read it without a node. The reference is Puppet 7.23.

mod code;
mod evaluate;
mod outline;
mod program;
mod validate;

use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::signature::{DefinitionKind, Signature};
use cm_compiler_core::{Compilation, meter};
use cm_diagnostic::Diagnostic;
use cm_lookup::{File, Tree};
use code::Code;
pub use evaluate::{Evaluator, Variables};
pub use outline::{Outline, ParameterOutline};
pub use validate::{Checked, Surroundings, is_third_party};

/// The key `puppet` of site.yaml.
#[derive(Debug, Clone, Copy, Default)]
pub struct Settings {
    /// Unknown variables and arithmetic on strings are errors, as in Puppet 8.
    pub strict: bool,
}

/// The Puppet code of one repo. Each file is parsed when it is first needed, once for all compiles.
pub struct Puppet(Arc<Code>);

impl Puppet {
    /// `main` has the files of the main manifest, if that is to be evaluated.
    pub fn new(tree: Arc<Tree>, main: Option<Vec<Arc<File>>>, settings: Settings) -> Self {
        cm_ruby_library::limits::set_meter(meter::make_room);
        Self(Arc::new(Code::new(tree, main, settings)))
    }

    /// Whether the repo is Puppet's, so that its main manifest classifies the nodes.
    pub fn has_main_manifest(&self) -> bool {
        self.0.has_main_manifest()
    }

    /// The language's part in one compile.
    pub fn start(&self, compilation: &Rc<Compilation>) -> Rc<Evaluator> {
        Evaluator::new(compilation, &self.0)
    }

    /// Gives `None` if Puppet code has neither a class nor a define of this name.
    pub fn signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Option<Result<Arc<Signature>, Diagnostic>> {
        let name = name.trim_start_matches("::");
        if self.0.has_class_or_define(name) { Some(self.0.signature(name, kind)) } else { None }
    }

    /// The same code, for work that parses all of it and should not leave it in memory.
    pub fn unparsed(&self) -> Self {
        Self(Arc::new(self.0.unparsed()))
    }

    /// Frees all that has been parsed. It is parsed again when it is needed.
    pub fn forget_parsed(&mut self) {
        *self = self.unparsed();
    }
}
