//! Finds the cell that stands for one of the host's strings, arrays or hashes.
//!
//! Values that share their content by pointer are one Ruby object, so that a change to it is seen
//! by every path. The heap keeps each such value alive, so its address is not used again.

use std::sync::Arc;

use cm_value::{Kind, Value};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Heap;
use super::object::Id;

/// Most templates meet no more values than this, and a search of so few beats hashing.
const FEW: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address(usize);

impl Address {
    pub fn of(value: &Value) -> Option<Self> {
        let address = match value.kind() {
            Kind::Str(text) => Arc::as_ptr(text).addr(),
            Kind::Binary(bytes) => Arc::as_ptr(bytes).addr(),
            Kind::Array(items) => Arc::as_ptr(items).addr(),
            Kind::Hash(map) => Arc::as_ptr(map).addr(),
            _ => return None,
        };
        // A secret can share its text with a plain value. Addresses are even, so one bit is free.
        Some(Self(address | usize::from(value.is_secret())))
    }
}

#[derive(Clone, Default)]
pub struct Identities {
    first: SmallVec<[(Address, Id); FEW]>,
    others: Option<HashMap<Address, Id>>,
}

impl Identities {
    #[inline]
    pub fn get(&self, address: Address) -> Option<Id> {
        match self.first.iter().find(|(own, _)| *own == address) {
            Some((_, id)) => Some(*id),
            None => self.others.as_ref()?.get(&address).copied(),
        }
    }

    #[inline]
    pub fn insert(&mut self, address: Address, id: Id) {
        if self.first.len() < FEW {
            self.first.push((address, id));
        } else {
            let start = || HashMap::with_capacity_and_hasher(FEW * 2, Default::default());
            self.others.get_or_insert_with(start).insert(address, id);
        }
    }
}

impl Heap {
    /// Lets a cell stand for a value that was made of it.
    pub(crate) fn share(&mut self, id: Id, value: &Value) {
        if let Some(address) = Address::of(value).filter(|it| self.identities.get(*it).is_none()) {
            self.identities.insert(address, id);
            self.originals.push(value.clone());
            self.has_shared = true;
            self.pin();
        }
    }
}
