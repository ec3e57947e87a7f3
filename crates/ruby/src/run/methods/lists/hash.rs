//! The methods that make hashes and read them.

use super::array::dig_further;
use crate::class::Class;
use crate::heap::{Fallback, Object, Proc, Table};
use crate::run::Ruby;
use crate::run::collections::Entries;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{ANY, Builtin, boolean, count, iterator, method, or_nil};
use crate::stop::{Result, Stop};
use crate::tree::Name;

pub const HASH_CLASS: &[Builtin] = &[
    method("new", 0, 1, |ruby, call| {
        let mut table = Table::default();
        table.fallback = match (call.block, call.optional(0)) {
            (Some(_), Some(_)) => return Err(Stop::refusal("both a default and a block")),
            (Some(block), None) => Fallback::Proc(ruby.block_object(block)),
            (None, _) => Fallback::Value(call.first()),
        };
        Ok(ruby.hash(table))
    }),
    method("[]", 0, ANY, |ruby, call| {
        let entries = match *call.arguments {
            [hash @ Object::Hash(_)] => ruby.entries(hash)?,
            [pairs @ Object::Array(_)] => {
                let pairs = ruby.list(pairs)?.into_iter();
                let entry = |pair| match (pair, ruby.spread(pair)?.as_slice()) {
                    (Object::Array(_), &[key]) => Ok((key, Object::Nil)),
                    (Object::Array(_), &[key, value]) => Ok((key, value)),
                    _ => Err(Stop::argument_error("wrong element type (expected array)")),
                };
                pairs.map(entry).collect::<Result<_>>()?
            }
            _ => match call.arguments.as_chunks() {
                (pairs, []) => pairs.iter().map(|[key, value]| (*key, *value)).collect(),
                _ => return Err(Stop::argument_error("odd number of arguments for Hash")),
            },
        };
        ruby.hash_of(entries)
    }),
];

pub const HASH: &[Builtin] = &[
    method("[]", 1, 1, |ruby, call| ruby.lookup_or_default(call.this, call.first())),
    method("fetch", 1, 2, |ruby, call| fetch(ruby, call, call.first(), call.optional(1))),
    method("dig", 1, ANY, |ruby, call| {
        let found = ruby.lookup_or_default(call.this, call.first())?;
        dig_further(ruby, found, call)
    }),
    method("key? has_key? include? member?", 1, 1, |ruby, call| {
        boolean(ruby.lookup(call.this, call.first())?.is_some())
    }),
    method("value? has_value?", 1, 1, |ruby, call| boolean(key_of(ruby, call)?.is_some())),
    method("key", 1, 1, |ruby, call| or_nil(key_of(ruby, call)?)),
    method("keys values", 0, 0, |ruby, call| {
        let entries = ruby.entries(call.this)?.into_iter();
        Ok(ruby.array(
            entries
                .map(|(key, value)| if call.name == "keys" { key } else { value })
                .collect::<Vec<_>>(),
        ))
    }),
    method("values_at fetch_values", 0, ANY, |ruby, call| {
        let values = call.arguments.iter().map(|key| match call.name {
            "values_at" => ruby.lookup_or_default(call.this, *key),
            _ => fetch(ruby, call, *key, None),
        });
        values.collect::<Result<Vec<_>>>().map(|values| ruby.array(values))
    }),
    method("assoc", 1, 1, |ruby, call| {
        or_nil(ruby.lookup(call.this, call.first())?.map(|value| ruby.pair(call.first(), value)))
    }),
    method("size length", 0, 0, |ruby, call| count(ruby.entry_count(call.this)?)),
    method("empty?", 0, 0, |ruby, call| boolean(ruby.entry_count(call.this)? == 0)),
    iterator("each each_pair each_key each_value", 0, 0, |ruby, call, block| {
        let mut cursor = ruby.entry_cursor(call.this)?;
        let start = ruby.heap.loop_start();
        while let Some((key, value)) = cursor.next(ruby)? {
            match call.name {
                "each_key" => ruby.call_block(block, &[key]),
                "each_value" => ruby.call_block(block, &[value]),
                _ => ruby.call_with_entry(block, key, value),
            }?;
            ruby.heap.sweep_if_due(start, &[]);
        }
        Ok(call.this)
    }),
    iterator("select filter reject", 0, 0, |ruby, call, block| {
        let mut kept = Entries::new();
        for (key, value) in ruby.entries(call.this)? {
            if ruby.test(block, &[key, value])? != (call.name == "reject") {
                kept.push((key, value));
            }
        }
        ruby.hash_of(kept)
    }),
    iterator("transform_values", 0, 0, |ruby, call, block| {
        let mut entries = ruby.entries(call.this)?;
        for (_, value) in &mut entries {
            *value = ruby.call_block(block, &[*value])?;
        }
        ruby.hash_of(entries)
    }),
    method("transform_keys", 0, 1, |ruby, call| {
        if !matches!((call.optional(0), call.block), (Some(Object::Hash(_)), _) | (None, Some(_))) {
            return Err(Stop::refusal("neither a hash nor a block"));
        }
        let mut entries = ruby.entries(call.this)?;
        for (key, _) in &mut entries {
            let renamed = call.optional(0).map_or(Ok(None), |names| ruby.lookup(names, *key))?;
            *key = match (renamed, call.block) {
                (None, Some(block)) => ruby.call_block(block, &[*key])?,
                _ => renamed.unwrap_or(*key),
            };
        }
        ruby.hash_of(entries)
    }),
    method("compact", 0, 0, |ruby, call| {
        let entries =
            ruby.entries(call.this)?.into_iter().filter(|(_, value)| !value.is_nil()).collect();
        ruby.hash_of(entries)
    }),
    method("invert", 0, 0, |ruby, call| {
        let entries =
            ruby.entries(call.this)?.into_iter().map(|(key, value)| (value, key)).collect();
        ruby.hash_of(entries)
    }),
    method("slice", 0, ANY, |ruby, call| {
        let mut entries = Entries::new();
        for &key in call.arguments {
            entries.extend(ruby.lookup(call.this, key)?.map(|value| (key, value)));
        }
        ruby.hash_of(entries)
    }),
    method("except", 0, ANY, |ruby, call| {
        let rest = ruby.entries(call.this).and_then(|entries| ruby.hash_of(entries))?;
        call.arguments.iter().try_for_each(|key| ruby.remove(rest, *key).map(drop)).map(|()| rest)
    }),
    method("to_hash", 0, 0, |_, call| Ok(call.this)),
    method("to_h", 0, 0, |ruby, call| {
        let Some(block) = call.block else { return Ok(call.this) };
        let pairs = with_both(ruby, call, block)?;
        ruby.send_public(pairs, "to_h", &[])
    }),
    method("flatten", 0, 1, |ruby, call| {
        let pairs = ruby.all_items(call.this).map(|pairs| ruby.array(pairs))?;
        ruby.flattened(pairs, ruby.integer_or(call.optional(0), 1)?).map(|items| ruby.array(items))
    }),
    method("default", 0, 0, |ruby, call| {
        Ok(if let Fallback::Value(value) = ruby.fallback(call.this) { value } else { Object::Nil })
    }),
    method("default_proc", 0, 0, |ruby, call| {
        Ok(if let Fallback::Proc(proc) = ruby.fallback(call.this) { proc } else { Object::Nil })
    }),
    method("to_proc", 0, 0, |ruby, call| {
        Ok(ruby.proc(Proc::Method { receiver: call.this, name: Name::new("[]"), is_proc: true }))
    }),
    method("< <= > >=", 1, 1, |ruby, call| match call.first() {
        other @ Object::Hash(_) => includes(ruby, call.name, call.this, other),
        other => Err(ruby.type_error(other, "Hash")),
    }),
];

/// Compares two hashes or sets as `<`, `<=`, `>` or `>=` does.
pub fn includes(ruby: &mut Ruby, operator: &str, a: Object, b: Object) -> Result {
    let (part, whole) = if operator.starts_with('<') { (a, b) } else { (b, a) };
    let is_smaller = ruby.entry_count(part)? < ruby.entry_count(whole)?;
    boolean((is_smaller || operator.ends_with('=')) && ruby.is_within(part, whole)?)
}

/// The array of what the block gives for each key and value.
fn with_both(ruby: &mut Ruby, call: &Invocation, block: Block) -> Result {
    let results = ruby
        .entries(call.this)?
        .into_iter()
        .map(|(key, value)| ruby.call_block(block, &[key, value]));
    results.collect::<Result<Vec<_>>>().map(|results| ruby.array(results))
}

fn fetch(ruby: &mut Ruby, call: &Invocation, key: Object, default: Option<Object>) -> Result {
    match (ruby.lookup(call.this, key)?, call.block, default) {
        (Some(value), ..) | (None, None, Some(value)) => Ok(value),
        (None, Some(block), _) => ruby.call_block(block, &[key]),
        (None, None, None) => {
            Err(Stop::error(Class::KeyError, format!("key not found: {}", ruby.inspect(key)?)))
        }
    }
}

fn key_of(ruby: &mut Ruby, call: &Invocation) -> Result<Option<Object>> {
    for (key, value) in ruby.entries(call.this)? {
        if ruby.equal(value, call.first())? {
            return Ok(Some(key));
        }
    }
    Ok(None)
}
