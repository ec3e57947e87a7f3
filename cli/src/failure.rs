//! Why a command did not do its job.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cm_diagnostic::Diagnostic;

pub type Outcome<T = ExitCode> = Result<T, Failure>;

/// The errors of a command, with its exit code. `?` converts any error to a `Failure`.
pub struct Failure {
    diagnostics: Vec<Diagnostic>,
    repo: Option<PathBuf>,
    exit_code: u8,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::all(vec![Diagnostic::error(message)])
    }

    pub fn all(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, repo: None, exit_code: 2 }
    }

    /// Makes the report quote source lines from the files of `repo`.
    pub fn in_repo(self, repo: &Path) -> Self {
        Self { repo: Some(repo.to_owned()), ..self }
    }

    pub fn hint(self, hint: &str) -> Self {
        Self { diagnostics: self.diagnostics.into_iter().map(|it| it.hint(hint)).collect(), ..self }
    }

    pub fn exit_code(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    /// Returns the first diagnostic, for code that can pass on only one.
    pub fn into_first(self) -> Diagnostic {
        self.diagnostics.into_iter().next().unwrap_or_else(|| Diagnostic::error("it failed"))
    }

    pub fn report(&self) -> ExitCode {
        crate::snippet::print(&self.diagnostics, self.repo.as_deref());
        ExitCode::from(self.exit_code)
    }
}

/// Shows the messages alone, on one line.
impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let messages: Vec<&str> = self.diagnostics.iter().map(|it| it.message.as_str()).collect();
        f.write_str(&messages.join("; "))
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: &dyn std::error::Error = &error;
        if let Some(diagnostic) = error.downcast_ref::<Diagnostic>() {
            return Self::all(vec![diagnostic.clone()]);
        }
        if let Some(cm_client::Error::Refused(problem)) = error.downcast_ref() {
            // The causes come first, and then what they led to.
            let mut diagnostics = problem.clone().into_diagnostics();
            if !problem.diagnostics.is_empty() {
                diagnostics.push(Diagnostic::error(&problem.message));
            }
            return Self::all(diagnostics);
        }
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}
