//! Why one resource failed.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cm_system::command::Output;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Turns a panic into an error, so that a fault in cm fails one resource and not the run.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::new("cm panicked, which is a bug: please report it")))
}

/// The failure of one resource. Any error converts to one with `?`. It displays without its
/// [`Error::output`], which only the engine may show, since only it knows whether that could hold a
/// secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
    output: Option<String>,
    missing: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), output: None, missing: false }
    }

    /// Something that the resource needs is not there. Under noop, after a change whose effects
    /// cannot be simulated, the engine reads this as "would change" and not as a failure.
    pub fn missing(message: impl Into<String>) -> Self {
        Self { missing: true, ..Self::new(message) }
    }

    /// Reads as "`what` exited with status 3", and then the end of what it printed.
    pub fn command(what: impl fmt::Display, output: &Output) -> Self {
        Self::new(format!("{what} {}", output.status)).with_output(output.tail())
    }

    /// Adds text that came from another program.
    pub fn with_output(self, output: impl Into<String>) -> Self {
        Self { output: Some(output.into()).filter(|output| !output.is_empty()), ..self }
    }

    /// Puts `context: ` in front.
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The message and then the output, for [`crate::context::Messages::warn_of_resource`].
    pub fn with_its_output(&self) -> String {
        match &self.output {
            Some(output) => format!("{}:\n{output}", self.message),
            None => self.message.clone(),
        }
    }

    pub fn is_missing(&self) -> bool {
        self.missing
    }

    pub fn output(&self) -> Option<&str> {
        self.output.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let error: &dyn std::error::Error = &error;
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        let missing = error.downcast_ref().is_some_and(cm_system::Error::is_not_found);
        Self { missing, ..Self::new(message) }
    }
}
