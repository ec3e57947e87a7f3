use super::Repo;

fn template(name: &str, text: &str) -> Repo {
    Repo::of(&format!(" [{{ file: /a, template: {name} }}]"))
        .file(&format!("modules/app/templates/{name}"), text)
}

fn render(text: &str) -> String {
    template("t.j2", text).attributes()[0]["content"].as_str().unwrap().to_owned()
}

#[test]
fn templates_keep_their_newline_escape_nothing_and_print_only_what_has_text() {
    for name in ["a.html", "a.xml", "a.json.j2", "a.yaml"] {
        assert_eq!(
            template(name, "{{ '<\"&' }} {{ 1 < 2 }}\n").attributes()[0]["content"],
            "<\"& true\n"
        );
    }
    assert_eq!(render("\u{feff}a\r\n  {% if true %}\r\nb\r\n  {% endif %}\r\n"), "a\nb\n");
    assert_eq!(render("{{ false | upper }} {{ [true] | map('string') | join }}"), "FALSE true");
    let unprintable = [
        "none",
        "[1]",
        "{}",
        "facts",
        "nothing",
        "facts.os.x",
        "'a' ~ [1]",
        "[none] | join",
        "none | trim",
    ];
    for expression in unprintable {
        template("t.j2", &format!("fine\n{{{{ {expression} }}}}")).fails(&["templates/t.j2:2:"]);
    }
}

#[test]
fn a_missing_key_is_false_in_a_test_and_an_error_as_a_value() {
    let tests = ["x", "x.y.z", "facts.a['b'].c", "not not x.y", "true and x.y", "x.y is defined"];
    for test in tests {
        assert_eq!(
            render(&format!("{{% if {test} %}}yes{{% else %}}no{{% endif %}}")),
            "no",
            "{test}"
        );
        assert_eq!(
            Repo::of(&format!(" [{{ notice: a, when: \"{test}\" }}]")).order(),
            "",
            "{test}"
        );
    }
    Repo::of(" [{ notice: '{{ facts.os.famly }}' }]")
        .fails(&["`facts.os.famly` is not defined", "did you mean `family`?"]);
    template("t.j2", "\n  a {{ trustd.hostname }}").fails(&[
        "`trustd` is not defined",
        "t.j2:2:8",
        "did you mean `trusted`?",
    ]);
    Repo::of(" [{ notice: a, when: facts.os.famly == 'Debian' }]")
        .fails(&["did you mean `family`?"]);
    Repo::of(" [{ notice: a, for: n in nothing }]").fails(&["`nothing` is not defined"]);
}

#[test]
fn text_is_never_ordered_against_a_number() {
    for test in [
        "facts.os.release.major >= 12",
        "1 < 2 < '3'",
        "'9' is gt 1",
        "['9'] | select('<', 1) | list",
    ] {
        Repo::of(&format!(" [{{ notice: a, when: \"{test}\" }}]")).fails(&["use `| int`"]);
    }
}

#[test]
fn templates_import_include_and_are_replaced_by_the_site() {
    let repo =
        template("t.j2", "{% from 'lib:m.j2' import twice %}{{ twice(1) }}{% include 'part.j2' %}")
            .file(
                "modules/lib/templates/m.j2",
                "{% macro twice(x) %}{{ x }}{% include 'part.j2' %}{{ x }}{% endmacro %}",
            )
            .file("modules/lib/templates/part.j2", "-")
            .file("modules/app/templates/part.j2", "the module's")
            .file("templates/app/part.j2", " {{ trusted.hostname }}");
    assert_eq!(repo.attributes()[0]["content"], "1-1 web1");
    repo.file("templates/app/part.j2", "\n\n{{ oops }}").fails(&["templates/app/part.j2:3:4"]);
}

#[test]
fn only_a_whole_expression_keeps_its_type() {
    let repo = Repo::new(
        r#"
let:
  all: ["{{ 1 }}", "{{ 1 }}{{ 2 }}", " {{ 1 }}", "{{- [1] -}}", "{{ {'a': '}}'} }}", "{% raw %}{{ 1 }}{% endraw %}", {"{{ 'k' }}": 1}]
resources: [{ notice: "{{ all | to_json }}" }]"#,
    );
    assert_eq!(repo.order(), r#"Notice[[1,"12"," 1",[1],{"a":"}}"},"{{ 1 }}",{"k":1}]]"#);
}
