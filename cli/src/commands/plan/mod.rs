//! `cm plan`: what a change does to every node, before it ships.

mod fleet;
mod markdown;

mod revision;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use cm_api::NameGlob;
use cm_lookup::{Access, Keys};
use cm_plan::{Comparison, Fleet, Plan};
use fleet::NodeList;
use indicatif::{ProgressBar, ProgressStyle};
use revision::Revision;

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;
use crate::target::RepoArgs;

/// Compile every node under two revisions, and show what differs and why
///
/// A revision is a directory, a git ref of the repo, or an environment of the server, tried in that
/// order. `git:REF` and `env:NAME` say which is meant.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// The old revision
    #[arg(long, value_name = "REV", default_value = "env:production")]
    against: String,
    /// The new revision [default: the repo as it is on disk]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
    /// A NODE.json for each node [default: the server's nodes, with their stored facts]
    #[arg(long, value_name = "DIR")]
    facts_dir: Option<PathBuf>,
    /// Only the nodes of this name, in which * and ? are wildcards; may be repeated
    #[arg(long = "node", value_name = "GLOB")]
    nodes: Vec<NameGlob>,
    /// Only the server's nodes in this environment; with --facts-dir, the value of `environment`
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Decrypt nothing, and count an eyaml value as changed if its ciphertext differs
    #[arg(long)]
    without_keys: bool,
    /// Where a change has different values on different nodes, how many to show
    #[arg(long, value_name = "N", default_value_t = 3)]
    variants: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Exit with 0 for no change, 2 for changes, 4 for failing nodes, 6 for both, 1 for no plan
    #[arg(long)]
    detailed_exitcodes: bool,
    #[command(flatten)]
    server: ServerArgs,
}

const LABELS_UNKNOWN: &str = "the repo reads labels (`trusted.extensions`), and no file in --facts-dir has any: \
     save the files again with `cm facts --node NAME --json`, which keeps a node's labels";

/// A plan, with the names of its revisions.
#[derive(serde::Serialize)]
struct TitledPlan {
    before: String,
    after: String,
    #[serde(flatten)]
    plan: Plan,
}

pub fn run(args: Args) -> Outcome {
    let show = || -> Outcome<Plan> {
        let titled = make(&args)?;
        match (args.json, args.markdown) {
            (true, _) => drop(listing::print_json(&titled)?),
            (_, true) => drop(listing::print(&markdown::render(&titled))?),
            _ => text::print(&titled)?,
        }
        Ok(titled.plan)
    };
    let summary =
        show().map_err(|it| it.exit_code(if args.detailed_exitcodes { 1 } else { 2 }))?.summary;
    let [changes, fails] = [summary.changed, summary.failed].map(|count| u8::from(count > 0));
    Ok(ExitCode::from(if args.detailed_exitcodes { 2 * changes + 4 * fails } else { 2 * fails }))
}

fn make(args: &Args) -> Outcome<TitledPlan> {
    let fleet = Arc::new(NodeList::new(args)?);
    let keys =
        if args.without_keys { Keys::Withheld } else { Keys::AsNamedOrIn(args.repo.dir.clone()) };
    let access = Access { keys, ..Access::local() };
    let after = Revision::load(args.revision.as_deref(), args, &access)?;
    let before = Revision::load(Some(&args.against), args, &access)?;

    // The progress bar is drawn only on a terminal.
    let style = ProgressStyle::with_template("compiling {bar:30} {pos}/{len} nodes, {eta} left")?;
    let progress =
        ProgressBar::new(fleet.selected().len() as u64).with_style(style.progress_chars("=> "));
    let comparison =
        Comparison { before: &before.snapshot, after: &after.snapshot, variants: args.variants };
    let plan = comparison.plan(&fleet, || progress.inc(1));
    progress.finish_and_clear();
    let mut plan = plan?;
    if after.snapshot.mentions_labels() && fleet.lacks_labels() {
        plan.warnings.push(LABELS_UNKNOWN.into());
    }
    if plan.nodes.is_empty() {
        return Err(crate::failure::Failure::new("no node has sent its facts yet")
            .hint("run an agent, with `--noop` if need be, or give `--facts-dir`"));
    }
    Ok(TitledPlan { before: before.title, after: after.title, plan })
}
