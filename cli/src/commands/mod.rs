//! One file for each command: its `Args`, and a `run` that takes them.

mod facts;
mod types;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Facts(facts::Args),
    Types(types::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Facts(args) => facts::run(args),
            Self::Types(args) => types::run(args),
        }
    }
}
