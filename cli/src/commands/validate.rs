//! `cm validate`: every error and warning of a repo at once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use cm_agent::output::counted;
use cm_catalog::NodeName;
use cm_compiler::Snapshot;
use cm_diagnostic::{Diagnostic, Location};
use indexmap::IndexMap;

use crate::failure::{Failure, Outcome};
use crate::snippet;
use crate::target::{RepoArgs, Target, facts_files, read_facts};

/// Check a repo's data, manifests and templates
///
/// Exits with 2 if there is an error, and with 0 if there are only warnings.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// Also compile every node that has a NODE.json here, and list the data that none of them reads
    #[arg(long, value_name = "DIR")]
    facts_dir: Option<PathBuf>,
    /// Exit with 2 for warnings too
    #[arg(long)]
    strict: bool,
}

/// Each finding once, with the number of further nodes that have it.
type Findings = IndexMap<(Option<Location>, String), (Diagnostic, usize)>;

pub fn run(args: Args) -> Outcome {
    let snapshot = args.repo.load()?;
    let mut findings = snapshot.validate();
    let mut compiled = String::new();
    if let Some(dir) = &args.facts_dir {
        let files = facts_files(dir)?;
        if files.is_empty() {
            return Err(Failure::new(format!("{} has no NODE.json files", dir.display())));
        }
        let more = compile_all(&snapshot, &files)?;
        // What a compile shows to be an error may have been only a warning without a node.
        findings.retain(|old| !more.contains_key(&key(old)));
        findings.extend(more.into_values().map(|(finding, others)| match others {
            0 => finding,
            _ => finding.note(format!("the same for {}", counted(others, "other node"))),
        }));
        compiled = format!("{} compiled: ", counted(files.len(), "node"));
    }
    // Errors come last, where they are seen without scrolling.
    findings.sort_by_key(Diagnostic::is_error);
    snippet::print(&findings, Some(&args.repo.dir));
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let gap = if findings.is_empty() { "" } else { "\n" };
    say!(
        "{gap}{compiled}{}, {}",
        counted(errors, "error"),
        counted(findings.len() - errors, "warning")
    );
    let fails = errors > 0 || (args.strict && !findings.is_empty());
    Ok(ExitCode::from(if fails { 2 } else { 0 }))
}

fn compile_all(snapshot: &Snapshot, files: &BTreeMap<NodeName, PathBuf>) -> Outcome<Findings> {
    let (mut findings, mut reads) = (Findings::new(), Vec::new());
    let mut add = |found: Vec<Diagnostic>| {
        for finding in found {
            findings
                .entry(key(&finding))
                .and_modify(|(_, others)| *others += 1)
                .or_insert((finding, 0));
        }
    };
    for (name, file) in files {
        match snapshot.compile(&Target::new(name.clone(), read_facts(file)?).node()) {
            Ok(compiled) => {
                add(compiled.warnings);
                reads.push(compiled.reads);
            }
            Err(errors) => add(errors),
        }
    }
    // Unread data is listed only if every node compiled, since one that failed might have read
    // more.
    if reads.len() == files.len() {
        add(snapshot.unread_data(&reads));
    }
    Ok(findings)
}

fn key(finding: &Diagnostic) -> (Option<Location>, String) {
    (finding.location.clone(), finding.message.clone())
}
