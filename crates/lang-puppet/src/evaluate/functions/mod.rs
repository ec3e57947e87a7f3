//! Finds a function by its name, and has those that need the compile.

mod classes;
mod files;
mod lookup;
mod queries;
mod resources;
mod ruby;
mod stdlib;
mod variables;

use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_puppet_catalog::ScopeId;
use cm_puppet_functions::{Block, Call, Context, Outcome};
use cm_puppet_value::Type;
use cm_ruby_library::time::Time;
use cm_value::{Secrets, Value};

use super::{Evaluator, fail};
use crate::code::STDLIB;
use crate::program::{DefinitionKind, Variable};

/// The place from which a function is called.
pub struct Caller<'a> {
    pub evaluator: &'a Evaluator,
    pub scope: ScopeId,
    pub position: Position,
    /// See [`Context::is_legacy_ruby`].
    pub is_legacy_ruby: bool,
}

/// The arguments of one call, which name their function in errors.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub function: &'a str,
    pub values: &'a [Value],
    pub block: Option<&'a dyn Block>,
}

type Body = fn(&Caller, Arguments) -> Outcome;

/// A function of Puppet that needs the compile, with the least and the most arguments that it takes.
fn of_compile(name: &str) -> Option<(Body, usize, usize)> {
    const ANY: usize = usize::MAX;
    Some(match name {
        "binary_file" => (files::binary_file as Body, 1, 1),
        "cm::reveal" => (variables::reveal, 1, 1),
        "contain" => (classes::contain, 1, ANY),
        "create_resources" => (resources::create_resources, 2, 3),
        "defined" => (resources::defined, 1, ANY),
        "epp" => (files::epp, 1, 2),
        "file" => (files::file, 1, ANY),
        "find_file" => (files::find_file, 0, ANY),
        "find_template" => (files::find_template, 0, ANY),
        "generate" => (files::generate, 0, ANY),
        "getvar" => (variables::getvar, 1, 2),
        "hiera" | "hiera_array" | "hiera_hash" | "hiera_include" => (lookup::hiera, 1, 3),
        "include" => (classes::include, 1, ANY),
        "inline_epp" => (files::inline_epp, 1, 2),
        "inline_template" => (ruby::inline_template, 1, ANY),
        "lookup" => (lookup::lookup, 1, 4),
        "module_directory" => (files::module_directory, 0, ANY),
        "puppetdb_query" => (queries::puppetdb_query, 1, 1),
        "query_facts" => (queries::query_facts, 2, 2),
        "query_nodes" => (queries::query_nodes, 1, 2),
        "query_resources" => (queries::query_resources, 2, 3),
        "realize" => (resources::realize, 1, ANY),
        "require" => (classes::require, 1, ANY),
        "tag" => (resources::tag, 1, ANY),
        "tagged" => (resources::tagged, 1, ANY),
        "template" => (ruby::template, 1, ANY),
        _ => return None,
    })
}

/// Whether cm has a function of this name that is not among [`cm_puppet_functions::core`].
pub fn is_built_in_function(name: &str) -> bool {
    of_compile(name).is_some()
}

impl Caller<'_> {
    /// Calls a function that is not among [`cm_puppet_functions::core`]. One in Puppet's language
    /// comes before one of stdlib or in Ruby, so that it can replace that.
    pub fn call_named(&self, name: &str, values: &[Value], block: Option<&dyn Block>) -> Outcome {
        let evaluator = self.evaluator;
        if let Some((body, least, most)) =
            of_compile(name).filter(|_| !evaluator.code.is_main_function(name))
        {
            let arguments = Arguments { function: name, values, block };
            arguments.check_count(least, most)?;
            return body(self, arguments);
        }
        if let Some(function) = evaluator.definition(DefinitionKind::Function, name)? {
            if block.is_some() {
                return fail(format!("`{name}` takes no lambda"));
            }
            return evaluator.call_function(function, values);
        }
        let (code, arguments) = (&evaluator.code, Arguments { function: name, values, block });
        if let Some((module, api)) =
            code.providers.find(&code.tree, name, self.position.file.as_str())?
        {
            if module == STDLIB
                && let Some(outcome) = self.call_stdlib(arguments, api)
            {
                return outcome;
            }
            if let Some(function) = code.ruby.function(module, name, api)? {
                return self.call_ruby(function, arguments);
            }
        }
        let hint = did_you_mean(name, evaluator.code.manifests.names(DefinitionKind::Function));
        let hint = self.missing_from_stdlib(name).or(hint);
        let hint = hint.or_else(|| evaluator.missing_module(name).filter(|_| name.contains("::")));
        Err(Diagnostic::error(format!("there is no function `{name}`")).maybe_hint(hint).into())
    }
}

impl Context for Caller<'_> {
    fn call(&self, name: &str, arguments: &[Value], block: Option<&dyn Block>) -> Outcome {
        let name = name.trim_start_matches("::");
        self.evaluator.nested(|| {
            match cm_puppet_functions::core(name)
                .filter(|_| !self.evaluator.code.is_main_function(name))
            {
                Some(function) => function.call(Call { context: self, arguments, block }),
                None => self.call_named(name, arguments, block),
            }
        })
    }

    fn variable(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let found = self.evaluator.find_variable(&Variable::parse(name), self.scope)?;
        Ok(found.map(|found| self.evaluator.whole(found)))
    }

    fn is_legacy_ruby(&self) -> bool {
        self.is_legacy_ruby
    }

    fn fact(&self, path: &[&str]) -> Option<Value> {
        self.evaluator.fact(path)
    }

    fn type_named(&self, name: &str) -> Result<Type, Diagnostic> {
        self.evaluator.type_named(name)
    }

    fn warn(&self, message: &Value) {
        let warning = Diagnostic::warning(message.to_text(Secrets::Redact)).at(self.position);
        self.evaluator.compilation.report(warning);
    }

    fn now(&self) -> Time {
        self.evaluator.compilation.note_volatile();
        jiff::Timestamp::now().into()
    }

    fn random_seed(&self) -> u64 {
        use std::hash::BuildHasher;
        self.evaluator.compilation.note_volatile();
        std::hash::RandomState::new().hash_one(self.position)
    }

    fn stdlib_version(&self) -> (u32, u32) {
        self.evaluator
            .code
            .stdlib
            .version(&self.evaluator.code.tree, &self.evaluator.code.providers)
    }
}

impl<'a> Arguments<'a> {
    pub fn check_count(self, least: usize, most: usize) -> Result<(), Diagnostic> {
        let (function, count) = (self.function, self.values.len());
        let (bound, limit) = match count {
            _ if count < least => ("least", least),
            _ if count > most => ("most", most),
            _ => return Ok(()),
        };
        Err(Diagnostic::error(format!(
            "`{function}` takes at {bound} {limit} arguments, but is given {count}"
        )))
    }

    /// An argument, unless it is missing or undef.
    pub fn get(self, index: usize) -> Option<&'a Value> {
        self.values.get(index).filter(|value| !value.is_null())
    }

    pub fn text(self, index: usize) -> Result<&'a str, Diagnostic> {
        self.get(index).and_then(Value::as_str).ok_or_else(|| self.wrong(index, "a string"))
    }

    pub fn optional_hash(self, index: usize) -> Result<Option<&'a cm_value::Map>, Diagnostic> {
        self.values
            .get(index)
            .map(|value| value.as_hash().ok_or_else(|| self.wrong(index, "a hash")))
            .transpose()
    }

    pub fn wrong(self, index: usize, wanted: &str) -> Diagnostic {
        let found = self.get(index).map_or("undef".into(), Value::describe);
        Diagnostic::error(format!(
            "argument {} of `{}` must be {wanted}, but is {found}",
            index + 1,
            self.function
        ))
    }
}
