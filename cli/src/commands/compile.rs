//! `cm compile`: one node's catalog.

use cm_catalog::NodeName;

use crate::failure::Outcome;
use crate::listing::print_json;
use crate::server::ServerArgs;
use crate::target::{NodeArgs, RepoArgs};

/// Print a node's catalog as JSON, without applying it
#[derive(clap::Args)]
pub struct Args {
    /// The node's certificate name
    #[arg(value_name = "NODE")]
    name: NodeName,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    node: NodeArgs,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run(args: Args) -> Outcome {
    let snapshot = args.repo.load()?;
    let target = args.node.target(Some(args.name), &args.repo, Some(&args.server))?;
    let catalog = args.repo.compile(&snapshot, &target)?;
    if args.show_secrets { print_json(&catalog) } else { print_json(&catalog.redacted()?) }
}
