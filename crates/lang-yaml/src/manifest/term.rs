//! A value as a manifest writes it, with its expressions compiled.

use std::sync::Arc;

use cm_diagnostic::{Diagnostic, Position};
use cm_value::yaml::{Node, NodeKind, Style};
use cm_value::{Map, Value};

use super::{Fields, ManifestParser, check_variable, text};
use crate::template::{Origin, Program};

pub struct Term {
    pub kind: TermKind,
    pub position: Position,
}

pub enum TermKind {
    /// A value with no expression in it, at any depth.
    Literal(Value),
    Program(Box<Program>),
    List(Vec<Term>),
    Hash(Vec<(Term, Term)>),
    Comprehension(Box<Comprehension>),
}

/// A mapping of `for`, `yield` and perhaps `when`.
pub struct Comprehension {
    pub repeat: Loop,
    pub condition: Option<Program>,
    pub item: Term,
}

/// `for: names in items`.
pub struct Loop {
    pub names: Vec<Arc<str>>,
    pub items: Program,
    pub position: Position,
}

impl Term {
    pub fn literal(&self) -> Option<&Value> {
        if let TermKind::Literal(value) = &self.kind { Some(value) } else { None }
    }
}

impl ManifestParser<'_> {
    pub(super) fn term(&mut self, node: &Node) -> Option<Term> {
        let position = node.position;
        let literal = |value: Value| TermKind::Literal(value.at(position));
        let kind = match &node.kind {
            NodeKind::Scalar(scalar) if Program::is_needed_for(&scalar.text) => {
                return self.string(&scalar.text, origin(node), position);
            }
            NodeKind::Scalar(_) => TermKind::Literal(node.to_value().typed()),
            NodeKind::Sequence(items) => {
                let items: Vec<_> = items.iter().map(|item| self.term(item)).collect();
                let items: Vec<Term> = items.into_iter().collect::<Option<_>>()?;
                let values = items.iter().map(|item| item.literal().cloned());
                values.collect::<Option<Value>>().map_or(TermKind::List(items), literal)
            }
            NodeKind::Mapping(_) if node.get("for").is_some() && node.get("yield").is_some() => {
                TermKind::Comprehension(Box::new(self.comprehension(node)?))
            }
            NodeKind::Mapping(entries) => {
                let pair = |entry: &cm_value::yaml::Entry| {
                    let at = entry.key_position;
                    self.string(&entry.key, Origin::Scalar(at), at).zip(self.term(&entry.value))
                };
                let pairs: Vec<_> = entries.iter().map(pair).collect();
                let pairs: Vec<(Term, Term)> = pairs.into_iter().collect::<Option<_>>()?;
                let values =
                    pairs.iter().map(|(k, v)| k.literal().cloned().zip(v.literal().cloned()));
                let map = values.collect::<Option<Map>>();
                map.map_or(TermKind::Hash(pairs), |map| literal(map.into()))
            }
        };
        Some(Term { kind, position })
    }

    fn string(&mut self, text: &Arc<str>, origin: Origin, position: Position) -> Option<Term> {
        let kind = if Program::is_needed_for(text) {
            let program = Program::string(format!("{}:", self.module), text.clone(), origin);
            TermKind::Program(Box::new(self.keep(program)?))
        } else {
            TermKind::Literal(Value::from(text.clone()).at(position).typed())
        };
        Some(Term { kind, position })
    }

    fn comprehension(&mut self, node: &Node) -> Option<Comprehension> {
        let fields = Fields::of(node, "a mapping with `for` and `yield`");
        self.keep(fields.and_then(|fields| fields.only(&["for", "when", "yield"])))?;
        let repeat = self.keep(self.repeat(node.get("for")?));
        let condition = node.get("when").and_then(|node| self.keep(self.test(node, "when")));
        Some(Comprehension { item: self.term(node.get("yield")?)?, repeat: repeat?, condition })
    }

    pub(super) fn test(&self, node: &Node, key: &str) -> Result<Program, Diagnostic> {
        let written = text(node, key)?;
        // As a variable that is not defined, `yes` would be false.
        if ["yes", "no"].contains(&&*written) {
            let message = format!("`{written}` is no boolean in a manifest");
            return Err(Diagnostic::error(message)
                .at(node.position)
                .hint("write `true` or `false`"));
        }
        self.bare(written, node, key, true)
    }

    pub(super) fn repeat(&self, node: &Node) -> Result<Loop, Diagnostic> {
        let position = node.position;
        let written = text(node, "for")?;
        let is_in = |(at, _): &(usize, &str)| {
            written[..*at].ends_with([' ', '\n', ')']) && written[at + 2..].starts_with([' ', '\n'])
        };
        let Some((at, _)) = written.match_indices("in").find(is_in) else {
            return Err(Diagnostic::error("`for` must name a variable and what it goes through")
                .at(position)
                .hint("write `for: item in list`, or `for: key, value in hash`"));
        };
        let names = written[..at].trim().trim_start_matches('(').trim_end_matches(')').split(',');
        let names: Vec<Arc<str>> = names.map(|name| name.trim().into()).collect();
        names.iter().try_for_each(|name| check_variable(name, position))?;
        Ok(Loop {
            names,
            items: self.bare(written[at + 2..].into(), node, "for", false)?,
            position,
        })
    }

    fn bare(
        &self,
        text: Arc<str>,
        node: &Node,
        key: &str,
        tested: bool,
    ) -> Result<Program, Diagnostic> {
        if text.trim_start().starts_with("{{") {
            return Err(Diagnostic::error(format!("`{key}` takes a bare expression"))
                .at(node.position)
                .hint("leave out the `{{` and `}}`"));
        }
        Program::expression(format!("{}:", self.module), text, origin(node), tested)
    }
}

fn origin(node: &Node) -> Origin {
    match node.as_scalar() {
        Some(scalar) if scalar.style == Style::Block => Origin::Block(node.position),
        _ => Origin::Scalar(node.position),
    }
}
