//! The ways in which a request can fail.

use std::error::Error as StdError;
use std::io;

use cm_api::{Code, Problem};
use cm_diagnostic::Diagnostic;
use rustls::{AlertDescription, CertificateError};

use super::ServerUrl;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server is down, overloaded or too slow, or its certificate is not the expected one.
    #[error("cannot reach {server}: {why}")]
    Unreachable { server: ServerUrl, why: String },
    #[error("{}", .0.message)]
    Refused(Box<Problem>),
    #[error("cannot use the answer of {server}: {why}")]
    Invalid { server: ServerUrl, why: String },
    #[error("{0}")]
    Local(String),
}

impl Error {
    pub(super) fn local(error: impl ToString) -> Self {
        Self::Local(error.to_string())
    }

    /// Returns the server's error code, if it refused the request.
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Refused(problem) => Some(problem.code),
            _ => None,
        }
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        match self {
            Self::Refused(problem) => problem.into_diagnostics(),
            other => vec![Diagnostic::error(other.to_string())],
        }
    }
}

/// Describes the innermost cause, because the layers around it only name themselves.
pub(super) fn describe(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "connecting timed out".into();
    }
    match causes(error).find_map(|cause| cause.downcast_ref()) {
        Some(tls) => describe_tls(tls),
        None => causes(error).last().map(ToString::to_string).unwrap_or_default(),
    }
}

pub(super) fn is_lost_connection(error: &reqwest::Error) -> bool {
    !error.is_connect() && !causes(error).any(|cause| cause.is::<rustls::Error>())
}

fn describe_tls(error: &rustls::Error) -> String {
    use AlertDescription::{BadCertificate, CertificateExpired, DecryptError, UnknownCA};
    use rustls::Error::{AlertReceived, General, InvalidCertificate, InvalidMessage};
    match error {
        General(message) => message.clone(),
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "its certificate is not from the CA that is trusted here, so it is another site's \
             server or has a new CA"
                .into()
        }
        InvalidCertificate(name @ CertificateError::NotValidForNameContext { .. }) => {
            format!(
                "{name}; use one of those names, or add this one to `names` in the server's settings"
            )
        }
        AlertReceived(UnknownCA | BadCertificate | DecryptError) => {
            "it refused our certificate, which is not from its CA".into()
        }
        AlertReceived(CertificateExpired) => {
            "it refused our certificate, which by its clock has expired or is not yet valid".into()
        }
        InvalidMessage(_) => "what answers there does not speak TLS".into(),
        other => format!("TLS failed: {other}"),
    }
}

fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    let first: &'a (dyn StdError + 'static) = error;
    // The source of an I/O error skips the error that it wraps.
    std::iter::successors(Some(first), |&cause| match cause.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as _),
        None => cause.source(),
    })
}
