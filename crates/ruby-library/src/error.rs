//! The one error of this crate.
//!
//! Invariant: no message quotes the input, which may be a secret.

use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

const UNSUPPORTED: &str = "Unsupported";
const LIMIT: &str = "Limit";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// The class of the exception that Ruby raises, such as `ArgumentError`.
    pub class: &'static str,
    pub message: String,
}

impl Error {
    #[cold]
    pub fn new(class: &'static str, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }

    #[cold]
    pub fn argument(message: impl Into<String>) -> Self {
        Self::new("ArgumentError", message)
    }

    /// `what` names the thing that Ruby has and cm lacks, such as `an integer beyond 64 bits`.
    #[cold]
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(UNSUPPORTED, format!("cm does not support {what}"))
    }

    #[cold]
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(LIMIT, message)
    }

    #[cold]
    pub fn large_integer() -> Self {
        Self::unsupported("an integer beyond 64 bits")
    }

    /// Whether Ruby might have given a result. Ruby's `rescue` must not catch such an error.
    pub fn is_unsupported(&self) -> bool {
        self.class == UNSUPPORTED
    }

    /// Whether a limit was passed. Ruby's `rescue` must not catch such an error.
    pub fn is_limit(&self) -> bool {
        self.class == LIMIT
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
