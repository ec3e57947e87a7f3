//! Why there was no run.

use cm_api::{Code, Served};
use cm_diagnostic::Diagnostic;

use crate::state::StateError;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub diagnostics: Vec<Diagnostic>,
    /// What the server could not compile.
    pub served: Option<Served>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// The server gave no answer.
    Away,
    Refused(Code),
    /// Another run holds the lock.
    Busy,
    Disabled,
    Other,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    pub fn because(cause: Cause, diagnostic: Diagnostic) -> Self {
        Self { cause, diagnostics: vec![diagnostic], served: None }
    }

    pub fn code(&self) -> Option<Code> {
        match self.cause {
            Cause::Refused(code) => Some(code),
            _ => None,
        }
    }

    /// The first error, on one line.
    pub fn summary(&self) -> String {
        let first = self.diagnostics.iter().find(|diagnostic| diagnostic.is_error());
        first.map_or_else(String::new, |error| match &error.location {
            Some(location) => format!("{} ({location})", error.message),
            None => error.message.clone(),
        })
    }

    /// Adds to the last diagnostic.
    pub fn amend(mut self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        let last = self.diagnostics.pop();
        self.diagnostics.extend(last.map(change));
        self
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::because(Cause::Other, diagnostic)
    }
}

impl From<cm_system::Error> for Failure {
    fn from(error: cm_system::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<StateError> for Failure {
    fn from(error: StateError) -> Self {
        let cause =
            if matches!(error, StateError::Busy { .. }) { Cause::Busy } else { Cause::Other };
        Self::because(cause, Diagnostic::error(error.to_string()))
    }
}

impl From<cm_client::Error> for Failure {
    fn from(error: cm_client::Error) -> Self {
        let cause = match &error {
            cm_client::Error::Unreachable { .. } => Cause::Away,
            cm_client::Error::Refused(problem) => Cause::Refused(problem.code),
            cm_client::Error::Invalid { .. } | cm_client::Error::Local(_) => Cause::Other,
        };
        let served = if let cm_client::Error::Refused(problem) = &error {
            problem.served.clone()
        } else {
            None
        };
        Self { cause, diagnostics: error.into_diagnostics(), served }
    }
}
