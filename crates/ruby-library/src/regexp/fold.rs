//! What a character or a set matches when case is ignored.

use std::sync::LazyLock;

use super::tree::{Anchor, Node};
use crate::unicode::{self, Set, contains, intersection, set_of};

/// Folding takes time for each character of a set, so it is given only those that have a case.
static CASED: LazyLock<Set> =
    LazyLock::new(|| unicode::property("changeswhencasemapped").unwrap_or_else(Set::empty));

/// The characters that fold to several, such as `ß` to `ss`.
static EXPANSIONS: LazyLock<Vec<(char, String)>> = LazyLock::new(|| {
    let cased = CASED.iter().flat_map(|range| range.start()..=range.end());
    let folded = cased.map(|character| {
        let upper = character.to_lowercase().flat_map(char::to_uppercase);
        (character, upper.flat_map(char::to_lowercase).collect::<String>())
    });
    folded.filter(|(_, folded)| folded.chars().count() > 1).collect()
});

fn cases_of(mut set: Set) -> Set {
    if set.is_ascii() {
        set.case_fold_simple();
        return set;
    }
    set.intersect(&CASED);
    set.case_fold_simple();
    intersection(set, &CASED)
}

fn simple(character: char) -> Node {
    let cases = cases_of(set_of([(character, character)]));
    if cases.ranges().is_empty() || cases.literal().is_some() {
        Node::Character(character)
    } else {
        Node::Set(cases)
    }
}

pub(super) fn are_equal(a: char, b: char) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(&b);
    }
    a == b || contains(&cases_of(set_of([(a, a)])), b)
}

fn expansion(character: char) -> Option<&'static str> {
    if character.is_ascii() {
        return None;
    }
    let index = EXPANSIONS.binary_search_by_key(&character, |(known, _)| *known).ok()?;
    Some(&EXPANSIONS[index].1)
}

fn spelled_out(expansion: &str) -> Node {
    Node::Sequence(expansion.chars().map(simple).collect())
}

pub(super) fn character(character: char) -> Node {
    match expansion(character) {
        Some(several) => Node::Choice(vec![simple(character), spelled_out(several)]),
        None => simple(character),
    }
}

/// Whether a character of the text, such as `ß`, might match several of the pattern, such as `ss`.
pub(super) fn may_contract(text: &str, caseless_text: &str) -> bool {
    caseless_text.len() > 1
        && !text.is_ascii()
        && text.chars().filter_map(expansion).any(|several| caseless_text.contains(several))
}

/// Adds the other cases of its members to a set. Only the members that are in `crossing` gain a
/// case on the other side of the end of ASCII, as `k` gains the Kelvin sign.
pub(super) fn close(set: &Set, crossing: &Set) -> Set {
    let ascii = set_of([('\0', '\x7f')]);
    let beyond = set_of([('\u{80}', char::MAX)]);
    let mut gained = intersection(cases_of(intersection(set.clone(), &ascii)), &ascii);
    gained.union(&intersection(cases_of(intersection(set.clone(), &beyond)), &beyond));
    gained.union(&cases_of(intersection(set.clone(), crossing)));
    // Onigmo files these among its single bytes, where no character of UTF-8 finds them.
    gained.difference(&set_of([('\u{80}', '\u{ff}')]));
    gained.union(set);
    gained
}

/// A set that also matches the expansions of its members. Ruby does not look for them if both the
/// pattern and the text are ASCII.
pub(super) fn with_expansions(set: Set, is_ascii_pattern: bool) -> Node {
    if set.is_ascii() {
        return Node::Set(set);
    }
    let members = EXPANSIONS.iter().filter(|(member, _)| contains(&set, *member));
    let spellings: Vec<_> = members.map(|(_, several)| spelled_out(several)).collect();
    if spellings.is_empty() {
        return Node::Set(set);
    }
    let mut several = Node::Choice(spellings);
    if is_ascii_pattern {
        several = Node::Sequence(vec![Node::Anchor(Anchor::WideText), several]);
    }
    Node::Choice(vec![Node::Set(set), several])
}
