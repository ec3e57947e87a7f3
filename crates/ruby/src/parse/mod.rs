//! Turns the text of a file or a template into a tree that can run.

mod calls;
mod definitions;
mod erb;
mod findings;
mod heredoc;
mod literals;
mod lower;
mod parser;
mod source;
mod variables;

use cm_diagnostic::{Diagnostic, FileName, Position};
use lower::Lowering;
use source::Source;

use crate::tree::{Script, Template};

impl Script {
    /// Fails only where Ruby would refuse the whole file, or where a limit is passed.
    pub fn parse(text: &str, file: FileName) -> Result<Self, Diagnostic> {
        parse(&Source::of_script(text, file), &[])
    }

    /// An error for each thing in the file that is certainly outside the subset, whether a run would
    /// reach it or not. `has_library` says if the host has a library that the file requires.
    pub fn unsupported(&self, has_library: &dyn Fn(&str) -> bool) -> Vec<Diagnostic> {
        let findings = self.findings.iter();
        findings
            .filter(|finding| !finding.library.as_deref().is_some_and(has_library))
            .map(|finding| finding.error.clone())
            .collect()
    }
}

impl Template {
    /// Reads ERB with the trim mode `-`. `start` is where the text's first character is. `locals`
    /// are the local variables that the template finds declared, and they start as nil.
    pub fn parse(text: &str, start: Position, locals: &[&str]) -> Result<Self, Diagnostic> {
        let source = Source::of_template(text, start).map_err(|error| error.at(start))?;
        parse(&source, locals).map(Self)
    }

    /// See [`Script::unsupported`].
    pub fn unsupported(&self, has_library: &dyn Fn(&str) -> bool) -> Vec<Diagnostic> {
        self.0.unsupported(has_library)
    }
}

fn parse(source: &Source, locals: &[&str]) -> Result<Script, Diagnostic> {
    parser::with_syntax(source, &mut |root, freezes_strings| {
        Lowering::new(source, freezes_strings).script(root, locals)
    })
}
