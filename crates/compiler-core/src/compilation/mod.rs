//! All that one compile of one node knows, whichever languages it evaluates.
//!
//! An error ends its declaration and no more, so one compile finds many. Languages call back into
//! the compilation, so no borrow of its state is held while a language runs.

mod budget;
mod class;
mod finish;
mod held;
mod instance;
mod others;
mod parameters;
mod passes;
mod queue;
mod resource;
mod source;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use budget::{Budget, Work};
use class::Class;
use cm_catalog::NodeName;
use cm_diagnostic::Diagnostic;
use cm_lookup::{CodeVariables, Hiera, Merge, Session};
use cm_value::Value;
pub use finish::Compiled;
use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexMap;
use instance::{Instance, InstanceName};
use others::Others;
pub use others::{Collection, Origins, Selection, secret_in_export};
pub use passes::Evaluated;
use passes::LateFindings;
use queue::Queue;
pub use resource::TypedResources;

use crate::declaration::{Declaration, Placement, TypeName};
use crate::facts::FactLog;
use crate::files::Files;
use crate::link::{self, Draft, Member, Members, Meta};
use crate::provenance::Recorder;
use crate::signature::{DefinitionKind, Signature};
use crate::{Language, Node, Stop, limits, meter};

/// What a compile starts from.
pub struct Inputs<'a> {
    pub node: &'a Node<'a>,
    pub hiera: &'a Hiera,
    /// The variables that Hiera sees.
    pub scope: cm_lookup::Scope,
    pub files: &'a Arc<Files>,
    pub recorder: &'a Rc<Recorder>,
}

pub struct Compilation {
    pub node: NodeName,
    /// The node's facts. A language notes each one that it reads in `fact_log`.
    pub facts: Value,
    pub fact_log: Rc<FactLog>,
    /// The other variables that all code sees: `trusted`, those of site.yaml, and so on.
    pub globals: Vec<(Arc<str>, Value)>,
    /// The variables that Hiera sees before any manifest has set one.
    pub scope: cm_lookup::Scope,
    pub files: Arc<Files>,
    pub budget: Budget,
    pub recorder: Rc<Recorder>,
    /// Each language holds the compilation, so the compilation must not hold it in turn.
    languages: OnceCell<Vec<Weak<dyn Language>>>,
    session: RefCell<Session>,
    draft: RefCell<Draft>,
    classes: RefCell<IndexMap<Arc<str>, Class>>,
    instances: RefCell<HashMap<InstanceName, Instance>>,
    late_findings: RefCell<LateFindings>,
    queue: Queue,
    others: Others,
    findings: RefCell<Vec<Diagnostic>>,
    /// The secret texts that code has read or made.
    secrets: RefCell<HashSet<Arc<str>>>,
    /// The class or instance that is being evaluated.
    container: Cell<Option<usize>>,
    is_volatile: Cell<bool>,
}

/// A class or a define, with the language that evaluates it.
struct Definition {
    language: Rc<dyn Language>,
    signature: Arc<Signature>,
}

impl Compilation {
    fn new(inputs: &Inputs, fact_log: Rc<FactLog>, late_findings: LateFindings) -> Self {
        let Inputs { node, hiera, scope, files, recorder } = inputs;
        let own = [
            ("trusted", scope.trusted().clone()),
            ("environment", node.environment.into()),
            ("server_facts", node.server_facts().into()),
        ];
        let site = scope
            .site_variables()
            .iter()
            .filter_map(|(name, it)| Some((name.as_str()?, it.clone())));
        let mut session = hiera.session(scope).stopped_by(meter::check);
        if recorder.is_tracing() {
            session.keep_insertions();
        }
        Self {
            node: node.name.clone(),
            facts: scope.facts().clone(),
            fact_log,
            globals: own.into_iter().chain(site).map(|(name, it)| (name.into(), it)).collect(),
            scope: scope.clone(),
            files: Arc::clone(files),
            budget: Budget::default(),
            recorder: Rc::clone(recorder),
            languages: OnceCell::new(),
            session: session.into(),
            draft: Draft::roomy().into(),
            classes: RefCell::default(),
            instances: HashMap::with_capacity(link::ROOM / 2).into(),
            late_findings: late_findings.into(),
            queue: Queue::default(),
            others: Others::new(node.others, node.environment),
            findings: RefCell::default(),
            secrets: RefCell::default(),
            container: Cell::default(),
            is_volatile: Cell::default(),
        }
    }

    /// Gives `None` if no level has the key. Without `merge`, `lookup_options` decide.
    pub fn lookup(&self, key: &str, merge: Option<&Merge>) -> Result<Option<Value>, Diagnostic> {
        self.session.borrow_mut().lookup(key, merge)
    }

    /// Lets the variables of a manifest drive all later lookups.
    pub fn share_variables(&self, code: Rc<dyn CodeVariables>) {
        self.session.borrow_mut().ask_for_variables(code);
    }

    /// Notes that code has asked for the time or a random number, so that the catalog is not reused.
    pub fn note_volatile(&self) {
        self.is_volatile.set(true);
    }

    /// Declares resources or instances, and adds them to `members`. The declaration is final.
    pub fn declare(
        &self,
        r#type: &TypeName,
        declaration: Declaration,
        placement: Placement,
        members: &mut Members,
    ) -> Result<(), Stop> {
        let kind = match r#type {
            TypeName::BuiltIn(kind) => *kind,
            TypeName::Define(name) => {
                return self.declare_instances(name, declaration, placement, members);
            }
        };
        let (mut resources, template) = self.give_types(kind, declaration, placement)?;
        if let Some(template) = template {
            let module = &placement.within.module;
            let name = template.value.as_str().unwrap_or_default();
            let language = self.language_where(|it| it.has_template(name, module))?;
            self.fill_content(&mut resources, &template, placement, || {
                language.render(&template, module)
            })?;
        }
        Ok(self.add_resources(resources, placement, members)?)
    }

    /// Gives all of `members` the edges, tags and `noop` of `meta`.
    #[inline]
    pub fn annotate(&self, members: &[Member], meta: Meta) {
        self.draft.borrow_mut().annotate(members, meta);
    }

    /// Makes the edges of `container` reach `member` too.
    pub fn contain(&self, container: Option<usize>, member: Member) {
        self.draft.borrow_mut().contain(container, member);
    }

    /// Runs `work` as a part of a class or an instance, which then counts as including the classes
    /// that `work` includes.
    #[inline]
    pub fn inside<T>(&self, container: Option<usize>, work: impl FnOnce() -> T) -> T {
        let outer = self.container.replace(container);
        let result = work();
        self.container.set(outer);
        result
    }

    /// Keeps the secret texts in `value`, which an agent must hide wherever a command prints them.
    pub fn note_secrets(&self, value: &Value) {
        let mut secrets = self.secrets.borrow_mut();
        value.each_secret_text(&mut |text| _ = secrets.insert(text.into()));
    }

    pub fn note_secret_texts(&self, texts: impl IntoIterator<Item = Arc<str>>) {
        self.secrets.borrow_mut().extend(texts);
    }

    /// Keeps an error or a warning, unless it is known already.
    pub fn report(&self, finding: Diagnostic) {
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

    pub fn has_errors(&self) -> bool {
        self.budget.is_halted() || self.findings.borrow().iter().any(Diagnostic::is_error)
    }

    /// Reports all of `errors` but the last, for a caller that can return only one.
    pub fn last_of(&self, mut errors: Vec<Diagnostic>) -> Diagnostic {
        let last = errors.pop().unwrap_or_else(|| Diagnostic::error("the compile failed"));
        errors.into_iter().for_each(|error| self.report(error));
        last
    }

    fn definition(&self, name: &str, kind: DefinitionKind) -> Result<Definition, Diagnostic> {
        let name = if name.starts_with(':') { name.trim_start_matches("::") } else { name };
        self.recorder.module(name);
        let language = self.language_where(|language| language.has_definition(name))?;
        let signature = language.signature(name, kind).map_err(|errors| self.last_of(errors))?;
        Ok(Definition { language, signature })
    }

    /// The first language that `has` something, or else the first of all, to say what is missing.
    fn language_where(
        &self,
        has: impl Fn(&dyn Language) -> bool,
    ) -> Result<Rc<dyn Language>, Diagnostic> {
        let found = self.languages().find(|it| has(&**it)).or_else(|| self.languages().next());
        found.ok_or_else(|| Diagnostic::error("the compile has no module language"))
    }

    fn languages(&self) -> impl Iterator<Item = Rc<dyn Language>> {
        self.languages.get().into_iter().flatten().filter_map(Weak::upgrade)
    }
}
