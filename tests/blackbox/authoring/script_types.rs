//! Script types, with a program whose answers each test dictates.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Page, Repo, Run, Server};

const DEFINITION: &str = "
protocol: 1
refresh: true
timeout: '{{ limit }}'
params:
  dir: { type: Path }
  ensure: { type: 'Enum[present, absent]', default: present }
  size: { type: 'Optional[Integer]' }
  mode: { type: String, default: 0644 }
  token: { type: 'Optional[Sensitive[String]]' }
  limit: { type: Integer, default: 300 }
";

/// Logs each call, and then runs `$ROOT/observe` or `$ROOT/apply`.
const PROGRAM: &str = r#"#!/bin/sh
request=$(cat)
cd "$ROOT" || exit
printf '%s %s\n' "$1" "$request" >>../calls
. "./$1"
"#;

const OBSERVE: &str = r#"
    if [ -e thing ]; then echo "{\"exists\": true, \"current\": {\"size\": $(cat thing)}}"
    else echo '{"exists": false}'; fi"#;

const APPLY: &str = r#"
    case $request in
        *'"action":"remove"'*) rm thing ;;
        *) printf '%s\n' "$request" | sed 's/.*"attributes":{[^}]*"size":\([0-9]*\).*/\1/' >thing ;;
    esac"#;

fn site(resources: &str) -> Repo {
    let repo = Repo::with(resources);
    let program = PROGRAM.replace("$ROOT", repo.root().to_str().unwrap());
    repo.write("modules/site/types/thing.yaml", DEFINITION);
    repo.write("modules/site/types/thing", program);
    answers(&repo, "observe", OBSERVE);
    answers(&repo, "apply", APPLY);
    repo
}

fn answers(repo: &Repo, call: &str, script: &str) {
    fs::write(repo.root().join(call), script).unwrap();
}

/// Returns the calls of the program since this function was last called.
fn calls(repo: &Repo) -> Vec<(String, Value)> {
    let path = repo.root().with_file_name("calls");
    let log = fs::read_to_string(&path).unwrap_or_default();
    fs::write(path, "").unwrap();
    let split = log.lines().map(|line| line.split_once(' ').unwrap());
    split.map(|(call, request)| (call.into(), serde_json::from_str(request).unwrap())).collect()
}

fn verbs(repo: &Repo) -> Vec<String> {
    calls(repo).into_iter().map(|(call, _)| call).collect()
}

const ONE: &str = "- { site::thing: a, dir: /d, size: 1 }";

#[test]
fn the_example_of_the_manual_runs() {
    let repo = Repo::empty();
    let file = repo.root().join("app.json");
    let page =
        Page::read("guides/script-types.md").replacing("/tmp/app.json", file.to_str().unwrap());
    assert_eq!(page.run_in(&repo.path()), 5);
}

#[test]
fn it_is_created_updated_and_removed_and_noop_only_observes() {
    let repo = site(ONE);
    repo.apply("--noop").exits(2).says("+ Site::Thing[a]  create");
    repo.resources("- { site::thing: a, dir: /d, size: 1, noop: true }").apply("").exits(2);
    assert_eq!(verbs(&repo), ["observe", "observe"]);
    repo.resources(ONE).converges();
    repo.resources("- { site::thing: a, dir: /d, size: 2 }").converges().says("size 1 -> 2");
    repo.resources("- { site::thing: a, dir: /d, ensure: absent }").converges().says("remove");
    assert!(!repo.root().join("thing").exists());
}

/// Users' programs depend on every part of these requests.
#[test]
fn the_requests_of_protocol_1_never_change() {
    let repo = site(ONE);
    let first = r#"{"exists": true, "current": {"size": 5, "mode": "0644"}, "memo": [7]}"#;
    answers(&repo, "observe", &format!("[ -e thing ] || exec echo '{first}'\n{OBSERVE}"));
    repo.apply("").exits(2);
    let attributes = json!(
        {"dir": "/d", "ensure": "present", "size": 1, "mode": "0644", "token": null, "limit": 300}
    );
    let observe =
        json!({"protocol": 1, "type": "site::thing", "title": "a", "attributes": attributes});
    let apply = json!({
        "protocol": 1, "type": "site::thing", "title": "a", "attributes": attributes,
        "action": "update", "changed": ["size"], "refresh": null,
        "current": {"size": 5, "mode": "0644"}, "memo": [7],
    });
    let expected = [("observe", observe.clone()), ("apply", apply), ("observe", observe)];
    assert_eq!(calls(&repo), expected.map(|(call, request)| (call.to_owned(), request)));
}

#[test]
fn it_takes_edges_duplicates_tags_and_refreshes() {
    let with = |content: &str| {
        format!(
            "- {{ exec: 'echo >>$ROOT/ran', refreshonly: true, subscribe: 'Site::Thing[a]' }}
- {{ site::thing: a, dir: /d, tag: own }}
- {{ site::thing: a, dir: /d, size: 1, mode: 0600 }}
- {{ file: $ROOT/conf, content: {content}, reload: {{ site::thing: a }} }}"
        )
    };
    let repo = site(&with("one"));
    let catalog = repo.cm("compile test").run().succeeds().json();
    let thing = &catalog["resources"][1];
    assert_eq!(
        (&thing["type"], &thing["attributes"]["mode"]),
        (&json!("site::thing"), &json!("0600"))
    );
    repo.converges();
    calls(&repo);

    repo.resources(&with("two")).apply("--tags file").exits(2);
    assert_eq!(verbs(&repo), [""; 0]);
    repo.apply("--tags site::thing").exits(2).says("Site::Thing[a]  reload (for File[");
    let (_, request) = &calls(&repo)[1];
    assert_eq!((&request["action"], &request["refresh"]), (&json!("refresh"), &json!("reload")));
    repo.apply("--tags own").exits(0);
    repo.apply("").exits(2);
    assert_eq!(fs::read_to_string(repo.root().join("ran")).unwrap(), "\n\n");

    repo.write("modules/site/types/thing.yaml", DEFINITION.replace("refresh: true", ""));
    repo.resources(&with("three")).apply("").exits(2).never_says("Site::Thing");
    repo.resources(&format!("{ONE}\n- {{ site::thing: a, size: 2 }}"));
    repo.apply("").exits(1).says("Site::Thing[a] is declared twice, with a different `size`");
}

#[test]
fn every_way_that_a_program_can_fail_fails_its_resource_and_skips_its_dependents() {
    let repo = site(&format!("{ONE}\n- {{ file: $ROOT/after, require: 'Site::Thing[a]' }}"));
    for (call, script, expected) in [
        ("observe", "echo broken >&2; exit 3", "its `observe` exited with status 3"),
        ("observe", "echo hello", "it is no JSON object"),
        ("observe", "", "missing field `exists`"),
        ("observe", r#"echo '{"exists": true, "curent": {}}'"#, "unknown field `curent`"),
        ("observe", r#"echo '{"exists": true, "current": {"sise": 1}}'"#, "did you mean `size`"),
        ("observe", r#"echo '{"error": "it has data"}'"#, "it has data"),
        ("observe", "head -c 5000000 /dev/zero | tr '\\0' ' '; echo {}", "longer than the limit"),
        ("observe", "no-such-program", "needs a program that is not installed"),
        ("apply", "kill -KILL $$", "its `apply` was killed by SIGKILL"),
        ("apply", "", "its `observe` still calls for `create`"),
    ] {
        answers(&repo, "observe", OBSERVE);
        answers(&repo, call, script);
        repo.apply("").exits(4).says(expected).says("1 failed, 1 skipped");
    }
    answers(&repo, "apply", r#"echo '{"pending": "it is booting", "warnings": ["no ACLs here"]}'"#);
    repo.apply("").exits(2).says("it is booting").says("warning: Site::Thing[a]: no ACLs here");
    assert!(!repo.root().join("after").exists());

    answers(&repo, "observe", "exec sleep 1000");
    repo.resources("- { site::thing: a, dir: /d, limit: 1 }");
    repo.apply("").exits(4).says("timed out after 1 s");
}

#[test]
fn under_noop_what_an_earlier_resource_may_install_is_no_failure() {
    let repo = site(ONE);
    repo.write("modules/site/types/thing", "#!/no/such/interpreter\n");
    repo.apply("--noop").exits(4).says("interpreter");
    repo.resources(&format!("- exec: 'true'\n{ONE}"));
    repo.apply("--noop").exits(2).says("cannot be checked yet");
}

#[test]
fn a_secret_goes_by_standard_input_and_shows_nowhere() {
    let repo = site(r#"- { site::thing: a, dir: /d, size: 1, token: 'hunter2"x' }"#);
    repo.cm("compile test").run().succeeds().never_says("hunter2");
    let echo = r#"'hunter2\"x'"#;
    let talkative = format!(
        r#"grep -c hunter2 /proc/$$/cmdline /proc/$$/environ >../seen
        printf '{{"exists": true, "current": {{"token": "old-secret"}}, "changes": ["use %s"],
            "message": "with %s", "warnings": ["weak %s"], "diff": "+ %s"}}' {echo} {echo} {echo} {echo}"#
    );
    for (script, shown) in [
        (&*talkative, "token [redacted] -> [redacted], use [redacted]"),
        (&*talkative, "weak [redacted]"),
        (&format!(r#"printf '{{"error": "%s is refused"}}' {echo}"#), "[redacted] is refused"),
        (r#"echo "$request" | base64 >&2; exit 1"#, "status 1:\n    [redacted]"),
        (r#"echo "{\"exists\": $request}""#, "not valid:\n    [redacted]"),
    ] {
        answers(&repo, "observe", script);
        repo.apply("--noop").says(shown).never_says("hunter2").never_says("old-secret");
        repo.apply("--noop --json").never_says("hunter2").never_says("old-secret");
    }
    assert_eq!(calls(&repo)[0].1["attributes"]["token"], "hunter2\"x");
    let seen = fs::read_to_string(repo.root().with_file_name("seen")).unwrap();
    assert_eq!(seen.matches(":0\n").count(), 2, "{seen}");
}

#[test]
fn validate_finds_what_is_wrong_with_a_type_or_its_use() {
    let (definition, program) = ("modules/site/types/thing.yaml", "modules/site/types/thing");
    site(ONE).cm("validate --strict").run().succeeds();
    for (file, text, expected) in [
        (definition, "params: {}", "add `protocol: 1`"),
        (definition, "protocol: 2", "speaks only `protocol: 1`"),
        (definition, "protocol: 1\nresources: []", "a script type has no key `resources`"),
        (definition, "protocol: 1\ntimeout: 0", "`timeout` must be"),
        (definition, "protocol: 1\nprogram: ../module.yaml", "has no program"),
        (definition, "protocol: 1\nparams: { dir: { type: Path } }", "no parameter `size`"),
        (definition, &DEFINITION.replace("[Integer]", "[Boolean]"), "must be a boolean"),
        (program, "echo", "must start with a line such as `#!/bin/sh`"),
        (program, "#!/bin/sh\r\n", "CRLF"),
        ("modules/site/manifests/thing.yaml", "kind: define", "is also called `site::thing`"),
    ] {
        site(ONE).write(file, text).cm("validate").run().exits(2).says(expected);
    }
}

#[test]
fn the_program_travels_by_its_hash_and_the_report_names_the_type() {
    let repo = site(ONE);
    let server = Server::start(&repo);
    let agent = server.agent("web1");
    agent.run("").says("+ Site::Thing[a]");
    assert_eq!(server.reports("web1")[0]["events"][0]["resource"], "Site::Thing[a]");

    let kept = || fs::read_dir(agent.state().join("types")).unwrap().map(|it| it.unwrap().path());
    let first = kept().next().unwrap();
    fs::write(&first, "#!/bin/sh\nexit 9\n").unwrap();
    agent.run("").says("no changes");

    let newer = r#"#!/bin/sh
        echo '{"exists": true, "message": "the second version"}'"#;
    repo.write("modules/site/types/thing", newer);
    server.deploy();
    agent.run("").says("the second version");
    assert!(kept().count() == 1 && !first.exists());
}
