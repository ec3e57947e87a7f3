//! A host for the tests of templates, with the keys of one hash as its variables.

use std::sync::Arc;

use cm_compiler_core::Stop;
use cm_compiler_core::facts::FactId;
use cm_compiler_core::provenance::Recorder;
use cm_value::Value;

use super::{Host, Program, Reached, Walk};

pub struct Variables(Value, Recorder);

impl Variables {
    pub fn of(hash: &Value) -> Box<Self> {
        Box::new(Self(hash.clone(), Recorder::default()))
    }

    /// What the program's shortcut gives, unless it gives up.
    pub fn walk(&self, program: &Program) -> Option<Value> {
        Walk::new(self).value(program.shortcut()?, &mut String::new()).unwrap()
    }
}

impl Host for Variables {
    fn variable(&self, name: &str) -> Result<Option<Reached<'_>>, Stop> {
        Ok(self.0.get(name).map(Reached::plain))
    }

    fn variable_names(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    fn recorder(&self) -> &Recorder {
        &self.1
    }

    fn read_fact_member(&self, _: FactId, _: &str, _: Option<&Value>) -> Option<FactId> {
        None
    }

    fn read_whole_fact(&self, _: FactId) {}
}
