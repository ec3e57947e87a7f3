use cm_value::Value;
use serde_json::{Value as Json, json};

use super::Type;

fn verdict(written: &str, value: Json) -> String {
    let parsed = Type::parse(written).unwrap();
    let value = Value::from(&value);
    let conformed = parsed.conform(&value);
    assert_eq!(parsed.accepts(&value), conformed.is_ok(), "{written}: the two checks disagree");
    match conformed {
        Ok(value) => format!("{value:?}"),
        Err(mismatch) => mismatch.explain("x", parsed.has_sensitive()).message.clone(),
    }
}

#[test]
fn each_type_takes_what_it_says_and_no_more() {
    let cases = [
        ("String[2, 3]", json!(["ab", "äöü"]), json!(["a", "abcd", 12, null])),
        ("Integer[1, default]", json!([1, 99]), json!([0, "1", 1.0])),
        ("Float[-0.5, 1]", json!([1.0, -0.5]), json!([1, 1.5])),
        ("Numeric[0]", json!([0, 0.5]), json!([-1, "1"])),
        ("Boolean", json!([true]), json!(["true", 1])),
        ("Scalar", json!([true, 1, "a"]), json!([null, [], {}])),
        ("Enum[a, 'b c', \"it's\"]", json!(["a", "b c", "it's"]), json!(["A", ""])),
        (r"Pattern[/\A\/a+\Z/, '^b$']", json!(["/aa", "b"]), json!(["a", "b\nb"])),
        ("Array[String, 1]", json!([["a"]]), json!([[], [1], "a"])),
        ("Tuple[String, Integer]", json!([["a", 1]]), json!([["a"], [1, "a"], ["a", 1, 2]])),
        ("Tuple[String, Integer, 1]", json!([["a"], ["a", 1, 2]]), json!([[], ["a", 1, "b"]])),
        ("Hash[Enum[a], Port, 1]", json!([{"a": 80}]), json!([{}, {"b": 80}, {"a": 65536}])),
        ("Struct[{a => IP, Optional[b] => Path}]", json!([{"a": "::1"}]), json!([{}, {"a": "x"}])),
        ("Struct[{a => Optional[Host]}, Integer]", json!([{"b": 1}]), json!([{"a": "1.2.3.256"}])),
        ("Variant[Undef, Array[Path]]", json!([null, ["/a"]]), json!(["/a", ["a"]])),
        ("NotUndef", json!([false, ""]), json!([null])),
    ];
    for (written, good, bad) in cases {
        for value in good.as_array().unwrap() {
            assert!(!verdict(written, value.clone()).contains('`'), "{written} refuses {value}");
        }
        for value in bad.as_array().unwrap() {
            assert!(verdict(written, value.clone()).contains("`x"), "{written} takes {value}");
        }
    }
}

#[test]
fn a_mismatch_names_the_innermost_part() {
    let pools = "Hash[String, Variant[Boolean, Struct[{servers => Array[Port, 1]}]]]";
    assert_eq!(
        verdict(pools, json!({"web": {"servers": [80, "x"]}})),
        "`x.web.servers.1` must be an integer from 0 to 65535, but is the string \"x\""
    );
    assert_eq!(verdict(pools, json!({"web": {}})), "`x.web` lacks the key `servers`");
    assert_eq!(verdict(pools, json!({"a": {"server": 1}})), "`x.a` may not have the key `server`");
}

#[test]
fn sensitive_taints_its_part_and_is_never_quoted() {
    let login = "Struct[{user => String, password => Sensitive[String[8]]}]";
    assert_eq!(
        verdict(login, json!({"user": "app", "password": "long enough"})),
        r#"{"user": "app", "password": [redacted]}"#
    );
    assert!(!verdict(login, json!({"user": "app", "password": "canary"})).contains("canary"));
    assert_eq!(verdict("Variant[String, Sensitive[String]]", json!("canary")), "[redacted]");
}

#[test]
fn a_malformed_type_says_what_is_wrong() {
    let cases = [
        ("Strng", "did you mean `String`?"),
        ("Array[string]", "did you mean `String`?"),
        ("Stdlib::Port", "did you mean `Port`?"),
        ("Array[String", "it ends where `,` or `]` should come"),
        ("Hash[String]", "`Hash` is written like `Hash[String, Integer]`"),
        ("Integer[9, 1]", "the first bound of `Integer` is above its second"),
        ("Pattern[/(/]", "the regular expression is not valid"),
        (&"Array[".repeat(100_000), "50 levels"),
    ];
    for (written, expected) in cases {
        let error = Type::parse(written).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
