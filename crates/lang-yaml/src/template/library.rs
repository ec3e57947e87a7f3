//! The template files of a snapshot, by the name `module:file`.

use std::sync::{Arc, OnceLock};

use cm_compiler_core::files::qualify;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lookup::File;
use foldhash::HashMap;

use super::{Origin, Program};

#[derive(Default)]
pub struct Library(HashMap<String, TemplateFile>);

struct TemplateFile {
    file: Arc<File>,
    program: OnceLock<Result<Arc<Program>, Diagnostic>>,
}

impl Library {
    /// Replaces any template of that name, and says whether there was one.
    pub fn add(&mut self, name: String, file: Arc<File>) -> bool {
        self.0.insert(name, TemplateFile { file, program: OnceLock::new() }).is_some()
    }

    pub fn unparsed(&self) -> Self {
        let mut fresh = Self::default();
        for (name, template) in &self.0 {
            fresh.add(name.clone(), template.file.clone());
        }
        fresh
    }

    /// The names of all templates, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    /// Compiles the template when it is first asked for.
    pub fn get(&self, name: &str) -> Option<Result<&Arc<Program>, Diagnostic>> {
        let TemplateFile { file, program } = self.0.get(name)?;
        let program = program.get_or_init(|| {
            // How an editor saved a template must not reach the nodes.
            let text = file.text()?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            Program::template(name.to_owned(), text.into(), Origin::File(file.name())).map(Arc::new)
        });
        Some(program.as_ref().map_err(Diagnostic::clone))
    }

    /// The template that `name` means in `module`.
    pub fn find(&self, name: &str, module: &str) -> Result<&Arc<Program>, Diagnostic> {
        let full = qualify(name, module);
        self.get(&full).unwrap_or_else(|| {
            let (module, file) = full.split_once(':').unwrap_or_default();
            let error = Diagnostic::error(format!("there is no template `{name}`"));
            if module.is_empty() {
                return Err(error.hint("outside a module, write `module:file`"));
            }
            let siblings = self.names().filter_map(|n| n.strip_prefix(module)?.strip_prefix(':'));
            Err(error
                .note(format!("it would be modules/{module}/templates/{file}"))
                .maybe_hint(did_you_mean(file, siblings)))
        })
    }
}
