//! Dotted keys: `users.deploy.uid`, `servers.0`, `hosts."db.example.com"`.

use cm_value::{Kind, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Segment<'a> {
    Name(&'a str),
    Index(i64),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Key<'a> {
    pub root: &'a str,
    pub rest: Vec<Segment<'a>>,
}

/// A key led into this value, which has no such members.
pub(crate) struct NotDiggable<'a>(pub &'a Value);

pub(crate) const SYNTAX_HINT: &str =
    "put one dot between its parts, and quotes around a part that holds a dot";

impl<'a> Key<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        if !text.bytes().any(|byte| matches!(byte, b'.' | b'"' | b'\'')) {
            return Some(Self { root: text, rest: Vec::new() });
        }
        let (root, _, mut after) = part(text)?;
        let mut rest = Vec::new();
        while !after.is_empty() {
            let (name, quoted, remainder) = part(after.strip_prefix('.')?)?;
            let index = if quoted { None } else { name.parse().ok() };
            rest.push(index.map_or(Segment::Name(name), Segment::Index));
            after = remainder;
        }
        Some(Self { root, rest })
    }

    /// The module whose data may hold this key.
    pub fn module(&self) -> Option<&'a str> {
        let colon = self.root.as_bytes().windows(2).position(|pair| pair == b"::")?;
        Some(&self.root[..colon])
    }

    /// Follows the parts after the first.
    pub fn dig<'v>(&self, mut value: &'v Value) -> Result<Option<&'v Value>, NotDiggable<'v>> {
        for segment in &self.rest {
            let member = match (value.kind(), *segment) {
                (Kind::Null, _) => None,
                (Kind::Hash(map), Segment::Name(name)) => map.get(name),
                (Kind::Hash(map), Segment::Index(index)) => {
                    map.find(&index.into()).map(|(_, member)| member)
                }
                (Kind::Array(items), Segment::Index(index)) => {
                    usize::try_from(index).ok().and_then(|index| items.get(index))
                }
                _ => return Err(NotDiggable(value)),
            };
            let Some(member) = member else { return Ok(None) };
            value = member;
        }
        Ok(Some(value))
    }
}

/// The first part of `text`, whether it was quoted, and what follows it.
fn part(text: &str) -> Option<(&str, bool, &str)> {
    let trimmed = text.trim_ascii_start();
    if let Some(quote) = trimmed.chars().next().filter(|first| matches!(first, '"' | '\'')) {
        let (name, after) = trimmed[1..].split_once(quote)?;
        return if name.is_empty() { None } else { Some((name, true, after.trim_ascii_start())) };
    }
    let (name, after) = text.split_at(text.find(['.', '"', '\'']).unwrap_or(text.len()));
    if name.is_empty() { None } else { Some((name.trim_ascii(), false, after)) }
}

#[cfg(test)]
mod tests {
    use super::Segment::{Index, Name};
    use super::*;

    #[test]
    fn parts_are_split_at_dots_outside_quotes() {
        let key = Key::parse(r#"m::a. "b.c" .0.'1'"#).unwrap();
        assert_eq!((key.root, key.module()), ("m::a", Some("m")));
        assert_eq!(key.rest, [Name("b.c"), Index(0), Name("1")]);
        for bad in ["a.", ".a", "a..b", "a.\"b", "a\"b\"", "a.''"] {
            assert_eq!(Key::parse(bad), None, "{bad}");
        }
    }
}
