//! The server's side of TLS: its own certificate, and whose clients it lets in.
//!
//! The certificate lives in one file with its key, so the pair is replaced in one step.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;

use cm_api::Certificate;
use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use cm_system::host_name;
use jiff::Timestamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{NoServerSessionStorage, ParsedCertificate, WebPkiClientVerifier};
use rustls::{CipherSuite, ServerConfig};
use x509_parser::parse_x509_certificate;

use super::{Authorities, Authority, OWN_LIFETIME, new_key, read, write};
use crate::context::Context;
use crate::settings::Settings;

const DOING: &str = "cannot set up TLS";

/// Writes the server's certificate only if it is missing, wrong or due for renewal.
pub fn tls_config(
    settings: &Settings,
    address: SocketAddr,
    authorities: &Authorities,
) -> Result<Arc<ServerConfig>, Diagnostic> {
    let path = settings.state_dir.join("server.pem");
    let (names, signer) = (names(settings, address), authorities.of_servers());
    let pem = match read(&path)? {
        Some(pem) if is_current(&pem, signer) && has_names(&pem, &names) => pem,
        _ => {
            let key = new_key()?;
            let names = Vec::from_iter(names);
            tracing::info!("issuing the server's certificate for {}", names.join(", "));
            let certificate = signer.issue_server(names, &key, OWN_LIFETIME);
            let pem = certificate.context("cannot sign")? + &key.serialize_pem();
            write(&path, &pem, 0o600)?;
            pem
        }
    };
    let using = format!("cannot use {} (delete it to have a new one made)", path.display());
    let mut chain = vec![CertificateDer::from_pem_slice(pem.as_bytes()).context(&using)?];
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).context(&using)?;
    if let Some(outgoing) = &authorities.outgoing {
        chain.push(authorities.current.cross_sign(outgoing, OWN_LIFETIME).context(DOING)?.into());
    }
    let mut roots = rustls::RootCertStore::empty();
    for ca in authorities.all() {
        // The chain includes the CAs, as an enrolling agent has only a fingerprint.
        chain.push(ca.certificate.der.clone().into());
        roots.add(ca.certificate.der.clone().into()).context(DOING)?;
    }

    let mut provider = rustls::crypto::aws_lc_rs::default_provider();
    // AES-128 comes first: it is as strong as the P-256 keys, and processors have instructions for
    // its hash.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    let provider = Arc::new(provider);
    // Enrolment and health checks come without a certificate. A wrong one ends the handshake.
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
        .allow_unauthenticated()
        .build()
        .context(DOING)?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .context(DOING)?
        .with_client_cert_verifier(Arc::new(super::not_yet_valid::AllowNotYetValid(verifier)))
        .with_single_cert(chain, key)
        .context(&using)?;
    // An agent makes one connection in a run, so a session would never be resumed.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    config.ignore_client_order = true;
    Ok(config.into())
}

fn names(settings: &Settings, address: SocketAddr) -> BTreeSet<String> {
    let mut names = settings.names.clone();
    names.extend(["localhost", "127.0.0.1", "::1"].map(String::from));
    let of_host = [host_name::own(), host_name::full()];
    names.extend(of_host.iter().flat_map(|it| it.parse::<NodeName>()).map(|it| it.to_string()));
    names.insert(address.ip().to_string());
    names
}

fn is_current(pem: &str, signer: &Authority) -> bool {
    let now = Timestamp::now();
    Certificate::from_pem(pem).is_ok_and(|certificate| {
        certificate.not_before <= now
            && !certificate.is_due_for_renewal(now)
            && is_signed_by(&certificate, signer)
    })
}

fn is_signed_by(leaf: &Certificate, authority: &Authority) -> bool {
    match (parse_x509_certificate(&leaf.der), parse_x509_certificate(&authority.certificate.der)) {
        (Ok((_, leaf)), Ok((_, ca))) => leaf.verify_signature(Some(ca.public_key())).is_ok(),
        _ => false,
    }
}

/// Whether the certificate is for exactly these names.
fn has_names(pem: &str, names: &BTreeSet<String>) -> bool {
    let check = || {
        let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok()?;
        let (_, x509) = parse_x509_certificate(&der).ok()?;
        let count = x509.subject_alternative_name().ok()??.value.general_names.len();
        let parsed = ParsedCertificate::try_from(&der).ok()?;
        let covers = |name: &String| {
            ServerName::try_from(name.as_str())
                .is_ok_and(|name| rustls::client::verify_server_name(&parsed, &name).is_ok())
        };
        Some(count == names.len() && names.iter().all(covers))
    };
    check().unwrap_or(false)
}
