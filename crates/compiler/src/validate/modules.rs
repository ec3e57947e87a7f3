//! Checks each module as a whole, and the classes of site.yaml.

use cm_compiler_core::signature::DefinitionKind;
use cm_diagnostic::Diagnostic;
use cm_value::Secrets;

use super::Languages;

pub fn check(languages: &Languages, findings: &mut Vec<Diagnostic>) {
    let repo = languages.repo;
    for (name, module) in &repo.modules {
        match &module.0 {
            Err(error) => findings.push(error.clone()),
            Ok(None) if languages.is_puppet_module(name) => {}
            Ok(None) => findings.push(
                Diagnostic::warning(format!(
                    "{} has no module.yaml",
                    repo.hiera.tree().module_dir(name)
                ))
                .hint("give it one with `name`, `version` and `summary`"),
            ),
            Ok(Some(metadata)) => findings.extend(metadata.requires.iter().filter_map(|wanted| {
                let problem = match repo.modules.get(&wanted.module).map(|module| &module.0) {
                    None => "which is not in modules/".to_owned(),
                    Some(found) => {
                        let version = found.as_ref().ok()?.as_ref()?.version.as_ref();
                        format!("but has {}", version.filter(|it| !wanted.versions.matches(it))?)
                    }
                };
                let (module, versions) = (&wanted.module, &wanted.versions);
                let message = format!("`{name}` requires `{module}` {versions}, {problem}");
                Some(Diagnostic::error(message).at(wanted.position))
            })),
        }
    }
    for file in &repo.idle_overrides {
        let message = format!("{file} replaces nothing: the module has no template of that name");
        findings.push(Diagnostic::warning(message).at(file.at(1, 1)).masked());
    }
    for class in repo.site.all_classes() {
        let errors =
            languages.errors_of_use(&class.to_text(Secrets::Redact), DefinitionKind::Class);
        findings.extend(errors.into_iter().map(|error| error.at(class.position())));
    }
}
