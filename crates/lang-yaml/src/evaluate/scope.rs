//! The variables that an expression sees.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use cm_compiler_core::signature::Signature;
use cm_compiler_core::{Compilation, Given, Origins, Stop};
use cm_diagnostic::Diagnostic;
use cm_value::Value;
use smallvec::SmallVec;

use super::Evaluator;
use crate::manifest::{Binding, Manifest};

/// Variables whose values are known: mostly a title, or a loop's key and value.
pub type Variables = SmallVec<[(Arc<str>, Value); 2]>;

#[derive(Clone)]
pub struct Scope(Rc<Frame>);

struct Frame {
    parent: Option<Scope>,
    /// The number of scopes around this one.
    depth: u32,
    values: Variables,
    /// Each binding is evaluated when it is first used, into the slot of the same index.
    bindings: Option<Arc<[Binding]>>,
    slots: Box<[Slot]>,
    /// The signature whose parameters are the first bindings.
    signature: Option<Arc<Signature>>,
}

#[derive(Default)]
struct Slot {
    value: OnceCell<Value>,
    /// Stands in for `value` if that is made from other nodes, which each use must then count.
    foreign: OnceCell<Box<(Value, Origins)>>,
    is_being_evaluated: Cell<bool>,
    /// The next use fails with this, and evaluates nothing.
    next_stop: Cell<Option<Stop>>,
}

pub enum Variable<'a> {
    Known(&'a Value),
    /// The binding of this index has not been evaluated yet.
    Unevaluated(usize),
}

impl Scope {
    pub fn global(compilation: &Compilation) -> Self {
        let facts = ("facts".into(), compilation.facts.clone());
        let values = [facts].into_iter().chain(compilation.globals.iter().cloned()).collect();
        let (parent, bindings, slots, signature) = Default::default();
        Self(Rc::new(Frame { parent, depth: 0, values, bindings, slots, signature }))
    }

    /// A scope inside this one, with more variables and perhaps an entry's `let`s.
    pub fn with(&self, values: Variables, lets: Option<&Arc<[Binding]>>) -> Self {
        if values.is_empty() && lets.is_none() {
            return self.clone();
        }
        Self(Rc::new(self.inner(values, lets)))
    }

    /// The scope of a class or an instance. A parameter that is not `given` has its default.
    pub fn of_manifest(&self, manifest: &Manifest, values: Variables, given: Given) -> Self {
        let mut frame = self.inner(values, Some(&manifest.bindings));
        frame.signature = Some(manifest.signature.clone());
        for (slot, value) in frame.slots.iter_mut().zip(given) {
            slot.value = value.map(OnceCell::from).unwrap_or_default();
        }
        Self(Rc::new(frame))
    }

    fn inner(&self, values: Variables, bindings: Option<&Arc<[Binding]>>) -> Frame {
        Frame {
            parent: Some(self.clone()),
            depth: self.depth() + 1,
            values,
            bindings: bindings.cloned(),
            slots: (0..bindings.map_or(0, |all| all.len())).map(|_| Slot::default()).collect(),
            signature: None,
        }
    }

    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The innermost bindings alone, such as a class's parameters and `let`s.
    pub fn bindings(&self) -> &[Binding] {
        self.0.bindings.as_deref().unwrap_or_default()
    }

    pub fn has_value(&self, index: usize) -> bool {
        self.0.slots[index].value.get().is_some()
    }

    /// Makes the next use of a variable fail as the last one did, without its work being repeated.
    pub fn repeat_stop(&self, name: &str, stop: Stop) {
        if let Some((scope, Variable::Unevaluated(index))) = self.find(name) {
            scope.0.slots[index].next_stop.set(Some(stop));
        }
    }

    /// A variable, and the scope that has it.
    pub fn find(&self, name: &str) -> Option<(&Self, Variable<'_>)> {
        self.outwards().find_map(|scope| {
            if let Some(index) = scope.bindings().iter().position(|it| is_named(&it.name, name)) {
                let value = scope.0.slots[index].value.get();
                return Some((scope, value.map_or(Variable::Unevaluated(index), Variable::Known)));
            }
            let value = scope.0.values.iter().find(|(own, _)| is_named(own, name));
            value.map(|(_, value)| (scope, Variable::Known(value)))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.outwards().flat_map(|scope| {
            let bound = scope.bindings().iter().map(|binding| &binding.name);
            bound.chain(scope.0.values.iter().map(|(name, _)| name))
        })
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.0.parent.as_ref())
    }
}

/// Names mostly differ in their first letter, and comparing that first saves a call of `memcmp`.
fn is_named(own: &str, name: &str) -> bool {
    own.len() == name.len() && own.as_bytes().first() == name.as_bytes().first() && own == name
}

impl Evaluator {
    /// The value of one of the scope's innermost bindings, which is evaluated if need be.
    pub(super) fn binding_value<'s>(
        self: &Rc<Self>,
        scope: &'s Scope,
        index: usize,
    ) -> Result<&'s Value, Stop> {
        let (binding, slot) = (&scope.bindings()[index], &scope.0.slots[index]);
        if let Some(value) = slot.value.get() {
            return Ok(value);
        }
        if let Some((value, origins)) = slot.foreign.get().map(Box::as_ref) {
            self.compilation.read_from(origins.iter().cloned());
            return Ok(value);
        }
        if let Some(stop) = slot.next_stop.take() {
            return Err(stop);
        }
        if slot.is_being_evaluated.replace(true) {
            let message = format!("`{}` is defined in terms of itself", binding.name);
            return Err(Diagnostic::error(message).at(binding.position).into());
        }
        let (value, origins) = self.compilation.with_own_origins(|| match &binding.value {
            Some(term) => self.compilation.budget.nest(|| self.term(term, scope)),
            None => Ok(Value::NULL),
        });
        slot.is_being_evaluated.set(false);
        let written_at = binding.value.as_ref().map_or(binding.position, |term| term.position);
        let mut value = value.map_err(|stop| stop.at(written_at))?;
        if let Some(parameter) = scope.0.signature.as_ref().and_then(|it| it.parameters.get(index))
        {
            value = parameter.conform(value).map_err(|error| error.at(written_at))?;
        }
        if origins.is_empty() {
            return Ok(slot.value.get_or_init(|| value));
        }
        slot.foreign.get_or_init(|| Box::new((value, origins)));
        self.binding_value(scope, index)
    }
}
