//! Checks every branch of every manifest: the names that it uses, and the values that it spells out.

use std::sync::Arc;

use cm_catalog::attribute::Source;
use cm_catalog::types::Kind;
use cm_compiler_core::declaration::{
    Argument, TypeName, add_names, set_attribute, several_commands, take_meta, to_input,
};
use cm_compiler_core::files::Files;
use cm_compiler_core::provenance::Recorder;
use cm_compiler_core::signature::{DefinitionKind, Parameter};
use cm_compiler_core::{Names, meter};
use cm_diagnostic::{Diagnostic, did_you_mean};

use super::{FindSignature, Surroundings, unknown_filters};
use crate::code::Code;
use crate::evaluate::script_timeout;
use crate::manifest::{Action, Binding, Entry, Loop, ScriptType, Term, TermKind};
use crate::template::{Program, Use, UseKind};

const GLOBALS: [&str; 4] = ["facts", "trusted", "environment", "server_facts"];

pub fn check_all(code: &Code, surroundings: &Surroundings, findings: &mut Vec<Diagnostic>) {
    let Surroundings { files, other_signature, site_variables, time } = *surroundings;
    for manifest in code.manifests.names().filter_map(|name| code.manifests.get(name)) {
        let manifest = match manifest {
            Ok(manifest) => manifest,
            Err(errors) => {
                findings.extend(errors.iter().cloned());
                continue;
            }
        };
        let signature = &manifest.signature;
        let mut variables = [&GLOBALS, site_variables].concat();
        if signature.kind == DefinitionKind::Define {
            variables.push("title");
        }
        let mut checker = Checker {
            code,
            files,
            other_signature,
            module: &signature.module,
            variables,
            findings,
        };
        // A manifest may take as long to check as to compile.
        let limit = meter::measure(time, || {
            checker.bindings(&manifest.bindings, &signature.parameters);
            checker.entries(&manifest.entries);
            manifest.script.iter().for_each(|script| checker.script_type(script));
            meter::check().err()
        });
        let first = manifest.entries.first().map(|entry| entry.position);
        findings.extend(limit.map(|error| error.at(first)));
    }
}

struct Checker<'a> {
    code: &'a Code,
    files: &'a Files,
    other_signature: FindSignature<'a>,
    module: &'a str,
    /// The variables that are in scope.
    variables: Vec<&'a str>,
    findings: &'a mut Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    /// The first of the `bindings` are the `parameters`.
    fn bindings(&mut self, bindings: &'a [Binding], parameters: &[Parameter]) {
        self.variables.extend(bindings.iter().map(|binding| &*binding.name));
        for (index, binding) in bindings.iter().enumerate() {
            let Some(term) = &binding.value else { continue };
            self.term(term);
            if let Some((parameter, default)) = parameters.get(index).zip(term.literal()) {
                self.findings.extend(parameter.conform(default.clone()).err());
            }
        }
    }

    fn script_type(&mut self, script: &'a ScriptType) {
        self.findings.extend(self.code.programs.of(script, &Recorder::default()).err());
        if let Some(term) = &script.timeout {
            self.term(term);
            let error = term.literal().and_then(|value| script_timeout(value).err());
            self.findings.extend(error.map(|error| error.at(term.position)));
        }
    }

    fn entries(&mut self, entries: &'a [Arc<Entry>]) {
        for entry in entries.iter().take_while(|_| !meter::has_run_out()) {
            let outer = self.variables.len();
            self.entry(entry);
            self.variables.truncate(outer);
        }
    }

    fn entry(&mut self, entry: &'a Entry) {
        self.variables.extend(entry.repeat.iter().flat_map(|repeat| &repeat.names).map(|it| &**it));
        self.bindings(entry.lets.as_deref().unwrap_or_default(), &[]);
        let items = entry.repeat.iter().map(|repeat| &repeat.items);
        items.chain(&entry.condition).for_each(|program| self.program(program));
        let values = entry.settings.iter().map(|setting| &setting.value);
        values.chain(&entry.attributes).chain(&entry.export).for_each(|term| self.term(term));

        let literals = entry.settings.iter().filter_map(|setting| {
            let value = setting.value.literal().filter(|value| !value.is_null())?;
            Some(setting.argument(value.clone()))
        });
        let mut literals: Vec<Argument> = literals.collect();
        if let Err(error) = take_meta(&mut literals, &Recorder::default()) {
            return self.findings.push(error);
        }
        match &entry.action {
            Action::Assert { test, message, .. } => {
                self.program(test);
                message.iter().for_each(|term| self.term(term));
            }
            Action::Group { entries, otherwise } => {
                self.entries(entries);
                self.entries(otherwise);
            }
            Action::Classes { names, contain, .. } => {
                contain.iter().for_each(|term| self.term(term));
                for name in self.titles(names) {
                    self.arguments(&name, DefinitionKind::Class, entry, &literals);
                }
            }
            Action::Declare { r#type: TypeName::Define(name), titles } => {
                self.titles(titles);
                self.arguments(name, DefinitionKind::Define, entry, &literals);
            }
            Action::Declare { r#type: TypeName::BuiltIn(kind), titles } => {
                self.resource(*kind, titles, entry);
                literals.iter().for_each(|argument| self.attribute(*kind, argument));
            }
        }
    }

    /// Checks the titles, and gives those that are spelled out.
    fn titles(&mut self, term: &'a Term) -> Names {
        self.term(term);
        let mut titles = Names::new();
        let error = term.literal().and_then(|value| add_names(value, "title", &mut titles).err());
        self.findings.extend(error.map(|error| error.at(term.position)));
        titles
    }

    fn resource(&mut self, kind: Kind, titles: &'a Term, entry: &Entry) {
        let is_named =
            |name| entry.attributes.is_some() || entry.settings.iter().any(|it| &*it.name == name);
        let titles = self.titles(titles);
        if kind.named_by().is_some_and(is_named) {
            return;
        }
        for title in &titles {
            self.findings.extend(kind.title(title).err().map(|problem| {
                let message = format!("{kind}[{}] is not valid: {problem}", title.escape_debug());
                Diagnostic::error(message).at(entry.position)
            }));
        }
    }

    fn attribute(&mut self, kind: Kind, argument: &Argument) {
        let Argument { name, value, .. } = argument;
        let names_file = kind.spec(name).is_some_and(|spec| spec.names_module_file);
        let error = match value.as_str() {
            Some(file) if &**name == "template" => {
                match self.code.engine.library().find(file, self.module) {
                    Ok(template) => return self.variables_of(template, Some(argument)),
                    Err(error) => Some(argument.refuse(error)),
                }
            }
            Some(file) if names_file && file.starts_with("file://") => None,
            Some(file) if names_file && !Source::is_external(file) => self
                .files
                .find(file, self.module, &Recorder::default())
                .err()
                .map(|error| argument.refuse(error)),
            _ => set_attribute(&mut kind.no_attributes(), name, &to_input(value), argument).err(),
        };
        self.findings.extend(error.or_else(|| several_commands(kind, argument)));
    }

    fn arguments(
        &mut self,
        name: &str,
        kind: DefinitionKind,
        entry: &Entry,
        literals: &[Argument],
    ) {
        let name = name.trim_start_matches("::");
        let other =
            if self.code.manifests.has(name) { None } else { (self.other_signature)(name, kind) };
        let found = match &other {
            Some(other) => other.as_ref().map_err(|error| vec![error.clone()]),
            None => self.code.manifest(name, kind).map(|manifest| &manifest.signature),
        };
        let signature = match found {
            Ok(signature) => signature,
            Err(errors) => {
                return self.findings.extend(errors.into_iter().map(|e| e.at(entry.position)));
            }
        };
        for setting in entry.settings.iter().filter(|setting| !setting.is_meta()) {
            let literal = literals.iter().find(|argument| argument.name == setting.name);
            self.findings.extend(match signature.parameter(&setting.name) {
                Some(parameter) => literal.and_then(|it| parameter.conform_argument(it).err()),
                None => {
                    Some(signature.no_such_parameter(&setting.name).at(setting.position).masked())
                }
            });
        }
        let missing = signature.parameters.iter().filter(|parameter| {
            let has_own = parameter.default.is_some()
                || parameter.key.is_some()
                || parameter.r#type.is_optional();
            !has_own
                && entry.attributes.is_none()
                && entry.settings.iter().all(|it| it.name != parameter.name)
        });
        self.findings.extend(missing.map(|parameter| {
            Diagnostic::error(format!("`{}` needs a value", parameter.full_name))
                .at(entry.position)
                .note(format!("declared at {}", parameter.position))
        }));
    }

    fn term(&mut self, term: &'a Term) {
        match &term.kind {
            TermKind::Literal(_) => {}
            TermKind::Program(program) => self.program(program),
            TermKind::List(items) => items.iter().for_each(|item| self.term(item)),
            TermKind::Hash(pairs) => {
                pairs.iter().flat_map(|(k, v)| [k, v]).for_each(|it| self.term(it))
            }
            TermKind::Comprehension(comprehension) => {
                let Loop { names, items, .. } = &comprehension.repeat;
                self.program(items);
                let outer = self.variables.len();
                self.variables.extend(names.iter().map(|name| &**name));
                comprehension.condition.iter().for_each(|program| self.program(program));
                self.term(&comprehension.item);
                self.variables.truncate(outer);
            }
        }
    }

    fn program(&mut self, program: &Program) {
        self.findings.extend(unknown_filters(self.code, program));
        self.variables_of(program, None);
    }

    /// A template file may serve several entries, so a variable that it tests for may be missing.
    fn variables_of(&mut self, program: &Program, used_by: Option<&Argument>) {
        let is_tested =
            |name| program.uses.iter().any(|it| it.kind == UseKind::Tested && it.name == name);
        for Use { kind, name, line } in &program.uses {
            if matches!(kind, UseKind::Filter | UseKind::Test)
                || self.variables.contains(&&**name)
                || self.code.engine.knows(*kind, name)
            {
                continue;
            }
            let finding = match (is_tested(name.clone()), used_by) {
                (true, Some(_)) => continue,
                (true, None) => Diagnostic::warning(format!("`{name}` is never defined here")),
                (false, _) => Diagnostic::error(format!("`{name}` is not defined")),
            };
            let finding = finding
                .at(program.position(*line, name))
                .maybe_hint(did_you_mean(name, &self.variables));
            self.findings.push(
                used_by.iter().fold(finding, |it, by| it.note(format!("used at {}", by.position))),
            );
        }
    }
}
