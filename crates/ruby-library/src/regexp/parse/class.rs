//! Reads sets of characters: brackets, `\d` and its kin, and `\p{...}`.

use super::cursor::invalid;
use super::{Alphabet, Parser};
use crate::error::{Error, Result};
use crate::regexp::fold;
use crate::regexp::tree::Node;
use crate::unicode::{self, Set, intersection, set_of};

/// Onigmo looks this far for the `:]` of a POSIX class.
const POSIX_NAME_BYTES: usize = 20;

struct Members {
    all: Set,
    /// The members whose other case may lie across the end of ASCII. Those of `\w` and of
    /// `[:ascii:]` are not among them, so that these never match the Kelvin sign.
    crossing: Set,
}

impl Members {
    fn new(mut all: Set, is_negated: bool, crosses: bool) -> Self {
        if is_negated {
            all.negate();
        }
        Self { crossing: if crosses { all.clone() } else { Set::empty() }, all }
    }

    fn combine(&mut self, other: &Self, operation: fn(&mut Set, &Set)) {
        operation(&mut self.all, &other.all);
        operation(&mut self.crossing, &other.crossing);
    }
}

/// What a `-` in brackets means depends on what came before it.
#[derive(Clone, Copy)]
enum Before {
    /// The start, or a whole range.
    Nothing,
    Character(char),
    /// A character and a `-`.
    RangeStart(char),
    /// A class such as `\d`.
    Class,
}

/// The part of a bracket between two `&&`.
struct Operand {
    ranges: Vec<(char, char)>,
    classes: Members,
    before: Before,
}

impl Operand {
    fn new() -> Self {
        let classes = Members::new(Set::empty(), false, false);
        Self { ranges: Vec::new(), classes, before: Before::Nothing }
    }

    fn add_character(&mut self, character: char) -> Result<()> {
        match std::mem::replace(&mut self.before, Before::Character(character)) {
            Before::RangeStart(first) if first > character => {
                return Err(invalid("a range in brackets ends before it starts"));
            }
            Before::RangeStart(first) => {
                self.ranges.push((first, character));
                self.before = Before::Nothing;
            }
            Before::Character(single) => self.ranges.push((single, single)),
            Before::Nothing | Before::Class => {}
        }
        Ok(())
    }

    fn add_dash(&mut self, is_last: bool) -> Result<()> {
        match self.before {
            Before::Character(first) if !is_last => self.before = Before::RangeStart(first),
            Before::Class if !is_last => return Err(class_in_range()),
            _ => self.add_character('-')?,
        }
        Ok(())
    }

    fn add_class(&mut self, class: &Members) -> Result<()> {
        match std::mem::replace(&mut self.before, Before::Class) {
            Before::RangeStart(_) => return Err(class_in_range()),
            Before::Character(single) => self.ranges.push((single, single)),
            Before::Nothing | Before::Class => {}
        }
        self.classes.combine(class, Set::union);
        Ok(())
    }

    fn finish(mut self, earlier: Option<Members>) -> Members {
        if let Before::Character(single) = self.before {
            self.ranges.push((single, single));
        }
        self.classes.combine(&Members::new(set_of(self.ranges), false, true), Set::union);
        if let Some(earlier) = earlier {
            self.classes.combine(&earlier, Set::intersect);
        }
        self.classes
    }
}

fn class_in_range() -> Error {
    invalid("a range in brackets starts or ends with a class; write `\\-` for a hyphen")
}

impl Parser<'_> {
    /// Reads what follows a `[`.
    pub(super) fn class(&mut self) -> Result<Node> {
        let (members, is_negated) = self.nested(Self::bracket)?;
        match members.all.ranges() {
            [only] if only.start() == only.end() && !is_negated => Ok(self.literal(only.start())),
            _ => self.set_node(members, is_negated),
        }
    }

    /// Reads `\d`, `\p{...}` and their kin outside brackets, after the backslash.
    pub(super) fn escaped_class(&mut self) -> Result<Option<Node>> {
        if let Some(members) = self.shorthand(false) {
            self.count_ranges(members.all.ranges().len())?;
            return Ok(Some(Node::Set(members.all)));
        }
        let Some((members, is_negated)) = self.property()? else { return Ok(None) };
        self.set_node(members, is_negated).map(Some)
    }

    fn set_node(&mut self, members: Members, is_negated: bool) -> Result<Node> {
        let Members { mut all, crossing } = members;
        if self.options.ignore_case {
            all = fold::close(&all, &crossing);
        }
        if is_negated {
            all.negate();
        }
        let node = if self.options.ignore_case && !is_negated {
            fold::with_expansions(all, self.is_ascii_pattern)
        } else {
            Node::Set(all)
        };
        self.count_ranges(node.size()).map(|()| node)
    }

    /// The members up to the closing `]`, and whether the bracket starts with `^`.
    fn bracket(&mut self) -> Result<(Members, bool)> {
        let is_negated = self.cursor.take("^");
        let mut earlier = None;
        let mut operand = Operand::new();
        if self.cursor.take("]") {
            operand.add_character(']')?;
        }
        loop {
            match self.cursor.next().ok_or_else(|| invalid("a `[` has no `]`"))? {
                ']' => return Ok((operand.finish(earlier), is_negated)),
                '&' if self.cursor.take("&") => {
                    earlier = Some(std::mem::replace(&mut operand, Operand::new()).finish(earlier));
                }
                '-' => {
                    let rest = self.cursor.rest;
                    operand.add_dash(rest.starts_with(']') || rest.starts_with("&&"))?;
                }
                '[' => self.inner_bracket(&mut operand)?,
                '\\' => self.escape_in_bracket(&mut operand)?,
                character => operand.add_character(character)?,
            }
        }
    }

    fn inner_bracket(&mut self, operand: &mut Operand) -> Result<()> {
        let inside = self.cursor.rest.strip_prefix(':').and_then(|rest| rest.split_once(']'));
        let posix = inside.and_then(|(name, after)| Some((name.strip_suffix(':')?, after)));
        let Some((written, after)) = posix else {
            let (mut inner, is_negated) = self.nested(Self::bracket)?;
            if is_negated {
                inner.all.negate();
                inner.crossing.negate();
            }
            operand.classes.combine(&inner, Set::union);
            return self.count_ranges(operand.classes.all.ranges().len());
        };
        let name = written.strip_prefix('^').unwrap_or(written);
        let Some(set) = unicode::posix(name) else {
            let is_name = name.len() <= POSIX_NAME_BYTES && !name.contains(':');
            return if is_name {
                Err(invalid("a POSIX class has an unknown name"))
            } else {
                self.count_ranges(1).and_then(|()| operand.add_character('['))
            };
        };
        self.cursor.rest = after;
        let is_ascii = self.alphabet == Alphabet::Ascii;
        let set = if is_ascii { ascii_part(set) } else { set.clone() };
        let crosses = !is_ascii && !matches!(name, "word" | "ascii");
        operand.add_class(&Members::new(set, written != name, crosses))?;
        self.count_ranges(operand.classes.all.ranges().len())
    }

    fn escape_in_bracket(&mut self, operand: &mut Operand) -> Result<()> {
        let class = match self.property()? {
            Some((Members { all, crossing }, is_negated)) => {
                Some(Members::new(all, is_negated, !crossing.ranges().is_empty()))
            }
            None => self.shorthand(true),
        };
        if let Some(class) = class {
            operand.add_class(&class)?;
            return self.count_ranges(operand.classes.all.ranges().len());
        }
        let first = if self.cursor.take("b") { '\x08' } else { self.cursor.escaped_character()? };
        operand.add_character(first)?;
        while let Some(further) = self.cursor.further_code_point()? {
            operand.add_character(further)?;
        }
        Ok(())
    }

    fn shorthand(&mut self, is_in_bracket: bool) -> Option<Members> {
        let letter = self.cursor.peek()?;
        let (name, ascii): (_, &[_]) = match letter.to_ascii_lowercase() {
            'd' => ("digit", &[('0', '9')]),
            'h' => ("xdigit", &[('0', '9'), ('A', 'F'), ('a', 'f')]),
            's' => ("space", &[('\t', '\r'), (' ', ' ')]),
            'w' => ("word", &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]),
            _ => return None,
        };
        self.cursor.next();
        let set = match self.alphabet {
            Alphabet::Unicode if name == "word" && !is_in_bracket => unicode::BOUNDARY_WORD.clone(),
            Alphabet::Unicode => unicode::posix(name)?.clone(),
            Alphabet::Default | Alphabet::Ascii => set_of(ascii.iter().copied()),
        };
        Some(Members::new(set, letter.is_ascii_uppercase(), name != "word"))
    }

    /// The members of `\p{name}`, and whether it is written `\P{name}` or `\p{^name}`.
    fn property(&mut self) -> Result<Option<(Members, bool)>> {
        let is_capital = self.cursor.take("P{");
        if !is_capital && !self.cursor.take("p{") {
            return Ok(None);
        }
        let is_negated = is_capital != self.cursor.take("^");
        let name = self.cursor.until('}').ok_or_else(|| invalid("a `\\p{` has no `}`"))?;
        let name = name.replace([' ', '-', '_'], "").to_ascii_lowercase();
        let unknown = || Error::unsupported("this `\\p{...}` in a regular expression");
        let set = unicode::property(&name).ok_or_else(unknown)?;
        Ok(Some((Members::new(set, false, name != "ascii"), is_negated)))
    }
}

fn ascii_part(set: &Set) -> Set {
    intersection(set_of([('\0', '\x7f')]), set)
}
