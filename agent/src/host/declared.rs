//! What a resource declared in earlier runs. A file does not say which of its entries cm wrote, so
//! this is how a replaced key or a removed host's aliases are told from somebody else's.

use cm_catalog::Resource;

use super::Reader;
use crate::state::Earlier;

impl Reader<'_> {
    pub fn declared_earlier(&self, resource: &Resource) -> Earlier {
        self.ledger().declared(&resource.to_string())
    }

    /// Replaces what [`Reader::declared_earlier`] gives. The values must not be secret.
    pub fn remember_declared(&self, resource: &Resource, values: Vec<String>) {
        self.ledger().set_declared(resource.to_string(), values);
    }
}
