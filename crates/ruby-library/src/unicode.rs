//! Sets of characters as Ruby 3.1 knows them.
//!
//! Ruby 3.1 has Unicode 13 and our tables are newer, so a later character counts as unassigned.

use std::sync::{LazyLock, OnceLock};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

pub(crate) type Set = ClassUnicode;

static ASSIGNED: LazyLock<Set> =
    LazyLock::new(|| from_table(r"[\p{Age=13.0}&&\p{Assigned}]").unwrap_or_else(Set::empty));

/// The characters of a word for `\b`. Onigmo's table for Latin-1 adds raised digits and fractions.
pub(crate) static BOUNDARY_WORD: LazyLock<Set> = LazyLock::new(|| {
    let mut set = set_of([('²', '³'), ('¹', '¹'), ('¼', '¾')]);
    posix("word").into_iter().for_each(|word| set.union(word));
    set
});

/// The POSIX classes, in the syntax of `regex_syntax`.
const POSIX: [(&str, &str); 14] = [
    ("alnum", r"[\p{Alphabetic}\p{Nd}]"),
    ("alpha", r"\p{Alphabetic}"),
    ("ascii", r"[\x00-\x7f]"),
    ("blank", r"[\t\p{Zs}]"),
    ("cntrl", r"\p{Cc}"),
    ("digit", r"\p{Nd}"),
    ("graph", r"[^\p{White_Space}\p{Cc}]"),
    ("lower", r"\p{Lowercase}"),
    ("print", r"[^\p{Cc}\u2028\u2029]"),
    ("punct", r"[\p{P}$+<=>^`|~]"),
    ("space", r"\p{White_Space}"),
    ("upper", r"\p{Uppercase}"),
    ("word", r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}]"),
    ("xdigit", r"[0-9A-Fa-f]"),
];

/// The characters of Unicode 13 that got these properties only later.
const LATER_ALPHABETIC: [(char, char); 5] = [
    ('\u{363}', '\u{36f}'),
    ('\u{c04}', '\u{c04}'),
    ('\u{f82}', '\u{f83}'),
    ('\u{1dd3}', '\u{1de6}'),
    ('\u{11080}', '\u{11081}'),
];
const LATER_LOWERCASE: [(char, char); 2] = [('\u{10fc}', '\u{10fc}'), ('\u{ab69}', '\u{ab69}')];

fn from_table(pattern: &str) -> Option<Set> {
    match regex_syntax::parse(pattern).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set),
        HirKind::Literal(one) => {
            Some(set_of(str::from_utf8(&one.0).ok()?.chars().map(|single| (single, single))))
        }
        _ => None,
    }
}

pub(crate) fn set_of(ranges: impl IntoIterator<Item = (char, char)>) -> Set {
    Set::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)))
}

pub(crate) fn contains(set: &Set, character: char) -> bool {
    let index = set.ranges().partition_point(|range| range.end() < character);
    set.ranges().get(index).is_some_and(|range| range.start() <= character)
}

pub(crate) fn intersection(mut set: Set, other: &Set) -> Set {
    set.intersect(other);
    set
}

/// The class that `[[:name:]]` names.
pub(crate) fn posix(name: &str) -> Option<&'static Set> {
    static SETS: [OnceLock<Option<Set>>; POSIX.len()] = [const { OnceLock::new() }; POSIX.len()];
    let ((_, pattern), set) = POSIX.iter().zip(&SETS).find(|((known, _), _)| *known == name)?;
    let build = || {
        let mut set = intersection(from_table(pattern)?, &ASSIGNED);
        match name {
            "alnum" | "alpha" => set.difference(&set_of(LATER_ALPHABETIC)),
            "lower" => set.difference(&set_of(LATER_LOWERCASE)),
            _ => {}
        }
        Some(set)
    };
    set.get_or_init(build).as_ref()
}

/// The class that `\p{name}` names. `name` is in lower case, and has no spaces, `-` or `_`.
pub(crate) fn property(name: &str) -> Option<Set> {
    let unassigned = || {
        let mut set = ASSIGNED.clone();
        set.negate();
        set
    };
    match name {
        "any" => Some(set_of([('\0', char::MAX)])),
        "cn" | "unassigned" => Some(unassigned()),
        "c" | "other" => from_table(r"\p{C}").map(|mut set| {
            set.union(&unassigned());
            set
        }),
        "punct" => property("p"),
        "xposixpunct" => posix("punct").cloned(),
        _ if posix(name).is_some() => posix(name).cloned(),
        // `regex_syntax` takes these forms, and Ruby does not.
        _ if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            None
        }
        _ => from_table(&format!(r"\p{{{name}}}")).map(|set| intersection(set, &ASSIGNED)),
    }
}

pub(crate) fn is_assigned(character: char) -> bool {
    character < '\u{378}' || contains(&ASSIGNED, character)
}

/// Whether `inspect` shows the character as it is.
pub(crate) fn is_printable(character: char) -> bool {
    character == '\u{85}'
        || !character.is_control()
            && !matches!(character, '\u{2028}' | '\u{2029}')
            && is_assigned(character)
}

/// Whether `[[:word:]]` matches the character.
pub(crate) fn is_word(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || character == '_';
    }
    posix("word").is_some_and(|set| contains(set, character))
}
