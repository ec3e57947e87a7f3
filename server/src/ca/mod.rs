//! The certificate authority, and who gets a certificate from it.
//!
//! Invariant: a certificate is built from a public key, an approved name and a [`Role`]. Nothing
//! else that a requester sends reaches it, and a node's has no alternative name and is for client
//! use only.
//!
//! [`Role`]: cm_catalog::api::Role

mod admin;
mod authority;
mod credentials;
mod enrolment;
mod operators;
mod revocations;

pub use admin::{renew_admin_config, replace_admin_config};
pub use authority::Authority;
pub use credentials::Credentials;
pub use enrolment::{create_token, enrol, renew};
pub use operators::{create_operator, revoke_operator};
pub use revocations::Revocations;

use std::path::Path;

use cm_diagnostic::Diagnostic;

use crate::Context;

/// Only a missing file is `None`: no key is ever made anew because a read failed.
fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).context(format_args!("cannot read {}", path.display())),
    }
}

fn write(path: &Path, text: &str, mode: u32) -> Result<(), Diagnostic> {
    cm_system::fs::write(path, text.as_bytes(), mode)
        .context(format_args!("cannot write {}", path.display()))
}

fn new_key() -> Result<rcgen::KeyPair, Diagnostic> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).context("cannot make a key")
}

fn random<const N: usize>() -> Result<[u8; N], rcgen::Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok(bytes)
}
