//! What cm reads from a certificate. Reading verifies nothing: that is the TLS handshake's job.

use jiff::Timestamp;
use x509_parser::x509::AttributeTypeAndValue;

use crate::Digest;

/// What a certificate's holder may do. The CA writes it as the subject's organisational unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Node,
    Admin,
    /// May publish modules and read the registry.
    Publisher,
    Server,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Admin => "admin",
            Self::Publisher => "publisher",
            Self::Server => "server",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not an X.509 certificate")]
pub struct InvalidCertificate;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Certificate {
    pub der: Vec<u8>,
    /// In hexadecimal.
    pub serial: String,
    pub name: String,
    pub role: Option<Role>,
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
            role: [Role::Node, Role::Admin, Role::Publisher, Role::Server]
                .into_iter()
                .find(|role| role.as_str() == unit),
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

    pub fn is_expired(&self, now: Timestamp) -> bool {
        now > self.not_after
    }

    /// Renewal starts at half of the validity, which leaves the other half for outages.
    pub fn is_due_for_renewal(&self, now: Timestamp) -> bool {
        now.duration_since(self.not_before) >= self.not_after.duration_since(now)
    }
}
