//! `cm nodes`: the enrolled nodes, and how their last runs went.

use std::process::ExitCode;

use cm_agent::output::counted;
use cm_api::{NameGlob, NodeStatus, NodeSummary, Pin};
use cm_catalog::NodeName;

use crate::failure::{Failure, Outcome};
use crate::listing;
use crate::selection::{PagingArgs, Selection};
use crate::server::ServerArgs;

/// List the enrolled nodes and how their last real runs went
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, with all that is known of each node
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paging: PagingArgs,
    #[command(flatten)]
    selection: Selection,
    /// Only nodes with a name like this, where `*` is any characters and `?` any one; may be
    /// repeated
    #[arg(long = "name", value_name = "GLOB")]
    names: Vec<NameGlob>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Pin nodes to an environment, as canaries, or let them go back
    Set {
        /// The nodes' names
        #[arg(value_name = "NODE", required = true)]
        names: Vec<NodeName>,
        /// The environment that they get from their next run on, whatever they ask for
        #[arg(long, value_name = "NAME", required_unless_present = "unpin")]
        environment: Option<String>,
        /// Lift the pin, so that they get `production` again
        #[arg(long, conflicts_with = "environment")]
        unpin: bool,
    },
    /// Take nodes out of the fleet: revoke their certificates and withdraw their exports
    ///
    /// Their reports are kept, and their names can enrol again.
    Retire {
        /// The nodes' names
        #[arg(value_name = "NODE", required = true)]
        names: Vec<NodeName>,
    },
}

pub fn run(args: Args) -> Outcome {
    let admin = args.server.connect()?;
    let filter = args.selection.filter(args.names);
    if args.command.is_some() && !filter.is_empty() {
        return Err(Failure::new("flags that select nodes are only for listing them")
            .hint("give the nodes' names after the subcommand"));
    }
    if let Some(Command::Retire { names }) = &args.command {
        for name in names {
            let exports = admin.retire(name)?.exports;
            say!("{name} is retired, with {}", counted(exports, "export"));
        }
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(Command::Set { names, environment, .. }) = args.command {
        // All names are checked first, so that a mistyped one changes no node.
        names.iter().try_for_each(|name| admin.node(name).map(drop))?;
        let pin = Pin { environment };
        for name in names {
            let node = admin.pin(&name, &pin)?;
            say!(
                "{name} is {} {}",
                if node.pinned { "pinned to" } else { "back in" },
                node.environment
            );
        }
        return Ok(ExitCode::SUCCESS);
    }
    let nodes = admin.page_of_nodes(&filter, &args.paging.to_paging())?;
    if args.json {
        return listing::print_json(&nodes);
    }
    if nodes.is_empty() && filter.is_empty() && args.paging.after.is_none() {
        say!("no node is enrolled yet; `cm token create` makes a token for one");
    } else if nodes.is_empty() {
        say!("no node matches");
    }
    let header = ["NAME", "STATUS", "LAST RUN", "ENVIRONMENT", "REVISION", "LABELS"];
    // Rollouts are fetched only to explain why a node is pending or has failed.
    let is_held_up =
        |it: &NodeSummary| matches!(it.status, NodeStatus::Pending | NodeStatus::Failed);
    let rollouts = if nodes.iter().any(is_held_up) { admin.rollouts()? } else { Vec::new() };
    listing::print(&listing::table(header, nodes.into_iter().map(row)))?;
    rollouts.iter().filter_map(super::rollout::note).for_each(|note| say!("{note}"));
    Ok(ExitCode::SUCCESS)
}

fn row(node: NodeSummary) -> [String; 6] {
    let labels: Vec<_> = node.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    [
        node.name.to_string(),
        match &node.last_noop {
            _ if node.revoked => format!("{} (revoked)", node.status),
            _ if let Some(why) = &node.disabled => format!("{}: {why}", node.status),
            _ if node.shared => format!("{} (shared certificate)", node.status),
            Some(noop) => format!("{} (noop: {})", node.status, noop.finding()),
            None => node.status.to_string(),
        },
        match (node.last_run, &node.last_noop) {
            (Some(ended), _) => listing::ago(ended),
            (None, Some(noop)) => format!("{} (noop)", listing::ago(noop.ended)),
            (None, None) => "never".into(),
        },
        match node.chosen_environment {
            Some(chosen) => format!("{chosen} (chosen)"),
            None => format!("{}{}", node.environment, if node.pinned { " (pinned)" } else { "" }),
        },
        listing::short(node.revision.as_deref()),
        labels.join(","),
    ]
}
