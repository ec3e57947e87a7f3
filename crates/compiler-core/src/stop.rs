//! The two reasons why an evaluation gives no result.

use std::fmt;

use cm_diagnostic::{Diagnostic, Position};

#[derive(Debug, Clone)]
pub enum Stop {
    Failed(Diagnostic),
    /// The evaluation needs all that the rest of the compile declares. Whoever started it puts it
    /// on the queue, with [`crate::Compilation::defer`].
    Waits,
}

impl Stop {
    pub fn map(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Self::Failed(error) => Self::Failed(change(error)),
            Self::Waits => Self::Waits,
        }
    }

    pub fn at(self, position: impl Into<Option<Position>>) -> Self {
        self.map(|error| error.at(position))
    }

    /// The error to report from a place that cannot wait.
    pub fn into_error(self) -> Diagnostic {
        match self {
            Self::Failed(error) => error,
            Self::Waits => Diagnostic::error("`collect` cannot be used here"),
        }
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.clone().into_error().fmt(f)
    }
}

impl std::error::Error for Stop {}
