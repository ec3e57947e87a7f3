//! What is refused, where, and in which words.

use super::{line, parse};

/// In each text, the mistake is on the second line.
#[track_caller]
fn assert_refused(table: &[(&str, &str)]) {
    for (text, words) in table {
        let error = parse(text).err().unwrap_or_else(|| panic!("accepted: {text}"));
        assert_eq!(line(&error), 2, "{text}\n{error}");
        assert!(error.to_string().contains(words), "{text}\n{error}");
    }
}

#[test]
fn a_bad_token_is_refused_on_puppets_line() {
    assert_refused(&[
        ("$a =\n'b\nc", "never closed"),
        ("$a = \"b\n$c\nd", "starts on the line above"),
        ("\n/* a\n", "never closed"),
        ("$a = @(E)\nb\nc", "never closed"),
        ("\n@(E/tt)\nE", "escapes"),
        ("\n08", "octal"),
        ("\n1a", "not a valid number"),
        ("\nA::b", "capital letter"),
        ("\na::", "after `::`"),
    ]);
}

#[test]
fn a_common_slip_gets_a_hint() {
    assert_refused(&[
        ("file { a: b => 1\nc => 2 }", "`,` missing"),
        ("file { a\nb => 1 }", "`:` after"),
        ("file { a:\nb = 1 }", "write `=>`"),
        ("file { a: b => 1;\nc => 2 }", "`,` between"),
        ("\nfile { a => 1 }", "no title"),
        ("$a =\n“b”", "straight quotes"),
        ("if $a { } else\nif $b { }", "`elsif`"),
        ("if $a\n&& $b { }", "`and`"),
        ("if $a\n= 1 { }", "`==`"),
        ("$a.f(1,\n)", "remove the `,`"),
        ("class a(B\n[1] $c) { }", "remove the space"),
        ("class a {\nf())", "line 1 is still open"),
        ("$a = 1\n, $b = 2", "between statements"),
    ]);
}

#[test]
fn a_failed_check_is_refused_on_puppets_line() {
    assert_refused(&[
        ("\n$1 = 2", "numbered"),
        ("[$a,\n$b::c] = 2", "`::`"),
        ("\n$a[1] = 2", "element"),
        ("[\n($a)] = 2", "parentheses"),
        ("$a\n+= 1", "`+=`"),
        ("\n\"$A\"", "name for a variable"),
        ("\n9223372036854775808", "out of range"),
        ("\nprivate", "reserved"),
        ("\nif $a { 1 }\nf()", "no effect"),
        ("class a {\n$b }", "no effect"),
        ("\n$a(1)", "can be called"),
        ("$a =\nB <| |>", "no value"),
        ("\na <| |>", "type's name"),
        ("A <| b == 1 and c\n> 2 |>", "query"),
        ("file { a:\nb +> 1 }", "`+>`"),
        ("File {\nb +> 1 }", "`+>`"),
        ("file { a: * => $b,\n* => $c }", "only one"),
        ("\n@class { a: }", "virtual"),
        ("\n@File { a => 1 }", "virtual"),
        ("case $a { default: { }\n1, default: { } }", "already"),
        ("$a ? { default => 1,\ndefault => 2 }", "already"),
        ("if $a {\nclass b { } }", "cannot stand here"),
        ("class a {\nfunction b() { } }", "cannot stand here"),
        ("\nclass a-b { }", "not valid"),
        ("\ndefine string { }", "data type"),
        ("class a($b,\n$b) { }", "already"),
        ("define a(\n$title) { }", "always set"),
        ("class a(\n*$b) { }", "remaining"),
        ("f() |\n*$a, $b| { }", "last parameter"),
        ("class a($b = [$c\n= 1]) { }", "cannot assign"),
        ("node a inherits\nb { }", "cannot inherit"),
        ("node\n'a b' { }", "only letters"),
    ]);
}

#[test]
fn a_syntax_error_comes_before_a_failed_check_and_before_a_later_bad_token() {
    assert_refused(&[("$1 = 2\n]", "found `]`"), ("\n]\n'a", "found `]`")]);
}

#[test]
fn what_puppet_leaves_to_evaluation_is_accepted() {
    for text in [
        "file { a: b => 1, b => 2 }",
        "{ a => 1, a => 2 }",
        "f() |$a, $a| { }",
        "function a(*$b, $c) { }",
        "class a($b = f() || { $c = 1 }) { }",
        "$a =~ /b/ f()",
        "$a ? { default => 1, (default) => 2 }",
        "type A = Object[{}]",
        "$a = [plan, apply]",
    ] {
        parse(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    }
}

#[test]
fn what_is_not_supported_is_named() {
    assert_refused(&[
        ("\nplan a::b() { }", "plans are not supported"),
        ("\napply(a) { f() }", "`apply` blocks are not supported"),
        ("\ntype A inherits B { }", "`inherits` are not supported"),
        ("\ntype A = Object { }", "in braces are not supported"),
        ("\ntype Runtime[ruby, a] = B", "type mappings are not supported"),
        ("@(\"A\")\n${@(B)\nB\n}\nA", "another are not supported"),
    ]);
}

#[test]
fn no_message_quotes_a_part_of_a_string() {
    for text in [
        "f(1 'hunter2')",
        "f('a'hunter2'')",
        "\"$Hunter2\"",
        "'hunter2",
        "node 'hunter2!' { }",
        "@(E:json)\nhunter2\nE",
        "@(E:pp)\nclass a($hunter2, $hunter2) { }\nE",
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(!error.contains("unter2"), "{error}");
    }
}
