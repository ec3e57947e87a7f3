//! Checks the names that one expression spells out, and its regular expression.

use cm_compiler_core::signature::{self, module_of};
use cm_diagnostic::{Diagnostic, Position, did_you_mean};
use cm_puppet_catalog::{Name, Schema, is_metaparameter};
use cm_puppet_value::{Type, flatten, is_member_name};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::Value;

use super::Checker;
use crate::code::Folder;
use crate::evaluate::is_built_in_function;
use crate::program::{Call, DefinitionKind, Expression, Kind, Setting};

impl Checker<'_, '_> {
    pub(super) fn names_in(&mut self, Expression { kind, position, .. }: &Expression) {
        match kind {
            Kind::Regex(source) => {
                if let Err(error) = Regexp::new(source, Options::default()) {
                    self.report(error.into(), *position);
                }
            }
            Kind::TypeName(name) => self.r#type(name, *position),
            Kind::Call(call) => self.call(call, *position),
            Kind::Resource { r#type, bodies, .. } => {
                let Some(type_name) = r#type.literal_text().map(plain) else { return };
                for body in bodies {
                    if type_name != "class" {
                        self.resource(&type_name, &body.settings, r#type.position);
                        continue;
                    }
                    for class in literal_texts(&body.title) {
                        self.class(&plain(&class), &body.settings, body.title.position);
                    }
                }
            }
            Kind::Collect(collector) if &*collector.type_name == "class" => {
                self.report(Diagnostic::error("classes cannot be collected"), *position);
            }
            Kind::Collect(collector) => {
                self.resource(&collector.type_name, &collector.settings, *position)
            }
            _ => {}
        }
    }

    pub(super) fn class(&mut self, name: &str, settings: &[Setting], position: Position) {
        if !self.is_defined(DefinitionKind::Class, name, settings) {
            let hint = did_you_mean(name, self.code.manifests.names(DefinitionKind::Class));
            self.report_unknown("class", name, hint, position);
        }
    }

    fn resource(&mut self, type_name: &str, settings: &[Setting], position: Position) {
        if !self.is_resource_type(type_name, settings) {
            let core = Schema::core_names().map(|name| -> &str { name });
            let defines = self.code.manifests.names(DefinitionKind::Define);
            let hint =
                did_you_mean(type_name, core.chain(self.code.ruby.type_names()).chain(defines));
            self.report_unknown("resource type", type_name, hint, position);
        }
    }

    fn r#type(&mut self, written: &str, position: Position) {
        let (written, name) = (written.trim_start_matches("::"), &plain(written));
        let exists = Type::built_in(written).is_some()
            || self.is_defined(DefinitionKind::TypeAlias, name, &[])
            || matches!(&**name, "class" | "node")
            || self.is_resource_type(name, &[]);
        if !exists {
            let hint = did_you_mean(name, self.code.manifests.names(DefinitionKind::TypeAlias));
            self.report_unknown("type", written, hint, position);
        }
    }

    fn call(&mut self, call: &Call, position: Position) {
        let name = &*call.name;
        if self.code.is_main_function(name) {
            return;
        }
        let texts = || call.arguments.iter().flat_map(literal_texts);
        match name {
            "include" | "contain" | "require" => {
                for argument in &call.arguments {
                    literal_texts(argument)
                        .iter()
                        .for_each(|it| self.class(&plain(it), &[], argument.position));
                }
            }
            "create_resources" => {
                let type_name = call.arguments.first().and_then(Expression::literal_text);
                let type_name = type_name
                    .map(|it| plain(it.trim_start_matches('@')))
                    .filter(|it| it != "class");
                // With an empty hash, the type is never looked for.
                let outer = std::mem::replace(&mut self.is_in_branch, true);
                type_name.iter().for_each(|it| self.resource(it, &[], position));
                self.is_in_branch = outer;
            }
            "lookup" | "hiera" | "hiera_array" | "hiera_hash" | "hiera_include" => {
                let keys = call.arguments.iter().take(1).flat_map(literal_texts);
                self.checked
                    .keys
                    .extend(keys.filter_map(|key| key.split('.').next().map(str::to_owned)));
            }
            "template" => texts().for_each(|file| self.template_named(&file, position)),
            "epp" => {
                let file = call.arguments.first().and_then(Expression::literal_text);
                let suffix = if file.is_some_and(|it| it.ends_with(".epp")) { "" } else { ".epp" };
                file.into_iter()
                    .for_each(|it| self.template_named(&format!("{it}{suffix}"), position));
            }
            _ if call.core.is_some() || is_built_in_function(name) => {}
            _ if call.arguments.len() == 1 && is_member_name(name) => {}
            _ if self.is_defined(DefinitionKind::Function, name, &[])
                || self.has_ruby_function(name) => {}
            _ => {
                let hint = did_you_mean(name, self.code.manifests.names(DefinitionKind::Function));
                self.report_unknown("function", name, hint, position);
            }
        }
    }

    fn template_named(&mut self, name: &str, position: Position) {
        match self.code.path_of(name, Folder::Templates) {
            Ok(Some(path)) if !matches!(self.code.tree.file(&path), Ok(None)) => {}
            Ok(path) => self.report_unknown(
                "template",
                name,
                path.map(|it| format!("it would be {it}")),
                position,
            ),
            Err(error) => self.report(error, position),
        }
    }

    /// Also checks the names of the `settings`, if the type exists.
    fn is_resource_type(&mut self, name: &str, settings: &[Setting]) -> bool {
        let native = Schema::core(name)
            .cloned()
            .map_or_else(|| self.code.ruby.schema(name), |it| Ok(Some(it)));
        // A site may have a define in place of a type that Puppet has only from a module.
        let has_define = matches!(self.code.definition(DefinitionKind::Define, name), Ok(Some(_)));
        match native {
            Ok(Some(_)) if has_define => {}
            Ok(Some(schema)) => {
                let known: Vec<&str> = schema.attributes.iter().flatten().map(|it| &**it).collect();
                self.settings(name, "attribute", settings, &known, |it| schema.has_attribute(it));
            }
            Ok(None) => return self.is_defined(DefinitionKind::Define, name, settings),
            Err(_) => {}
        }
        true
    }

    /// Also checks the names of the `settings`, if there is such a definition. One in a file that does
    /// not parse counts as existing, as that file has its own finding.
    fn is_defined(&mut self, kind: DefinitionKind, name: &str, settings: &[Setting]) -> bool {
        let yaml_kind = match kind {
            DefinitionKind::Class => Some(signature::DefinitionKind::Class),
            DefinitionKind::Define => Some(signature::DefinitionKind::Define),
            _ => None,
        };
        let parameters: Vec<&str> = match yaml_kind.filter(|_| (self.surroundings.is_yaml)(name)) {
            Some(kind) => match (self.surroundings.yaml_signature)(name, kind) {
                Some(signature) => signature.parameters.iter().map(|it| &*it.name).collect(),
                None => return true,
            },
            None => {
                let found = self.code.definition(kind, name);
                if !matches!(found, Ok(None)) {
                    self.named_modules.insert(module_of(name).to_owned());
                }
                match found {
                    Ok(Some(it)) => it.callable.parameters.iter().map(|it| &*it.name).collect(),
                    other => return other.is_err(),
                }
            }
        };
        let takes =
            |it: &Name| parameters.contains(&&**it) || &**it == "name" || is_metaparameter(it);
        self.settings(name, "parameter", settings, &parameters, takes);
        true
    }

    fn settings(
        &mut self,
        owner: &str,
        noun: &str,
        settings: &[Setting],
        known: &[&str],
        takes: impl Fn(&Name) -> bool,
    ) {
        for setting in settings {
            if let Some(name) = setting.name.as_ref().filter(|name| !takes(name)) {
                // The line is masked, as the argument may have been meant for a secret parameter.
                let error = Diagnostic::error(format!("`{owner}` has no {noun} `{name}`")).masked();
                self.report(error.maybe_hint(did_you_mean(name, known)), setting.position);
            }
        }
    }
}

fn plain(name: &str) -> String {
    name.trim_start_matches("::").to_lowercase()
}

/// The strings of a literal, which may be a list.
fn literal_texts(expression: &Expression) -> Vec<String> {
    let Kind::Literal(value) = &expression.kind else { return Vec::new() };
    flatten(std::slice::from_ref(value))
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}
