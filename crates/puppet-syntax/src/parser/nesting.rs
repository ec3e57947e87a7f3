//! Bounds the depth of the tree, which its users walk and drop recursively.
//!
//! A chain such as `a + b + c` is read by a loop, but each link pushes all before it one level down.
//! So the parser tracks the deepest level that the current chain has reached.

use std::mem;

use super::{Parser, Result};

/// Expressions can be nested this deep. Each link of a chain of operators, calls or `elsif`s counts
/// as one level.
pub const DEEPEST_NESTING: u32 = 1000;

/// One level of the parser fits in this much stack, even without optimisation.
const STACK_NEEDED: usize = 128 << 10;
const STACK_ADDED: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Nesting {
    level: u32,
    deepest_in_chain: u32,
}

impl Parser<'_> {
    /// Reads something that lies one level down.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nesting.level += 1;
        self.check_level(self.nesting.level)?;
        let result = stacker::maybe_grow(STACK_NEEDED, STACK_ADDED, || self.chain(read));
        self.nesting.level -= 1;
        result
    }

    /// Reads something that may be a chain, and calls `add_link` for each link.
    pub(super) fn chain<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = mem::replace(&mut self.nesting.deepest_in_chain, self.nesting.level);
        let result = read(self);
        self.nesting.deepest_in_chain = self.nesting.deepest_in_chain.max(outer);
        result
    }

    pub(super) fn add_link(&mut self) -> Result<()> {
        self.nesting.deepest_in_chain += 1;
        self.check_level(self.nesting.deepest_in_chain)
    }

    fn check_level(&self, level: u32) -> Result<()> {
        if level <= DEEPEST_NESTING {
            return Ok(());
        }
        let message = format!("the code is nested or chained more than {DEEPEST_NESTING} deep");
        Err(self.error(self.here(), message).hint("split it up, with variables for its parts"))
    }
}
