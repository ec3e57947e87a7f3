//! How a client checks the server's certificate, and presents its own.

use std::sync::Arc;

use cm_api::Certificate;
use cm_catalog::Digest;
use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::{Error, Result};

pub enum Trust<'a> {
    /// CA certificates in PEM.
    Pinned(&'a str),
    /// The fingerprint of the CA, for a first contact. The server must send a CA that has it.
    Fingerprint(Digest),
}

/// A certificate and its key, in PEM.
pub struct Credentials<'a> {
    pub certificate: &'a str,
    pub key: &'a str,
}

pub(super) fn config(trust: Trust, credentials: Option<Credentials>) -> Result<ClientConfig> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let anchor = match trust {
        Trust::Fingerprint(fingerprint) => Anchor::Fingerprint(fingerprint),
        Trust::Pinned(pem) => {
            Anchor::Roots(roots(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten()))
        }
    };
    let verifier = Verifier { anchor, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::local)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(Credentials { certificate, key }) = credentials else {
        return Ok(builder.with_no_client_auth());
    };
    // A PEM error may quote a line of the key.
    let unreadable = |what| move |_| Error::local(format!("the client's {what} is not valid PEM"));
    let certificate = CertificateDer::from_pem_slice(certificate.as_bytes())
        .map_err(unreadable("certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(unreadable("key"))?;
    builder
        .with_client_auth_cert(vec![certificate], key)
        .map_err(|error| Error::local(format!("cannot use the client's certificate: {error}")))
}

fn roots<'a>(certificates: impl IntoIterator<Item = CertificateDer<'a>>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    roots
}

#[derive(Debug)]
enum Anchor {
    Roots(RootCertStore),
    Fingerprint(Digest),
}

/// A verifier that leaves the checks to rustls. It adds the choice of the CA, and errors that help.
#[derive(Debug)]
struct Verifier {
    anchor: Anchor,
    algorithms: WebPkiSupportedAlgorithms,
}

type TlsResult<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        let roots = match &self.anchor {
            Anchor::Roots(roots) => roots,
            Anchor::Fingerprint(fingerprint) => {
                let ca = chain.iter().find(|der| Digest::of(der) == *fingerprint);
                let other = "its CA is not the one that the token or fingerprint names, so nothing was sent";
                &roots([ca.ok_or_else(|| rustls::Error::General(other.into()))?.clone()])
            }
        };
        let parsed = ParsedCertificate::try_from(leaf)?;
        let algorithms = self.algorithms.all;
        rustls::client::verify_server_cert_signed_by_trust_anchor(
            &parsed, roots, chain, now, algorithms,
        )
        .map_err(|error| with_validity(error, leaf))?;
        rustls::client::verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A certificate outside its validity period nearly always means a wrong clock, so the error shows
/// both the period and the clock.
fn with_validity(error: rustls::Error, leaf: &CertificateDer) -> rustls::Error {
    use CertificateError::{ExpiredContext, NotValidYetContext};
    match (&error, Certificate::from_der(leaf)) {
        (
            rustls::Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }),
            Ok(Certificate { not_before, not_after, .. }),
        ) => rustls::Error::General(format!(
            "its certificate is valid from {not_before} to {not_after}, and this host's clock \
             says {:.0}",
            Timestamp::now()
        )),
        _ => error,
    }
}
