//! Reads what follows a backslash outside brackets.

use super::cursor::invalid;
use super::{Alphabet, Parser};
use crate::error::{Error, Result};
use crate::regexp::tree::{Anchor, Node, Target};
use crate::unicode::set_of;

impl Parser<'_> {
    pub(super) fn escape(&mut self) -> Result<Node> {
        if let Some(node) = self.escaped_class()? {
            return Ok(node);
        }
        let before = self.cursor;
        let is_ascii = self.alphabet == Alphabet::Ascii;
        let has_name = matches!(before.rest.as_bytes(), [_, b'<' | b'\'', ..]);
        Ok(match self.cursor.next() {
            Some('A') => Node::Anchor(Anchor::TextStart),
            Some('z') => Node::Anchor(Anchor::TextEnd),
            Some('Z') => Node::Anchor(Anchor::LastLineEnd),
            Some('G') => Node::Anchor(Anchor::SearchStart),
            Some('b') => Node::Anchor(Anchor::Boundary { is_negated: false, is_ascii }),
            Some('B') => Node::Anchor(Anchor::Boundary { is_negated: true, is_ascii }),
            Some('K') => Node::Keep,
            Some('R') => line_break(),
            Some('X') => return Err(Error::unsupported("`\\X` in a regular expression")),
            Some('g') if has_name => Node::Call(self.target(true)?),
            Some('k') if has_name => {
                let target = self.target(false)?;
                self.reference(target)?
            }
            _ => {
                self.cursor = before;
                match self.group_number() {
                    Some(group) => self.reference(Target::Number(group))?,
                    None => {
                        let character = self.cursor.escaped_character()?;
                        self.literal(character)
                    }
                }
            }
        })
    }

    /// Reads the number of `\1`. From `\10` on it is octal, unless so many groups have begun.
    fn group_number(&mut self) -> Option<usize> {
        let mut ahead = self.cursor;
        let number = ahead.number(10, usize::MAX)? as usize;
        if self.cursor.peek() == Some('0') || number > self.groups.max(9) {
            return None;
        }
        self.cursor = ahead;
        self.highest_reference = self.highest_reference.max(number);
        Some(number)
    }

    /// Reads `<name>`, `<2>` or `<-1>`, or the same in single quotes.
    fn target(&mut self, is_call: bool) -> Result<Target> {
        let closer = if self.cursor.next() == Some('<') { '>' } else { '\'' };
        let name = self.cursor.until(closer).ok_or_else(unknown_group)?;
        let number = match name.parse::<isize>() {
            Ok(0) if is_call => return Err(Error::unsupported("a recursive regular expression")),
            Ok(back @ ..0) => (self.groups + 1).checked_add_signed(back),
            Ok(number) if !name.starts_with('+') => Some(number.unsigned_abs()),
            _ if name.contains(['+', '-']) => {
                return Err(Error::unsupported("`+` or `-` in the name after `\\k` or `\\g`"));
            }
            _ => return Ok(Target::Name(name.to_owned())),
        };
        let number = number.filter(|number| *number > 0).ok_or_else(unknown_group)?;
        self.highest_reference = self.highest_reference.max(number);
        Ok(Target::Number(number))
    }

    fn reference(&mut self, target: Target) -> Result<Node> {
        let groups = match target {
            Target::Number(group) => vec![group],
            Target::Name(name) => self.groups_named(&name),
        };
        if groups.is_empty() {
            return Err(unknown_group());
        }
        self.count_ranges(groups.len())?;
        Ok(Node::Reference { groups, ignore_case: self.options.ignore_case })
    }
}

fn unknown_group() -> Error {
    invalid("it refers to a group that it does not have")
}

/// `\R`
fn line_break() -> Node {
    let pair = Node::Sequence(vec![Node::Character('\r'), Node::Character('\n')]);
    let single = set_of([('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')]);
    Node::Atomic(Box::new(Node::Choice(vec![pair, Node::Set(single)])))
}
