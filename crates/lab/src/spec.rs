//! The description of a node that is to be booted.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use cm_catalog::NodeName;

use crate::{Error, Result, System};

#[derive(Debug, Clone)]
pub struct NodeSpec {
    pub name: NodeName,
    pub address: Ipv4Addr,
    /// None stands for the lab's own system.
    pub system: Option<System>,
    pub binds: Vec<Bind>,
    /// Paths, and the text that they have before the first boot.
    pub files: Vec<(&'static str, String)>,
    /// Whether the lab's `cm`, `cm-agent` and `cm-server` are on the node's PATH.
    pub programs: bool,
}

/// A file or directory of the host that a node can read, but not write.
#[derive(Debug, Clone)]
pub struct Bind {
    pub host: PathBuf,
    pub node: PathBuf,
}

impl NodeSpec {
    pub fn new(name: NodeName, address: Ipv4Addr) -> Self {
        Self { name, address, system: None, binds: Vec::new(), files: Vec::new(), programs: true }
    }

    #[must_use]
    pub fn on(mut self, system: System) -> Self {
        self.system = Some(system);
        self
    }

    #[must_use]
    pub fn bind(mut self, host: impl Into<PathBuf>, node: impl Into<PathBuf>) -> Self {
        self.binds.push(Bind { host: host.into(), node: node.into() });
        self
    }

    /// Checks that these nodes can share a network.
    pub fn check(specs: &[Self]) -> Result<()> {
        for (index, spec) in specs.iter().enumerate() {
            let (name, address) = (spec.name.to_string(), spec.address);
            if !matches!(address.octets(), [1..=126 | 128..=223, _, _, 1..=254]) {
                return Err(Error::UnusableAddress { name, address });
            }
            for earlier in specs.iter().take(index) {
                if earlier.name == spec.name {
                    return Err(Error::NameTaken(name));
                }
                if earlier.address == address {
                    let first = earlier.name.to_string();
                    return Err(Error::AddressTaken { first, second: name, address });
                }
            }
        }
        Ok(())
    }

    /// The node's line in `/etc/hosts`, the canonical name first.
    pub(crate) fn hosts_line(&self) -> String {
        if self.name.domain().is_none() {
            format!("{} {}\n", self.address, self.name)
        } else {
            format!("{} {} {}\n", self.address, self.name, self.name.hostname())
        }
    }
}

impl Bind {
    /// The flag for `systemd-nspawn`, in which a colon separates and a backslash escapes.
    pub(crate) fn flag(&self) -> OsString {
        let mut flag = b"--bind-ro=".to_vec();
        for (path, end) in [(&self.host, ":"), (&self.node, "")] {
            for &byte in path.as_os_str().as_bytes() {
                if matches!(byte, b':' | b'\\') {
                    flag.push(b'\\');
                }
                flag.push(byte);
            }
            flag.extend(end.bytes());
        }
        OsString::from_vec(flag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(name: &str, address: &str) -> NodeSpec {
        NodeSpec::new(name.parse().unwrap(), address.parse().unwrap())
    }

    #[test]
    fn nodes_that_cannot_share_a_network_are_refused() {
        let refusal = |specs: &[NodeSpec]| NodeSpec::check(specs).unwrap_err().to_string();
        let a = spec("a", "10.0.0.1");
        assert!(NodeSpec::check(&[a.clone(), spec("b", "172.16.3.254")]).is_ok());
        assert_eq!(refusal(&[a.clone(), spec("a", "10.0.0.2")]), "two nodes are named `a`");
        assert_eq!(
            refusal(&[a, spec("b", "10.0.0.1")]),
            "`a` and `b` both have the address 10.0.0.1"
        );
        for address in ["127.0.0.2", "10.0.0.0", "10.0.0.255", "224.0.0.1", "0.0.0.1"] {
            assert!(refusal(&[spec("a", address)]).starts_with(address));
        }
    }

    #[test]
    fn a_colon_in_a_bound_path_is_escaped() {
        let bind = Bind { host: r"/home/a:b\c".into(), node: "/srv/repo".into() };
        assert_eq!(bind.flag(), r"--bind-ro=/home/a\:b\\c:/srv/repo");
    }
}
