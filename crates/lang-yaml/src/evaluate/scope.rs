//! The variables that an expression sees.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cm_diagnostic::Diagnostic;
use cm_value::{Map, Value};
use minijinja::Value as Jinja;
use minijinja::value::{Enumerator, Object};
use smallvec::SmallVec;

use super::Evaluator;
use super::class::conform;
use super::others::Origins;
use crate::Node;
use crate::manifest::Binding;
use crate::template::{LazyHash, hand_out, raise};

/// The name under which a template's functions find its scope. No variable can have it.
const ITSELF: &str = "__scope";

/// Mostly a title, or a loop's key and value.
pub type Variables = SmallVec<[(Arc<str>, Value); 2]>;

#[derive(Clone)]
pub struct Scope(Arc<Frame>);

struct Frame {
    parent: Option<Scope>,
    values: Variables,
    /// Evaluated when first used, each into the slot of the same index.
    bindings: Option<Arc<[Binding]>>,
    slots: Box<[Slot]>,
}

#[derive(Default)]
struct Slot {
    value: OnceLock<Value>,
    /// In place of `value`, for one that is made from other nodes: each use must count them.
    foreign: OnceLock<Box<(Value, Origins)>>,
    being_evaluated: AtomicBool,
}

impl Scope {
    pub fn global(node: &Node, hiera: &cm_lookup::Scope, site: Map) -> Self {
        let own = [
            ("facts", hiera.facts().clone()),
            ("trusted", hiera.trusted().clone()),
            ("environment", node.environment.into()),
            ("server_facts", node.server_facts().into()),
        ];
        let site = site.iter().filter_map(|(name, value)| Some((name.as_str()?, value.clone())));
        let values =
            own.into_iter().chain(site).map(|(name, value)| (name.into(), value)).collect();
        Self(Arc::new(Frame { parent: None, values, bindings: None, slots: Box::default() }))
    }

    pub fn with(&self, values: Variables, bindings: Option<&Arc<[Binding]>>) -> Self {
        if values.is_empty() && bindings.is_none() {
            return self.clone();
        }
        let slots = (0..bindings.map_or(0, |all| all.len())).map(|_| Slot::default()).collect();
        Self(Arc::new(Frame {
            parent: Some(self.clone()),
            values,
            bindings: bindings.cloned(),
            slots,
        }))
    }

    /// Gives the binding of this index a value in place of its own.
    pub fn bind(&self, index: usize, value: Value) {
        self.0.slots[index].value.get_or_init(|| value);
    }

    pub fn is_bound(&self, index: usize) -> bool {
        self.0.slots[index].value.get().is_some()
    }

    pub fn to_jinja(&self) -> Jinja {
        Jinja::from_dyn_object(self.0.clone())
    }

    /// The scope that a running template was given.
    pub fn of(state: &minijinja::State) -> Option<Self> {
        state.lookup(ITSELF)?.downcast_object().map(Self)
    }

    /// A hash of the innermost bindings alone: a class's parameters and `let`s.
    pub fn own_bindings(&self) -> Jinja {
        let keys = self.bindings().iter().map(|binding| binding.name.clone()).collect();
        let scope = self.clone();
        let value = Box::new(move |index| Variable::Waiting(&scope, index).to_jinja());
        Jinja::from_object(LazyHash { keys, value })
    }

    fn bindings(&self) -> &[Binding] {
        self.0.bindings.as_deref().unwrap_or_default()
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.0.parent.as_ref())
    }

    fn find(&self, name: &str) -> Option<Variable<'_>> {
        self.outwards().find_map(|scope| {
            if let Some(index) =
                scope.bindings().iter().position(|binding| is_named(&binding.name, name))
            {
                let value = scope.0.slots[index].value.get();
                return Some(value.map_or(Variable::Waiting(scope, index), Variable::Known));
            }
            let value = scope.0.values.iter().find(|(own, _)| is_named(own, name));
            value.map(|(_, value)| Variable::Known(value))
        })
    }
}

/// Names mostly differ in their first letter, which is cheaper to see than to call for.
fn is_named(own: &str, name: &str) -> bool {
    own.len() == name.len() && own.as_bytes().first() == name.as_bytes().first() && own == name
}

enum Variable<'a> {
    Known(&'a Value),
    Waiting(&'a Scope, usize),
}

impl Variable<'_> {
    fn to_jinja(&self) -> Jinja {
        match self {
            Self::Known(value) => hand_out(value),
            Self::Waiting(scope, index) => {
                let value =
                    Evaluator::current().and_then(|evaluator| evaluator.force(scope, *index));
                value.map_or_else(|error| raise(error).into(), hand_out)
            }
        }
    }
}

impl Evaluator {
    pub(super) fn variable<'s>(
        &self,
        scope: &'s Scope,
        name: &str,
    ) -> Result<Option<&'s Value>, Diagnostic> {
        match scope.find(name) {
            None => Ok(None),
            Some(Variable::Known(value)) => Ok(Some(value)),
            Some(Variable::Waiting(scope, index)) => self.force(scope, index).map(Some),
        }
    }

    /// The value of one of the scope's innermost bindings.
    pub(super) fn force<'s>(
        &self,
        scope: &'s Scope,
        index: usize,
    ) -> Result<&'s Value, Diagnostic> {
        let (binding, slot) = (&scope.bindings()[index], &scope.0.slots[index]);
        if let Some(value) = slot.value.get() {
            return Ok(value);
        }
        if let Some((value, origins)) = slot.foreign.get().map(Box::as_ref) {
            self.read_from(origins.iter().cloned());
            return Ok(value);
        }
        if slot.being_evaluated.swap(true, Ordering::Relaxed) {
            let message = format!("`{}` is defined in terms of itself", binding.name);
            return Err(Diagnostic::error(message).at(binding.position));
        }
        let (value, origins) = self.apart(|| match &binding.value {
            Some(term) => self.budget.nest(|| self.term(term, scope)),
            None => Ok(Value::NULL),
        });
        slot.being_evaluated.store(false, Ordering::Relaxed);
        let written_at = binding.value.as_ref().map_or(binding.position, |term| term.position);
        let value =
            value.and_then(|value| conform(binding, value)).map_err(|e| e.at(written_at))?;
        if origins.is_empty() {
            return Ok(slot.value.get_or_init(|| value));
        }
        slot.foreign.get_or_init(|| Box::new((value, origins)));
        self.force(scope, index)
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<scope>")
    }
}

impl Object for Frame {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Jinja> {
        let scope = Scope(self.clone());
        match scope.find(name) {
            Some(variable) => Some(variable.to_jinja()),
            None => (name == ITSELF).then(|| scope.to_jinja()),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let scope = Scope(self.clone());
        let names = scope.outwards().flat_map(|scope| {
            let bound = scope.bindings().iter().map(|binding| &binding.name);
            bound.chain(scope.0.values.iter().map(|(name, _)| name))
        });
        Enumerator::Values(names.map(Jinja::from).collect())
    }
}
