//! Counts a compile's work against its limits. Passing one ends the whole compile.

use std::cell::Cell;

use cm_diagnostic::Diagnostic;

use crate::limits::{COMPILE_FUEL, DEPTH, RENDERED_BYTES, RESOURCES, STEPS};

#[derive(Default)]
pub struct Budget {
    steps: Cell<u64>,
    fuel: Cell<u64>,
    bytes: Cell<u64>,
    depth: Cell<u32>,
    halted: Cell<bool>,
}

impl Budget {
    pub fn step(&self) -> Result<(), Diagnostic> {
        self.spend(&self.steps, 1, STEPS, "entries and loop items")
    }

    pub fn burn(&self, fuel: u64) -> Result<(), Diagnostic> {
        self.spend(&self.fuel, fuel, COMPILE_FUEL, "steps of templates and expressions")
    }

    pub fn render(&self, bytes: usize) -> Result<(), Diagnostic> {
        self.spend(&self.bytes, bytes as u64, RENDERED_BYTES, "bytes of rendered text")
    }

    pub fn hold(&self, resources: usize) -> Result<(), Diagnostic> {
        self.spend(&Cell::new(0), resources as u64, RESOURCES as u64, "resources")
    }

    /// Runs `work` one level deeper.
    pub fn nest<T>(&self, work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        if self.depth.get() == DEPTH {
            self.halt();
            let what = "classes, defines, `let`s and templates";
            return Err(Diagnostic::error(format!("{what} nest more than {DEPTH} levels deep"))
                .hint("look for one that uses itself"));
        }
        self.depth.update(|depth| depth + 1);
        let result = work();
        self.depth.update(|depth| depth - 1);
        result
    }

    pub fn halt(&self) {
        self.halted.set(true);
    }

    pub fn is_halted(&self) -> bool {
        self.halted.get()
    }

    fn spend(
        &self,
        spent: &Cell<u64>,
        more: u64,
        limit: u64,
        what: &str,
    ) -> Result<(), Diagnostic> {
        spent.update(|spent| spent + more);
        if spent.get() <= limit {
            return Ok(());
        }
        Err(self.passed(limit, what))
    }

    #[cold]
    fn passed(&self, limit: u64, what: &str) -> Diagnostic {
        self.halt();
        Diagnostic::error(format!("the compile passes its limit of {limit} {what}"))
    }
}
