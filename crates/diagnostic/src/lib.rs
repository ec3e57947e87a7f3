//! Source positions, and errors and warnings as plain data that can cross the wire.
//!
//! Invariant: no text in a [`Diagnostic`] holds a secret's value, and neither does a source line
//! that its [`Excerpt`] allows to be shown.

mod excerpt;
mod position;
pub mod private_key;
mod suggest;

use std::fmt;

pub use excerpt::Excerpt;
pub use position::{FileName, Location, Position};
use serde::{Deserialize, Serialize};
pub use suggest::{closest, did_you_mean};

/// A longer line is not quoted. A file of one line would otherwise be sent whole with each of its
/// findings.
const LONGEST_QUOTE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Severity {
    Error,
    /// Any severity that a later version adds is read as a warning.
    #[serde(other)]
    Warning,
}

/// What is wrong, where, and what to do about it. The details are boxed, so that a `Result` stays
/// small.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(description = "An error or a warning."))]
pub struct Diagnostic(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
pub struct Details {
    pub severity: Severity,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Excerpt::is_whole")]
    pub excerpt: Excerpt,
    /// The source line as `excerpt` allows it, for a reader that does not have the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

// `cold` moves the code that builds errors out of the compiler's hot loops.
impl Diagnostic {
    #[cold]
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message.into())
    }

    #[cold]
    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message.into())
    }

    fn new(severity: Severity, message: String) -> Self {
        Self(Box::new(Details {
            severity,
            message,
            location: None,
            excerpt: Excerpt::Line,
            quote: None,
            notes: Vec::new(),
            hint: None,
        }))
    }

    /// Points at `position`, unless the diagnostic already points somewhere: the innermost place
    /// is the most exact one.
    #[cold]
    pub fn at(mut self, position: impl Into<Option<Position>>) -> Self {
        if self.0.location.is_none() {
            self.0.location = position.into().map(Location::from);
        }
        self
    }

    pub fn masked(mut self) -> Self {
        self.0.excerpt = Excerpt::Masked;
        self
    }

    /// Stores the source line in the diagnostic. `text` is the content of the file that it points
    /// into.
    pub fn quoting(mut self, text: &str) -> Self {
        let line = self.location.as_ref().and_then(|at| self.excerpt.of(text, at.line));
        self.0.quote = line.filter(|line| line.len() <= LONGEST_QUOTE);
        self
    }

    /// Drops the source line, for a reader who may not see the file.
    pub fn unquoted(mut self) -> Self {
        self.0.quote = None;
        self
    }

    #[cold]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.maybe_hint(Some(hint.into()))
    }

    pub fn maybe_hint(mut self, hint: Option<String>) -> Self {
        self.0.hint = hint.or(self.0.hint.take());
        self
    }

    pub fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    /// The message, its place and its hint, for a list of warnings or a summary.
    pub fn in_one_line(&self) -> String {
        let place = self.location.iter().map(|at| format!(" ({}:{})", at.file, at.line));
        let hint = self.hint.iter().map(|hint| format!("; {hint}"));
        [self.message.clone()].into_iter().chain(place).chain(hint).collect()
    }

    pub fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

/// The plain form, for logs and for programs that have no source files to quote.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = if self.is_error() { "error" } else { "warning" };
        write!(f, "{label}: {}", self.message)?;
        if let Some(location) = &self.location {
            write!(f, "\n --> {location}")?;
        }
        for note in &self.notes {
            write!(f, "\n  = note: {note}")?;
        }
        if let Some(hint) = &self.hint {
            write!(f, "\n  = hint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}
