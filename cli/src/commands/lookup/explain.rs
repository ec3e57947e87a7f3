//! Draws how a lookup came to its answer.

use cm_diagnostic::Position;
use cm_lookup::{Explanation, Finding, Leaf, Merge, Reads, Step};
use cm_value::{Secrets, Value};

use crate::listing::table;

/// How much of a value a line shows. The whole answer follows the explanation.
const VALUE_COLUMNS: usize = 50;

pub fn draw(explanation: &Explanation, reads: &Reads, secrets: Secrets) -> String {
    let Explanation { key, merge, options, steps, .. } = explanation;
    let how = match merge {
        Merge::First => "the first value found wins".to_owned(),
        merge => format!("merge {merge}"),
    };
    let options = options.map(|at| format!(" (lookup_options at {at})")).unwrap_or_default();
    let mut sections = vec![format!("Looking up {key}: {how}{options}\n")];
    if !steps.is_empty() {
        sections.push(table(["LEVEL", "FILE", "RESULT"], steps.iter().map(step)));
    }
    let leaves = explanation.leaves(secrets);
    if !leaves.is_empty() {
        let rows = leaves.iter().flat_map(|leaf| leaf_rows(leaf, secrets));
        sections.push(table(["KEY", "VALUE", "FROM"], rows));
    }
    sections.extend(interpolated_keys(explanation, reads));
    sections.join("\n")
}

fn step(Step { home, level, path, finding }: &Step) -> [String; 3] {
    let level = match home.rsplit_once('/') {
        Some((_, module)) => format!("{level} (module {module})"),
        None => level.clone(),
    };
    let result = match finding {
        Finding::NoFile => "no such file".to_owned(),
        Finding::NoKey => "not in it".to_owned(),
        Finding::Found(position, _) => {
            format!("found on line {}", position.map_or(1, |at| at.line))
        }
    };
    [level, path.clone(), result]
}

fn leaf_rows(leaf: &Leaf, secrets: Secrets) -> Vec<[String; 3]> {
    let row = |label: String, value: &Value| {
        let mut text = value.to_json(secrets).to_string();
        if let Some((cut, _)) = text.char_indices().nth(VALUE_COLUMNS) {
            text.replace_range(cut.., "...");
        }
        [label, text, value.position().as_ref().map(Position::to_string).unwrap_or_default()]
    };
    let (winner, label) = match &leaf.value {
        Some(value) => (Some(row(leaf.key.clone(), value)), "  overrides".to_owned()),
        None => (None, format!("{} (dropped)", leaf.key)),
    };
    winner.into_iter().chain(leaf.overridden.iter().map(|lost| row(label.clone(), lost))).collect()
}

/// Returns a table of the other keys that interpolation read, if there are any.
fn interpolated_keys(explanation: &Explanation, reads: &Reads) -> Option<String> {
    let is_own = |at: &Position| {
        let mut findings = explanation.steps.iter().map(|step| &step.finding);
        findings.any(|finding| matches!(finding, Finding::Found(own, _) if *own == Some(*at)))
    };
    let keys = reads.keys();
    let others = keys.iter().filter(|read| read.key != "lookup_options");
    let rows = others.flat_map(|read| {
        read.found.iter().filter(|at| !is_own(at)).map(|at| [read.key.clone(), at.to_string()])
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { None } else { Some(table(["INTERPOLATED", "FROM"], rows.into_iter())) }
}
