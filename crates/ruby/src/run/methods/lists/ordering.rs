//! The methods of `Enumerable` that sort, or find the least and the greatest.

use std::cmp::Ordering;

use crate::heap::{Object, View};
use crate::run::Ruby;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{Builtin, iterator, method};
use crate::stop::{Result, Stop};

/// What an item is compared by, and the item.
type Ranked = Vec<(Object, Object)>;

pub const ENUMERABLE: &[Builtin] = &[
    method("sort", 0, 0, |ruby, call| {
        if let (Object::Hash(_), None) = (call.this, call.block)
            && let Some(pairs) = sorted_by_text_keys(ruby, call.this)?
        {
            return Ok(pairs);
        }
        let items = ranked(ruby, call, None)?;
        sorted(ruby, items, call.block).map(|items| ruby.array(items))
    }),
    iterator("sort_by", 0, 0, |ruby, call, block| {
        let items = ranked(ruby, call, Some(block))?;
        sorted(ruby, items, None).map(|items| ruby.array(items))
    }),
    method("min max", 0, 1, extremes),
    method("minmax", 0, 0, |ruby, call| match call.block {
        None => extremes(ruby, call),
        // Ruby then compares the items in pairs, which the block would see.
        Some(_) => Err(Stop::refusal("a block")),
    }),
    iterator("min_by max_by minmax_by", 0, 0, |ruby, call, block| {
        let items = ranked(ruby, call, Some(block))?;
        extreme(ruby, call.name, &items, None)
    }),
];

/// Templates often sort a hash. Keys that are all text differ, and so decide the order alone.
fn sorted_by_text_keys(ruby: &mut Ruby, hash: Object) -> Result<Option<Object>> {
    let entries = ruby.entries(hash)?;
    let mut order = Vec::with_capacity(entries.len());
    for entry in &entries {
        let Some(View::Utf8(key)) = ruby.heap.content(entry.0).view() else { return Ok(None) };
        order.push((key, entry));
    }
    order.sort_unstable_by_key(|(key, _)| *key);
    let entries: Vec<_> = order.into_iter().map(|(_, entry)| *entry).collect();
    let pairs: Vec<_> = entries.into_iter().map(|(key, value)| ruby.pair(key, value)).collect();
    Ok(Some(ruby.array(pairs)))
}

fn ranked(ruby: &mut Ruby, call: &Invocation, rank: Option<Block>) -> Result<Ranked> {
    let items = ruby.all_items(call.this)?;
    let mut ranked = Vec::with_capacity(items.len());
    for item in items {
        ranked.push((rank.map_or(Ok(item), |rank| ruby.call_block(rank, &[item]))?, item));
    }
    Ok(ranked)
}

#[inline]
fn order(ruby: &mut Ruby, a: Object, b: Object, comparison: Option<Block>) -> Result<Ordering> {
    match comparison {
        Some(block) => ruby.call_block(block, &[a, b]).and_then(|sign| ruby.ordering_of(sign)),
        None => ruby.order(a, b),
    }
}

fn sorted(ruby: &mut Ruby, mut items: Ranked, comparison: Option<Block>) -> Result<Vec<Object>> {
    ruby.sort(&mut items, &mut |ruby, a, b| order(ruby, a, b, comparison))?;
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

pub fn extremes(ruby: &mut Ruby, call: &Invocation) -> Result {
    let items = ranked(ruby, call, None)?;
    let Some(count) = call.given(0) else { return extreme(ruby, call.name, &items, call.block) };
    if call.block.is_some() {
        // Ruby then selects with an algorithm of its own, which decides the order of ties.
        return Err(Stop::refusal("both a count and a block"));
    }
    let count = ruby.size(count)?;
    let mut items = sorted(ruby, if count == 0 { Vec::new() } else { items }, None)?;
    if call.name == "max" {
        items.reverse();
    }
    items.truncate(count);
    Ok(ruby.array(items))
}

/// Of items that rank alike, the first wins.
fn extreme(ruby: &mut Ruby, name: &str, items: &Ranked, comparison: Option<Block>) -> Result {
    let mut find = |better: Ordering| -> Result {
        let Some((mut best, others)) = items.split_first() else { return Ok(Object::Nil) };
        for item in others {
            if order(ruby, item.0, best.0, comparison)? == better {
                best = item;
            }
        }
        Ok(best.1)
    };
    if name.starts_with("minmax") {
        let (least, greatest) = (find(Ordering::Less)?, find(Ordering::Greater)?);
        return Ok(ruby.pair(least, greatest));
    }
    find(if name.starts_with("min") { Ordering::Less } else { Ordering::Greater })
}
