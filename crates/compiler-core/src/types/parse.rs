//! Gives the names in a type their meaning.

use std::ops::RangeInclusive;
use std::sync::Arc;

use cm_diagnostic::did_you_mean;

use super::syntax::{self, Part};
use super::{Size, StructField, Type};
use crate::pattern::Pattern;

const NAMES: [&str; 23] = [
    "Any",
    "Array",
    "Boolean",
    "Data",
    "Enum",
    "Float",
    "Hash",
    "Host",
    "IP",
    "Integer",
    "NotUndef",
    "Numeric",
    "Optional",
    "Path",
    "Pattern",
    "Port",
    "Scalar",
    "Sensitive",
    "String",
    "Struct",
    "Tuple",
    "Undef",
    "Variant",
];
const ALIAS_DEPTH: usize = 20;

/// What the types of one snapshot have in common.
pub trait TypeDefinitions {
    /// Finds the alias `name` as it is meant in the manifest `within`: the manifest that defines it,
    /// and its text.
    fn alias(&self, within: &str, name: &str) -> Option<(Arc<str>, Arc<str>)>;

    fn pattern(&self, source: &str) -> Result<Pattern, String>;
}

struct NoDefinitions;

impl TypeDefinitions for NoDefinitions {
    fn alias(&self, _: &str, _: &str) -> Option<(Arc<str>, Arc<str>)> {
        None
    }

    fn pattern(&self, source: &str) -> Result<Pattern, String> {
        Pattern::new(source)
    }
}

pub struct Parser<'a> {
    definitions: &'a dyn TypeDefinitions,
    parts: usize,
    alias_depth: usize,
}

impl Type {
    /// A type without aliases.
    pub fn parse(text: &str) -> Result<Self, String> {
        Parser::new(&NoDefinitions).parse(text, "")
    }

    pub fn is_built_in(name: &str) -> bool {
        NAMES.contains(&name)
    }
}

impl<'a> Parser<'a> {
    pub fn new(definitions: &'a dyn TypeDefinitions) -> Self {
        Self { definitions, parts: 0, alias_depth: 0 }
    }

    pub fn parse(&mut self, text: &str, within: &str) -> Result<Type, String> {
        let part = syntax::read(text, &mut self.parts)?;
        self.build(&part, within)
    }

    fn build(&mut self, part: &Part, within: &str) -> Result<Type, String> {
        let (name, arguments) = match part {
            Part::Named(name, arguments) => (*name, &arguments[..]),
            Part::Text(word) => return Err(unknown(word)),
            _ => return Err("a value stands where a type should".into()),
        };
        let mut inner = |part: &Part| self.build(part, within).map(Box::new);
        let any = || Box::new(Type::Any);
        Ok(match (name, arguments) {
            ("Any" | "Data", []) => Type::Any,
            ("Undef", []) => Type::Undef,
            ("Boolean", []) => Type::Boolean,
            ("Scalar", []) => Type::Scalar,
            ("Path", []) => Type::Path,
            ("IP", []) => Type::Ip,
            ("Host", []) => Type::Host,
            ("Port", []) => Type::Integer(0..=65_535),
            ("String", bounds) => Type::String(size(name, bounds)?),
            ("Integer", bounds) => Type::Integer(range(name, bounds, i64::MIN..=i64::MAX, whole)?),
            ("Float", bounds) => Type::Float(range(name, bounds, ALL_NUMBERS, number)?),
            ("Numeric", bounds) => Type::Numeric(range(name, bounds, ALL_NUMBERS, number)?),
            ("Enum", [_, ..]) => Type::Enum(arguments.iter().map(word).collect::<Result<_, _>>()?),
            ("Pattern", [_, ..]) => Type::Pattern(
                arguments
                    .iter()
                    .map(|it| pattern(it, self.definitions))
                    .collect::<Result<_, _>>()?,
            ),
            ("Array", [item @ Part::Named(..), bounds @ ..]) => {
                Type::Array(inner(item)?, size(name, bounds)?)
            }
            ("Array", bounds) if !matches!(bounds, [Part::Text(_), ..]) => {
                Type::Array(any(), size(name, bounds)?)
            }
            ("Array", [item, ..]) => return self.build(item, within),
            ("Hash", []) => Type::Hash(any(), any(), size(name, &[])?),
            ("Hash", [key, value, bounds @ ..]) => {
                Type::Hash(inner(key)?, inner(value)?, size(name, bounds)?)
            }
            ("Optional", []) => Type::Optional(any()),
            ("Optional", [value]) => Type::Optional(inner(value)?),
            ("NotUndef", []) => Type::NotUndef(any()),
            ("NotUndef", [value]) => Type::NotUndef(inner(value)?),
            ("Sensitive", []) => Type::Sensitive(any()),
            ("Sensitive", [value]) => Type::Sensitive(inner(value)?),
            ("Variant", [_, ..]) => Type::Variant(self.build_all(arguments, within)?),
            ("Tuple", [Part::Named(..), ..]) => {
                let count = arguments.iter().take_while(|p| matches!(p, Part::Named(..))).count();
                let (items, bounds) = arguments.split_at(count);
                let exact = count as i64..=count as i64;
                let size = if bounds.is_empty() { exact } else { size(name, bounds)? };
                Type::Tuple(self.build_all(items, within)?, size)
            }
            ("Struct", [Part::Hash(pairs), others @ ..]) if others.len() < 2 => {
                let others = others.first().map(inner).transpose()?;
                let members = pairs.iter().map(|(key, value)| self.member(key, value, within));
                Type::Struct { members: members.collect::<Result<_, _>>()?, others }
            }
            _ if Type::is_built_in(name) => return Err(usage(name)),
            (_, []) => return self.alias(name, within),
            _ => return Err(unknown(name)),
        })
    }

    fn build_all(&mut self, parts: &[Part], within: &str) -> Result<Vec<Type>, String> {
        parts.iter().map(|part| self.build(part, within)).collect()
    }

    fn member(&mut self, key: &Part, value: &Part, within: &str) -> Result<StructField, String> {
        let value = self.build(value, within)?;
        let may_be_null = value.is_optional() || matches!(value, Type::Any);
        let (key, required) = match key {
            Part::Named("Optional", keys) if keys.len() == 1 => (&keys[0], false),
            Part::Named("NotUndef", keys) if keys.len() == 1 => (&keys[0], true),
            _ => (key, !may_be_null),
        };
        Ok(StructField { key: word(key)?, required, value })
    }

    fn alias(&mut self, name: &str, within: &str) -> Result<Type, String> {
        let (manifest, text) = self.definitions.alias(within, name).ok_or_else(|| unknown(name))?;
        if self.alias_depth == ALIAS_DEPTH {
            return Err(format!("the alias `{name}` is defined in terms of itself"));
        }
        self.alias_depth += 1;
        let parsed = self.parse(&text, &manifest);
        self.alias_depth -= 1;
        parsed
    }
}

const ALL_NUMBERS: RangeInclusive<f64> = f64::NEG_INFINITY..=f64::INFINITY;

fn size(name: &str, bounds: &[Part]) -> Result<Size, String> {
    range(name, bounds, 0..=i64::MAX, whole)
}

fn range<T: Copy + PartialOrd>(
    name: &str,
    bounds: &[Part],
    all: RangeInclusive<T>,
    read: fn(&Part) -> Option<T>,
) -> Result<RangeInclusive<T>, String> {
    let bound = |index: usize, open: &T| match bounds.get(index) {
        None | Some(Part::Default) => Some(*open),
        Some(part) => read(part),
    };
    match (bound(0, all.start()), bound(1, all.end())) {
        (Some(least), Some(most)) if least > most => {
            Err(format!("the first bound of `{name}` is above its second"))
        }
        (Some(least), Some(most)) if bounds.len() <= 2 => Ok(least..=most),
        _ => Err(usage(name)),
    }
}

fn whole(part: &Part) -> Option<i64> {
    if let Part::Int(number) = part { Some(*number) } else { None }
}

fn number(part: &Part) -> Option<f64> {
    if let Part::Float(number) = part { Some(*number) } else { whole(part).map(|n| n as f64) }
}

fn word(part: &Part) -> Result<Arc<str>, String> {
    match part {
        Part::Text(text) => Ok(text.as_str().into()),
        Part::Named(name, arguments) if arguments.is_empty() => Ok((*name).into()),
        Part::Default => Ok("default".into()),
        _ => Err("a choice of `Enum` or a key of `Struct` is a word, or text in quotes".into()),
    }
}

fn pattern(part: &Part, definitions: &dyn TypeDefinitions) -> Result<Pattern, String> {
    let (Part::Regex(source) | Part::Text(source)) = part else { return Err(usage("Pattern")) };
    definitions.pattern(source)
}

fn unknown(name: &str) -> String {
    let last = name.rsplit("::").next().unwrap_or(name);
    let hint = did_you_mean(last, NAMES).map(|hint| format!(": {hint}")).unwrap_or_default();
    format!("there is no type `{name}`{hint}")
}

fn usage(name: &str) -> String {
    let example = match name {
        "String" | "Integer" | "Float" | "Numeric" => "[1, 10]",
        "Enum" => "[one, two]",
        "Pattern" => "[/^a+$/]",
        "Array" => "[String, 1, 10]",
        "Hash" => "[String, Integer]",
        "Struct" => "[{name => String, Optional[port] => Port}]",
        "Tuple" | "Variant" => "[String, Integer]",
        "Optional" | "NotUndef" | "Sensitive" => "[String]",
        _ => "",
    };
    format!("`{name}` is written like `{name}{example}`")
}
