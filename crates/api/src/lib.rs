//! The HTTP API's routes and messages, shared by the server and its clients.
//!
//! Invariant: `/v1` only grows. Readers ignore fields that they do not know, and a new field is
//! optional.

mod admin;
mod alert;
mod audit;
mod ca;
mod catalog_text;
mod certificate;
mod environment;
mod fact_test;
mod node;
mod operator;
mod period;
mod published;
mod push;
mod query;
mod rollout;
#[cfg(feature = "schema")]
mod schema;
mod service_certificate;
#[cfg(test)]
mod tests;
mod token;

pub use admin::{
    AdminConfig, NodeDetail, NodeStatus, NodeSummary, NoopRun, PageQuery, Revoked, StoredReport,
    TokenCreated, TokenRequest,
};
pub use alert::Alert;
pub use audit::{AuditEntry, AuditQuery};
pub use ca::{
    Approval, AuthoritySummary, CA_HEADER, CaStatus, CleanRequest, Cleaned, Expiring,
    FinishRotation, KeyState, NameInUse, NodeKey,
};
pub use catalog_text::{CatalogAnswer, CatalogText, Unchanged};
pub use certificate::{Bundle, Certificate, InvalidCertificate, Role};
use cm_diagnostic::Diagnostic;
pub use environment::{
    DeployOutcome, DeployRequest, DeployResult, Deployed, EnvironmentSummary, Pin, RefusedDeploy,
    Served, SourceFile, Sources,
};
pub use fact_test::{FactTest, MissingFact, fact_text, find_fact};
pub use node::{
    CatalogRequest, Delivery, Disabling, EnrolRequest, FactFile, FactFiles, Issued, PuppetProof,
};
pub use operator::{Operator, OperatorCreated, OperatorRequest, Scope};
pub use period::Period;
pub use published::{Export, Neighbour, NodeClass, Retired};
pub use push::{
    LONGEST_HOLD, ORDER_HEARTBEAT, Order, OrderProgress, OutdatedNodes, Push, PushRequest,
    PushStatus, PushedNode, RunResult, Share,
};
pub use query::{LastChange, NodeFilter, NodeResource, ResourceName, SignInLink};
pub use rollout::*;
use serde::{Deserialize, Serialize};
pub use service_certificate::{
    CaImport, CaRotation, CaRotationStep, CaTrust, Confirmation, HeldCertificate, NamedCa,
    NamedCaKey, NamedCaKeyState, ServiceCertificate, Signed, SigningRequest,
};
pub use token::{InvalidToken, NameGlob, Token};

/// The environment of a node that has no other.
pub const PRODUCTION: &str = "production";

pub const DEFAULT_PORT: u16 = 8140;
/// All tries of one request have the same random value in this header.
pub const REQUEST_KEY_HEADER: &str = "idempotency-key";

/// The first release sent only the part before the space.
pub const USER_AGENT: &str = concat!("cm/", env!("CARGO_PKG_VERSION"), " (format 2)");

pub const MAX_REPORT_KIB: usize = 16 * 1024;
pub const MAX_NODES_PER_PAGE: u32 = 1000;
pub const MAX_REPORTS_PER_PAGE: u32 = 100;

/// What a token says about the nodes that it enrols. They see it as `trusted.extensions`.
pub type Labels = std::collections::BTreeMap<String, String>;

pub const ENVIRONMENT_NAME_BYTES: usize = 200;

/// Templates and hierarchies put the name into commands and paths. Git has already ruled out `..`.
pub fn is_environment_name(name: &str) -> bool {
    (1..=ENVIRONMENT_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte))
}

/// The answer to `GET /healthz`.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Health {
    /// The word `ok`. A server that is not well answers with an error.
    pub status: &'static str,
    /// Whether `production` has a revision to serve.
    pub deployed: bool,
}

/// The body of every answer that is not a success.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Problem {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Why a compile failed or a deploy was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// The fact files that the node should have, if the code is `fact_files_outdated`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fact_files: Option<FactFiles>,
    /// The revision that did not compile, if the code is `compile_failed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Code {
    BadRequest,
    TooLarge,
    NotFound,
    MethodNotAllowed,
    CertificateRequired,
    CertificateExpired,
    CertificateRevoked,
    Forbidden,
    TokenRefused,
    /// A Puppet certificate does not prove the name.
    ProofRefused,
    /// The request is on record, and is to be repeated once an operator has signed it.
    AwaitingSignature,
    NameTaken,
    VersionTaken,
    /// The request cannot be carried out in the present state.
    Conflict,
    UnknownEnvironment,
    FactFilesOutdated,
    CompileFailed,
    DeployRefused,
    NotDeployed,
    /// The server is busy or its store is failing. The request may be repeated.
    Unavailable,
    /// A fault in the server, or a code from a newer one.
    #[serde(other)]
    Internal,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: None,
            diagnostics: vec![],
            fact_files: None,
            served: None,
        }
    }

    /// Gives the causes if there are any, and otherwise the problem itself.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        if self.diagnostics.is_empty() {
            return vec![Diagnostic::error(self.message).maybe_hint(self.hint)];
        }
        self.diagnostics
    }
}
