//! Lengths of time in flags and settings.

use std::str::FromStr;
use std::time::Duration;

use cm_catalog::attribute::{Attribute, Seconds};
use serde::{Deserialize, Deserializer};

/// A time of at least `MIN` seconds, written as in manifests: `90`, `30s`, `5m`, `2h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period<const MIN: u32 = 1>(pub Duration);

impl<const MIN: u32> Period<MIN> {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<const MIN: u32> FromStr for Period<MIN> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Seconds::parse(&text.into()) {
            Ok(seconds) if seconds.0 >= MIN => Ok(Self(seconds.into())),
            Ok(_) => Err(format!("{text:?} is too short: the least is {MIN}s")),
            Err(_) => Err(format!("{text:?} is not {}", Seconds::expected())),
        }
    }
}

impl<'de, const MIN: u32> Deserialize<'de> for Period<MIN> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
