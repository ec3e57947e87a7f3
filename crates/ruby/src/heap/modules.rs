//! The classes and modules that Ruby code or the host has defined.

use std::sync::Arc;

use smallvec::SmallVec;

use super::object::{Object, Tag};
use crate::class::{Ancestry, Class};
use crate::tree::Body;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClassId {
    Builtin(Class),
    Defined(u32),
}

impl ClassId {
    pub(crate) const OBJECT: Self = Self::Builtin(Class::Object);
}

/// A few things by name. An empty table allocates nothing.
#[derive(Clone)]
pub struct Names<T>(Vec<(Arc<str>, T)>);

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Names<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(own, _)| **own == *name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: Arc<str>, value: T) {
        match self.0.iter_mut().find(|(own, _)| *own == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name, value)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Arc<str>, T)> {
        self.0.iter()
    }
}

#[derive(Clone, Default)]
pub struct Module {
    pub name: Option<Arc<str>>,
    /// Only a class has one.
    pub superclass: Option<ClassId>,
    /// All included modules, direct or not, in the order in which methods are looked for.
    pub includes: Vec<ClassId>,
    pub methods: Names<Method>,
    pub constants: Names<Object>,
    /// The module's own instance variables, and its class variables.
    pub variables: Names<Object>,
    /// The class that holds this module's own methods.
    pub singleton: Option<ClassId>,
    pub role: Role,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Ordinary,
    /// The class that holds the methods of this one object.
    Singleton(Object),
    /// The host answers the methods of the module, which it knows by its name.
    HostConstant,
    /// The host answers the methods of the class, which it knows by this tag.
    HostClass(Tag),
}

#[derive(Clone)]
pub struct Method {
    pub owner: ClassId,
    pub visibility: Visibility,
    pub code: Code,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    Public,
    Protected,
    Private,
    /// Private for instances, and also a method of the module itself.
    ModuleFunction,
}

#[derive(Clone)]
pub enum Code {
    Body(Arc<Body>, Option<NestingId>),
    /// The block of `define_method`.
    Block(Object),
    /// The methods of `attr_accessor`, with the name of their variable.
    Reader(Arc<str>),
    Writer(Arc<str>),
}

/// A `class` or `module` statement that surrounds some code.
#[derive(Clone, Copy)]
pub struct NestingId(usize);

pub type Ancestors = SmallVec<[ClassId; 8]>;

#[derive(Clone, Default)]
pub struct Modules {
    /// What was defined at the top level, and so belongs to `Object`.
    top: Module,
    defined: Vec<Module>,
    nestings: Vec<(ClassId, Option<NestingId>)>,
}

impl Modules {
    pub fn add(&mut self, module: Module) -> ClassId {
        self.defined.push(module);
        ClassId::Defined(u32::try_from(self.defined.len() - 1).unwrap_or(u32::MAX))
    }

    /// Gives nothing for a built-in class other than `Object`, as those cannot be changed.
    pub fn get(&self, class: ClassId) -> Option<&Module> {
        match class {
            ClassId::OBJECT => Some(&self.top),
            ClassId::Builtin(_) => None,
            ClassId::Defined(index) => self.defined.get(index as usize),
        }
    }

    pub fn get_mut(&mut self, class: ClassId) -> Option<&mut Module> {
        match class {
            ClassId::OBJECT => Some(&mut self.top),
            ClassId::Builtin(_) => None,
            ClassId::Defined(index) => self.defined.get_mut(index as usize),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Module> {
        self.defined.iter().chain([&self.top])
    }

    pub fn name(&self, class: ClassId) -> Option<&str> {
        match class {
            ClassId::Builtin(class) => Some(class.name()),
            ClassId::Defined(_) => self.get(class)?.name.as_deref(),
        }
    }

    pub fn role(&self, class: ClassId) -> Role {
        self.get(class).map(|module| module.role).unwrap_or_default()
    }

    pub fn superclass(&self, class: ClassId) -> Option<ClassId> {
        match class {
            ClassId::Builtin(class) => class.superclass().map(ClassId::Builtin),
            ClassId::Defined(_) => self.get(class)?.superclass,
        }
    }

    pub fn is_class(&self, class: ClassId) -> bool {
        self.superclass(class).is_some() || class == ClassId::Builtin(Class::BasicObject)
    }

    /// The class and its superclasses.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |class| self.superclass(*class))
    }

    /// The places to look for a method or a constant, in order.
    pub fn ancestors(&self, class: ClassId) -> Ancestors {
        let mut ancestors = Ancestors::new();
        for class in self.lineage(class) {
            ancestors.push(class);
            ancestors.extend(self.get(class).into_iter().flat_map(|own| &own.includes).copied());
        }
        ancestors
    }

    /// The built-in classes among the ancestors.
    pub fn ancestry(&self, class: ClassId) -> Ancestry {
        match class {
            ClassId::Builtin(class) if self.top.includes.is_empty() => class.ancestry(),
            _ => builtins_among(&self.ancestors(class)),
        }
    }

    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        match ancestor {
            ClassId::Builtin(ancestor) => self.ancestry(class).has(ancestor),
            ClassId::Defined(_) => self.ancestors(class).contains(&ancestor),
        }
    }

    pub fn nest(&mut self, class: ClassId, outer: Option<NestingId>) -> NestingId {
        self.nestings.push((class, outer));
        NestingId(self.nestings.len() - 1)
    }

    /// The surrounding modules, from the innermost.
    pub fn surrounding(&self, innermost: Option<NestingId>) -> impl Iterator<Item = ClassId> {
        let find = |id: Option<NestingId>| self.nestings.get(id?.0);
        std::iter::successors(find(innermost), move |(_, outer)| find(*outer))
            .map(|(class, _)| *class)
    }
}

pub fn builtins_among(classes: &[ClassId]) -> Ancestry {
    classes.iter().fold(Ancestry::NONE, |all, class| match class {
        ClassId::Builtin(class) => all.and(class.ancestry()),
        ClassId::Defined(_) => all,
    })
}
