//! What the environment's nodes last published, as Puppet's collectors and queries ask for it.
//!
//! As in a PuppetDB, the answers include this node: its present facts, and the classes and exports
//! of its last run.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use cm_api::{Export, Neighbour, NodeClass};
use cm_diagnostic::Diagnostic;
use cm_value::Secrets;
use foldhash::HashMap;

use super::Compilation;
use crate::facts::FactId;
use crate::meter;

const QUERIES: &str = "PuppetDB queries see";

/// The answers so far, by the class or define that was asked for.
type Known<T> = RefCell<HashMap<Option<String>, Rc<[T]>>>;

#[derive(Default)]
pub struct Answers {
    nodes: Known<Arc<Neighbour>>,
    classes: Known<NodeClass>,
    exports: Known<Export>,
}

impl Compilation {
    pub fn environment(&self) -> &str {
        &self.others.environment
    }

    /// All nodes, or those of `class`, by name. This node is among them whatever its classes are.
    pub fn stored_nodes(&self, class: Option<&str>) -> Result<Rc<[Arc<Neighbour>]>, Diagnostic> {
        once(&self.others.stored.nodes, class, || {
            let mut nodes = self.ask(QUERIES, |source, within| source.nodes(within, class))?;
            nodes.retain(|node| node.name != self.node);
            nodes.push(self.as_neighbour().into());
            nodes.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(nodes)
        })
    }

    /// All the classes of all nodes, or only `class`, by node.
    pub fn stored_classes(&self, class: Option<&str>) -> Result<Rc<[NodeClass]>, Diagnostic> {
        once(&self.others.stored.classes, class, || {
            let mut classes = self.ask(QUERIES, |source, within| source.classes(within, class))?;
            classes.sort_by(|a, b| (&a.node, &a.class).cmp(&(&b.node, &b.class)));
            Ok(classes)
        })
    }

    /// The exports of a define or a resource type, by node and then as they were declared.
    pub fn stored_exports(&self, define: &str) -> Result<Rc<[Export]>, Diagnostic> {
        once(&self.others.stored.exports, Some(define), || {
            let mut all =
                self.ask(QUERIES, |source, within| source.exports(within, define, None))?;
            all.sort_by(|a, b| a.node.cmp(&b.node));
            Ok(all)
        })
    }

    fn as_neighbour(&self) -> Neighbour {
        self.fact_log.read_whole(FactId::ALL_FACTS);
        let labels = self.scope.trusted().get("extensions").and_then(|it| it.as_hash());
        let text = |value: &cm_value::Value| value.to_text(Secrets::Redact).into_owned();
        let labels = labels.into_iter().flatten().map(|(key, value)| (text(key), text(value)));
        let facts = match self.facts.to_json(Secrets::Redact) {
            serde_json::Value::Object(facts) => facts,
            _ => Default::default(),
        };
        Neighbour { name: self.node.clone(), labels: labels.collect(), facts }
    }
}

/// The store bounds the size of an answer, so fetching one does not count against the compile.
fn once<T>(
    known: &Known<T>,
    name: Option<&str>,
    fetch: impl FnOnce() -> Result<Vec<T>, Diagnostic>,
) -> Result<Rc<[T]>, Diagnostic> {
    /// Code can make up any number of questions, and each takes a turn of the database.
    const QUESTIONS: usize = 1000;
    let key = name.map(str::to_owned);
    if let Some(answer) = known.borrow().get(&key) {
        return Ok(answer.clone());
    }
    if known.borrow().len() == QUESTIONS {
        let message =
            format!("the compile asks other nodes about more than {QUESTIONS} classes or types");
        return Err(Diagnostic::error(message));
    }
    let answer: Rc<[T]> = meter::for_free(|| fetch().map(Rc::from))?;
    known.borrow_mut().insert(key, answer.clone());
    Ok(answer)
}
