//! `cm module update`: moves the lock on.

use cm_registry::{Name, Update};

use super::install::PlaceArgs;
use crate::failure::Outcome;

/// Lock and install the newest versions and commits that modules.yaml allows
#[derive(clap::Args)]
pub struct Args {
    /// Only these modules, and others where they must follow [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,
    #[command(flatten)]
    place: PlaceArgs,
}

pub fn run(args: Args) -> Outcome {
    let update = if args.names.is_empty() { Update::All } else { Update::Only(&args.names) };
    args.place.apply(args.place.project()?, update)
}
