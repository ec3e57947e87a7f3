use std::net::IpAddr;
use std::sync::Arc;

use super::{Implied, Kind, Presence, ResourceType};
use crate::attribute::{AbsolutePath, Line, List, attributes, checked_text};

attributes! {
    /// A name in /etc/hosts. The title is the first name of its line. The name is taken off lines
    /// with another address of the same IP version, and every name that the resource has not declared
    /// keeps its address. One name can be declared for each IP version and each `target`: the second
    /// is then shown as `Host[db (IPv6)]`.
    pub struct Host {
        /// Whether the name is in the file. Defaults to `present`. Without an `ip`, `absent`
        /// removes the name for both IP versions. The aliases that the resource declares, or last
        /// declared, go too.
        ensure: Presence,
        /// The first name, when the title is only a name for edges.
        name: HostName,
        /// The address.
        ip: Address,
        /// The line's other names. `[]` removes them all, but for `localhost` and its like, such as
        /// `ip6-loopback`.
        host_aliases: List<HostName>,
        /// A comment at the end of the line.
        comment: Line,
        /// The file. Defaults to /etc/hosts.
        target: AbsolutePath,
        /// Whether the resource is the last line that starts with its name, of either IP version. That
        /// line then changes as a whole, and no other is touched; `absent` removes every such line.
        /// An existing line needs no `ip`. Defaults to `false`.
        whole_line: bool,
        /// With `whole_line`, the name as the line spells it, if that is not in lower case.
        spelling: HostName,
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

    /// The host name in a title, which may be one from [`Host::title_beside`].
    pub fn name_in(title: &str) -> &str {
        let name = title.strip_suffix(')').and_then(|title| title.split_once(" (IPv"));
        name.map_or(title, |(name, _)| name)
    }

    /// A title of its own, if `first` has this title but is a line of another IP version or file.
    pub fn title_beside(&self, first: &Self, title: &str) -> Option<Arc<str>> {
        let version = |host: &Self| {
            Some(if Address::of(host.ip.as_deref()?)?.is_ipv4() { "IPv4" } else { "IPv6" })
        };
        let (own, other) = (version(self)?, version(first)?);
        let has_whole_line = [self, first].iter().any(|it| it.whole_line == Some(true));
        // A declaration that only repeats the address adds to the other, whatever file that names.
        let is_addition = self.ip == first.ip
            && (self.target.is_none() || first.target.is_none())
            && !has_whole_line;
        if self.file() != first.file() && !is_addition {
            Some(format!("{title} ({own} in {})", self.file()).into())
        } else if own != other && !has_whole_line {
            Some(format!("{title} ({own})").into())
        } else {
            None
        }
    }
}

impl ResourceType for Host {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        let name = Self::name_in(written);
        if !is_host_name(name) {
            return Err("a host's name is made of letters, digits and `-._`".into());
        }
        Ok(format!("{}{}", name.to_ascii_lowercase(), &written[name.len()..]).into())
    }

    fn check(&self, title: &str) -> Result<(), String> {
        let is_whole_line = self.whole_line == Some(true);
        let fits =
            |spelling: &str| is_whole_line && spelling.eq_ignore_ascii_case(Self::name_in(title));
        if !self.spelling.as_deref().is_none_or(fits) {
            return Err(
                "`spelling` needs `whole_line`, and differs from the name only in case".into()
            );
        }
        if self.ip.is_none() && !self.is_absent() && !is_whole_line {
            return Err("it needs an `ip`".into());
        }
        Ok(())
    }

    fn implied(&self, _title: &Arc<str>, edges: &mut Vec<Implied>) {
        edges.push(Implied::Resource(Kind::File, self.file().into()));
        edges.extend(self.target.clone().map(|target| Implied::Parent(target.into())));
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}
