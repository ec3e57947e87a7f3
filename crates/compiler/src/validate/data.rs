//! Checks Hiera's data, by itself and against the classes that it is for.

use cm_compiler_core::declaration::TypeName;
use cm_compiler_core::signature::DefinitionKind;
use cm_diagnostic::Diagnostic;
use cm_lookup::{DataCheck, DataKey, Declared};
use cm_value::Value;

use crate::classify::{OF_TITLES, OF_TYPES, misshapen};
use crate::secret_keys::keys_read;
use crate::snapshot::Repo;

pub fn hiera_check(repo: &Repo) -> DataCheck {
    let site_variables: Vec<String> = repo.site.all_variables().map(str::to_owned).collect();
    repo.hiera.check(&Declared {
        site_variables: &site_variables,
        secret_keys: &keys_read(repo.yaml.signatures(), |parameter| parameter.is_sensitive),
    })
}

pub fn check(repo: &Repo, findings: &mut Vec<Diagnostic>) {
    let checked = hiera_check(repo);
    let asked_for = keys_read(repo.yaml.signatures(), |_| true);
    for key in &checked.keys {
        match &*key.name {
            "classes" => classes(repo, &key.value, findings),
            "resources" => resource_types(repo, &key.value, findings),
            _ => findings.extend(parameter(repo, key, &asked_for)),
        }
    }
    findings.extend(checked.diagnostics);
}

/// Text that is the same for every node.
fn settled_text(value: &Value) -> Option<&str> {
    value
        .as_str()
        .filter(|text| !text.contains("%{") && !text.contains("ENC[") && !value.is_secret())
}

/// Unknown classes are only warnings: a deploy is not to be refused for data that no node may be using.
fn classes(repo: &Repo, list: &Value, findings: &mut Vec<Diagnostic>) {
    for class in list.as_array().unwrap_or(std::slice::from_ref(list)) {
        let Some(name) = settled_text(class) else { continue };
        findings.extend(unknown_manifest(repo, name, DefinitionKind::Class, class));
    }
}

fn resource_types(repo: &Repo, hash: &Value, findings: &mut Vec<Diagnostic>) {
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
                unknown_manifest(repo, &name, DefinitionKind::Define, key)
            }
            Err(error) => Some(error.at(key.position()).into_warning()),
        }));
    }
}

fn unknown_manifest(
    repo: &Repo,
    name: &str,
    kind: DefinitionKind,
    at: &Value,
) -> Option<Diagnostic> {
    let error =
        repo.yaml.signature(name, kind).err()?.pop().filter(|error| error.location.is_none())?;
    Some(error.at(at.position()).into_warning())
}

fn parameter(repo: &Repo, key: &DataKey, asked_for: &[String]) -> Option<Diagnostic> {
    let (class, name) = key.name.rsplit_once("::")?;
    let signature = repo.yaml.signature(class, DefinitionKind::Class).ok()?;
    let reader = signature.parameters.iter().find(|it| it.key.as_deref() == Some(&key.name));
    let Some(parameter) = reader else {
        if asked_for.binary_search(&key.name).is_ok() {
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
