//! Builds a tree from events: follows aliases and enforces the limits, for either dialect.

use std::collections::HashMap;
use std::sync::Arc;

use cm_diagnostic::{Diagnostic, FileName, Position};

use super::events::{Event, Parser, Style};
use super::syntax_error::explain;
use crate::limits::{NESTING, NODE_WEIGHT, WEIGHT};

/// What all nodes have.
pub(super) struct Head {
    pub position: Position,
    /// The tag without `!`, `!!` or the standard prefix.
    pub tag: Option<String>,
    pub is_key: bool,
}

pub(super) struct Pair<T> {
    pub key: T,
    pub value: T,
    /// The key is `<<`.
    pub merges: bool,
    /// The value was written as an alias.
    pub is_alias: bool,
}

/// Gives scalars their types and mappings their rules.
pub(super) trait Dialect {
    type Node: Clone;
    fn scalar(&mut self, head: Head, text: Arc<str>, style: Style) -> Built<Self::Node>;
    fn sequence(&mut self, head: Head, items: Vec<Self::Node>) -> Built<Self::Node>;
    fn mapping(&mut self, head: Head, pairs: Vec<Pair<Self::Node>>) -> Built<Self::Node>;
}

pub(super) type Built<T> = Result<T, Diagnostic>;

/// The first document, and where a second one with any content begins.
pub(super) struct Composed<T> {
    pub root: Option<T>,
    pub next_document: Option<Position>,
}

pub(super) fn compose<D: Dialect>(
    text: &str,
    file: FileName,
    dialect: &mut D,
) -> Built<Composed<D::Node>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let parser = Parser::new(text);
    let mut composer =
        Composer { parser, text, file, dialect, anchors: HashMap::new(), weight: 0, deepest: 0 };
    let mut root = None;
    if let Some((event, position)) = composer.next_document()? {
        root = Some(composer.node(event, position, 0, false)?);
        composer.next()?;
    }
    // Puppet stops at the first document, so a fault after it is not an error there.
    let next_document = match composer.next_document() {
        Ok(Some((Event::Scalar(_, text, _), _))) if text.is_empty() => None,
        Ok(found) => found.map(|(_, position)| position),
        Err(error) => error.location.as_ref().map(|place| file.at(place.line, place.column)),
    };
    Ok(Composed { root, next_document })
}

struct Anchored<T> {
    node: T,
    weight: u64,
    height: u8,
}

struct Composer<'a, D: Dialect> {
    parser: Parser<'a>,
    text: &'a str,
    file: FileName,
    dialect: &'a mut D,
    anchors: HashMap<String, Anchored<D::Node>>,
    /// The weight of all that was read so far, with each alias counted as a copy.
    weight: u64,
    /// The deepest level reached inside the node being read.
    deepest: u8,
}

impl<D: Dialect> Composer<'_, D> {
    fn next(&mut self) -> Built<(Event, Position)> {
        match self.parser.next() {
            Ok((event, (line, column))) => Ok((event, self.file.at(line, column))),
            Err(failure) => Err(explain(&failure, self.text, self.file)),
        }
    }

    /// The first event inside the next document.
    fn next_document(&mut self) -> Built<Option<(Event, Position)>> {
        loop {
            match self.next()?.0 {
                Event::DocumentStart => return self.next().map(Some),
                Event::StreamEnd => return Ok(None),
                _ => {}
            }
        }
    }

    fn node(
        &mut self,
        event: Event,
        position: Position,
        level: u8,
        is_key: bool,
    ) -> Built<D::Node> {
        let weight_before = self.weight;
        let deepest_before = std::mem::replace(&mut self.deepest, level);
        let head = |tag: Option<String>| Head { position, tag: tag.map(short_tag), is_key };
        let (anchor, node) = match event {
            Event::Scalar(properties, text, style) => {
                self.grow(u64::from(NODE_WEIGHT) + text.len() as u64, level, position)?;
                (properties.anchor, self.dialect.scalar(head(properties.tag), text, style)?)
            }
            Event::SequenceStart(properties) => {
                self.grow(NODE_WEIGHT.into(), level + 1, position)?;
                let items = self.items(level + 1)?;
                (properties.anchor, self.dialect.sequence(head(properties.tag), items)?)
            }
            Event::MappingStart(properties) => {
                self.grow(NODE_WEIGHT.into(), level + 1, position)?;
                let pairs = self.pairs(level + 1)?;
                (properties.anchor, self.dialect.mapping(head(properties.tag), pairs)?)
            }
            Event::Alias(name) => (None, self.alias(&name, position, level)?),
            _ => return Err(Diagnostic::error("the YAML ends too early").at(position).masked()),
        };
        if let Some(name) = anchor {
            let (weight, height) = (self.weight - weight_before, self.deepest - level);
            self.anchors.insert(name, Anchored { node: node.clone(), weight, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn items(&mut self, level: u8) -> Built<Vec<D::Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::CollectionEnd, _) => return Ok(items),
                (event, position) => items.push(self.node(event, position, level, false)?),
            }
        }
    }

    fn pairs(&mut self, level: u8) -> Built<Vec<Pair<D::Node>>> {
        let mut pairs = Vec::new();
        loop {
            let (event, position) = self.next()?;
            let merges = match &event {
                Event::CollectionEnd => return Ok(pairs),
                Event::Scalar(properties, text, _) => {
                    &**text == "<<" && properties.tag.as_deref() != Some("tag:yaml.org,2002:str")
                }
                _ => false,
            };
            let key = self.node(event, position, level, true)?;
            let (event, position) = self.next()?;
            let is_alias = matches!(event, Event::Alias(_));
            let value = self.node(event, position, level, false)?;
            pairs.push(Pair { key, value, merges, is_alias });
        }
    }

    fn alias(&mut self, name: &str, position: Position, level: u8) -> Built<D::Node> {
        // The name stays out of the message: it may be a password that starts with `*`.
        let Some(Anchored { node, weight, height }) = self.anchors.get(name) else {
            return Err(Diagnostic::error("this alias names no anchor that is complete above it")
                .at(position)
                .masked()
                .hint(
                    "quote text that starts with `*`; an anchor (`&name`) holds only in its file",
                ));
        };
        let node = node.clone();
        self.grow(*weight, level.saturating_add(*height), position)?;
        Ok(node)
    }

    fn grow(&mut self, weight: u64, level: u8, position: Position) -> Built<()> {
        self.weight += weight;
        self.deepest = self.deepest.max(level);
        let problem = if level > NESTING {
            format!("lists and hashes nest more than {NESTING} deep")
        } else if self.weight > WEIGHT.into() {
            format!(
                "with its aliases expanded, this file holds more than a million values or {} MiB",
                WEIGHT >> 20
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(problem).at(position).masked())
    }
}

fn short_tag(tag: String) -> String {
    tag.strip_prefix("tag:yaml.org,2002:").unwrap_or(tag.trim_start_matches('!')).to_owned()
}
