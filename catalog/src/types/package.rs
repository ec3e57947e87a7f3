use std::sync::Arc;

use derive_more::Display;
use serde::{Serialize, Serializer};

use super::ResourceType;
use crate::attribute::{Attribute, Input, Line, Rejected, Version, attributes};

attributes! {
    /// A package of the system's package manager. The title is its name.
    pub struct Package {
        /// `present`, the default, never upgrades. A version is installed exactly.
        ensure: PackageEnsure,
        /// The package's name, when the title is only a name for edges.
        name: Line,
    }
}

#[derive(Debug, Clone, PartialEq, Display)]
pub enum PackageEnsure {
    #[display("present")]
    Present,
    #[display("latest")]
    Latest,
    #[display("absent")]
    Absent,
    #[display("purged")]
    Purged,
    Version(Version),
}

impl Serialize for PackageEnsure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Attribute for PackageEnsure {
    fn expected() -> String {
        "`present`, `latest`, `absent`, `purged` or a version".into()
    }

    fn parse(input: &Input) -> Result<Self, Rejected> {
        match input.word() {
            Some("present" | "installed") => Ok(Self::Present),
            Some("latest") => Ok(Self::Latest),
            Some("absent") => Ok(Self::Absent),
            Some("purged") => Ok(Self::Purged),
            _ => Version::parse(input).map(Self::Version),
        }
    }
}

impl ResourceType for Package {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        // Anything else is an option, a pattern, a group, a path or a removal to apt or dnf.
        let is_name = written.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !written.ends_with('-')
            && written.chars().all(|c| c.is_ascii_alphanumeric() || "+-._:".contains(c));
        if !is_name {
            return Err("a package's name is made of letters, digits and `+-._:`, starts with a \
                        letter or digit, and does not end in `-`"
                .into());
        }
        Ok(written.clone())
    }

    fn is_absent(&self) -> bool {
        matches!(self.ensure, Some(PackageEnsure::Absent | PackageEnsure::Purged))
    }
}
