//! The certificates that are trusted without a signature.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::{Error, without_bom};

/// A set of trusted certificates. Each is a CA's, or a server's own.
#[derive(Debug, Clone)]
pub struct Trust {
    given: Vec<CertificateDer<'static>>,
    includes_system: bool,
}

impl Trust {
    /// Trusts the system's certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    /// They are read for each handshake, so plain HTTP needs none, and a CA that was just installed
    /// counts.
    pub fn system() -> Self {
        Self { given: Vec::new(), includes_system: true }
    }

    /// Trusts the certificates in `pem`, and not the system's.
    pub fn from_pem(pem: &[u8]) -> Result<Self, Error> {
        let given: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_bom(pem)).collect();
        let given = given.ok().filter(|it| !it.is_empty()).ok_or(Error::NoCertificate)?;
        Ok(Self { given, includes_system: false })
    }

    pub fn and_system(self) -> Self {
        Self { includes_system: true, ..self }
    }

    pub(crate) fn certificates(&self) -> Vec<CertificateDer<'static>> {
        let mut all = self.given.clone();
        if self.includes_system {
            // A file that cannot be read only makes for less trust.
            all.extend(rustls_native_certs::load_native_certs().certs);
        }
        all
    }
}
