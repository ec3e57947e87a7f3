//! Evaluates a node until nothing that was evaluated turns out to have lacked something.
//!
//! Two rules let a value depend on what is declared after it, and on what that value itself leads
//! to. A later duplicate of an instance may add arguments to the first, and `nodes()` finds this
//! node by any class that it ends up with. No order of a queue can give that, so a compile that
//! meets either starts again with what it has learned. All others take one pass.

use std::rc::Rc;
use std::sync::Arc;

use cm_diagnostic::Diagnostic;
use foldhash::HashMap;

use super::instance::InstanceName;
use super::{Compilation, Compiled, Inputs};
use crate::declaration::Argument;
use crate::facts::FactLog;
use crate::{Language, Node, Publication};

const PASSES: usize = 10;

/// What the earlier passes found out too late.
#[derive(Default)]
pub(super) struct LateFindings {
    /// The arguments that only a later duplicate of an instance gives.
    pub arguments: HashMap<InstanceName, Vec<Argument>>,
    /// The classes that the node was given after `nodes()` had asked for them.
    pub classes: Vec<Arc<str>>,
    /// This pass has added to `arguments`.
    pub grew: bool,
}

/// A node whose classes have all been evaluated.
pub struct Evaluated {
    compilation: Rc<Compilation>,
    pub publication: Publication,
}

impl Compilation {
    /// Evaluates all of a node's classes, in as many passes as that needs. In each pass `start` makes
    /// the languages, and `classify` declares the classes and resources that the node is given.
    pub fn evaluate(
        inputs: &Inputs,
        start: impl Fn(&Rc<Self>) -> Vec<Rc<dyn Language>>,
        classify: impl Fn(&Self),
    ) -> Result<Evaluated, Diagnostic> {
        let (fact_log, mut late_findings) = (Rc::new(FactLog::default()), LateFindings::default());
        for _ in 0..PASSES {
            let compilation = Rc::new(Self::new(inputs, fact_log.clone(), late_findings));
            let languages = start(&compilation);
            compilation.languages.get_or_init(|| languages.iter().map(Rc::downgrade).collect());
            classify(&compilation);
            languages.iter().cloned().for_each(Language::catch_up);
            compilation.run_queue();
            languages.iter().cloned().for_each(Language::catch_up);
            languages.iter().cloned().for_each(Language::hand_over);
            let publication = compilation.publication();
            compilation.recorder.lookups(&compilation.session.borrow());

            let classes = compilation.wrongly_denied_classes();
            let is_settled = !compilation.late_findings.borrow().grew && classes.is_empty();
            if is_settled || compilation.budget.is_halted() {
                compilation.refuse_wrongly_granted_classes();
                return Ok(Evaluated { compilation, publication });
            }
            late_findings = LateFindings { grew: false, ..compilation.late_findings.take() };
            late_findings.classes.extend(classes);
            fact_log.add_lookups(&compilation.session.borrow().reads().facts);
        }
        let message =
            format!("duplicate instances add arguments to one another {PASSES} levels deep");
        Err(Diagnostic::error(message).hint("give an instance all its arguments in one place"))
    }
}

impl Evaluated {
    pub fn asked_about_others(&self) -> bool {
        self.compilation.others.was_asked()
    }

    /// The errors of the evaluation, or else its warnings.
    pub fn findings(&self) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        self.compilation.take_findings()
    }

    /// Links what was declared into a catalog, unless the evaluation found errors.
    pub fn finish(self, node: &Node, revision: &str) -> Result<Compiled, Vec<Diagnostic>> {
        self.compilation.finish(node, revision, self.publication)
    }
}
