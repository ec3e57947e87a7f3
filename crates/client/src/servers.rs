//! The servers of one site, any of which will do.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::ServerUrl;

/// One or more servers. They are written as one address, as several with commas between them, or as
/// a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct Servers(Vec<ServerUrl>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a server's address, or a list of them")]
enum Written {
    Text(String),
    List(Vec<String>),
}

impl Servers {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The index wraps around, so that the first server follows the last.
    pub(super) fn nth(&self, index: usize) -> &ServerUrl {
        &self.0[index % self.0.len()]
    }
}

impl FromStr for Servers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split(',').map(|one| one.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<Written> for Servers {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Text(text) => text.parse(),
            Written::List(list) => list.join(",").parse(),
        }
    }
}

impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(ServerUrl::to_string)).join(","))
    }
}

impl From<Servers> for String {
    fn from(servers: Servers) -> Self {
        servers.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Servers;

    #[test]
    fn a_list_and_commas_mean_the_same_and_none_is_refused() {
        let read = |json| serde_json::from_str::<Servers>(json).map(|it| it.to_string());
        for json in [r#"["a", "b:1"]"#, r#""a, https://b:1""#] {
            assert_eq!(read(json).unwrap(), "https://a:8140,https://b:1");
        }
        for bad in ["[]", r#""""#, r#""a,""#, "1"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
