//! Environments and deploys.

use cm_catalog::Digest;
use cm_diagnostic::Diagnostic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// `POST /v1/deploy`. An unknown field is refused, as it may be meant to narrow the deploy.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeployRequest {
    /// The environment to deploy. Without one, all are deployed.
    pub environment: Option<String>,
    /// Serve this commit, and hold the environment there.
    pub revision: Option<String>,
    /// Serve the revision before the present one, and hold the environment there.
    pub rollback: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Deployed {
    pub environments: Vec<DeployOutcome>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeployOutcome {
    pub name: String,
    pub result: DeployResult,
    /// The revision that is served now.
    pub revision: Option<String>,
    /// The revision that was served before.
    pub previous: Option<String>,
    /// Whether only data outside the repo has changed, and the commit is the same.
    #[serde(default)]
    pub data_changed: bool,
    /// Warnings, and the errors of a refusal.
    pub diagnostics: Vec<Diagnostic>,
}

/// The text is the detail of the deploy's audit entry.
impl std::fmt::Display for DeployOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [previous, revision] =
            [&self.previous, &self.revision].map(|it| it.as_deref().unwrap_or("nothing"));
        match self.result {
            DeployResult::Deployed if self.data_changed => write!(f, "{revision}, with new data"),
            DeployResult::Deployed if previous == revision => write!(f, "still {revision}"),
            DeployResult::Deployed => write!(f, "{previous} -> {revision}"),
            DeployResult::Refused => write!(f, "refused, still {revision}"),
            DeployResult::Removed => write!(f, "removed"),
            DeployResult::Skipped => write!(f, "skipped"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum DeployResult {
    Deployed,
    Refused,
    /// The environment's branch is gone.
    Removed,
    /// The branch cannot be an environment.
    Skipped,
}

/// An item of `GET /v1/environments`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EnvironmentSummary {
    pub name: String,
    /// The branch. A repo that is a directory has none.
    pub branch: Option<String>,
    /// The revision that is served. There is none until a deploy succeeds.
    pub revision: Option<String>,
    pub deployed: Option<Timestamp>,
    /// Whether the environment stays at this revision until an explicit deploy.
    pub held: bool,
    /// The revisions that were served before, newest first.
    pub earlier: Vec<String>,
    pub refused: Option<RefusedDeploy>,
}

/// The latest deploy, if it failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RefusedDeploy {
    pub revision: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RefusedDeploy {
    /// Drops the quoted source lines: nodes and read-only operators see a refusal, and may not read
    /// the repo.
    pub fn new(revision: Option<String>, diagnostics: &[Diagnostic]) -> Self {
        let diagnostics = diagnostics.iter().cloned().map(Diagnostic::unquoted).collect();
        Self { revision, diagnostics }
    }
}

/// What a catalog is compiled from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Served {
    pub environment: String,
    pub revision: String,
}

/// `GET /v1/sources?environment=NAME`: the files of the environment's revision, with its locked
/// modules.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Sources {
    pub revision: String,
    pub files: Vec<SourceFile>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceFile {
    /// The path within the repo, or an absolute one for data outside it.
    pub path: String,
    pub executable: bool,
    pub size: u64,
    pub digest: Digest,
    /// The content, if the file is small and is text. `GET /v1/sources/file` gives any other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// `POST /v1/nodes/NAME/environment`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pin {
    /// The environment to pin the node to. Null lifts the pin.
    pub environment: Option<String>,
}
