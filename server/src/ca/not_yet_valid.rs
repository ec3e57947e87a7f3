//! Lets in a client whose certificate is not valid yet.
//!
//! Only this CA's own clock, while it was ahead, can have issued one. Its holder would be locked
//! out until that date, and could not even ask for another.

use std::sync::Arc;
use std::time::Duration;

use cm_api::Certificate;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

#[derive(Debug)]
pub struct AllowNotYetValid(pub Arc<dyn ClientCertVerifier>);

impl ClientCertVerifier for AllowNotYetValid {
    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        use CertificateError::{NotValidYet, NotValidYetContext};
        let verdict = self.0.verify_client_cert(leaf, chain, now);
        let Err(Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. })) = verdict
        else {
            return verdict;
        };
        let Ok(certificate) = Certificate::from_der(leaf) else { return verdict };
        let start = Duration::from_secs(certificate.not_before.as_second().unsigned_abs());
        self.0.verify_client_cert(leaf, chain, UnixTime::since_unix_epoch(start))
    }

    fn client_auth_mandatory(&self) -> bool {
        self.0.client_auth_mandatory()
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.0.root_hint_subjects()
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
