//! What the agent does to keep secrets off the screen, out of reports, and private on the node.

use super::Root;
use crate::support::{Repo, Run};

const CANARY: &str = "canary-7f3a";

/// `$SECRET` in `resources` stands for a secret that holds the canary.
fn with_secret(repo: &Repo, resources: &str) {
    let options = "lookup_options: { token: { convert_to: Sensitive } }";
    repo.write("hieradata/common.yaml", format!("classes: [site]\ntoken: {CANARY}\n{options}\n"));
    repo.resources(&resources.replace("$SECRET", "{{ lookup('token') }}"));
}

#[test]
fn a_file_gets_no_diff_while_it_has_a_secret_or_as_it_loses_it() {
    let repo = Repo::with("- notice: none");
    let file = |content| format!("- {{ file: $ROOT/f, content: \"{content}\", mode: '0644' }}");
    repo.put("f", "context\nold\n");
    with_secret(&repo, &file("context\\n$SECRET\\n"));
    for flags in ["--noop", "--noop --json", "--diff"] {
        repo.apply(flags)
            .exits(2)
            .says("secret, so no diff")
            .never_says(CANARY)
            .never_says("context");
    }
    repo.resources(&file("context\\nplain\\n"));
    for flags in ["--noop", "--diff"] {
        repo.apply(flags).exits(2).says("secret, so no diff").never_says(CANARY);
    }
    repo.resources(&file("context\\nnewer\\n")).apply("--noop").says("-plain");
}

#[test]
fn a_private_file_or_key_that_cm_knows_nothing_of_gets_no_diff() {
    let repo = Repo::with(
        "- { file: $ROOT/private, content: \"one\\n\" }
- { file: $ROOT/key, content: x, show_diff: true }
- { file: $ROOT/copy, source: $ROOT/original }
- { file: $ROOT/hidden, content: x, show_diff: false }",
    );
    repo.sh(&format!(
        "umask 022; echo {CANARY} | tee private original hidden; chmod 600 private original
         printf -- '-----BEGIN EC PRIVATE KEY-----\\n{CANARY}\\n' >key"
    ));
    repo.apply("--noop").says("4 would change").never_says(CANARY);
    repo.apply("--diff").exits(2).never_says(CANARY);
    assert_eq!(repo.mode("copy"), 0o600);
    repo.resources("- { file: $ROOT/private, content: two }").apply("--noop").says("-one");
}

#[test]
fn a_report_holds_neither_a_diff_nor_a_hash() {
    let repo = Repo::with("- { file: $ROOT/f, content: fresh }");
    repo.put("f", "stale");
    let report = repo.apply("--json --diff").exits(2).json();
    assert_eq!(report["events"][0]["changes"], serde_json::json!([{"what": "content"}]));
    assert!(report["events"][0].get("message").is_none());
}

#[test]
fn failures_and_messages_keep_the_secret() {
    let repo = Repo::with("- notice: none");
    with_secret(
        &repo,
        r#"
        - { exec: echoed, command: "rev; exit 1", stdin: "$SECRET" }
        - { exec: logged, command: "echo $T", environment: { T: "$SECRET" }, logoutput: true }
        - { exec: missing, command: ["$SECRET"] }
        - { exec: guarded, command: "true", unless: "$SECRET" }
        - { file: $ROOT/refused, content: "$SECRET", validate_cmd: "cat %; false" }
        - { file: $ROOT/link, target: "$SECRET" }
        - { file: $ROOT/owned, owner: "$SECRET" }
        - { file: $ROOT/key, content: "$SECRET" }
        - { exec: nosy, command: "cat $ROOT/key; false" }
        - { file: $ROOT/fetched, source: "http://ada:hunter2@127.0.0.1:1/f?t=hunter2" }
        - { notice: told, message: "$SECRET" }"#,
    );
    let reversed: String = CANARY.chars().rev().collect();
    for flags in ["--noop", "", "--json"] {
        let run = repo.apply(flags).says("[redacted]");
        run.never_says(CANARY).never_says(&reversed).never_says("hunter2");
        repo.sh("rm -f link");
    }
    repo.sh(&format!("! grep -r {CANARY} ../state"));
}

#[test]
fn a_validator_does_not_show_the_copy_of_a_private_file() {
    let repo =
        Repo::with(r#"- { file: $ROOT/copy, source: $ROOT/key, validate_cmd: "cat %; false" }"#);
    repo.sh(&format!("echo {CANARY} >key; chmod 600 key"));
    repo.apply("").says("the new content was refused").never_says(CANARY);
}

#[test]
fn secret_files_and_the_agents_state_are_private() {
    let repo = Repo::with("- notice: none");
    with_secret(
        &repo,
        "- { file: $ROOT/new, content: \"$SECRET\" }\n- { file: $ROOT/old, content: x }",
    );
    repo.sh("echo before >old; mkdir -m 755 ../state");
    repo.converges();
    assert_eq!((repo.read("new").as_str(), repo.mode("new")), (CANARY, 0o600));
    assert_eq!(repo.sh("grep -rl before ../state | wc -l"), "1");
    assert_eq!(repo.sh("find ../state -printf '%y%m\\n' | sort -u"), "d700\nf600");
}

#[test]
fn a_secret_in_a_command_line_is_warned_of_and_stdin_is_not() {
    let repo = Repo::with("- notice: none");
    with_secret(&repo, "- { exec: e, command: cat >$ROOT/got, stdin: \"$SECRET\" }");
    repo.apply("").exits(2).never_says("warning");
    assert_eq!(repo.read("got"), CANARY);
    with_secret(&repo, "- { exec: e, command: [echo, \"$SECRET\"] }");
    repo.apply("").exits(2).says("warning").says("stdin").never_says(CANARY);
}

#[test]
fn a_secret_is_hidden_inside_any_line_that_another_command_prints() {
    let repo = Repo::with("- notice: none");
    with_secret(
        &repo,
        r#"
        - { file: $ROOT/conf, content: "password = $SECRET\n" }
        - { exec: sign in, command: "echo refused for $(cut -d' ' -f3 $ROOT/conf).; false" }"#,
    );
    repo.apply("").exits(6).says("refused for [redacted].").never_says(CANARY);
    repo.resources(
        r#"
        - { exec: sign in, command: "echo refused for $(cut -d' ' -f3 $ROOT/conf).; false" }
        - { file: $ROOT/conf, content: "password = rotated\n" }"#,
    );
    repo.apply("").exits(6).says("refused for [redacted].").never_says(CANARY);
}

#[test]
fn a_binary_secret_is_a_files_content_byte_for_byte() {
    let repo = Repo::with(
        "- { file: $ROOT/raw, content: \"{{ lookup('raw') }}\" }
- { file: $ROOT/decoded, content: \"{{ lookup('text') | base64(decode=true) }}\" }",
    );
    let keytab = b"\x05\x02\x00\xff%{x}\n";
    repo.write(
        "hiera.yaml",
        "{version: 5, hierarchy: [{name: a, path: a.yaml, lookup_key: eyaml_lookup_key}]}",
    );
    repo.write("keytab", keytab).cm("secret keygen").run().succeeds();
    let encrypted = |flags| repo.cm(&format!("secret encrypt {flags}")).run().succeeds().stdout;
    let values = [encrypted("--file keytab --label raw"), encrypted("BQIA/yV7eH0K --label text")];
    repo.write("data/a.yaml", format!("classes: [site]\n{}", values.concat()));
    repo.converges();
    for name in ["raw", "decoded"] {
        assert_eq!(
            (std::fs::read(repo.at(name)).unwrap(), repo.mode(name)),
            (keytab.into(), 0o600)
        );
    }
    repo.cm("compile test").run().succeeds().never_says("BQIA");
}
