//! The methods that change a hash, and `merge`.

use crate::heap::{Content, Fallback, Object, Table};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, iterator, method, without_bang};
use crate::stop::{Result, Stop};

pub const HASH: &[Builtin] = &[
    method("[]= store", 2, 2, |ruby, call| {
        ruby.store(call.this, call.first(), call.argument(1)).map(|()| call.argument(1))
    }),
    method("delete", 1, 1, |ruby, call| {
        match (ruby.remove(call.this, call.first())?, call.block) {
            (None, Some(block)) => ruby.call_block(block, call.arguments),
            (removed, _) => Ok(removed.unwrap_or(Object::Nil)),
        }
    }),
    method("shift", 0, 0, |ruby, call| {
        let first = ruby.table_mut(call.this)?.entries().next();
        let Some((key, value)) = first else {
            return ruby.lookup_or_default(call.this, Object::Nil);
        };
        ruby.remove(call.this, key).map(|_| ruby.pair(key, value))
    }),
    method("clear", 0, 0, clear),
    method("replace", 1, 1, |ruby, call| {
        take_entries(ruby, call.this, hash(ruby, call.first())?)?;
        ruby.table_mut(call.this)?.fallback = ruby.fallback(call.first());
        Ok(call.this)
    }),
    method("merge", 0, ANY, |ruby, call| {
        let copy = ruby.table(call.this)?.clone();
        let this = ruby.hash(copy);
        merge(ruby, &Invocation { this, ..*call })
    }),
    method("merge! update", 0, ANY, merge),
    iterator("transform_values!", 0, 0, |ruby, call, _| in_place(ruby, call)),
    method("transform_keys!", 0, 1, in_place),
    iterator("keep_if", 0, 0, |ruby, call, _| {
        in_place(ruby, &Invocation { name: "select", ..*call })
    }),
    iterator("delete_if", 0, 0, |ruby, call, _| {
        in_place(ruby, &Invocation { name: "reject", ..*call })
    }),
    iterator("select! filter! reject!", 0, 0, |ruby, call, _| shorten(ruby, call)),
    method("compact!", 0, 0, shorten),
    method("default=", 1, 1, |ruby, call| {
        ruby.table_mut(call.this)?.fallback = Fallback::Value(call.first());
        Ok(call.first())
    }),
    method("default_proc=", 1, 1, |ruby, call| {
        ruby.table_mut(call.this)?.fallback = match ruby.heap.content(call.first()) {
            Content::Proc(_) => Fallback::Proc(call.first()),
            _ if call.first().is_nil() => Fallback::Value(Object::Nil),
            _ => return Err(Stop::refusal(ruby.describe(call.first()))),
        };
        Ok(call.first())
    }),
];

fn hash(ruby: &Ruby, object: Object) -> Result {
    if let Object::Hash(_) = object { Ok(object) } else { Err(ruby.type_error(object, "Hash")) }
}

pub fn clear(ruby: &mut Ruby, call: &Invocation) -> Result {
    ruby.table_mut(call.this)?.replace_entries(Table::default());
    Ok(call.this)
}

/// Gives a hash or a set the entries of another.
pub fn take_entries(ruby: &mut Ruby, this: Object, source: Object) -> Result {
    let entries = ruby.table(source)?.clone();
    ruby.table_mut(this)?.replace_entries(entries);
    Ok(this)
}

/// Gives the hash the entries that the method without the `!` makes.
fn in_place(ruby: &mut Ruby, call: &Invocation) -> Result {
    let new = without_bang(ruby, call)?;
    take_entries(ruby, call.this, new)
}

/// As [`in_place`], but gives nil if no entry is gone.
fn shorten(ruby: &mut Ruby, call: &Invocation) -> Result {
    let length = ruby.entry_count(call.this)?;
    in_place(ruby, call)?;
    Ok(if ruby.entry_count(call.this)? == length { Object::Nil } else { call.this })
}

fn merge(ruby: &mut Ruby, call: &Invocation) -> Result {
    ruby.change(call.this)?;
    for other in call.arguments {
        for (key, mut value) in ruby.entries(hash(ruby, *other)?)? {
            if let Some(block) = call.block
                && let Some(old) = ruby.lookup(call.this, key)?
            {
                value = ruby.call_block(block, &[key, old, value])?;
            }
            ruby.store(call.this, key, value)?;
        }
    }
    Ok(call.this)
}
