//! TLS as a client of somebody else's server: a web server, Kubernetes or PostgreSQL.
//!
//! People try such a server with curl, kubectl or psql, and expect cm to accept what those accept.
//! rustls alone refuses some everyday certificates for their form: those of X.509 version 1, those
//! that are marked as a CA, and those that have their name only in the subject.
//!
//! Invariant: only the form is forgiven. Signatures, validity periods, purposes, name constraints
//! and the name are checked, unless the caller asks for less with [`Check`].
//!
//! cm's own server and agents have certificates that cm made, and do not use this crate.

mod advice;
mod client_certificate;
mod names;
mod p521;
mod restated;
#[cfg(test)]
mod tests;
mod trust;
mod verifier;

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::sign::SingleCertAndKey;

pub use advice::advice;
pub use client_certificate::ClientCertificate;
pub use names::Names;
pub use trust::Trust;
pub use verifier::{Alias, Check};

/// No error quotes a file, since it may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has no PEM certificate")]
    NoCertificate,
    #[error("the client certificate is not a certificate in PEM")]
    BadCertificate,
    #[error("the client key is not a private key in PEM without a passphrase")]
    BadKey,
    #[error("the client key is not RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519")]
    UnsupportedKey,
    #[error("the client key does not belong to the client certificate")]
    OtherKey,
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

/// Editors on Windows start a file with a byte order mark, which would hide its first PEM block.
fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

/// The settings for connections that check a server as `check` says, and show it `certificate`.
pub fn client_config(
    check: Check,
    certificate: Option<ClientCertificate>,
) -> Result<ClientConfig, Error> {
    let mut provider = default_provider();
    provider.kx_groups.push(&p521::Group);
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier::Verifier { check, algorithms }));
    Ok(match certificate {
        Some(ClientCertificate(key)) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
        }
        None => builder.with_no_client_auth(),
    })
}
