//! Replays the catalogs of tests/fixtures/puppet-cases.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Output, Repo, Run, checkout};

const CORNERS: &str = "corners.json";

#[test]
fn catalogs_agree_with_puppet() {
    assert_eq!(replay(|name| name != CORNERS), 338);
}

#[test]
fn the_corners_of_scopes_overrides_and_arrows_agree_with_puppet() {
    assert_eq!(replay(|name| name == CORNERS), 149);
}

/// Asserts that every case of the `wanted` files gives the recorded answer, and returns their number.
fn replay(wanted: fn(&str) -> bool) -> usize {
    let (mut count, mut differences) = (0, Vec::new());
    for entry in checkout().join("tests/fixtures/puppet-cases").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".json") && wanted(name) {
            for case in cases(&path) {
                count += 1;
                let problem = difference(&case["expected"], &compile(&case));
                differences.extend(problem.map(|it| format!("{name} {}: {it}", case["name"])));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    count
}

fn cases(path: &Path) -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn compile(case: &Value) -> Output {
    let repo = Repo::empty();
    for (path, text) in case["files"].as_object().unwrap() {
        repo.write(path, text.as_str().unwrap());
    }
    repo.write("facts.json", case.get("facts").unwrap_or(&json!({})).to_string());
    let node = case["node"].as_str().unwrap_or("web1.example.org");
    repo.cm(&format!("compile {node} --facts facts.json --format puppet --show-secrets")).run()
}

fn difference(expected: &Value, output: &Output) -> Option<String> {
    if expected.get("error").is_some() {
        let place = expected["file"].as_str().map(|file| format!("{file}:{}", expected["line"]));
        let names_place = |place: &String| {
            let mut after = output.stderr.split(place).skip(1);
            after.any(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        let agrees = output.code == 2 && place.as_ref().is_none_or(names_place);
        return if agrees {
            None
        } else {
            Some(format!("an error at {place:?} is due:\n{output}"))
        };
    }
    let Ok(catalog) = serde_json::from_str(&output.stdout) else { return Some(output.to_string()) };
    let [theirs, ours] = [expected, &catalog].map(essentials);
    if theirs == ours { None } else { Some(format!("Puppet: {theirs:#?}\ncm: {ours:#?}")) }
}

/// A line for each resource and then for each edge, without Puppet's own bookkeeping.
fn essentials(catalog: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let is_declared = |reference: &str| {
        !["stage[main]", "class[main]", "class[settings]"].contains(&&*reference.to_lowercase())
    };
    let set =
        |list: &Value| list.as_array().into_iter().flatten().map(text).collect::<BTreeSet<_>>();
    let resources = catalog["resources"].as_array().unwrap().iter().filter_map(|resource| {
        let reference = format!("{}[{}]", text(&resource["type"]), text(&resource["title"]));
        let parameters = resource["parameters"].as_object().into_iter().flatten();
        let parameters: BTreeSet<_> = parameters.map(|(name, it)| format!("{name}={it}")).collect();
        let sets = [&resource["tags"], &resource["sensitive_parameters"]].map(set);
        let is_exported = resource["exported"] == true;
        let line = format!("{reference} {parameters:?} {sets:?} {is_exported}");
        if is_declared(&reference) { Some(line) } else { None }
    });
    let edges = catalog["edges"].as_array().unwrap().iter().map(|edge| match edge.as_array() {
        Some(ends) => [text(&ends[0]), text(&ends[1])],
        None => [text(&edge["source"]), text(&edge["target"])],
    });
    let edges =
        edges.filter(|ends| ends.iter().all(|it| is_declared(it))).map(|it| it.join(" -> "));
    resources.chain(edges.collect::<BTreeSet<_>>()).collect()
}
