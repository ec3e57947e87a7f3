//! `cm write-manual`: man pages and completions, for packaging.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct Args {
    program: Program,
    /// The directory that stands for /usr/share
    share: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Cm,
    CmAgent,
}

pub fn run(args: Args) -> Outcome {
    let command = match args.program {
        Program::Cm => crate::Cli::command(),
        Program::CmAgent => cm_agent::program::Args::command(),
    };
    cm_manual::write(command, &args.share)?;
    Ok(ExitCode::SUCCESS)
}
