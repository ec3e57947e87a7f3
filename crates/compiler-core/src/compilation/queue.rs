//! Entries that call `collect` are evaluated last, when all that they collect has been declared.
//!
//! Until then `collect` fails, and leaves a mark by which the entry knows to wait. Whatever the entry
//! declared before that is declared again later, and merges with itself.

use std::cell::{Cell, RefCell};

use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use super::Evaluator;
use crate::link::{Members, Placeholder};

type Work = Box<dyn FnOnce(&Evaluator, &mut Members)>;

#[derive(Default)]
pub struct Deferred {
    waiting: RefCell<Vec<(Placeholder, Work)>>,
    stage: Cell<Stage>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Stage {
    #[default]
    WrittenOrder,
    /// The error that is on its way up is no failure.
    TooEarly,
    Last,
}

impl Deferred {
    /// Fails unless all other entries have been evaluated.
    pub fn await_the_rest(&self) -> Result<(), Diagnostic> {
        if self.is_last() {
            return Ok(());
        }
        self.stage.set(Stage::TooEarly);
        Err(Diagnostic::error("`collect` cannot be used here"))
    }

    pub fn is_last(&self) -> bool {
        self.stage.get() == Stage::Last
    }

    pub fn was_too_early(&self) -> bool {
        self.stage.get() == Stage::TooEarly
    }
}

impl Evaluator {
    /// Runs `work` after all other entries. What it declares then counts among `members`.
    pub(super) fn defer(
        &self,
        members: &mut Members,
        work: impl FnOnce(&Self, &mut Members) + 'static,
    ) {
        let placeholder = self.draft.borrow_mut().placeholder();
        members.push(placeholder.member);
        self.later.stage.set(Stage::WrittenOrder);
        self.later.waiting.borrow_mut().push((placeholder, Box::new(work)));
    }

    pub(super) fn evaluate_put_off(&self) {
        self.later.stage.set(Stage::Last);
        let mut declared = HashMap::default();
        for (placeholder, work) in self.later.waiting.take() {
            if !self.budget.is_halted() {
                self.draft.borrow_mut().resume_at(placeholder);
                self.apart(|| work(self, declared.entry(placeholder.member).or_default()));
            }
        }
        if !declared.is_empty() {
            self.draft.borrow_mut().fill(&declared);
            self.refuse_late_instances();
        }
    }
}
