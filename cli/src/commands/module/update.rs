//! `cm module update`: locks newer versions.

use cm_registry::{Name, Update};

use super::install::ProjectArgs;
use crate::failure::Outcome;

/// Lock and install the newest versions and commits that modules.yaml allows
#[derive(clap::Args)]
pub struct Args {
    /// Only these modules, and others where they must follow [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> Outcome {
    let update = if args.names.is_empty() { Update::All } else { Update::Only(&args.names) };
    args.project.apply(args.project.read()?, update)
}
