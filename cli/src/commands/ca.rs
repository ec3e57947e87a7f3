//! `cm ca`: the certificates of nodes.

use std::process::ExitCode;

use cm_catalog::NodeName;

use crate::admin::{Admin, ServerArgs};
use crate::failure::Outcome;

/// Manage the certificates of nodes
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Lock a node out at once, and free its name for a token made from now on
    Revoke {
        /// The node's name
        node: NodeName,
    },
}

pub fn run(args: Args) -> Outcome {
    let Command::Revoke { node } = args.command;
    if Admin::connect(&args.server)?.revoke(&node)?.serials.is_empty() {
        eprintln!("{node} was already revoked");
    } else {
        eprintln!("revoked {node}");
    }
    Ok(ExitCode::SUCCESS)
}
