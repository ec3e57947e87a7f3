//! What cm reads from a certificate. Reading verifies nothing: that is the TLS handshake's job.

use std::time::Duration;

use cm_catalog::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use x509_parser::x509::AttributeTypeAndValue;

/// What a certificate's holder may do. The CA writes it as the subject's organisational unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Role {
    #[cfg_attr(feature = "schema", schemars(skip))]
    Node,
    #[cfg_attr(feature = "schema", schemars(skip))]
    Server,
    Admin,
    /// An operator runs the fleet, and has no say over other operators or the CA itself.
    Operator,
    ReadOnly,
    /// A publisher may publish modules and read the registry.
    Publisher,
    /// A provisioner may make tokens and retire nodes, within its scope.
    Provisioner,
}

impl Role {
    pub const OF_OPERATORS: [Self; 5] =
        [Self::Admin, Self::Operator, Self::ReadOnly, Self::Publisher, Self::Provisioner];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Server => "server",
            Self::Admin => "admin",
            Self::Operator => "operator",
            Self::ReadOnly => "read-only",
            Self::Publisher => "publisher",
            Self::Provisioner => "provisioner",
        }
    }

    pub fn is_operators(self) -> bool {
        Self::OF_OPERATORS.contains(&self)
    }
}

impl std::str::FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut all = [Self::Node, Self::Server].into_iter().chain(Self::OF_OPERATORS);
        all.find(|role| role.as_str() == text).ok_or("there is no such role")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not an X.509 certificate")]
pub struct InvalidCertificate;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Certificate {
    pub der: Vec<u8>,
    /// The serial number, in hexadecimal.
    pub serial: String,
    pub name: String,
    pub role: Option<Role>,
    /// The common name of the CA that signed it.
    pub issuer: String,
    /// The DER of the subject's public key info.
    pub public_key: Vec<u8>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Result<Self, InvalidCertificate> {
        let (_, parsed) =
            x509_parser::parse_x509_certificate(der).map_err(|_| InvalidCertificate)?;
        let text = |part: Option<&AttributeTypeAndValue>| {
            part.and_then(|part| part.as_str().ok()).unwrap_or_default().to_owned()
        };
        let time = |time: x509_parser::time::ASN1Time| {
            Timestamp::from_second(time.timestamp()).map_err(|_| InvalidCertificate)
        };
        let unit = text(parsed.subject().iter_organizational_unit().next());
        Ok(Self {
            der: der.to_vec(),
            serial: hex::encode(parsed.raw_serial()),
            name: text(parsed.subject().iter_common_name().next()),
            issuer: text(parsed.issuer().iter_common_name().next()),
            role: unit.parse().ok(),
            public_key: parsed.public_key().raw.to_vec(),
            not_before: time(parsed.validity().not_before)?,
            not_after: time(parsed.validity().not_after)?,
        })
    }

    /// Reads the first block of `pem`.
    pub fn from_pem(pem: &str) -> Result<Self, InvalidCertificate> {
        let (_, block) =
            x509_parser::pem::parse_x509_pem(pem.as_bytes()).map_err(|_| InvalidCertificate)?;
        Self::from_der(&block.contents)
    }

    pub fn fingerprint(&self) -> Digest {
        Digest::of(&self.der)
    }

    pub fn key_fingerprint(&self) -> Digest {
        Digest::of(&self.public_key)
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        now > self.not_after
    }

    /// Renewal starts at half of the validity, which leaves the other half for outages.
    pub fn is_due_for_renewal(&self, now: Timestamp) -> bool {
        now.duration_since(self.not_before) >= self.not_after.duration_since(now)
    }
}

/// The CAs that are trusted, oldest first: one, or two while the older is being replaced.
#[derive(Debug, Clone)]
pub struct Bundle(Vec<Certificate>);

impl Bundle {
    const WARNING: Duration = Duration::from_secs(365 * 86_400);

    pub fn from_pem(pem: &str) -> Result<Self, InvalidCertificate> {
        let all = x509_parser::pem::Pem::iter_from_buffer(pem.as_bytes())
            .map(|block| Certificate::from_der(&block.map_err(|_| InvalidCertificate)?.contents));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() { Err(InvalidCertificate) } else { Ok(Self(all)) }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.0.iter().map(|ca| ca.der.as_slice()).collect::<Vec<_>>().concat())
    }

    pub fn certificates(&self) -> &[Certificate] {
        &self.0
    }

    pub fn has(&self, fingerprint: Digest) -> bool {
        self.0.iter().any(|ca| ca.fingerprint() == fingerprint)
    }

    /// Whether the certificate is due, or not from the newest CA.
    pub fn would_renew(&self, certificate: &Certificate, now: Timestamp) -> bool {
        // A certificate that is not valid yet was issued while the server's clock was ahead.
        now < certificate.not_before
            || certificate.is_due_for_renewal(now)
            || self.0.last().is_none_or(|newest| newest.name != certificate.issuer)
    }

    /// The CAs that are in their last year.
    pub fn expiring(&self, now: Timestamp) -> impl Iterator<Item = &Certificate> {
        self.0.iter().filter(move |ca| ca.is_expired(now + Self::WARNING))
    }
}
