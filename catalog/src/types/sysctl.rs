use std::sync::Arc;

use indexmap::IndexMap;

use super::{Presence, ResourceType, at_most_one};
use crate::attribute::{Attribute, Input, Line, List, Rejected, attributes};

attributes! {
    /// Kernel parameters: set now, and kept in /etc/sysctl.d/PRIORITY-TITLE.conf for the next boot.
    /// The title is one parameter's name, with `value`, or any name for several, with `values`.
    /// One that can only be written, such as `net.ipv4.route.flush`, is set along with any change.
    /// A dot in an interface's name is written as a slash: `net.ipv4.conf.eth0/101.forwarding`.
    pub struct Sysctl {
        /// `absent` removes the file. The running kernel then keeps its values until it restarts.
        ensure: Presence,
        /// The value of the parameter that the title names. A list is joined with spaces.
        value: SysctlValue,
        /// Parameters and their values.
        values: IndexMap<Arc<str>, SysctlValue>,
        /// The number that the file's name starts with. At boot, a file with a higher one wins.
        /// Defaults to 70. A run warns of a file that overrides this one.
        priority: BootPriority,
        /// `false` only writes the file, as for a parameter of a module that is not loaded.
        apply: bool,
    }
}

/// What is written to a parameter.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct SysctlValue(Arc<str>);

impl Attribute for SysctlValue {
    fn expected() -> String {
        List::<Line>::expected()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let words = List::<Line>::parse(input)?;
        Ok(Self(words.iter().map(|word| &**word).collect::<Vec<_>>().join(" ").into()))
    }
}

/// The two digits that a file's name starts with.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct BootPriority(pub u8);

impl Attribute for BootPriority {
    fn expected() -> String {
        "a whole number from 0 to 99".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        Some(u8::parse(input)?).filter(|it| *it <= 99).map(Self).ok_or_else(Rejected::default)
    }
}

impl Sysctl {
    pub fn parameters<'a>(&'a self, title: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let several = self.values.iter().flatten().map(|(name, value)| (&**name, value.0.trim()));
        self.value.iter().map(move |value| (title, value.0.trim())).chain(several)
    }

    /// A parameter's path below /proc/sys. In a name with dots, a `/` stands for a dot, as in
    /// `eth0/10`.
    pub fn path_of(parameter: &str) -> String {
        if parameter.chars().find(|c| "./".contains(*c)) == Some('/') {
            return parameter.to_owned();
        }
        parameter.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/")
    }
}

fn is_parameter(name: &str) -> bool {
    let path = Sysctl::path_of(name);
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-/:@+".contains(&b))
        && path.contains('/')
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

impl ResourceType for Sysctl {
    fn check(&self, title: &str) -> Result<(), String> {
        at_most_one(&[("value", self.value.is_some()), ("values", self.values.is_some())])?;
        let problem = if !self.is_absent() && self.value.is_none() && self.values.is_none() {
            "it needs a `value`, or `values`"
        } else if !self.parameters(title).all(|(name, _)| is_parameter(name)) {
            "a parameter's name must look like `net.ipv4.ip_forward`, with no pattern in it"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(Presence::Absent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_below_proc_sys() {
        for name in ["net.ipv4.conf.eth0/10.forwarding", "net/ipv4/conf/eth0.10/forwarding"] {
            assert!(is_parameter(name));
            assert_eq!(Sysctl::path_of(name), "net/ipv4/conf/eth0.10/forwarding");
        }
        for name in ["net", "net..x", "net.//.//.x", "net/../../x", "/etc/x", "net.*.x", "net.a=b"]
        {
            assert!(!is_parameter(name), "{name}");
        }
    }
}
