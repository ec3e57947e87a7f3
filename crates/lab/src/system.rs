//! The operating systems that a node can have.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("a lab has no system `{0}`; it has {all}", all = System::ALL.map(System::name).join(", "))]
pub struct UnknownSystem(String);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub enum System {
    Debian11,
    #[default]
    Debian12,
    Debian13,
    DebianSid,
}

impl System {
    pub const ALL: [Self; 4] = [Self::Debian11, Self::Debian12, Self::Debian13, Self::DebianSid];

    /// How lab.yaml spells the system.
    pub fn name(self) -> &'static str {
        match self {
            Self::Debian11 => "debian-11",
            Self::Debian12 => "debian-12",
            Self::Debian13 => "debian-13",
            Self::DebianSid => "debian-sid",
        }
    }

    /// The system's name on a Debian mirror.
    pub(crate) fn suite(self) -> &'static str {
        match self {
            Self::Debian11 => "bullseye",
            Self::Debian12 => "bookworm",
            Self::Debian13 => "trixie",
            Self::DebianSid => "sid",
        }
    }
}

impl FromStr for System {
    type Err = UnknownSystem;

    fn from_str(name: &str) -> Result<Self, UnknownSystem> {
        let found = Self::ALL.into_iter().find(|system| system.name() == name);
        found.ok_or_else(|| UnknownSystem(name.to_owned()))
    }
}

impl TryFrom<String> for System {
    type Error = UnknownSystem;

    fn try_from(name: String) -> Result<Self, UnknownSystem> {
        name.parse()
    }
}

impl From<System> for &'static str {
    fn from(system: System) -> Self {
        system.name()
    }
}

impl fmt::Display for System {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
