//! How a change is described, and how applying it ended.

use cm_catalog::report::Step;

use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Applied {
    Done,
    /// The change was started and has not finished, for this reason. Its dependents are deferred.
    Pending(String),
}

/// How a resource's turn ended.
pub(crate) enum Verdict {
    InSync,
    Applied(Applied),
    WouldChange,
    Failed(Error),
}

/// A change as people read it. The engine hides the values of a step that is named after a secret
/// attribute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Description {
    pub sign: Sign,
    pub steps: Vec<Step>,
    /// The diff is for the terminal. It reaches a report only with `report_diffs`.
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Create,
    Update,
    Remove,
}

impl Description {
    pub fn new(sign: Sign, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { sign, steps: steps.into_iter().collect(), diff: None }
    }

    pub fn with_diff(self, diff: Option<String>) -> Self {
        Self { diff, ..self }
    }
}
