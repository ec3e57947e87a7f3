//! The Ruby of modules: their functions, their resource types, and the libraries that those require.

pub mod constants;
mod function;
mod resource_type;

use std::sync::{Arc, OnceLock};

use cm_compiler_core::meter;
use cm_diagnostic::{Diagnostic, FileName};
use cm_lookup::File;
use cm_puppet_catalog::Schema;
use cm_puppet_functions::stdlib;
use cm_ruby::{Required, Script, Template};
use foldhash::HashMap;
pub use function::{Api, BlockUse, Dispatch, Function, TypeText};

use super::templates::Templates;

/// The folders of the modern API and of the legacy one.
pub const FUNCTION_FOLDERS: [&str; 2] = ["puppet/functions/", "puppet/parser/functions/"];

/// Where two modules have a name, the first one's file counts.
#[derive(Default)]
pub struct RubyFiles {
    /// Each function by its module and its path in `lib/`, as in `apache/puppet/functions/apache/x`.
    functions: Definitions<Function>,
    types: Definitions<Arc<Schema>>,
    /// Each file without its `.rb`, by its path in `lib/` and by its whole path with `/` before it.
    libraries: HashMap<Box<str>, Arc<File>>,
    /// The file that defines each Ruby fact whose name is spelled out.
    facts: HashMap<Box<str>, FileName>,
    scripts: Templates<Script>,
    pub erb: Templates<Template>,
}

/// Files by the name of what they define, each with that once the file has been run.
type Definitions<T> = HashMap<Box<str>, (Arc<File>, OnceLock<T>)>;

impl RubyFiles {
    /// `path` is the file's path in its module.
    pub fn add(&mut self, module: &str, path: &str, file: &Arc<File>) {
        let Some(library) = path.strip_prefix("lib/").and_then(|it| it.strip_suffix(".rb")) else {
            return;
        };
        let whole = format!("/{}", file.name().as_str().trim_end_matches(".rb"));
        for name in [library, &whole] {
            self.libraries.entry(name.into()).or_insert_with(|| file.clone());
        }
        if FUNCTION_FOLDERS.iter().any(|folder| library.starts_with(folder)) {
            add_first(&mut self.functions, &format!("{module}/{library}"), file);
        } else if let Some(name) =
            library.strip_prefix("puppet/type/").filter(|it| !it.contains('/'))
        {
            add_first(&mut self.types, name, file);
        } else if library.starts_with("facter/") && module != super::STDLIB {
            let names = fact_names(file.text().unwrap_or_default());
            self.facts.extend(names.map(|name| (name.into(), file.name())));
        }
    }

    pub fn file_of_fact(&self, name: &str) -> Option<FileName> {
        self.facts.get(name).copied()
    }

    pub fn function(
        &self,
        module: &str,
        name: &str,
        api: stdlib::Api,
    ) -> Result<Option<&Function>, Diagnostic> {
        let folder = FUNCTION_FOLDERS[usize::from(api == stdlib::Api::Legacy)];
        let found = self.functions.get(&*format!("{module}/{folder}{}", name.replace("::", "/")));
        found.map(|(file, slot)| loaded(slot, || Function::load(name, file, self))).transpose()
    }

    pub fn schema(&self, type_name: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        let Some((file, slot)) = self.types.get(type_name) else { return Ok(None) };
        Ok(Some(loaded(slot, || Ok(resource_type::describe(file, self).into()))?.clone()))
    }

    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(|name| &**name)
    }

    pub fn script(&self, file: &File) -> Result<Arc<Script>, Diagnostic> {
        self.scripts.of_file(file, Script::parse)
    }

    /// A file of Puppet's own counts as loaded: what code then uses of it is judged by itself.
    pub fn require(&self, library: &str) -> Result<Option<Required>, Diagnostic> {
        Ok(match self.libraries.get(library) {
            Some(file) => Some(Required::Script(self.script(file)?)),
            None if self.has_library(library) => Some(Required::Provided),
            None => None,
        })
    }

    pub fn has_library(&self, library: &str) -> bool {
        self.libraries.contains_key(library) || library.split('/').next() == Some("puppet")
    }
}

pub fn compile_erb(text: &str, file: FileName) -> Result<Template, Diagnostic> {
    // Puppet runs a template inside a method that has these variables.
    Template::parse(text, file.at(1, 1), &["result", "string", "template"])
}

/// The names in `Facter.add(:name)` and `Facter.add 'name'`.
fn fact_names(code: &str) -> impl Iterator<Item = &str> {
    code.split("Facter.add").skip(1).filter_map(|rest| {
        let name = rest.trim_start_matches(['(', ' ']).strip_prefix([':', '\'', '"'])?;
        name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()
    })
}

fn add_first<T>(all: &mut Definitions<T>, name: &str, file: &Arc<File>) {
    all.entry(name.into()).or_insert_with(|| (file.clone(), OnceLock::new()));
}

/// Nothing is kept from a compile that has passed a limit, as that may have cut the loading short.
fn loaded<T>(
    slot: &OnceLock<T>,
    load: impl FnOnce() -> Result<T, Diagnostic>,
) -> Result<&T, Diagnostic> {
    if let Some(known) = slot.get() {
        return Ok(known);
    }
    let loaded = load()?;
    meter::check()?;
    Ok(slot.get_or_init(|| loaded))
}
