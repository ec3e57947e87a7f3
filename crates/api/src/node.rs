//! What nodes send and receive.

use cm_catalog::{Digest, Facts};
use serde::{Deserialize, Serialize};

/// `POST /v1/enrol`. A request with neither `token` nor `puppet` waits for an operator to sign it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EnrolRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub puppet: Option<PuppetProof>,
    pub name: String,
    /// A PEM signing request. Only its key is used.
    pub csr: String,
}

/// Proof that the sender holds the key of a Puppet certificate.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PuppetProof {
    /// The Puppet certificate, in PEM.
    pub certificate: String,
    /// The signature, in base64, over `cm enrolment`, the name and the `csr`, joined by newlines.
    pub signature: String,
}

impl PuppetProof {
    /// The message covers the new key, so a proof is good for no other.
    pub fn message(name: &cm_catalog::NodeName, csr: &str) -> Vec<u8> {
        format!("cm enrolment\n{name}\n{csr}").into_bytes()
    }
}

/// The answer to `POST /v1/enrol` and `POST /v1/renew`, in PEM.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Issued {
    pub certificate: String,
    /// All the CAs to trust, oldest first.
    pub ca: String,
}

/// `POST /v1/catalog`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CatalogRequest {
    pub facts: Facts,
    /// Whether a source of facts failed, so that a missing fact must not be taken as unset.
    #[serde(default)]
    pub facts_incomplete: bool,
    #[serde(default)]
    pub noop: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// The digest of the list of the files that the facts were collected with. If it is given and
    /// out of date, the server answers with the present list and compiles nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fact_files: Option<Digest>,
    /// The digest of the catalog that the node has cached. If that is still its catalog, the answer
    /// is `Unchanged`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_catalog: Option<Digest>,
}

/// The query of `POST /v1/reports`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// How long the report has waited on the node. The server orders runs by its own clock less
    /// this, so neither a late report nor a node's wrong clock can hide a newer run.
    #[serde(default)]
    pub age_ms: u64,
}

/// `POST /v1/disabled`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Disabling {
    /// Why the agent is disabled. Without a reason, it has been enabled.
    pub reason: Option<String>,
}

/// One file of a module's `facts.d`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FactFile {
    pub module: String,
    pub name: String,
    pub executable: bool,
    pub digest: Digest,
}

/// The `facts.d` files of all the modules of an environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline))]
pub struct FactFiles(pub std::collections::BTreeSet<FactFile>);

impl FactFiles {
    pub fn digest(&self) -> Digest {
        let entries = self.0.iter().map(|FactFile { module, name, executable, digest }| {
            format!("{module}\0{name}\0{executable}\0{digest}\n")
        });
        Digest::of(entries.collect::<String>().as_bytes())
    }
}
