//! Refuses values and types that are too deep or too large to work with.
//!
//! Invariant: all code that recurses over a value or a type may rely on these bounds.

use cm_diagnostic::Diagnostic;
use cm_ruby_library::limits::make_room;
use cm_value::Value;
use cm_value::limits::{NESTING, NODE_WEIGHT, WEIGHT};

use crate::object::Object;
use crate::types::Type;

/// How deep types may nest. It leaves room for the type of any value.
const TYPE_NESTING: usize = 2 * NESTING as usize;

/// Gives the value back, unless it nests deeper or weighs more than cm allows.
#[inline]
pub fn bounded(value: Value) -> Result<Value, Diagnostic> {
    if value.depth() > NESTING {
        return Err(too_deep());
    }
    let left = WEIGHT.checked_sub(value.weight()).ok_or_else(too_large)?;
    if value.has_rich() {
        Scale { left: left as usize }.objects_in(&value, 0)?;
    }
    Ok(value)
}

/// Fails if a list of `count` items could not be held. Callers ask before they build it.
pub fn make_room_for_items(count: u128) -> Result<(), Diagnostic> {
    if count > u128::from(WEIGHT / NODE_WEIGHT) {
        return Err(too_large());
    }
    Ok(make_room(count as usize * size_of::<Value>())?)
}

/// Gives how deep the type nests, if that and its size are allowed.
pub(crate) fn check_type(checked: &Type) -> Result<usize, Diagnostic> {
    Scale { left: WEIGHT as usize }.a_type(checked, 0)
}

#[cold]
pub(crate) fn too_large() -> Diagnostic {
    Diagnostic::error(format!("the value is larger than {} MiB", WEIGHT >> 20))
        .hint("look for a loop or a range that makes more than was meant")
}

#[cold]
fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("the value nests more than {NESTING} deep"))
        .hint("look for a loop that wraps its result again and again")
}

/// Weighs what [`Value::weight`] cannot see: the parts of objects that are no values.
struct Scale {
    left: usize,
}

impl Scale {
    fn add(&mut self, weight: usize) -> Result<(), Diagnostic> {
        self.left = self.left.checked_sub(weight).ok_or_else(too_large)?;
        Ok(())
    }

    fn objects_in(&mut self, value: &Value, level: usize) -> Result<(), Diagnostic> {
        match Object::of(value) {
            Some(Object::Type(own) | Object::PassedReference(own)) => {
                _ = self.a_type(own, level)?;
            }
            Some(Object::Iterator(sequence)) => _ = self.a_type(&sequence.item_type, level)?,
            Some(Object::Regexp(regexp)) => self.add(regexp.source().len())?,
            Some(Object::SemVer(version)) => self.add(version.to_string().len())?,
            Some(Object::SemVerRange(range)) => self.add(range.to_string().len())?,
            Some(Object::Uri(uri)) => self.add(uri.to_string().len())?,
            _ => {}
        }
        let mut parts = value.parts().filter(|part| part.has_rich());
        parts.try_for_each(|part| self.objects_in(part, level + 1))
    }

    /// Gives the level of the innermost type, where `own` is at `level`.
    fn a_type(&mut self, own: &Type, level: usize) -> Result<usize, Diagnostic> {
        let node = NODE_WEIGHT as usize;
        let length =
            |text: &Option<std::sync::Arc<str>>| text.as_ref().map_or(0, |text| text.len());
        let mut deepest = level;
        let mut weight = node;
        match own {
            Type::Alias(reference) => deepest += 1 + reference.owned_depth(),
            Type::Literal(word) => weight += word.len(),
            Type::Enum(own) => {
                weight += own.words.iter().map(|word| node + word.len()).sum::<usize>()
            }
            Type::Pattern(all) => {
                weight += all.iter().map(|one| node + one.0.source().len()).sum::<usize>()
            }
            Type::Regexp(Some(only)) => weight += only.0.source().len(),
            Type::SemVer(all) => {
                weight += all.iter().map(|one| node + one.to_string().len()).sum::<usize>()
            }
            Type::Struct(fields) => weight += fields.iter().map(|own| own.key.len()).sum::<usize>(),
            Type::Runtime(Some(names)) => {
                weight += names.iter().map(|name| name.len()).sum::<usize>()
            }
            Type::Resource { type_name, title } => weight += length(type_name) + length(title),
            Type::Class(name) => weight += length(name),
            Type::Init(Some(init)) => self.values(init.arguments.iter(), level)?,
            Type::Uri(conditions) | Type::Error(conditions) => {
                self.values(conditions.iter().map(|(_, option)| option), level)?;
            }
            _ => {}
        }
        self.add(weight)?;
        if deepest > TYPE_NESTING {
            return Err(Diagnostic::error(format!("the type nests more than {TYPE_NESTING} deep")));
        }
        for inner in own.inner_types() {
            deepest = deepest.max(self.a_type(inner, level + 1)?);
        }
        Ok(deepest)
    }

    fn values<'a>(
        &mut self,
        mut values: impl Iterator<Item = &'a Value>,
        level: usize,
    ) -> Result<(), Diagnostic> {
        values.try_for_each(|value| {
            self.add(value.weight() as usize)?;
            self.objects_in(value, level + 1)
        })
    }
}
