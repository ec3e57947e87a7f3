//! A module's name.

use std::fmt;
use std::str::FromStr;

use cm_diagnostic::{Diagnostic, Position};
use serde::{Deserialize, Serialize};

/// A name that is safe as part of a path or a URL, and as the first word of a class.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn at(text: &str, position: impl Into<Option<Position>>) -> crate::Result<Self> {
        text.parse().map_err(|rule: &str| {
            Diagnostic::error(format!("{text:?} cannot name a module")).at(position).hint(rule)
        })
    }
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = text.len() <= 64
            && text.starts_with(|first: char| first.is_ascii_lowercase())
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let rule = "a module's name is a lower-case letter, then up to 63 of those, digits or `_`";
        if is_valid { Ok(Self(text)) } else { Err(rule) }
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
