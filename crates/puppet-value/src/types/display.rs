//! A type as Puppet prints it.

use std::fmt::{self, Display, Write};

use cm_ruby_library::limits;
use cm_value::{Secrets, Value};

use super::{Bounds, CallableType, Conditions, Field, Size, TupleType, Type};
use crate::text::{literal, quote, regexp_literal};

/// Aliases that name each other can make a text of any length. Beyond this many, names are printed
/// without their definitions.
const MOST_EXPANSIONS: usize = 10_000;
const DEEPEST_EXPANSION: usize = 100;

const DEFERRED_IN_FULL: &str = "\
    Object[{name => 'Deferred', attributes => {'name' => \
    Pattern[/\\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\\z/], 'arguments' => {type => \
    Optional[Array], value => undef}}}]";
const ERROR_IN_FULL: &str = "\
    Object[{name => 'Error', type_parameters => {'kind' => Variant[String, Regexp, \
    Type[Enum], Type[Pattern], Type[NotUndef], Type[Undef]], 'issue_code' => Variant[String, \
    Regexp, Type[Enum], Type[Pattern], Type[NotUndef], Type[Undef]]}, attributes => {'msg' \
    => String[1], 'kind' => {type => Optional[String[1]], value => undef}, 'details' => \
    {type => Optional[Hash[String[1], Data]], value => undef}, 'issue_code' => {type => \
    Optional[String[1]], value => undef}}, functions => {'message' => Callable[[0, 0], \
    String[1]]}}]";

/// An alias prints with its definition, and so do the aliases in that. An alias inside any other
/// type prints as its name. Object types do the same.
impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expansions = match self {
            Self::Object => return out.write_str("Object[{}]"),
            Self::Deferred => return out.write_str(DEFERRED_IN_FULL),
            Self::Error(conditions) if conditions.is_empty() => {
                return out.write_str(ERROR_IN_FULL);
            }
            Self::Alias(_) => MOST_EXPANSIONS,
            _ => 0,
        };
        Printer { out, expansions, open: Vec::new() }.write(self)
    }
}

/// `apache::vhost` as `Apache::Vhost`. A name that starts with a capital stays as it is.
pub fn capitalize_segments(name: &str) -> String {
    if name.starts_with(|first: char| first.is_ascii_uppercase()) {
        return name.to_owned();
    }
    name.split("::").map(cm_ruby_library::text::capitalize).collect::<Vec<_>>().join("::")
}

enum Parameter<'a> {
    Type(&'a Type),
    Text(String),
}

fn text<'a>(printed: impl Display) -> Parameter<'a> {
    Parameter::Text(printed.to_string())
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    /// How many more aliases may be printed with their definitions.
    expansions: usize,
    /// The aliases whose definitions are being printed.
    open: Vec<Type>,
}

impl Printer<'_> {
    fn write(&mut self, printed: &Type) -> fmt::Result {
        match printed {
            Type::Resource { type_name: Some(name), .. } => {
                self.out.write_str(&capitalize_segments(name))?;
            }
            _ => self.out.write_str(printed.name())?,
        }
        match printed {
            Type::Alias(_) => self.definition(printed),
            Type::Struct(fields) if !fields.is_empty() => self.fields(fields),
            Type::Callable(Some(callable)) => self.callable(callable),
            _ => self.list(parameters(printed)),
        }
    }

    fn list(&mut self, parameters: Vec<Parameter>) -> fmt::Result {
        for (index, parameter) in parameters.iter().enumerate() {
            self.out.write_str(if index == 0 { "[" } else { ", " })?;
            match parameter {
                Parameter::Type(inner) => self.write(inner)?,
                Parameter::Text(text) => self.out.write_str(text)?,
            }
        }
        if parameters.is_empty() { Ok(()) } else { self.out.write_str("]") }
    }

    fn definition(&mut self, alias: &Type) -> fmt::Result {
        if self.expansions == 0 || self.open.len() > DEEPEST_EXPANSION || self.open.contains(alias)
        {
            return Ok(());
        }
        let Some(meaning) = alias.meaning().filter(|_| limits::check().is_ok()) else {
            return Ok(());
        };
        self.expansions -= 1;
        self.open.push(alias.clone());
        self.out.write_str(" = ")?;
        self.write(&meaning)?;
        self.open.pop();
        Ok(())
    }

    fn fields(&mut self, fields: &[Field]) -> fmt::Result {
        for (index, field) in fields.iter().enumerate() {
            self.out.write_str(if index == 0 { "[{" } else { ", " })?;
            let key = quote(&field.key);
            match (field.is_required, field.value.allows_undef()) {
                (true, true) => write!(self.out, "NotUndef[{key}] => ")?,
                (false, false) => write!(self.out, "Optional[{key}] => ")?,
                _ => write!(self.out, "{key} => ")?,
            }
            self.write(&field.value)?;
        }
        self.out.write_str("}]")
    }

    fn callable(&mut self, callable: &CallableType) -> fmt::Result {
        let TupleType { items, size } = &callable.parameters;
        let written = items.iter().filter(|item| **item != Type::Unit);
        let mut parameters: Vec<_> = written.map(Parameter::Type).collect();
        parameters.extend(sizes(if items.is_empty() { Some(Size::exactly(0)) } else { *size }));
        parameters.extend(callable.block.iter().map(Parameter::Type));
        let Some(result) = &callable.result else { return self.list(parameters) };
        self.out.write_str("[")?;
        self.list(parameters)?;
        self.out.write_str(", ")?;
        self.write(result)?;
        self.out.write_str("]")
    }
}

fn parameters(printed: &Type) -> Vec<Parameter<'_>> {
    let inner_types = || printed.inner_types().map(Parameter::Type);
    let collection = |size: Option<Size>| match size {
        Some(Size { most: Some(0), .. }) => sizes(size),
        None if printed.inner_types().all(|inner| *inner == Type::Any) => Vec::new(),
        _ => inner_types().chain(sizes(size)).collect(),
    };
    match printed {
        Type::Boolean(Some(flag)) => vec![text(flag)],
        Type::Integer(bounds) => ends(bounds, text),
        Type::Float(bounds) => ends(bounds, text),
        Type::Timespan(bounds) => times(bounds),
        Type::Timestamp(bounds) => times(bounds),
        Type::String(size) | Type::Collection(size) => sizes(*size),
        Type::Enum(own) if !own.words.is_empty() => {
            let flag = if own.ignores_case { Some(text(true)) } else { None };
            own.words.iter().map(|word| text(quote(word))).chain(flag).collect()
        }
        Type::Pattern(all) => all.iter().map(|one| text(regexp_literal(&one.0))).collect(),
        Type::Regexp(Some(only)) => vec![text(regexp_literal(&only.0))],
        Type::SemVer(ranges) => ranges.iter().map(|range| text(format!("'{range}'"))).collect(),
        Type::Uri(conditions) if !conditions.is_empty() => {
            let map: cm_value::Map = conditions.iter().cloned().collect();
            vec![value(&map.into())]
        }
        Type::Error(conditions) => error_parameters(conditions),
        Type::Array(array) => collection(array.size),
        Type::Hash(hash) => collection(hash.size),
        Type::Tuple(tuple) if !tuple.items.is_empty() => {
            inner_types().chain(sizes(tuple.size)).collect()
        }
        Type::Optional(Some(inner)) | Type::NotUndef(Some(inner)) => match &**inner {
            Type::Literal(word) => vec![text(quote(word))],
            other => vec![Parameter::Type(other)],
        },
        Type::Init(Some(init)) => inner_types().chain(init.arguments.iter().map(value)).collect(),
        Type::Runtime(Some(names)) => vec![text(&names[0]), text(quote(&names[1]))],
        Type::Resource { title: Some(title), .. } => vec![text(quote(title))],
        Type::Class(Some(name)) => vec![text(name)],
        _ => inner_types().collect(),
    }
}

fn value<'a>(value: &Value) -> Parameter<'a> {
    Parameter::Text(literal(value, Secrets::Show))
}

fn sizes<'a>(size: Option<Size>) -> Vec<Parameter<'a>> {
    size.iter().flat_map(|size| [Some(size.least), size.most]).flatten().map(text).collect()
}

fn ends<'a, T: Copy>(bounds: &Bounds<T>, print: fn(T) -> Parameter<'a>) -> Vec<Parameter<'a>> {
    match (bounds.least, bounds.most) {
        (None, Some(most)) => vec![text("default"), print(most)],
        (least, most) => least.into_iter().chain(most).map(print).collect(),
    }
}

fn times<'a, T: Copy + PartialEq + Display>(bounds: &Bounds<T>) -> Vec<Parameter<'a>> {
    let most = bounds.most.filter(|_| bounds.least != bounds.most);
    ends(&Bounds { most, ..*bounds }, |time| text(format!("'{time}'")))
}

fn error_parameters<'a>(conditions: &Conditions) -> Vec<Parameter<'a>> {
    let skipped = if let [("issue_code", _)] = **conditions { Some(text("default")) } else { None };
    skipped.into_iter().chain(conditions.iter().map(|(_, option)| value(option))).collect()
}
