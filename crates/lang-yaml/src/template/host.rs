//! What a running template knows of the compile around it.

use std::any::Any;
use std::sync::Arc;

use cm_compiler_core::Stop;
use cm_compiler_core::facts::FactId;
use cm_compiler_core::provenance::Recorder;
use cm_value::Value;

/// A value that a template has reached.
#[derive(Clone, Copy)]
pub struct Reached<'a> {
    pub value: &'a Value,
    /// The path of a hash of the node's facts of which nothing has been read yet.
    pub fact: Option<FactId>,
}

/// Gives a template its variables, and is told what the template reads.
pub trait Host: Any {
    fn variable(&self, name: &str) -> Result<Option<Reached<'_>>, Stop>;

    fn variable_names(&self) -> Vec<Arc<str>>;

    fn recorder(&self) -> &Recorder;

    /// The template has asked a hash of the facts for `key`. This gives the member's path if the
    /// member is a hash that is still unread.
    fn read_fact_member(&self, hash: FactId, key: &str, found: Option<&Value>) -> Option<FactId>;

    /// The template has used a hash of the facts in any other way.
    fn read_whole_fact(&self, fact: FactId);
}

impl<'a> Reached<'a> {
    pub fn plain(value: &'a Value) -> Self {
        Self { value, fact: None }
    }

    pub fn member(self, key: &str, host: &dyn Host) -> Option<Self> {
        let found = self.value.get(key);
        let fact = self.fact.and_then(|hash| host.read_fact_member(hash, key, found));
        found.map(|value| Self { value, fact })
    }

    /// The value, for any use but that of finding one member.
    pub fn whole(self, host: &dyn Host) -> &'a Value {
        if let Some(fact) = self.fact {
            host.read_whole_fact(fact);
        }
        self.value
    }
}
