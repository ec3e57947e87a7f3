//! Gives a template the variables of a scope, and notes each variable and fact that it reads.

use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::Stop;
use cm_compiler_core::facts::FactId;
use cm_compiler_core::provenance::Recorder;
use cm_value::Value;

use super::scope::Variable;
use super::{Evaluator, Scope};
use crate::template::{Host, Reached};

#[derive(Clone)]
pub(super) struct InScope {
    pub evaluator: Rc<Evaluator>,
    pub scope: Scope,
}

impl Evaluator {
    pub(super) fn host(self: &Rc<Self>, scope: &Scope) -> InScope {
        InScope { evaluator: self.clone(), scope: scope.clone() }
    }
}

impl Host for InScope {
    fn variable(&self, name: &str) -> Result<Option<Reached<'_>>, Stop> {
        let evaluator = &self.evaluator;
        let Some((scope, variable)) = self.scope.find(name) else {
            evaluator.record_variable(name, 0, None);
            return Ok(None);
        };
        let value = match variable {
            Variable::Known(value) if scope.depth() == 0 && name == "facts" => {
                // The node's facts are recorded one by one as they are read, so this variable is recorded
                // without a value. A variable that shadows `facts` has one, which tells the two apart.
                evaluator.record_variable(name, 0, None);
                return Ok(Some(Reached { value, fact: Some(FactId::ALL_FACTS) }));
            }
            Variable::Known(value) => value,
            Variable::Unevaluated(index) => {
                evaluator.unrecorded(|| evaluator.binding_value(scope, index))?
            }
        };
        evaluator.record_variable(name, scope.depth(), Some(value));
        Ok(Some(Reached::plain(value)))
    }

    fn variable_names(&self) -> Vec<Arc<str>> {
        self.evaluator.stop_recording();
        self.scope.names().cloned().collect()
    }

    fn recorder(&self) -> &Recorder {
        &self.evaluator.compilation.recorder
    }

    fn read_fact_member(&self, hash: FactId, key: &str, found: Option<&Value>) -> Option<FactId> {
        let Some(member) = self.evaluator.compilation.fact_log.member(hash, key) else {
            // The whole hash is no true input, and would make other nodes count it as read.
            self.evaluator.stop_recording();
            self.read_whole_fact(hash);
            return None;
        };
        let is_hash = found.is_some_and(|value| value.as_hash().is_some());
        self.evaluator.record_is_hash(member, is_hash);
        if is_hash {
            return Some(member);
        }
        self.read_whole_fact(member);
        None
    }

    fn read_whole_fact(&self, fact: FactId) {
        self.evaluator.compilation.fact_log.read_whole(fact);
        self.evaluator.record_fact(fact);
    }
}
