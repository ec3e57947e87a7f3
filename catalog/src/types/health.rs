//! A service's `health` and `rollout`, which are hashes with keys of their own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::NodeName;
use crate::attribute::{
    AbsolutePath, Attribute, CommandLine, Input, List, Rejected, Seconds, attributes, checked_text,
    parse_hash,
};

attributes! {
    /// How to tell that a service does its job.
    pub struct Health {
        /// A command that exits with 0 if the service is healthy.
        command: CommandLine,
        /// An address that accepts a connection if the service is healthy.
        tcp: TcpAddress,
        /// A URL whose GET gives a 2xx status if the service is healthy.
        http: HttpUrl,
        /// The authorities to trust for `https`, in place of the system's.
        ca_file: AbsolutePath,
        /// The client's certificate for `https`.
        cert_file: AbsolutePath,
        /// That certificate's key.
        key_file: AbsolutePath,
        /// The limit for one probe.
        timeout: Seconds,
        /// How long the service may take to get healthy after a restart.
        wait: Seconds,
    }
}

attributes! {
    /// The group with which a service takes turns to restart.
    pub struct Rollout {
        /// The group's name, within the environment.
        group: GroupName,
        /// The group's nodes, or their number.
        members: Members,
        /// How many members may be down at once.
        max_unavailable: u32,
        /// How long a run waits while other members have their turns.
        wait: Seconds,
        /// How long the first member to take a change must stay healthy before another may.
        soak: Seconds,
        /// How this node can probe the other members.
        probes: List<MemberProbe>,
    }
}

checked_text! {
    TcpAddress: "a port, or `host:port`", |text| {
        let (host, port) = text.rsplit_once(':').unwrap_or(("localhost", text));
        !host.is_empty() && port.parse().is_ok_and(|port: u16| port != 0)
    };
    HttpUrl: "an `http://` or `https://` URL", |text| {
        let rest = text.strip_prefix("http://").or_else(|| text.strip_prefix("https://"));
        rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace))
    };
    GroupName: "a name of at most 100 letters, digits and `-_.`, that starts with a letter or digit",
        is_group_name;
}

pub fn is_group_name(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Health {
    pub fn probe_timeout(&self) -> Duration {
        self.timeout.unwrap_or(Seconds(5)).into()
    }

    pub fn time_to_recover(&self) -> Duration {
        self.wait.unwrap_or(Seconds(60)).into()
    }
}

impl Attribute for Health {
    fn expected() -> String {
        "a hash with `command`, `tcp` or `http`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let it: Self = parse_hash(input)?;
        let kinds = [it.command.is_some(), it.tcp.is_some(), it.http.is_some()];
        let is_https = it.http.as_ref().is_some_and(|url| url.starts_with("https://"));
        Err(Rejected::hint(if kinds.iter().filter(|given| **given).count() != 1 {
            "give just one of the three"
        } else if it.cert_file.is_some() != it.key_file.is_some() {
            "give `cert_file` and `key_file` together"
        } else if !is_https && (it.ca_file.is_some() || it.cert_file.is_some()) {
            "`ca_file`, `cert_file` and `key_file` are for an `https://` URL"
        } else if it.timeout == Some(Seconds(0)) {
            "`timeout` must be at least a second"
        } else {
            return Ok(it);
        }))
    }
}

pub const DEFAULT_SOAK: Duration = Duration::from_secs(30);

impl Rollout {
    pub fn group_name(&self) -> &str {
        self.group.as_deref().unwrap_or_default()
    }

    pub fn limit(&self) -> u32 {
        self.max_unavailable.unwrap_or(1)
    }

    pub fn time_to_queue(&self) -> Duration {
        self.wait.map_or(Duration::from_secs(120) + self.time_to_soak(), Duration::from)
    }

    /// A group of one does not soak, as no other member waits for the result.
    pub fn time_to_soak(&self) -> Duration {
        match self.members.as_ref().map_or(1, Members::count) {
            0 | 1 => Duration::ZERO,
            _ => self.soak.map_or(DEFAULT_SOAK, Duration::from),
        }
    }
}

impl Attribute for Rollout {
    fn expected() -> String {
        "a hash with `group`, `members` and perhaps `max_unavailable`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let it: Self = parse_hash(input)?;
        let (Some(_), Some(members)) = (&it.group, &it.members) else {
            return Err(Rejected::hint("both `group` and `members` are needed"));
        };
        if it.max_unavailable == Some(0) {
            return Err(Rejected::hint("`max_unavailable` must be at least 1"));
        }
        // A soak must fit into one run, which a daemon ends after two hours.
        if it.soak.is_some_and(|soak| Duration::from(soak) > Duration::from_secs(3600)) {
            return Err(Rejected::hint("`soak` can be an hour at most"));
        }
        let probes = it.probes.as_deref().unwrap_or_default();
        let probed = |name: &&NodeName| probes.iter().any(|probe| probe.member == **name);
        if members.names().iter().filter(probed).count() != probes.len() {
            return Err(Rejected::hint(
                "each of `probes` must be for a different one of those listed in `members`",
            ));
        }
        Ok(it)
    }
}

/// Who is in a group. A name without a dot stands for the first part of a certificate name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Members {
    Count(u32),
    Named(Vec<NodeName>),
}

impl Members {
    pub const MOST: usize = 1000;

    /// The members' names. There are none if only their number is known.
    pub fn names(&self) -> &[NodeName] {
        match self {
            Self::Count(_) => &[],
            Self::Named(names) => names,
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Count(count) => *count as usize,
            Self::Named(names) => names.len(),
        }
    }

    pub fn stands_for(listed: &NodeName, node: &NodeName) -> bool {
        listed == node || listed.as_str() == node.hostname()
    }
}

impl Default for Members {
    fn default() -> Self {
        Self::Count(1)
    }
}

impl Attribute for Members {
    fn expected() -> String {
        format!("a list of 1 to {} different node names, or their number", Self::MOST)
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let members = match u32::parse(input) {
            Ok(count) => Self::Count(count),
            Err(_) => Self::Named(List::<NodeName>::parse(input)?.0),
        };
        let names = members.names();
        let repeats = names.iter().enumerate().any(|(at, name)| names[..at].contains(name));
        let is_valid = (1..=Self::MOST).contains(&members.count()) && !repeats;
        if is_valid { Ok(members) } else { Err(Rejected::default()) }
    }
}

impl Attribute for NodeName {
    fn expected() -> String {
        "a node's name".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        input.text().and_then(|text| text.parse().ok()).ok_or_else(Rejected::default)
    }
}

/// How one member can probe another.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MemberProbe {
    pub member: NodeName,
    #[serde(flatten)]
    pub health: Health,
}

impl Attribute for MemberProbe {
    fn expected() -> String {
        "a hash like `health`, with a `member`".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        let (Input::Map(entries), Some(member)) = (input, input.get("member")) else {
            return Err(Rejected::default());
        };
        let rest = entries.iter().filter(|(key, _)| &**key != "member").cloned().collect();
        Ok(Self { member: NodeName::parse(member)?, health: Health::parse(&Input::Map(rest))? })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse<T: Attribute>(value: Value) -> Result<Value, String> {
        let parsed = T::parse(&serde_json::from_value(value).unwrap());
        parsed.map(|it| json!(it)).map_err(|it| it.hint.unwrap_or_default())
    }

    #[test]
    fn what_is_valid_reads_back_and_what_is_not_says_why() {
        let whole = json!({"group": "db", "members": ["a", "b.example.com"], "max_unavailable": 2,
                           "probes": [{"member": "a", "tcp": "[::1]:80", "timeout": 2}]});
        assert_eq!(parse::<Rollout>(whole.clone()), Ok(whole));
        assert_eq!(parse::<Health>(json!({"tcp": 80, "http": null})), Ok(json!({"tcp": "80"})));
        for (value, why) in [
            (json!({}), "just one"),
            (json!({"tcp": 80, "command": "true"}), "just one"),
            (json!({"tcp": "db:0"}), "`tcp` must be a port"),
            (json!({"htpp": "http://a"}), "`http`"),
            (json!({"http": "http://a", "ca_file": "/ca"}), "https://"),
            (json!({"http": "https://a", "key_file": "/key"}), "together"),
        ] {
            assert!(parse::<Health>(value).unwrap_err().contains(why), "{why}");
        }
        for (value, why) in [
            (json!({"group": "db"}), "are needed"),
            (json!({"group": "..", "members": 3}), "`group` must be"),
            (json!({"group": "db", "members": []}), "`members` must be"),
            (json!({"group": "db", "members": ["a", "A"]}), "different"),
            (json!({"group": "db", "members": 3, "max_unavailable": 0}), "at least 1"),
            (
                json!({"group": "db", "members": ["a"], "probes": [{"member": "b", "tcp": 1}]}),
                "listed",
            ),
        ] {
            assert!(parse::<Rollout>(value).unwrap_err().contains(why), "{why}");
        }
    }
}
