//! Counts a compile's work against its limits. Passing one ends the whole compile.

use std::cell::Cell;

use cm_diagnostic::Diagnostic;

use crate::limits::{COMPILE_FUEL, DEPTH, RENDERED_BYTES, RESOURCES, STEPS};
use crate::{Stop, meter};

/// An amount of the work that a budget counts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Work {
    steps: u64,
    fuel: u64,
    bytes: u64,
}

impl std::ops::Sub for Work {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            steps: self.steps.saturating_sub(other.steps),
            fuel: self.fuel.saturating_sub(other.fuel),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

#[derive(Default)]
pub struct Budget {
    steps: Cell<u64>,
    fuel: Cell<u64>,
    bytes: Cell<u64>,
    /// About what the attributes of all resources take in the catalog.
    declared: Cell<usize>,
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

    pub fn spent(&self) -> Work {
        Work { steps: self.steps.get(), fuel: self.fuel.get(), bytes: self.bytes.get() }
    }

    /// Counts work that an earlier compile has done for this one, so that these counts do not
    /// depend on what is reused. If the work would pass a limit, this counts nothing and gives false.
    pub fn spend_again(&self, work: Work) -> bool {
        let counters = [
            (&self.steps, work.steps, STEPS),
            (&self.fuel, work.fuel, COMPILE_FUEL),
            (&self.bytes, work.bytes, RENDERED_BYTES),
        ];
        let fits = counters.iter().all(|(spent, more, limit)| spent.get() + more <= *limit);
        if fits {
            counters.iter().for_each(|(spent, more, _)| spent.update(|spent| spent + more));
        }
        fits
    }

    /// Counts a resource with `bytes` of attributes, which has brought their number to `resources`.
    pub(super) fn count_resource(&self, resources: usize, bytes: usize) -> Result<(), Diagnostic> {
        self.declared.update(|declared| declared.saturating_add(bytes));
        self.count_declared(resources)
    }

    /// Fails if there are too many `resources`, which a language may count before it hands them over.
    pub fn count_declared(&self, resources: usize) -> Result<(), Diagnostic> {
        self.spend(&Cell::new(0), resources as u64, RESOURCES as u64, "resources")
    }

    pub(super) fn declared_bytes(&self) -> usize {
        self.declared.get()
    }

    /// Runs `work` one level deeper.
    pub fn nest<T>(&self, work: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
        if self.depth.get() == DEPTH {
            self.halt();
            let what = "classes, defines, `let`s and templates";
            return Err(Diagnostic::error(format!("{what} nest more than {DEPTH} levels deep"))
                .hint("look for one that uses itself")
                .into());
        }
        meter::check()?;
        self.depth.update(|depth| depth + 1);
        let result = work();
        self.depth.update(|depth| depth - 1);
        result
    }

    pub fn halt(&self) {
        self.halted.set(true);
    }

    pub fn is_halted(&self) -> bool {
        self.halted.get() || meter::has_run_out()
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
            return meter::check();
        }
        Err(self.passed(limit, what))
    }

    #[cold]
    fn passed(&self, limit: u64, what: &str) -> Diagnostic {
        self.halt();
        Diagnostic::error(format!("the compile passes its limit of {limit} {what}"))
    }
}
