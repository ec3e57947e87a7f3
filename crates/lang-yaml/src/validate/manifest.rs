//! Checks every branch of every manifest: the names that it uses, and the values that it spells out.

use std::sync::Arc;

use cm_catalog::attribute::Source;
use cm_catalog::types::Kind;
use cm_diagnostic::{Diagnostic, did_you_mean};

use crate::evaluate::{
    Argument, add_names, conform, conform_argument, no_such_parameter, script_timeout,
    set_attribute, several_commands, take_meta, to_input,
};
use crate::link::Names;
use crate::manifest::{
    Action, Binding, Entry, Loop, Manifest, ManifestKind, ScriptType, Term, TermKind, TypeName,
};
use crate::meter;
use crate::snapshot::Repo;
use crate::template::{Program, Use, UseKind};

const GLOBALS: [&str; 4] = ["facts", "trusted", "environment", "server_facts"];

pub fn check_all(repo: &Repo, findings: &mut Vec<Diagnostic>) {
    for manifest in repo.manifests.names().filter_map(|name| repo.manifests.get(name)) {
        let manifest = match manifest {
            Ok(manifest) => manifest,
            Err(errors) => {
                findings.extend(errors.iter().cloned());
                continue;
            }
        };
        let title = (manifest.kind == ManifestKind::Define).then_some("title");
        let variables = GLOBALS.into_iter().chain(repo.site.all_variables()).chain(title).collect();
        let mut checker = Checker { repo, module: &manifest.module, variables, findings };
        // A manifest may take as long to check as to compile.
        let limit = meter::measure(|| {
            checker.bindings(&manifest.bindings);
            checker.entries(&manifest.entries);
            manifest.script.iter().for_each(|script| checker.script_type(script));
            meter::check().err()
        });
        let first = manifest.entries.first().map(|entry| entry.position);
        findings.extend(limit.map(|error| error.at(first)));
    }
}

pub fn unknown_filters<'a>(
    repo: &'a Repo,
    program: &'a Program,
) -> impl Iterator<Item = Diagnostic> + 'a {
    program.needs.names.iter().filter_map(|Use { kind, name, line }| {
        let what = match kind {
            UseKind::Filter => "filter",
            UseKind::Test => "test",
            UseKind::Value | UseKind::Tested => return None,
        };
        let error = || Diagnostic::error(format!("there is no {what} `{name}`"));
        (!repo.engine.knows(*kind, name)).then(|| error().at(program.position(*line, name)))
    })
}

struct Checker<'a> {
    repo: &'a Repo,
    module: &'a str,
    /// Those in scope.
    variables: Vec<&'a str>,
    findings: &'a mut Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn bindings(&mut self, bindings: &'a [Binding]) {
        self.variables.extend(bindings.iter().map(|binding| &*binding.name));
        for (binding, term) in bindings.iter().filter_map(|it| Some((it, it.value.as_ref()?))) {
            self.term(term);
            self.findings.extend(term.literal().and_then(|it| conform(binding, it.clone()).err()));
        }
    }

    fn script_type(&mut self, script: &'a ScriptType) {
        self.findings.extend(self.repo.programs.of(script).err());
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
        self.bindings(entry.lets.as_deref().unwrap_or_default());
        let items = entry.repeat.iter().map(|repeat| &repeat.items);
        items.chain(&entry.condition).for_each(|program| self.program(program));
        let values = entry.settings.iter().map(|setting| &setting.value);
        values.chain(&entry.attributes).chain(&entry.export).for_each(|term| self.term(term));

        let literals = entry.settings.iter().filter_map(|setting| {
            let value = setting.value.literal().filter(|value| !value.is_null())?.clone();
            let (name, position) = (setting.name.clone(), setting.position);
            Some(Argument {
                name,
                hides_name: false,
                value,
                position,
                written_at: setting.value.position,
            })
        });
        let mut literals: Vec<Argument> = literals.collect();
        if let Err(error) = take_meta(&mut literals) {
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
                    self.arguments(&name, ManifestKind::Class, entry, &literals);
                }
            }
            Action::Declare { r#type: TypeName::Define(name), titles } => {
                self.titles(titles);
                self.arguments(name, ManifestKind::Define, entry, &literals);
            }
            Action::Declare { r#type: TypeName::BuiltIn(kind), titles } => {
                self.resource(*kind, titles, entry);
                literals.iter().for_each(|argument| self.attribute(*kind, argument));
            }
        }
    }

    /// Those that are spelled out.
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
        for title in self.titles(titles).iter().filter(|_| !kind.named_by().is_some_and(is_named)) {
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
                match self.repo.engine.library().find(file, self.module) {
                    Ok(template) => return self.variables_of(template, Some(argument)),
                    Err(error) => Some(argument.refuse(error)),
                }
            }
            Some(file) if names_file && file.starts_with("file://") => None,
            Some(file) if names_file && !Source::is_external(file) => {
                self.repo.files.find(file, self.module).err().map(|error| argument.refuse(error))
            }
            _ => set_attribute(&mut kind.no_attributes(), name, &to_input(value), argument).err(),
        };
        self.findings.extend(error.or_else(|| several_commands(kind, argument)));
    }

    fn arguments(&mut self, name: &str, kind: ManifestKind, entry: &Entry, literals: &[Argument]) {
        let manifest: &Manifest = match self.repo.manifest(name, kind) {
            Ok(manifest) => manifest,
            Err(errors) => {
                return self.findings.extend(errors.into_iter().map(|e| e.at(entry.position)));
            }
        };
        for setting in entry.settings.iter().filter(|setting| !setting.is_meta()) {
            let literal = literals.iter().find(|argument| argument.name == setting.name);
            self.findings.extend(
                match manifest.parameters().find(|(it, _)| it.name == setting.name) {
                    Some((binding, _)) => {
                        literal.and_then(|it| conform_argument(binding, it).err())
                    }
                    None => Some(
                        no_such_parameter(manifest, &setting.name).at(setting.position).masked(),
                    ),
                },
            );
        }
        let missing = manifest.parameters().filter(|(binding, parameter)| {
            let has_own = binding.value.is_some()
                || parameter.key.is_some()
                || parameter.r#type.is_optional();
            !has_own
                && entry.attributes.is_none()
                && entry.settings.iter().all(|it| it.name != binding.name)
        });
        self.findings.extend(missing.map(|(binding, parameter)| {
            Diagnostic::error(format!("`{}` needs a value", parameter.full_name))
                .at(entry.position)
                .note(format!("declared at {}", binding.position))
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
        self.findings.extend(unknown_filters(self.repo, program));
        self.variables_of(program, None);
    }

    /// A template file may serve several entries, so a variable that it tests for may be missing.
    fn variables_of(&mut self, program: &Program, used_by: Option<&Argument>) {
        let is_tested = |name| {
            program.needs.names.iter().any(|it| it.kind == UseKind::Tested && it.name == name)
        };
        for Use { kind, name, line } in &program.needs.names {
            if matches!(kind, UseKind::Filter | UseKind::Test)
                || self.variables.contains(&&**name)
                || self.repo.engine.knows(*kind, name)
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
