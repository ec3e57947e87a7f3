//! The host's names and interfaces, from its own files and its kernel.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{line, read};

#[derive(Default)]
struct Interface {
    mac: Option<[u8; 6]>,
    v4: Vec<Binding>,
    v6: Vec<Binding>,
}

#[derive(Clone, Copy)]
struct Binding {
    address: IpAddr,
    netmask: IpAddr,
    network: IpAddr,
}

pub fn networking() -> Value {
    let interfaces = interfaces();
    let primary = default_interface(&read("/proc/net/route")).or_else(|| {
        let reachable =
            |found: &Interface| found.v4.iter().chain(&found.v6).any(Binding::is_public);
        interfaces.iter().find(|(_, found)| reachable(found)).map(|(name, _)| name.clone())
    });
    let main = primary.as_ref().and_then(|name| Some(interfaces.get(name)?.summary(name)));
    let mut fact = main.unwrap_or_else(|| json!({}));
    fact["primary"] = primary.into();
    fact["interfaces"] =
        interfaces.iter().map(|(name, found)| (name, found.describe(name))).collect();

    set_names(&mut fact, &cm_system::host_name::full());
    fact
}

pub fn set_names(networking: &mut Value, fqdn: &str) {
    let (hostname, domain) = fqdn.split_once('.').map_or((fqdn, None), |(h, d)| (h, Some(d)));
    networking["hostname"] = hostname.into();
    networking["domain"] = domain.into();
    networking["fqdn"] = fqdn.into();
}

fn default_interface(routes: &str) -> Option<String> {
    routes.lines().find_map(|line| match line.split('\t').collect::<Vec<_>>()[..] {
        [name, "00000000", _, _, _, _, _, "00000000", ..] if name != "*" => Some(name.to_owned()),
        _ => None,
    })
}

fn interfaces() -> IndexMap<String, Interface> {
    let mut interfaces: IndexMap<String, Interface> = IndexMap::new();
    for found in nix::ifaddrs::getifaddrs().into_iter().flatten() {
        let interface = interfaces.entry(found.interface_name).or_default();
        let Some(address) = found.address else { continue };
        if let Some(link) = address.as_link_addr() {
            interface.mac = link.addr().filter(|mac| link.halen() == 6 && *mac != [0; 6]);
        }
        let Some(netmask) = found.netmask else { continue };
        if let Some((ip, mask)) = address.as_sockaddr_in().zip(netmask.as_sockaddr_in()) {
            interface.v4.push(Binding::new::<Ipv4Addr>(ip.ip(), mask.ip()));
        } else if let Some((ip, mask)) = address.as_sockaddr_in6().zip(netmask.as_sockaddr_in6()) {
            interface.v6.push(Binding::new::<Ipv6Addr>(ip.ip(), mask.ip()));
        }
    }
    interfaces
}

impl Interface {
    /// What the primary interface also gives to `networking` itself.
    fn summary(&self, name: &str) -> Value {
        let main = |all: &[Binding]| all.iter().find(|b| b.is_public()).or(all.first()).copied();
        let (v4, v6) = (main(&self.v4), main(&self.v6));
        let mtu = line(format!("/sys/class/net/{name}/mtu")).and_then(|n| n.parse::<u32>().ok());
        json!({
            "ip": v4.map(|binding| binding.address),
            "ip6": v6.map(|binding| binding.address),
            "mac": self.mac.map(|mac| mac.map(|byte| format!("{byte:02x}")).join(":")),
            "mtu": mtu,
            "netmask": v4.map(|binding| binding.netmask),
            "netmask6": v6.map(|binding| binding.netmask),
            "network": v4.map(|binding| binding.network),
            "network6": v6.map(|binding| binding.network),
            "scope6": v6.and_then(|binding| binding.scope()),
        })
    }

    fn describe(&self, name: &str) -> Value {
        let mut fact = self.summary(name);
        for (key, bindings) in [("bindings", &self.v4), ("bindings6", &self.v6)] {
            if !bindings.is_empty() {
                fact[key] = bindings.iter().map(Binding::describe).collect();
            }
        }
        fact
    }
}

impl Binding {
    fn new<A: Copy + Into<IpAddr> + std::ops::BitAnd<Output = A>>(address: A, netmask: A) -> Self {
        Self {
            address: address.into(),
            netmask: netmask.into(),
            network: (address & netmask).into(),
        }
    }

    /// Whether this address is preferred as that of its interface.
    fn is_public(&self) -> bool {
        match self.address {
            IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local(),
            IpAddr::V6(ip) => {
                !ip.is_loopback() && !ip.is_unicast_link_local() && !ip.is_unique_local()
            }
        }
    }

    fn scope(&self) -> Option<&'static str> {
        let IpAddr::V6(ip) = self.address else { return None };
        Some(match ip.segments()[0] & 0xffc0 {
            _ if ip.is_loopback() => "host",
            0xfe80 => "link",
            0xfec0 => "site",
            _ => "global",
        })
    }

    fn describe(&self) -> Value {
        let Self { address, netmask, network } = self;
        let mut fact = json!({ "address": address, "netmask": netmask, "network": network });
        if let Some(scope) = self.scope() {
            fact["scope6"] = scope.into();
        }
        fact
    }
}
