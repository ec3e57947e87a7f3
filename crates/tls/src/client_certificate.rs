//! A client certificate with its key.

use std::sync::Arc;

use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::parse_x509_certificate;

use crate::{Error, without_bom};

/// The server decides whether the certificate is good enough, so any X.509 version is accepted
/// here.
#[derive(Clone)]
pub struct ClientCertificate(pub(crate) Arc<CertifiedKey>);

impl ClientCertificate {
    /// `certificates` starts with the client's own, and may go on with those of its CAs. The key is
    /// in PKCS#1, SEC1 or PKCS#8. One text that has both may be given twice.
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Self, Error> {
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(without_bom(certificates)).collect();
        let chain = chain.map_err(|_| Error::BadCertificate)?;
        let own = chain.first().ok_or(Error::BadCertificate)?;
        let (_, own) = parse_x509_certificate(own).map_err(|_| Error::BadCertificate)?;
        let key = PrivateKeyDer::from_pem_slice(without_bom(key)).map_err(|_| Error::BadKey)?;
        let key = any_supported_type(&key).map_err(|_| Error::UnsupportedKey)?;
        if key.public_key().is_some_and(|public| *public != *own.public_key().raw) {
            return Err(Error::OtherKey);
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }
}
