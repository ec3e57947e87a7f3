//! `cm types`: the reference of resource types, from the definitions that the compiler checks.

use std::io::Write;
use std::process::ExitCode;

use cm_catalog::types::Kind;
use cm_diagnostic::{Diagnostic, did_you_mean};

use crate::failure::Outcome;

/// List the resource types, or describe one of them in Markdown
#[derive(clap::Args)]
pub struct Args {
    /// The type to describe
    #[arg(value_name = "TYPE")]
    name: Option<String>,
}

pub fn run(args: Args) -> Outcome {
    let text = match args.name {
        None => index(),
        Some(name) => page(Kind::named(&name).ok_or_else(|| {
            let hint = did_you_mean(&name, Kind::ALL.iter().map(|kind| kind.name()));
            Diagnostic::error(format!("there is no resource type `{name}`"))
                .hint(hint.unwrap_or_else(|| "`cm types` lists them".into()))
        })?),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn index() -> String {
    let width = Kind::ALL.iter().map(|kind| kind.name().len()).max().unwrap_or(0);
    let row = |kind: &Kind| {
        let doc = one_line(kind.doc());
        let summary = doc.split(". ").next().unwrap_or_default().trim_end_matches('.');
        format!("{:width$}  {summary}\n", kind.name())
    };
    Kind::ALL.iter().map(row).collect()
}

fn page(kind: Kind) -> String {
    let doc: Vec<&str> =
        kind.doc().lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    let mut page = format!("# `{}`\n\n{}\n\n", kind.name(), doc.join("\n"));
    page.push_str("| Attribute | Value | Meaning |\n|---|---|---|\n");
    for spec in kind.specs() {
        let [value, meaning] =
            [(spec.expected)(), one_line(spec.doc)].map(|cell| cell.replace('|', "\\|"));
        page.push_str(&format!("| `{}` | {value} | {meaning} |\n", spec.name));
    }
    page + "\nEvery resource also takes the [keys of any entry](../language.md#entries).\n"
}

fn one_line(doc: &str) -> String {
    doc.split_whitespace().collect::<Vec<_>>().join(" ")
}
