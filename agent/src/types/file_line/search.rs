//! Finds lines by their text or by a pattern, without reading every line for every resource.
//!
//! Most patterns have some fixed text that every match must hold. An index of the lines by their
//! pieces of [`PIECE`] bytes then leaves only a few lines to try the pattern on.

use std::borrow::Cow;

use cm_catalog::types::LinePattern;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::host::shared::{Index, Key, LineId, Lines};
use crate::types::entries::shown;

const PIECE: usize = 4;
/// Building the index costs about as much as this many searches of every line.
const SCANS_BEFORE_INDEXING: usize = 50;
/// This byte stands for the start and the end of a line, as no line can hold it.
const EDGE: u8 = b'\n';

struct ByText;

impl Index for ByText {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        vec![Key::of(lines.text(line))]
    }
}

struct ByPiece;

impl Index for ByPiece {
    fn keys(lines: &Lines, line: LineId) -> Vec<Key> {
        pieces(&[&[EDGE], lines.text(line), &[EDGE]].concat())
    }
}

/// Case is left out, so that the index also serves patterns that ignore it.
fn pieces(text: &[u8]) -> Vec<Key> {
    text.to_ascii_lowercase().windows(PIECE).map(Key::of).collect()
}

pub fn equal_to(lines: &Lines, text: &[u8]) -> Vec<LineId> {
    let mut found = lines.find::<ByText>(Key::of(text));
    found.retain(|line| lines.text(*line) == text);
    found
}

pub fn matching(lines: &Lines, pattern: &LinePattern) -> Vec<LineId> {
    let mut found = None;
    if lines.count_scan() > SCANS_BEFORE_INDEXING {
        found = candidates(lines, pattern);
    }
    let mut found = found.unwrap_or_else(|| lines.all().collect());
    found.retain(|line| is_match(pattern, lines.text(*line)));
    found
}

/// The lines that match with a line break at their end, in file order.
pub fn matching_with_break(lines: &Lines, pattern: &LinePattern) -> Vec<LineId> {
    lines.all().filter(|line| is_match(pattern, &[lines.text(*line), b"\n"].concat())).collect()
}

/// `.` and `\S` take no byte that is not UTF-8, so such a line is also tried with a stand-in for each.
fn is_match(pattern: &LinePattern, line: &[u8]) -> bool {
    pattern.0.is_match(line)
        || matches!(shown(line), Cow::Owned(text) if pattern.0.is_match(text.as_bytes()))
}

/// A superset of the lines that match. It is `None` if the pattern has too little fixed text to
/// tell.
fn candidates(lines: &Lines, pattern: &LinePattern) -> Option<Vec<LineId>> {
    let parsed = ParserBuilder::new().utf8(false).build().parse(pattern.0.as_str()).ok()?;
    let mut found: Vec<LineId> =
        rare_pieces(lines, &parsed)?.into_iter().flat_map(|it| lines.find::<ByPiece>(it)).collect();
    found.sort_unstable();
    found.dedup();
    Some(found)
}

/// Pieces of which every match holds at least one, chosen so that the fewest lines have any.
fn rare_pieces(lines: &Lines, pattern: &Hir) -> Option<Vec<Key>> {
    let parts = match pattern.kind() {
        HirKind::Alternation(branches) => {
            let of_each: Option<Vec<_>> =
                branches.iter().map(|it| rare_pieces(lines, it)).collect();
            return Some(of_each?.concat());
        }
        HirKind::Capture(group) => return rare_pieces(lines, &group.sub),
        HirKind::Concat(parts) => &parts[..],
        _ => &[],
    };
    let mut texts = vec![Vec::new()];
    add_fixed_texts(pattern, &mut texts);
    let fixed = texts.iter().flat_map(|text| pieces(text)).map(|piece| vec![piece]);
    let choices = fixed.chain(parts.iter().filter_map(|part| rare_pieces(lines, part)));
    choices.min_by_key(|keys| keys.iter().map(|key| lines.count::<ByPiece>(*key)).sum::<usize>())
}

/// Extends the last of `texts` with what every match of `pattern` holds, and starts another text
/// wherever matches can differ.
fn add_fixed_texts(pattern: &Hir, texts: &mut Vec<Vec<u8>>) {
    use regex_syntax::hir::Look::{End, Start};
    let fixed = match pattern.kind() {
        HirKind::Concat(parts) => return parts.iter().for_each(|it| add_fixed_texts(it, texts)),
        HirKind::Capture(group) => return add_fixed_texts(&group.sub, texts),
        HirKind::Literal(literal) => Some(literal.0.to_vec()),
        HirKind::Class(class) => one_letter(class).map(|letter| vec![letter]),
        // `^^` is only one start.
        HirKind::Look(Start | End) if texts.last().is_some_and(|it| it.ends_with(&[EDGE])) => None,
        HirKind::Look(Start | End) => Some(vec![EDGE]),
        _ => None,
    };
    match (fixed, texts.last_mut()) {
        (Some(fixed), Some(text)) => text.extend(fixed),
        _ => texts.push(Vec::new()),
    }
}

/// The letter of a class such as `[Aa]`, which is what a letter becomes when case is ignored.
fn one_letter(class: &Class) -> Option<u8> {
    let Class::Unicode(class) = class else { return None };
    let [upper, lower] = class.ranges() else { return None };
    let is_pair =
        upper.len() == 1 && lower.len() == 1 && upper.start().to_ascii_lowercase() == lower.start();
    if is_pair { u8::try_from(lower.start()).ok() } else { None }
}

#[cfg(test)]
mod tests {
    use cm_catalog::types::FileLine;
    use proptest::prelude::*;

    use super::*;
    use crate::types::entries::testing::{declared, seeded};

    fn pattern(text: &str) -> LinePattern {
        declared::<FileLine>(&format!("match: '{text}'")).r#match.unwrap()
    }

    #[test]
    fn the_index_leaves_few_of_many_lines_to_try() {
        let file: String = (0..2000).map(|number| format!("option{number} = on\n")).collect();
        let lines = Lines::parse(file.as_bytes());
        for text in [
            "^option1234 ",
            r"^#?\s*option1234\s*=",
            "(?i)^OPTION1234 ",
            "^option1234|^#option1234",
        ] {
            let found = candidates(&lines, &pattern(text)).unwrap();
            assert!((1..20).contains(&found.len()), "{text} leaves {}", found.len());
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_index_misses_no_line_that_matches(
            file in "([abA]{0,6}\r?\n){40}",
            text in "(\\(\\?i\\))?\\^{0,2}(([ab]{2,4}|\\([ab]{2}\\)|\\([ab]{4}\\|[ab]{3,4}\\)|\\[Aa\\]|\\.)[?*+|]?){1,3}\\${0,2}",
        ) {
            let (lines, pattern) = (Lines::parse(file.as_bytes()), pattern(&text));
            if let Some(found) = candidates(&lines, &pattern) {
                let mut matches = lines.all().filter(|line| pattern.0.is_match(lines.text(*line)));
                prop_assert!(matches.all(|line| found.contains(&line)));
            }
        }
    }
}
