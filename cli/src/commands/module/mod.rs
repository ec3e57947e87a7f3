//! `cm module`: one file for each subcommand, with its `Args` and a `run` that takes them.

use crate::failure::Outcome;

/// Write, test, publish and install modules
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {}

pub fn run(args: Args) -> Outcome {
    match args.command {}
}
