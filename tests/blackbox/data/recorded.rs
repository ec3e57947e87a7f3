//! Replays the lookups of tests/fixtures/hiera-cases.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Repo, Run, checkout};

const OPTIONS: [&str; 5] =
    ["merge", "knock_out_prefix", "sort_merged_arrays", "merge_hash_arrays", "default"];

#[test]
fn lookups_agree_with_puppet() {
    let topics = [
        "departures",
        "dotted-keys",
        "eyaml",
        "hierarchy",
        "interpolation",
        "lookup-options",
        "merges",
        "modules",
        "yaml",
    ];
    assert_eq!(replay(&topics), 389);
}

#[test]
fn the_corners_of_globs_tokens_and_options_agree_with_puppet() {
    assert_eq!(replay(&["corners"]), 415);
}

/// Asserts that every lookup gives the recorded answer, and returns their number.
fn replay(topics: &[&str]) -> usize {
    let keys = tempfile::tempdir().unwrap();
    let (mut count, mut differences) = (0, Vec::new());
    for topic in topics {
        let path = checkout().join(format!("tests/fixtures/hiera-cases/{topic}.json"));
        let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        for case in cases {
            let repo = Repo::empty();
            for (name, text) in case["files"].as_object().unwrap() {
                repo.write(name, with_secrets(text.as_str().unwrap(), keys.path()));
            }
            repo.write("../facts.json", case["facts"].to_string());
            for lookup in case["lookups"].as_array().unwrap() {
                count += 1;
                let difference = difference(&repo, case["node"].as_str().unwrap(), lookup);
                differences.extend(difference.map(|it| format!("{topic} {}: {it}", case["name"])));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    count
}

fn difference(repo: &Repo, node: &str, lookup: &Value) -> Option<String> {
    let mut command = repo.cm("lookup --facts ../facts.json --render-as json --show-secrets");
    command.args(["--node", node, lookup["key"].as_str().unwrap()]);
    for (name, value) in OPTIONS.iter().filter_map(|name| Some((name, lookup.get(name)?))) {
        command.arg(format!("--{}", name.replace('_', "-"))).args(value.as_str());
    }
    let output = command.run();
    let agrees = match (lookup["expect"].get("value"), lookup["expect"].get("missing")) {
        // Values are compared as text, so that the order of keys counts, and 1 is not 1.0.
        (Some(value), _) => output.code == 0 && output.stdout == format!("{value}\n"),
        (_, Some(_)) => output.code == 1,
        _ => output.code == 2 && output.stderr.contains("error: "),
    };
    (!agrees).then(|| format!("{lookup}\n{output}"))
}

/// Fills in what stands between pairs of `@@`.
fn with_secrets(text: &str, keys: &Path) -> String {
    let mut filled = String::new();
    for (index, part) in text.split("@@").enumerate() {
        let key_dir = || key_dir(keys, part.starts_with("OTHER") || part.starts_with("ENCOTHER"));
        filled += &match part.split_once(':') {
            _ if index % 2 == 0 => part.to_owned(),
            None => key_dir().display().to_string(),
            Some((form, plain)) => {
                let lines = encrypted(plain, &key_dir());
                let line = filled.rsplit('\n').next().unwrap();
                let indentation = &line[..line.len() - line.trim_start().len()];
                match form {
                    "ENCBARE" => format!("ENC[{}]", lines.concat()),
                    "ENCBLOCK" => format!("ENC[PKCS7,{}]", lines.join(&format!("\n{indentation}"))),
                    _ => format!("ENC[PKCS7,{}]", lines.concat()),
                }
            }
        };
    }
    filled
}

fn openssl(dir: &Path, arguments: &str, input: &str) -> String {
    let mut command = Command::new("openssl");
    command.args(arguments.split(' ')).current_dir(dir);
    command.run_with_input(input.as_bytes()).succeeds().stdout
}

fn key_dir(keys: &Path, other: bool) -> PathBuf {
    let dir = keys.join(if other { "other" } else { "own" });
    if std::fs::create_dir(&dir).is_ok() {
        openssl(&dir, "genrsa -traditional -out private_key.pkcs7.pem 2048", "");
        openssl(&dir, "req -x509 -key private_key.pkcs7.pem -subj / -out public_key.pkcs7.pem", "");
    }
    dir
}

/// Returns the ciphertext as lines of base64.
fn encrypted(plain: &str, keys: &Path) -> Vec<String> {
    let pem =
        openssl(keys, "smime -encrypt -binary -aes256 -outform PEM public_key.pkcs7.pem", plain);
    pem.lines().filter(|line| !line.starts_with("-----")).map(str::to_owned).collect()
}
