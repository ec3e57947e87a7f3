//! Finds all that can be known to be wrong with the manifests and templates without a node.

mod manifest;

use std::sync::Arc;
use std::time::Duration;

use cm_compiler_core::files::Files;
use cm_compiler_core::signature::{DefinitionKind, Signature};
use cm_diagnostic::Diagnostic;

use crate::Yaml;
use crate::code::Code;
use crate::template::{Program, Use, UseKind};

/// Finds a class or a define of another language. An error about the name has no position.
pub type FindSignature<'a> =
    &'a dyn Fn(&str, DefinitionKind) -> Option<Result<Arc<Signature>, Diagnostic>>;

/// What the checks need to know of the rest of the repo.
pub struct Surroundings<'a> {
    pub files: &'a Files,
    pub other_signature: FindSignature<'a>,
    /// The variables that site.yaml sets for any node.
    pub site_variables: &'a [&'a str],
    /// The processor time that checking one manifest may take.
    pub time: Duration,
}

impl Yaml {
    /// Adds errors and warnings to `findings`.
    pub fn validate(&self, surroundings: &Surroundings, findings: &mut Vec<Diagnostic>) {
        let code = &*self.0;
        for (_, file) in &code.manifests.misnamed {
            let message = format!("{file} is not read: a manifest must be a .yaml file");
            findings.push(Diagnostic::warning(message).at(file.at(1, 1)));
        }
        check_templates(code, findings);
        manifest::check_all(code, surroundings, findings);
    }
}

fn check_templates(code: &Code, findings: &mut Vec<Diagnostic>) {
    let library = code.engine.library();
    // Editors leave hidden files beside those that they have open.
    let names = library.names().filter(|name| !name.contains(":.") && !name.contains("/."));
    // A repo that is half way from Puppet still has its old templates, and they must not hold up its deploys.
    let names = names.filter(|name| !name.ends_with(".erb") && !name.ends_with(".epp"));
    for program in names.filter_map(|name| library.get(name)) {
        match program {
            Ok(program) => findings.extend(unknown_filters(code, program)),
            Err(error) => findings.push(error),
        }
    }
}

fn unknown_filters(code: &Code, program: &Program) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for Use { kind, name, line } in &program.uses {
        let what = match kind {
            UseKind::Filter => "filter",
            UseKind::Test => "test",
            UseKind::Value | UseKind::Tested => continue,
        };
        if !code.engine.knows(*kind, name) {
            let error = Diagnostic::error(format!("there is no {what} `{name}`"));
            errors.push(error.at(program.position(*line, name)));
        }
    }
    errors
}
