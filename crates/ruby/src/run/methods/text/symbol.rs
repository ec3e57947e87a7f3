//! The methods of symbols, most of which are those of their names.

use crate::heap::{Object, Proc};
use crate::run::Ruby;
use crate::run::invocation::Invocation;
use crate::run::methods::{ANY, Builtin, method, sign};
use crate::stop::Result;
use crate::tree::Name;

pub const SYMBOL: &[Builtin] = &[
    method("to_s id2name name", 0, 0, |ruby, call| ruby.string_for(call.this)),
    method("to_sym intern", 0, 0, |_, call| Ok(call.this)),
    method("to_proc", 0, 0, |ruby, call| {
        Ok(ruby.proc(Proc::Symbol(Name::new(&ruby.name(call.this)?))))
    }),
    method("<=>", 1, 1, |ruby, call| sign(ruby.compare(call.this, call.first())?)),
    method("[] slice =~ match match? size length empty? start_with? end_with?", 0, ANY, on_name),
    method("upcase downcase capitalize swapcase succ next", 0, 0, |ruby, call| {
        let name = on_name(ruby, call)?;
        Ok(ruby.symbol(ruby.kept_text(name)?))
    }),
    method("casecmp casecmp?", 1, 1, |ruby, call| {
        let Object::Symbol(_) = call.first() else { return Ok(Object::Nil) };
        let arguments = [ruby.string_for(call.first())?];
        on_name(ruby, &Invocation { arguments: &arguments, ..*call })
    }),
];

fn on_name(ruby: &mut Ruby, call: &Invocation) -> Result {
    let this = ruby.string_for(call.this)?;
    ruby.resend(&Invocation { this, ..*call })
}
