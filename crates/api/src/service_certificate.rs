//! The named CAs, and the certificates that they sign for the services of nodes.

use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// `POST /v1/certificates`. What the certificate says comes from the node's catalog alone.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SigningRequest {
    /// The title of the `certificate`.
    pub path: String,
    /// The environment of the catalog that the node is applying.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// A PEM signing request, of which only the key is used. Without it the server says whether it
    /// would sign, and changes nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub csr: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Signed {
    /// The certificate in PEM, followed by any intermediate CAs. A request without a `csr` gets
    /// none.
    pub certificate: Option<String>,
    /// What to trust, in PEM. It is empty until the CA first signs.
    pub trusted: String,
}

/// `GET /v1/certificate-authorities/NAME/trust`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaTrust {
    /// The certificate of the key that signs now, in PEM. There is none until the CA first signs.
    pub signer: Option<String>,
    /// What to trust, in PEM: during a rotation, the old key's certificate and the new one's.
    pub trusted: String,
    /// The server's time, so that a node with a wrong clock does not renew on every run.
    pub now: Timestamp,
    /// Whether a rotation is under way, which waits for each holder's confirmation.
    pub rotating: bool,
}

impl CaTrust {
    pub fn digest(&self) -> Digest {
        Digest::of(format!("{}\0{}", self.signer.as_deref().unwrap_or_default(), self.trusted))
    }
}

/// `POST /v1/certificates/confirm`: a real run found the files on disk as the CA's trust has them,
/// and no refresh owed for them.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Confirmation {
    pub path: String,
    pub ca: String,
    /// The digest of the `signer` and `trusted` that the node was given.
    pub trust: Digest,
}

/// The latest certificate that a node was given for a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ServiceCertificate {
    pub node: NodeName,
    pub path: String,
    pub ca: String,
    /// The fingerprint of the CA's certificate that signed it.
    pub signer: String,
    pub serial: String,
    pub names: Vec<String>,
    pub issued: Timestamp,
    pub expires: Timestamp,
}

/// `POST /v1/certificates/forget`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HeldCertificate {
    pub node: NodeName,
    pub path: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NamedCa {
    pub name: String,
    /// Whether production's site.yaml has a policy for it. Without one it signs nothing.
    pub has_policy: bool,
    /// The keys, oldest first. There are none until the CA first signs, and two during a rotation.
    pub keys: Vec<NamedCaKey>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NamedCaKey {
    pub state: NamedCaKeyState,
    pub fingerprint: String,
    pub expires: Timestamp,
    /// The key's certificate in PEM, with the CAs above it if those were imported.
    pub certificate: String,
}

/// What a key is used for. It is trusted in every state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum NamedCaKeyState {
    #[display("next")]
    Next,
    #[display("signing")]
    Signing,
    #[display("previous")]
    Previous,
}

/// `POST /v1/certificate-authorities/NAME/import`, in PEM.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaImport {
    pub certificate: String,
    pub key: String,
}

/// `POST /v1/certificate-authorities/NAME/rotate`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaRotation {
    pub step: CaRotationStep,
    /// Go on although some nodes have not followed the step before.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum CaRotationStep {
    /// Makes a new key, which is trusted and does not sign yet.
    Start,
    /// Has the new key sign.
    Switch,
    /// Drops the old key.
    Finish,
    /// Takes back the switch, or else the start.
    Undo,
}
