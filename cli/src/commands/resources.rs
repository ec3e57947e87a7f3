//! `cm resources`: which nodes have a resource, and where and when it last changed.

use cm_api::{NodeResource, ResourceName};
use cm_catalog::{NodeName, printable};

use crate::failure::Outcome;
use crate::listing;
use crate::selection::PagingArgs;
use crate::server::ServerArgs;

/// Show which nodes have a resource and when each last changed it, or all that one node has
#[derive(clap::Args)]
pub struct Args {
    /// The resource, such as 'File[/etc/motd]'
    #[arg(value_name = "TYPE[TITLE]", required_unless_present = "node")]
    resource: Option<ResourceName>,
    /// List the resources of this node instead
    #[arg(long, value_name = "NAME", conflicts_with = "resource")]
    node: Option<NodeName>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paging: PagingArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    let found = match (&args.node, &args.resource) {
        (Some(node), _) => admin.resources_of(node, &args.paging.to_paging())?,
        (None, Some(resource)) => admin.nodes_with(resource, &args.paging.to_paging())?,
        (None, None) => Vec::new(),
    };
    if args.json {
        return listing::print_json(&found);
    }
    let by_node = args.node.is_none();
    let first = if by_node { "NODE" } else { "RESOURCE" };
    let header = [first, "CLASS", "DECLARED", "LAST CHANGED", "REVISION", "CHANGE"];
    let printed = listing::print(&listing::table(header, found.iter().map(|it| row(it, by_node))));
    if args.paging.limit.is_none() && args.paging.after.is_none() {
        say!("{}", printable(&conclusion(&found, by_node)));
    }
    printed
}

fn row(it: &NodeResource, by_node: bool) -> [String; 6] {
    let change = it.last_change.as_ref();
    [
        if by_node { it.node.to_string() } else { it.resource.clone() },
        it.class.clone().unwrap_or_else(|| "-".into()),
        it.position.clone(),
        change.map_or("never".into(), |change| listing::ago(change.time)),
        listing::short(change.and_then(|change| change.revision.as_deref())),
        change.map(|change| change.summary.clone()).unwrap_or_default(),
    ]
}

fn conclusion(found: &[NodeResource], by_node: bool) -> String {
    let changes = found.iter().filter_map(|it| Some((it.last_change.as_ref()?.time, it)));
    match changes.max_by_key(|(time, _)| *time) {
        Some((time, it)) => {
            format!("the latest change was to {} on {}, at {time:.0}", it.resource, it.node)
        }
        None if !found.is_empty() => "no run has reported a change".into(),
        None if by_node => "no node's latest real catalog has that resource".into(),
        None => "that node has had no real catalog with a resource".into(),
    }
}
