//! The methods of enumerators. An enumerator runs only by calling its method with a block.

use crate::heap::{Content, Enumerator, Object, Proc};
use crate::run::Ruby;
use crate::run::invocation::{Block, Invocation, Style};
use crate::run::methods::{Builtin, iterator, method};
use crate::stop::{Result, Stop};

pub const ENUMERATOR: &[Builtin] = &[
    method("each", 0, 0, |ruby, call| {
        call.block.map_or(Ok(call.this), |block| run(ruby, call.this, block))
    }),
    iterator("with_index each_with_index", 0, 1, |ruby, call, block| {
        let (next, block) = (ruby.integer_or(call.given(0), 0)?, ruby.block_object(block));
        if ruby.is_secret(call.first()) {
            return Err(Stop::refusal("a secret offset"));
        }
        let counting = ruby.proc(Proc::WithIndex { block, next });
        run(ruby, call.this, Block::Object(counting))
    }),
    iterator("with_object each_with_object", 1, 1, |ruby, call, block| {
        let block = ruby.block_object(block);
        let passing = ruby.proc(Proc::WithObject { block, memo: call.first() });
        run(ruby, call.this, Block::Object(passing)).map(|_| call.first())
    }),
];

fn run(ruby: &mut Ruby, enumerator: Object, block: Block) -> Result {
    let Content::Enumerator(call) = ruby.heap.content(enumerator) else {
        return Err(Stop::foreign_object());
    };
    let Enumerator { receiver, name, arguments } = Enumerator::clone(call);
    let call = Invocation::new(receiver, &name.text, name.id, &arguments);
    ruby.resend(&Invocation { block: Some(block), style: Style::Private, ..call })
}
