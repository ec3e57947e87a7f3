//! `cm compile`: one node's catalog.

use cm_catalog::NodeName;
use cm_value::Secrets;

use crate::failure::Outcome;
use crate::listing::print_json;
use crate::server::ServerArgs;
use crate::snippet;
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
    /// The shape of the catalog
    #[arg(long, value_enum, default_value = "cm")]
    format: Format,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// What an agent is sent
    Cm,
    /// What the code declares, as Puppet would print it
    Puppet,
}

pub fn run(args: Args) -> Outcome {
    let snapshot = args.repo.load()?;
    let target = args.node.target(Some(args.name), &args.repo, Some(&args.server))?;
    if let Format::Puppet = args.format {
        let secrets = if args.show_secrets { Secrets::Show } else { Secrets::Redact };
        let declared = snapshot.declared(&target.node(), secrets);
        let (catalog, warnings) = declared.map_err(|errors| args.repo.failure(errors))?;
        snippet::print(&warnings, Some(&args.repo.dir));
        return print_json(&catalog);
    }
    let catalog = args.repo.compile(&snapshot, &target)?;
    if args.show_secrets { print_json(&catalog) } else { print_json(&catalog.redacted()?) }
}
