use std::net::IpAddr;
use std::sync::Arc;

use super::{Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Line, List, attributes, checked_text};

attributes! {
    /// A line of /etc/hosts. The title is its first name. A line that gives the same name an
    /// address of the other IP version is left alone.
    pub struct Host {
        /// Whether it is there. Defaults to `present`. Without an `ip`, `absent` removes the lines
        /// of both IP versions.
        ensure: Presence,
        /// The first name, when the title is only a name for edges.
        name: HostName,
        /// The address.
        ip: Address,
        /// The line's other names. `[]` removes them all.
        host_aliases: List<HostName>,
        /// A comment at the end of the line.
        comment: Line,
        /// The file. Defaults to /etc/hosts.
        target: AbsolutePath,
    }
}

checked_text! {
    HostName: "a host name", is_host_name;
    Address: "an IP address", |text| Address::of(text).is_some();
}

impl Address {
    /// Reads an address, less any `%zone`.
    pub fn of(text: &str) -> Option<IpAddr> {
        match text.split_once('%') {
            Some((address, zone)) => {
                address.parse().ok().filter(|ip: &IpAddr| ip.is_ipv6() && is_host_name(zone))
            }
            None => text.parse().ok(),
        }
    }
}

fn is_host_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
}

impl Host {
    pub fn file(&self) -> &str {
        self.target.as_deref().unwrap_or("/etc/hosts")
    }
}

impl ResourceType for Host {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        if !is_host_name(written) {
            return Err("a host's name is made of letters, digits and `-._`".into());
        }
        Ok(written.to_ascii_lowercase().into())
    }

    fn check(&self, _title: &str) -> Result<(), String> {
        if self.ip.is_none() && !self.is_absent() { Err("it needs an `ip`".into()) } else { Ok(()) }
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Resource(Kind::File, self.file().into()));
        edges.extend(self.target.clone().map(|target| Implied::Parent(target.into())));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
