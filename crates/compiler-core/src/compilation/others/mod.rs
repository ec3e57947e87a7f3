//! `nodes()`, `export` and `collect()`.
//!
//! Invariant: a node sees itself as this compile makes it, never as it last published itself.

mod collect;
mod nodes;
mod origins;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use cm_api::Export;
use cm_diagnostic::Diagnostic;
use cm_value::Secrets;
pub use collect::Collection;
use foldhash::HashMap;
pub use nodes::Selection;
pub use origins::Origins;

use super::Compilation;
use crate::signature::DefinitionKind;
use crate::{OtherNodes, Publication, meter};

#[derive(Default)]
pub struct Others {
    source: Option<Arc<dyn OtherNodes>>,
    environment: String,
    was_asked: Cell<bool>,
    /// The source is asked each question once, so that all entries see one answer.
    listed: RefCell<HashMap<Option<Arc<str>>, nodes::Listed>>,
    collected: RefCell<HashMap<collect::Question, collect::Items>>,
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
    /// An export with an error is left out: the compile has failed by then.
    pub(super) fn publication(&self) -> Publication {
        let classes = self.classes.borrow().keys().cloned().collect();
        let exported = self.instances.borrow().values().filter(|it| it.is_exported).count();
        let mut tags =
            if exported > 0 { self.draft.borrow().container_tags() } else { HashMap::default() };
        let mut exports = Vec::with_capacity(exported);
        for instance in self.instances_where(|instance| instance.is_exported) {
            let parameters = self.parameters_of(&instance).and_then(|parameters| {
                // An export's JSON has a copy of all that its values share.
                let weight: usize = parameters.iter().map(|(_, it)| it.weight() as usize).sum();
                meter::make_room(weight.saturating_mul(2)).map(|()| parameters)
            });
            let parameters = match parameters {
                Ok(parameters) => parameters,
                Err(error) => {
                    self.report(error.at(instance.position));
                    continue;
                }
            };
            if let Some((name, _)) = parameters.iter().find(|(_, value)| value.has_secret()) {
                let message =
                    format!("`{name}` of an export cannot be secret, as other nodes see it");
                let hint = "let the collector look it up, or pass it through `unwrap`";
                self.report(Diagnostic::error(message).at(instance.position).masked().hint(hint));
                continue;
            }
            let tags = tags.remove(&instance.container).unwrap_or_default();
            exports.push(Export {
                node: self.node.clone(),
                define: instance.define.to_string(),
                title: instance.title.to_string(),
                tags: tags.iter().map(ToString::to_string).collect(),
                parameters: (parameters.iter())
                    .map(|(name, value)| (name.to_string(), value.to_json(Secrets::Redact)))
                    .collect(),
            });
        }
        Publication { classes, exports }
    }

    fn ask<T>(
        &self,
        question: impl FnOnce(&dyn OtherNodes, &str) -> Result<Vec<T>, String>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.others.was_asked.set(true);
        let Some(source) = &self.others.source else {
            let warning = "there is no server to ask, so `nodes` and `collect` see no other node";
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
