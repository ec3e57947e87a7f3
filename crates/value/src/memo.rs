//! Keeps the results of a computation, for any later run that would read the same inputs.
//!
//! The computation must depend on nothing but the answers to its questions. Its first question is
//! then always the same, and each answer decides the next, so its runs form a tree. A search goes
//! down that tree, and asks exactly what the computation would ask, in the same order.
//!
//! The tree only grows, so a search takes no lock. An [`Allowance`] bounds its memory, and a
//! question whose answers never come twice, such as a node's address, soon stops it growing.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use foldhash::quality::FixedState;

use crate::Value;

/// How many answers to one question are kept before any of them must have been of use.
const TRIAL_ANSWERS: u32 = 32;

/// How many other answers a search may pass on the way to its own.
const SEARCH_DEPTH: usize = 24;

/// A larger result is not kept, so that a few cannot take the room of all the others.
const RESULT_BYTES: usize = 256 << 10;

/// The most questions that a kept run may have asked.
pub const QUESTIONS: usize = 64;

/// `None` stands for something that is not there, such as a variable that is not defined.
pub type Answer<'a> = Option<Cow<'a, Value>>;

pub struct Memo<Q, T>(OnceLock<Box<Step<Q, T>>>);

pub enum Search<'a, T> {
    Found(&'a T),
    /// No run has had these answers, and [`Memo::keep`] has room for one.
    New,
    /// The result would not be kept, so there is no use in recording the run's questions.
    NoRoom,
}

/// The bytes that some memos may still take, together.
pub struct Allowance(AtomicUsize);

enum Step<Q, T> {
    Ask(Fork<Q, T>),
    Done(T),
}

struct Fork<Q, T> {
    question: Q,
    branches: Slot<Q, T>,
    answers: AtomicU32,
    /// The searches that found a result through this fork. The count stops once it reaches
    /// `answers`, so that threads do not keep writing to memory which they share.
    hits: AtomicU32,
}

/// The branches of a fork form a binary tree, by the bits of their answers' hashes.
struct Branch<Q, T> {
    answer: Option<Value>,
    next: Memo<Q, T>,
    others: [Slot<Q, T>; 2],
}

type Slot<Q, T> = OnceLock<Box<Branch<Q, T>>>;

impl<Q, T> Default for Memo<Q, T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<Q: PartialEq, T> Memo<Q, T> {
    /// If `ask` fails, the caller runs the computation, which then meets the same failure.
    pub fn search<'a, E>(
        &self,
        allowance: &Allowance,
        ask: &mut impl FnMut(&Q) -> Result<Answer<'a>, E>,
    ) -> Search<'_, T> {
        let missing = || if allowance.is_spent() { Search::NoRoom } else { Search::New };
        let fork = match self.0.get().map(Box::as_ref) {
            None => return missing(),
            Some(Step::Done(result)) => return Search::Found(result),
            Some(Step::Ask(fork)) => fork,
        };
        let Ok(answer) = ask(&fork.question) else { return Search::NoRoom };
        let search = match fork.slot(answer.as_deref()).map(OnceLock::get) {
            Some(Some(branch)) => branch.next.search(allowance, ask),
            Some(None) if fork.may_grow() => missing(),
            _ => Search::NoRoom,
        };
        if matches!(search, Search::Found(_))
            && fork.hits.load(Relaxed) < fork.answers.load(Relaxed)
        {
            fork.hits.fetch_add(1, Relaxed);
        }
        search
    }

    /// Keeps the result of a run, which asked `questions` in that order. `bytes` is about what the
    /// result and the answers hold that nothing else does. A run that read a secret is not kept.
    pub fn keep(
        &self,
        questions: Vec<(Q, Option<Value>)>,
        result: T,
        bytes: usize,
        allowance: &Allowance,
    ) {
        let has_secret = questions.iter().flat_map(|(_, answer)| answer).any(Value::has_secret);
        if has_secret
            || questions.len() > QUESTIONS
            || bytes > RESULT_BYTES
            || !allowance.take(bytes)
        {
            return;
        }
        let mut memo = self;
        for (question, answer) in questions {
            match memo.grow(question, answer, allowance) {
                Some(next) => memo = next,
                None => return,
            }
        }
        if allowance.take(size_of::<Step<Q, T>>()) {
            memo.0.get_or_init(|| Box::new(Step::Done(result)));
        }
    }

    /// The rest of the tree after this answer. Another thread may be growing the same branch, so
    /// what is found in a slot is compared again.
    fn grow(&self, question: Q, answer: Option<Value>, allowance: &Allowance) -> Option<&Self> {
        let mut unused = Some(question);
        if self.0.get().is_none() {
            let fork = Step::Ask(Fork::new(unused.take()?));
            let lost = self.0.set(Box::new(fork)).err().map(|step| *step);
            if let Some(Step::Ask(fork)) = lost {
                unused = Some(fork.question);
            }
        }
        let Step::Ask(fork) = &**self.0.get()? else { return None };
        if unused.is_some_and(|question| question != fork.question) {
            return None;
        }
        let slot = fork.slot(answer.as_ref())?;
        let bytes = size_of::<Branch<Q, T>>() + size_of::<Step<Q, T>>();
        if slot.get().is_none() && !(fork.may_grow() && allowance.take(bytes)) {
            return None;
        }
        let branch = slot.get_or_init(|| {
            fork.answers.fetch_add(1, Relaxed);
            let (next, others) = Default::default();
            Box::new(Branch { answer: answer.clone(), next, others })
        });
        if branch.has(answer.as_ref()) { Some(&branch.next) } else { None }
    }
}

impl<Q, T> Fork<Q, T> {
    fn new(question: Q) -> Self {
        let (branches, answers, hits) = Default::default();
        Self { question, branches, answers, hits }
    }

    fn may_grow(&self) -> bool {
        self.answers.load(Relaxed) < TRIAL_ANSWERS + 2 * self.hits.load(Relaxed)
    }

    /// The slot that has this answer, or the empty one where it belongs.
    fn slot(&self, answer: Option<&Value>) -> Option<&Slot<Q, T>> {
        let (mut slot, mut hash) = (&self.branches, None);
        for bit in 0..SEARCH_DEPTH {
            match slot.get() {
                Some(branch) if !branch.has(answer) => {
                    let hash = *hash.get_or_insert_with(|| quick_hash(answer));
                    slot = &branch.others[usize::from(hash >> bit & 1 == 1)];
                }
                _ => return Some(slot),
            }
        }
        None
    }
}

impl<Q, T> Branch<Q, T> {
    fn has(&self, answer: Option<&Value>) -> bool {
        match (&self.answer, answer) {
            (Some(own), Some(other)) => own.is_identical(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

/// A list or a hash counts by its size and its position, so that a search does not walk it.
fn quick_hash(answer: Option<&Value>) -> u64 {
    FixedState::default().hash_one(answer.map(|value| {
        let scalar = if value.depth() == 0 { Some(value) } else { None };
        (scalar, value.weight(), value.position())
    }))
}

impl Allowance {
    pub fn new(bytes: usize) -> Self {
        Self(bytes.into())
    }

    fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// The first request that does not fit spends the rest, so that later runs stop recording.
    fn take(&self, bytes: usize) -> bool {
        let before = self.0.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(bytes)));
        before.is_ok_and(|left| left > bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use cm_diagnostic::FileName;
    use proptest::prelude::*;

    use super::*;

    /// Reads the first input, and then the one that the first names.
    fn compute(inputs: &[Value], asked: &mut Vec<(usize, Option<Value>)>) -> String {
        let second = 1 + inputs[0].weight() as usize % 3;
        asked.extend([0, second].map(|index| (index, inputs.get(index).cloned())));
        let spelled = |it: &Value| format!("{it:?} {:?}", it.position());
        [0, second].map(|index| inputs.get(index).map(spelled).unwrap_or_default()).concat()
    }

    /// Gives the result, and whether it was reused.
    fn run(memo: &Memo<usize, String>, allowance: &Allowance, inputs: &[Value]) -> (String, bool) {
        let mut ask = |index: &usize| Ok::<_, Infallible>(inputs.get(*index).map(Cow::Borrowed));
        if let Search::Found(result) = memo.search(allowance, &mut ask) {
            return (result.clone(), true);
        }
        let mut asked = Vec::new();
        let result = compute(inputs, &mut asked);
        memo.keep(asked, result.clone(), 1000, allowance);
        (result, false)
    }

    #[test]
    fn a_reused_result_is_what_the_computation_would_give() {
        let json = serde_json::json!(["", "a", "ab", 1, 1.0, null, [1], {"a": 1, "b": 2}, {"b": 2, "a": 1}]);
        let value = (prop::sample::select(json.as_array().unwrap().clone()), 1..3_u32, 0..8)
            .prop_map(|(json, line, dice)| {
                Value::from(&json).at(FileName::new("a.yaml").at(line, 1)).secret_if(dice == 0)
            });
        let (memo, allowance) = (Memo::default(), Allowance::new(1 << 20));
        let reused = std::cell::Cell::new(0);
        crate::testing::check(2000, [value.clone(), value.clone(), value], |inputs| {
            let (result, was_reused) = run(&memo, &allowance, &inputs);
            assert_eq!(result, compute(&inputs, &mut Vec::new()));
            assert!(!(was_reused && inputs[0].has_secret()));
            reused.update(|count| count + usize::from(was_reused));
        });
        assert!(reused.get() > 1000, "only {} were reused", reused.get());
    }

    #[test]
    fn answers_are_kept_only_while_they_are_of_use_and_fit_the_allowance() {
        let reused = |bytes, rounds| {
            let (memo, allowance) = (Memo::default(), Allowance::new(bytes));
            let round = || (0..1000).filter(|it| run(&memo, &allowance, &[(*it).into()]).1).count();
            (0..rounds).fold(0, |_, _| round())
        };
        assert_eq!(reused(usize::MAX, 2), TRIAL_ANSWERS as usize);
        assert_eq!(reused(usize::MAX, 8), 1000);
        assert!((1..=10).contains(&reused(10_000, 6)));
    }
}
