//! Reads `certificate_authorities` of site.yaml: what each named CA may sign, and for whom. The
//! server decides whether a request fits.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use cm_catalog::NodeName;
use cm_catalog::attribute::{Attribute, Input, Seconds};
use cm_catalog::types::{CaName, Usage};
use cm_compiler_core::pattern::Pattern;
use cm_diagnostic::{Diagnostic, Position};
use cm_value::yaml::{Fields, Node as Yaml, text};

const DEFAULT_MAX_LIFETIME: Seconds = Seconds(365 * 86_400);

/// The rules of one CA.
pub struct SigningPolicy {
    pub rules: Vec<SigningRule>,
}

pub struct SigningRule {
    nodes: Pattern,
    pub names: Vec<NamePattern>,
    pub usage: BTreeSet<Usage>,
    pub max_lifetime: Duration,
    pub position: Position,
}

/// An item of a rule's `names`.
#[derive(Debug)]
pub enum NamePattern {
    /// A lower-case name that may hold the two placeholders, and one `*` in each label.
    Dns(String),
    /// The prefix is at most as long as the address.
    Network { address: IpAddr, prefix: u32 },
}

impl SigningPolicy {
    pub(crate) fn read_all(node: &Yaml) -> Result<BTreeMap<String, Self>, Diagnostic> {
        let mut all = BTreeMap::new();
        for field in Fields::of(node, "`certificate_authorities`")?.iter() {
            let refuse = |message: String| Diagnostic::error(message).at(field.key_position);
            let name = field.key.parse::<CaName>().map_err(refuse)?;
            let rules = field.value.as_sequence();
            let rules = rules.ok_or_else(|| refuse(format!("`{name}` must be a list of rules")))?;
            let rules = rules.iter().map(SigningRule::read).collect::<Result<_, _>>()?;
            all.insert(name.to_string(), Self { rules });
        }
        Ok(all)
    }
}

impl SigningRule {
    fn read(node: &Yaml) -> Result<Self, Diagnostic> {
        let fields =
            Fields::of(node, "a CA's rule")?.only(&["match", "names", "usage", "max_lifetime"])?;
        let needed = |key: &str| {
            let error = || Diagnostic::error(format!("a CA's rule needs `{key}`"));
            fields.get(key).ok_or_else(|| error().at(node.position))
        };
        let pattern = needed("match")?;
        let nodes = Pattern::new(&text(pattern, "match")?)
            .map_err(|problem| Diagnostic::error(problem).at(pattern.position))?;
        let names = items(needed("names")?).iter().map(|item| {
            NamePattern::parse(&text(item, "names")?).ok_or_else(|| {
                Diagnostic::error("this is neither a DNS name, nor an address, nor a network")
                    .at(item.position)
                    .hint(format!(
                        "write 10.0.0.0/24, *.example.com, or a name with {} or {}",
                        NamePattern::CERTNAME,
                        NamePattern::HOSTNAME
                    ))
            })
        });
        let usage = items(needed("usage")?).iter().map(|item| attribute(item, "usage"));
        let max_lifetime = fields.get("max_lifetime").map(|it| attribute(it, "max_lifetime"));
        Ok(Self {
            nodes,
            names: names.collect::<Result<_, _>>()?,
            usage: usage.collect::<Result<_, _>>()?,
            max_lifetime: max_lifetime.transpose()?.unwrap_or(DEFAULT_MAX_LIFETIME).into(),
            position: node.position,
        })
    }

    /// Whether the rule's `match` selects this node.
    pub fn is_for(&self, node: &NodeName) -> bool {
        self.nodes.is_match(node.as_str())
    }
}

fn items(node: &Yaml) -> &[Yaml] {
    node.as_sequence().unwrap_or(std::slice::from_ref(node))
}

fn attribute<T: Attribute>(node: &Yaml, key: &str) -> Result<T, Diagnostic> {
    T::parse(&Input::Text(text(node, key)?)).map_err(|rejected| {
        let message = format!("`{key}` must be {}", T::expected());
        Diagnostic::error(message).at(node.position).maybe_hint(rejected.hint)
    })
}

impl NamePattern {
    pub const CERTNAME: &str = "%{trusted.certname}";
    pub const HOSTNAME: &str = "%{trusted.hostname}";

    pub fn parse(text: &str) -> Option<Self> {
        let (host, prefix) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        if let Ok(address) = host.parse::<IpAddr>() {
            let width = if address.is_ipv4() { 32 } else { 128 };
            let prefix = prefix.map_or(Some(width), |prefix| prefix.parse().ok())?;
            return if prefix <= width { Some(Self::Network { address, prefix }) } else { None };
        }
        let has_one_star = |label: &str| label.matches('*').count() <= 1;
        let is_numeric = text.chars().all(|c| c.is_ascii_digit() || ".*".contains(c));
        let example =
            text.replace(Self::CERTNAME, "a").replace(Self::HOSTNAME, "a").replace('*', "a");
        let is_name = example.parse::<NodeName>().is_ok() && (text == "*" || !is_numeric);
        if is_name && text.split('.').all(has_one_star) {
            Some(Self::Dns(text.to_ascii_lowercase()))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_or_a_broken_address_is_no_pattern() {
        for bad in ["", "%{facts.fqdn}", "10.0.0.0/33", "10.0.0.*", "10.0.0.256", "a**.b", "a/8"] {
            assert!(NamePattern::parse(bad).is_none(), "{bad}");
        }
    }
}
