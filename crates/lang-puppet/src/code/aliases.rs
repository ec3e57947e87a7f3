//! The type aliases that compiles have resolved.

use std::sync::{Arc, PoisonError, RwLock};

use cm_puppet_value::{Alias, Type};
use foldhash::HashMap;

#[derive(Default)]
pub struct Aliases(RwLock<Known>);

#[derive(Default)]
struct Known {
    by_name: HashMap<Arc<str>, Type>,
    /// A type does not keep its aliases alive, as they may refer to themselves. Two compiles can
    /// resolve one alias at once, so this holds more than one for a name.
    alive: Vec<Arc<Alias>>,
}

impl Aliases {
    pub fn get(&self, name: &str) -> Option<Type> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).by_name.get(name).cloned()
    }

    /// Adds aliases that are all defined, by their names in lower case.
    pub fn add(&self, resolved: Vec<(Arc<str>, Arc<Alias>)>) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for (name, alias) in resolved {
            known.by_name.entry(name).or_insert_with(|| alias.reference());
            known.alive.push(alias);
        }
    }
}
