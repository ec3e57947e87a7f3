//! Reads alternatives, sequences and repetitions.

use super::cursor::invalid;
use super::{Parser, too_large};
use crate::error::{Error, Result};
use crate::regexp::fold;
use crate::regexp::tree::{Anchor, Count, Node};
use crate::unicode::set_of;

/// Onigmo's bound on the numbers in `{n,m}`.
const MOST_REPEATS: u32 = 100_000;

/// The most quantifiers in a row, as in `a{2}+?`.
const MOST_QUANTIFIERS: usize = 4;

struct Quantifier {
    count: Count,
    is_possessive: bool,
}

impl Parser<'_> {
    /// Reads up to a `)` or the end.
    pub(super) fn choice(&mut self) -> Result<Node> {
        Ok(one_or(self.alternatives()?, Node::Choice))
    }

    pub(super) fn alternatives(&mut self) -> Result<Vec<Node>> {
        let mut alternatives = vec![self.sequence()?];
        while self.cursor.take("|") {
            alternatives.push(self.sequence()?);
        }
        Ok(alternatives)
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut parts = Vec::new();
        loop {
            self.skip_comments()?;
            if matches!(self.cursor.peek(), None | Some('|' | ')')) {
                return Ok(one_or(parts, Node::Sequence));
            }
            let mut atom = self.atom()?;
            while let Some(further) = self.cursor.further_code_point()? {
                parts.push(std::mem::replace(&mut atom, self.literal(further)));
            }
            parts.push(self.repeated(atom)?);
        }
    }

    fn skip_comments(&mut self) -> Result<()> {
        loop {
            if self.cursor.take("(?#") {
                while !self.cursor.take(")") {
                    self.cursor.take("\\");
                    self.cursor.next().ok_or_else(|| invalid("a comment has no `)`"))?;
                }
            } else if !self.options.extended {
                return Ok(());
            } else if self.cursor.take("#") {
                self.cursor.rest = self.cursor.rest.trim_start_matches(|next| next != '\n');
            } else if self.cursor.peek().is_some_and(|next| next.is_ascii_whitespace()) {
                self.cursor.next();
            } else {
                return Ok(());
            }
        }
    }

    fn atom(&mut self) -> Result<Node> {
        if self.quantifier()?.is_some() {
            return Err(invalid("a repetition has nothing to repeat"));
        }
        Ok(match self.cursor.next() {
            Some('(') => self.nested(Self::group)?,
            Some('[') => self.class()?,
            Some('\\') => self.escape()?,
            Some('^') => Node::Anchor(Anchor::LineStart),
            Some('$') => Node::Anchor(Anchor::LineEnd),
            Some('.') if self.options.multiline => Node::Set(set_of([('\0', char::MAX)])),
            Some('.') => Node::Set(set_of([('\0', '\t'), ('\x0b', char::MAX)])),
            Some(character) => self.literal(character),
            None => Node::Sequence(Vec::new()),
        })
    }

    pub(super) fn literal(&mut self, character: char) -> Node {
        if !self.options.ignore_case {
            return Node::Character(character);
        }
        self.caseless_text.extend(character.to_uppercase().flat_map(char::to_lowercase));
        fold::character(character)
    }

    fn repeated(&mut self, mut node: Node) -> Result<Node> {
        for _ in 0..=MOST_QUANTIFIERS {
            self.skip_comments()?;
            let Some(Quantifier { count, is_possessive }) = self.quantifier()? else {
                return Ok(node);
            };
            if count.most.unwrap_or(count.least) > 1 && may_prefer_nothing(&node) {
                return Err(Error::unsupported(
                    "a counted repetition of a part that may choose to match nothing",
                ));
            }
            node = Node::Repeat(Box::new(node), count);
            if is_possessive {
                node = Node::Atomic(Box::new(node));
            }
        }
        Err(too_large())
    }

    fn quantifier(&mut self) -> Result<Option<Quantifier>> {
        let (least, most) = match self.cursor.peek() {
            Some('?') => (0, Some(1)),
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some('{') => return self.interval(),
            _ => return Ok(None),
        };
        self.cursor.next();
        let is_greedy = !self.cursor.take("?");
        let is_possessive = is_greedy && self.cursor.take("+");
        Ok(Some(Quantifier { count: Count { least, most, is_greedy }, is_possessive }))
    }

    /// Reads `{n}`, `{n,}`, `{,m}` or `{n,m}`. Any other `{` is an ordinary character.
    fn interval(&mut self) -> Result<Option<Quantifier>> {
        let mut ahead = self.cursor;
        ahead.next();
        let least = ahead.number(10, usize::MAX);
        let has_comma = ahead.take(",");
        let most = if has_comma { ahead.number(10, usize::MAX) } else { least };
        if least.max(most) > Some(MOST_REPEATS) {
            return Err(invalid("a repetition has a number above 100000"));
        }
        if least.or(most).is_none() || !ahead.take("}") {
            return Ok(None);
        }
        self.cursor = ahead;
        let (least, most) = (least.unwrap_or(0) as usize, most.map(|most| most as usize));
        if most.is_some_and(|most| most < least) {
            return Err(invalid("a repetition's numbers are in the wrong order"));
        }
        // In Ruby `{3}?` is an optional `{3}`, and a `+` after braces is a further repetition.
        let is_greedy = !(has_comma && self.cursor.take("?"));
        Ok(Some(Quantifier { count: Count { least, most, is_greedy }, is_possessive: false }))
    }
}

/// Whether a round of this node may be empty though a later round is not. Onigmo ends a counted
/// loop at an empty round or goes on, depending on the size of its own code for the node.
fn may_prefer_nothing(node: &Node) -> bool {
    let is_cause = |part: &Node| match part {
        Node::Choice(parts) => parts.iter().rev().skip(1).any(Node::may_be_empty),
        Node::Repeat(_, count) => !count.is_greedy,
        Node::Character(_) | Node::Set(_) | Node::Sequence(_) | Node::Group(..) => false,
        _ => true,
    };
    node.may_be_empty()
        && node.has(&|part| matches!(part, Node::Character(_) | Node::Set(_)))
        && node.has(&is_cause)
}

fn one_or(parts: Vec<Node>, several: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(parts).map_or_else(several, |[only]| only)
}
