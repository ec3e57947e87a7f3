//! A plan in words. The terminal and Markdown share them.

use std::io::{ErrorKind, Write};

use cm_agent::output::counted;
use cm_catalog::{NodeName, printable};
use cm_plan::{Action, Cause, Change, Detail, Difference, Edit, FailureGroup, Plan, Summary};
use serde_json::Value;

use super::Titled;
use crate::failure::Outcome;

const NAMED_NODES: usize = 5;
const NAMED_CAUSES: usize = 6;
const VALUE_CHARACTERS: usize = 300;

pub struct Section {
    /// As in `312 nodes`.
    pub count: String,
    /// What happens to them, in one line.
    pub gist: String,
    pub names: String,
    /// Each starts with its sign, as in a diff. None holds a control character.
    pub lines: Vec<String>,
}

pub fn print(titled: &Titled) -> Outcome<()> {
    let paint = |colour: u8, text: &str| format!("\x1b[{colour}m{text}\x1b[0m\n");
    let mut text = format!("{} -> {}\n\n", printable(&titled.before), printable(&titled.after));
    for Section { count, gist, names, lines } in sections(&titled.plan) {
        text += &paint(1, &format!("{count}: {gist}"));
        text += &paint(2, &format!("  {names}"));
        for line in lines {
            let colour = match line.chars().next() {
                Some('+') => 32,
                Some('-' | '!') => 31,
                Some('~') => 33,
                _ => 0,
            };
            text += &paint(colour, &format!("  {line}"));
        }
        text.push('\n');
    }
    text.extend(notes(&titled.plan).iter().map(|note| format!("note: {note}\n")));
    text += &paint(1, &summary(&titled.plan.summary));
    // It drops the colours where they are not wanted.
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn summary(Summary { changed, unchanged, failed, .. }: &Summary) -> String {
    format!(
        "{}: {changed} changed, {unchanged} unchanged, {failed} failed",
        counted(changed + unchanged + failed, "node")
    )
}

pub fn notes(plan: &Plan) -> Vec<String> {
    let left_out = (!plan.without_facts.is_empty())
        .then(|| format!("left out, with no facts yet: {}", names(&plan.without_facts)));
    plan.warnings.iter().cloned().chain(left_out).collect()
}

/// Failures come first.
pub fn sections(plan: &Plan) -> impl Iterator<Item = Section> {
    let section = |nodes: &[NodeName], gist: String, lines: Vec<String>| Section {
        count: counted(nodes.len(), "node"),
        gist: printable(&gist),
        names: names(nodes),
        lines: lines
            .iter()
            .map(|line| printable(line.replace('\t', "    ").trim_end_matches(' ')))
            .collect(),
    };
    let failures =
        plan.failures.iter().map(move |FailureGroup { nodes, failed_before, errors }| {
            let gist =
                if *failed_before { "would still not compile" } else { "would stop compiling" };
            let lines = errors.iter().flat_map(|error| {
                error.to_string().lines().map(|line| format!("! {line}")).collect::<Vec<_>>()
            });
            section(nodes, gist.into(), lines.collect())
        });
    let repaired = (!plan.repaired.is_empty())
        .then(|| section(&plan.repaired, "would compile again".into(), Vec::new()));
    let groups = plan.groups.iter().map(move |group| {
        section(&group.nodes, gist(&group.changes), group.changes.iter().flat_map(change).collect())
    });
    failures.chain(repaired).chain(groups)
}

fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let listed = items.take(most).collect::<Vec<_>>().join(", ");
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

fn names(nodes: &[NodeName]) -> String {
    some_of(nodes.iter().map(NodeName::to_string), NAMED_NODES)
}

fn gist(changes: &[Change]) -> String {
    let resources = some_of(changes.iter().map(|change| change.shape.resource.clone()), 2);
    let refreshes: indexmap::IndexSet<_> = changes.iter().flat_map(refreshes).collect();
    if refreshes.is_empty() {
        resources
    } else {
        format!("{resources}, then {}", some_of(refreshes.into_iter(), 3))
    }
}

fn refreshes(change: &Change) -> impl ExactSizeIterator<Item = String> {
    change.shape.refreshes.iter().map(|it| format!("{} {}", it.resource, it.effect))
}

fn change(change: &Change) -> Vec<String> {
    let Change { shape, causes, variants, other_nodes } = change;
    let mut heading = match shape.action {
        Action::Added => format!("+ {}", shape.resource),
        Action::Changed => format!("~ {}", shape.resource),
        Action::Removed => format!("- {} is no longer managed", shape.resource),
    };
    if !shape.refreshes.is_empty() {
        heading += &format!(", then {}", some_of(refreshes(change), 10));
    }
    let mut lines = vec![heading];
    lines.extend(causes.iter().take(NAMED_CAUSES).map(cause));
    if causes.len() > NAMED_CAUSES {
        lines.push(format!("    and {}", counted(causes.len() - NAMED_CAUSES, "more edit")));
    }
    for variant in variants {
        if variants.len() > 1 || *other_nodes > 0 {
            let such_as = if variant.nodes > 1 {
                format!("{} nodes, such as ", variant.nodes)
            } else {
                String::new()
            };
            lines.push(format!("    on {such_as}{}:", variant.example));
        }
        lines.extend(variant.details.iter().flat_map(|it| detail(it, shape.action)));
    }
    if *other_nodes > 0 && !variants.is_empty() {
        lines.push(format!("    and other values on {}", counted(*other_nodes, "more node")));
    }
    lines
}

fn cause(Cause { file, line, last_line, edit, key, traced }: &Cause) -> String {
    let mut text =
        format!("    {} {file}:{line}", if *traced { "because of" } else { "perhaps because of" });
    text.extend((last_line > line).then(|| format!("-{last_line}")));
    let removed = (*edit == Edit::Removed).then_some("removed");
    let remarks: Vec<&str> = key.as_deref().into_iter().chain(removed).collect();
    text.extend((!remarks.is_empty()).then(|| format!(" ({})", remarks.join(", "))));
    text
}

fn detail(Detail { attribute, difference }: &Detail, action: Action) -> Vec<String> {
    let is_new = action == Action::Added;
    let said = match difference {
        Difference::Secret if is_new => "secret".into(),
        Difference::Secret => "changed (secret)".into(),
        Difference::Hidden => "not shown (show_diff is false)".into(),
        Difference::Value { after, .. } if is_new => value(after),
        Difference::Value { before, after } => format!("{} -> {}", value(before), value(after)),
        Difference::Text { diff } => {
            let lines = diff.split_terminator('\n').map(|line| match line.split_at_checked(1) {
                Some((sign @ ("+" | "-" | " "), rest)) => format!("{sign}       {rest}"),
                _ => format!("      {line}"),
            });
            return std::iter::once(format!("      {attribute}:")).chain(lines).collect();
        }
    };
    vec![format!("      {attribute}: {said}")]
}

fn value(value: &Value) -> String {
    let text = match (value, value["sha256"].as_str(), &value["size"]) {
        (Value::Null, ..) => "unset".into(),
        (_, Some(digest), Value::Number(size))
            if value.as_object().is_some_and(|it| it.len() == 2) =>
        {
            format!("{size} bytes, sha256 {digest:.12}")
        }
        _ => value.to_string(),
    };
    text.char_indices()
        .nth(VALUE_CHARACTERS)
        .map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
