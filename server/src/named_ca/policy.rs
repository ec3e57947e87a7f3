//! Decides whether a CA's rules in site.yaml allow a certificate.
//!
//! Invariant: a policy sees a node's certificate name and nothing else of it, so no fact widens it.

use std::net::IpAddr;

use cm_catalog::NodeName;
use cm_catalog::types::{SubjectName, Terms};
use cm_compiler::{NamePattern, SigningPolicy, SigningRule};

/// A certificate must fit one rule wholly. The error says why each of the node's rules refuses it.
pub fn check(policy: &SigningPolicy, node: &NodeName, terms: &Terms) -> Result<(), String> {
    let mut objections = Vec::new();
    for rule in policy.rules.iter().filter(|rule| rule.is_for(node)) {
        let Some(what) = objection(rule, node, terms) else { return Ok(()) };
        objections.push(format!("the rule at {} does not allow {what}", rule.position));
    }
    if objections.is_empty() {
        return Err(format!("none of its rules in site.yaml matches {node}"));
    }
    Err(objections.join(", and "))
}

fn objection(rule: &SigningRule, node: &NodeName, terms: &Terms) -> Option<String> {
    let is_allowed = |name| rule.names.iter().any(|pattern| covers(pattern, name, node));
    if let Some(name) = terms.names.iter().find(|name| !is_allowed(name)) {
        return Some(format!("the name {name}"));
    }
    if let Some(usage) = terms.usage.difference(&rule.usage).next() {
        return Some(format!("{usage} usage"));
    }
    if terms.lifetime > rule.max_lifetime {
        return Some("so long a `lifetime`".into());
    }
    None
}

fn covers(pattern: &NamePattern, name: &SubjectName, node: &NodeName) -> bool {
    match (pattern, name) {
        (NamePattern::Network { address, prefix }, SubjectName::Ip(other)) => {
            let ((ours, width), (theirs, their_width)) = (bits(*address), bits(*other));
            width == their_width && (ours ^ theirs).unbounded_shr(width - prefix) == 0
        }
        (NamePattern::Dns(pattern), SubjectName::Dns(name)) => {
            let pattern = pattern
                .replace(NamePattern::CERTNAME, node.as_str())
                .replace(NamePattern::HOSTNAME, node.hostname());
            // A `*` stays within one label.
            let fits = |(pattern, label): (&str, &str)| match pattern.split_once('*') {
                Some((start, end)) => {
                    label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
                }
                None => pattern == label,
            };
            pattern.split('.').count() == name.split('.').count()
                && pattern.split('.').zip(name.split('.')).all(fits)
        }
        _ => false,
    }
}

/// An address as a number, and how many bits it has.
fn bits(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(address) => (address.to_bits().into(), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use cm_catalog::attribute::Attribute;

    use super::*;

    fn covers(pattern: &str, name: &str) -> bool {
        let name = SubjectName::parse(&name.into()).unwrap();
        let node = "db1.example.com".parse().unwrap();
        super::covers(&NamePattern::parse(pattern).unwrap(), &name, &node)
    }

    #[test]
    fn a_pattern_covers_whole_names_of_its_own_sort() {
        for (pattern, name, expected) in [
            (NamePattern::CERTNAME, "db1.example.com", true),
            (NamePattern::CERTNAME, "db2.example.com", false),
            ("%{trusted.hostname}.svc", "DB1.svc", true),
            ("*.example.com", "a.example.com", true),
            ("*.example.com", "*.example.com", true),
            ("*.example.com", "a.b.example.com", false),
            ("*.example.com", "example.com", false),
            ("db*.example.com", "*.example.com", false),
            ("a.example.com", "*.example.com", false),
            ("ab*ba", "aba", false),
            ("*", "10.0.0.1", false),
            ("0.0.0.0/0", "localhost", false),
            ("0.0.0.0/0", "::1", false),
            ("::/0", "fd00::1", true),
            ("10.0.0.0/8", "::ffff:10.0.0.1", false),
            ("127.0.0.1", "127.0.0.2", false),
        ] {
            assert_eq!(covers(pattern, name), expected, "{pattern} and {name}");
        }
    }

    #[test]
    fn a_network_ends_at_its_prefix() {
        let base = Ipv4Addr::new(172, 20, 99, 7);
        for (prefix, bit) in (0..=32).flat_map(|prefix| (0..32).map(move |bit| (prefix, bit))) {
            let other = Ipv4Addr::from_bits(base.to_bits() ^ (1 << (31 - bit)));
            assert_eq!(covers(&format!("{base}/{prefix}"), &other.to_string()), bit >= prefix);
        }
    }
}
