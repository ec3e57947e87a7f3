//! One key of a named CA: making it, taking it over, and signing with it.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cm_api::{CaImport, Certificate, NamedCaKeyState};
use cm_catalog::NodeName;
use cm_catalog::types::{self, SubjectName, Terms, Usage};
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use x509_parser::asn1_rs::{Any, BitString, FromDer, Sequence, ToDer};
use x509_parser::parse_x509_certificate;
use x509_parser::pem::Pem;

use crate::error::ApiError;
use crate::store::{Store, StoredCaKey};

const CA_LIFETIME: Duration = Duration::from_secs(20 * 365 * 86_400);
const SEALED_AS: &str = "named ca key";

pub struct CaKey {
    /// The key's own certificate, and then those of the CAs above it.
    chain: Vec<Certificate>,
    pub certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
}

impl CaKey {
    pub fn generate(name: &str) -> Result<Self, ApiError> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        // Two keys get different names, so that programs can trust both during a rotation.
        let name = format!("cm {name} CA {:08x}", u32::from_be_bytes(random()?));
        let mut params = dated(&name, CA_LIFETIME)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self::new(&params.self_signed(&key)?.pem(), key).map_err(ApiError::internal)
    }

    /// Refuses whatever could not sign a certificate that programs accept.
    pub fn import(given: &CaImport) -> Result<Self, String> {
        let pem = blocks(&given.key).into_iter().find(|block| block.label.ends_with("PRIVATE KEY"));
        let key = pem.and_then(|block| KeyPair::try_from(block.contents).ok()).ok_or(
            "the key is not an RSA key of at least 2048 bits, an ECDSA key or an Ed25519 key, in \
             PEM and with no passphrase",
        )?;
        let it = Self::new(&given.certificate, key)?;
        let Certificate { not_before, not_after, .. } = it.certificate;
        if !(not_before..not_after).contains(&Timestamp::now()) {
            return Err(format!("the certificate is valid only from {not_before} to {not_after}"));
        }
        Ok(it)
    }

    fn new(pem: &str, key: KeyPair) -> Result<Self, String> {
        const NO_CERTIFICATE: &str = "the certificate is not X.509 in PEM";
        let chain = blocks(pem).into_iter().filter(|block| block.label == "CERTIFICATE");
        let chain = chain.map(|block| Certificate::from_der(&block.contents));
        let chain = chain.collect::<Result<Vec<_>, _>>().map_err(|_| NO_CERTIFICATE)?;
        let certificate = chain.first().ok_or(NO_CERTIFICATE)?.clone();
        let (_, parsed) = parse_x509_certificate(&certificate.der).map_err(|_| NO_CERTIFICATE)?;
        let usage = parsed.key_usage().ok().flatten();
        if !parsed.is_ca() || usage.is_some_and(|usage| !usage.value.key_cert_sign()) {
            return Err("the certificate is not that of a CA: it may not sign others".into());
        }
        if parsed.subject().iter().any(|part| part.iter().count() != 1) {
            return Err("cm cannot sign for a CA whose subject joins attributes with `+`".into());
        }
        if key.subject_public_key_info() != certificate.public_key {
            return Err("the key does not belong to the first certificate".into());
        }
        let issuer = Issuer::from_ca_cert_der(&certificate.der[..].into(), key);
        let issuer = issuer.map_err(|error| format!("the certificate cannot be used: {error}"))?;
        Ok(Self { chain, certificate, issuer })
    }

    pub fn open(store: &Store, stored: &StoredCaKey) -> Result<Self, ApiError> {
        let key = KeyPair::try_from(&store.unseal(SEALED_AS, &stored.sealed_key)?[..])?;
        Self::new(&stored.certificate, key).map_err(ApiError::internal)
    }

    /// The certificates are written anew, so nothing else of an imported file is kept.
    pub fn seal(&self, store: &Store, state: NamedCaKeyState) -> Result<StoredCaKey, ApiError> {
        let sealed_key = store.seal(SEALED_AS, self.issuer.key().serialized_der())?;
        Ok(StoredCaKey {
            state,
            certificate: self.chain.iter().map(|it| to_pem(&it.der)).collect(),
            sealed_key,
        })
    }

    /// Gives the certificate, and then the intermediate CAs.
    pub fn issue(
        &self,
        node: &NodeName,
        terms: &Terms,
        key: &impl PublicKeyData,
    ) -> Result<String, rcgen::Error> {
        let mut params = dated(&terms.common_name, terms.lifetime)?;
        params.not_after =
            params.not_after.min(SystemTime::from(self.certificate.not_after).into());
        let holder = DnType::from_oid(types::Certificate::HOLDER_OID);
        params.distinguished_name.push(holder, node.as_str());
        for name in &terms.names {
            params.subject_alt_names.push(match name {
                SubjectName::Dns(name) => SanType::DnsName(name.as_str().try_into()?),
                SubjectName::Ip(address) => SanType::IpAddress(*address),
            });
        }
        let purposes = terms.usage.iter().map(|usage| match usage {
            Usage::Server => ExtendedKeyUsagePurpose::ServerAuth,
            Usage::Client => ExtendedKeyUsagePurpose::ClientAuth,
        });
        params.extended_key_usages = purposes.collect();
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.use_authority_key_identifier_extension = true;
        let draft = params.signed_by(key, &self.issuer)?;
        let own = self.with_exact_issuer(draft.der());
        let own = own.ok_or(rcgen::Error::CouldNotParseCertificate)?;
        let intermediates = self.chain.iter().filter(|it| !is_root(it)).map(|it| &it.der);
        Ok([&own].into_iter().chain(intermediates).map(|der| to_pem(der)).collect())
    }

    /// Programs find a CA by its subject's very bytes, and rcgen keeps only one of an attribute
    /// that is repeated, as in `DC=com, DC=example`. So this puts those bytes in, and signs again.
    fn with_exact_issuer(&self, draft: &[u8]) -> Option<Vec<u8>> {
        const ISSUER: usize = 3;
        let (_, ca) = parse_x509_certificate(&self.certificate.der).ok()?;
        let [body, algorithm, _] = elements(draft)?[..] else { return None };
        let mut fields = elements(body)?;
        *fields.get_mut(ISSUER)? = ca.subject().as_raw();
        let body = sequence(&fields)?;
        let signature = self.issuer.key().sign(&body).ok()?;
        sequence(&[&body, algorithm, &BitString::new(0, &signature).to_der_vec().ok()?])
    }
}

/// The DER of each element of a sequence.
fn elements(sequence: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut rest, mut all) = (Any::from_der(sequence).ok()?.1.data, Vec::new());
    while !rest.is_empty() {
        let (after, _) = Any::from_der(rest).ok()?;
        all.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    Some(all)
}

fn sequence(elements: &[&[u8]]) -> Option<Vec<u8>> {
    Sequence::new(elements.concat().into()).to_der_vec().ok()
}

fn dated(common_name: &str, lifetime: Duration) -> Result<CertificateParams, rcgen::Error> {
    let (mut params, now) = (CertificateParams::default(), SystemTime::now());
    params.not_before = (now - types::Certificate::BACKDATING).into();
    params.not_after = (now + lifetime).into();
    params.serial_number = Some(random::<16>()?.to_vec().into());
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}

fn random<const N: usize>() -> Result<[u8; N], rcgen::Error> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| rcgen::Error::RingUnspecified)?;
    Ok(bytes)
}

fn is_root(certificate: &Certificate) -> bool {
    parse_x509_certificate(&certificate.der).is_ok_and(|(_, it)| it.subject() == it.issuer())
}

fn blocks(pem: &str) -> Vec<Pem> {
    Pem::iter_from_buffer(pem.as_bytes()).map_while(Result::ok).collect()
}

fn to_pem(der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|it| STANDARD.encode(it) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
