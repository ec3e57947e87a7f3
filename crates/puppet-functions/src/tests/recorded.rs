//! Compares with what Puppet 7.23 answered. Each line of a table is `EXPRESSION  ==>  ANSWER`, or
//! `stdlib VERSION` for the lines after it.

use cm_puppet_value::text::interpolate;
use cm_value::{Kind, Value};

use super::evaluator::Evaluator;

/// Strings are quoted, and what data lacks stands between `<` and `>`.
fn show(value: &Value) -> String {
    match value.kind() {
        Kind::Null => "undef".to_owned(),
        Kind::Str(text) => serde_json::to_string(&**text).unwrap(),
        Kind::Array(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Kind::Hash(map) => {
            let entries = map.iter().map(|(key, item)| format!("{} => {}", show(key), show(item)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Kind::Rich(_) | Kind::Binary(_) => {
            let mut text = String::new();
            interpolate(value, &mut text).unwrap();
            format!("<{}>", text.replace('\n', "\\n"))
        }
        _ => value.scalar_text().unwrap().into_owned(),
    }
}

fn check(table: &str) {
    let mut evaluator = Evaluator::with_aliases();
    for line in table.lines() {
        if let Some((major, minor)) = line.strip_prefix("stdlib ").and_then(|it| it.split_once('.'))
        {
            evaluator.stdlib_version = (major.parse().unwrap(), minor.parse().unwrap());
            continue;
        }
        let (source, expected) = line.split_once("  ==>  ").unwrap();
        let found = evaluator.run(source).map_or_else(|_| "error".to_owned(), |value| show(&value));
        assert_eq!(found, expected, "{source}");
    }
}

#[test]
fn types_are_made_and_printed_as_in_puppet() {
    check(include_str!("tables/types.txt"));
}

#[test]
fn types_match_and_include_as_in_puppet() {
    check(include_str!("tables/matching.txt"));
}

#[test]
fn operators_give_what_puppets_give() {
    check(include_str!("tables/operators.txt"));
}

#[test]
fn constructors_give_what_puppets_give() {
    check(include_str!("tables/constructors.txt"));
}

#[test]
fn formats_are_read_and_written_as_in_puppet() {
    check(include_str!("tables/formats.txt"));
}

#[test]
fn loops_run_and_end_as_in_puppet() {
    check(include_str!("tables/iteration.txt"));
}

#[test]
fn functions_give_what_puppets_give() {
    check(include_str!("tables/functions.txt"));
}

#[test]
fn stdlibs_functions_give_what_each_release_gives() {
    check(include_str!("tables/stdlib.txt"));
}
