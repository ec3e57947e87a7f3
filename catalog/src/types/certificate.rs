use std::collections::BTreeSet;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use derive_more::Display;
use serde::{Serialize, Serializer};
use x509_parser::certificate::X509Certificate;

use super::{File, Implied, Presence, ResourceType};
use crate::NodeName;
use crate::attribute::{
    AbsolutePath, Account, Attribute, Input, List, Mode, Rejected, Seconds, attributes,
    checked_text, keywords,
};

const DEFAULT_LIFETIME: Seconds = Seconds(90 * 86_400);

attributes! {
    /// A TLS certificate from one of the server's named CAs. The title is its path. Its key is made
    /// on the node and never leaves it. It is renewed when a third of its lifetime is left.
    pub struct Certificate {
        /// `absent` removes the certificate and its key, and leaves `ca_file`.
        ensure: Presence,
        /// The certificate's path, when the title is only a name for edges.
        path: AbsolutePath,
        /// Where its private key is kept.
        key: AbsolutePath,
        /// The CA that signs it: one of `certificate_authorities` in site.yaml.
        ca: CaName,
        /// Where the CA's own certificates are written, for programs to trust.
        ca_file: List<AbsolutePath>,
        /// The names and addresses that the certificate is valid for. The first is also its common
        /// name. Defaults to the node's name.
        names: List<SubjectName>,
        /// Whether the certificate is for a server, a client or both. Defaults to `server`.
        usage: List<Usage>,
        /// How long the certificate is valid. Defaults to 90 days.
        lifetime: Seconds,
        /// The owner of the key and the certificate.
        owner: Account,
        /// The group of the key and the certificate.
        group: Account,
        /// The key's permissions. Defaults to 0600.
        key_mode: Mode,
    }
}

keywords! {
    #[derive(PartialOrd, Ord)]
    pub enum Usage {
        Server = "server",
        Client = "client",
    }
}

checked_text! {
    CaName: "a name of up to 40 lower-case letters, digits, `-` and `_`", |name| {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        (1..=40).contains(&name.len()) && name.chars().all(is_allowed)
    };
}

impl FromStr for CaName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(&text.into()).map_err(|_| format!("a CA needs {}", Self::expected()))
    }
}

/// A name in a certificate, in its one spelling.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum SubjectName {
    /// A DNS name, which may start with `*.`.
    Dns(String),
    Ip(IpAddr),
}

impl Serialize for SubjectName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Attribute for SubjectName {
    fn expected() -> String {
        "a DNS name or an IP address".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let text = input.text().ok_or_else(Rejected::default)?;
        if let Ok(address) = text.parse() {
            return Ok(Self::Ip(address));
        }
        let host = text.strip_prefix("*.").unwrap_or(text);
        // Without this check, a mistyped address would pass for a name.
        let is_numeric = host.chars().all(|c| c.is_ascii_digit() || c == '.');
        match host.parse::<NodeName>() {
            Ok(_) if !is_numeric => Ok(Self::Dns(text.to_ascii_lowercase())),
            _ => Err(Rejected::default()),
        }
    }
}

/// What a declaration has the CA certify, with the defaults filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub common_name: String,
    pub names: BTreeSet<SubjectName>,
    pub usage: BTreeSet<Usage>,
    pub lifetime: Duration,
}

impl Certificate {
    /// How long before its signing a certificate becomes valid, for clocks that are behind.
    pub const BACKDATING: Duration = Duration::from_secs(86_400);
    /// The part of the subject that names the node: `UID`, to which no program grants rights.
    pub const HOLDER_OID: &[u64] = &[0, 9, 2342, 19_200_300, 100, 1, 1];

    /// The node that a named CA signed the certificate for.
    pub fn holder<'a>(signed: &'a X509Certificate) -> Option<&'a str> {
        let part = signed.subject().iter_attributes().find(|part| {
            part.attr_type().iter().is_some_and(|arcs| arcs.eq(Self::HOLDER_OID.iter().copied()))
        });
        part?.as_str().ok()
    }

    pub fn terms(&self, node: &NodeName) -> Terms {
        let own = [SubjectName::Dns(node.to_string())];
        let names = self.names.as_deref().unwrap_or(&own);
        Terms {
            common_name: names.first().map(ToString::to_string).unwrap_or_default(),
            names: names.iter().cloned().collect(),
            usage: self.usage.as_deref().unwrap_or(&[Usage::Server]).iter().copied().collect(),
            lifetime: self.lifetime.unwrap_or(DEFAULT_LIFETIME).into(),
        }
    }

    pub fn ca_files(&self) -> &[AbsolutePath] {
        self.ca_file.as_deref().unwrap_or_default()
    }
}

impl ResourceType for Certificate {
    const NAMED_BY: Option<&'static str> = Some("path");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        File::title(written)
    }

    fn check(&self, title: &str) -> Result<(), String> {
        let is_trusted = |path: &str| self.ca_files().iter().any(|file| **file == *path);
        let problem = match self.key.as_deref() {
            None => "it needs `key`, the path of its private key",
            Some(key) if key == title || is_trusted(key) || is_trusted(title) => {
                "the certificate, `key` and `ca_file` must be different files"
            }
            _ if self.is_absent() => return Ok(()),
            _ if self.ca.is_none() => "it needs `ca`, the name of the CA that signs it",
            _ if self.names.as_ref().is_some_and(|it| it.is_empty()) => "its `names` is empty",
            _ if self.usage.as_ref().is_some_and(|it| it.is_empty()) => "its `usage` is empty",
            _ if self.lifetime == Some(Seconds(0)) => "its `lifetime` is 0",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Parent(title.clone()));
        let others = self.key.iter().chain(self.ca_files());
        edges.extend(others.map(|path| Implied::Parent(path.clone().into())));
        edges.extend(Implied::accounts(self.owner.as_ref(), self.group.as_ref()));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_spelling() {
        let parse = |text: &str| SubjectName::parse(&text.into()).ok().map(|it| it.to_string());
        for (written, spelled) in [("Web1.X", "web1.x"), ("0:0::1", "::1"), ("*.a.b", "*.a.b")] {
            assert_eq!(parse(written).as_deref(), Some(spelled));
        }
        for bad in ["", "*", "a.*.b", "w*.b", "10.0.0.256", "10.0.0.0/8", "a b", "a,O=b", "a."] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
