//! The tokens that the lexer hands to the parser.

use std::borrow::Cow;

use crate::ast::{Arrow, Operator};

pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// The value of a string, a regular expression or a template's text, the name of a variable,
    /// or the syntax of a heredoc. Any other token has its text as it was written.
    pub(crate) text: Cow<'a, str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A word that can name a class or a function.
    Name,
    /// A word that can only be a string, as it has a hyphen or a leading underscore.
    BareString,
    TypeName,
    Variable,
    Number,
    Regex,
    /// A string without interpolation.
    String,
    /// The text of a string before its first interpolation.
    StringStart,
    /// The text between two interpolations.
    StringMiddle,
    /// The text after the last interpolation.
    StringEnd,
    /// `@(TAG)`. The tokens of its text follow at once.
    Heredoc,
    Keyword(Keyword),
    Operator(Operator),
    Arrow(Arrow),
    /// A `(` that is not the first thing on its line, and so can start a call's arguments.
    LeftParenthesis,
    /// A `(` that is the first thing on its line.
    LeadingParenthesis,
    RightParenthesis,
    /// A `[` that touches what is before it, and so can index it.
    LeftBracket,
    /// A `[` after white space.
    SpacedBracket,
    RightBracket,
    LeftBrace,
    RightBrace,
    /// `<|`
    LeftQuery,
    RightQuery,
    /// `<<|`
    LeftExportedQuery,
    RightExportedQuery,
    Equals,
    /// `+=` or `-=`, which Puppet knows only to refuse them.
    CompoundEquals,
    /// `=>`
    FatArrow,
    /// `+>`
    PlusArrow,
    Not,
    Dot,
    Comma,
    Colon,
    Semicolon,
    Question,
    Pipe,
    At,
    DoubleAt,
    /// The text between a template's tags.
    Text,
    /// `<%=`
    RenderStart,
    /// The `%>` of a `<%=`. Other tags leave no tokens.
    RenderEnd,
    /// A character that means nothing in the language.
    Unknown,
    /// The lexer failed here. This is the last token.
    Failure,
    End,
}

/// The reserved words, other than the operators `and`, `or` and `in`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keyword {
    Case,
    Class,
    Default,
    Define,
    Else,
    Elsif,
    False,
    Function,
    If,
    Inherits,
    Node,
    True,
    Type,
    Undef,
    Unless,
    /// `attr` or `private`, which have no meaning yet.
    Unused,
}

impl Kind {
    pub(crate) fn of_name(name: &str) -> Self {
        Self::Keyword(match name {
            "and" => return Self::Operator(Operator::And),
            "in" => return Self::Operator(Operator::In),
            "or" => return Self::Operator(Operator::Or),
            "attr" | "private" => Keyword::Unused,
            "case" => Keyword::Case,
            "class" => Keyword::Class,
            "default" => Keyword::Default,
            "define" => Keyword::Define,
            "else" => Keyword::Else,
            "elsif" => Keyword::Elsif,
            "false" => Keyword::False,
            "function" => Keyword::Function,
            "if" => Keyword::If,
            "inherits" => Keyword::Inherits,
            "node" => Keyword::Node,
            "true" => Keyword::True,
            "type" => Keyword::Type,
            "undef" => Keyword::Undef,
            "unless" => Keyword::Unless,
            _ => return Self::Name,
        })
    }

    /// Whether this is a name, or a reserved word that can stand for an attribute or a variable.
    pub(crate) fn can_be_name(self) -> bool {
        match self {
            Self::Keyword(keyword) => !matches!(keyword, Keyword::True | Keyword::False),
            Self::Operator(operator) => {
                matches!(operator, Operator::And | Operator::Or | Operator::In)
            }
            other => other == Self::Name,
        }
    }

    /// Whether this is a whole value, so that a `/` after it divides.
    pub(crate) fn ends_value(self) -> bool {
        match self {
            Self::Keyword(keyword) => matches!(keyword, Keyword::True | Keyword::False),
            Self::Name | Self::BareString | Self::TypeName | Self::Variable | Self::Number => true,
            Self::Regex | Self::String | Self::StringEnd => true,
            Self::RightParenthesis | Self::RightBracket => true,
            Self::RightQuery | Self::RightExportedQuery => true,
            _ => false,
        }
    }

    pub(crate) fn starts_statement(self) -> bool {
        match self {
            Self::Keyword(keyword) => {
                !matches!(keyword, Keyword::Else | Keyword::Elsif | Keyword::Inherits)
            }
            Self::Operator(operator) => matches!(operator, Operator::Subtract | Operator::Multiply),
            Self::Name | Self::BareString | Self::TypeName | Self::Variable | Self::Number => true,
            Self::Regex | Self::String | Self::StringStart | Self::Heredoc => true,
            Self::LeftParenthesis | Self::LeadingParenthesis | Self::LeftBrace => true,
            Self::LeftBracket | Self::SpacedBracket | Self::Not | Self::At | Self::DoubleAt => true,
            Self::Text | Self::RenderStart => true,
            _ => false,
        }
    }
}

impl Token<'_> {
    /// Names the token for a message. Words are not quoted, as a misplaced quote makes words of a
    /// string's contents.
    pub(crate) fn describe(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self.kind {
            Kind::Name | Kind::BareString => "a word",
            Kind::TypeName => "a capitalised name",
            Kind::Variable => "a variable",
            Kind::Number => "a number",
            Kind::Regex => "a regular expression",
            Kind::String | Kind::StringStart => "a string",
            Kind::StringMiddle | Kind::StringEnd => "the end of the `${…}`",
            Kind::Heredoc => "a heredoc",
            Kind::Text => "the template's text",
            Kind::RenderStart => "`<%=`",
            Kind::Unknown => "a character that has no meaning outside a string",
            Kind::Failure | Kind::End => "the end of the text",
            _ => return Cow::Owned(format!("`{}`", self.text)),
        })
    }
}
