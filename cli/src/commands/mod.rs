//! One file for each command: its `Args`, and a `run` that takes them.

mod types;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Types(types::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Types(args) => types::run(args),
        }
    }
}
