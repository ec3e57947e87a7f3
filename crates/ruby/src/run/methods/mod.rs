//! The built-in methods, in a table for each class, and the search among them.
//!
//! The tables are indexed once for the process, and a call's name is looked up when it is parsed.
//! A call with a number of arguments that its table does not list is not supported: Ruby may well
//! take it.

mod core;
mod library;
mod lists;
pub mod real;
mod text;

use std::sync::LazyLock;

pub use core::{is_builtin_library, is_builtin_value};
use foldhash::HashMap;

use super::Ruby;
use super::invocation::{Block, Invocation};
use crate::class::{Ancestry, Class};
use crate::heap::{ClassId, Content, Enumerator, Object};
use crate::stop::{Result, Signal, Stop};
use crate::tree::{Name, NameId};

/// No limit on the number of arguments.
const ANY: usize = usize::MAX;

/// The methods that Ruby calls by itself, and that this interpreter would not.
const HOOKS: &str = "! != !~ coerce const_missing encode_with eql? hash inherited initialize_clone \
    initialize_copy initialize_dup method_added method_missing respond_to? respond_to_missing? \
    singleton_method_added to_ary to_json to_str";

type Plain = fn(&mut Ruby, &Invocation) -> Result;
type WithBlock = fn(&mut Ruby, &Invocation, Block) -> Result;

pub struct Builtin {
    /// The names that share the code, separated by spaces.
    pub names: &'static str,
    arguments: (usize, usize),
    code: Code,
}

enum Code {
    Plain(Plain),
    /// Without a block, the method gives an enumerator.
    Iterator(WithBlock),
}

const fn method(names: &'static str, least: usize, most: usize, code: Plain) -> Builtin {
    Builtin { names, arguments: (least, most), code: Code::Plain(code) }
}

const fn iterator(names: &'static str, least: usize, most: usize, code: WithBlock) -> Builtin {
    Builtin { names, arguments: (least, most), code: Code::Iterator(code) }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Instance,
    Private,
    /// A method of the class itself, and of its subclasses.
    OnClass,
    /// A method of the module itself, and a private one of all that include it.
    Function,
}

pub type Group = (Class, Kind, &'static [Builtin]);

/// All tables. Of two methods with one name the first wins, so `Object` and `Kernel` come last.
pub fn groups() -> impl Iterator<Item = &'static Group> {
    [library::GROUPS, text::GROUPS, lists::GROUPS, core::GROUPS].into_iter().flatten()
}

#[derive(Default)]
struct Index {
    ids: HashMap<&'static str, NameId>,
    methods: Vec<Vec<(Class, Kind, &'static Builtin)>>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for &(class, kind, builtins) in groups() {
        for (builtin, name) in
            builtins.iter().flat_map(|one| one.names.split(' ').map(move |name| (one, name)))
        {
            let id = *index.ids.entry(name).or_insert(NameId(index.methods.len()));
            match index.methods.get_mut(id.0) {
                Some(others) => others.push((class, kind, builtin)),
                None => index.methods.push(vec![(class, kind, builtin)]),
            }
        }
    }
    index
});

pub fn name_id(name: &str) -> Option<NameId> {
    INDEX.ids.get(name).copied()
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), id: name_id(text) }
    }
}

/// `as_class` is the receiver and its ancestry, if it is a class or a module.
#[inline]
pub fn find(
    id: NameId,
    ancestry: Ancestry,
    as_class: Option<(ClassId, Ancestry)>,
    is_private: bool,
) -> Option<&'static Builtin> {
    let is_receiver = |class| as_class.is_some_and(|(own, _)| own == ClassId::Builtin(class));
    let found = INDEX.methods.get(id.0)?.iter().find(|&&(class, kind, _)| match kind {
        Kind::Instance => ancestry.has(class),
        Kind::Private => is_private && ancestry.has(class),
        Kind::OnClass if class.is_module() => is_receiver(class),
        Kind::OnClass => as_class.is_some_and(|(_, ancestry)| ancestry.has(class)),
        Kind::Function => is_private && ancestry.has(class) || is_receiver(class),
    });
    found.map(|(_, _, builtin)| *builtin)
}

/// Whether `class.name` is built in.
pub fn has_class_method(class: Class, name: &str) -> bool {
    let own = if class.is_module() { Class::Module } else { Class::Class };
    let as_class = Some((ClassId::Builtin(class), class.ancestry()));
    name_id(name).is_some_and(|id| find(id, own.ancestry(), as_class, false).is_some())
}

pub fn is_hook(name: &str) -> bool {
    has_word(HOOKS, name)
}

fn has_word(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|own| own == word)
}

impl Builtin {
    #[inline]
    pub fn run(&self, ruby: &mut Ruby, call: &Invocation) -> Result {
        let count = call.arguments.len();
        let result = match (&self.code, call.block) {
            _ if count < self.arguments.0 || count > self.arguments.1 => Err(wrong_count(count)),
            (Code::Plain(code), _) => code(ruby, call),
            (Code::Iterator(code), Some(block)) => code(ruby, call, block),
            (Code::Iterator(_), None) => Ok(enumerator(ruby, call.this, call.name, call.arguments)),
        };
        result.or_else(|stop| after_stop(ruby, call, stop))
    }
}

#[cold]
fn after_stop(ruby: &mut Ruby, call: &Invocation, stop: Stop) -> Result {
    let retried = if let Signal::Refusal(_) = *stop.0 { text::on_bytes(ruby, call) } else { None };
    retried.unwrap_or(Err(stop)).map_err(|stop| stop.in_method(call.name))
}

#[cold]
fn wrong_count(count: usize) -> Stop {
    Stop::refusal(format!("{count} argument{}", if count == 1 { "" } else { "s" }))
}

fn enumerator(ruby: &mut Ruby, receiver: Object, name: &str, arguments: &[Object]) -> Object {
    let call = Enumerator { receiver, name: Name::new(name), arguments: arguments.to_vec() };
    ruby.make_other(Content::Enumerator(Box::new(call)))
}

fn boolean(flag: bool) -> Result {
    Ok(Object::Bool(flag))
}

fn count(number: usize) -> Result {
    Ok(Object::count(number))
}

fn or_nil(object: Option<Object>) -> Result {
    Ok(object.unwrap_or(Object::Nil))
}

/// What `<=>` gives.
fn sign(ordering: Option<std::cmp::Ordering>) -> Result {
    or_nil(ordering.map(|ordering| Object::Int(ordering as i64)))
}

/// Calls the method of the same name without its `!`.
fn without_bang(ruby: &mut Ruby, call: &Invocation) -> Result {
    ruby.change(call.this)?;
    ruby.resend(&Invocation { name: call.name.trim_end_matches('!'), ..*call })
}

/// Gives the array, or with a block calls that for each item and gives the receiver.
fn list_or_each(ruby: &mut Ruby, call: &Invocation, array: Object) -> Result {
    match call.block {
        Some(block) => lists::each(ruby, array, block).map(|_| call.this),
        None => Ok(array),
    }
}
