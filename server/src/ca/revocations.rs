//! The revoked serials, in memory so that every request can be checked against them.

use std::collections::HashSet;
use std::sync::{PoisonError, RwLock};

use cm_catalog::api::Role;

use crate::store::{Result, Store};

pub struct Revocations(RwLock<HashSet<String>>);

impl Revocations {
    pub async fn load(store: &Store) -> Result<Self> {
        Ok(Self(RwLock::new(store.revoked_serials().await?.into_iter().collect())))
    }

    pub fn contains(&self, serial: &str) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(serial)
    }

    /// Revokes every certificate that the holder has, and gives the serials newly revoked.
    pub async fn revoke(&self, store: &Store, role: Role, name: &str) -> Result<Vec<String>> {
        let mut transaction = store.begin().await?;
        let serials = transaction.revoke(role, name).await?;
        transaction.commit().await?;
        self.add(&serials);
        Ok(serials)
    }

    /// For those that a transaction of this server has just revoked.
    pub fn add(&self, serials: &[String]) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(serials.iter().cloned());
    }
}
