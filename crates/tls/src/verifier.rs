//! Decides whether a server is the one that was asked for.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::certificate::X509Certificate;
use x509_parser::x509::X509Version;

use crate::names::ImpliedName;
use crate::restated::{Adapted, Restated};
use crate::{Names, Trust};

/// rustls builds no path with more intermediates than this.
const MAX_INTERMEDIATES: u32 = 6;

/// What a server must prove, besides that it has its certificate's key.
#[derive(Debug, Clone)]
pub enum Check {
    /// The certificate must be trusted, and be for the server's name.
    Full { trust: Trust, names: Names, alias: Option<Alias> },
    /// The certificate must be trusted, and may be for any name. This is PostgreSQL's `verify-ca`.
    Issuer(Trust),
    /// Any certificate is accepted. This is PostgreSQL's `prefer` and `require`.
    Nothing,
}

/// The server at `host` must have a certificate for `name` instead. A proxy on the way to it still
/// needs one for its own name.
#[derive(Debug, Clone)]
pub struct Alias {
    pub host: ServerName<'static>,
    pub name: ServerName<'static>,
}

impl Check {
    /// The check for a web server.
    pub fn like_curl(trust: Trust) -> Self {
        Self::Full { trust, names: Names::LikeCurl, alias: None }
    }
}

#[derive(Debug)]
pub struct Verifier {
    pub check: Check,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.check {
            Check::Full { trust, names, alias } => {
                let alias = alias.as_ref().filter(|alias| alias.host == *host);
                let name = alias.map_or(host, |alias| &alias.name);
                let restated = restate(own, names.implied(&parse(own)?, name))?;
                self.check_trusted(own, &restated, chain, trust, now)?;
                verify_server_name(&ParsedCertificate::try_from(&restated.certificate)?, name)?;
            }
            Check::Issuer(trust) => {
                self.check_trusted(own, &restate(own, None)?, chain, trust, now)?;
            }
            Check::Nothing => {}
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let own = restate(own, None)?.certificate;
        crypto::verify_tls12_signature(message, &own, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let own = restate(own, None)?.certificate;
        crypto::verify_tls13_signature(message, &own, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    fn check_trusted(
        &self,
        own: &CertificateDer,
        restated: &Restated,
        chain: &[CertificateDer],
        trust: &Trust,
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = parse(own)?;
        check_period(&parsed, now)?;
        check_purpose(&parsed)?;
        let trusted = trust.certificates();
        if trusted.is_empty() {
            let remedy = "no CA is trusted here: install the package `ca-certificates` first";
            return Err(Error::General(remedy.into()));
        }
        if trusted.iter().any(|it| it == own) {
            return Ok(());
        }

        // rustls would let any trusted certificate sign for others, whatever its kind and age.
        let sent: Vec<_> = std::iter::once(own).chain(chain).flat_map(parse).collect();
        let (mut roots, mut lapsed) = (RootCertStore::empty(), None);
        for der in &trusted {
            let Ok(issuer) = parse(der) else { continue };
            if !may_issue(&issuer) || !reaches(&issuer, &sent) {
                continue;
            }
            match check_period(&issuer, now) {
                Ok(()) => drop(roots.add(der.clone())),
                Err(error) => lapsed = Some(error),
            }
        }
        if roots.is_empty()
            && let Some(error) = lapsed
        {
            return Err(error);
        }

        // Servers also send certificates that no path needs, so an unfit one is only left out.
        // rustls itself refuses one that is no CA, and says so.
        let intermediates: Vec<_> = (chain.iter())
            .filter(|der| parse(der).is_ok_and(|it| !it.is_ca() || may_issue(&it)))
            .flat_map(Restated::intermediate)
            .collect();
        let chain: Vec<_> = intermediates.iter().map(|it| it.certificate.clone()).collect();
        let all: Vec<_> = std::iter::once(restated).chain(&intermediates).collect();
        let adapt = |&algorithm| Adapted { restated: &all, algorithm };
        let adapted: Vec<_> = self.algorithms.all.iter().map(adapt).collect();
        let algorithms: Vec<&dyn SignatureVerificationAlgorithm> =
            adapted.iter().map(|it| it as _).collect();
        let own = ParsedCertificate::try_from(&restated.certificate)?;
        verify_server_cert_signed_by_trust_anchor(&own, &roots, &chain, now, &algorithms)
    }
}

fn parse<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>, Error> {
    let parsed = x509_parser::parse_x509_certificate(der);
    Ok(parsed.map_err(|_| CertificateError::BadEncoding)?.1)
}

fn restate(der: &CertificateDer, implied: Option<ImpliedName>) -> Result<Restated, Error> {
    Ok(Restated::server(der, implied).map_err(|_| CertificateError::BadEncoding)?)
}

fn has_issuer(certificate: &X509Certificate, issuer: &X509Certificate) -> bool {
    certificate.issuer().as_raw() == issuer.subject().as_raw()
}

/// Whether the issuers' names lead from the first of `sent` to `root`, through no more CAs than
/// `root` allows.
fn reaches(root: &X509Certificate, sent: &[X509Certificate]) -> bool {
    let limit = root.basic_constraints().ok().flatten().and_then(|it| it.value.path_len_constraint);
    let mut level: Vec<&X509Certificate> = sent.iter().take(1).collect();
    for _ in 0..=limit.unwrap_or(u32::MAX).min(MAX_INTERMEDIATES) {
        if level.iter().any(|it| has_issuer(it, root)) {
            return true;
        }
        level = sent.iter().filter(|ca| level.iter().any(|it| has_issuer(it, ca))).collect();
    }
    false
}

/// Whether a certificate may sign those of servers, by OpenSSL's rule.
fn may_issue(certificate: &X509Certificate) -> bool {
    if !is_for_servers(certificate) {
        return false;
    }
    let (Ok(constraints), Ok(usage)) = (certificate.basic_constraints(), certificate.key_usage())
    else {
        return false;
    };
    match (constraints, usage.map(|it| it.value.key_cert_sign())) {
        (_, Some(false)) => false,
        (Some(constraints), _) => constraints.value.ca,
        (None, Some(true)) => true,
        // Version 1 has no way to say that a root is a CA.
        (None, None) => {
            certificate.version() == X509Version::V1 && has_issuer(certificate, certificate)
        }
    }
}

fn check_period(certificate: &X509Certificate, now: UnixTime) -> Result<(), Error> {
    let (from, to) = (certificate.validity().not_before, certificate.validity().not_after);
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if (from.timestamp()..=to.timestamp()).contains(&now) {
        return Ok(());
    }
    let fault = if now < from.timestamp() { "is not valid yet" } else { "has expired" };
    Err(Error::General(format!(
        "the certificate of {:?} {fault}: it is for {from} to {to}",
        certificate.subject().to_string()
    )))
}

fn is_for_servers(certificate: &X509Certificate) -> bool {
    let purposes = certificate.extended_key_usage();
    purposes.is_ok_and(|it| it.is_none_or(|it| it.value.server_auth || it.value.any))
}

/// A CA's certificate may serve too, unless it says that its key only signs certificates.
fn check_purpose(certificate: &X509Certificate) -> Result<(), Error> {
    let unreadable = |_| CertificateError::BadEncoding;
    let mut may_serve = is_for_servers(certificate);
    if certificate.is_ca()
        && let Some(usage) = certificate.key_usage().map_err(unreadable)?
    {
        may_serve &= usage.value.digital_signature() || usage.value.key_encipherment();
    }
    if may_serve { Ok(()) } else { Err(CertificateError::InvalidPurpose.into()) }
}
