//! Tables of what Ruby 3.1 found, and the agreement of the two engines.

use cm_value::testing::check;
use proptest::prelude::*;

use super::{Options, Regexp, escape};
use crate::error::Result;
use crate::tests::outcome;

fn regexp(source: &str) -> Result<Regexp> {
    Regexp::new(source, Options::default())
}

/// The text with the match in angle brackets, and then each group after a `|`.
fn marked(source: &str, text: &str) -> Result<String> {
    let Some(found) = regexp(source)?.captures_at(text, 0)? else { return Ok("none".to_owned()) };
    let (start, end) = (found.whole().start, found.whole().end);
    let whole = format!("{}<{}>{}", &text[..start], &text[start..end], &text[end..]);
    Ok((1..found.len())
        .fold(whole, |all, group| all + "|" + found.text(group, text).unwrap_or("nil")))
}

fn assert_marked(table: &[(&str, &str, &str)]) {
    for (source, text, ruby) in table {
        assert_eq!(outcome(marked(source, text)), *ruby, "/{source}/ in {text:?}");
    }
}

#[test]
fn anchors_work_by_line() {
    assert_marked(&[
        ("^b$", "a\nb\nc", "a\n<b>\nc"),
        ("^$", "a\n", "none"),
        (r"\n^", "a\n", "none"),
        (r"a\Z", "a\n", "<a>\n"),
        (r"a\Z", "a\n\n", "none"),
        (r"a\z", "a\n", "none"),
        (r"\Ab", "a\nb", "none"),
        ("a.b", "a\nb", "none"),
        ("(?m)a.b", "a\nb", "<a\nb>"),
        (r"\bb", "éb b", "éb <b>"),
        (r"a\b", "a² a", "a² <a>"),
        (r"\Gb", "ab", "none"),
        (r"a\Kb", "ab", "a<b>"),
        (r"a\Rb", "a\r\nb", "<a\r\nb>"),
    ]);
}

#[test]
fn classes_follow_onigmo() {
    assert_marked(&[
        (r"\w+", "éa1", "é<a1>"),
        (r"\d", "٣3", "٣<3>"),
        (r"\s", "é\u{b}", "é<\u{b}>"),
        (r"\h+", "xfF0g", "x<fF0>g"),
        ("[[:alpha:]]+", "1éa", "1<éa>"),
        ("[[:punct:]]+", "a$+.", "a<$+.>"),
        (r"\p{Punct}+", "a$+.", "a$+<.>"),
        (r"\p{^Greek}", "αa", "α<a>"),
        (r"(?u)\w", "é", "<é>"),
        ("[a-z&&[^aeiou]]+", "abcde", "a<bcd>e"),
        ("[]a]+", "x]a", "x<]a>"),
        ("[^]]", "] ", "]< >"),
        ("[a-c-e]+", "d-e", "d<-e>"),
        ("[--/]+", "a-./", "a<-./>"),
        (r"[\b]", "b\u{8}", "b<\u{8}>"),
        ("[[:alpha]]+", "x:a", "x<:a>"),
        (r"[\w-.]", "-", "RegexpError"),
        ("[c-a]", "a", "RegexpError"),
        ("[[:nope:]]", "a", "RegexpError"),
        ("[a", "a", "RegexpError"),
    ]);
}

#[test]
fn repetitions_and_groups_follow_onigmo() {
    assert_marked(&[
        ("a{,2}", "aaa", "<aa>a"),
        ("a{,}", "a{,}", "<a{,}>"),
        ("{a}", "{a}", "<{a}>"),
        ("a{2}?b", "ab", "a<b>"),
        ("a{1,2}+", "aaaaa", "<aaaaa>"),
        ("a++a", "aaa", "none"),
        ("(?>a|ab)c", "abc", "none"),
        ("a+?", "aa", "<a>a"),
        ("(a*)*", "aa", "<aa>|"),
        ("(a|)+b", "aab", "<aab>|"),
        ("(?:(a)|b)+", "ab", "<ab>|a"),
        ("(a)(?<n>b)", "ab", "<ab>|b"),
        (r"(?<n>a)|(?<n>b)\k<n>", "bb", "<bb>|nil|b"),
        (r"(?<n>\d)-\g<n>", "1-2", "<1-2>|2"),
        (r"(a|b)\1", "abb", "a<bb>|b"),
        ("(?<=a|bc)d", "bcd", "bc<d>"),
        ("(?<!a)b", "abb", "ab<b>"),
        ("a(?!b)", "aba", "ab<a>"),
        ("(?<=a+)b", "ab", "RegexpError"),
        (r"(?<n>a)\1", "aa", "RegexpError"),
        ("*a", "a", "RegexpError"),
        ("a{2,1}", "a", "RegexpError"),
        ("(a", "a", "RegexpError"),
    ]);
}

#[test]
fn escapes_and_options_follow_onigmo() {
    assert_marked(&[
        (r"\<\/\_", "</_", "<</_>"),
        (r"\x41\101\u0041\u{41 42}", "AAAAB", "<AAAAB>"),
        (r"\xC3\xA9", "é", "<é>"),
        (r"\xE9", "é", "RegexpError"),
        (r"\e\cA", "\u{1b}\u{1}", "<\u{1b}\u{1}>"),
        ("(?x) a [ ] b # c\n +", "a bb", "<a bb>"),
        ("a(?#note)+", "aa", "<aa>"),
        ("a(?i)b|c", "c aC", "c <aC>"),
        ("(?i)(?-mix:a)b", "AB aB", "AB <aB>"),
        ("(?i)é", "É", "<É>"),
        ("(?i)[xé]", "É", "none"),
        ("(?i)ß", "SS", "<SS>"),
        ("(?i)[^k]", "K", "none"),
        (r"(?i)(a)\1", "aA", "<aA>|a"),
        (r"a\", "a", "RegexpError"),
    ]);
}

#[test]
fn a_replacement_fills_in_its_groups() {
    let table = [
        ("(a)(x)?", "bab", r"[\2\1\0\+]", "b[aaa]b"),
        ("b", "abc", r"\`\'\\\q", r"aac\\qc"),
        ("(?<n>a)", "a", r"\k<n>\1", "a"),
        ("a", "a", r"\k<n>", "IndexError"),
        ("b*", "abc", "-", "-a--c-"),
        ("^", "a\nb\n", "> ", "> a\n> b\n"),
        ("", "éa", ".", ".é.a."),
    ];
    for (source, text, replacement, ruby) in table {
        assert_eq!(outcome(regexp(source).unwrap().replace(text, replacement, true)), ruby);
    }
    assert_eq!(regexp("a").unwrap().replace("aa", "b", false).unwrap(), "ba");
}

#[test]
fn splitting_keeps_groups_and_drops_empty_ends() {
    let table = [
        (",", ",a,,b,,", 0, "|a||b"),
        (",", "a,,", -1, "a||"),
        (",", "a,b,c", 2, "a|b,c"),
        ("(-)|,", "a-b,c", 0, "a|-|b|c"),
        ("", "éab", 0, "é|a|b"),
        (r"\s*", "a b", -1, "a|b|"),
        ("(?=b)", "abab", 0, "a|ba|b"),
    ];
    for (source, text, limit, ruby) in table {
        assert_eq!(regexp(source).unwrap().split(text, limit).unwrap().join("|"), ruby);
    }
}

#[test]
fn a_pattern_prints_with_its_options() {
    let table = [
        ("a/b", r"(?i-mx:a\/b) /a\/b/i"),
        ("(?m-i:a)", "(?m-ix:a) /(?m-i:a)/i"),
        ("(?x)a", "(?ix-m:a) /(?x)a/i"),
        ("(?m:a)(?m:b)", "(?i-mx:(?m:a)(?m:b)) /(?m:a)(?m:b)/i"),
    ];
    for (source, ruby) in table {
        let regexp =
            Regexp::new(source, Options { ignore_case: true, ..Options::default() }).unwrap();
        assert_eq!(format!("{} {}", regexp.to_text(), regexp.inspect()), ruby);
    }
    assert_eq!(escape("a.b-c /\n"), r"a\.b\-c\ /\n");
}

#[test]
fn what_cannot_be_matched_as_in_ruby_is_unsupported() {
    for source in
        [r"(?~a)", r"(a)?(?(1)b)", r"\X", r"(a\g<1>?)", r"\p{InCyrillic}", "(|a){2}", "(?i)ss"]
    {
        assert!(marked(source, "aß").unwrap_err().is_unsupported(), "{source}");
    }
}

#[test]
fn a_huge_pattern_passes_a_limit() {
    let sources = [
        "(".repeat(300),
        "a".repeat(300_000),
        r"\p{L}".repeat(1000),
        "(?:(?:a{999}){999}){999}".to_owned(),
    ];
    for source in sources {
        assert!(marked(&source, "a").unwrap_err().is_limit());
    }
}

#[test]
fn nested_repetitions_take_linear_time_unless_they_need_backtracking() {
    let text = "a".repeat(60);
    assert_eq!(regexp(r"\A(?:a+)+b").unwrap().is_match(&text), Ok(false));
    assert!(regexp(r"\A(?:a+)+(?=b)").unwrap().is_match(&text).unwrap_err().is_limit());
}

fn joined(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    let pieces = prop::sample::select(pieces.split(' ').collect::<Vec<_>>());
    prop::collection::vec(pieces, 0..most).prop_map(|pieces| pieces.concat())
}

#[test]
fn both_engines_find_the_same() {
    let pieces = r"a a b é . [^a] \w ^ $ \Z \b \B | * + ? *? {1,2} (a|ab) (b*) (a)? (?:a|(b))+ (.+?) (|a) (?i)";
    check(3000, (joined(pieces, 7), joined("a a b é \n -", 7)), |(source, text)| {
        if let Ok(regexp) = regexp(&source) {
            assert_eq!(regexp.captures_at(&text, 0), regexp.backtrack(&text, 0));
        }
    });
}

#[test]
fn no_pattern_causes_a_panic() {
    let pieces = r"a é 1 ( ) (? (?< = ! < > [ ] [: :] ^ - && \ \ k g p u x c K { } , * |";
    check(3000, joined(pieces, 9), |source| {
        if let Ok(regexp) = regexp(&source) {
            _ = (regexp.to_text(), regexp.split("aé1a", 0), regexp.replace("aé1a", &source, true));
        }
    });
}
