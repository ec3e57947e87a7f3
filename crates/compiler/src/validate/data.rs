//! Checks Hiera's data, by itself and against the classes that it is for.

use std::collections::BTreeSet;

use cm_compiler_core::declaration::TypeName;
use cm_compiler_core::signature::DefinitionKind;
use cm_diagnostic::{Diagnostic, did_you_mean};
use cm_lang_puppet::is_third_party;
use cm_lookup::{DataCheck, DataKey, Declared};
use cm_value::Value;

use super::Languages;
use crate::classify::{OF_TITLES, OF_TYPES, misshapen};
use crate::secret_keys::keys_read;
use crate::snapshot::Repo;

pub fn hiera_check(languages: &Languages) -> DataCheck {
    let Languages { repo, puppet, .. } = languages;
    let mut site_variables = puppet.trusted_variables();
    site_variables.extend(repo.site.all_variables().map(str::to_owned));
    let classes: Vec<_> = puppet.class_names().filter(|it| !repo.yaml.has_definition(it)).collect();
    let mut secret_keys = keys_read(repo.yaml.signatures(), |parameter| parameter.is_sensitive);
    secret_keys.extend(classes.iter().flat_map(|class| puppet.secret_keys(class)));
    repo.hiera.check(&Declared {
        site_variables: &site_variables,
        secret_keys: &secret_keys,
        puppet_classes: &classes,
    })
}

/// Checks `classes` and `resources`. A main manifest gives `resources` its own meaning, if any.
pub fn check_classification(
    languages: &Languages,
    checked: &DataCheck,
    findings: &mut Vec<Diagnostic>,
) {
    for key in &checked.keys {
        match &*key.name {
            "classes" => classes(languages, &key.value, findings),
            "resources" if !languages.puppet.has_main_manifest() => {
                resource_types(languages, &key.value, findings)
            }
            _ => {}
        }
    }
}

/// `asked_for` has the keys that Puppet code looks up.
pub fn check_keys(
    languages: &Languages,
    checked: DataCheck,
    mut asked_for: BTreeSet<String>,
    findings: &mut Vec<Diagnostic>,
) {
    asked_for.extend(keys_read(languages.repo.yaml.signatures(), |_| true));
    for key in &checked.keys {
        findings.extend(parameter(languages.repo, key, &asked_for));
        findings.extend(mistyped_puppet_parameter(languages, key, &asked_for));
    }
    // A third-party module's data is not the site's to mend, and may be of a module that no node uses.
    let tree = languages.repo.hiera.tree();
    findings.extend(checked.diagnostics.into_iter().filter_map(|finding| {
        match languages.puppet_module_of(&finding).is_some_and(|it| is_third_party(tree, it)) {
            true if finding.is_error() => Some(finding.into_warning()),
            true => None,
            false => Some(finding),
        }
    }));
}

/// Puppet code can look up any key under a name that it computes. So only one that nearly is a
/// parameter's is suspect.
fn mistyped_puppet_parameter(
    languages: &Languages,
    key: &DataKey,
    asked_for: &BTreeSet<String>,
) -> Option<Diagnostic> {
    let (class, name) = key.name.rsplit_once("::").filter(|_| key.module.is_none())?;
    let signature = languages.puppet_signature(class, DefinitionKind::Class)?.ok()?;
    if signature.parameter(name).is_some() || asked_for.contains(&key.name) {
        return None;
    }
    did_you_mean(name, signature.parameters.iter().map(|parameter| &*parameter.name))?;
    Some(signature.no_such_parameter(name).into_warning().at(key.position).masked())
}

/// Text that is the same for every node.
fn settled_text(value: &Value) -> Option<&str> {
    value
        .as_str()
        .filter(|text| !text.contains("%{") && !text.contains("ENC[") && !value.is_secret())
}

/// Unknown classes are only warnings: a deploy is not to be refused for data that no node may be using.
fn classes(languages: &Languages, list: &Value, findings: &mut Vec<Diagnostic>) {
    for class in list.as_array().unwrap_or(std::slice::from_ref(list)) {
        // Puppet code may merge the list with a prefix that knocks a class out.
        let is_knockout =
            |name: &&str| languages.puppet.has_main_manifest() && name.starts_with(['-', '!']);
        let Some(name) = settled_text(class).filter(|it| !is_knockout(it)) else { continue };
        findings.extend(unknown_manifest(languages, name, DefinitionKind::Class, class));
    }
}

fn resource_types(languages: &Languages, hash: &Value, findings: &mut Vec<Diagnostic>) {
    // Text may be an alias of a hash.
    let shape = |value: &Value, rule| {
        if value.as_str().is_some() {
            None
        } else {
            misshapen(value, rule).map(Diagnostic::into_warning)
        }
    };
    findings.extend(shape(hash, OF_TYPES));
    for (key, titles) in hash.as_hash().into_iter().flat_map(|map| map.iter()) {
        findings.extend(shape(titles, OF_TITLES));
        findings.extend(settled_text(key).and_then(|name| match TypeName::parse(name) {
            Ok(TypeName::BuiltIn(_)) => None,
            Ok(TypeName::Define(name)) => {
                unknown_manifest(languages, &name, DefinitionKind::Define, key)
            }
            Err(error) => Some(error.at(key.position()).into_warning()),
        }));
    }
}

fn unknown_manifest(
    languages: &Languages,
    name: &str,
    kind: DefinitionKind,
    at: &Value,
) -> Option<Diagnostic> {
    let error =
        languages.errors_of_use(name, kind).pop().filter(|error| error.location.is_none())?;
    Some(error.at(at.position()).into_warning())
}

fn parameter(repo: &Repo, key: &DataKey, asked_for: &BTreeSet<String>) -> Option<Diagnostic> {
    let (class, name) = key.name.rsplit_once("::")?;
    let signature = repo.yaml.signature(class, DefinitionKind::Class).ok()?;
    let reader = signature.parameters.iter().find(|it| it.key.as_deref() == Some(&key.name));
    let Some(parameter) = reader else {
        if asked_for.contains(&key.name) {
            return None;
        }
        let warning = match signature.parameter(name).and_then(|parameter| parameter.key.as_ref()) {
            Some(other) => {
                Diagnostic::warning(format!("`{}` is read from the key `{other}`", key.name))
            }
            None => signature.no_such_parameter(name).into_warning(),
        };
        return Some(warning.at(key.position).masked());
    };
    // A list or hash may be only one layer of a merge, and a scalar one item of a unique merge.
    let value = &key.value;
    let is_settled = value.scalar_text().is_some()
        && (value.as_str().is_none() || settled_text(value).is_some());
    if !is_settled || parameter.r#type.accepts(&vec![value.clone()].into()) {
        return None;
    }
    parameter.conform(value.clone()).err().map(Diagnostic::into_warning)
}
