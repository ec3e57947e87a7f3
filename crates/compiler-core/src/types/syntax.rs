//! The grammar of a type, before its names have a meaning.

use crate::limits::TYPE_PARTS;

const NESTING: usize = 50;

#[derive(Debug)]
pub enum Part<'a> {
    /// A capitalised name, and what is in its brackets.
    Named(&'a str, Vec<Part<'a>>),
    /// A bare word or a quoted string.
    Text(String),
    Regex(String),
    Int(i64),
    Float(f64),
    /// The word `default`: no bound.
    Default,
    Hash(Vec<(Part<'a>, Part<'a>)>),
}

/// `parts` counts across all the aliases of one type.
pub fn read<'a>(text: &'a str, parts: &mut usize) -> Result<Part<'a>, String> {
    let mut reader = Scanner { rest: text, parts };
    let part = reader.part(0)?;
    if reader.rest.trim().is_empty() { Ok(part) } else { Err(reader.expected("nothing more")) }
}

struct Scanner<'a, 'p> {
    rest: &'a str,
    parts: &'p mut usize,
}

impl<'a> Scanner<'a, '_> {
    fn part(&mut self, depth: usize) -> Result<Part<'a>, String> {
        *self.parts += 1;
        if depth > NESTING || *self.parts > TYPE_PARTS {
            return Err(format!("it has more than {TYPE_PARTS} parts or {NESTING} levels"));
        }
        if self.eat("{") {
            let pair = |reader: &mut Self| {
                let key = reader.part(depth + 1)?;
                if !reader.eat("=>") {
                    return Err(reader.expected("`=>`"));
                }
                Ok((key, reader.part(depth + 1)?))
            };
            return self.list("}", pair).map(Part::Hash);
        }
        match self.rest.chars().next() {
            Some(quote @ ('\'' | '"')) => self.delimited(quote).map(Part::Text),
            Some('/') => self.delimited('/').map(Part::Regex),
            Some(first) if first.is_ascii_uppercase() => {
                let name = self.word();
                let bracketed = self.eat("[");
                let arguments =
                    if bracketed { self.list("]", |r| r.part(depth + 1))? } else { Vec::new() };
                if bracketed && arguments.is_empty() {
                    return Err(format!("the brackets after `{name}` are empty"));
                }
                Ok(Part::Named(name, arguments))
            }
            _ => match self.word() {
                "" => Err(self.expected("a type")),
                word => Ok(bare(word)),
            },
        }
    }

    fn list<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_:.-".contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// A backslash escapes only the delimiter and, in a string, itself: the rest is for a regex.
    fn delimited(&mut self, delimiter: char) -> Result<String, String> {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        chars.next();
        while let Some(next) = chars.next() {
            match next {
                '\\' => match chars.next() {
                    Some(c) if c == delimiter || (c == '\\' && delimiter != '/') => text.push(c),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                _ if next == delimiter => {
                    self.rest = chars.as_str();
                    return Ok(text);
                }
                _ => text.push(next),
            }
        }
        Err(format!("a `{delimiter}` is never closed"))
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim_start() {
            "" => format!("it ends where {what} should come"),
            rest => {
                format!("expected {what} before `{}`", rest.chars().take(20).collect::<String>())
            }
        }
    }
}

fn bare<'a>(word: &str) -> Part<'a> {
    let is_number = word.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    match (word, word.parse(), word.parse::<f64>()) {
        ("default", ..) => Part::Default,
        (_, Ok(number), _) => Part::Int(number),
        (_, _, Ok(number)) if is_number && number.is_finite() => Part::Float(number),
        _ => Part::Text(word.to_owned()),
    }
}
