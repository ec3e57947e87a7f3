//! The walk of simple templates, against minijinja's machine.

use std::cell::Cell;

use cm_diagnostic::FileName;
use cm_value::testing::check;
use cm_value::{Map, Value};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::template::testing::Variables;
use crate::template::{Engine, Library, Origin, Program, Walk};

fn scope() -> Value {
    let plain = json!({"a": "outer", "b": 7, "n": 3, "z": 0, "big": i64::MAX, "s": "x", "e": "", "t": true,
        "null": null, "f": 0.5, "l": ["p", 0, true], "ll": [[1], []], "no": [],
        "h": {"n": 2, "b": "x", "a": false, "h": {}}, "cased": {"b": 1, "C": 2, "A": 3}});
    let secret = Value::from("x").into_secret();
    let mut scope = Map::from(plain.as_object().unwrap());
    scope.insert("held", Map::from_iter([("n", 1.into()), ("k", secret.clone())]).into());
    scope.insert("secret", secret);
    scope.into()
}

fn operands() -> impl Strategy<Value = String> {
    let words = "a b a b n z big s e t f h.n h['b'] h.a 1 'x' 1.5 true loop.index loop.index0 loop.first \
                 loop.last null l no h.h h.gone h.gone.n s.n gone range secret held held.n held.k";
    let one = select(words.split_whitespace().collect::<Vec<_>>());
    let sum = (one.clone(), select(&["+", "-", "*"][..]), one.clone());
    prop_oneof![6 => one.prop_map(String::from), 1 => sum.prop_map(|(a, op, b)| format!("{a} {op} {b}"))]
}

fn tests() -> impl Strategy<Value = String> {
    let equal = (operands(), select(&["==", "!="][..]), operands());
    let leaf =
        prop_oneof![3 => operands(), 1 => equal.prop_map(|(a, op, b)| format!("{a} {op} {b}"))];
    leaf.prop_recursive(2, 4, 2, |inner| {
        let both = (inner.clone(), select(&["and", "or"][..]), inner.clone());
        prop_oneof![
            inner.prop_map(|test| format!("not ({test})")),
            both.prop_map(|(a, op, b)| format!("({a}) {op} ({b})")),
        ]
    })
}

fn templates() -> impl Strategy<Value = String> {
    let loops = "a in l;b in ll;a in b;a in no;a in h;a, b in h | items;a, b in h | dictsort;\
                 b, a in cased | dictsort;a, a in cased | items;a in held;a, b in held | items;a in s";
    let loops = select(loops.split(';').collect::<Vec<_>>());
    let leaf =
        prop_oneof![Just("- \n".to_owned()), operands().prop_map(|it| format!("{{{{ {it} }}}}"))];
    leaf.prop_recursive(3, 8, 2, move |inner| {
        let choice = (tests(), inner.clone(), inner.clone());
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(one, other)| one + &other),
            choice.prop_map(|(t, a, b)| format!("{{% if {t} %}}{a}{{% else %}}{b}{{% endif %}}")),
            (loops.clone(), inner)
                .prop_map(|(l, body)| format!("{{% for {l} %}}\n{body}{{% endfor %}}")),
        ]
    })
}

#[test]
fn a_walk_gives_the_text_and_taint_that_a_run_would_or_nothing() {
    let (engine, scope, taken) = (Engine::new(Library::default(), |_| {}), scope(), Cell::new(0));
    let origin = Origin::File(FileName::new("generated"));
    check(3000, templates(), |text| {
        let program = Program::template("app:".into(), text.into(), origin).unwrap();
        if let Some(walked) = Variables::of(&scope).walk(&program) {
            let (run, _) = program.run(&engine, Variables::of(&scope)).unwrap();
            assert_eq!((walked.as_str(), walked.is_secret()), (run.as_str(), run.is_secret()));
            taken.update(|count| count + 1);
        }
    });
    assert!(taken.get() > 1000, "only {} were walked", taken.get());
}

#[test]
fn a_walked_test_holds_when_a_run_would() {
    let (engine, scope, taken) = (Engine::new(Library::default(), |_| {}), scope(), Cell::new(0));
    let origin = Origin::File(FileName::new("generated"));
    check(1000, tests(), |text| {
        let program = Program::expression("app:".into(), text.into(), origin, true).unwrap();
        if let Some(holds) =
            Walk::new(&*Variables::of(&scope)).holds(program.shortcut().unwrap()).unwrap()
        {
            assert_eq!(Value::from(holds), program.test(&engine, Variables::of(&scope)).unwrap().0);
            taken.update(|count| count + 1);
        }
    });
    assert!(taken.get() > 200, "only {} were walked", taken.get());
}
