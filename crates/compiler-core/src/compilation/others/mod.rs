//! `nodes()`, `export` and `collect()`, and what Puppet code asks about other nodes.
//!
//! Invariant: a node sees itself as this compile makes it, never as it last published itself.
//! The exception is `stored`, whose answers are those of a PuppetDB.

mod collect;
mod exports;
mod nodes;
mod origins;
mod stored;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
pub use collect::Collection;
pub use exports::secret_in_export;
use foldhash::HashMap;
pub use nodes::Selection;
pub use origins::Origins;

use super::Compilation;
use super::instance::Instance;
use crate::OtherNodes;
use crate::signature::DefinitionKind;

const NODES_AND_COLLECT: &str = "`nodes` and `collect` see";

#[derive(Default)]
pub struct Others {
    source: Option<Arc<dyn OtherNodes>>,
    environment: String,
    was_asked: Cell<bool>,
    /// The source is asked each question once, so that all entries see one answer.
    listed: RefCell<HashMap<Option<Arc<str>>, nodes::Listed>>,
    collected: RefCell<HashMap<collect::Question, collect::Items>>,
    stored: stored::Answers,
    /// This node's exports that one of its own collectors has taken. They are still published.
    realized: RefCell<Vec<Instance>>,
    /// The classes that `nodes()` took this node not to have.
    denied: RefCell<BTreeSet<Arc<str>>>,
    /// The other nodes that the current declaration has read of.
    origins: RefCell<Origins>,
}

impl Others {
    pub fn new(source: Option<&Arc<dyn OtherNodes>>, environment: &str) -> Self {
        Self { source: source.cloned(), environment: environment.to_owned(), ..Self::default() }
    }

    pub fn was_asked(&self) -> bool {
        self.was_asked.get()
    }
}

impl Compilation {
    /// Whether there is a server that knows of other nodes.
    pub fn can_ask_about_others(&self) -> bool {
        self.others.source.is_some()
    }

    /// `who` is the asker and its verb, for the warning that there is no server.
    fn ask<T>(
        &self,
        who: &str,
        question: impl FnOnce(&dyn OtherNodes, &str) -> Result<Vec<T>, String>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.others.was_asked.set(true);
        let Some(source) = &self.others.source else {
            let warning = format!("there is no server to ask, so {who} no other node");
            self.report(Diagnostic::warning(warning));
            return Ok(Vec::new());
        };
        question(&**source, &self.others.environment).map_err(|problem| {
            self.budget.halt();
            Diagnostic::error(format!("cannot find out about other nodes: {problem}"))
        })
    }

    /// Refuses a class that does not exist, which would otherwise select no node in silence.
    fn class_named(&self, name: &str) -> Result<Arc<str>, Diagnostic> {
        Ok(self.definition(name, DefinitionKind::Class)?.signature.name.clone())
    }
}
