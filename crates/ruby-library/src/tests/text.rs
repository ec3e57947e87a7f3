//! The methods of strings, and values as text.

use super::outcome;
use crate::{Symbol, text, value, yaml};

#[test]
fn values_are_inspected() {
    let table = [
        (r##""a\"#{b} #c\e\0é\u2028""##, r#""a\"\#{b} #c\e\u0000é\u2028""#),
        ("[1, ~, {a: [2.0]}]", r#"[1, nil, {"a"=>[2.0]}]"#),
        ("- :b", "[:b]"),
        ("[1.0e+15, 1.0e-5, 663745593754470.25]", "[1.0e+15, 1.0e-05, 663745593754470.2]"),
    ];
    for (source, ruby) in table {
        assert_eq!(value::inspect(&yaml::load(source).unwrap()), ruby);
    }
    let list = yaml::load("[1, [~, [a]], [], {b: 2}]").unwrap();
    assert_eq!(value::join(list.as_array().unwrap(), ","), r#"1,,a,,{"b"=>2}"#);
    for (name, ruby) in [
        ("a?", ":a?"),
        ("a-b", r#":"a-b""#),
        ("[]=", ":[]="),
        ("@a", ":@a"),
        ("9a", r#":"9a""#),
        ("", r#":"""#),
    ] {
        assert_eq!(Symbol::new(name).inspect(), ruby);
    }
}

#[test]
fn cases_change_as_in_ruby() {
    for (input, ruby) in [
        ("hELLO wORLD", "HELLO WORLD|hello world|Hello world|Hello World"),
        ("ßa", "SSA|ßa|Ssa|SSA"),
        ("ǆA", "ǄA|ǆa|ǅa|Ǆa"),
        ("ΟΔΟΣ", "ΟΔΟΣ|οδοσ|Οδοσ|οδοσ"),
    ] {
        let all = [text::upcase, text::downcase, text::capitalize, text::swapcase];
        assert_eq!(all.map(|change| change(input)).join("|"), ruby);
    }
}

#[test]
fn text_is_split_trimmed_and_padded() {
    let table = [
        (" a \tb ", " ", 0, "a|b"),
        (" a  b c ", " ", 2, "a|b c "),
        ("a ", " ", -1, "a|"),
        (",a,,", ",", 0, "|a"),
        ("a,,", ",", -1, "a||"),
        ("éab", "", 2, "é|ab"),
    ];
    for (input, separator, limit, ruby) in table {
        assert_eq!(text::split(input, separator, limit).unwrap().join("|"), ruby);
    }
    for (input, ruby) in
        [("\0 a\r\n", "a|\0 a|\0 a|\0 a"), ("a\n\n", "a|a\n|a|a\n"), ("é", "é|é|é|")]
    {
        let all = [
            text::strip(input),
            text::chomp(input, None),
            text::chomp(input, Some("")),
            text::chop(input),
        ];
        assert_eq!(all.join("|"), ruby);
    }
    assert_eq!(text::center("é", 6, "ab").unwrap(), "abéaba");
    assert!(text::ljust("", i64::MAX, " ").unwrap_err().is_limit());
}

#[test]
fn characters_are_selected_by_ranges() {
    let table = [
        ("hello", "a-y", "b-z", "ifmmp"),
        ("hello", "^l", "*", "**ll*"),
        ("hello", "el", "x", "hxxxo"),
        ("a-b^", r"\-^", "", "ab"),
        ("a", "z-a", "b", "ArgumentError"),
    ];
    for (input, from, to, ruby) in table {
        assert_eq!(outcome(text::tr(input, from, to)), ruby);
    }
    assert_eq!(text::squeeze("aabbcc", &["a-c", "^b"]).unwrap(), "abbc");
    assert_eq!(text::count("hello", &["lo"]), Ok(3));
}

#[test]
fn a_successor_carries() {
    for (input, ruby) in [
        ("web09", "web10"),
        ("Az", "Ba"),
        ("zz", "aaa"),
        ("1.9.9", "2.0.0"),
        ("a-9", "a-10"),
        ("<<", "<="),
    ] {
        assert_eq!(outcome(text::succ(input)), ruby);
    }
}

#[test]
fn numbers_are_read_leniently_or_strictly() {
    let table = [
        (" -1_000 ", "-1000 -1000 -1000.0 -1000.0"),
        ("0x1f", "0 31 0.0 31.0"),
        ("017", "17 15 17.0 17.0"),
        ("08", "8 ArgumentError 8.0 8.0"),
        ("1__0", "1 ArgumentError 1.0 ArgumentError"),
        ("1.5e3", "1 ArgumentError 1500.0 1500.0"),
        (".5", "0 ArgumentError 0.5 0.5"),
        ("5.", "5 ArgumentError 5.0 ArgumentError"),
        ("", "0 ArgumentError 0.0 ArgumentError"),
    ];
    for (input, ruby) in table {
        let integers = [text::to_integer(input, 10), text::parse_integer(input)].map(outcome);
        let floats = [text::to_float(input), text::parse_float(input)];
        let floats = floats.map(|float| outcome(float.map(value::float_text)));
        assert_eq!([integers, floats].concat().join(" "), ruby);
    }
    assert!(text::to_integer("9223372036854775808", 10).unwrap_err().is_unsupported());
}
