//! Types that have a name of their own, and may refer to themselves.
//!
//! Invariant: a reference owns its alias only if the alias was defined before the reference was
//! made. So owning references form no circle, and a recursive alias does not leak.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use cm_diagnostic::Diagnostic;

use super::Type;
use crate::limits::check_type;

/// How many aliases are followed in search of a type that is none.
const LONGEST_CHAIN: usize = 500;

pub struct Alias {
    name: Arc<str>,
    definition: OnceLock<Definition>,
}

struct Definition {
    meaning: Type,
    /// How deep types nest in the meaning, with the aliases that it owns followed.
    depth: usize,
}

/// References are equal if their names are.
#[derive(Clone)]
pub struct AliasReference(Link);

#[derive(Clone)]
enum Link {
    Owning(Arc<Alias>),
    Borrowing { alias: Weak<Alias>, name: Arc<str> },
}

impl Alias {
    /// `name` is as it was written, such as `Stdlib::Port`.
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), definition: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The alias as a type. A reference that is made after [`Self::define`] is faster to follow.
    pub fn reference(self: &Arc<Self>) -> Type {
        Type::Alias(AliasReference(match self.definition.get() {
            Some(_) => Link::Owning(self.clone()),
            None => Link::Borrowing { alias: Arc::downgrade(self), name: self.name.clone() },
        }))
    }

    /// Gives the alias its meaning. If it has one already, it keeps that.
    pub fn define(&self, meaning: Type) -> Result<(), Diagnostic> {
        let depth = check_type(&meaning)?;
        let meaning = match meaning.normalize() {
            Type::Variant(choices) if choices.iter().any(|choice| self.is_named_by(choice)) => {
                let others = choices.iter().filter(|choice| !self.is_named_by(choice));
                Type::variant(others.cloned())
            }
            meaning => meaning,
        };
        if !self.reaches_a_type(&meaning, &mut Vec::new()) {
            let message = format!("the type `{}` is defined only by itself", self.name);
            return Err(Diagnostic::error(message)
                .hint("an alias may name itself inside another type, such as `Array[...]`"));
        }
        self.definition.get_or_init(|| Definition { meaning, depth });
        Ok(())
    }

    fn is_named_by(&self, candidate: &Type) -> bool {
        matches!(candidate, Type::Alias(reference) if reference.name() == self.name())
    }

    /// Whether `meaning` leads to anything but aliases and variants.
    fn reaches_a_type(&self, meaning: &Type, seen: &mut Vec<Type>) -> bool {
        match meaning {
            _ if self.is_named_by(meaning) || seen.contains(meaning) => false,
            Type::Variant(choices) => choices.iter().any(|one| self.reaches_a_type(one, seen)),
            Type::Alias(reference) if seen.len() < LONGEST_CHAIN => {
                seen.push(meaning.clone());
                // An alias that is still being defined makes this check itself when it ends.
                reference.follow(|inner| self.reaches_a_type(inner, seen)).unwrap_or(true)
            }
            _ => true,
        }
    }
}

impl AliasReference {
    pub fn name(&self) -> &str {
        match &self.0 {
            Link::Owning(alias) => &alias.name,
            Link::Borrowing { name, .. } => name,
        }
    }

    /// Calls `visit` with the alias's meaning, if it has one yet.
    #[inline]
    pub fn follow<T>(&self, visit: impl FnOnce(&Type) -> T) -> Option<T> {
        match &self.0 {
            Link::Owning(alias) => Some(visit(&alias.definition.get()?.meaning)),
            Link::Borrowing { alias, .. } => {
                Some(visit(&alias.upgrade()?.definition.get()?.meaning))
            }
        }
    }

    pub(crate) fn owned_depth(&self) -> usize {
        match &self.0 {
            Link::Owning(alias) => alias.definition.get().map_or(0, |defined| defined.depth),
            Link::Borrowing { .. } => 0,
        }
    }

    #[cold]
    pub(crate) fn not_defined(&self) -> Diagnostic {
        let name = self.name();
        Diagnostic::error(format!("the type `{name}` is used before its definition is complete"))
    }
}

impl PartialEq for AliasReference {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for AliasReference {}

impl Hash for AliasReference {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for AliasReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Type {
    /// The meaning of an alias, Puppet's own included. Any other type has none.
    pub(crate) fn meaning(&self) -> Option<Self> {
        static DATA: LazyLock<Type> = LazyLock::new(|| {
            let hash = Type::hash(Type::String(None), Type::Data, None);
            Type::variant([Type::ScalarData, Type::Undef, hash, Type::array(Type::Data, None)])
        });
        static RICH_DATA: LazyLock<Type> = LazyLock::new(|| {
            Type::variant([
                Type::Scalar,
                Type::SemVerRange,
                Type::Binary,
                Type::Sensitive(None),
                Type::Type(None),
                Type::Uri(Arc::default()),
                Type::Object,
                Type::Undef,
                Type::Default,
                Type::hash(Type::RichDataKey, Type::RichData, None),
                Type::array(Type::RichData, None),
            ])
        });
        match self {
            Self::Alias(reference) => reference.follow(Self::clone),
            Self::Data => Some(DATA.clone()),
            Self::RichData => Some(RICH_DATA.clone()),
            Self::RichDataKey => Some(Self::variant([Self::String(None), Self::Numeric])),
            _ => None,
        }
    }

    /// The type itself, or for an alias the first type behind it that is no alias.
    pub fn resolved(&self) -> Self {
        let mut current = self.clone();
        for _ in 0..LONGEST_CHAIN {
            let Some(meaning) = current.meaning() else { break };
            current = meaning;
        }
        current
    }
}
