//! Evaluates Puppet code for one node.
//!
//! Functions, templates and other languages call back into the evaluator, so no borrow of its state
//! is held while an expression is evaluated. As in Puppet, the first error ends the evaluation.

mod agent_facts;
mod amend;
mod arguments;
mod call;
mod class;
mod collect;
mod condition;
mod container;
mod epp;
mod exports;
mod expression;
mod facts;
mod functions;
mod hiera_copies;
mod language;
mod node;
mod relate;
mod resource;
mod scope;
mod settings;
mod text;
mod top_variables;
mod trace;
mod types;
mod variable;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use amend::Amendments;
use cm_catalog::NodeName;
use cm_compiler_core::Compilation;
use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_puppet_catalog::{Catalog, ResourceId, ScopeId, TypeId};
use cm_puppet_functions::Interrupt;
use cm_puppet_query::UnknownFields;
use cm_puppet_value::Alias;
use collect::Collections;
use foldhash::HashMap;
pub use functions::is_built_in_function;
use hiera_copies::HieraCopies;
use scope::Scopes;
use text::Text;
pub use top_variables::Variables;

use crate::code::Code;
use crate::program::{Definition, Template};

/// A compile counts its uses of a definition by itself, so that threads do not share the count.
type Loaded = Rc<Arc<Definition>>;

type NamedAlias = (Arc<str>, Arc<Alias>);

type UsedEpp = Rc<Arc<Template>>;

type UsedErb = (FileName, Arc<cm_ruby::Template>);

const TOP: ScopeId = ScopeId(0);

pub struct Evaluator {
    this: Weak<Self>,
    compilation: Rc<Compilation>,
    code: Arc<Code>,
    /// See [`Self::all_facts`].
    facts: OnceCell<cm_value::Value>,
    /// The title of the `node` that matches, and how many classes came before it.
    node: OnceCell<(Arc<str>, usize)>,
    scopes: RefCell<Scopes>,
    catalog: RefCell<Catalog>,
    /// The defines that are written in Puppet's language. Any other is a YAML module's.
    defines: RefCell<HashMap<TypeId, Loaded>>,
    /// The instances that have not been evaluated yet.
    waiting: RefCell<Vec<ResourceId>>,
    collections: RefCell<Collections>,
    /// The arrows, which are applied once the collectors in them are complete.
    links: RefCell<Vec<relate::Link>>,
    /// The resources that collectors have taken from other nodes, each with its exporter.
    imported: RefCell<HashMap<ResourceId, NodeName>>,
    /// Knows if code has used a field that the answer to a query lacks.
    unknown_fields: UnknownFields,
    amendments: RefCell<Amendments>,
    /// The type aliases that are being resolved, outermost first.
    resolving: RefCell<Vec<NamedAlias>>,
    /// The templates that this compile has used, by the names that it gave them.
    epp_templates: RefCell<HashMap<Box<str>, UsedEpp>>,
    erb_templates: RefCell<HashMap<Box<str>, Rc<UsedErb>>>,
    /// The emptied heap of an ERB template, which saves the next from allocating its own.
    spare_heap: Cell<Option<Box<cm_ruby::Heap>>>,
    /// What the innermost EPP template has printed so far.
    output: RefCell<Option<Text>>,
    /// The scope whose variables Hiera sees, and in which other languages declare classes.
    calling_scope: Cell<ScopeId>,
    /// The `override` of the `lookup` that is running, which also stands in for variables.
    lookup_overrides: RefCell<Option<cm_value::Value>>,
    /// Hiera has failed to answer, which Ruby must not take for a key that is missing.
    has_hiera_failed: Cell<bool>,
    hiera_copies: RefCell<HieraCopies>,
    depth: Cell<u32>,
    /// The last [`cm_puppet_catalog::Attribute::serial`].
    serial: Cell<u32>,
    /// Where the latest `break`, `next` or `return` stands.
    last_jump: Cell<Option<Position>>,
    /// The catalog is only to be printed, so nothing is handed over.
    only_declares: Cell<bool>,
    /// The main manifest runs only for the variables that it gives Hiera, so a statement that fails
    /// is passed over.
    only_sets_variables: Cell<bool>,
}

impl Evaluator {
    pub(crate) fn new(compilation: &Rc<Compilation>, code: &Arc<Code>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            compilation: compilation.clone(),
            code: code.clone(),
            facts: OnceCell::new(),
            node: OnceCell::new(),
            scopes: RefCell::default(),
            catalog: RefCell::default(),
            defines: RefCell::default(),
            waiting: RefCell::default(),
            collections: RefCell::default(),
            links: RefCell::default(),
            imported: RefCell::default(),
            unknown_fields: UnknownFields::default(),
            amendments: RefCell::default(),
            resolving: RefCell::default(),
            epp_templates: RefCell::default(),
            erb_templates: RefCell::default(),
            spare_heap: Cell::default(),
            output: RefCell::default(),
            calling_scope: Cell::new(TOP),
            lookup_overrides: RefCell::default(),
            has_hiera_failed: Cell::default(),
            hiera_copies: RefCell::default(),
            depth: Cell::default(),
            serial: Cell::default(),
            last_jump: Cell::default(),
            only_declares: Cell::default(),
            only_sets_variables: Cell::default(),
        })
    }

    /// The error for whatever has ended an evaluation in a place that no jump may leave.
    fn error_of(&self, interrupt: Interrupt) -> Diagnostic {
        let (function, place) = match interrupt {
            Interrupt::Error(error) => return error,
            Interrupt::Break => ("break", "the lambda of a function that iterates"),
            Interrupt::Next(_) => ("next", "a lambda, a function, a class or a define"),
            Interrupt::Return(_) => ("return", "a function, a class or a define"),
        };
        Diagnostic::error(format!("`{function}()` can stand only in {place}"))
            .at(self.last_jump.get())
    }
}

/// Gives an error the place where it arose, unless it knows a more exact one.
#[cold]
fn located(interrupt: Interrupt, position: Position) -> Interrupt {
    match interrupt {
        Interrupt::Error(error) => Interrupt::Error(error.at(position)),
        jump => jump,
    }
}

/// Says what led to an error. Only the innermost few of such notes are kept.
#[cold]
fn with_cause(error: Diagnostic, note: impl FnOnce() -> String) -> Diagnostic {
    const NOTES: usize = 6;
    if error.notes.len() < NOTES { error.note(note()) } else { error }
}

#[cold]
fn fail<T>(message: impl Into<String>) -> Result<T, Interrupt> {
    Err(Diagnostic::error(message).into())
}
