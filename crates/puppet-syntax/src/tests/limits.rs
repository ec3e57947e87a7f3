//! No text overflows the stack or makes the parser panic.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{file, parse};
use crate::{DEEPEST_NESTING, parse_template};

#[test]
fn nesting_and_chains_end_at_the_limit() {
    for (start, opening, middle, closing) in [
        ("", "[", "1", "]"),
        ("", "(", "1", ")"),
        ("", "{ 1 => ", "1", "}"),
        ("", "\"${", "1", "}\""),
        ("", "!", "1", ""),
        ("", "@", "a { b: }", ""),
        ("", "$a = ", "1", ""),
        ("", "if 1 { ", "", "}"),
        ("if 1 { }", " elsif 1 { }", "", ""),
        ("1", " + 1", "", ""),
        ("A", " -> A", "", ""),
        ("$a", ".f", "", ""),
        ("$a", "[1]", "", ""),
        ("a", " { b: }", "", ""),
    ] {
        let text = |depth: u32| {
            let [opening, closing] = [opening, closing].map(|text| text.repeat(depth as usize));
            format!("{start}{opening}{middle}{closing}").replace("@", "@ ")
        };
        assert!(parse(&text(DEEPEST_NESTING - 5)).is_ok(), "{opening}");
        let error = parse(&text(DEEPEST_NESTING + 1)).unwrap_err();
        assert!(error.message.contains("1000 deep"), "{opening}: {error}");
    }
}

#[test]
fn chains_inside_chains_add_up_and_neighbours_do_not() {
    let chain = " + 1".repeat(600);
    assert!(parse(&format!("(1{chain}){chain}")).is_err());
    assert!(parse(&format!("[1{chain}, 1{chain}]")).is_ok());
}

#[test]
fn a_class_name_that_each_inner_definition_would_repeat_has_a_limit() {
    let error = parse(&format!("class {} {{ class b {{ }} }}", "a".repeat(999))).unwrap_err();
    assert!(error.message.contains("at most 1000"), "{error}");
}

const PIECES: &[&str] = &[
    "$a",
    "a",
    "A",
    "1",
    "é",
    " ",
    "\n",
    "'",
    "\"",
    "\\",
    "\\u",
    "${",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    ",",
    ":",
    "::",
    ".",
    "|",
    "/",
    "-",
    "=",
    "=>",
    "?",
    "@(\"E\"/)",
    "\n |-E\n",
    "if ",
    "class ",
    "notice ",
    "<|",
    "|>",
    "<%",
    "<%=",
    "<%#",
    "%>",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_tree_or_an_error_inside_it(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12),
    ) {
        let text = pieces.concat();
        let errors = [parse(&text).err(), parse_template(&text, file()).err()];
        for error in errors.iter().flatten() {
            let place = error.location.as_ref().unwrap();
            let line = text.split('\n').nth(place.line as usize - 1).unwrap();
            prop_assert!(place.column as usize <= line.chars().count() + 1);
        }
    }
}
