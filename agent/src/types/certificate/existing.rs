//! The certificate that a node has, and whether it has to be replaced.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::report::Step;
use cm_catalog::types::{Certificate, SubjectName, Terms, Usage};
use jiff::Timestamp;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::parse_x509_pem;

#[derive(Debug, Clone)]
pub struct ExistingCertificate {
    pub terms: Terms,
    pub public_key: Vec<u8>,
    /// The node that cm had the certificate signed for.
    holder: Option<String>,
    expires: Timestamp,
    signer: Signer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Signer {
    /// There is no server to ask.
    Unknown,
    Other,
    Present {
        expires: Timestamp,
    },
}

impl ExistingCertificate {
    /// Parses a certificate. `signer` is the CA's certificate: `None` if it is unknown,
    /// `Some(None)` if it is not made yet, or else its PEM.
    pub fn read(pem: &[u8], signer: Option<Option<&str>>) -> Option<Self> {
        let (_, block) = parse_x509_pem(pem).ok()?;
        let it = block.parse_x509().ok()?;
        let (start, end) = (it.validity().not_before.timestamp(), expiry(&it)?);
        let window = Duration::from_secs((end.as_second() - start).try_into().ok()?);
        let alternatives = it.subject_alternative_name().ok()?;
        let names = alternatives.iter().flat_map(|names| &names.value.general_names);
        let purposes = it.extended_key_usage().ok()?.map(|it| it.value);
        let usage = purposes
            .iter()
            .flat_map(|it| [(Usage::Server, it.server_auth), (Usage::Client, it.client_auth)]);
        let common_name = it.subject().iter_common_name().next().and_then(|it| it.as_str().ok());
        Some(Self {
            terms: Terms {
                common_name: common_name.unwrap_or_default().to_owned(),
                names: names.filter_map(subject_name).collect(),
                usage: usage.filter_map(|(usage, has)| has.then_some(usage)).collect(),
                lifetime: window.saturating_sub(Certificate::BACKDATING),
            },
            public_key: it.public_key().raw.to_vec(),
            holder: Certificate::holder(&it).map(str::to_owned),
            expires: end,
            signer: signer.map_or(Signer::Unknown, |pem| {
                pem.and_then(|pem| signed_by(&it, pem)).unwrap_or(Signer::Other)
            }),
        })
    }

    /// Whether cm made the key on this node. Any other key came with a supplied certificate or a
    /// cloned disk, so others may have it too.
    pub fn was_made_for(&self, node: &NodeName) -> bool {
        self.holder.as_deref() == Some(node.as_str())
    }

    /// Why the certificate has to be issued anew, whatever the time.
    pub fn differences(&self, wanted: &Terms) -> Vec<Step> {
        let (own, mut steps) = (&self.terms, Vec::new());
        if own.names != wanted.names {
            steps.push(Step::update("names", listed(&own.names), listed(&wanted.names)));
        } else if own.common_name != wanted.common_name {
            steps.push(Step::update("common name", &own.common_name, &wanted.common_name));
        }
        if own.usage != wanted.usage {
            steps.push(Step::update("usage", listed(&own.usage), listed(&wanted.usage)));
        }
        let may_be_cut_short = self.ends_with_its_ca() || self.signer == Signer::Unknown;
        if own.lifetime > wanted.lifetime || own.lifetime < wanted.lifetime && !may_be_cut_short {
            steps.push(Step::update("lifetime", period(own.lifetime), period(wanted.lifetime)));
        }
        if self.signer == Signer::Other {
            steps.push(Step::action("reissue").note("the CA signs with another key"));
        }
        steps
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.expires.duration_since(now).as_secs_f64() <= self.terms.lifetime.as_secs_f64() / 3.0
    }

    /// Whether the certificate expires with its CA, so that a new one would last no longer.
    pub fn ends_with_its_ca(&self) -> bool {
        self.signer == Signer::Present { expires: self.expires }
    }

    pub fn expires(&self) -> Timestamp {
        self.expires
    }
}

fn expiry(certificate: &X509Certificate) -> Option<Timestamp> {
    Timestamp::from_second(certificate.validity().not_after.timestamp()).ok()
}

fn signed_by(certificate: &X509Certificate, pem: &str) -> Option<Signer> {
    let (_, block) = parse_x509_pem(pem.as_bytes()).ok()?;
    let ca = block.parse_x509().ok()?;
    certificate.verify_signature(Some(ca.public_key())).ok()?;
    if certificate.issuer() == ca.subject() {
        Some(Signer::Present { expires: expiry(&ca)? })
    } else {
        None
    }
}

fn subject_name(name: &GeneralName) -> Option<SubjectName> {
    match name {
        GeneralName::DNSName(name) => Some(SubjectName::Dns(name.to_ascii_lowercase())),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(*bytes).map(IpAddr::from)).ok().map(SubjectName::Ip)
        }
        _ => None,
    }
}

pub fn listed<T: ToString>(items: &BTreeSet<T>) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

fn period(length: Duration) -> String {
    let seconds = length.as_secs();
    let mut units = [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter();
    let (size, unit) = units.find(|(size, _)| seconds.is_multiple_of(*size)).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    fn found(days: u32, ca_days: u32) -> ExistingCertificate {
        let terms = Certificate::default().terms(&"web1".parse().unwrap());
        ExistingCertificate {
            terms: Terms { lifetime: DAY * days, ..terms },
            public_key: Vec::new(),
            holder: None,
            expires: Timestamp::UNIX_EPOCH + DAY * days,
            signer: Signer::Present { expires: Timestamp::UNIX_EPOCH + DAY * ca_days },
        }
    }

    #[test]
    fn renewal_is_due_for_the_last_third_and_after() {
        let due =
            [0, 59, 60, 90, 500].map(|d| found(90, 999).is_due(Timestamp::UNIX_EPOCH + DAY * d));
        assert_eq!(due, [false, false, true, true, true]);
    }

    #[test]
    fn a_lifetime_that_the_cas_own_cut_short_is_no_difference() {
        let wanted = found(90, 999).terms;
        assert_eq!(found(90, 999).differences(&wanted), []);
        assert_eq!(found(40, 40).differences(&wanted), []);
        assert_eq!(found(40, 999).differences(&wanted), [Step::update("lifetime", "40d", "90d")]);
        assert_eq!(found(100, 100).differences(&wanted), [Step::update("lifetime", "100d", "90d")]);
    }
}
