//! The messages of the registry's routes.

use cm_catalog::Digest;
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Name, Requires};

/// The content of a module.yaml that has all that a release needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct About {
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub name: Name,
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub version: Version,
    pub summary: String,
    pub license: Option<String>,
    pub source: Option<String>,
    #[cfg_attr(feature = "schema", schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub requires: Requires,
}

/// An item of `GET /v1/modules` and of `GET /v1/modules/NAME`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Release {
    #[serde(flatten)]
    pub about: About,
    /// The checksum of the module's files.
    pub sha256: Digest,
    /// The size of the archive, in bytes.
    pub size: u64,
    pub published: Timestamp,
    pub publisher: String,
    /// The reason why the release is yanked, if it is. The reason may be empty.
    pub yanked: Option<String>,
}

/// `POST /v1/modules`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PublishRequest {
    /// The module's archive, in base64.
    pub archive: String,
}

/// The answer to `POST /v1/modules`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Published {
    #[serde(flatten)]
    pub release: Release,
    /// False if the registry already had this version, with the same files.
    pub created: bool,
}

/// `POST /v1/modules/NAME/VERSION/yank`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct YankRequest {
    pub reason: String,
    pub undo: bool,
}

/// The release that a newcomer should take: the highest that is neither yanked nor a pre-release.
/// Failing that, the highest pre-release, and last the highest that is yanked.
pub fn latest<'a>(releases: impl IntoIterator<Item = &'a Release>) -> Option<&'a Release> {
    releases.into_iter().max_by_key(|release| {
        let version = &release.about.version;
        (release.yanked.is_none(), version.pre.is_empty(), version)
    })
}
