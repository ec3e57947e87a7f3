//! The functions that control a run, format text, or would write to a log.

use cm_ruby_library::format;
use cm_value::Value;

use crate::class::Class;
use crate::heap::{ClassId, Object, Proc};
use crate::run::Ruby;
use crate::run::export::Purpose;
use crate::run::invocation::{Block, Invocation};
use crate::run::methods::{ANY, Builtin, boolean, iterator, method};
use crate::stop::{Exception, Raised, Result, Signal, Stop};

pub const KERNEL: &[Builtin] = &[
    method("block_given?", 0, 0, |ruby, _| boolean(!ruby.heap.frames.current().block.is_nil())),
    method("proc", 0, 0, |ruby, call| Ok(ruby.block_object(call.required_block()?))),
    method("lambda", 0, 0, |ruby, call| {
        Ok(match call.required_block()? {
            Block::Code(body, frame) => {
                ruby.proc(Proc::Code { body: body.clone(), frame, is_lambda: true })
            }
            block => ruby.block_object(block),
        })
    }),
    iterator("loop", 0, 0, endless_loop),
    method("catch", 1, 1, |ruby, call| {
        ruby.call_block(call.required_block()?, call.arguments).or_else(|stop| match *stop.0 {
            Signal::Throw { tag, value }
                if tag == call.first() || is_same_symbol(ruby, tag, call.first())? =>
            {
                Ok(value)
            }
            _ => Err(stop),
        })
    }),
    method("throw", 1, 2, |_, call| {
        Err(Stop::new(Signal::Throw { tag: call.first(), value: call.argument(1) }))
    }),
    method("format sprintf", 1, ANY, |ruby, call| ruby.sprintf(call.first(), call.after(1))),
    // In Puppet these write to the server's terminal, and change no catalog.
    method("puts print warn", 0, ANY, |_, _| Ok(Object::Nil)),
    method("p pp", 0, ANY, |ruby, call| {
        Ok(if call.arguments.len() > 1 { ruby.array(call.arguments) } else { call.first() })
    }),
    // This is gettext's translation, and all text stays in English.
    method("_", 1, 1, |_, call| Ok(call.first())),
];

fn is_same_symbol(ruby: &mut Ruby, a: Object, b: Object) -> Result<bool> {
    Ok(matches!(a, Object::Symbol(_)) && ruby.builtin_equal(a, b)?)
}

fn endless_loop(ruby: &mut Ruby, _: &Invocation, block: Block) -> Result {
    let start = ruby.heap.loop_start();
    let stop = loop {
        match ruby.call_block(block, &[]) {
            Ok(_) => ruby.heap.sweep_if_due(start, &[]),
            Err(stop) => break stop,
        }
    };
    let class = match &*stop.0 {
        Signal::Raise(Raised { exception: Exception::Made(object), .. }) => {
            ruby.heap.class_of(*object)
        }
        _ => return Err(stop),
    };
    if ruby.heap.modules.inherits(class, ClassId::Builtin(Class::StopIteration)) {
        Ok(Object::Nil)
    } else {
        Err(stop)
    }
}

impl Ruby<'_> {
    pub(in crate::run) fn sprintf(&mut self, format: Object, arguments: &[Object]) -> Result {
        let format = self.kept_text(format)?;
        // An object that is not data can stand as its text if the format asks for nothing else.
        let is_text = |directive: &str| {
            let letter =
                directive.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
            letter.starts_with(['s', '{']) || letter.starts_with('<') && letter.contains(">s")
        };
        let has_only_text = format.replace("%%", "").split('%').skip(1).all(is_text);
        let mut values: Vec<Value> = Vec::with_capacity(arguments.len());
        for &argument in arguments {
            let argument = match argument {
                Object::Hash(_)
                    if has_only_text && (format.contains("%{") || format.contains("%<")) =>
                {
                    let mut entries = self.entries(argument)?;
                    for (_, value) in &mut entries {
                        *value = self.string_for(*value)?;
                    }
                    self.hash_of(entries)?
                }
                _ if has_only_text => self.string_for(argument)?,
                _ => argument,
            };
            values.push(self.value(argument, Purpose::Data)?);
        }
        Ok(self.string(format::sprintf(&format, &values)?))
    }
}
