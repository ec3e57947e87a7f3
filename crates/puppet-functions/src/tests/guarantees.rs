//! What cm adds to Puppet's rules: its messages, its limits and the taint of secrets.

use std::sync::Arc;

use cm_puppet_value::{Alias, Type, catalog_json, operators};
use cm_value::{Secrets, Value};
use serde_json::json;

use super::evaluator::{Evaluator, SECRET};
use crate::Interrupt;

fn message_of(source: &str) -> String {
    match Evaluator::with_aliases().run(source) {
        Err(Interrupt::Error(error)) => error.message.clone(),
        other => panic!("{source} gave {other:?}"),
    }
}

#[test]
fn the_forms_of_every_function_are_valid_types() {
    for name in crate::core_names() {
        assert_eq!(crate::core(name).unwrap().check_forms(), Ok(()), "{name}");
    }
    for (name, api) in crate::stdlib::names() {
        assert_eq!(crate::stdlib::function(name, api).unwrap().check_forms(), Ok(()), "{name}");
    }
}

#[test]
fn a_wrong_call_names_the_function_the_argument_and_what_was_expected() {
    for (source, expected) in [
        ("join()", "`join` takes 1 or 2 arguments, but got 0"),
        ("sprintf()", "`sprintf` takes at least 1 argument, but got 0"),
        ("join([], 1)", "argument 2 of `join` must be a string, but is the integer 1"),
        (
            "versioncmp(12, '11')",
            "argument 1 of `versioncmp` must be a string, but is the integer 12",
        ),
        (
            "regsubst([a, 1], a, b)",
            "argument 1 of `regsubst` has the integer 1 at `1`, which must be a string",
        ),
        ("[].each", "`each` needs a block, such as `|$value| { ... }`"),
        ("[].each |$a, $b, $c| { }", "the block of `each` must have 1 or 2 parameters, but has 3"),
        ("[].join |$a| { }", "`join` takes no block"),
    ] {
        assert_eq!(message_of(source), expected);
    }
}

#[test]
fn a_mismatch_names_the_innermost_place_that_is_wrong() {
    for (expected_type, value, phrase) in [
        ("Port", "'x'", "must be an integer from 1 to 65535, but is the string \"x\""),
        ("Optional[Enum[b, a]]", "1", "must be `a` or `b`, but is the integer 1"),
        ("Ports", "[]", "must be a list of at least 1 item, but is an empty list"),
        ("Rec", "{}", "has no key `a`"),
        ("Rec", "{a => 1, b => {}}", "has no key `a` at `b`"),
        (
            "Tree",
            "{a => [{b => undef}]}",
            "has undef at `a.0.b`, which must be an integer, a hash or a list",
        ),
        (
            "Struct[{port => Any}]",
            "{prot => 1}",
            "may not have the key `prot`, but may have `port`",
        ),
        (
            "Hash[String, Any]",
            "{1 => 2}",
            "has the integer 1 as a key, but each key must be a string",
        ),
        ("Integer", "$secret", "must be an integer, but is a secret string"),
    ] {
        let message = message_of(&format!("assert_type({expected_type}, {value})"));
        assert_eq!(message, format!("the value of `assert_type` {phrase}"));
    }
}

#[test]
fn what_is_computed_from_a_secret_is_secret_and_what_is_moved_keeps_its_taint() {
    for (source, expected) in [
        ("$secret.upcase", "[redacted]"),
        ("$secret[0, 2]", "[redacted]"),
        ("$secret.length", "[redacted]"),
        ("$secret.length + 1", "[redacted]"),
        ("$secret.sort", "[redacted]"),
        ("$secret.split('n')", "[[redacted], [redacted]]"),
        ("$secret.match(/c(.)/)", "[[redacted], [redacted]]"),
        ("$secret.map |$letter| { $letter }[0]", "[redacted]"),
        ("$secret.scanf('%2s') |$found| { \"${found}\" }", "[redacted]"),
        ("[$secret, a].join", "[redacted]"),
        ("[$secret, a].length", "2"),
        ("[$secret, a].sort", "[\"a\", [redacted]]"),
        ("[$secret, 'A'].upcase", "[[redacted], \"A\"]"),
        ("[a] + $secret", "[\"a\", [redacted]]"),
        ("{a => $secret}.keys", "[\"a\"]"),
        ("md5($secret)", "[redacted]"),
        ("pick(undef, $secret, a)", "[redacted]"),
        ("pick(a, $secret)", "\"a\""),
        (
            "deep_merge({a => {b => $secret}}, {a => {c => d}})",
            r#"{"a": {"b": [redacted], "c": "d"}}"#,
        ),
        ("delete([a, b, $secret], b)", "[\"a\", [redacted]]"),
        ("reverse($secret)", "[redacted]"),
        ("fqdn_rotate($secret)", "[redacted]"),
        ("to_yaml({a => $secret})", "[redacted]"),
        ("parsejson(\"[\\\"${secret}\\\", 1]\")", "[[redacted], [redacted]]"),
        ("seeded_rand(100, $secret)", "[redacted]"),
        ("pw_hash(Sensitive(a), md5, salt)", "[redacted]"),
        ("String([$secret])", "[redacted]"),
        ("Binary($secret, '%s')", "[redacted]"),
        ("File[$secret]", "[redacted]"),
        ("type($secret)", "[redacted]"),
        ("URI(\"http://${secret}/\").host", "[redacted]"),
        ("Sensitive(a).unwrap", "[redacted]"),
        ("\"${Sensitive(a)}\"", "\"Sensitive [value redacted]\""),
        ("\"${Deferred(f, [$secret])}\"", "[redacted]"),
        ("Deferred(f, [$secret])", "Deferred({'name' => 'f', 'arguments' => [[redacted]]})"),
    ] {
        let value = Evaluator::with_aliases().run(source).unwrap();
        assert_eq!(format!("{value:?}"), expected, "{source}");
    }
}

#[test]
fn no_message_shows_a_secret() {
    assert_eq!(message_of("fail('wrong:', $secret)"), "wrong: [redacted]");
    for source in [
        "assert_type(Enum[$secret], 1)",
        "assert_type(Struct[{}], {$secret => 1})",
        "Type($secret.capitalize)",
        "Integer($secret)",
        "Regexp(\"(${secret}\")",
        "$secret + 1",
        "Class[\"${secret}!\"]",
        "{a => 1}.get(\"a.${secret}\")",
        "call($secret)",
        "Deferred($secret).call",
        "validate_re($secret, x)",
        "validate_re(x, [$secret])",
        "validate_re(x, y, $secret)",
        "validate_legacy(Integer, $secret, a)",
        "parsejson($secret)",
        "parseyaml(\"*${secret}\")",
    ] {
        assert!(!message_of(source).to_lowercase().contains(SECRET), "{source}");
    }
}

#[test]
fn warnings_reach_the_compile_with_their_taint_and_notices_do_not() {
    let evaluator = Evaluator::with_aliases();
    evaluator.run("[notice(a), warning(a, [1]), err($secret)]").unwrap();
    assert_eq!(format!("{:?}", evaluator.warnings.borrow()), "[\"a [1]\", [redacted]]");
}

#[test]
fn a_huge_or_deep_result_is_refused() {
    for (source, expected) in [
        ("Array(1000000000000)", "larger than"),
        ("1000000000000.reverse_each", "larger than"),
        ("[1].slice(1000000000000) |*$all| { }", "larger than"),
        ("30.reduce([1]) |$list, $_| { [$list, $list] }", "larger than"),
        ("30.reduce(Any) |$inner, $_| { Tuple[$inner, $inner] }", "larger than"),
        ("200.reduce([]) |$list, $_| { [$list] }", "nests more than"),
        ("300.reduce(Any) |$inner, $_| { Array[$inner] }", "nests more than"),
        ("String(1, '%2000000000d')", "MiB"),
        ("seeded_rand_string(1000000000000, a)", "MiB"),
        ("Timespan(1).strftime('%2000000000S')", "MiB"),
    ] {
        assert!(message_of(source).contains(expected), "{source}");
    }
}

#[test]
fn an_alias_that_is_only_itself_is_refused() {
    for definitions in ["type A = A", "type A = B type B = A", "type A = Variant[A, B] type B = A"]
    {
        assert!(Evaluator::new(definitions).is_err(), "{definitions}");
    }
}

#[test]
fn aliases_that_are_among_each_others_choices_match_only_the_other_choices() {
    let evaluator =
        Evaluator::new("type A = Variant[Integer, B] type B = Variant[String, A]").unwrap();
    let answers = evaluator.run("[a =~ A, 1 =~ B, 1.5 =~ A, A == B, A >= Float]").unwrap();
    assert_eq!(format!("{answers:?}"), "[true, true, false, true, false]");
}

#[test]
fn a_recursive_alias_is_freed() {
    let alias = Alias::new("Nested");
    alias.define(Type::array(alias.reference(), None)).unwrap();
    let (weak, reference) = (Arc::downgrade(&alias), alias.reference());
    drop(alias);
    assert_eq!(reference.matches(&Value::from(&json!([[], [[]]]))), Ok(true));
    drop(reference);
    assert!(weak.upgrade().is_none());
}

#[test]
fn strict_arithmetic_refuses_a_string() {
    assert_eq!(operators::add(&"1".into(), &1.into(), false), Ok(2.into()));
    assert!(operators::add(&"1".into(), &1.into(), true).is_err());
}

#[test]
fn the_catalog_has_text_for_what_json_lacks() {
    let source = "[/a/, default, Integer[1], File['/a'], Class['a::b'], \
                  Binary('YQ=='), {1 => undef}, Sensitive(b)]";
    let value = Evaluator::with_aliases().run(source).unwrap();
    let sensitive = json!({"__ptype": "Sensitive", "__pvalue": "b"});
    let expected = json!([
        "/a/", "default", "Integer[1]", "File[/a]", "Class[A::B]", "YQ==", {"1": null}, sensitive
    ]);
    assert_eq!(catalog_json(&value, Secrets::Show), expected);
    assert_eq!(catalog_json(&value, Secrets::Redact)[7]["__pvalue"], "[redacted]");
}
