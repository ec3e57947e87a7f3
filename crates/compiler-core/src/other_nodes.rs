//! Where a compile learns of other nodes.

use std::sync::Arc;

use cm_api::{Export, Neighbour, NodeClass};
use cm_catalog::NodeName;

/// An answer may include the node that is being compiled, which the compile then leaves out. An
/// error says why there is no answer, and fails the compile.
pub trait OtherNodes: Send + Sync {
    /// All the nodes of the environment, or those that have `class`.
    fn nodes(&self, environment: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String>;

    /// All the classes of the environment's nodes, or only `class`.
    fn classes(&self, environment: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String>;

    /// The instances of `define` that the environment's nodes export: all nodes, or those of `class`.
    fn exports(
        &self,
        environment: &str,
        define: &str,
        class: Option<&str>,
    ) -> Result<Vec<Export>, String>;
}

/// What a compile gives other nodes to see.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Publication {
    pub classes: Vec<Arc<str>>,
    pub exports: Vec<Export>,
}

impl Publication {
    pub fn has_class(&self, class: &str) -> bool {
        self.classes.iter().any(|own| &**own == class)
    }

    /// The part of [`OtherNodes::classes`] of the node that published this.
    pub fn classes_of(
        &self,
        node: &NodeName,
        class: Option<&str>,
    ) -> impl Iterator<Item = NodeClass> {
        let wanted =
            self.classes.iter().filter(move |own| class.is_none_or(|class| ***own == *class));
        wanted.map(|class| NodeClass { node: node.clone(), class: class.to_string() })
    }

    /// This node's part of [`OtherNodes::exports`].
    pub fn exports_of<'a>(
        &'a self,
        define: &'a str,
        class: Option<&str>,
    ) -> impl Iterator<Item = Export> + use<'a> {
        let counts = class.is_none_or(|class| self.has_class(class));
        let exports = if counts { self.exports.as_slice() } else { &[] };
        exports.iter().filter(move |export| export.define == define).cloned()
    }
}

/// A fixed list of nodes, which are all in the environment of whoever asks.
impl OtherNodes for Vec<(Arc<Neighbour>, Publication)> {
    fn nodes(&self, _: &str, class: Option<&str>) -> Result<Vec<Arc<Neighbour>>, String> {
        let found = self.iter().filter(|(_, it)| class.is_none_or(|class| it.has_class(class)));
        Ok(found.map(|(node, _)| node.clone()).collect())
    }

    fn classes(&self, _: &str, class: Option<&str>) -> Result<Vec<NodeClass>, String> {
        Ok(self.iter().flat_map(|(node, it)| it.classes_of(&node.name, class)).collect())
    }

    fn exports(&self, _: &str, define: &str, class: Option<&str>) -> Result<Vec<Export>, String> {
        Ok(self.iter().flat_map(|(_, it)| it.exports_of(define, class)).collect())
    }
}
