use serde_json::json;

use super::{Repo, text};

const CANARY: &str = "hunter2";

/// `db` is a hash with one secret leaf.
fn with_secret(entries: &str) -> Repo {
    Repo::new(&format!(
        "params:\n  db: {{ type: 'Struct[{{user => String, password => Sensitive[String]}}]' }}\n\
         let: {{ password: '{{{{ db.password }}}}' }}\nresources:{entries}"
    ))
    .data(&format!("app::db: {{ user: app, password: {CANARY} }}"))
    .file("modules/app/templates/inner", "{{ value }}")
    .file("modules/app/templates/included", "{{ db.password }}")
    .manifest("app::d", "{kind: define, params: {n: {type: Integer}}}")
}

fn message(template: &str) -> String {
    let repo = with_secret(&format!(" [{{ notice: a, message: {} }}]", json!(template)));
    repo.attributes()[0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn whatever_is_made_from_a_secret_is_secret() {
    let templates = [
        "{{ password }}",
        "pw={{ db.password }}",
        "{{ password | base64 | upper }}",
        "{{ password[:3] }}",
        "{{ db | to_json }}",
        "{{ db | to_yaml }}",
        "{{ db | to_toml }}",
        "{{ db | pprint }}",
        "{{ '%s' | format(db) }}",
        "{{ db | values | join }}",
        "{{ db | dictsort | flatten | join }}",
        "{{ db | merge({'a': 1}) | to_json }}",
        "{{ (db | values)[1:] | first }}",
        "{{ db.get('password') }}",
        "{{ [db] | map(attribute='password') | join }}",
        "{% for k, v in db.items() %}{{ v }}{% endfor %}",
        "{% macro m() %}{{ password }}{% endmacro %}{{ m() }}",
        "{% include 'included' %}",
        "{{ template('included') }}",
        "{{ template('inner', value=password) }}",
        "{{ params('app').password }}",
        "{{ password ~ (db.user | unwrap) }}",
        "{{ (db.user | unwrap) ~ password }}",
        "{{ lookup('nothing', default=password) }}",
    ];
    for template in templates {
        assert_eq!(message(template), "[redacted]", "{template}");
    }
}

#[test]
fn the_taint_is_per_leaf_and_unwrap_lifts_it() {
    assert_eq!(message("{{ db.user | upper }}"), "APP");
    assert_eq!(message("{% for key in db %}{{ key }} {% endfor %}"), "user password ");
    assert_eq!(message("{{ (db | merge({'a': 1})).user }}"), "app");
    assert_eq!(message("<{{ password | unwrap }}>"), "<hunter2>");
    assert_eq!(message("{{ db | unwrap | to_json }}"), r#"{"user":"app","password":"hunter2"}"#);
    let repo =
        with_secret(" [{ notice: '{{ key }}', message: '{{ value }}', for: 'key, value in db' }]");
    assert_eq!(repo.attributes(), json!([{"message": "app"}, {"message": "[redacted]"}]));
}

#[test]
fn no_error_shows_a_secret() {
    let entries = [
        "notice: '{{ password }}'",
        "notice: a, tag: '{{ password }}'",
        "notice: a, require: 'File[{{ password }}]'",
        "file: a, path: '/{{ password }}'",
        "file: /a, mode: '{{ password }}'",
        "file: /a, template: '{{ password }}'",
        "file: /a, source: '{{ password }}'",
        "file: /a, attributes: {'{{ password }}': 1}",
        "file: /a, attributes: '{{ password }}'",
        "notice: a, noop: '{{ password }}'",
        "notice: a, for: x in password",
        "include: '{{ password }}'",
        "app::d: a, n: '{{ password }}'",
        "assert: 'false', message: 'not {{ password }}'",
        "notice: '{{ fail(password) }}'",
        "notice: '{{ lookup(password) }}'",
        "notice: '{{ lookup(password ~ \"..\") }}'",
        "notice: '{{ lookup(\"a\", merge=password) }}'",
        "notice: '{{ template(password) }}'",
        "notice: '{{ file(password) }}'",
        "notice: '{{ params(password) }}'",
        "notice: '{{ password | int }}'",
        "notice: '{{ facts[password].x }}'",
        "notice: '{{ [1] | map(password) | list }}'",
        "notice: '{{ password | from_json }}'",
        "notice: '{{ \"a\" | regex_search(password ~ \"(\") }}'",
        "notice: '{% include password %}'",
    ];
    for entry in entries {
        let errors = with_secret(&format!(" [{{ {entry} }}]")).fails(&[".yaml:"]);
        assert!(!errors.contains(CANARY), "{entry}: {errors}");
    }
}

#[test]
fn a_secret_in_a_unit_or_a_command_line_gets_a_warning() {
    let warnings = |entry| text(&with_secret(entry).try_compile().unwrap().warnings);
    assert!(
        warnings(" [{ unit: a.service, content: 'x={{ password }}' }]").contains("LoadCredential")
    );
    assert!(warnings(" [{ exec: a, command: [a, '{{ password }}'] }]").contains("`stdin`"));
    assert_eq!(warnings(" [{ exec: a, stdin: '{{ password }}' }]"), "");
}

#[test]
fn a_private_key_among_a_modules_files_travels_inline_as_a_secret() {
    let key = format!("{}\n-----BEGIN {}-----\n", "x".repeat(20_000), "PRIVATE KEY");
    let repo =
        Repo::of(" [{ file: /key, source: tls/key }, { file: /tls, source: tls, recurse: true }]")
            .file("modules/app/files/tls/key", key);
    assert_eq!(repo.attributes()[0], json!({"content": "[redacted]"}));
    assert_eq!(repo.attributes()[1]["source"], "[redacted]");
    assert_eq!((repo.compile().blobs().len(), repo.snapshot().unwrap().blobs().count()), (0, 0));
}

#[test]
fn ciphertext_is_never_deployed() {
    let using = |key: &str| {
        Repo::of(&format!(" [{{ file: /a, content: \"{{{{ lookup('db').{key} }}}}\" }}]"))
            .data("db: { user: app, password: 'ENC[PKCS7,AAAA]' }")
    };
    assert_eq!(using("user").order(), "File[/a]");
    using("password")
        .fails(&["File[/a] would get a value that is still encrypted", "common.yaml:1"]);
}

#[test]
fn a_secret_is_hidden_as_a_key_and_in_the_error_of_a_function() {
    for template in [
        "{{ {password: 1} | keys | first }}",
        "{% for k in ('{\"' ~ password ~ '\": 1}') | from_json %}{{ k }}{% endfor %}",
        "{{ (password ~ ': 1') | from_yaml | to_json }}",
    ] {
        assert_eq!(message(template), "[redacted]", "{template}");
    }
    let keyed = with_secret(
        " [{ notice: '{{ k }}', for: 'k, v in hash', let: { hash: '{{ {password: 1} }}' } }]",
    );
    assert!(!keyed.fails(&["secret"]).contains(CANARY));
    for made in [
        "{password: 1} | merge({})",
        "{password: 1} | omit('a')",
        "[{password: 1}] | flatten | first",
    ] {
        let lets = format!("let: {{ hash: {} }}", json!(format!("{{{{ {made} }}}}")));
        for entry in
            ["notice: 'a {{ k }}', for: 'k, v in hash'", "file: /a, attributes: '{{ hash }}'"]
        {
            assert!(
                !with_secret(&format!(" [{{ {entry}, {lets} }}]"))
                    .fails(&["error"])
                    .contains(CANARY),
                "{made}"
            );
        }
    }
    let parsed =
        with_secret(r#" [{ file: /a, attributes: "{{ ('content: ' ~ password) | from_yaml }}" }]"#);
    assert_eq!(parsed.attributes()[0]["content"], "[redacted]");
    for call in [
        "lookup(password)",
        "params(password)",
        "template(password)",
        "file(password)",
        "nodes(password)",
        "collect(password)",
        "fail(password)",
        "password | int",
        "password | from_json",
        "'a' | regex_search(password ~ '(')",
        "lookup('a', merge=password)",
        "db[password] ~ ''",
    ] {
        let repo = with_secret(&format!(
            " [{{ notice: a, message: {} }}]",
            json!(format!("{{{{ {call} }}}}"))
        ));
        assert!(!repo.fails(&["error"]).contains(CANARY), "{call}");
    }
}

#[test]
fn secret_attributes_are_listed_in_written_order() {
    let entry = " [{ file: /a, group: \"{{ 'g' | sensitive }}\", template: t, owner: \"{{ 'o' | sensitive }}\" }]";
    let repo = Repo::of(entry).file("modules/app/templates/t", "{{ 'x' | sensitive }}");
    let catalog = repo.try_compile().unwrap().catalog;
    assert_eq!(catalog.resources[0].sensitive, ["group", "content", "owner"]);
}
