use serde_json::json;

use super::Repo;

#[test]
fn loops_conditions_and_groups() {
    let repo = Repo::of(
        r#"
- notice: "{{ key }}={{ double }}"
  for: "key, value in {'b': 1, 'a': 2, 'c': 3}"
  let: { double: "{{ value * 2 }}" }
  when: double < 6
- notice: "{{ a }}{{ b }}"
  for: (a, b) in [[1, 2]]
- for: n in [1, 2]
  when: n == 1
  resources: [{ notice: "then {{ n }}" }]
  else: [{ notice: "else {{ n }}" }]
- notice: { for: "n in [7, 8, 9]", when: n is odd, yield: "{{ n }}" }
- notice: never
  for: n in none
- notice: []
  message: "{{ unevaluated }}""#,
    );
    assert_eq!(
        repo.order(),
        "Notice[b=2] Notice[a=4] Notice[12] Notice[then 1] Notice[else 2] Notice[7] Notice[9]"
    );
}

#[test]
fn a_plain_scalar_is_the_characters_typed() {
    let repo = Repo::new(
        r#"
params: { release: { type: String, default: 1.5 }, ratio: { type: Float, default: 0.50 } }
let: { mode: 644 }
resources:
- { file: /a, mode: 0644, content: no }
- { file: /b, mode: "{{ mode }}", content: true }
- { package: a, ensure: 1.10 }
- { package: b, ensure: "{{ release }}" }
- { exec: a, command: [sleep, 0644, 1.5, "{{ (ratio * 4) | int }}"], timeout: 5 }"#,
    );
    assert_eq!(
        repo.attributes(),
        json!([
            {"content": "no", "mode": "0644"}, {"content": "true", "mode": "0644"},
            {"ensure": "1.10"}, {"ensure": "1.5"},
            {"command": ["sleep", "0644", "1.5", "2"], "timeout": 5},
        ])
    );
}

#[test]
fn a_number_from_hiera_is_no_mode_and_the_error_points_at_the_data() {
    for mode in ["{{ files.a.mode }}", "{{ lookup('app::files.a.mode') | default('0600') }}"] {
        Repo::new(&format!("params: {{ files: }}\nresources: [{{ file: /a, mode: \"{mode}\" }}]"))
            .data("app::files:\n  a:\n    mode: 0644")
            .fails(&[
                "data/common.yaml:3:11",
                "quote it",
                "used at modules/app/manifests/init.yaml:2",
            ]);
    }
}

#[test]
fn attributes_lie_under_the_written_ones_and_null_is_not_given() {
    let repo = Repo::of(
        r#"
- file: /a
  owner: app
  group: ~
  mode: "{{ '0600' if false }}"
  attributes: "{{ lookup('given') }}""#,
    )
    .data("given: { owner: root, group: adm, content: ~, tag: x, noop: true }");
    assert_eq!(repo.attributes(), json!([{"owner": "app", "group": "adm"}]));
    let resource = &repo.compile().resources[0];
    assert!(resource.noop && resource.has_tag("x"));
}

#[test]
fn data_is_never_code() {
    let repo = Repo::of(" [{ notice: a, message: \"{{ lookup('text') }}!\" }]")
        .data("{text: '{{ 1 + 1 }}', resources: {notice: {b: {message: '{{ 1 + 1 }}'}}}}");
    assert_eq!(repo.attributes(), json!([{"message": "{{ 1 + 1 }}!"}, {"message": "{{ 1 + 1 }}"}]));
    Repo::of("").data("resources: {notice: {b: {when: 'true'}}}").fails(&["data may give only"]);
}

#[test]
fn a_fact_cannot_stand_in_for_a_variable_of_the_site() {
    let site = "{classes: [app], nodes: [{match: ^db, variables: {role: db}}]}";
    let repo = Repo::of(" [{ notice: \"{{ role | default('none') }} {{ lookup('seen') }}\" }]")
        .file("site.yaml", site)
        .data("seen: '<%{role}>'");
    assert_eq!(repo.order(), "Notice[none <>]");
}

#[test]
fn duplicates_merge_unless_they_differ() {
    let first = "\n- { file: /a/b, owner: app, tag: one }\n- notice: n";
    let merged = Repo::of(&format!(
        "{first}\n- {{ file: /a//b/, owner: app, mode: '0600', before: 'Notice[n]' }}"
    ));
    assert_eq!(merged.attributes(), json!([{"owner": "app", "mode": "0600"}, {}]));
    assert_eq!(merged.edges(), ["/a/b -Order-> n"]);
    Repo::of(&format!("{first}\n- {{ file: other, path: /a/b/, owner: root }}")).fails(&[
        "File[/a/b] is declared twice, with a different `owner`",
        "init.yaml:4:",
        "first declared at modules/app/manifests/init.yaml:2",
    ]);
    Repo::of("\n- { file: /a, content: x }\n- { file: /a, target: y }").fails(&["not both"]);
}

#[test]
fn sources_go_inline_by_hash_or_as_a_tree() {
    let large = "x".repeat(20_000);
    let repo = Repo::of(
        "
- { file: /small, source: small }
- { file: /large, source: 'lib:large' }
- { file: /tree, source: 'puppet:///modules/lib/dir', recurse: true }
- { file: /local, source: 'file:///etc/hosts' }",
    )
    .file("modules/app/files/small", "a\r\n{{ b }}")
    .file("modules/lib/files/large", &large)
    .file("modules/lib/files/dir/sub/a", "text")
    .file("modules/lib/files/dir/z", [0xff]);
    let sha256 = |bytes: &[u8]| cm_catalog::Digest::of(bytes);
    let attributes = repo.attributes();
    assert_eq!(attributes[0], json!({"content": "a\r\n{{ b }}"}));
    assert_eq!(
        attributes[1]["source"],
        json!({"sha256": sha256(large.as_bytes()), "size": 20_000})
    );
    assert_eq!(
        attributes[2]["source"]["entries"],
        json!([
            {"path": "sub", "kind": "directory"},
            {"path": "sub/a", "kind": "file", "executable": false, "content": "text"},
            {"path": "z", "kind": "file", "executable": false, "sha256": sha256(&[0xff]), "size": 1},
        ])
    );
    assert_eq!(attributes[3]["source"], "/etc/hosts");
    let snapshot = repo.snapshot().unwrap();
    assert!(repo.compile().blobs().iter().all(|blob| snapshot.blobs().any(|it| it.blob == *blob)));
    Repo::of(" [{ file: /a, source: ../../../hiera.yaml }]").fails(&["there is no file"]);
}

#[test]
fn mistakes_in_an_entry_are_named() {
    let cases = [
        ("- pakage: a", "did you mean `package`?"),
        ("- { file: /a, onwer: b }", "did you mean `owner`?"),
        ("- { file: a }", "must be an absolute path"),
        ("- { file: /a, ensure: direcotry }", "did you mean `directory`?"),
        ("- { file: /a, content: a, template: b }", "not both"),
        ("- { when: x, file: /a }", "put its type first"),
        ("- { notice: a, when: '{{ x }}' }", "takes a bare expression"),
        ("- { notice: a, for: x }", "write `for: item in list`"),
        ("- { notice: a, for: x in 'abc' }", "needs a list or a hash"),
        ("- notice: {{ x }}", "put quotes around"),
        ("- notice:", "a title must be text"),
        ("- { include: web, port: 1 }", "write `class:`"),
        ("- include: apq", "did you mean `app`?"),
        ("- { notice: a, require: nothing }", "an edge cannot point at"),
        ("- { notice: a, noop: yes }", "must be true or false"),
        ("- { notice: a, when: yes }", "write `true` or `false`"),
        ("- assert: 1 > 2", "the assertion `1 > 2` does not hold"),
        ("- git", "an entry is a mapping"),
    ];
    for (entry, message) in cases {
        Repo::of(&format!("\n{entry}")).fails(&[message, "modules/app/manifests/init.yaml:2:"]);
    }
}

#[test]
fn one_compile_finds_the_errors_of_every_entry() {
    Repo::of("\n- notice: '{{ a }}'\n- notice: '{{ b }}'").fails(&["`a` is not", "`b` is not"]);
}

#[test]
fn a_directory_that_is_no_repo_is_an_error_and_not_an_empty_catalog() {
    let empty = Repo(tempfile::tempdir().unwrap(), None);
    empty.fails(&["has neither hiera.yaml nor site.yaml"]);
    empty.file("hiera.yml", "version: 5").fails(&["hiera.yml is not read"]);
}

#[test]
fn a_template_is_rendered_after_the_other_attributes_are_checked() {
    let with = |attributes: &str| {
        Repo::of(&format!(" [{{ file: /a, {attributes} }}]"))
            .file("modules/app/templates/bad", "{{ fail('the template') }}")
    };
    with("template: bad, mode: wrong").fails(&["`mode` of `file`"]);
    with("mode: wrong, template: bad").fails(&["`mode` of `file`"]);
    with("template: bad, mode: 0600, tag: a").fails(&["the template", "used at"]);
    with("template: bad, content: a").fails(&["not both"]);
}
