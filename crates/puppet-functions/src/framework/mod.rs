//! What all functions share: how they are declared, called and checked.

mod call;
mod function;
mod legacy;
mod signature;
mod taint;

pub use call::{Block, Call, Context, Interrupt, Outcome, error};
pub use function::{Function, Library};
pub use legacy::{legacy_argument, legacy_text};
pub use signature::Body;
