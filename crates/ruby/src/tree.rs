//! Ruby code in the form in which it runs.
//!
//! Invariant: a run never changes a tree, so all threads share it. Locals are numbered, names are
//! looked up, and literal regular expressions are compiled. A tree is only as deep as the parser
//! allows, so walking it needs no limit of its own.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName, Position};
use cm_ruby_library::regexp::{Options, Regexp};
use cm_value::Value;
use num_bigint::BigInt;

use crate::class::Class;

/// A parsed Ruby file.
pub struct Script {
    pub(crate) body: Body,
    pub(crate) findings: Box<[Finding]>,
}

/// A parsed ERB template.
pub struct Template(pub(crate) Script);

impl Script {
    pub fn file(&self) -> FileName {
        self.body.position.file
    }
}

/// Something in a file that is outside the subset.
pub struct Finding {
    pub error: Diagnostic,
    /// The library that is required here. If the host has it, all is well.
    pub library: Option<Box<str>>,
}

pub enum Node {
    Nil,
    Bool(bool),
    Int(i64),
    Big(Box<BigInt>),
    Float(f64),
    String {
        value: Box<Value>,
        is_frozen: bool,
    },
    Interpolation(Box<[Node]>),
    Symbol(Arc<str>),
    Regexp(Box<Regexp>),
    InterpolatedRegexp(Box<Node>, Options),
    Array(Box<[Node]>),
    /// `*list`, among items or arguments.
    Splat(Box<Node>),
    /// An entry without a key is `**hash`.
    Hash(Box<[(Option<Node>, Node)]>),
    Range {
        ends: Box<[Node; 2]>,
        is_exclusive: bool,
    },

    This,
    Local(Local),
    /// `@name`, with its `@`.
    InstanceVariable(Arc<str>),
    ClassVariable(Arc<str>),
    Constant(Box<Constant>),
    Global(Global),
    Assign(Box<(Place, Node)>),
    Update(Box<Update>),
    Defined(Box<Node>),

    Sequence(Box<[Node]>),
    Not(Box<Node>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    If(Box<If>),
    Case(Box<Case>),
    While(Box<While>),
    For(Box<For>),
    Rescue(Box<Rescue>),
    /// A body, and what runs after it in any case.
    Ensure(Box<[Node; 2]>),
    Jump(Jump, Box<Node>),

    Call(Box<Call>),
    /// `receiver['literal']`, which is most of what templates do.
    Member(Box<Call>),
    Yield(Box<Arguments>),
    Super(Box<Call>),
    Lambda(Arc<Body>),

    Method(Box<MethodDefinition>),
    Module(Box<ModuleDefinition>),
    /// `class << object`.
    Singleton(Box<(Node, Body)>),
    /// A method's new name, and its old one.
    Alias(Box<[Arc<str>; 2]>),

    /// A template's empty output, with room for this many bytes.
    Buffer(usize),
    /// Appends a template's text to the output in the local.
    EmitText(Local, Box<str>),
    /// `<%= value %>`.
    Emit(Local, Box<(Position, Node)>),

    /// Gives its position to the errors of a node that has none.
    At(Box<(Position, Node)>),
    /// Code that is outside the subset, and fails when it is reached.
    Unsupported(Diagnostic),
}

#[derive(Clone, Copy)]
pub struct Local {
    /// How many blocks lie between the use and the declaration.
    pub depth: u16,
    pub slot: u32,
}

#[derive(Clone, Copy)]
pub enum Global {
    LastMatch,
    Group(usize),
    BeforeMatch,
    AfterMatch,
    Exception,
    LoadPath,
    LineSeparator,
    /// No code can set a global, so one that Ruby does not have is always nil.
    Unset,
}

pub struct Constant {
    /// What stands before `::`. `::Name` has `Object`, and a bare name has nothing.
    pub scope: Option<ConstantScope>,
    pub name: Arc<str>,
    /// The built-in class that has this name at the top level.
    pub builtin: Option<Class>,
    pub position: Position,
}

pub enum ConstantScope {
    Top,
    Within(Node),
}

/// What can be assigned to.
pub enum Place {
    Local(Local),
    InstanceVariable(Arc<str>),
    ClassVariable(Arc<str>),
    Constant(Box<Constant>),
    /// `receiver.name` or `receiver[index]`: the call that reads it, and the method that sets it.
    Attribute(Box<(Call, Name)>),
    Several(Box<Several>),
    /// A `*` without a name.
    Nowhere,
    Unsupported(Diagnostic),
}

/// `a, *b, c`.
#[derive(Default)]
pub struct Several {
    pub before: Vec<Place>,
    pub rest: Option<Place>,
    pub after: Vec<Place>,
}

/// `place += value`, and its kin.
pub struct Update {
    pub place: Place,
    pub operator: Operator,
    pub value: Node,
}

pub enum Operator {
    And,
    Or,
    Method(Name),
}

pub struct If {
    /// Each condition, and its body.
    pub branches: Box<[(Node, Node)]>,
    pub otherwise: Node,
}

pub struct Case {
    pub subject: Option<Node>,
    pub branches: Box<[(Box<[Node]>, Node)]>,
    pub otherwise: Node,
}

pub struct While {
    pub condition: Node,
    pub body: Node,
    /// Whether this is `begin ... end while condition`.
    pub runs_first: bool,
}

pub struct For {
    pub place: Place,
    pub list: Node,
    pub body: Node,
}

pub struct Rescue {
    pub body: Node,
    pub handlers: Box<[Handler]>,
    pub otherwise: Option<Node>,
}

pub struct Handler {
    pub classes: Box<[Node]>,
    pub place: Option<Place>,
    pub body: Node,
}

#[derive(Clone, Copy)]
pub enum Jump {
    Return,
    /// `break` and `next` in a block.
    Break,
    Next,
    /// `break` and `next` in `while` or `for`.
    LeaveLoop,
    RepeatLoop,
    Retry,
}

/// A name that at least one built-in method has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NameId(pub usize);

#[derive(Clone)]
pub struct Name {
    pub text: Arc<str>,
    pub id: Option<NameId>,
}

pub struct Call {
    pub receiver: Option<Node>,
    pub name: Name,
    pub arguments: Arguments,
    pub block: Option<BlockArgument>,
    /// Whether the call is written with `&.`.
    pub skips_nil: bool,
    /// Whether the call is a bare word, which might have been meant as a local.
    pub is_bare: bool,
    pub position: Position,
}

#[derive(Default)]
pub struct Arguments {
    pub nodes: Box<[Node]>,
    /// Whether the last argument is a hash that was written without braces.
    pub has_keywords: bool,
}

pub enum BlockArgument {
    Code(Arc<Body>),
    /// `&:name`.
    Method(Name),
    Value(Node),
}

/// Code with locals of its own: a file, a class's body, a method or a block.
pub struct Body {
    pub parameters: Parameters,
    pub slots: usize,
    pub code: Node,
    pub position: Position,
}

#[derive(Default)]
pub struct Parameters {
    pub positional: Several,
    pub optional: Vec<(Place, Node)>,
    /// A keyword without a default is required.
    pub keywords: Vec<(Arc<str>, Place, Option<Node>)>,
    pub other_keywords: Option<Place>,
    pub block: Option<Place>,
    /// Whether a block takes a single array as the list of its arguments.
    pub spreads: bool,
    /// Whether all parameters are plain required names, which then are the first locals.
    pub is_simple: bool,
}

impl Parameters {
    pub fn required(&self) -> usize {
        self.positional.before.len() + self.positional.after.len()
    }

    pub fn takes_keywords(&self) -> bool {
        !self.keywords.is_empty() || self.other_keywords.is_some()
    }
}

pub struct MethodDefinition {
    /// The `self` of `def self.name`.
    pub owner: Option<Node>,
    pub name: Arc<str>,
    pub body: Arc<Body>,
}

pub struct ModuleDefinition {
    pub name: Constant,
    pub is_class: bool,
    pub superclass: Option<Node>,
    pub body: Body,
}
