//! `cm module`: one file for each subcommand, with its `Args` and a `run` that takes them.

mod doc;
mod local;
mod new;
mod test;

use crate::failure::Outcome;

/// Write, test, publish and install modules
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Args),
    Test(test::Args),
    Doc(doc::Args),
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::New(args) => new::run(args),
        Command::Test(args) => test::run(args),
        Command::Doc(args) => doc::run(args),
    }
}
