//! `cm module remove`: the reverse of `add`.

use cm_registry::{Name, Update};

use super::install::ProjectArgs;
use crate::failure::Outcome;

/// Drop modules from modules.yaml and from the lock, with what only they required
#[derive(clap::Args)]
pub struct Args {
    /// The modules
    #[arg(value_name = "NAME", required = true)]
    names: Vec<Name>,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> Outcome {
    let mut project = args.project.read()?;
    args.names.iter().try_for_each(|name| project.remove(name))?;
    args.project.apply(project, Update::Nothing)
}
