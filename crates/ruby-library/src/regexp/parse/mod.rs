//! Reads Onigmo's Ruby syntax into a tree.
//!
//! Invariant: the tree's depth and size are bounded, so that walking it needs no further checks.

mod class;
mod cursor;
mod escape;
mod group;
mod sequence;

use super::options::Options;
use super::tree::{Node, Target, Tree};
use crate::error::{Error, Result};
use crate::limits;
use cursor::{Cursor, invalid};

const MOST_BYTES: usize = 256 << 10;
const MOST_DEPTH: usize = 200;
const MOST_GROUPS: usize = 1000;

/// The most ranges that all the sets of one pattern may have. `\p{L}` has about 600.
const MOST_RANGES: usize = 500_000;

/// Which characters `\d`, `\s`, `\w`, `\b` and the POSIX classes know.
#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    /// `(?d)`: `\d`, `\s` and `\w` know ASCII, and the others Unicode.
    Default,
    /// `(?a)`
    Ascii,
    /// `(?u)`
    Unicode,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    options: Options,
    alphabet: Alphabet,
    is_ascii_pattern: bool,
    /// Whether `(...)` captures, which it does only in a pattern without named groups.
    plain_groups_capture: bool,
    groups: usize,
    names: Vec<(String, usize)>,
    /// The highest number in a `\1` or a `\g<1>`.
    highest_reference: usize,
    caseless_text: String,
    depth: usize,
    ranges: usize,
}

pub(super) fn parse(source: &str, options: Options) -> Result<Tree> {
    if source.len() > MOST_BYTES {
        return Err(too_large());
    }
    // Ruby looks for this first, and so finds it in a comment too.
    if (source.len() - source.trim_end_matches('\\').len()) % 2 == 1 {
        return Err(invalid("it ends in a backslash"));
    }
    let tree = Parser::new(source, options, true).tree()?;
    if tree.names.is_empty() || tree.names.len() == tree.groups {
        return Ok(tree);
    }
    Parser::new(source, options, false).tree()
}

fn too_large() -> Error {
    Error::limit("the regular expression is too large, or nests too deeply")
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, options: Options, plain_groups_capture: bool) -> Self {
        let names_unicode = [r"\p{", r"\P{", r"\u"].iter().any(|escape| source.contains(escape));
        Self {
            cursor: Cursor::new(source),
            options,
            alphabet: Alphabet::Default,
            is_ascii_pattern: source.is_ascii() && !names_unicode,
            plain_groups_capture,
            groups: 0,
            names: Vec::new(),
            highest_reference: 0,
            caseless_text: String::new(),
            depth: 0,
            ranges: 0,
        }
    }

    fn tree(mut self) -> Result<Tree> {
        let root = self.choice()?;
        if !self.cursor.rest.is_empty() {
            return Err(invalid("a `)` has no `(`"));
        }
        if self.highest_reference > 0 && !self.names.is_empty() {
            return Err(invalid("with named groups, it must refer to groups by name"));
        }
        let is_unknown_call = |node: &Node| match node {
            Node::Call(Target::Name(name)) => self.groups_named(name).len() != 1,
            _ => false,
        };
        if self.highest_reference > self.groups || root.has(&is_unknown_call) {
            return Err(invalid("it refers to a group that it does not have"));
        }
        Ok(Tree { root, groups: self.groups, names: self.names, caseless_text: self.caseless_text })
    }

    fn groups_named(&self, name: &str) -> Vec<usize> {
        self.names.iter().filter(|(known, _)| known == name).map(|(_, group)| *group).collect()
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MOST_DEPTH {
            return Err(too_large());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn count_ranges(&mut self, ranges: usize) -> Result<()> {
        self.ranges += ranges;
        if self.ranges > MOST_RANGES { Err(too_large()) } else { limits::check() }
    }
}
