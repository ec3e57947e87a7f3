//! Gives code the answers of Hiera as objects of its own.
//!
//! In Puppet each answer is a new copy, which shows in YAML's aliases and in Ruby's changes in place.
//! Here all compiles share Hiera's values. Nothing changes those, so a copy is needed only for a list
//! or a hash that the same compile has been given before.

use std::sync::Arc;

use cm_puppet_catalog::from_data;
use cm_value::{Kind, Value};
use foldhash::HashSet;

/// The addresses of the lists and hashes that code has been given. If one is freed and its address
/// is used again, that only costs a copy.
#[derive(Default)]
pub struct HieraCopies(HashSet<usize>);

impl HieraCopies {
    pub fn own(&mut self, answer: Value) -> Value {
        from_data(if self.is_all_new(&answer) { answer } else { answer.unshared() })
    }

    fn is_all_new(&mut self, value: &Value) -> bool {
        match value.kind() {
            Kind::Array(items) => {
                self.0.insert(Arc::as_ptr(items).addr())
                    && items.iter().all(|item| self.is_all_new(item))
            }
            Kind::Hash(map) => {
                self.0.insert(Arc::as_ptr(map).addr())
                    && map.values().all(|item| self.is_all_new(item))
            }
            _ => true,
        }
    }
}
