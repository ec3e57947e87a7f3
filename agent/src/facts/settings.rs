//! The host's choices about facts, which the agent and `cm` share.

use std::path::PathBuf;
use std::time::Duration;

use cm_catalog::attribute::{Attribute, Input, Seconds};
use serde::{Deserialize, Deserializer};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The host's directories of external facts. A later one wins.
    pub dirs: Vec<PathBuf>,
    /// How long each fact script, and each source on the network, may take.
    #[serde(deserialize_with = "seconds")]
    timeout: Seconds,
    /// Whether DNS is asked for the host's full name, when its own files do not give one.
    pub dns: bool,
    /// The base URL of an EC2-style metadata service. There is no default.
    pub ec2_metadata: Option<String>,
}

impl Settings {
    pub const PATH: &str = "/etc/cm/facts.yaml";

    pub fn of_host() -> cm_system::Result<Self> {
        Ok(cm_system::settings::read_if_present(Self::PATH)?.unwrap_or_default())
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.into()
    }
}

impl Default for Settings {
    fn default() -> Self {
        // Facter's come first, so that a host keeps its facts when it moves to cm.
        let dirs = ["/etc/puppetlabs/facter/facts.d", "/etc/facter/facts.d", "/etc/cm/facts.d"];
        Self {
            dirs: dirs.map(PathBuf::from).into(),
            timeout: Seconds(30),
            dns: false,
            ec2_metadata: None,
        }
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Seconds, D::Error> {
    Seconds::parse(&Input::deserialize(deserializer)?)
        .map_err(|_| serde::de::Error::custom(format!("`timeout` must be {}", Seconds::expected())))
}
