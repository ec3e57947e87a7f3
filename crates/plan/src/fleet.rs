//! The nodes that a plan is made for.

use cm_catalog::NodeName;
use cm_compiler::Node;

/// Facts are large, so a fleet loads one node at a time.
pub trait Fleet: Send + Sync + 'static {
    type Node: AsNode;
    type Error: std::fmt::Display + From<std::io::Error> + Send;

    /// Returns the nodes whose catalogs are compared.
    fn selected(&self) -> &[NodeName];

    /// Returns the unselected nodes too, since a selected node may collect their exports.
    fn all(&self) -> &[NodeName];

    /// Returns `None` for a node that has not sent its facts yet.
    fn load(&self, name: &NodeName) -> Result<Option<Self::Node>, Self::Error>;
}

/// An owner of the facts and labels that a [`Node`] borrows.
pub trait AsNode {
    fn as_node(&self) -> Node<'_>;
}
