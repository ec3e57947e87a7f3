//! The work that runs after all else has been declared, such as an entry that calls `collect`.
//!
//! Deferred work keeps its place in the written order. It may defer more work, and the queue runs
//! until it is empty.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use foldhash::HashMap;

use super::Compilation;
use crate::Stop;
use crate::link::{Members, Placeholder};

type Job = Box<dyn FnOnce(&Compilation, &mut Members)>;

#[derive(Default)]
pub(super) struct Queue {
    waiting: RefCell<VecDeque<(Placeholder, Job)>>,
    has_started: Cell<bool>,
}

impl Queue {
    pub fn has_started(&self) -> bool {
        self.has_started.get()
    }

    /// Stops the caller unless all that is not on the queue has been evaluated.
    pub fn await_the_rest(&self) -> Result<(), Stop> {
        if self.has_started() { Ok(()) } else { Err(Stop::Waits) }
    }
}

impl Compilation {
    /// Puts `job` on the queue. What it declares then counts among `members`.
    pub fn defer(&self, members: &mut Members, job: impl FnOnce(&Self, &mut Members) + 'static) {
        let placeholder = self.draft.borrow_mut().placeholder();
        members.push(placeholder.member);
        self.queue.waiting.borrow_mut().push_back((placeholder, Box::new(job)));
    }

    pub(super) fn run_queue(&self) {
        self.queue.has_started.set(true);
        let next = || self.queue.waiting.borrow_mut().pop_front();
        let mut declared = HashMap::default();
        while let Some((placeholder, job)) = next() {
            if !self.budget.is_halted() {
                self.draft.borrow_mut().resume_at(Some(placeholder.place));
                self.with_own_origins(|| {
                    job(self, declared.entry(placeholder.member).or_default())
                });
            }
        }
        if !declared.is_empty() {
            self.draft.borrow_mut().fill(&declared);
            self.refuse_late_instances();
        }
    }
}
