//! Templates and expressions: minijinja, made strict, and taught about secrets.
//!
//! Invariant: only text from a manifest or a template file is ever compiled. Data enters a render
//! through [`hand_out`], which notes each secret, so that what is made from one is secret too.

mod data;
mod error;
mod filters;
mod guard;
mod library;
mod operators;
mod program;
mod rewrite;
mod shortcut;
mod trace;

use std::sync::Arc;

pub use data::{LazyHash, hand_out, to_argument, to_data, to_name};
pub use error::raise;
pub use filters::systemd_word;
pub use library::{Library, qualify};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
pub use program::{Origin, Program, Usage};
pub use rewrite::{Use, UseKind};
pub use shortcut::Walk;
pub use trace::holds_secret;

use crate::limits::{RENDER_FUEL, TEMPLATE_RECURSION};

/// What programs run on. One serves all the compiles of a snapshot.
pub struct Engine {
    environment: Environment<'static>,
    library: Arc<Library>,
}

impl Engine {
    /// `functions` adds those that reach into the compile.
    pub fn new(library: Library, functions: impl FnOnce(&mut Environment<'static>)) -> Self {
        let library = Arc::new(library);
        let mut environment = Environment::new();
        environment.set_syntax(syntax());
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        // Only then does an error say which name is undefined. Values are never taken from one.
        environment.set_debug(true);
        environment.set_fuel(Some(RENDER_FUEL));
        environment.set_recursion_limit(TEMPLATE_RECURSION);
        environment.set_formatter(operators::print);

        environment.set_path_join_callback(|name, parent| {
            let name = qualify(name, parent.split_once(':').map_or("", |(module, _)| module));
            trace::import(&name);
            name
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
        Self { environment, library }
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
