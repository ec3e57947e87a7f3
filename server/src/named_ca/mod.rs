//! The named CAs, which sign the certificates of services such as etcd.
//!
//! Invariants: none shares a key with the agents' CA, so what they sign cannot call the API. A
//! certificate is built from a public key and a `certificate` of its node's own catalog that fits
//! the CA's policy. Only production's policy counts, or whoever can push a branch could widen it.

mod key;
mod policy;
mod rotation;
mod signing;

use std::collections::BTreeSet;
use std::sync::Arc;

use cm_api::{Certificate, NamedCa, NamedCaKey, NamedCaKeyState, PRODUCTION};
pub use rotation::{import, rotate};
pub use signing::{confirm, forget, sign, trust};

use crate::ca::AgentCa;
use crate::environment::Environments;
use crate::error::ApiError;
use crate::settings::Settings;
use crate::store::{Store, StoredCaKey};

pub struct NamedCas {
    pub settings: Arc<Settings>,
    pub store: Arc<Store>,
    pub agent_ca: Arc<AgentCa>,
    pub environments: Arc<Environments>,
}

/// Lists the CAs that have a policy, a key, or both.
pub async fn list(named_cas: &NamedCas) -> Result<Vec<NamedCa>, ApiError> {
    let mut names = BTreeSet::from_iter(named_cas.store.named_cas().await?);
    if let Ok(production) = named_cas.environments.serving(PRODUCTION) {
        names.extend(production.snapshot.signing_policies().keys().cloned());
    }
    let mut all = Vec::new();
    for name in names {
        all.push(describe(named_cas, &name).await?);
    }
    Ok(all)
}

async fn describe(named_cas: &NamedCas, name: &str) -> Result<NamedCa, ApiError> {
    let shown = |key: StoredCaKey| {
        let own = certificate_of(&key)?;
        let (fingerprint, expires) = (own.fingerprint().to_string(), own.not_after);
        Ok(NamedCaKey { state: key.state, fingerprint, expires, certificate: key.certificate })
    };
    let keys = named_cas.store.named_ca_keys(name).await?.into_iter().map(shown);
    let production = named_cas.environments.serving(PRODUCTION);
    Ok(NamedCa {
        name: name.to_owned(),
        has_policy: production.is_ok_and(|it| it.snapshot.signing_policies().contains_key(name)),
        keys: keys.collect::<Result<_, ApiError>>()?,
    })
}

fn certificate_of(key: &StoredCaKey) -> Result<Certificate, ApiError> {
    Certificate::from_pem(&key.certificate).map_err(ApiError::internal)
}

fn in_state(keys: &[StoredCaKey], state: NamedCaKeyState) -> Option<&StoredCaKey> {
    keys.iter().find(|key| key.state == state)
}
