//! How a host that is not enrolled proves its name, and how it recognises the server.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_api::{EnrolRequest, PuppetProof, Token};
use cm_catalog::{Digest, NodeName};
use cm_diagnostic::Diagnostic;
use rustls::SignatureScheme::{ECDSA_NISTP256_SHA256, ECDSA_NISTP384_SHA384, RSA_PKCS1_SHA256};
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use super::{Failure, Result, Settings};

#[derive(Clone, Copy)]
pub enum EnrolMethod<'a> {
    Token(&'a Token),
    Puppet {
        ca: Digest,
        ssl_dir: &'a Path,
    },
    /// An operator is to sign the host's request.
    Request {
        ca: Digest,
    },
}

impl<'a> EnrolMethod<'a> {
    pub fn of(settings: &'a Settings) -> Option<Self> {
        match (&settings.token, settings.ca_fingerprint, &settings.puppet_ssl_dir) {
            (Some(token), ..) => Some(Self::Token(token)),
            (None, Some(ca), Some(ssl_dir)) => Some(Self::Puppet { ca, ssl_dir }),
            (None, Some(ca), None) => Some(Self::Request { ca }),
            (None, None, _) => None,
        }
    }

    pub fn ca(self) -> Digest {
        match self {
            Self::Token(token) => token.ca,
            Self::Puppet { ca, .. } | Self::Request { ca } => ca,
        }
    }

    pub fn request(self, name: &NodeName, csr: String) -> Result<EnrolRequest> {
        let (token, puppet) = match self {
            Self::Token(token) => (Some(token.expose()), None),
            Self::Puppet { ssl_dir, .. } => (None, Some(puppet_proof(ssl_dir, name, &csr)?)),
            Self::Request { .. } => (None, None),
        };
        Ok(EnrolRequest { token, puppet, name: name.to_string(), csr })
    }
}

/// Puppet's key signs once, and is neither sent nor kept.
fn puppet_proof(ssl_dir: &Path, name: &NodeName, csr: &str) -> Result<PuppetProof> {
    let read = |path: &Path| -> Result<Vec<u8>> {
        let missing = Diagnostic::error(format!("Puppet has no {}", path.display()))
            .hint("`puppet config print ssldir certname` gives --puppet-ssl-dir and --certname");
        cm_system::fs::read(path)?.ok_or_else(|| missing.into())
    };
    let certificate = read(&ssl_dir.join(format!("certs/{name}.pem")))?;
    let key_file = ssl_dir.join(format!("private_keys/{name}.pem"));
    let key = read(&key_file)?;
    let sign = || {
        let key = any_supported_type(&PrivateKeyDer::from_pem_slice(&key).ok()?).ok()?;
        let schemes = [RSA_PKCS1_SHA256, ECDSA_NISTP256_SHA256, ECDSA_NISTP384_SHA384];
        key.choose_scheme(&schemes)?.sign(&PuppetProof::message(name, csr)).ok()
    };
    let signature = sign().ok_or_else(|| {
        Failure::new(format!("{} is not an RSA, P-256 or P-384 key", key_file.display()))
    })?;
    Ok(PuppetProof {
        certificate: String::from_utf8_lossy(&certificate).into_owned(),
        signature: BASE64_STANDARD.encode(signature),
    })
}
