//! Finds all that can be known to be wrong without a node.

mod data;
mod describe;
mod languages;
mod modules;

use cm_compiler_core::limits::with_deep_stack;
use cm_diagnostic::Diagnostic;
use cm_lang_yaml::describe::Definition;
use cm_lookup::Reads;
use languages::Languages;

use crate::snapshot::Snapshot;

impl Snapshot {
    /// Errors and warnings, in the order of their files and lines.
    pub fn validate(&self) -> Vec<Diagnostic> {
        self.findings(None)
    }

    /// Validates a repo that was made to hold one module, whose Puppet code is checked though nothing
    /// uses it. The Puppet modules beside it are not.
    pub fn validate_module(&self, module: &str) -> Vec<Diagnostic> {
        self.findings(Some(module))
    }

    /// What a module offers. What is not valid is left out: [`Snapshot::validate`] tells of that.
    pub fn describe(&self, module: &str) -> Vec<Definition> {
        with_deep_stack(|| describe::module(&Languages::new(&self.0, Some(module)), module))
    }

    /// Warnings for the data that none of these compiles read.
    pub fn unread_data(&self, reads: &[Reads]) -> Vec<Diagnostic> {
        with_deep_stack(|| data::hiera_check(&Languages::new(&self.0, None)).unread(reads))
    }

    fn findings(&self, own_module: Option<&str>) -> Vec<Diagnostic> {
        let mut findings = Vec::from_iter(self.0.ignored_main_manifest.clone());
        with_deep_stack(|| {
            let languages = Languages::new(&self.0, own_module);
            modules::check(&languages, &mut findings);
            languages.check_yaml(&mut findings);
            let checked = data::hiera_check(&languages);
            data::check_classification(&languages, &checked, &mut findings);
            // This comes after all that can name a Puppet module.
            let looked_up = languages.check_puppet(&mut findings);
            data::check_keys(&languages, checked, looked_up, &mut findings);
            findings.retain(|finding| !languages.is_beside_own_module(finding));
        });
        findings.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
        findings.dedup_by(|a, b| a.location == b.location && a.message == b.message);
        findings
    }
}
