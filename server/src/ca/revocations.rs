//! Which keys are revoked, and which are on record at all, in memory so that every request can be
//! checked against them.
//!
//! A revocation goes by the holder's name and key, and not by serial. So it also covers a renewed
//! certificate that a restored database has never heard of.

use std::collections::HashSet;
use std::sync::{PoisonError, RwLock};

use cm_api::{Certificate, Role};
use cm_catalog::Digest;

use crate::store::{Result, Store};

/// Both sets only grow, as no revocation is ever undone.
#[derive(Default)]
pub struct Revocations {
    revoked: RwLock<HashSet<(String, Digest)>>,
    on_record: RwLock<HashSet<(Role, String, Digest)>>,
}

impl Revocations {
    pub async fn load(store: &Store) -> Result<Self> {
        let revocations = Self::default();
        revocations.reload(store).await.map(|()| revocations)
    }

    pub async fn reload(&self, store: &Store) -> Result<()> {
        let revoked = store.revoked_keys().await?;
        self.revoked.write().unwrap_or_else(PoisonError::into_inner).extend(revoked);
        Ok(())
    }

    /// Whether the CA ever gave this key this name and role. If not, nobody could revoke it: it was
    /// forged with a stolen CA key, or is newer than a restored backup. The store is asked once.
    pub async fn is_on_record(
        &self,
        store: &Store,
        role: Role,
        certificate: &Certificate,
    ) -> Result<bool> {
        let holder = (role, certificate.name.clone(), certificate.key_fingerprint());
        if self.on_record.read().unwrap_or_else(PoisonError::into_inner).contains(&holder) {
            return Ok(true);
        }
        let found = store.has_certified(role, &holder.1, holder.2).await?;
        if found {
            self.on_record.write().unwrap_or_else(PoisonError::into_inner).insert(holder);
        }
        Ok(found)
    }

    pub fn covers(&self, certificate: &Certificate) -> bool {
        let holder = (certificate.name.clone(), certificate.key_fingerprint());
        self.revoked.read().unwrap_or_else(PoisonError::into_inner).contains(&holder)
    }

    pub fn count(&self) -> usize {
        self.revoked.read().unwrap_or_else(PoisonError::into_inner).len()
    }
}
