//! Templates and expressions: minijinja, made strict, and taught about secrets.
//!
//! Invariant: only text from a manifest or a template file is ever compiled. Data enters a render
//! through [`Render::hand_out`], which notes each secret, so that what is made from one is secret too.

mod data;
mod error;
mod filters;
mod guard;
mod host;
mod library;
mod operators;
mod program;
mod render;
mod rewrite;
mod shortcut;
#[cfg(test)]
mod testing;
mod trace;

use std::sync::Arc;

use cm_compiler_core::files::qualify;
use cm_compiler_core::limits::{RENDER_FUEL, TEMPLATE_RECURSION};
pub use error::raise;
use filters::PatternCache;
pub use host::{Host, Reached};
pub use library::Library;
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
pub use program::{Origin, Program, Usage};
pub use render::{Render, module};
pub use rewrite::{Use, UseKind};
pub use shortcut::Walk;

/// The minijinja environment that programs run in. One serves all the compiles of a snapshot.
pub struct Engine {
    environment: Environment<'static>,
    library: Arc<Library>,
    patterns: Arc<PatternCache>,
}

impl Engine {
    /// `functions` adds the functions that reach into the compile.
    pub fn new(library: Library, functions: impl FnOnce(&mut Environment<'static>)) -> Self {
        let library = Arc::new(library);
        let mut environment = Environment::new();
        environment.set_syntax(syntax());
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        // Only in debug mode does an error say which name is undefined. cm takes no values from an error.
        environment.set_debug(true);
        environment.set_fuel(Some(RENDER_FUEL));
        environment.set_recursion_limit(TEMPLATE_RECURSION);
        environment.set_formatter(operators::print);

        environment.set_path_join_callback(|name, parent| {
            qualify(name, render::module_of_template(parent))
        });
        let files = library.clone();
        environment.set_loader(move |name| {
            let program = files.get(name).transpose().map_err(raise)?;
            Ok(program.map(|program| program.source().to_owned()))
        });
        environment.remove_global("debug");
        operators::install(&mut environment);
        guard::install(&mut environment);
        filters::install(&mut environment);
        functions(&mut environment);
        Self { environment, library, patterns: Arc::default() }
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Whether the engine itself provides this name.
    pub fn knows(&self, kind: UseKind, name: &str) -> bool {
        let mut state = self.environment.empty_state();
        let mut exists = |what| state.perform_test(what, &[name.into()]).unwrap_or(false);
        match kind {
            UseKind::Filter => exists("filter"),
            UseKind::Test => exists("test"),
            UseKind::Value | UseKind::Tested => self.environment.globals().any(|(n, _)| n == name),
        }
    }
}

fn syntax() -> SyntaxConfig {
    let mut builder = SyntaxConfig::builder();
    builder.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
    // Only delimiters can be invalid, and these are the default ones.
    builder.build().unwrap_or_default()
}
