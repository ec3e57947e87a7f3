//! Keeps what an entry or an expression gave, and reuses it for any node with the same inputs.
//!
//! The inputs are the variables and facts that the evaluation read. A result is kept only if it
//! depends on nothing else and did nothing else: any call of a function such as `lookup`, any
//! import and any secret ends the recording.
//!
//! Invariant: reuse is exact. It gives the same result, reads the same facts, and counts the same
//! steps, fuel and bytes. Processor time and memory are measured, so those can differ.

use std::borrow::Cow;
use std::rc::Rc;

use cm_compiler_core::facts::FactId;
use cm_compiler_core::{Stop, Work};
use cm_value::Value;
use cm_value::memo::{Answer, QUESTIONS, Search};

use super::host::InScope;
use super::{Evaluator, Scope};
use crate::kept::{Input, Kept};
use crate::template::{Host, Reached};

pub(super) struct Recording {
    /// The depth of the scope in which the evaluation began. Deeper variables are its own.
    depth: u32,
    inputs: Vec<(Input, Option<Value>)>,
    /// The budget's reading at the start, plus the work that `let`s have taken since. They are
    /// evaluated for each node, and count their own work.
    start: Work,
}

impl Evaluator {
    /// Gives what `evaluate` gives in `scope`, or what it gave before for the same inputs. `size` is
    /// about the memory that a result holds, or `None` if that result must not be kept.
    pub(super) fn reusing<'k, T: Clone>(
        self: &Rc<Self>,
        kept: &'k Kept<T>,
        scope: &Scope,
        evaluate: impl FnOnce() -> Result<T, Stop>,
        size: impl FnOnce(&T) -> Option<usize>,
    ) -> Result<Cow<'k, T>, Stop> {
        // A trace must see each value that is read, and an outer recording each input.
        if self.compilation.recorder.is_tracing() || self.recording.borrow().is_some() {
            return evaluate().map(Cow::Owned);
        }
        let (budget, allowance, host) =
            (&self.compilation.budget, &self.code.allowance, self.host(scope));
        match kept.search(allowance, &mut |input| host.answer(input)) {
            Search::Found((result, work)) if budget.spend_again(*work) => {
                return Ok(Cow::Borrowed(result));
            }
            Search::Found(_) | Search::NoRoom => return evaluate().map(Cow::Owned),
            Search::New => {}
        }
        let recording =
            Recording { depth: scope.depth(), inputs: Vec::new(), start: budget.spent() };
        self.recording.replace(Some(recording));
        let result = evaluate();
        // Past a limit, operations give up quietly, so their results mean nothing.
        if let (Some(Recording { inputs, start, .. }), Ok(result)) =
            (self.recording.take(), &result)
            && !budget.is_halted()
            && let Some(size) = size(result)
        {
            let bytes =
                inputs.iter().map(|(input, answer)| input.size(answer.as_ref())).sum::<usize>();
            kept.keep(inputs, (result.clone(), budget.spent() - start), size + bytes, allowance);
        }
        result.map(Cow::Owned)
    }

    /// Keeps the result that is being evaluated from being kept.
    pub(super) fn stop_recording(&self) {
        self.recording.take();
    }

    /// Evaluates a `let`. Only its value is an input, and not what it read.
    pub(super) fn unrecorded<T>(
        &self,
        evaluate: impl FnOnce() -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let Some(mut recording) = self.recording.take() else { return evaluate() };
        let own_work = self.compilation.budget.spent() - recording.start;
        let value = evaluate()?;
        recording.start = self.compilation.budget.spent() - own_work;
        self.recording.replace(Some(recording));
        Ok(value)
    }

    /// `depth` is that of the scope which has the variable.
    #[inline]
    pub(super) fn record_variable(&self, name: &str, depth: u32, value: Option<&Value>) {
        if self.recording.borrow().as_ref().is_some_and(|recording| depth <= recording.depth) {
            self.record(|| (Input::Variable(name.into()), value.cloned()));
        }
    }

    pub(super) fn record_is_hash(&self, fact: FactId, is_hash: bool) {
        self.record(|| (Input::IsHash(self.compilation.fact_log.keys(fact)), Some(is_hash.into())));
    }

    pub(super) fn record_fact(&self, fact: FactId) {
        self.record(|| {
            let keys = self.compilation.fact_log.keys(fact);
            let value = keys.iter().try_fold(&self.compilation.facts, |hash, key| hash.get(key));
            (Input::Fact(keys), value.cloned())
        });
    }

    #[inline]
    fn record(&self, input: impl FnOnce() -> (Input, Option<Value>)) {
        let mut recording = self.recording.borrow_mut();
        let Some(Recording { inputs, .. }) = &mut *recording else { return };
        let (input, answer) = input();
        if inputs.len() == QUESTIONS {
            *recording = None;
        } else if inputs.iter().all(|(known, _)| *known != input) {
            inputs.push((input, answer));
        }
    }
}

impl InScope {
    /// Reads an input as the evaluation would, so that `let`s are evaluated and facts are noted.
    fn answer(&self, input: &Input) -> Result<Answer<'_>, Stop> {
        Ok(match input {
            Input::Variable(name) => {
                // After a failed search the evaluation comes to this variable, and adds its own
                // position to the error. Evaluating the `let` again would double the work at each
                // link of a chain of them.
                let variable = self
                    .variable(name)
                    .inspect_err(|stop| self.scope.repeat_stop(name, stop.clone()));
                let variable = variable?.filter(|it| it.fact.is_none());
                variable.map(|it| Cow::Borrowed(it.value))
            }
            Input::IsHash(keys) => {
                let is_hash = self.fact(keys).is_some_and(|it| it.value.as_hash().is_some());
                Some(Cow::Owned(is_hash.into()))
            }
            Input::Fact(keys) => self.fact(keys).map(|it| Cow::Borrowed(it.whole(self))),
        })
    }

    fn fact(&self, keys: &[String]) -> Option<Reached<'_>> {
        let all =
            Reached { value: &self.evaluator.compilation.facts, fact: Some(FactId::ALL_FACTS) };
        keys.iter().try_fold(all, |hash, key| hash.member(key, self))
    }
}

impl Input {
    /// About the memory that an input and its answer hold. A fact's keys may come from the node.
    fn size(&self, answer: Option<&Value>) -> usize {
        let keys = match self {
            Self::Variable(name) => name.len(),
            Self::IsHash(keys) | Self::Fact(keys) => keys.iter().map(String::len).sum(),
        };
        keys + answer.map_or(0, |value| value.weight() as usize)
    }
}
