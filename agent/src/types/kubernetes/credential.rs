//! What cm logs in to a cluster with.

use jiff::Timestamp;

/// A token, a client certificate, or both.
#[derive(Clone, PartialEq)]
pub struct Credential {
    pub token: Option<String>,
    /// A certificate and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub expires: Option<Timestamp>,
}
