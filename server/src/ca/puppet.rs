//! A Puppet site's certificate as proof of a node's name.
//!
//! Invariant: Puppet's CA is known only here, and never to TLS, so it opens no other route.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cm_api::{Code, Labels, PuppetProof};
use cm_catalog::NodeName;
use rustls::CertificateError;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use x509_parser::asn1_rs::{Any, FromDer};
use x509_parser::certificate::X509Certificate;

use super::AgentCa;
use crate::error::ApiError;

/// Puppet's OID. Below it, 1 is for registered extensions, 2 for a site's own and 3 for
/// authorisation.
const PUPPETS_ARC: &str = "1.3.6.1.4.1.34380.1.";
/// The names of the registered extensions, in the order of their numbers from 1.
const REGISTERED: &str = "uuid instance_id image_name preshared_key cost_center product project \
    application service employee created_by environment role software_version department cluster \
    provisioner region datacenter zone network securitypolicy cloudplatform apptier hostname owner";
/// This extension is a secret, so it becomes no label: every reader sees labels.
const PRESHARED_KEY: &str = "pp_preshared_key";

/// Gives the certificate's extensions, which Puppet too shows as `trusted.extensions`.
pub(super) fn verify(
    agent_ca: &AgentCa,
    name: &NodeName,
    csr: &str,
    proof: &PuppetProof,
) -> Result<Labels, ApiError> {
    let refusal = |why: &str| {
        ApiError::new(Code::ProofRefused, format!("the Puppet certificate is refused: {why}"))
    };
    let Some(puppet_ca) = &agent_ca.settings.puppet_ca else {
        return Err(
            refusal("this server knows no Puppet CA").hint("give it the setting `puppet_ca`")
        );
    };
    let der = CertificateDer::from_pem_slice(proof.certificate.as_bytes())
        .map_err(|_| refusal("it is not PEM"))?;
    let verifier = puppet_ca.verifier().map_err(|error| ApiError::internal(&error.message))?;
    verifier.verify_client_cert(&der, &[], UnixTime::now()).map_err(|it| refusal(&explain(it)))?;
    let (_, certificate) = X509Certificate::from_der(&der).map_err(|_| refusal("it is damaged"))?;

    // Puppet's CA may also have been imported as a named one, whose names are not those of nodes.
    if cm_catalog::types::Certificate::holder(&certificate).is_some() {
        return Err(refusal("it is a service's certificate"));
    }
    let holder = certificate.subject().iter_common_name().next().and_then(|it| it.as_str().ok());
    if !holder.is_some_and(|holder| holder.eq_ignore_ascii_case(name.as_str())) {
        return Err(refusal(&format!("it is not that of {name}")));
    }
    let key = &certificate.public_key().subject_public_key.data;
    let signature = BASE64_STANDARD.decode(&proof.signature).unwrap_or_default();
    let message = PuppetProof::message(name, csr);
    let mut algorithms = default_provider().signature_verification_algorithms.all.iter();
    if !algorithms.any(|it| it.verify_signature(key, &message, &signature).is_ok()) {
        return Err(refusal("the request is not signed with its key"));
    }
    let extensions = certificate.extensions().iter();
    Ok(extensions.filter_map(|it| label(&it.oid.to_id_string(), it.value)).collect())
}

fn explain(error: rustls::Error) -> String {
    let rustls::Error::InvalidCertificate(cause) = &error else { return error.to_string() };
    match cause {
        CertificateError::Revoked => "Puppet's CRL revokes it".into(),
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "it is not from the CA in the server's `puppet_ca`".into()
        }
        CertificateError::UnknownRevocationStatus => {
            "the server's `puppet_ca` has no CRL of its issuer".into()
        }
        CertificateError::ExpiredRevocationListContext { .. } => {
            "the CRL in the server's `puppet_ca` is out of date".into()
        }
        other => other.to_string(),
    }
}

fn label(oid: &str, value: &[u8]) -> Option<(String, String)> {
    let name = match oid.strip_prefix(PUPPETS_ARC)?.split_once('.')? {
        ("1", number) => {
            let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            index.and_then(|index| REGISTERED.split_whitespace().nth(index))
        }
        ("3", "1") => Some("authorization"),
        ("3", "13") => Some("auth_role"),
        ("2" | "3", _) => None,
        _ => return None,
    };
    let name = name.map_or_else(|| oid.to_owned(), |name| format!("pp_{name}"));
    // Old Puppet CAs wrote the bare text.
    let text = match Any::from_der(value) {
        Ok(([], string)) => string.data,
        _ => value,
    };
    let text = String::from_utf8_lossy(text).replace(char::is_control, " ");
    if name == PRESHARED_KEY { None } else { Some((name, text)) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn extensions_have_the_names_that_puppet_gives_them() {
        for (arc, value, expected) in [
            ("1.1", &b"\x0c\x03web"[..], Some("pp_uuid=web")),
            ("1.13", b"web", Some("pp_role=web")),
            ("1.26", b"\x0c\x00", Some("pp_owner=")),
            ("1.27", b"web", Some("1.3.6.1.4.1.34380.1.1.27=web")),
            ("2.1", b"web", Some("1.3.6.1.4.1.34380.1.2.1=web")),
            ("3.13", b"web", Some("pp_auth_role=web")),
            ("1.4", b"secret", None),
            ("4.1", b"web", None),
        ] {
            let found = super::label(&format!("{}{arc}", super::PUPPETS_ARC), value);
            assert_eq!(found.map(|(name, text)| format!("{name}={text}")).as_deref(), expected);
        }
    }
}
