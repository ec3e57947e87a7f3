//! The size of a template's value, with its shared parts written out.

use std::sync::Arc;

use cm_value::limits::{NESTING, WEIGHT};
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, Value as Jinja};

use super::check;
use crate::template::data::{checks_the_meter, too_large};

/// What each value weighs besides its text, as in [`cm_value::Value::weight`].
const VALUE_WEIGHT: usize = 64;

#[derive(Default)]
pub struct Size {
    pub values: usize,
    /// The bytes of all its texts.
    pub text: usize,
    pub depth: usize,
    pub has_namespace: bool,
}

impl Size {
    pub fn weight(&self) -> usize {
        self.values * VALUE_WEIGHT + self.text
    }

    fn add(&mut self, value: &Jinja, depth: usize) -> Result<(), Error> {
        self.values += 1;
        self.text += value.as_bytes().map_or(0, <[u8]>::len);
        self.depth = self.depth.max(depth);
        if self.weight() > WEIGHT as usize || depth > NESTING.into() {
            return Err(too_large());
        }
        let (Some(object), false) = (value.as_object(), checks_the_meter(value)) else {
            return Ok(());
        };
        self.has_namespace |= object.type_name().ends_with("::Namespace");
        if object.repr() == ObjectRepr::Map {
            let mut pairs = object.try_iter_pairs().into_iter().flatten();
            return pairs.try_for_each(|(key, item)| {
                self.add(&key, depth + 1).and_then(|()| self.add(&item, depth + 1))
            });
        }
        object.try_iter().into_iter().flatten().try_for_each(|item| self.add(&item, depth + 1))
    }
}

/// Refuses a value that is too large or too deep for one operation, as one with a cycle is.
pub fn weigh(value: &Jinja) -> Result<Size, Error> {
    weigh_all(std::slice::from_ref(value))
}

pub fn weigh_all(values: &[Jinja]) -> Result<Size, Error> {
    check()?;
    let mut size = Size::default();
    values.iter().try_for_each(|value| size.add(value, 0)).map(|()| size)
}

/// Makes a list of a lazy sequence. Each use would otherwise repeat the work of all the lazy
/// sequences that it is made from.
pub fn realise(value: Jinja) -> Result<Jinja, Error> {
    if value.kind() == ValueKind::Iterable { copy(&value) } else { check().map(|()| value) }
}

/// A list or a hash that holds its own members.
pub fn copy(value: &Jinja) -> Result<Jinja, Error> {
    const MOST: usize = WEIGHT as usize / VALUE_WEIGHT;
    if value.len().is_some_and(|length| length > MOST) {
        return Err(too_large());
    }
    let items = value.try_iter()?.checked().take(MOST + 1).collect::<Result<Vec<_>, _>>()?;
    check()?;
    match value.kind() {
        _ if items.len() > MOST => Err(too_large()),
        ValueKind::Map => {
            let pairs = items.into_iter().map(|key| Ok((key.clone(), value.get_item(&key)?)));
            pairs.collect::<Result<Vec<_>, Error>>().map(Jinja::from_pairs)
        }
        _ => Ok(Jinja::from_object(List(items))),
    }
}

/// minijinja would charge fuel for each item of a `Vec`, which a loop that adds to a list would pay
/// again in every turn.
#[derive(Debug)]
struct List(Vec<Jinja>);

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.0.get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}
