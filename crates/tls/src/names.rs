//! Decides which name counts for a certificate besides its subject alternative names.

use std::net::IpAddr;

use rustls::pki_types::{DnsName, ServerName};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;

/// The tools differ in when the subject's common name (CN) counts as a name of the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Names {
    /// The CN counts if no alternative name is a host name or an address.
    LikeCurl,
    /// The CN counts if no alternative name is of the kind, host name or address, that is asked
    /// for. An address also counts where it is written as a host name.
    LikePsql,
    /// The CN never counts.
    LikeKubectl,
}

/// A name that counts although it is not among the alternative names.
pub(crate) enum ImpliedName<'a> {
    Host(&'a str),
    Address(IpAddr),
}

impl Names {
    pub(crate) fn implied<'a>(
        self,
        certificate: &'a X509Certificate,
        wanted: &ServerName,
    ) -> Option<ImpliedName<'a>> {
        let extension = certificate.subject_alternative_name().ok()?;
        let listed = extension.map_or(&[][..], |it| &it.value.general_names);
        // An entry that cannot be read might be a host name, so it rules the CN out too.
        let has_host = listed
            .iter()
            .any(|it| matches!(it, GeneralName::DNSName(_) | GeneralName::Invalid(..)));
        let has_address = listed.iter().any(|it| matches!(it, GeneralName::IPAddress(_)));
        let mut common_names = certificate.subject().iter_common_name();
        let common_name = match (self, wanted) {
            (Self::LikeCurl, _) if !has_host && !has_address => common_names.last(),
            (Self::LikePsql, ServerName::DnsName(_)) if !has_host => common_names.next(),
            (Self::LikePsql, ServerName::IpAddress(address)) => {
                let address = IpAddr::from(*address);
                if listed.contains(&GeneralName::DNSName(&address.to_string())) {
                    return Some(ImpliedName::Address(address));
                }
                if has_address { None } else { common_names.next() }
            }
            _ => None,
        };
        let text = common_name?.as_str().ok()?;
        if let Ok(address) = text.parse() {
            return Some(ImpliedName::Address(address));
        }
        let is_host = DnsName::try_from(text.strip_prefix("*.").unwrap_or(text)).is_ok();
        if is_host { Some(ImpliedName::Host(text)) } else { None }
    }
}
