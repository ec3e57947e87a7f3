//! `cm module remove`: the reverse of `add`.

use cm_registry::{Name, Update};

use super::install::PlaceArgs;
use crate::failure::Outcome;

/// Drop modules from modules.yaml and from the lock, with what only they required
#[derive(clap::Args)]
pub struct Args {
    /// The modules
    #[arg(value_name = "NAME", required = true)]
    names: Vec<Name>,
    #[command(flatten)]
    place: PlaceArgs,
}

pub fn run(args: Args) -> Outcome {
    let mut project = args.place.project()?;
    args.names.iter().try_for_each(|name| project.remove(name))?;
    args.place.apply(project, Update::Nothing)
}
