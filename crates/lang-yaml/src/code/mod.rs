//! The manifests, templates and script types of one repo.
//!
//! Invariant: code never changes. What it works out on first use depends on its files alone.

mod manifests;
mod programs;

use std::collections::BTreeMap;
use std::sync::Arc;

use cm_compiler_core::files::ServedFile;
use cm_compiler_core::signature::{DefinitionKind, Signature, module_of};
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lookup::File;
use cm_value::memo::Allowance;
use manifests::Manifests;
use programs::Programs;

use crate::manifest::Manifest;
use crate::template::{Engine, Library};

/// The files of a repo that belong to this language, while they are being gathered.
#[derive(Default)]
pub struct Sources {
    pub(crate) manifests: Manifests,
    pub(crate) programs: Programs,
    pub(crate) library: Library,
}

pub struct Code {
    pub manifests: Manifests,
    pub programs: Programs,
    pub engine: Engine,
    pub broken_modules: BTreeMap<String, Diagnostic>,
    /// The memory that is left for kept results.
    pub allowance: Allowance,
}

impl Sources {
    /// `path` is the file's path in the module's `manifests/`.
    pub fn add_manifest(&mut self, module: &str, path: &str, file: Arc<File>) {
        self.manifests.add(module, path, file);
    }

    /// Adds the definition or the program of a script type. `path` is its path in `types/`.
    pub fn add_type_file(&mut self, module: &str, path: &str, file: Arc<File>, served: ServedFile) {
        match path.strip_suffix(".yaml") {
            Some(stem) => self.manifests.add_script_type(module, stem, file),
            None => self.programs.add(served),
        }
    }

    /// Replaces any template of that name, and says whether there was one.
    pub fn add_template(&mut self, module: &str, path: &str, file: Arc<File>) -> bool {
        self.library.add(format!("{module}:{path}"), file)
    }

    /// The signatures of all the manifests that are valid.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.manifests.signatures()
    }
}

impl Code {
    /// Errors in the manifest have their own positions; an error about the name has none.
    pub fn manifest(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Result<&Arc<Manifest>, Vec<Diagnostic>> {
        if !self.broken_modules.is_empty()
            && let Some(error) = self.broken_modules.get(module_of(name))
        {
            return Err(vec![error.clone()]);
        }
        let error = match (self.manifests.get(name), kind) {
            (Some(Err(errors)), _) => return Err(errors.clone()),
            (Some(Ok(manifest)), _) if manifest.signature.kind == kind => return Ok(manifest),
            (Some(Ok(manifest)), DefinitionKind::Class) => {
                let what = if manifest.script.is_some() { "script type" } else { "define" };
                Diagnostic::error(format!("`{name}` is a {what}, not a class"))
                    .hint(format!("declare an instance with `- {name}: TITLE`"))
            }
            (Some(Ok(_)), DefinitionKind::Define) => {
                Diagnostic::error(format!("`{name}` is a class, not a define"))
                    .hint(format!("write `- include: {name}`, or give it `kind: define`"))
            }
            (None, _) => self.no_such_manifest(name, kind),
        };
        Err(vec![error])
    }

    fn no_such_manifest(&self, name: &str, kind: DefinitionKind) -> Diagnostic {
        let what = if kind == DefinitionKind::Class { "class" } else { "define" };
        let (module, path) = name.split_once("::").unwrap_or((name, "init"));
        let misnamed = self.manifests.misnamed.iter().find(|(meant, _)| meant == name);
        let misnamed =
            misnamed.map(|(_, file)| format!("{file} is not read: it must be a .yaml file"));
        let path = path.replace("::", "/");
        let mut note = format!("it would be modules/{module}/manifests/{path}.yaml");
        if kind == DefinitionKind::Define {
            note += &format!(", or as a script type modules/{module}/types/{path}.yaml");
        }
        Diagnostic::error(format!("there is no {what} `{name}`"))
            .note(note)
            .maybe_hint(misnamed.or_else(|| did_you_mean(name, self.manifests.names())))
    }
}
