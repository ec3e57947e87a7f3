//! An I/O error that says what was being done, and to what.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

/// An error that displays as `cannot write /etc/motd: No space left on device`. The cause is part
/// of the message, so it is not also given as the error's source.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {}", path.display(), describe(cause))]
pub struct Error {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl Error {
    pub fn new(action: &'static str, path: impl AsRef<Path>, cause: impl Into<io::Error>) -> Self {
        Self { action, path: path.as_ref().to_owned(), cause: cause.into() }
    }

    /// An error of cm's own making, with no error number behind it.
    pub(crate) fn refused(action: &'static str, path: impl AsRef<Path>, why: &str) -> Self {
        Self::new(action, path, io::Error::other(why))
    }

    pub fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
    }

    pub fn is_not_found(&self) -> bool {
        self.kind() == io::ErrorKind::NotFound
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error)
    }
}

/// The standard library appends "(os error 28)", which tells a reader nothing more.
fn describe(cause: &io::Error) -> String {
    match cause.raw_os_error() {
        Some(code) => nix::errno::Errno::from_raw(code).desc().to_owned(),
        None => cause.to_string(),
    }
}
