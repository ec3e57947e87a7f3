//! Finds all that can be known to be wrong without a node.

mod data;
mod modules;

use cm_compiler_core::limits::with_deep_stack;
use cm_diagnostic::Diagnostic;
use cm_lang_yaml::Surroundings;
use cm_lang_yaml::describe::Definition;
use cm_lookup::Reads;

use crate::driver::TIME;
use crate::snapshot::Snapshot;

impl Snapshot {
    /// Errors and warnings, in the order of their files and lines.
    pub fn validate(&self) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        with_deep_stack(|| {
            modules::check(&self.0, &mut findings);
            let site_variables = &self.0.site.all_variables().collect::<Vec<_>>();
            self.0.yaml.validate(
                &Surroundings { files: &self.0.files, site_variables, time: TIME },
                &mut findings,
            );
            data::check(&self.0, &mut findings);
        });
        findings.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
        findings.dedup_by(|a, b| a.location == b.location && a.message == b.message);
        findings
    }

    /// What a module offers. What is not valid is left out: [`Snapshot::validate`] tells of that.
    pub fn describe(&self, module: &str) -> Vec<Definition> {
        with_deep_stack(|| self.0.yaml.describe(module, data::hiera_check(&self.0).keys))
    }

    /// Warnings for the data that none of these compiles read.
    pub fn unread_data(&self, reads: &[Reads]) -> Vec<Diagnostic> {
        with_deep_stack(|| data::hiera_check(&self.0).unread(reads))
    }
}
