//! Quoted strings and heredocs.

use super::{assert_outlines, file, parse};
use crate::check_heredoc;

#[test]
fn each_kind_of_quote_has_its_own_escapes() {
    assert_outlines(&[
        (r"'a\'b\\c\n'", r"'a'b\c\n'"),
        (r#""\t\s\"\'\$a\q\\""#, "'\t \"'$a\\q\\'"),
        (r#""\u00e9\u{1F600}\u12\u{}""#, r"'é😀\u12\u{}'"),
        (r#""\u005Cn""#, "'\n'"),
        ("\"a\\\nb\\\r\nc\"", "'abc'"),
        ("'''", "'''"),
    ]);
}

#[test]
fn a_word_in_an_interpolation_is_a_variable_alone_or_before_an_index_or_a_dot() {
    assert_outlines(&[
        (r#""${a}${ if }${0}${_b}""#, "(join $a $if $0 $_b)"),
        (r#""${a[b] + c}${type.f}""#, "(join (($a at b) Add c) (f: $type))"),
        (r#""${a + 1}${f(b)}${(c)}""#, "(join (a Add 1) (f: b) c)"),
        (r#""$a[0] $::b::c:: $ $-""#, "(join $a '[0] ' $::b::c ':: $ $-')"),
        (r#""${{a => "$b}"}}""#, "(join {a=>(join $b '}')})"),
    ]);
}

#[test]
fn a_heredoc_has_its_margin_trim_and_escapes() {
    assert_outlines(&[
        ("@(E)\n  a $b\\n\n c\n   d\n  |- E\n", "'a $b\\n\n c\n d'"),
        ("@(E)\r\na\r\n-E\r\n", "'a'"),
        ("@(E)\na\nlost E\n", "'a\n'"),
        ("@(E/tL)\n\\t\\n\\\\ \\\nb\nE", "'\t\\n\\ b\n'"),
        ("@(\"E F\")\n \\$a ${b.f}\n | E F", "(join '\\' $a ' ' (f: $b) '\n')"),
        ("@(\"E\"/$)\n\\$a\nE", "'$a\n'"),
        ("f(@(A), @(B:json)) # c\na\nA\n[1]\nB\ng()", "(f: 'a\n' (json '[1]\n')) (g:)"),
    ]);
}

#[test]
fn a_heredoc_is_checked_against_the_syntax_that_it_names() {
    for (syntax, text, is_valid) in [
        ("json", r#"{"a": [-0.5e+3, null, "\q"] /* b */}"#, true),
        ("json", "[1,]", false),
        ("json", "01", false),
        ("config+json", r#""\u12""#, false),
        ("base64", "YW Jj\nYQ==", true),
        ("base64", "YQ", false),
        ("pp", "$a = 1", true),
        ("pp", "$a =", false),
        ("epp", "<% $a", false),
        ("yaml", "{", true),
    ] {
        assert_eq!(check_heredoc(syntax, text, file()).is_ok(), is_valid, "{text}");
        assert_eq!(parse(&format!("@(E:{syntax})\n{text}\nE")).is_ok(), is_valid, "{text}");
    }
}
