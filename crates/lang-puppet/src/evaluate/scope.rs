//! The scopes of one compile: the top scope, and one for the node and for each class and instance.
//!
//! A lambda, a function or a template adds a frame to a scope that exists. So a class that is
//! included from a lambda of the top scope sees that lambda's variables, as it does in Puppet.

use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::sync::Arc;

use cm_puppet_catalog::{Attribute, Name, ResourceId, ScopeId, TypeId};
use cm_value::Value;
use foldhash::HashMap;

use super::{Evaluator, Loaded};

#[derive(Default)]
pub struct Scopes {
    all: Vec<Scope>,
    pub of_classes: HashMap<Arc<str>, ScopeId>,
    /// The emptied list of an instance that has ended, which saves the next from growing its own.
    spare: Vec<Binding>,
}

pub struct Scope {
    /// The scope's own variables, and then those of each open frame.
    bindings: Vec<Binding>,
    frames: Frames,
    /// The groups of each match that is in force, the latest last.
    captures: Vec<Rc<[Value]>>,
    /// The scope that declared this one, or that of the class it inherits. Resource defaults follow
    /// this chain.
    pub parent: Option<ScopeId>,
    /// Where a variable is sought next: the inherited class, the node or the top scope.
    pub outer: Option<ScopeId>,
    /// The node's scope or the top scope, whichever is nearer.
    pub global: ScopeId,
    pub resource: ResourceId,
    /// The top scope has no definition.
    pub definition: Option<Loaded>,
    pub defaults: Vec<(TypeId, Attribute)>,
}

pub struct Binding {
    pub name: Name,
    /// A parameter has no value until its default has been evaluated.
    pub value: Option<Value>,
}

#[derive(Clone, Copy, Default)]
struct Frames {
    /// How many bindings are the scope's own, if any frame is open.
    own: Option<usize>,
    /// Where the bindings of the innermost frame start.
    innermost: usize,
    /// A function or a template does not see the frames and matches before these.
    visible_from: usize,
    captures_from: usize,
}

/// Whether a new frame sees the variables of the frames around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    Enclosing,
    OnlyScope,
}

impl Scopes {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Adds a scope below `parent`. Only the top scope has none.
    pub fn add(
        &mut self,
        parent: Option<ScopeId>,
        resource: ResourceId,
        definition: Option<Loaded>,
    ) -> ScopeId {
        let id = ScopeId(self.all.len());
        let outer = parent.map(|parent| self[parent].global);
        self.all.push(Scope {
            bindings: std::mem::take(&mut self.spare),
            frames: Frames::default(),
            captures: Vec::new(),
            parent,
            outer,
            global: outer.unwrap_or(id),
            resource,
            definition,
            defaults: Vec::new(),
        });
        id
    }

    /// Frees the variables of an instance, which nothing can read once its body has ended.
    pub fn end(&mut self, id: ScopeId) {
        self.spare = std::mem::take(&mut self[id].bindings);
        self.spare.clear();
    }

    /// The scope and those in which its variables are sought.
    pub fn outwards(&self, id: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self[id]), |scope| scope.outer.map(|outer| &self[outer]))
    }

    /// The scope and those that led to it.
    pub fn upwards(&self, id: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self[id]), |scope| scope.parent.map(|parent| &self[parent]))
    }

    /// The resource defaults that are in force for a type, the nearest first.
    pub fn defaults(&self, id: ScopeId, r#type: TypeId) -> impl Iterator<Item = &Attribute> {
        let all = self.upwards(id).flat_map(|scope| &scope.defaults);
        all.filter(move |(own, _)| *own == r#type).map(|(_, attribute)| attribute)
    }

    /// The scope of a class, and those of the classes that it inherits.
    pub fn lineage(&self, id: ScopeId) -> impl Iterator<Item = &Scope> {
        let inherited = |scope: &&Scope| {
            scope.definition.as_ref()?.parent.as_ref()?;
            scope.outer.map(|outer| &self[outer])
        };
        std::iter::successors(Some(&self[id]), inherited)
    }
}

impl Scope {
    /// A variable of the scope itself, and not of a frame.
    pub fn own(&self, name: &Name) -> Option<&Binding> {
        self.own_bindings().iter().find(|binding| binding.name == *name)
    }

    pub fn own_bindings(&self) -> &[Binding] {
        &self.bindings[..self.frames.own.unwrap_or(self.bindings.len())]
    }

    pub fn visible(&self, name: &Name) -> Option<&Binding> {
        let Some(own) = self.frames.own else { return self.own(name) };
        let in_frames = &self.bindings[own.max(self.frames.visible_from)..];
        in_frames.iter().rfind(|binding| binding.name == *name).or_else(|| self.own(name))
    }

    /// The scope's own bindings, and those of all open frames.
    pub fn all_bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// Changes the value of one of [`Self::all_bindings`], and gives its name. Only Ruby does this.
    pub fn replace(&mut self, index: usize, value: Value) -> Option<Name> {
        let binding = self.bindings.get_mut(index)?;
        binding.value = Some(value);
        Some(binding.name.clone())
    }

    pub fn is_in_frame(&self) -> bool {
        self.frames.own.is_some()
    }

    /// The bindings that an assignment would add to.
    pub fn innermost(&mut self) -> &mut [Binding] {
        &mut self.bindings[self.frames.innermost..]
    }

    pub fn bind(&mut self, name: Name, value: Option<Value>) {
        self.bindings.push(Binding { name, value });
    }

    pub fn capture(&self, index: usize) -> Option<Value> {
        let groups = self.captures[self.frames.captures_from..].last()?;
        Some(groups.get(index).cloned().unwrap_or(Value::NULL))
    }

    pub fn set_captures(&mut self, groups: Vec<Value>) {
        self.captures.push(groups.into());
    }
}

impl Evaluator {
    /// Runs `work` with a frame for new variables and matches, which ends with it.
    pub(super) fn in_frame<T>(&self, id: ScopeId, sight: Sight, work: impl FnOnce() -> T) -> T {
        let (outer, bindings, captures) = {
            let scope = &mut self.scopes.borrow_mut()[id];
            let (outer, bindings, captures) =
                (scope.frames, scope.bindings.len(), scope.captures.len());
            scope.frames =
                Frames { own: outer.own.or(Some(bindings)), innermost: bindings, ..outer };
            if sight == Sight::OnlyScope {
                (scope.frames.visible_from, scope.frames.captures_from) = (bindings, captures);
            }
            (outer, bindings, captures)
        };
        let result = work();
        let scope = &mut self.scopes.borrow_mut()[id];
        scope.frames = outer;
        scope.bindings.truncate(bindings);
        scope.captures.truncate(captures);
        result
    }

    /// Runs `work`, and then forgets the matches that it has made.
    pub(super) fn with_own_captures<T>(&self, id: ScopeId, work: impl FnOnce() -> T) -> T {
        let captures = self.scopes.borrow()[id].captures.len();
        let result = work();
        self.scopes.borrow_mut()[id].captures.truncate(captures);
        result
    }

    /// Runs `work` with `id` as the scope that Hiera and other languages see.
    pub(super) fn calling_from<T>(&self, id: ScopeId, work: impl FnOnce() -> T) -> T {
        let outer = self.calling_scope.replace(id);
        let result = work();
        self.calling_scope.set(outer);
        result
    }
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.all[id.0]
    }
}

impl IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.all[id.0]
    }
}
