use cm_diagnostic::FileName;
use cm_value::Value;
use cm_value::testing::check;
use proptest::prelude::*;
use serde_json::json;

use crate::template::testing::Variables;
use crate::template::{Engine, Library, Origin, Program};

fn expressions() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(vec![
        "1",
        "2",
        "n",
        "h.n",
        "h['h'].n",
        "-n",
        "(n)",
        "l[0]",
        "l | length",
    ]);
    leaf.prop_map(str::to_owned).prop_recursive(4, 24, 3, |inner| {
        let forms = prop::sample::select(vec![
            "A + B",
            "A * B",
            "(A)",
            "((A)) - B",
            "(A < B) | int",
            "(A<=B<C) | int",
            "(not A > B) | int",
            "(A if B >= C else C)",
            "(A or B)",
            "(h.h.n and A)",
            "((A) ~ n * 2 ~ (B)) | length",
            "(A) | default(B)",
            "[A, B] | join | length",
            "((not A) < (not B)) | int",
            "(A if h.h.n else B)",
            "{'k': A}.k",
        ]);
        (forms, [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, [a, b, c])| form.replace('A', &a).replace('B', &b).replace('C', &c))
    })
}

/// On what is valid either way, the rewritten source and the shortcut must agree with minijinja.
#[test]
fn rewriting_and_shortcuts_do_not_change_what_an_expression_means() {
    let engine = Engine::new(Library::default(), |_| {});
    let plain = minijinja::Environment::new();
    let scope = Value::from(&json!({"n": 3, "l": [4], "h": {"n": 0, "h": {"n": 5}}}));
    let variables = "{% set n = 3 %}{% set l = [4] %}{% set h = {'n': 0, 'h': {'n': 5} } %}";
    let origin = Origin::File(FileName::new("generated"));
    check(1000, expressions(), |expression| {
        let expected = plain.render_str(&format!("{variables}{{{{ {expression} }}}}"), ()).unwrap();
        for text in [format!("{{{{ {expression} }}}}"), format!("{{{{ {expression}}}}}{{# #}}")] {
            let program = Program::string("app:".into(), text.into(), origin).unwrap();
            let (value, _) = program.run(&engine, Variables::of(&scope)).unwrap();
            assert_eq!(value.scalar_text().unwrap(), expected);
            let shortcut = Variables::of(&scope).walk(&program);
            assert_eq!(shortcut.as_ref().unwrap_or(&value), &value);
        }
    });
}
