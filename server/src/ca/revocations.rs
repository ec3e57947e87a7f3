//! What is revoked, in memory so that every request can be checked against it.
//!
//! It goes by the holder's name and key, and not by serial. So it also covers a renewed certificate
//! that a restored database has never heard of.

use std::collections::HashSet;
use std::sync::{PoisonError, RwLock};

use cm_catalog::Digest;
use cm_catalog::api::{Certificate, Role};

use crate::store::{Result, Store};

/// Only grows, as no revocation is ever undone.
#[derive(Default)]
pub struct Revocations(RwLock<HashSet<(String, Digest)>>);

impl Revocations {
    pub async fn load(store: &Store) -> Result<Self> {
        let revocations = Self::default();
        revocations.reload(store).await.map(|()| revocations)
    }

    pub async fn reload(&self, store: &Store) -> Result<()> {
        let revoked = store.revoked_keys().await?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(revoked);
        Ok(())
    }

    pub fn covers(&self, certificate: &Certificate) -> bool {
        let holder = (certificate.name.clone(), certificate.key_fingerprint());
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(&holder)
    }

    pub fn count(&self) -> usize {
        self.0.read().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Revokes every certificate that the holder has, and gives the serials newly revoked.
    pub async fn revoke(&self, store: &Store, role: Role, name: &str) -> Result<Vec<String>> {
        let mut transaction = store.begin().await?;
        let serials = transaction.revoke(role, name).await?;
        transaction.commit().await?;
        self.reload(store).await.map(|()| serials)
    }
}
