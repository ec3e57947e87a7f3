//! `cm reports`: what a node's runs did.

use cm_agent::output::counted;
use cm_api::StoredReport;
use cm_catalog::report::Event;
use cm_catalog::{NodeName, printable};

use crate::failure::Outcome;
use crate::listing;
use crate::server::ServerArgs;

/// Show a node's reports, newest first
#[derive(clap::Args)]
pub struct Args {
    /// The node's name
    node: NodeName,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print the whole reports as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let reports = args.server.connect()?.reports(&args.node, args.limit)?;
    if args.json {
        return listing::print_json(&reports);
    }
    if reports.is_empty() {
        say!("{} has not reported yet", args.node);
    }
    listing::print(&reports.iter().map(describe).collect::<String>())
}

fn describe(StoredReport { ended, report, .. }: &StoredReport) -> String {
    let heading = format!(
        "{ended:.0}  {}{}{}  {} in {} ms, revision {}",
        report.status,
        if report.noop { " (noop)" } else { "" },
        report.trigger.map(|trigger| format!(" ({trigger})")).unwrap_or_default(),
        counted(report.counts.total as usize, "resource"),
        report.duration_ms,
        listing::short(report.revision.as_deref()),
    );
    let details = (report.cached_catalog.iter().map(|why| format!("cached catalog: {why}")))
        .chain(report.selection.iter().map(|flags| format!("only a part of the catalog: {flags}")))
        .chain(report.interrupted.then(|| "interrupted".to_owned()))
        .chain(report.errors.iter().map(ToString::to_string))
        .chain(report.warnings.iter().map(|warning| format!("warning: {warning}")))
        .chain(report.events.iter().map(with_diff))
        .chain(report.orphans.iter().map(|orphan| format!("{orphan}  no longer managed")));
    let mut text = printable(&heading) + "\n";
    for detail in details {
        text.extend(detail.lines().map(|line| format!("    {}\n", printable(line))));
    }
    text
}

fn with_diff(event: &Event) -> String {
    let diff = event.diff.iter().flat_map(|diff| diff.lines()).map(|line| format!("\n    {line}"));
    listing::event(event) + &diff.collect::<String>()
}
