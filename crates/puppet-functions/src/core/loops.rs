//! Runs a block on each item of a list, a hash or anything else that can be iterated over.

use std::borrow::Cow;
use std::ops::ControlFlow;

use cm_ruby_library::limits;
use cm_value::Value;

use crate::framework::{Block, Call, Interrupt};

/// One item, with its key in a hash or else its index.
pub(super) struct Entry<'a> {
    pub key: Cow<'a, Value>,
    pub value: Cow<'a, Value>,
    is_of_hash: bool,
}

impl Entry<'_> {
    /// The item as a list would hold it: that of a hash is the pair of its key and its value.
    pub fn item(&self) -> Cow<'_, Value> {
        if self.is_of_hash {
            Cow::Owned(self.both().into_iter().collect())
        } else {
            Cow::Borrowed(&self.value)
        }
    }

    pub fn both(&self) -> [Value; 2] {
        [(*self.key).clone(), (*self.value).clone()]
    }
}

/// Visits the entries of the first argument until `visit` breaks with a result.
pub(super) fn entries<'a, T>(
    call: Call<'a>,
    mut visit: impl FnMut(Entry<'a>) -> Result<ControlFlow<T>, Interrupt>,
) -> Result<Option<T>, Interrupt> {
    let (items, map) = (call.items(0)?, call.value(0).as_hash());
    for index in 0..items.count() {
        limits::check()?;
        let entry = match map.and_then(|map| map.get_index(index as usize)) {
            Some((key, value)) => {
                Entry { key: Cow::Borrowed(key), value: Cow::Borrowed(value), is_of_hash: true }
            }
            None => {
                let Some(value) = items.get(index) else { break };
                Entry { key: Cow::Owned((index as i64).into()), value, is_of_hash: false }
            }
        };
        if let ControlFlow::Break(result) = visit(entry)? {
            return Ok(Some(result));
        }
    }
    Ok(None)
}

/// A block, and whether it gets the key and the value, or only the item.
#[derive(Clone, Copy)]
pub(super) struct Visitor<'a> {
    block: &'a dyn Block,
    takes_key: bool,
}

impl<'a> Visitor<'a> {
    /// A block that could take one argument or two gets two.
    pub fn preferring_two(call: Call<'a>) -> Result<Self, Interrupt> {
        let block = call.required_block()?;
        Ok(Self { block, takes_key: block.arity().contains(&2) })
    }

    pub fn preferring_one(call: Call<'a>) -> Result<Self, Interrupt> {
        let block = call.required_block()?;
        Ok(Self { block, takes_key: !block.arity().contains(&1) })
    }

    pub fn visit(self, entry: &Entry) -> Result<Value, Interrupt> {
        if self.takes_key {
            self.block.call(&entry.both())
        } else {
            self.block.call(std::slice::from_ref(&entry.item()))
        }
    }

    /// As [`Self::visit`], but a block of one parameter gets only the value of a hash's entry.
    pub fn visit_value(self, entry: &Entry) -> Result<Value, Interrupt> {
        if self.takes_key {
            self.block.call(&entry.both())
        } else {
            self.block.call(std::slice::from_ref(&entry.value))
        }
    }

    /// Gives each entry of the first argument to `keep`, with what the block made of it.
    pub fn visit_all(
        self,
        call: Call,
        mut keep: impl FnMut(&Entry, Value),
    ) -> Result<(), Interrupt> {
        let visit = |entry: Entry| {
            keep(&entry, self.visit(&entry)?);
            Ok(ControlFlow::<()>::Continue(()))
        };
        entries(call, visit).map(drop)
    }
}

/// Takes `break` as the end of the loop. A function that does not lets it end the loop around it.
pub(super) fn until_break(outcome: Result<(), Interrupt>) -> Result<(), Interrupt> {
    match outcome {
        Err(Interrupt::Break) => Ok(()),
        other => other,
    }
}
