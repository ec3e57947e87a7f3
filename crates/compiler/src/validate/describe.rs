//! What a module offers in both languages, for its reference.

use cm_lang_puppet::{Outline, ParameterOutline};
use cm_lang_yaml::describe::{Category, Definition, Fallback, Parameter};
use cm_lookup::DataKey;
use cm_value::Secrets;

use super::{Languages, data};

/// Classes come first, then defines, then types.
pub fn module(languages: &Languages, module: &str) -> Vec<Definition> {
    let (yaml, mut keys) = (&languages.repo.yaml, data::hiera_check(languages).keys);
    keys.retain(|key| key.module.as_deref() == Some(module));
    keys.sort_by_key(|key| key.position);
    let home = format!("{}/", languages.repo.hiera.tree().module_dir(module));
    let outlines =
        languages.puppet.outlines(module).into_iter().filter(|it| !yaml.has_definition(&it.name));
    let in_puppet: Vec<_> = outlines.map(|outline| definition(outline, &keys, &home)).collect();
    let mut definitions = yaml.describe(module, keys);
    definitions.extend(in_puppet);
    definitions.sort_by_key(|definition| definition.kind);
    definitions
}

fn definition(outline: Outline, data: &[DataKey], home: &str) -> Definition {
    let Outline { name: owner, is_class, summary, parameters } = outline;
    let parameter = |ParameterOutline { name, r#type, default, doc }| {
        let key = if is_class { Some(format!("{owner}::{name}")) } else { None };
        let in_data = data.iter().filter(|it| Some(&it.name) == key.as_ref()).map(|it| Fallback {
            value: it.value.to_json(Secrets::Redact),
            file: it.position.file.as_str().strip_prefix(home).map(String::from),
        });
        let written = default.map(|text| Fallback { value: text.into(), file: None });
        let defaults: Vec<_> = in_data.chain(written).collect();
        let r#type = r#type.unwrap_or_else(|| "Any".into());
        Parameter { name, r#type, doc, key, merge: None, required: defaults.is_empty(), defaults }
    };
    Definition {
        name: owner.to_string(),
        kind: if is_class { Category::Class } else { Category::Define },
        summary,
        parameters: parameters.into_iter().map(parameter).collect(),
        aliases: Default::default(),
    }
}
