//! Searches with the engine of the `regex` crate, whose time is linear in the text.
//!
//! That engine has no `\Z`, its `^` matches after a final newline, and its `\b` knows other letters
//! than Onigmo's. These differences show only in some texts, and it is not given those.

use regex_automata::meta::{Config, Regex};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::{Capture, Class, Hir, Look, Repetition};
use smallvec::{SmallVec, smallvec};

use super::captures::{Captures, UNSET};
use super::tree::{Anchor, Node, Tree};

/// The largest [`Node::size`] that this engine is built for. Building cannot be interrupted.
const MOST_SIZE: usize = 20_000;

/// The most steps that one search may need at worst. It cannot be interrupted either.
const MOST_STEPS: usize = 50_000_000;

/// What one pattern may keep for each thread that has used it, in each direction of search.
const CACHE_BYTES: usize = 256 << 10;

pub(super) struct Linear {
    regex: Regex,
    groups: usize,
    /// The most steps that a search can take for each byte of text.
    width: usize,
    depends: Depends,
}

/// What in a text this engine might get wrong.
#[derive(Default)]
struct Depends {
    on_final_newline: bool,
    on_wide_characters: bool,
}

impl Linear {
    pub fn new(tree: &Tree) -> Option<Self> {
        let size = tree.root.size();
        // Each state carries a copy of the groups.
        let width = size.saturating_mul(1 + tree.groups / 16);
        if width > MOST_SIZE {
            return None;
        }
        let mut depends = Depends::default();
        let hir = depends.lower(&tree.root)?;
        let config = Config::new()
            .match_kind(MatchKind::LeftmostFirst)
            .dfa(false)
            .hybrid_cache_capacity(CACHE_BYTES)
            .onepass_size_limit(Some(CACHE_BYTES))
            .nfa_size_limit(Some(MOST_SIZE * 100));
        let regex = Regex::builder().configure(config).build_from_hir(&hir).ok()?;
        Some(Self { regex, groups: tree.groups, width, depends })
    }

    /// Whether a search of this text from `start` is exact, and sure to be short.
    pub fn suits(&self, text: &str, start: usize) -> bool {
        (text.len() - start).saturating_mul(self.width) <= MOST_STEPS
            && !(self.depends.on_final_newline && text.ends_with('\n'))
            && (!self.depends.on_wide_characters || text.is_ascii())
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub fn captures_at(&self, text: &str, start: usize) -> Option<Captures> {
        let mut slots: SmallVec<[_; 8]> = smallvec![None; 2 * (self.groups + 1)];
        self.regex.search_slots(&Input::new(text).range(start..), &mut slots)?;
        let offset = |slot: &Option<NonMaxUsize>| slot.map_or(UNSET, NonMaxUsize::get);
        Some(Captures(slots.iter().map(offset).collect()))
    }
}

impl Depends {
    /// The node in the terms of the `regex` crate, if it has them.
    fn lower(&mut self, node: &Node) -> Option<Hir> {
        let mut all = |parts: &[Node]| parts.iter().map(|it| self.lower(it)).collect::<Option<_>>();
        Some(match node {
            Node::Character(character) => Hir::literal(character.to_string().into_bytes()),
            Node::Set(set) => Hir::class(Class::Unicode(set.clone())),
            Node::Sequence(parts) => Hir::concat(all(parts)?),
            Node::Choice(parts) => Hir::alternation(all(parts)?),
            Node::Anchor(anchor) => self.anchor(*anchor)?,
            Node::Group(group, body) => Hir::capture(Capture {
                index: u32::try_from(*group).ok()?,
                name: None,
                sub: Box::new(self.lower(body)?),
            }),
            // The engines differ in what follows a round that matched nothing.
            Node::Repeat(body, count) if count.most != Some(1) && body.may_be_empty() => {
                return None;
            }
            Node::Repeat(body, count) => Hir::repetition(Repetition {
                min: count.least as u32,
                max: count.most.map(|most| most as u32),
                greedy: count.is_greedy,
                sub: Box::new(self.lower(body)?),
            }),
            _ => return None,
        })
    }

    fn anchor(&mut self, anchor: Anchor) -> Option<Hir> {
        self.on_final_newline |= matches!(anchor, Anchor::LineStart | Anchor::LastLineEnd);
        self.on_wide_characters |= matches!(anchor, Anchor::Boundary { .. } | Anchor::WideText);
        Some(Hir::look(match anchor {
            Anchor::TextStart => Look::Start,
            Anchor::TextEnd | Anchor::LastLineEnd => Look::End,
            Anchor::LineStart => Look::StartLF,
            Anchor::LineEnd => Look::EndLF,
            Anchor::Boundary { is_negated: false, .. } => Look::WordAscii,
            Anchor::Boundary { is_negated: true, .. } => Look::WordAsciiNegate,
            Anchor::WideText => return Some(Hir::fail()),
            Anchor::SearchStart => return None,
        }))
    }
}
