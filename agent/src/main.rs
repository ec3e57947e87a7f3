use std::process::ExitCode;

use clap::Parser;
use cm_agent::program::{self, Args};

fn main() -> ExitCode {
    Args::try_parse().map_or_else(|error| program::usage(&error), |args| program::run(&args))
}
