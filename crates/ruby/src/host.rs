//! What a Ruby asks of the program that runs it.
//!
//! Each method has a default that offers nothing. To work with objects during a call, the host
//! makes `Ruby::new(heap, self)`, which costs nothing. It may also run other heaps meanwhile.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_ruby_library::Symbol;
use cm_ruby_library::regexp::Regexp;
use cm_ruby_library::time::Time;
use cm_value::{Kind, Value};

use crate::heap::{Heap, Object, Tag, Watch};
use crate::stop::Stop;
use crate::tree::Script;

pub trait Host {
    /// The instance variable `@name` of one of the host's objects. It is asked for at each use,
    /// unless the code has set it. `None` means that it is not defined.
    fn variable(&mut self, _owner: Tag, _name: &str) -> Result<Option<Given>, Diagnostic> {
        Ok(None)
    }

    /// The names, without `@`, for which [`Self::variable`] has a value. `None` refuses the question.
    fn variable_names(&mut self, _owner: Tag) -> Result<Option<Vec<String>>, Diagnostic> {
        Ok(None)
    }

    /// Answers a call that no method written in Ruby takes. `None` leaves it to the methods that
    /// all objects have, and else it is an error.
    fn call(&mut self, _heap: &mut Heap, _call: &HostCall) -> Result<Option<Object>, Stop> {
        Ok(None)
    }

    /// Whether the receiver has this method in the real program, beside those of all objects.
    /// `None` refuses `respond_to?` and `defined?`. After `Some(false)`, calling the method is an
    /// ordinary `NoMethodError`.
    fn responds_to(&mut self, _receiver: &Receiver, _name: &str) -> Option<bool> {
        None
    }

    /// The constant with this full name. It is asked for one part at a time: `A`, then `A::B`.
    /// `defined?` takes a name at the top level that has no answer for one that does not exist.
    fn constant(&mut self, _path: &str) -> Option<Constant> {
        None
    }

    /// A library that is not built in. `path` has no `.rb`. If it starts with `/`, the rest is a
    /// name in the terms of the scripts' own file names, as `require_relative` gives it.
    fn require(&mut self, _path: &str) -> Result<Option<Required>, Diagnostic> {
        Ok(None)
    }

    /// What a rich value is in Ruby. A [`Symbol`] is always a symbol.
    fn meaning(&self, _rich: &Value) -> Meaning {
        Meaning::InstanceOf("Object")
    }

    /// The host's value for a symbol.
    fn symbol(&self, name: &str) -> Value {
        Value::new(Kind::Rich(Arc::new(Symbol::new(name))))
    }

    /// The host's value for a regular expression.
    fn regexp(&self, _regexp: &Regexp) -> Option<Value> {
        None
    }

    /// Notes that code has asked a watched hash for a key. After `None`, the hash is read whole.
    fn member(&mut self, _hash: Watch, _key: &str) -> Option<Watch> {
        None
    }

    /// Notes any other use of a watched value than a step into it, or a test of its class.
    fn read_whole(&mut self, _value: Watch) {}

    /// The time for `Time.now`.
    fn now(&mut self) -> Option<Time> {
        None
    }
}

/// A value that the host hands out.
pub struct Given {
    pub value: Value,
    /// The host is told how a watched value is read. Such a value is frozen, with all that is in it.
    pub watch: Option<Watch>,
}

impl From<Value> for Given {
    fn from(value: Value) -> Self {
        Self { value, watch: None }
    }
}

pub struct HostCall<'a> {
    pub receiver: Receiver,
    /// The receiver as a Ruby object.
    pub this: Object,
    pub name: &'a str,
    /// Keywords arrive as a hash at the end.
    pub arguments: &'a [Object],
    /// The host may keep the block, and call it for as long as it has the heap or a clone of it.
    pub block: Option<Object>,
    /// Where the call is written, unless a built-in method makes it.
    pub position: Option<Position>,
}

pub enum Receiver {
    /// An object or class that the host made.
    Tagged(Tag),
    /// A class or module from [`Host::constant`], by its full name.
    Constant(Arc<str>),
    Rich(Value),
}

pub enum Constant {
    Module,
    /// A class, with the full name of its superclass. An exception's class works like Ruby's own.
    Class {
        superclass: &'static str,
    },
    Value(Value),
}

pub enum Required {
    /// A file to run, once for each heap.
    Script(Arc<Script>),
    /// A library whose constants the host answers.
    Provided,
}

pub enum Meaning {
    Symbol(Arc<str>),
    Regexp(Regexp),
    /// An object of the class with this full name, whose methods the host answers, `to_s` and
    /// `inspect` among them. It equals the values that `Rich::equals` says it does.
    InstanceOf(&'static str),
}
