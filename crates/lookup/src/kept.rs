//! The merged and interpolated values that the nodes of one snapshot have in common.

use cm_value::Value;
use cm_value::memo::{Allowance, Memo};

/// The memory that they may take, by [`Value::weight`], which counts shared parts each time.
const BYTES: usize = 48 << 20;

pub(crate) struct KeptValues {
    pub memo: Memo<Question, KeptValue>,
    pub allowance: Allowance,
}

/// All that a merged and interpolated value depends on.
#[derive(PartialEq)]
pub(crate) enum Question {
    /// The value that the key has in the file of this index, among the files that have the key.
    Written(usize),
    /// The layer and level of that file. They decide how a merge groups its values.
    Level(usize),
    Merge,
    Variable(Box<str>),
}

pub(crate) struct KeptValue {
    pub value: Value,
    /// The work that it took. A reuse counts it again, so that a lookup's limit does not depend on other nodes.
    pub work: usize,
}

impl Default for KeptValues {
    fn default() -> Self {
        Self { memo: Memo::default(), allowance: Allowance::new(BYTES) }
    }
}
