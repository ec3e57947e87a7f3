//! `cm ca`: the certificates of nodes.

use std::process::ExitCode;

use cm_catalog::NodeName;

use crate::admin::{Admin, ServerArgs};
use crate::failure::Outcome;

/// Manage the certificates of nodes and operators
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
    /// Revoke every copy of admin.yaml, and have the server write a new one in its state directory
    ReplaceAdmin,
}

pub fn run(args: Args) -> Outcome {
    let admin = Admin::connect(&args.server)?;
    match args.command {
        Command::Revoke { node } => match admin.revoke(&node)?.serials[..] {
            [] => eprintln!("{node} was already revoked"),
            _ => eprintln!("revoked {node}"),
        },
        Command::ReplaceAdmin => {
            admin.replace_admin()?;
            eprintln!("the server wrote a new admin.yaml, and no copy of an old one works now");
        }
    }
    Ok(ExitCode::SUCCESS)
}
