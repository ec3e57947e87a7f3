//! A plan in words. The terminal and Markdown share them.

use std::io::{ErrorKind, Write};

use cm_agent::output::counted;
use cm_catalog::{NodeName, printable};
use cm_plan::{Action, Cause, Change, Detail, Difference, Edit, FailureGroup, Plan, Summary};
use serde_json::Value;

use super::TitledPlan;
use crate::failure::Outcome;

const NAMED_NODES: usize = 5;
const NAMED_CAUSES: usize = 6;
const VALUE_CHARACTERS: usize = 300;

pub struct Section {
    /// The number of nodes, as in `312 nodes`.
    pub count: String,
    /// What happens to the nodes, in one line.
    pub title: String,
    pub names: String,
    /// The lines of the body. Each starts with its sign, as in a diff, and none holds a control
    /// character.
    pub lines: Vec<String>,
}

pub fn print(titled: &TitledPlan) -> Outcome<()> {
    let paint = |colour: u8, text: &str| format!("\x1b[{colour}m{text}\x1b[0m\n");
    let mut text = format!("{} -> {}\n\n", printable(&titled.before), printable(&titled.after));
    for Section { count, title, names, lines } in sections(&titled.plan) {
        text += &paint(1, &format!("{count}: {title}"));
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
    // anstream drops the colours where they are not wanted.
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
    let mut notes = plan.warnings.clone();
    if !plan.without_facts.is_empty() {
        notes.push(format!("left out, with no facts yet: {}", names(&plan.without_facts)));
    }
    notes
}

/// Failures come first.
pub fn sections(plan: &Plan) -> impl Iterator<Item = Section> {
    let section = |nodes: &[NodeName], title: String, lines: Vec<String>| Section {
        count: counted(nodes.len(), "node"),
        title: printable(&title),
        names: names(nodes),
        lines: lines
            .iter()
            .map(|line| printable(line.replace('\t', "    ").trim_end_matches(' ')))
            .collect(),
    };
    let failures =
        plan.failures.iter().map(move |FailureGroup { nodes, failed_before, errors }| {
            let title =
                if *failed_before { "would still not compile" } else { "would stop compiling" };
            let lines = errors.iter().flat_map(|error| {
                error.to_string().lines().map(|line| format!("! {line}")).collect::<Vec<_>>()
            });
            section(nodes, title.into(), lines.collect())
        });
    let repaired = if plan.repaired.is_empty() {
        None
    } else {
        Some(section(&plan.repaired, "would compile again".into(), Vec::new()))
    };
    let groups = plan.groups.iter().map(move |group| {
        section(
            &group.nodes,
            title(&group.changes),
            group.changes.iter().flat_map(change).collect(),
        )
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

fn title(changes: &[Change]) -> String {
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
    if last_line > line {
        text += &format!("-{last_line}");
    }
    let mut remarks = Vec::from_iter(key.as_deref());
    if *edit == Edit::Removed {
        remarks.push("removed");
    }
    if !remarks.is_empty() {
        text += &format!(" ({})", remarks.join(", "));
    }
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
