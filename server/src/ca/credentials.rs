//! The server's own certificate. It lives in one file with its key, so the pair is replaced in
//! one step.

use std::collections::BTreeSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use cm_catalog::NodeName;
use cm_catalog::api::Certificate;
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use x509_parser::parse_x509_certificate;

use super::{Authority, new_key, read, write};
use crate::{Context, Server};

#[derive(Debug)]
pub struct Credentials(ArcSwap<CertifiedKey>);

impl Credentials {
    pub fn open(server: &Server) -> Result<Self, Diagnostic> {
        Ok(Self(ArcSwap::from_pointee(Self::own_certificate(server)?)))
    }

    /// Writes only what is missing, wrong or due. New connections get a new certificate at once.
    pub fn renew(&self, server: &Server) -> Result<(), Diagnostic> {
        self.0.store(Self::own_certificate(server)?.into());
        Ok(())
    }

    fn names(server: &Server) -> BTreeSet<String> {
        let mut names = server.settings.names.clone();
        names.extend(["localhost", "127.0.0.1", "::1"].map(String::from));
        let hostname = nix::unistd::gethostname().unwrap_or_default();
        names.extend(hostname.to_string_lossy().parse::<NodeName>().map(|name| name.to_string()));
        names.insert(server.local_address.ip().to_string());
        names
    }

    fn own_certificate(server: &Server) -> Result<CertifiedKey, Diagnostic> {
        let path = server.settings.state_dir.join("server.pem");
        let names = Self::names(server);
        let pem = match read(&path)? {
            Some(pem) if is_current(&pem, server) && has_names(&pem, &names) => pem,
            _ => {
                let key = new_key()?;
                let names = Vec::from_iter(names);
                tracing::info!("issuing the server's certificate for {}", names.join(", "));
                let certificate = server.authority.issue_server(names, &key);
                let pem = certificate.context("cannot sign")? + &key.serialize_pem();
                write(&path, &pem, 0o600)?;
                pem
            }
        };
        let using = format!("cannot use {} (delete it to have a new one made)", path.display());
        // The CA goes along, as an enrolling agent has only its fingerprint.
        let chain = vec![
            CertificateDer::from_pem_slice(pem.as_bytes()).context(&using)?,
            server.authority.certificate.der.clone().into(),
        ];
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).context(&using)?;
        CertifiedKey::from_der(chain, key, &rustls::crypto::aws_lc_rs::default_provider())
            .context(&using)
    }
}

impl ResolvesServerCert for Credentials {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }
}

pub(super) fn is_current(pem: &str, server: &Server) -> bool {
    let now = Timestamp::now();
    Certificate::from_pem(pem).is_ok_and(|certificate| {
        certificate.not_before <= now
            && !certificate.is_due_for_renewal(now)
            && !server.revocations.contains(&certificate.serial)
            && is_signed_by(&certificate, &server.authority)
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
