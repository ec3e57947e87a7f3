//! Who a node is, and what it says of itself.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// A node's own claims. They never stand in for its identity.
pub type Facts = serde_json::Map<String, serde_json::Value>;

/// A lower-cased DNS name, and so also safe as part of a path or a URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeName(String);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "{0:?} is not a node name: use a DNS name of at most 253 characters, made of letters, digits \
     and `-`, with dots between its parts"
)]
pub struct InvalidNodeName(String);

impl NodeName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part before the first dot.
    pub fn hostname(&self) -> &str {
        self.0.split_once('.').map_or(&self.0, |(hostname, _)| hostname)
    }

    /// The part after the first dot.
    pub fn domain(&self) -> Option<&str> {
        self.0.split_once('.').map(|(_, domain)| domain)
    }
}

impl FromStr for NodeName {
    type Err = InvalidNodeName;

    fn from_str(name: &str) -> Result<Self, InvalidNodeName> {
        // DNS has no `_` in host names, but enough real hosts do.
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && !label.ends_with('-')
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
        };
        if name.len() <= 253 && name.split('.').all(is_label) {
            Ok(Self(name.to_ascii_lowercase()))
        } else {
            Err(InvalidNodeName(name.chars().take(80).collect()))
        }
    }
}

impl TryFrom<String> for NodeName {
    type Error = InvalidNodeName;

    fn try_from(name: String) -> Result<Self, InvalidNodeName> {
        name.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::NodeName;

    #[test]
    fn a_node_name_is_a_lower_cased_dns_name() {
        let name: NodeName = "Web-1.Example.com".parse().unwrap();
        assert_eq!(name.as_str(), "web-1.example.com");
        assert_eq!((name.hostname(), name.domain()), ("web-1", Some("example.com")));
        for bad in ["", "..", "a/b", "a..b", "-a", "a.", "a b", "é", "*", &"a".repeat(64)] {
            assert!(bad.parse::<NodeName>().is_err(), "{bad:?}");
        }
    }
}
