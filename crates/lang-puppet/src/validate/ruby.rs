//! What validation knows of a module's Ruby: its ERB templates and its functions.

use cm_diagnostic::Diagnostic;

use super::{Checker, is_hidden};
use crate::code::STDLIB;
use crate::code::ruby::{FUNCTION_FOLDERS, compile_erb};
use crate::program::DefinitionKind;

impl Checker<'_, '_> {
    pub(super) fn check_ruby(&mut self) {
        let (tree, ruby) = (&self.code.tree, &self.code.ruby);
        let dir = tree.module_dir(self.module);
        let files = |folder: &str, ending| {
            let found = tree.files_ending(folder, ending).unwrap_or_default();
            found.into_iter().filter(|file| !is_hidden(file))
        };
        let has_library = |library: &str| ruby.has_library(library);
        for file in files(&format!("{dir}/templates"), ".erb") {
            let template = file.text().and_then(|text| compile_erb(text, file.name()));
            self.report_ruby(template.map(|it| it.unsupported(&has_library)));
        }
        // cm has stdlib's functions built in, and does not run their files.
        if self.module == STDLIB {
            return;
        }
        for folder in FUNCTION_FOLDERS {
            let folder = format!("{dir}/lib/{folder}");
            for file in files(folder.trim_end_matches('/'), ".rb") {
                let path = file.name().as_str().trim_start_matches(&*folder);
                if !self.is_replaced(&path.trim_end_matches(".rb").replace('/', "::")) {
                    self.report_ruby(ruby.script(&file).map(|it| it.unsupported(&has_library)));
                }
            }
        }
    }

    /// Whether any module has the file of a function in either of Puppet's APIs.
    pub(super) fn has_ruby_function(&self, name: &str) -> bool {
        self.code.providers.all(name).next().is_some()
    }

    fn is_replaced(&self, function: &str) -> bool {
        crate::evaluate::is_built_in_function(function)
            || matches!(self.code.definition(DefinitionKind::Function, function), Ok(Some(_)))
    }

    /// Ruby outside the subset is only a warning, as no node may reach it.
    fn report_ruby(&mut self, unsupported: Result<Vec<Diagnostic>, Diagnostic>) {
        match unsupported {
            Ok(all) => self.checked.findings.extend(all.into_iter().map(Diagnostic::into_warning)),
            Err(error) => self.report_unreadable(error),
        }
    }
}
