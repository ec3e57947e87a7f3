//! The result, which is also what `cm plan --json` prints.

use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Plan {
    pub format: u32,
    pub summary: Summary,
    pub nodes: Vec<NodeOutcome>,
    /// The groups of changes, with the one of the most nodes first.
    pub groups: Vec<Group>,
    pub failures: Vec<FailureGroup>,
    /// The nodes that compile only under the new revision, so that there is nothing to compare.
    pub repaired: Vec<NodeName>,
    /// The nodes that were left out, as they have not yet sent facts.
    pub without_facts: Vec<NodeName>,
    pub warnings: Vec<String>,
}

/// Numbers of nodes.
#[derive(Default, Serialize)]
pub struct Summary {
    pub changed: usize,
    pub unchanged: usize,
    pub failed: usize,
    /// The unchanged nodes that use no edited file, and so were compiled only once.
    pub untouched: usize,
}

#[derive(Serialize)]
pub struct NodeOutcome {
    pub name: NodeName,
    pub status: Status,
    /// Indexes into [`Plan::groups`].
    pub groups: Vec<usize>,
    /// The first error of the node's compile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Changed,
    Unchanged,
    Failed,
}

/// All the changes that exactly these nodes have.
#[derive(Serialize)]
pub struct Group {
    pub nodes: Vec<NodeName>,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub struct FailureGroup {
    pub nodes: Vec<NodeName>,
    /// True if the nodes do not compile under the old revision either.
    pub failed_before: bool,
    /// The errors of the first of the nodes.
    pub errors: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub shape: Shape,
    pub causes: Vec<Cause>,
    pub variants: Vec<Variant>,
    /// How many nodes have a variant that is not listed.
    pub other_nodes: usize,
}

/// What makes a change the same on two nodes, whose values may still differ.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Shape {
    pub resource: String,
    pub action: Action,
    pub attributes: Vec<String>,
    pub refreshes: Vec<Refresh>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Refresh {
    pub resource: String,
    /// `starts`, `restarts`, `reloads`, `runs`, `remounts` or `refreshes`.
    pub effect: &'static str,
}

/// The values of a change on some of its nodes.
#[derive(Serialize)]
pub struct Variant {
    pub nodes: usize,
    /// The node whose unchanged lines the diffs show.
    pub example: NodeName,
    pub details: Vec<Detail>,
}

#[derive(Serialize)]
pub struct Detail {
    pub attribute: String,
    #[serde(flatten)]
    pub difference: Difference,
}

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Difference {
    /// A null value means that the attribute is not set.
    Value {
        before: Value,
        after: Value,
    },
    /// The hunks of a unified diff.
    Text {
        diff: String,
    },
    Secret,
    /// The resource has `show_diff: false`.
    Hidden,
}

/// Edited lines that led to a change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Cause {
    pub file: &'static str,
    /// The first line. It is counted in the new revision, unless the lines were removed.
    pub line: u32,
    pub last_line: u32,
    pub edit: Edit,
    /// The Hiera key that the lines belong to, if the file is data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// False if the node uses these lines, but they could not be tied to this resource.
    pub traced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Changed,
    Removed,
}
