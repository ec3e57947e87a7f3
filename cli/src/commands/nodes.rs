//! `cm nodes`: the enrolled nodes, and how their last runs went.

use cm_catalog::api::NodeSummary;

use crate::admin::{Admin, ServerArgs};
use crate::failure::Outcome;
use crate::listing;

/// List the enrolled nodes and how their last real runs went
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with all that is known of each node
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let nodes = Admin::connect(&args.server)?.nodes()?;
    if args.json {
        return listing::print_json(&nodes);
    }
    if nodes.is_empty() {
        eprintln!("no node is enrolled yet; `cm token create` makes a token for one");
    }
    let header = ["NAME", "STATUS", "LAST RUN", "ENVIRONMENT", "REVISION", "LABELS"];
    listing::print(&listing::table(header, nodes.into_iter().map(row)))
}

fn row(node: NodeSummary) -> [String; 6] {
    let labels: Vec<_> = node.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    [
        node.name.to_string(),
        format!("{}{}", node.status, if node.revoked { " (revoked)" } else { "" }),
        node.last_run.map_or("never".into(), listing::ago),
        node.environment,
        listing::short(node.revision.as_deref()),
        labels.join(","),
    ]
}
