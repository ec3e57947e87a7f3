//! The methods of procs, and of the objects that `method` gives.

use crate::heap::{Content, Object, Proc};
use crate::run::Ruby;
use crate::run::blocks::Manner;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{ANY, Builtin, boolean, method};
use crate::stop::{Result, Stop};

pub const PROC_CLASS: &[Builtin] =
    &[method("new", 0, 0, |ruby, call| Ok(ruby.block_object(call.required_block()?)))];

pub const PROC: &[Builtin] = &[
    method("call [] === yield", 0, ANY, call_proc),
    method("to_proc", 0, 0, |_, call| Ok(call.this)),
    method("lambda?", 0, 0, |ruby, call| {
        boolean(ruby.parameters_of(Block::Object(call.this)).is_none_or(|(_, is_lambda)| is_lambda))
    }),
    method("arity", 0, 0, |ruby, call| {
        let found = ruby.parameters_of(Block::Object(call.this));
        let (parameters, is_lambda) =
            found.ok_or_else(|| Stop::refusal("a proc that has no block"))?;
        let needs_keyword = parameters.keywords.iter().any(|(.., default)| default.is_none());
        let has_optional =
            !parameters.optional.is_empty() || parameters.takes_keywords() && !needs_keyword;
        let required =
            i64::try_from(parameters.required() + usize::from(needs_keyword)).unwrap_or_default();
        let is_open = parameters.positional.rest.is_some() || is_lambda && has_optional;
        Ok(Object::Int(if is_open { -required - 1 } else { required }))
    }),
];

pub const METHOD: &[Builtin] = &[
    method("call [] ===", 0, ANY, call_proc),
    method("to_proc", 0, 0, |ruby, call| match ruby.heap.content(call.this) {
        Content::Proc(proc) if let Proc::Method { receiver, name, .. } = Proc::clone(proc) => {
            Ok(ruby.proc(Proc::Method { receiver, name, is_proc: true }))
        }
        _ => Ok(call.this),
    }),
];

fn call_proc(ruby: &mut Ruby, call: &Invocation) -> Result {
    let block = call.block.map(|block| ruby.block_object(block));
    let manner = Manner { has_keywords: call.has_keywords, block, ..Manner::default() };
    ruby.call_block_in(Block::Object(call.this), call.arguments, &manner)
}
