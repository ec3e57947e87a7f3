//! The trees of valid code, and their places.

use super::{assert_outlines, file, parse};
use crate::ast::{DefinitionKind, NodeMatch};
use crate::{Number, parse_expression, parse_number};

#[test]
fn operators_bind_as_in_puppet() {
    assert_outlines(&[
        ("1 + 2 * 3 - 4", "((1 Add (2 Multiply 3)) Subtract 4)"),
        ("1 < 2 == 3 << 4", "(1 Less (2 Equal (3 ShiftLeft 4)))"),
        ("!$a in $b =~ c * 2", "((((! $a) In $b) Match c) Multiply 2)"),
        ("a or b and c", "(a Or (b And c))"),
        ("-$a[1].f", "(- (f: ($a at 1)))"),
        ("a and $b == 1 ? { 2 => 3 } + 4", "(a And ((($b Equal 1) ? 2=>3) Add 4))"),
        ("$a ? default => 1 + 2", "($a ? Default=>(1 Add 2))"),
        ("$a = [$b, $c] = A -> B <~ C", "($a = ([$b $c] = ((A Before B) Subscribe C)))"),
    ]);
}

#[test]
fn white_space_and_the_previous_token_decide_what_a_mark_is() {
    assert_outlines(&[
        ("$a = $b[1]", "($a = ($b at 1))"),
        ("$a = $b [1]", "($a = $b) [1]"),
        ("$a = f (1)", "($a = (f: 1))"),
        ("$a = f\r\n  (1)", "($a = f) 1"),
        ("$a /2/ 3", "(($a Divide 2) Divide 3)"),
        (r"[/a\/b/, /c\\/]", r"[/a/b/ /c\\/]"),
        ("case $a { 1: { } /b/, c: { 2 } }", "(case $a when 1:  when /b/ c: 2)"),
        ("1\u{a0}+ /* a */ 2 # b", "(1 Add 2)"),
        ("[a-b, a - b, _c, ::d::e, ::F::G]", "['a-b' (a Subtract b) '_c' ::d::e ::F::G]"),
        ("[0x1F, 017, 1.5e-1, 2e2, 1.f]", "[31 15 0.15 200.0 (f: 1)]"),
    ]);
}

#[test]
fn every_form_of_a_call_is_one_call() {
    assert_outlines(&[
        ("include a, b notice 1", "(include: a b) (notice: 1)"),
        ("require; [a]", "(require: [a])"),
        ("notice { if => 1 }", "(notice: {'if'=>1})"),
        ("break", "break"),
        ("$a.f(1).type |$b, *$c| { 2 }", "(type: (f: $a 1) |b c| 2)"),
        ("Integer[1]('2', *$a)", "(new: (Integer at 1) '2' (* $a))"),
        ("f(a => 1, type => function, 2, b => 3,)", "(f: {a=>1 'type'=>'function'} 2 {b=>3})"),
        ("if a { 1 } elsif b { 2 } else { 3 }", "(if a then 1 else (if b then 2 else 3))"),
        ("unless a { 1 } else { 2 }", "(unless a then 1 else 2)"),
    ]);
}

#[test]
fn what_is_before_the_braces_decides_what_they_declare() {
    assert_outlines(&[
        (
            "file { default: * => $a; b: unless => 1,; }",
            "(Regular file Default: *=>$a; b: unless=>1;)",
        ),
        ("@@$a { b: } ~> class { c: }", "((Exported $a b: ;) Notify (Regular class c: ;))"),
        ("File { a => 1 }", "(defaults File a=>1)"),
        ("File[a] { b +> 1 }", "(override (File at a) b+>1)"),
        ("Resource[file] { a => 1 }", "(override (Resource at file) a=>1)"),
        ("File <<| |>>", "(import File)"),
        (
            "A <| (b == 1) or c != 2 |> { d +> 3 }",
            "(collect A ((b Equal 1) Or (c NotEqual 2)) d+>3)",
        ),
    ]);
}

#[test]
fn definitions_are_listed_in_written_order_with_their_full_names() {
    let manifest = parse(
        "class a inherits ::z { class b { define c { } } node d.1, /e/, default { } f() }
         function g() >> H { } type I::J = K[1] l()",
    )
    .unwrap();
    let kinds: Vec<_> = manifest.definitions.iter().map(|definition| &definition.kind).collect();
    let [
        DefinitionKind::Class { name: a, parent: Some(z), body, .. },
        DefinitionKind::Class { name: b, .. },
        DefinitionKind::Define { name: c, .. },
        DefinitionKind::Node { matches, .. },
        DefinitionKind::Function { name: g, .. },
        DefinitionKind::TypeAlias { name: j, .. },
    ] = kinds[..]
    else {
        panic!("{kinds:?}")
    };
    assert_eq!([a, z, b, c, g, j], ["a", "z", "a::b", "a::b::c", "g", "I::J"]);
    let (name, regex) = (NodeMatch::Name("d.1".into()), NodeMatch::Regex("e".into()));
    assert_eq!(*matches, [name, regex, NodeMatch::Default]);
    assert_eq!((body.len(), manifest.body.len()), (1, 1));
}

#[test]
fn a_span_covers_the_whole_text_and_has_the_place_that_puppet_names() {
    let far = format!("'{}' + 1", "é".repeat(100));
    for (text, place) in [
        ("1\n  + 2", (2, 3)),
        ("$a\n= 2", (2, 1)),
        ("$a\n.f", (2, 1)),
        ("$a\n.f(1)", (2, 3)),
        ("$a.f[1]", (1, 3)),
        ("(1 +\n2) ? { 3 => 4 }", (1, 1)),
        ("@file {\na: }", (1, 1)),
        (&far, (1, 104)),
    ] {
        let span = parse_expression(text, file()).unwrap().span;
        assert_eq!((span.line, span.column), place, "{text}");
        assert_eq!((span.start, span.end as usize), (0, text.len()), "{text}");
    }
}

#[test]
fn an_expression_is_exactly_one() {
    for text in ["", "Integer String", "notice 1", "class a { }"] {
        assert!(parse_expression(text, file()).is_err(), "{text}");
    }
}

#[test]
fn a_string_is_a_number_if_puppet_takes_it_for_one() {
    for (text, integer) in
        [(" -1 ", -1), ("- 0x1F", -31), ("::5", 5), ("010", 8), ("-9223372036854775808", i64::MIN)]
    {
        assert_eq!(parse_number(text), Some(Number::Integer(integer)), "{text}");
    }
    for (text, float) in [("010.5", 10.5), ("0.1e1", 1.0), ("1e3", 1000.0), ("1e-999", 0.0)] {
        assert_eq!(parse_number(text), Some(Number::Float(float)), "{text}");
    }
    for text in ["", "08", "08.5", "0e1", "0.0e1", "1e+3", "1.", ".5", "1_0", "1\n", "1e999", "0x"]
    {
        assert_eq!(parse_number(text), None, "{text}");
    }
}
