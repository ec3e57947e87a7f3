//! The methods of sets. A set is a table whose values are nil.

use super::array::join;
use super::enumerable::each;
use super::hash::includes;
use super::hash_change::{clear, take_entries};
use crate::heap::{Cell, Content, Object};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, boolean, count, iterator, method};
use crate::stop::{Result, Stop};

pub const SET_CLASS: &[Builtin] = &[
    method("[]", 0, ANY, |ruby, call| make(ruby, call.arguments.to_vec())),
    method("new", 0, 1, |ruby, call| {
        if call.first().is_nil() {
            make(ruby, Vec::new())
        } else {
            converted(ruby, call, call.first())
        }
    }),
];

pub const ENUMERABLE: &[Builtin] =
    &[method("to_set", 0, 0, |ruby, call| match ruby.heap.content(call.this) {
        Content::Set(_) if call.block.is_none() => Ok(call.this),
        _ => converted(ruby, call, call.this),
    })];

pub const SET: &[Builtin] = &[
    iterator("each", 0, 0, |ruby, call, block| each(ruby, call.this, block)),
    method("size length", 0, 0, |ruby, call| count(ruby.entry_count(call.this)?)),
    method("empty?", 0, 0, |ruby, call| boolean(ruby.entry_count(call.this)? == 0)),
    method("include? member? ===", 1, 1, |ruby, call| {
        boolean(ruby.lookup(call.this, call.first())?.is_some())
    }),
    method("add << add?", 1, 1, |ruby, call| {
        if call.name == "add?" && ruby.lookup(call.this, call.first())?.is_some() {
            return Ok(Object::Nil);
        }
        ruby.store(call.this, call.first(), Object::Nil).map(|()| call.this)
    }),
    method("delete delete?", 1, 1, |ruby, call| {
        Ok(if ruby.remove(call.this, call.first())?.is_some() || call.name == "delete" {
            call.this
        } else {
            Object::Nil
        })
    }),
    method("clear", 0, 0, clear),
    method("merge", 1, 1, |ruby, call| {
        members(ruby, call.first())?
            .into_iter()
            .try_for_each(|member| ruby.store(call.this, member, Object::Nil))?;
        Ok(call.this)
    }),
    method("subtract", 1, 1, |ruby, call| {
        let rest = difference(ruby, call.this, call.first()).and_then(|rest| make(ruby, rest))?;
        take_entries(ruby, call.this, rest)
    }),
    iterator("keep_if delete_if", 0, 0, |ruby, call, _| {
        let kept = ruby.resend(&Invocation {
            name: if call.name == "keep_if" { "select" } else { "reject" },
            ..*call
        })?;
        let kept = ruby.list(kept).and_then(|kept| make(ruby, kept))?;
        take_entries(ruby, call.this, kept)
    }),
    method("| + union", 1, 1, |ruby, call| {
        let all = [members(ruby, call.this)?, members(ruby, call.first())?].concat();
        make(ruby, all)
    }),
    method("- difference", 1, 1, |ruby, call| {
        difference(ruby, call.this, call.first()).and_then(|rest| make(ruby, rest))
    }),
    method("& intersection", 1, 1, |ruby, call| {
        shared(ruby, call).and_then(|shared| make(ruby, shared))
    }),
    method("^", 1, 1, |ruby, call| {
        let all = [
            difference(ruby, call.first(), call.this)?,
            difference(ruby, call.this, call.first())?,
        ]
        .concat();
        make(ruby, all)
    }),
    method("intersect? disjoint?", 1, 1, |ruby, call| {
        boolean(shared(ruby, call)?.is_empty() == (call.name == "disjoint?"))
    }),
    method("< <= > >= proper_subset? subset? proper_superset? superset?", 1, 1, |ruby, call| {
        let Content::Set(_) = ruby.heap.content(call.first()) else {
            return Err(Stop::argument_error("value must be a set"));
        };
        let operator = match call.name {
            "proper_subset?" => "<",
            "subset?" => "<=",
            "proper_superset?" => ">",
            "superset?" => ">=",
            operator => operator,
        };
        includes(ruby, operator, call.this, call.first())
    }),
    method("<=>", 1, 1, |_, _| Err(Stop::refusal("a set"))),
    method("join", 0, 1, |ruby, call| {
        let items = members(ruby, call.this).map(|items| ruby.array(items))?;
        join(ruby, items, call.given(0))
    }),
];

fn make(ruby: &mut Ruby, members: Vec<Object>) -> Result {
    let table = ruby.table_of(members.into_iter().map(|member| (member, Object::Nil)).collect())?;
    Ok(Object::Other(ruby.heap.add(Cell::new(Content::Set(Box::new(table))))))
}

fn members(ruby: &mut Ruby, list: Object) -> Result<Vec<Object>> {
    if !ruby.responds_to(list, "each", false)? {
        return Err(Stop::argument_error("value must be enumerable"));
    }
    ruby.all_items(list)
}

/// Makes a set of a list's items, or of what the block gives for them.
fn converted(ruby: &mut Ruby, call: &Invocation, list: Object) -> Result {
    let items = members(ruby, list)?.into_iter();
    let items =
        items.map(|item| call.block.map_or(Ok(item), |block| ruby.call_block(block, &[item])));
    items.collect::<Result<_>>().and_then(|items| make(ruby, items))
}

/// The members of `list` that are in `set`, or that are not.
fn filtered(ruby: &mut Ruby, list: Object, set: Object, keeps_shared: bool) -> Result<Vec<Object>> {
    let mut kept = Vec::new();
    for member in members(ruby, list)? {
        if ruby.lookup(set, member)?.is_some() == keeps_shared {
            kept.push(member);
        }
    }
    Ok(kept)
}

fn difference(ruby: &mut Ruby, list: Object, removed: Object) -> Result<Vec<Object>> {
    let removed = members(ruby, removed).and_then(|removed| make(ruby, removed))?;
    filtered(ruby, list, removed, false)
}

/// The order is that of the argument, unless that is a larger set.
fn shared(ruby: &mut Ruby, call: &Invocation) -> Result<Vec<Object>> {
    let own_count = ruby.entry_count(call.this)?;
    match ruby.heap.content(call.first()) {
        Content::Set(other) if other.len() > own_count => {
            filtered(ruby, call.this, call.first(), true)
        }
        _ => filtered(ruby, call.first(), call.this, true),
    }
}
