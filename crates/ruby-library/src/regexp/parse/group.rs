//! Reads what is in parentheses: groups, look-arounds and options.

use super::cursor::invalid;
use super::{Alphabet, MOST_GROUPS, Parser, too_large};
use crate::error::{Error, Result};
use crate::regexp::tree::{Anchor, Node};
use crate::unicode;

impl Parser<'_> {
    /// Reads what follows a `(`.
    pub(super) fn group(&mut self) -> Result<Node> {
        if !self.cursor.take("?") {
            return if self.plain_groups_capture { self.capture() } else { self.body() };
        }
        for (start, is_negated) in [("<=", false), ("<!", true)] {
            if self.cursor.take(start) {
                return self.look_behind(is_negated);
            }
        }
        let before = self.cursor;
        Ok(match self.cursor.next() {
            Some(':') => self.body()?,
            Some('=') => Node::Ahead { is_negated: false, body: Box::new(self.body()?) },
            Some('!') => Node::Ahead { is_negated: true, body: Box::new(self.body()?) },
            Some('>') => Node::Atomic(Box::new(self.body()?)),
            Some('<') => self.named_capture('>')?,
            Some('\'') => self.named_capture('\'')?,
            Some('~') => return Err(Error::unsupported("`(?~...)` in a regular expression")),
            Some('(') => return Err(Error::unsupported("a condition in a regular expression")),
            _ => {
                self.cursor = before;
                self.with_options()?
            }
        })
    }

    fn body(&mut self) -> Result<Node> {
        let body = self.choice()?;
        self.close().map(|()| body)
    }

    fn close(&mut self) -> Result<()> {
        if self.cursor.take(")") { Ok(()) } else { Err(invalid("a `(` has no `)`")) }
    }

    fn capture(&mut self) -> Result<Node> {
        if self.groups == MOST_GROUPS {
            return Err(too_large());
        }
        self.groups += 1;
        Ok(Node::Group(self.groups, Box::new(self.body()?)))
    }

    fn named_capture(&mut self, closer: char) -> Result<Node> {
        let is_name = |name: &&str| {
            name.starts_with(|first: char| unicode::is_word(first) && !first.is_ascii_digit())
                && !name.contains(')')
        };
        let name = self.cursor.until(closer).filter(is_name);
        let name = name.ok_or_else(|| invalid("a group's name must start with a letter"))?;
        self.names.push((name.to_owned(), self.groups + 1));
        self.capture()
    }

    /// `(?i)` holds for the rest of its group, alternatives included: `a(?i)b|c` is `a(?i:b|c)`.
    fn with_options(&mut self) -> Result<Node> {
        let outer = (self.options, self.alphabet);
        let unknown = || invalid("a `(?` is followed by an unknown option");
        if self.cursor.peek() == Some(')') {
            return Err(unknown());
        }
        let mut turns_on = true;
        let node = loop {
            match self.cursor.next().ok_or_else(unknown)? {
                ':' => break self.body(),
                ')' => break self.choice(),
                '-' => turns_on = false,
                'a' if turns_on => self.alphabet = Alphabet::Ascii,
                'd' if turns_on => self.alphabet = Alphabet::Default,
                'u' if turns_on => self.alphabet = Alphabet::Unicode,
                letter => *self.options.by_letter(letter).ok_or_else(unknown)? = turns_on,
            }
        };
        (self.options, self.alphabet) = outer;
        // The sequence keeps the alternatives apart from those of a look-behind around them.
        Ok(Node::Sequence(vec![node?]))
    }

    /// Each alternative must have a fixed length, but they need not have the same.
    fn look_behind(&mut self, is_negated: bool) -> Result<Node> {
        let alternatives = match self.body()? {
            Node::Choice(alternatives) => alternatives,
            single => vec![single],
        };
        let unsupported = || Error::unsupported("this look-behind in a regular expression");
        let mut looks = Vec::new();
        for body in alternatives {
            if body.has(&|node| matches!(node, Node::Call(_) | Node::Anchor(Anchor::WideText))) {
                return Err(unsupported());
            }
            let captures = is_negated && body.has(&|node| matches!(node, Node::Group(..)));
            let length = fixed_length(&body).filter(|_| !captures);
            let Some(length) = length else {
                // A letter such as `ß` has spellings of several lengths, and Ruby allows some of them.
                let is_doubtful = self.options.ignore_case && !self.is_ascii_pattern;
                return Err(if is_doubtful {
                    unsupported()
                } else {
                    invalid("a look-behind must have a fixed length")
                });
            };
            let body = Box::new(Node::Sequence(vec![Node::Back(length), body]));
            looks.push(Node::Ahead { is_negated, body });
        }
        Ok(if is_negated { Node::Sequence(looks) } else { Node::Choice(looks) })
    }
}

/// The characters that a node always matches, if it may stand in a look-behind.
fn fixed_length(node: &Node) -> Option<usize> {
    match node {
        Node::Character(_) | Node::Set(_) => Some(1),
        Node::Anchor(Anchor::TextEnd | Anchor::LastLineEnd) => None,
        Node::Anchor(_) | Node::Keep => Some(0),
        Node::Ahead { body, .. } => matches!(body.parts(), [Node::Back(_), _]).then_some(0),
        Node::Group(_, body) => fixed_length(body),
        Node::Repeat(body, count) if count.most == Some(count.least) => {
            fixed_length(body)?.checked_mul(count.least)
        }
        Node::Sequence(parts) => {
            parts.iter().try_fold(0_usize, |sum, part| sum.checked_add(fixed_length(part)?))
        }
        Node::Choice(parts) => {
            parts.iter().map(fixed_length).reduce(|a, b| a.filter(|_| a == b)).flatten()
        }
        _ => None,
    }
}
