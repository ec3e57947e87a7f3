//! The syntax tree of a manifest or an EPP template.

/// Where something was written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    /// The bytes of its whole text in the file.
    pub start: u32,
    pub end: u32,
    /// The place that Puppet names in an error about it, such as the operator of an operation.
    /// Both count from 1, and the column counts characters.
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Manifest {
    /// All the definitions in written order, including those inside classes.
    pub definitions: Vec<Definition>,
    /// The statements outside any definition.
    pub body: Block,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Template {
    /// A template without a parameter tag has `None`.
    pub parameters: Option<Vec<Parameter>>,
    pub body: Block,
}

/// Statements, of which the last gives the value.
pub type Block = Vec<Expression>;

#[derive(Debug, Clone, PartialEq)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub span: Span,
}

/// A name has no leading `::`, and starts with the names of the classes around its definition.
#[derive(Debug, Clone, PartialEq)]
pub enum DefinitionKind {
    Class { name: String, parent: Option<String>, parameters: Vec<Parameter>, body: Block },
    Define { name: String, parameters: Vec<Parameter>, body: Block },
    Node { matches: Vec<NodeMatch>, body: Block },
    Function { name: String, lambda: Lambda },
    TypeAlias { name: String, r#type: Expression },
}

#[derive(Debug, Clone, PartialEq)]
pub enum NodeMatch {
    Default,
    Name(String),
    Regex(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub r#type: Option<Expression>,
    pub default: Option<Expression>,
    /// The parameter is written `*$name`, and takes all the remaining arguments.
    pub captures_rest: bool,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub return_type: Option<Expression>,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

/// Parentheses leave no node of their own.
#[derive(Debug, Clone, PartialEq)]
pub enum ExpressionKind {
    Undef,
    Default,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A quoted string that interpolates nothing, with its escapes resolved.
    String(String),
    /// A string with interpolation. Its fixed texts are among the parts, as `String`s.
    Interpolated(Vec<Expression>),
    /// A heredoc that names its syntax, such as `json`. Any other is a `String` or `Interpolated`.
    Heredoc {
        syntax: String,
        text: Box<Expression>,
    },
    /// The source between the slashes, with `\/` resolved.
    Regex(String),
    /// A bare word, such as `present` or `apache::mod`.
    Word(String),
    /// A capitalised name as it was written, such as `Integer`, `File` or `Stdlib::Port`.
    TypeName(String),
    /// A variable's name without its `$`, such as `a`, `::a`, `a::b` or `1`.
    Variable(String),
    Array(Vec<Expression>),
    Hash(Vec<(Expression, Expression)>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    /// `*$list`.
    Splat(Box<Expression>),
    Binary {
        operator: Operator,
        left: Box<Expression>,
        right: Box<Expression>,
    },
    /// The target is a `Variable`, or an `Array` of targets.
    Assign {
        target: Box<Expression>,
        value: Box<Expression>,
    },
    Access {
        target: Box<Expression>,
        keys: Vec<Expression>,
    },
    Call(Box<Call>),
    /// An `elsif` is an `If` in `otherwise`.
    If {
        condition: Box<Expression>,
        then: Block,
        otherwise: Block,
    },
    Unless {
        condition: Box<Expression>,
        then: Block,
        otherwise: Block,
    },
    Case {
        subject: Box<Expression>,
        branches: Vec<CaseBranch>,
    },
    Selector {
        subject: Box<Expression>,
        branches: Vec<(Expression, Expression)>,
    },
    /// `file { 'a': …; 'b': … }`. The type of `class { 'a': }` is the `Word` `class`.
    Resource {
        form: Form,
        r#type: Box<Expression>,
        bodies: Vec<ResourceBody>,
    },
    /// `File { … }`. Puppet 7 takes `Resource['file'] { … }` for an override.
    Defaults {
        r#type: Box<Expression>,
        attributes: Vec<Attribute>,
    },
    /// `File['a'] { … }`.
    Override {
        target: Box<Expression>,
        attributes: Vec<Attribute>,
    },
    Collect(Box<Collector>),
    Relationship {
        arrow: Arrow,
        left: Box<Expression>,
        right: Box<Expression>,
    },
    /// The text between the tags of a template.
    RenderText(String),
    /// `<%= … %>`.
    Render(Box<Expression>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    In,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Match,
    NoMatch,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    ShiftLeft,
    ShiftRight,
}

/// `f(a, b)`, `a.f(b)` and the statement `f a, b` are all one call of `f` with `a` and `b`. `T(a)`,
/// where `T` is a type, calls `new` with `T` and `a`.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expression>,
    pub lambda: Option<Lambda>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CaseBranch {
    pub options: Vec<Expression>,
    pub body: Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Regular,
    Virtual,
    Exported,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResourceBody {
    pub title: Expression,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Attribute {
    pub kind: AttributeKind,
    pub value: Expression,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum AttributeKind {
    /// `name => value`.
    Set(String),
    /// `name +> value`.
    Append(String),
    /// `* => hash`.
    Splat,
}

/// `File <| query |> { attributes }`.
#[derive(Debug, Clone, PartialEq)]
pub struct Collector {
    pub type_name: String,
    /// The collector is written `<<| |>>`.
    pub is_exported: bool,
    /// The query is made of `Binary` expressions with `And`, `Or`, `Equal` and `NotEqual`.
    pub query: Option<Expression>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrow {
    /// `->`
    Before,
    /// `~>`
    Notify,
    /// `<-`
    Require,
    /// `<~`
    Subscribe,
}
