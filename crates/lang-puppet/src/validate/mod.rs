//! Finds what can be known to be wrong with Puppet code without a node.
//!
//! Puppet reads a file only when a node needs it, so a sound site may hold code that would fail. A
//! finding is therefore an error only in the site's own code, and only where no branch avoids it.

mod names;
mod ruby;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cm_compiler_core::meter;
use cm_compiler_core::signature::{DefinitionKind, Signature, module_of};
use cm_diagnostic::{Diagnostic, Position};
use cm_lookup::{File, Tree};
use cm_puppet_syntax::{parse_manifest, parse_template};

use crate::Puppet;
use crate::code::Code;
use crate::program::{Builder, Callable, Definition, Expression, Kind};

/// The name of the module that the main manifest counts as.
const MAIN: &str = "";
/// The most warnings that one of the site's own modules gets.
const WARNINGS: usize = 10;

/// What the checks need to know of the rest of the repo.
pub struct Surroundings<'a> {
    /// Whether a YAML module has a class or a define of this name, which then hides Puppet's.
    pub is_yaml: &'a dyn Fn(&str) -> bool,
    pub yaml_signature: &'a dyn Fn(&str, DefinitionKind) -> Option<&'a Signature>,
    /// The module whose author is asking. It gets all its findings, and a file of it that does not
    /// parse is an error.
    pub own_module: Option<&'a str>,
    /// The processor time that checking one module may take.
    pub time: Duration,
}

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Diagnostic>,
    /// The keys that code looks up by their whole names.
    pub keys: BTreeSet<String>,
}

/// Whether a module is one that the site has installed, and does not edit: it has a metadata.json,
/// and does not lie in a directory such as site/ or site-modules/.
pub fn is_third_party(tree: &Tree, module: &str) -> bool {
    let dir = tree.module_dir(module);
    !dir.starts_with("site")
        && tree.file(&format!("{dir}/metadata.json")).is_ok_and(|it| it.is_some())
}

/// Editors leave hidden files beside those that they have open.
fn is_hidden(file: &File) -> bool {
    file.name().as_str().contains("/.")
}

impl Puppet {
    /// Checks the main manifest and these modules, and then every module that their code names.
    pub fn validate(&self, mut modules: BTreeSet<String>, surroundings: &Surroundings) -> Checked {
        let (mut checked, mut done) = (Checked::default(), BTreeSet::new());
        modules.insert(MAIN.to_owned());
        while let Some(module) = modules.pop_first() {
            let start = checked.findings.len();
            let mut checker = Checker {
                code: &self.0,
                surroundings,
                module: &module,
                is_third_party: module != MAIN && is_third_party(&self.0.tree, &module),
                is_in_branch: false,
                named_modules: BTreeSet::new(),
                checked: &mut checked,
            };
            if let Err(limit) = meter::measure(surroundings.time, || checker.check_module()) {
                let note = format!("so the Puppet code of `{module}` is not wholly checked");
                checker.checked.findings.push(limit.into_warning().note(note));
            }
            checker.shorten_warnings(start);
            let named = checker.named_modules;
            done.insert(module);
            modules.extend(named.into_iter().filter(|it| !done.contains(it)));
        }
        checked
    }
}

struct Checker<'a, 's> {
    code: &'a Code,
    surroundings: &'a Surroundings<'s>,
    module: &'a str,
    is_third_party: bool,
    /// The present expression may be passed over when its class is evaluated.
    is_in_branch: bool,
    named_modules: BTreeSet<String>,
    checked: &'a mut Checked,
}

impl Checker<'_, '_> {
    fn check_module(&mut self) -> Result<(), Diagnostic> {
        let code = self.code;
        if self.module == MAIN {
            self.check_main();
            return meter::check();
        }
        let mut definitions: Vec<&Arc<Definition>> = Vec::new();
        let mut errors = Vec::new();
        for file in code.manifests.of_module(self.module) {
            match file {
                Ok(defined) => definitions.extend(defined.iter()),
                Err(error) => errors.push(error),
            }
        }
        errors.sort_by(|a, b| a.location.cmp(&b.location));
        errors.into_iter().for_each(|error| self.report_unreadable(error));
        definitions.retain(|definition| !(self.surroundings.is_yaml)(&definition.name));
        definitions.sort_by_key(|definition| definition.callable.position);
        definitions.into_iter().for_each(|definition| self.definition(definition));
        let dir = code.tree.module_dir(self.module);
        for file in code.tree.files_ending(&format!("{dir}/templates"), ".epp").unwrap_or_default()
        {
            self.template(&file);
        }
        self.check_ruby();
        meter::check()
    }

    fn check_main(&mut self) {
        let main = match self.code.main() {
            Ok(main) => main,
            Err(first) => {
                let parse = |file: &Arc<File>| parse_manifest(file.text()?, file.name());
                let others = self.code.main_files().iter().filter_map(|file| parse(file).err());
                return self.checked.findings.extend(others.chain([first]));
            }
        };
        main.body.iter().for_each(|statement| self.expression(statement, true));
        main.definitions.iter().chain(main.nodes()).for_each(|it| self.definition(it));
    }

    fn template(&mut self, file: &File) {
        if is_hidden(file) {
            return;
        }
        match file.text().and_then(|text| parse_template(text, file.name())) {
            Ok(template) => self.callable(&Builder::new(file.name()).template(template).callable),
            Err(error) => self.report_unreadable(error),
        }
    }

    fn definition(&mut self, definition: &Definition) {
        self.is_in_branch = false;
        if let Some(parent) = &definition.parent {
            self.class(parent, &[], definition.callable.position);
        }
        self.callable(&definition.callable);
    }

    fn callable(&mut self, callable: &Callable) {
        let mut may_have_left = false;
        self.is_in_branch = false;
        callable.each_part(&mut |part, is_always_evaluated| {
            self.expression(part, is_always_evaluated && !may_have_left);
            may_have_left = may_have_left
                || part.has(&mut |kind| matches!(kind, Kind::Call(it) if matches!(&*it.name, "return" | "next")));
        });
    }

    fn expression(&mut self, expression: &Expression, is_always_evaluated: bool) {
        if meter::has_run_out() {
            return;
        }
        let outer = self.is_in_branch;
        self.is_in_branch |= !is_always_evaluated;
        self.names_in(expression.unwrapped());
        expression
            .each_part(&mut |part, is_always_evaluated| self.expression(part, is_always_evaluated));
        self.is_in_branch = outer;
    }

    fn report(&mut self, error: Diagnostic, position: Position) {
        let may_be_avoided = self.is_in_branch || self.is_third_party;
        self.checked
            .findings
            .push(if may_be_avoided { error.into_warning() } else { error }.at(position));
    }

    fn report_unknown(&mut self, what: &str, name: &str, hint: Option<String>, position: Position) {
        let module = module_of(name).split('/').next().unwrap_or_default().to_lowercase();
        let names_module = what == "class" || name.len() > module.len();
        let is_lacking =
            names_module && self.code.tree.modules().is_ok_and(|all| !all.contains_key(&module));
        let lacking =
            if is_lacking { Some(format!("the repo has no module `{module}`")) } else { None };
        let hint = if self.is_third_party { lacking.or(hint) } else { hint.or(lacking) };
        self.report(
            Diagnostic::error(format!("there is no {what} `{name}`")).maybe_hint(hint),
            position,
        );
    }

    /// Keeps a module's first warnings, and counts the others. A site uses a small part of most
    /// modules that it installs, so one of those gets a single warning.
    fn shorten_warnings(&mut self, start: usize) {
        if self.surroundings.own_module == Some(self.module)
            || !self.code.tree.modules().is_ok_and(|all| all.contains_key(self.module))
        {
            return;
        }
        let most = if self.is_third_party { 1 } else { WARNINGS };
        let findings = &mut self.checked.findings;
        let mut warnings: Vec<_> = findings.extract_if(start.., |it| !it.is_error()).collect();
        let more = warnings.len().saturating_sub(most);
        warnings.truncate(most);
        if let Some(last) = warnings.pop_if(|_| more > 0) {
            warnings.push(last.note(format!(
                "`cm module test {}` shows {more} more for this module",
                self.module
            )));
        }
        findings.append(&mut warnings);
    }

    fn report_unreadable(&mut self, error: Diagnostic) {
        let may_be_unused =
            self.is_third_party && self.surroundings.own_module != Some(self.module);
        self.checked.findings.push(if may_be_unused { error.into_warning() } else { error });
    }
}
