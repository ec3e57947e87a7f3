//! JSON and YAML.

use cm_value::testing::{any_value, check};
use cm_value::{Kind, Value};

use super::outcome;
use crate::{json, value, yaml};

#[test]
fn json_is_written_as_by_the_gem() {
    let table = [
        (
            "{a: [1, 2.0, ~], 3: {}}",
            "{\"a\":[1,2.0,null],\"3\":{}} {\n  \"a\": [\n    1,\n    2.0,\n    null\n  ],\n  \"3\": {\n  }\n}",
        ),
        (
            r#"[[], "é/\"\n\x01"]"#,
            "[[],\"é/\\\"\\n\\u0001\"] [\n  [\n\n  ],\n  \"é/\\\"\\n\\u0001\"\n]",
        ),
        ("[.nan]", "JSON::GeneratorError"),
    ];
    for (source, ruby) in table {
        let (value, options) = (yaml::load(source).unwrap(), json::Options::default());
        let both = json::generate(&value, &options)
            .and_then(|plain| Ok(plain + " " + &json::pretty(&value, &options)?));
        assert_eq!(outcome(both), ruby);
    }
}

#[test]
fn json_takes_the_options_of_the_gem() {
    let value = yaml::load("{a: [😀/]}").unwrap();
    let mut options = json::Options {
        indent: Some("\t".to_owned()),
        space_before: Some(" ".to_owned()),
        ascii_only: true,
        escape_slash: true,
        ..json::Options::default()
    };
    assert_eq!(
        outcome(json::pretty(&value, &options)),
        "{\n\t\"a\" : [\n\t\t\"\\ud83d\\ude00\\/\"\n\t]\n}"
    );
    options.max_nesting = 1;
    assert_eq!(outcome(json::pretty(&value, &options)), "JSON::NestingError");
}

#[test]
fn json_is_read_as_by_the_gem() {
    let table = [
        (r#"{"a": [1, -0, 1e2], /* "note" */ "a\.": null}"#, r#"{"a"=>[1, 0, 100.0], "a."=>nil}"#),
        (r#""\ud83d\ude00\/""#, r#""😀/""#),
        ("[1,]", "JSON::ParserError"),
        ("01", "JSON::ParserError"),
        ("NaN", "JSON::ParserError"),
        ("", "JSON::ParserError"),
    ];
    for (source, ruby) in table {
        assert_eq!(outcome(json::parse(source).map(|it| value::inspect(&it))), ruby);
    }
    for source in ["[9223372036854775808]", r#""\ud83d""#, "1e999"] {
        assert!(json::parse(source).unwrap_err().is_unsupported(), "{source}");
    }
}

#[test]
fn yaml_quotes_text_that_would_be_read_as_something_else() {
    let table = [
        ("plain text", "--- plain text\n"),
        ("", "--- ''\n"),
        ("y", "--- \"y\"\n"),
        ("No", "--- 'No'\n"),
        ("null", "--- 'null'\n"),
        ("0644", "--- '0644'\n"),
        ("089", "--- '089'\n"),
        ("1,000", "--- '1,000'\n"),
        ("1.2.3", "--- 1.2.3\n"),
        ("1e3", "--- 1e3\n"),
        ("12:30", "--- '12:30'\n"),
        ("2021-02-28", "--- '2021-02-28'\n"),
        ("2021-02-30", "--- 2021-02-30\n"),
        (":a", "--- \":a\"\n"),
        ("/etc", "--- \"/etc\"\n"),
        (r#"-"a""#, "--- -\"a\"\n"),
        ("a: b", "--- 'a: b'\n"),
        ("a #b", "--- 'a #b'\n"),
        ("<<", "--- !!str '<<'\n"),
        ("é😀", "--- \"é\\U0001F600\"\n"),
        ("a\tb", "--- \"a\\tb\"\n"),
        ("a\n", "--- 'a\n\n  '\n"),
        ("a\nb", "--- |-\n  a\n  b\n"),
        ("a\n\n", "--- \"a\\n\\n\"\n"),
        (" a\nb\n", "--- |2\n   a\n  b\n"),
    ];
    for (text, ruby) in table {
        assert_eq!(outcome(yaml::dump(&text.into(), &yaml::Options::default())), ruby);
    }
}

#[test]
fn yaml_is_laid_out_as_by_psych() {
    let table = [
        ("~", 80, 2, "---\n"),
        (
            "a: ~\nb: [[], {}]\n:c: [[1.0, .inf], {d: true}]",
            80,
            2,
            "---\na:\nb:\n- []\n- {}\n:c:\n- - 1.0\n  - .inf\n- d: true\n",
        ),
        ("{[1]: 2, ~: 3}", 80, 2, "---\n? - 1\n: 2\n! '': 3\n"),
        (
            "{a: {b: [one two three four five]}}",
            12,
            4,
            "---\na:\n    b:\n    - >-\n        one two\n        three\n        four five\n",
        ),
        ("[a]", -2, 2, "ArgumentError"),
    ];
    for (source, width, indentation, ruby) in table {
        let options = yaml::Options {
            line_width: Some(width),
            indentation: Some(indentation),
            ..yaml::Options::default()
        };
        assert_eq!(outcome(yaml::dump(&yaml::load(source).unwrap(), &options)), ruby);
    }
    let bytes = Value::new(Kind::Binary([0xff].into()));
    assert_eq!(outcome(yaml::dump(&bytes, &yaml::Options::default())), "--- !binary |-\n  /w==\n");
}

#[test]
fn shared_containers_are_aliases_only_on_request() {
    let (a, b) = (yaml::load("[1]").unwrap(), yaml::load("{k: 2}").unwrap());
    let value = Value::from(vec![a.clone(), b.clone(), b, a]);
    let dump = |shared_are_aliases| {
        outcome(yaml::dump(
            &value,
            &yaml::Options { shared_are_aliases, ..yaml::Options::default() },
        ))
    };
    assert_eq!(dump(true), "---\n- &2\n  - 1\n- &1\n  k: 2\n- *1\n- *2\n");
    assert_eq!(dump(false), "---\n- - 1\n- k: 2\n- k: 2\n- - 1\n");
}

#[test]
fn yaml_is_read_as_by_psych() {
    let table = [
        ("", "nil"),
        ("é: [yes, 0644, 1_000, '2021-02-28']", r#"{"é"=>[true, 420, 1000, "2021-02-28"]}"#),
        (":a: :b\r\n':c': ':d'", r#"{:a=>:b, ":c"=>":d"}"#),
        ("a: 2021-02-28", "Psych::DisallowedClass"),
        ("a: [", "Psych::SyntaxError"),
    ];
    for (source, ruby) in table {
        assert_eq!(outcome(yaml::load(source).map(|it| value::inspect(&it))), ruby);
    }
    for source in ["[&a 1, *a]", "!ruby/symbol a", "9223372036854775808", "a: 1\n:a: 2"] {
        assert!(yaml::load(source).unwrap_err().is_unsupported(), "{source}");
    }
}

#[test]
fn json_that_was_written_reads_back_without_positions() {
    check(300, any_value(), |value| {
        let options = json::Options::default();
        if let (Ok(text), false) = (json::pretty(&value, &options), value.has_non_text_key()) {
            assert!(json::parse(&text).unwrap().is_identical(&value), "{text}");
        }
    });
}
