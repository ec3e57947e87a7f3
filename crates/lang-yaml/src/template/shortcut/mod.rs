//! Most templates only put variables in place, with a plain `if` or `for`. Walking their tree by
//! reference is several times faster than minijinja's machine, which copies every value it touches.
//! It saves 40% of a compile (docs/performance.md).
//!
//! Invariant: a shortcut gives exactly what running the program would, or nothing. Every error, and
//! any secret that is not simply printed, is left to the program.

mod read;
#[cfg(test)]
mod tests;
mod walk;

use cm_value::Value;
pub use walk::Walk;

pub enum Shortcut {
    /// An expression as a value and as a test, each if it is simple enough.
    Expression(Option<Path>, Option<Test>),
    Text(Vec<Part>),
}

pub enum Part {
    Raw(Box<str>),
    Print(Operand),
    If(Test, Vec<Part>, Vec<Part>),
    For(Path, Turns, Vec<Part>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    /// One variable, for a list's items or a hash's keys.
    Items,
    Pairs,
    SortedPairs,
}

pub enum Test {
    Is(Operand),
    Not(Box<Test>),
    And(Box<[Test; 2]>),
    Or(Box<[Test; 2]>),
    Equal(Box<[Operand; 2]>),
}

pub enum Operand {
    Constant(Value),
    Path(Path),
    /// A field of `loop`, from the index and the length.
    Loop(fn(usize, usize) -> Value),
    Arithmetic(fn(i64, i64) -> Option<i64>, Box<[Operand; 2]>),
}

/// A variable, and the keys after it: `facts.os['family']`.
pub struct Path {
    variable: Variable,
    keys: Vec<Box<str>>,
}

enum Variable {
    Outer(Box<str>),
    /// A loop's variable, by its index among those of all the loops around it.
    Local(usize),
}
