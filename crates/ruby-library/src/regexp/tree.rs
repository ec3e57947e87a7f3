//! A parsed pattern. Its options are worked in: a letter that ignores case is a set.

use crate::unicode::Set;

pub(super) struct Tree {
    pub root: Node,
    /// The number of groups, without the whole match.
    pub groups: usize,
    pub names: Vec<(String, usize)>,
    /// The literal characters that ignore case, in lower case and in their order.
    pub caseless_text: String,
}

#[derive(Clone)]
pub(super) enum Node {
    Character(char),
    Set(Set),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat(Box<Node>, Count),
    Group(usize, Box<Node>),
    /// `(?>...)`
    Atomic(Box<Node>),
    /// `(?=...)` and `(?!...)`
    Ahead {
        is_negated: bool,
        body: Box<Node>,
    },
    /// Goes back by so many characters. A look-behind is a look-ahead that starts with this.
    Back(usize),
    /// `\1` or `\k<name>`. Several groups may share a name.
    Reference {
        groups: Vec<usize>,
        ignore_case: bool,
    },
    /// `\g<name>`
    Call(Target),
    /// `\K`
    Keep,
}

#[derive(Clone)]
pub(super) enum Target {
    Number(usize),
    Name(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Count {
    pub least: usize,
    pub most: Option<usize>,
    pub is_greedy: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    /// `\A`
    TextStart,
    /// `\z`
    TextEnd,
    /// `\Z`
    LastLineEnd,
    /// `^`, which does not match after a final newline.
    LineStart,
    /// `$`
    LineEnd,
    /// `\G`
    SearchStart,
    /// `\b` and `\B`
    Boundary { is_negated: bool, is_ascii: bool },
    /// Holds anywhere in a text that is not all ASCII.
    WideText,
}

impl Node {
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat(body, _)
            | Self::Group(_, body)
            | Self::Atomic(body)
            | Self::Ahead { body, .. } => std::slice::from_ref(body),
            _ => &[],
        }
    }

    /// The first node that is `wanted`: this one, or one at any depth inside it.
    pub fn find(&self, wanted: &dyn Fn(&Self) -> bool) -> Option<&Self> {
        if wanted(self) { Some(self) } else { self.parts().iter().find_map(|it| it.find(wanted)) }
    }

    pub fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        self.find(wanted).is_some()
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Character(_) | Self::Set(_) => false,
            Self::Choice(parts) => parts.iter().any(Self::may_be_empty),
            Self::Repeat(_, Count { least: 0, .. }) | Self::Ahead { .. } => true,
            _ => self.parts().iter().all(Self::may_be_empty),
        }
    }

    /// Counts the characters and the ranges of sets, with counted repetitions written out.
    pub fn size(&self) -> usize {
        let inside = self.parts().iter().map(Self::size).fold(1, usize::saturating_add);
        match self {
            Self::Set(set) => set.ranges().len().max(1),
            Self::Repeat(_, count) => {
                inside.saturating_mul(count.most.unwrap_or(count.least).max(1))
            }
            _ => inside,
        }
    }
}
