//! Runs a node's classes, in written order, into a draft of its catalog.
//!
//! An error ends its entry and no more, so one compile finds many. Templates call back into the
//! evaluator, so no borrow of its state is held while a term is evaluated.

mod budget;
mod class;
mod deferred;
mod entry;
mod finish;
mod functions;
mod instance;
pub(crate) mod node;
mod others;
mod preset;
mod resource;
mod scope;
mod script;
mod source;
mod term;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use budget::Budget;
use class::Class;
pub use class::{conform, conform_argument, no_such_parameter};
use cm_catalog::{Catalog, NodeName};
use cm_diagnostic::Diagnostic;
use cm_lookup::{Reads, Session};
use deferred::Deferred;
pub use entry::{Argument, add_names, take_meta};
use foldhash::{HashMap, HashMapExt};
pub use functions::install as install_functions;
use indexmap::IndexMap;
use instance::{Instance, InstanceName};
use others::Others;
pub use resource::{set_attribute, several_commands, to_input};
use scope::{Scope, Variables};
pub use script::timeout as script_timeout;

use crate::link::{self, Draft};
use crate::provenance::record;
use crate::snapshot::Repo;
use crate::template::Program;
use crate::{FactsRead, Node, Publication, limits, meter};

type FactPaths = Arc<Vec<Vec<String>>>;

/// How often a compile may start again with [`LateFindings`].
const ROUNDS: usize = 10;

pub struct Compiled {
    pub catalog: Catalog,
    pub warnings: Vec<Diagnostic>,
    /// What its lookups read.
    pub reads: Reads,
    /// Those that its lookups, expressions and templates could see.
    pub facts_read: FactsRead,
    pub publication: Publication,
    /// If so, it may differ although the snapshot and the node do not.
    pub asked_about_others: bool,
}

struct Evaluator {
    repo: Arc<Repo>,
    node: NodeName,
    globals: Scope,
    session: RefCell<Session>,
    draft: RefCell<Draft>,
    classes: RefCell<IndexMap<Arc<str>, Class>>,
    instances: RefCell<HashMap<InstanceName, Instance>>,
    late_findings: RefCell<LateFindings>,
    later: Deferred,
    others: Others,
    findings: RefCell<Vec<Diagnostic>>,
    /// The paths into the facts that each program which ran can read.
    template_facts: RefCell<HashMap<*const Program, FactPaths>>,
    /// The secret texts that programs have read or made.
    secrets: RefCell<foldhash::HashSet<Arc<str>>>,
    /// The class or instance whose entry is being evaluated.
    container: Cell<Option<usize>>,
    budget: Budget,
    /// For rendering into.
    scratch: Cell<String>,
    /// The name of that variable.
    title: Arc<str>,
}

/// What a round of the compile found out too late.
#[derive(Default)]
struct LateFindings {
    /// Those that only a later duplicate of an instance gives.
    arguments: HashMap<InstanceName, Vec<Argument>>,
    /// Those that the node was given after `nodes()` had asked for them.
    classes: Vec<Arc<str>>,
    /// The paths into the facts that the earlier rounds could see.
    facts: BTreeSet<Vec<String>>,
    grew: bool,
}

/// Where an entry stands.
#[derive(Clone, Default)]
struct Within {
    /// Empty for Hiera's `resources`.
    module: Arc<str>,
    class: Option<Arc<str>>,
    instance: Option<Arc<str>>,
    container: Option<usize>,
    /// An entry around it has `export: true`.
    exports: bool,
}

thread_local! {
    /// For templates, whose functions minijinja calls with nothing of ours at hand.
    static CURRENT: RefCell<Option<Rc<Evaluator>>> = const { RefCell::new(None) };
}

pub fn compile(repo: &Arc<Repo>, node: &Node) -> Result<Compiled, Vec<Diagnostic>> {
    let (evaluator, publication) = evaluate(repo, node).map_err(|error| vec![error])?;
    evaluator.finish(node, publication)
}

pub fn publication(repo: &Arc<Repo>, node: &Node) -> (Publication, bool) {
    let evaluated = evaluate(repo, node).ok();
    evaluated.map(|(it, publication)| (publication, it.others.was_asked())).unwrap_or_default()
}

fn evaluate(repo: &Arc<Repo>, node: &Node) -> Result<(Rc<Evaluator>, Publication), Diagnostic> {
    let mut late_findings = LateFindings::default();
    for _ in 0..ROUNDS {
        let evaluator = Rc::new(Evaluator::new(repo, node, late_findings));
        CURRENT.set(Some(evaluator.clone()));
        if record::is_tracing() {
            evaluator.session.borrow_mut().keep_insertions();
        }
        evaluator.evaluate_node();
        evaluator.evaluate_put_off();
        let publication = evaluator.publication();
        record::lookups(&evaluator.session.borrow());
        CURRENT.set(None);
        let classes = evaluator.wrongly_denied_classes();
        if evaluator.budget.is_halted()
            || !evaluator.late_findings.borrow().grew && classes.is_empty()
        {
            evaluator.refuse_wrongly_granted_classes();
            return Ok((evaluator, publication));
        }
        late_findings = LateFindings { grew: false, ..evaluator.late_findings.take() };
        late_findings.classes.extend(classes);
        late_findings.facts.extend(evaluator.facts_read(&evaluator.session.borrow().reads()));
    }
    let message = format!("duplicate instances add arguments to one another {ROUNDS} levels deep");
    Err(Diagnostic::error(message).hint("give an instance all its arguments in one place"))
}

impl Evaluator {
    fn new(repo: &Arc<Repo>, node: &Node, late_findings: LateFindings) -> Self {
        let scope = repo.site.scope(node);
        Self {
            repo: repo.clone(),
            node: node.name.clone(),
            globals: Scope::global(node, &scope, repo.site.variables(node.name)),
            session: repo.hiera.session(&scope).stopped_by(meter::check).into(),
            draft: Draft::roomy().into(),
            classes: RefCell::default(),
            instances: HashMap::with_capacity(link::ROOM / 2).into(),
            late_findings: late_findings.into(),
            later: Deferred::default(),
            others: Others::new(node.others, node.environment),
            findings: RefCell::default(),
            template_facts: RefCell::default(),
            secrets: RefCell::default(),
            container: Cell::default(),
            budget: Budget::default(),
            scratch: Cell::default(),
            title: "title".into(),
        }
    }

    /// Keeps an error or a warning, once.
    fn report(&self, finding: Diagnostic) {
        let (finding, mut findings) = (meter::true_cause(finding), self.findings.borrow_mut());
        // Each entry around the one that passed a limit fails too.
        if meter::has_run_out() && findings.iter().any(|old| old.message == finding.message) {
            return;
        }
        let is_same =
            |old: &Diagnostic| old.message == finding.message && old.location == finding.location;
        let alike = findings.iter().filter(|old| old.severity == finding.severity).count();
        if alike < limits::ERRORS && !findings.iter().any(is_same) {
            findings.push(finding);
        } else if alike == limits::ERRORS && finding.is_error() {
            self.budget.halt();
        }
    }

    /// Reports all of `errors` but the last, for a caller that can return only one.
    fn last_of(&self, mut errors: Vec<Diagnostic>) -> Diagnostic {
        let last = errors.pop().unwrap_or_else(|| Diagnostic::error("the compile failed"));
        errors.into_iter().for_each(|error| self.report(error));
        last
    }

    fn current() -> Result<Rc<Self>, Diagnostic> {
        CURRENT.with_borrow(Clone::clone).ok_or_else(|| Diagnostic::error("no compile is running"))
    }
}
