//! Files as people save them.

use serde_json::json;

use super::{HIERA, lookup, site, text};
use crate::support::Run;

const DATA: &str = "# Zürich\ngröße:\n  list:\n    - é\n  text: |\n    one\n    two\n  last: 1\n";

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let forms: [fn(&str) -> String; 5] = [
        |text| text.to_owned(),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\u{feff}---\n{text}").replace('\n', "\r\n").trim_end().to_owned(),
        |text| format!("\n\n{text}\n  \n"),
    ];
    for saved in forms {
        let repo = site(saved(DATA));
        repo.write("hiera.yaml", saved(HIERA));
        let value = json!({"list": ["é"], "text": "one\ntwo\n", "last": 1});
        assert_eq!(lookup(&repo, "größe --render-as json").json(), value);
        repo.cm("validate").run().succeeds().says("0 warnings");
    }
}

#[test]
fn an_empty_file_holds_no_keys() {
    let repo = site("a: common\n");
    for empty in ["", "\n", "# later\n", "---\n", "--- {}\n", "\u{feff}", "---\r\n# x\r\n...\r\n"] {
        repo.write("data/roles/web.yaml", empty);
        assert_eq!(text(&repo, "a"), "common");
        repo.cm("validate").run().succeeds().says("0 warnings");
    }
}

#[test]
fn paths_may_hold_spaces_and_accents() {
    let repo = site("");
    let config =
        "version: 5\nhierarchy: [{ name: a, datadir: mes données, glob: '%{role}/*.yaml' }]";
    repo.write("my [repo]/hiera.yaml", config).write("my [repo]/mes données/web/é b.yaml", "a: 1");
    let mut command = repo.cm("lookup a --node web1 --facts facts.json --render-as s --repo");
    assert_eq!(command.arg("my [repo]").run().succeeds().stdout, "1\n");
}

#[test]
fn a_file_that_cannot_be_read_gets_its_cause_named() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (content, cause) in [
        (b"a:\n\tb: 1\n".to_vec(), "a tab is used for indentation"),
        (utf16("\u{feff}a: 1\n"), "UTF-16"),
        (utf16("a: 1\n"), "UTF-16"),
        (b"a: 1\nb: Z\xfcrich\n".to_vec(), "Latin-1"),
        ("a:\u{a0}1\nb: 2\n".into(), "line 1 has a no-break space"),
        (b"```yaml\na: 1\n```\n".to_vec(), "Markdown code fence"),
        (b"a: %{role}\n".to_vec(), "put quotes around a value that starts with `%`"),
    ] {
        let repo = site(content);
        lookup(&repo, "a").exits(2).says("data/common.yaml").says(cause);
        repo.cm("validate").run().exits(2).says(cause);
    }
}

#[test]
fn a_yml_file_where_yaml_is_looked_for_is_named() {
    let repo = site("");
    repo.write("data/roles/web.yml", "a: 1\n");
    let said = "data/roles/web.yml is not read";
    lookup(&repo, "a").exits(1).says(said).says("rename it to web.yaml");
    repo.cm("validate").run().succeeds().says(said);

    repo.write("hiera.yaml", "version: 5\nhierarchy: [{ name: r, glob: 'roles/*.yaml' }]");
    lookup(&repo, "a").exits(1).says(said);
    repo.cm("validate").run().succeeds().says(said);

    repo.write("hiera.yaml", "version: 5\nhierarchy: [{ name: r, glob: 'roles/*.{yaml,yml}' }]");
    lookup(&repo, "a").succeeds().never_says("warning");
    repo.cm("validate").run().succeeds().says("0 warnings");

    std::fs::rename(repo.path().join("hiera.yaml"), repo.path().join("hiera.yml")).unwrap();
    lookup(&repo, "a").exits(1).says("hiera.yml is not read");
    repo.cm("validate").run().says("hiera.yml is not read");
}
