//! The methods that make one array of several, or choose from its items in all ways.

use foldhash::HashSet;

use super::array::join;
use super::grouping::unique;
use crate::class::Class;
use crate::heap::Object;
use crate::run::Ruby;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{ANY, Builtin, boolean, iterator, list_or_each, method};
use crate::stop::{Result, Stop};

pub const ARRAY: &[Builtin] = &[
    method("+", 1, 1, |ruby, call| concatenated(ruby, call).map(|items| ruby.array(items))),
    method("*", 1, 1, |ruby, call| {
        if let Object::String(_) = call.first() {
            return join(ruby, call.this, call.optional(0));
        }
        let (items, times) = (ruby.list(call.this)?, ruby.size(call.first())?);
        ruby.weigh_items(items.len().saturating_mul(times))?;
        Ok(ruby.array(items.repeat(times)))
    }),
    method("- difference", 1, ANY, |ruby, call| {
        filtered(ruby, call, false).map(|items| ruby.array(items))
    }),
    method("& intersection", 1, ANY, |ruby, call| {
        filtered(ruby, call, true).and_then(|items| unique(ruby, items, None))
    }),
    method("| union", 1, ANY, |ruby, call| {
        concatenated(ruby, call).and_then(|items| unique(ruby, items, None))
    }),
    method("intersect?", 1, 1, |ruby, call| boolean(!filtered(ruby, call, true)?.is_empty())),
    method("transpose", 0, 0, |ruby, call| {
        let mut columns: Vec<Vec<Object>> = Vec::new();
        for (index, row) in ruby.list(call.this)?.into_iter().enumerate() {
            let row = ruby.list(row)?;
            if index > 0 && row.len() != columns.len() {
                let message =
                    format!("element size differs ({} should be {})", row.len(), columns.len());
                return Err(Stop::error(Class::IndexError, message));
            }
            ruby.weigh_items(row.len() * (index + 1))?;
            columns.resize_with(row.len(), Vec::new);
            columns.iter_mut().zip(row).for_each(|(column, item)| column.push(item));
        }
        Ok(ruby.arrays(columns))
    }),
    method("product", 0, ANY, |ruby, call| {
        let mut rows = vec![Vec::new()];
        for (index, factor) in [call.this].iter().chain(call.arguments).enumerate() {
            let items = ruby.list(*factor)?;
            // A row costs its items, and a cell as large as eight of them.
            ruby.weigh_items(rows.len().saturating_mul(items.len()).saturating_mul(index + 8))?;
            rows = rows
                .iter()
                .flat_map(|row: &Vec<Object>| items.iter().map(|item| [row, &[*item][..]].concat()))
                .collect();
        }
        let rows = ruby.arrays(rows);
        list_or_each(ruby, call, rows)
    }),
    iterator("combination", 1, 1, choices),
    iterator("permutation", 0, 1, choices),
];

impl Ruby<'_> {
    /// Makes an array of arrays.
    pub(in crate::run) fn arrays(&mut self, rows: Vec<Vec<Object>>) -> Object {
        let rows: Vec<_> = rows.into_iter().map(|row| self.array(row)).collect();
        self.array(rows)
    }
}

fn concatenated(ruby: &mut Ruby, call: &Invocation) -> Result<Vec<Object>> {
    let mut items = ruby.list(call.this)?;
    for other in call.arguments {
        items.extend_from_slice(ruby.items(*other)?);
        ruby.weigh_items(items.len())?;
    }
    Ok(items)
}

/// The items that are in all of the arguments, or in none.
fn filtered(ruby: &mut Ruby, call: &Invocation, keeps_shared: bool) -> Result<Vec<Object>> {
    let mut items = ruby.list(call.this)?;
    for other in call.arguments {
        let (mut keys, mut kept) = (HashSet::default(), Vec::new());
        for item in ruby.list(*other)? {
            keys.insert(ruby.key(item)?);
        }
        for item in items {
            if keys.contains(&ruby.key(item)?) == keeps_shared {
                kept.push(item);
            }
        }
        items = kept;
    }
    Ok(items)
}

/// Tries the lists of indexes in their order, and passes over those that cannot be completed.
fn choices(ruby: &mut Ruby, call: &Invocation, block: Block) -> Result {
    let (items, is_ordered) = (ruby.list(call.this)?, call.name == "permutation");
    let size = if is_ordered { call.given(0) } else { call.optional(0) };
    let size = usize::try_from(ruby.integer_or(size, items.len() as i64)?).ok();
    let Some(size) = size.filter(|size| *size <= items.len()) else { return Ok(call.this) };
    let (mut chosen, mut next): (Vec<usize>, _) = (Vec::new(), 0);
    loop {
        ruby.step()?;
        let end = if is_ordered { items.len() } else { items.len() + chosen.len() + 1 - size };
        if chosen.len() < size && next < end {
            if chosen.contains(&next) {
                next += 1;
            } else {
                chosen.push(next);
                next = if is_ordered { 0 } else { next + 1 };
            }
            continue;
        }
        if chosen.len() == size {
            let choice = ruby.array(
                chosen.iter().filter_map(|index| items.get(*index).copied()).collect::<Vec<_>>(),
            );
            ruby.call_block(block, &[choice])?;
        }
        let Some(last) = chosen.pop() else { return Ok(call.this) };
        next = last + 1;
    }
}
