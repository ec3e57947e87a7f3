//! The interpreter, and the limits on what it runs. Each file here adds methods to [`Ruby`].

mod api;
mod assign;
mod blocks;
mod calls;
mod collections;
mod compare;
mod constants;
mod control;
mod cursor;
mod definitions;
mod dispatch;
mod evaluate;
mod exceptions;
mod export;
mod import;
mod invocation;
pub mod methods;
mod numbers;
mod print;
mod secrets;
mod strings;

use std::cell::Cell;

pub use api::Arity;
use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits;

use crate::heap::Heap;
use crate::host::Host;
use crate::stop::{Result, Stop};

/// How deep methods and blocks may call each other.
const DEEPEST_CALLS: usize = 5000;

/// How deep arrays and hashes may nest where a method walks them.
const DEEPEST_DATA: usize = 200;

/// The stack that the deepest expression or a function of the library may need.
const STACK_RESERVE: usize = 768 << 10;

/// The limits are checked once in this many steps. One step can take as long as a large value does.
const STEPS_BETWEEN_CHECKS: usize = 16;

/// Less memory than this is not worth a check of its own.
const SMALL_BYTES: usize = 16 << 10;

/// A heap and a host at work. It holds no state between calls, so make one wherever you need it.
pub struct Ruby<'a> {
    heap: &'a mut Heap,
    host: &'a mut dyn Host,
    /// Whether the running built-in method has read a secret. See [`secrets`].
    has_read_secret: Cell<bool>,
    data_depth: usize,
}

impl<'a> Ruby<'a> {
    pub fn new(heap: &'a mut Heap, host: &'a mut dyn Host) -> Self {
        Self { heap, host, has_read_secret: Cell::new(false), data_depth: 0 }
    }

    pub fn heap(&mut self) -> &mut Heap {
        self.heap
    }

    /// Every call, and every round of a loop, takes a step.
    #[inline]
    fn step(&mut self) -> Result<()> {
        self.heap.steps += 1;
        if self.heap.steps >= STEPS_BETWEEN_CHECKS {
            self.heap.steps = 0;
            limits::check()?;
        }
        Ok(())
    }

    /// Fails unless a result of this size would fit.
    #[inline]
    fn weigh(&self, bytes: usize) -> Result<()> {
        if bytes > SMALL_BYTES {
            limits::make_room(bytes)?;
        }
        Ok(())
    }

    /// As [`Self::weigh`], for an array.
    fn weigh_items(&self, count: usize) -> Result<()> {
        self.weigh(count.saturating_mul(size_of::<crate::heap::Object>()))
    }

    /// Counts memory that was just taken. After much of it, the next step checks the limits.
    #[inline]
    fn count_bytes(&mut self, bytes: usize) {
        self.heap.bytes_made += bytes;
        if bytes > SMALL_BYTES {
            self.heap.steps = STEPS_BETWEEN_CHECKS;
        }
    }

    /// Runs `work` on the members of an array or a hash.
    #[inline]
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.step()?;
        if self.data_depth == DEEPEST_DATA || is_stack_low() {
            let message = format!("arrays and hashes nest more than {DEEPEST_DATA} deep");
            return Err(too_deep(message, "look for one that contains itself"));
        }
        self.data_depth += 1;
        let result = work(self);
        self.data_depth -= 1;
        result
    }

    /// Runs the `work` of a method or a block.
    #[inline]
    fn called(&mut self, work: impl FnOnce(&mut Self) -> Result) -> Result {
        self.step()?;
        if self.heap.call_depth == DEEPEST_CALLS || is_stack_low() {
            let message = "Ruby methods and blocks call each other too deep";
            return Err(too_deep(message.into(), "look for a recursion that does not end"));
        }
        self.heap.call_depth += 1;
        let result = work(self);
        self.heap.call_depth -= 1;
        result
    }
}

/// Runs can start inside each other, so counting the calls of one heap is not enough.
#[inline]
fn is_stack_low() -> bool {
    stacker::remaining_stack().is_some_and(|left| left < STACK_RESERVE)
}

#[cold]
fn too_deep(message: String, hint: &str) -> Stop {
    Diagnostic::error(message).hint(hint).into()
}
