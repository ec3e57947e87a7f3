//! Runaway data is refused, with the limit and the position.

use serde_json::json;

use super::{lookup, site, text};

/// Returns the keys `k0` to `k<count>`. `value` makes each one's value from the name of the next.
fn chain(count: usize, last: &str, value: impl Fn(&str) -> String) -> String {
    let links =
        (0..count).map(|index| format!("k{index}: {}\n", value(&format!("k{}", index + 1))));
    links.chain([format!("k{count}: {last}\n")]).collect()
}

#[track_caller]
fn refused(data: String, limit: &str) {
    lookup(&site(data), "k0").exits(2).says(limit).says("data/common.yaml");
}

#[test]
fn a_file_has_limits_of_size_nesting_and_aliases() {
    refused(format!("k0: {}", "x".repeat(16 << 20)), "larger than the limit of 16 MiB");
    refused(format!("k0: {}", "[".repeat(100_000)), "nest more than 100 deep");
    let laughs = (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    refused(format!("k0: &a0 x\n{}", laughs.collect::<String>()), "more than a million values");

    let repo = site("");
    repo.write("hiera.yaml", "version: 5\nhierarchy: [{ name: j, path: j, data_hash: json_data }]");
    repo.write("data/j", "[".repeat(100_000));
    lookup(&repo, "a").exits(2).says("nest more than 100 deep");
}

#[test]
fn lookups_cannot_loop_or_go_on_for_ever() {
    let refer = |key: &str| format!("\"%{{lookup('{key}')}}\"");
    refused(chain(2, &refer("k0"), refer), "`k0` -> `k1` -> `k2` -> `k0`");
    refused(chain(51, "end", refer), "more than 50 deep");
    assert_eq!(text(&site(chain(50, "end", refer)), "k0"), "end");
    let nest = |key: &str| format!("{}\"%{{alias('{key}')}}\"{}", "[".repeat(90), "]".repeat(90));
    refused(chain(45, "end", nest), "nests more than 100 deep");
}

#[test]
fn lookups_cannot_multiply_without_end() {
    let text_twice = |key: &str| format!("\"%{{lookup('{key}')}}%{{lookup('{key}')}}\"");
    let list_twice = |key: &str| format!("[\"%{{alias('{key}')}}\", \"%{{alias('{key}')}}\"]");
    refused(chain(45, "x", text_twice), "64 MiB");
    refused(chain(45, "x", list_twice), "a million values");
    assert_eq!(text(&site(chain(45, "''", text_twice)), "k0"), "");
}

#[test]
fn a_level_has_limits_too() {
    let repo = site("lookup_options: { '^(a*)*(?=b)\\1': { merge: deep } }\n");
    lookup(&repo, &"a".repeat(60)).exits(2).says("backtracks more than").says("common.yaml:1");
    let level = |level: &str| format!("version: 5\nhierarchy: [{{ name: a, {level} }}]");
    repo.write("hiera.yaml", level(&format!("glob: '{}'", "{a,b}".repeat(40))));
    lookup(&repo, "a").exits(2).says("more than 1000 patterns");
    repo.write("hiera.yaml", level("mapped_paths: [many, one, '%{one}.yaml']"));
    repo.write("facts.json", json!({"many": vec!["x"; 10_001]}).to_string());
    lookup(&repo, "a").exits(2).says("more than 10000 files");
}
