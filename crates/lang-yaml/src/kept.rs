//! The results that an entry or an expression keeps for other nodes. `evaluate::reuse` fills them.

use cm_compiler_core::Work;
use cm_value::memo::{Allowance, Memo};

/// The memory that all kept results of one repo may take, by [`cm_value::Value::weight`].
const BYTES: usize = 32 << 20;

/// Each result is kept with the work that it took.
pub type Kept<T> = Memo<Input, (T, Work)>;

/// All that a kept result may depend on, besides the repo.
#[derive(PartialEq)]
pub enum Input {
    Variable(Box<str>),
    /// Whether the fact at these keys is a hash.
    IsHash(Vec<String>),
    /// All of the fact at these keys.
    Fact(Vec<String>),
}

pub fn allowance() -> Allowance {
    Allowance::new(BYTES)
}
