//! The methods of `Enumerable` that put items into groups, or drop repeated ones.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::heap::{Object, Table};
use crate::run::Ruby;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{Builtin, enumerator, iterator, method};
use crate::stop::{Result, Stop};

pub const ENUMERABLE: &[Builtin] = &[
    method("uniq", 0, 0, |ruby, call| {
        let mut cursor = ruby.cursor(call.this)?;
        let (mut items, mut marks) = (Vec::new(), Vec::new());
        while let Some(item) = cursor.next(ruby)? {
            items.push(item);
            marks.push(call.block.map_or(Ok(item), |block| cursor.call(ruby, block, item))?);
        }
        unique(ruby, items, Some(marks))
    }),
    iterator("group_by", 0, 0, |ruby, call, block| {
        let groups = ruby.hash(Table::default());
        for item in ruby.all_items(call.this)? {
            let key = ruby.call_block(block, &[item])?;
            if let Some(group) = ruby.lookup(groups, key)? {
                ruby.items_mut(group)?.push(item);
            } else {
                let group = ruby.array(vec![item]);
                ruby.store(groups, key, group)?;
            }
        }
        Ok(groups)
    }),
    method("tally", 0, 0, |ruby, call| {
        let counts = ruby.hash(Table::default());
        for item in ruby.all_items(call.this)? {
            let count = ruby.lookup(counts, item)?;
            ruby.store(counts, item, Object::Int(ruby.integer_or(count, 0)? + 1))?;
        }
        Ok(counts)
    }),
    iterator("partition", 0, 0, |ruby, call, block| {
        let (mut chosen, mut others) = (Vec::new(), Vec::new());
        for item in ruby.all_items(call.this)? {
            if ruby.test(block, &[item])? { &mut chosen } else { &mut others }.push(item);
        }
        Ok(ruby.arrays(vec![chosen, others]))
    }),
    iterator("each_slice each_cons", 1, 1, windows),
    method("chunk_while slice_when", 0, 0, |ruby, call| {
        let (block, mut groups): (_, Vec<Vec<Object>>) = (call.required_block()?, Vec::new());
        for item in ruby.all_items(call.this)? {
            let last = groups.last().and_then(|group| group.last()).copied();
            let answer = last.map(|last| ruby.test(block, &[last, item])).transpose()?;
            match groups.last_mut() {
                Some(group) if answer == Some(call.name == "chunk_while") => group.push(item),
                _ => groups.push(vec![item]),
            }
        }
        let groups = ruby.arrays(groups);
        Ok(enumerator(ruby, groups, "each", &[]))
    }),
    method("chunk", 0, 0, |ruby, call| {
        let (block, mut chunks, mut last) = (call.required_block()?, Vec::new(), None);
        for item in ruby.all_items(call.this)? {
            let key = ruby.call_block(block, &[item])?;
            if matches!(key, Object::Symbol(_)) && ruby.text_or_symbol(key)?.starts_with('_') {
                return Err(Stop::refusal("a symbol that starts with `_`"));
            }
            match last {
                _ if key.is_nil() => last = None,
                Some((last_key, group)) if ruby.equal(last_key, key)? => {
                    ruby.items_mut(group)?.push(item)
                }
                _ => {
                    let group = ruby.array(vec![item]);
                    chunks.push(ruby.pair(key, group));
                    last = Some((key, group));
                }
            }
        }
        let chunks = ruby.array(chunks);
        Ok(enumerator(ruby, chunks, "each", &[]))
    }),
];

/// Makes an array of the first item for each mark. Without marks, an item is its own.
pub fn unique(ruby: &mut Ruby, items: Vec<Object>, marks: Option<Vec<Object>>) -> Result {
    let (mut seen, mut kept) = (HashSet::default(), Vec::new());
    for (item, mark) in items.iter().zip(marks.as_ref().unwrap_or(&items)) {
        if seen.insert(ruby.key(*mark)?) {
            kept.push(*item);
        }
    }
    Ok(ruby.array(kept))
}

fn windows(ruby: &mut Ruby, call: &Invocation, block: Block) -> Result {
    let (size, slides) = (ruby.size(call.first())?, call.name == "each_cons");
    if size == 0 {
        return Err(Stop::argument_error("invalid size"));
    }
    let (mut cursor, mut window) = (ruby.cursor(call.this)?, VecDeque::new());
    loop {
        let item = cursor.next(ruby)?;
        window.extend(item);
        if window.len() == size || item.is_none() && !slides && !window.is_empty() {
            let array = ruby.array(Vec::from(window.clone()));
            ruby.call_block(block, &[array])?;
            window.drain(..if slides { 1 } else { window.len() });
        }
        if item.is_none() {
            return Ok(call.this);
        }
    }
}
