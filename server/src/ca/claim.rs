//! A key that asks for a node's name, and all that the name has been given before.

use cm_api::{Code, Issued, Labels, Role};
use cm_catalog::{Digest, NodeName};
use jiff::Timestamp;
use rcgen::SubjectPublicKeyInfo;

use super::AgentCa;
use crate::error::ApiError;
use crate::store::{IssuedCertificate, Transaction};

pub(super) struct Claim {
    pub name: NodeName,
    pub key: Vec<u8>,
    pub history: Vec<IssuedCertificate>,
}

impl Claim {
    pub async fn of(
        transaction: &mut Transaction,
        name: NodeName,
        key: Vec<u8>,
    ) -> Result<Self, ApiError> {
        let history = transaction.certificates(Role::Node, name.as_str()).await?;
        Ok(Self { name, key, history })
    }

    pub fn fingerprint(&self) -> Digest {
        Digest::of(&self.key)
    }

    pub fn must_be_the_only_key(&self) -> Result<(), ApiError> {
        let is_other = |it: &IssuedCertificate| it.certificate.public_key != self.key;
        if !self.history.iter().any(|it| it.revoked.is_none() && is_other(it)) {
            return Ok(());
        }
        let name = &self.name;
        tracing::warn!("refused a second key for {name}");
        Err(ApiError::new(Code::NameTaken, format!("{name} is already enrolled with another key"))
            .hint(format!(
                "if the host was rebuilt, run `cm ca revoke {name}`, then enrol it again"
            )))
    }

    /// An agent that gets this refusal makes a new key.
    pub fn must_not_be_revoked(&self) -> Result<(), ApiError> {
        let mut revoked = self.history.iter().filter(|it| it.revoked.is_some());
        let same = revoked.find(|it| it.certificate.public_key == self.key);
        same.map_or(Ok(()), |issued| Err(ApiError::revoked(&issued.certificate)))
    }

    pub fn last_revoked(&self) -> Option<Timestamp> {
        self.history.iter().filter_map(|issued| issued.revoked).max()
    }

    /// This is the only way in which a key gets a node's name.
    pub async fn grant(
        &self,
        agent_ca: &AgentCa,
        transaction: &mut Transaction,
        labels: &Labels,
    ) -> Result<Issued, ApiError> {
        self.must_be_the_only_key()?;
        self.must_not_be_revoked()?;
        let key = SubjectPublicKeyInfo::from_der(&self.key)?;
        let issued =
            super::issue(agent_ca, transaction, Role::Node, self.name.as_str(), &key).await?;
        transaction.record_node(&self.name, labels).await?;
        transaction.drop_requests(&self.name, Some(self.fingerprint())).await?;
        Ok(issued)
    }
}
